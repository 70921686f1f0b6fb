/* Evaluates and judges instructions through the C API, while the CPU rounds the wrong way. */

#include <fenv.h>
#include <floatfold.h>
#include <stdio.h>
#include <stdlib.h>

enum { OpFConvert = 115, OpFAdd = 129, OpUDiv = 134, OpFDiv = 136, GlslFrexpStruct = 52 };

#define EXPECT(condition)                                                                          \
    if (!(condition)) {                                                                            \
        fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, floatfold_last_error());       \
        exit(1);                                                                                   \
    }

static FloatfoldValue half(uint64_t bits) {
    return (FloatfoldValue){.ty = {FLOATFOLD_F16, 1, 1}, .bits = {bits}};
}

int main(void) {
    fesetround(FE_UPWARD);
    const FloatfoldControls defaults = {0};
    const FloatfoldControls toward_zero = {.f16 = {FLOATFOLD_RTZ, FLOATFOLD_PRESERVE}};

    /* One scalar: 4 plus the least negative f16, then 1 plus a tiny f32. */
    uint64_t sum;
    const uint64_t halves[] = {0x4400, 0x8001}, floats[] = {0x3f800000, 0x00000001};
    EXPECT(floatfold_evaluate_scalar(OpFAdd, FLOATFOLD_F16, FLOATFOLD_F16, halves, 2, toward_zero, &sum) ==
           FLOATFOLD_OK);
    EXPECT(sum == 0x43ff);
    EXPECT(floatfold_evaluate_scalar(OpFAdd, FLOATFOLD_F32, FLOATFOLD_F32, floats, 2, defaults, &sum) ==
           FLOATFOLD_OK);
    EXPECT(sum == 0x3f800000);

    /* Checked once and run many times: 1000 and 1.01 as a float8 that saturates at 448. */
    const FloatfoldType single = {FLOATFOLD_F32, 1, 1}, e4m3 = {FLOATFOLD_F8E4M3, 1, 1};
    FloatfoldEvaluator *narrow;
    uint64_t byte;
    EXPECT(floatfold_new_evaluator(OpFConvert + FLOATFOLD_SATURATE, &single, 1, &e4m3, defaults, &narrow) ==
           FLOATFOLD_OK);
    EXPECT(floatfold_run_evaluator(narrow, (uint64_t[]){0x447a0000}, &byte) == FLOATFOLD_OK && byte == 0x7e);
    EXPECT(floatfold_run_evaluator(narrow, (uint64_t[]){0x3f8147ae}, &byte) == FLOATFOLD_OK && byte == 0x38);
    floatfold_free_evaluator(narrow);

    /* Any instruction: 6 is 0.75 * 2^3. */
    FloatfoldValue six = half(0x4600), parts[2];
    EXPECT(floatfold_evaluate(FLOATFOLD_GLSL + GlslFrexpStruct, &six, 1, NULL, defaults, parts) == 2);
    EXPECT(parts[0].bits[0] == 0x3a00 && parts[1].bits[0] == 3);

    /* Arrays, of which one element is undefined. */
    const FloatfoldType types[] = {{FLOATFOLD_U32, 1, 1}, {FLOATFOLD_U32, 1, 1}};
    const uint32_t dividends[] = {6, 6, 6}, divisors[] = {3, 0, 1};
    uint32_t quotients[3];
    uint8_t reasons[3];
    EXPECT(floatfold_evaluate_batch(OpUDiv, types, 2, NULL, defaults, 3, (const void *[]){dividends, divisors},
                                    (void *[]){quotients}, (uint8_t *[]){reasons}) == FLOATFOLD_OK);
    EXPECT(quotients[0] == 2 && quotients[2] == 6 && !reasons[0] && reasons[1]);
    printf("6 / 0 is undefined: %s\n", floatfold_undefined_text(reasons[1]));

    /* A driver's 1 / 3 may be 2.5 ULP off, and no more. */
    const FloatfoldDeclared nothing = {FLOATFOLD_UNDECLARED, FLOATFOLD_UNDECLARED, FLOATFOLD_SPECIALS_ANY};
    const FloatfoldRules rules = {.f16 = nothing, .f32 = nothing, .f64 = nothing};
    const FloatfoldValue operands[] = {half(0x3c00), half(0x4200)}, near = half(0x3557), far = half(0x3558);
    EXPECT(floatfold_judge(OpFDiv, operands, 2, &near, 1, rules) == FLOATFOLD_ALLOWED);
    EXPECT(floatfold_judge(OpFDiv, operands, 2, &far, 1, rules) == FLOATFOLD_REJECTED);

    EXPECT(floatfold_evaluate(OpUDiv, operands, 2, NULL, defaults, parts) == FLOATFOLD_ERROR);
    printf("a mistake is reported: %s\n", floatfold_last_error());
    EXPECT(fegetround() == FE_UPWARD);
    return 0;
}
