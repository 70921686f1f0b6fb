//! What a driver may give for a whole shader. A driver is played by another shader that the reference runs.

use floatfold::allowed::Specials;
use floatfold::check::{Dispatch, check_dispatch};
use floatfold::report::Entry;
use floatfold::run::Verdict::{self, *};
use floatfold::run::{Assumptions, Buffer, Judgement, Kernel, Options};

use crate::shader::{assemble, glsl};

const COUNT: usize = 64;
const RTE_16: &str = "spirv_execution_mode(capabilities = [4467], 4462, 16);";
const RTE_32: &str = "spirv_execution_mode(capabilities = [4467], 4462, 32);";
const RTZ_16: &str = "spirv_execution_mode(capabilities = [4468], 4463, 16);";

/// The body is on line 2. It has the floats `x` and `y`, and `v` is `x[i]`.
pub fn shader(declarations: &str, body: &str) -> Vec<u32> {
    let buffers = "layout(binding = 0) buffer X { float x[]; }; layout(binding = 1) buffer Y { float y[]; };";
    let head = format!("layout(local_size_x = {COUNT}) in; {buffers} {declarations}");
    glsl(
        "test.comp",
        &format!("{head}\nvoid main() {{ uint i = gl_GlobalInvocationID.x; float v = x[i]; {body} }}"),
    )
}

/// From 0.5 to 2.5, with all bits in use.
pub fn ordinary() -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..COUNT).map(|_| (0.5 + 2.0 * rng.f64()) as f32).collect()
}

fn with_buffers<T>(x: &[f32], work: impl FnOnce(&mut [Buffer<'_>]) -> T) -> (T, Vec<f32>) {
    let (mut x, mut y) = (x.to_vec(), vec![0.0f32; COUNT]);
    let buffers = [(0, &mut x), (1, &mut y)]
        .map(|(binding, floats)| Buffer::new(binding, bytemuck::cast_slice_mut(floats)));
    (work(&mut { buffers }), y)
}

pub fn reference(module: &[u32], x: &[f32]) -> Vec<f32> {
    let kernel = Kernel::new(module, &Options::default()).unwrap();
    with_buffers(x, |buffers| kernel.dispatch([1; 3], &[], buffers, &()).unwrap()).1
}

fn judge_assuming(specials: Specials, module: &[u32], x: &[f32], y: &[f32]) -> Judgement {
    let (kernel, assumptions) = (
        Kernel::new(module, &Options::default()).unwrap(),
        Assumptions { specials, ..Assumptions::default() },
    );
    let judge = |buffers: &mut [Buffer<'_>]| {
        let expected = kernel.expect(([1; 3], &[]), buffers, assumptions, &()).unwrap();
        expected.judge(1, bytemuck::cast_slice(y), kernel.scalar(1.into()), 3).unwrap()
    };
    let judgement = with_buffers(x, judge).0;
    // This judges each store at once.
    let check = |buffers: &mut [Buffer<'_>]| {
        let dispatch = Dispatch {
            name: "test",
            kernel: &kernel,
            groups: [1; 3],
            push: &[],
            buffers,
            assumptions,
            examples: 3,
        };
        check_dispatch(dispatch, &[(1, bytemuck::cast_slice(y))], &()).unwrap()
    };
    assert_eq!(with_buffers(x, check).0, [Entry::of_shader("test", "buffer 0:1", judgement.clone())]);
    judgement
}

fn judge(module: &[u32], x: &[f32], y: &[f32]) -> Judgement {
    judge_assuming(Specials::Any, module, x, y)
}

/// The verdicts that occur.
fn verdicts(judgement: &Judgement) -> Vec<Verdict> {
    [Allowed, Unconstrained, Undecided, Suspect, Rejected]
        .into_iter()
        .filter(|&verdict| judgement.count(verdict) > 0)
        .collect()
}

/// The worst verdict when a driver computes `driver` in place of `body`.
fn worst(declarations: &str, body: &str, driver: &str) -> Verdict {
    let x = ordinary();
    *verdicts(&judge(&shader(declarations, body), &x, &reference(&shader(declarations, driver), &x)))
        .last()
        .unwrap()
}

#[track_caller]
fn blame(judgement: &Judgement) -> &str {
    judgement.outputs[0].blame.as_deref().unwrap()
}

#[test]
fn a_dot_with_a_common_factor_may_overflow_in_the_sum_of_the_others() {
    let judged =
        |body: &str, x: f32| verdicts(&judge(&shader("", body), &[x; COUNT], &[f32::INFINITY; COUNT]));
    assert_eq!(judged("y[i] = dot(vec2(v, x[0]), vec2(0.125));", 3e38), [Unconstrained]);
    assert_eq!(judged("y[i] = dot(vec2(v, x[0]), vec2(0.125));", 1e38), [Suspect]);
    assert_eq!(judged("y[i] = dot(vec2(v, 1), vec2(0.125, 0.25));", 3e38), [Suspect]);
}

#[test]
fn planted_bugs_are_suspect_by_default_and_rejected_if_precise() {
    let sum = |count, factor| {
        format!("float s = 0; for (int k = 0; k < {count}; k++) s += {factor} * x[k]; r = s;")
    };
    let (gelu, half) =
        ("r = 0.5 * v * (1 + tanh(0.7978846 * (v + 0.044715 * v * v * v)));", "float(float16_t(v * v))");
    let bugs = [
        (sum(64, "v"), sum(63, "v")),
        (gelu.into(), gelu.replace("0.044715", "0.04476")),
        (gelu.into(), gelu.replace("v * v * v", &format!("v * {half}"))),
    ];
    for (body, bug) in bugs {
        for (qualifier, verdict) in [("", Suspect), ("precise", Rejected)] {
            let whole = |body: &str| format!("{qualifier} float r; {body} y[i] = r;");
            assert_eq!(worst("", &whole(&body), &whole(&body)), Allowed, "{qualifier} {body}");
            assert_eq!(worst("", &whole(&body), &whole(&bug)), verdict, "{qualifier} {bug}");
        }
    }
}

#[test]
fn a_conversion_may_take_either_neighbour_unless_a_mode_is_declared() {
    let (body, x) = ("y[i] = float(float16_t(v));", ordinary());
    let truncated = reference(&shader(RTZ_16, body), &x);
    assert_eq!(verdicts(&judge(&shader("", body), &x, &truncated)), [Allowed]);
    assert_eq!(verdicts(&judge(&shader(RTZ_16, body), &x, &truncated)), [Allowed]);
    assert_eq!(verdicts(&judge(&shader(RTE_16, body), &x, &truncated)), [Allowed, Rejected]);
}

#[test]
fn a_specialization_constant_may_be_converted_either_way() {
    let constants =
        "layout(constant_id = 0) const float THIRD = 0.3333; const float16_t HALF = float16_t(THIRD);";
    let module = shader(constants, "y[i] = float(HALF);");
    for (steps, verdict) in [(1365.0, Allowed), (1366.0, Allowed), (1367.0, Rejected)] {
        assert_eq!(verdicts(&judge(&module, &ordinary(), &[steps / 4096.0; COUNT])), [verdict], "{steps}");
    }
}

#[test]
fn a_scalar_that_is_read_or_overwritten_in_parts_is_undecided() {
    let halves = "layout(binding = 1) buffer Halves { uint16_t halves[]; };";
    let bodies =
        ["y[i] = v / 3; y[i] = halves[2 * i];", "y[i] = v / 3; halves[2 * i + 1] = uint16_t(0x42f6);"];
    for (body, found) in bodies.into_iter().zip([&[Undecided][..], &[Allowed, Undecided]]) {
        let kernel = Kernel::new(&shader(halves, body), &Options::default()).unwrap();
        let judge = |buffers: &mut [Buffer<'_>]| {
            let expected = kernel.expect(([1; 3], &[]), buffers, Assumptions::default(), &()).unwrap();
            expected.judge(1, bytemuck::cast_slice(&[123.0f32; COUNT]), None, 3).unwrap()
        };
        assert_eq!(verdicts(&with_buffers(&ordinary(), judge).0), found, "{body}");
    }
}

#[test]
fn precise_forbids_fusing_regrouping_and_reciprocals() {
    let rearrangements = [
        ("v * x[1] - x[2]", "float(double(v) * x[1] - x[2])"),
        ("(v + 4096) + x[1] - 4096", "v + x[1]"),
        ("(v - x[1]) + x[2] * 4096 - x[2] * 4096", "v - x[1]"),
        ("v / 64 - step(3.0, v)", "(v / 64 - 1) + float(v < 3)"),
        ("(third() - third()) + v", "(v + third()) - third()"),
        ("(v + x[1]) + x[2]", "(v + x[2]) + x[1]"),
        ("v * x[1] * x[2] * x[3]", "(v * x[3]) * (x[1] * x[2])"),
        ("dot(vec2(v, 1), vec2(x[1], 4096)) - 4096", "v * x[1]"),
    ];
    let head = &format!("{RTE_32} float third() {{ return 0.3333; }}");
    for (written, rearranged) in rearrangements {
        let driver = format!("y[i] = {rearranged};");
        assert_eq!(worst(head, &format!("y[i] = {written};"), &driver), Allowed, "{written}");
        if !written.starts_with("dot") {
            assert_eq!(
                worst(head, &format!("precise float r = {written}; y[i] = r;"), &driver),
                Rejected,
                "{written}"
            );
        }
    }
}

#[test]
fn a_sum_goes_on_through_a_factor_of_one() {
    // As written, the difference is exact.
    let x = Vec::from_iter((0..COUNT).map(|at| [4096.5, 4096.0, 0.1].get(at).copied().unwrap_or(0.0)));
    let y = reference(&shader("", "y[i] = (x[0] + x[2]) - x[1];"), &x);
    for (scale, verdict) in [("1", Allowed), ("x[1] / 4096", Suspect)] {
        let body = format!("float scale = {scale}; y[i] = (x[0] - x[1]) * round(scale) + x[2];");
        assert_eq!(verdicts(&judge(&shader("", &body), &x, &y)), [verdict], "{scale}");
    }
}

#[test]
fn a_sum_may_be_taken_in_its_worst_order() {
    // Written like this, every step is exact. Backwards, the small terms are lost.
    let x = Vec::from_iter((0..COUNT).map(|at| {
        [1.0, 1.0, 1.0, 1.0, 1e8, -1e8].get(at).copied().unwrap_or(0.0) * if at < 4 { 2.0 } else { 1.0 }
    }));
    let bodies = [
        "float s = 0; for (int k = 0; k < 6; k++) s += x[k]; y[i] = s;",
        "y[i] = subgroupAdd(v);",
        "atomicAdd(y[0], v);",
        "part[i] = v; barrier(); if (i == 0) { for (int k = 1; k < 6; k++) part[0] += part[k]; y[0] = part[0]; }",
        "float all[2] = float[](0, 0); for (int k = 0; k < 6; k++) all[i & 1] += x[k]; y[i] = all[i & 1];",
    ];
    for body in bodies {
        let module = shader("shared float part[64];", body);
        let mut y = reference(&module, &x);
        assert_eq!(y[0], 8.0);
        for (first, fails) in [(0.0, false), (32.0, false), (1000.0, true)] {
            y[0] = first;
            let judgement = judge(&module, &x, &y);
            assert_eq!(
                (judgement.failed(), verdicts(&judgement).len()),
                (fails, 1 + usize::from(fails && judgement.count(Allowed) > 0)),
                "{first} in {body}"
            );
        }
    }
}

#[test]
fn a_comparison_that_may_go_either_way_takes_both_sides() {
    let pick = "float pick(bool low) { if (low) return 10; return 20; }";
    let bodies = [
        "y[i] = mix(20.0, 10.0, LOW);",
        "float r; if (LOW) r = 10; else r = 20; y[i] = r;",
        "y[i] = pick(LOW);",
        "y[i] = 20; if (LOW) y[i] = 10;",
        "float r[2] = float[](20, 20); if (LOW) r[i & 1] = 10; y[i] = r[i & 1];",
        "float r = 10; for (int k = 0; k < 1; k++) { if (LOW) break; r = 20; } y[i] = r;",
        "switch (int(LOW)) { case 0: v = 20; break; case 1: v = 10; break; default: v = 15; } y[i] = v;",
    ];
    // The first is on the edge.
    let x = Vec::from_iter((0..COUNT).map(|at| [3.0, 1.0, 5.0][at.min(2)]));
    for body in bodies {
        let module = shader(pick, &body.replace("LOW", "(v / 3 < 1)"));
        let verdict = |at: usize, value| {
            let mut y = reference(&module, &x);
            y[at] = value;
            *verdicts(&judge(&module, &x, &y)).last().unwrap()
        };
        let found =
            [verdict(0, 10.0), verdict(0, 20.0), verdict(0, 21.0), verdict(1, 20.0), verdict(2, 10.0)];
        assert_eq!(found, [Allowed, Allowed, Suspect, Suspect, Suspect], "{body}");
    }
}

#[test]
fn what_the_ranges_cannot_follow_is_undecided() {
    let cases = [
        ("y[i] = x[int(v / 3)];", "Load<f32>: its address"),
        ("y[i] = float(int(v / 3) * 7);", "IMul<i32>: an integer operand"),
        ("float r = v / 3; while (r != 1) r = -r; y[i] = r;", "whether the loop goes on"),
        ("y[i] = atomicAdd(x[0], 0.0);", "the order of atomics"),
        ("if (v / 3 >= 1) v = subgroupAdd(v); y[i] = v;", "the invocations that take part"),
    ];
    for (body, why) in cases {
        let judgement = judge(&shader("", body), &[3.0; COUNT], &[123.0; COUNT]);
        assert_eq!(verdicts(&judgement), [Undecided], "{body}");
        assert!(
            blame(&judgement).starts_with("test.comp:2: ") && blame(&judgement).contains(why),
            "{}",
            blame(&judgement)
        );
    }
    let scatter = shader("", "if (i == 0) y[int(v / 3)] = 5;");
    let mut y = [0.0; COUNT];
    y[0] = 5.0;
    assert_eq!(verdicts(&judge(&scatter, &[3.0; COUNT], &y)), [Undecided]);
}

#[test]
fn a_legal_nan_names_the_first_instruction_without_a_bound() {
    let (module, mut x) = (shader("", "y[i] = 2 * tanh(v * v) + 1;"), ordinary());
    x[5] = 20.6;
    let mut y = reference(&module, &x);
    y[5] = f32::NAN;
    let judgement = judge(&module, &x, &y);
    assert_eq!([Allowed, Unconstrained].map(|verdict| judgement.count(verdict)), [63, 1]);
    assert_eq!((judgement.outputs[0].element, judgement.outputs[0].invocation), (5, Some([5, 0, 0])));
    assert!(blame(&judgement).contains("Tanh<f32>"), "{}", blame(&judgement));

    let unset = judge(&shader("", "float r; if (i > 0) r = 1; y[i] = r;"), &x, &[1.0; COUNT]);
    assert!(
        unset.count(Unconstrained) == 1 && blame(&unset).ends_with("the variable is uninitialized"),
        "{unset:?}"
    );
}

#[test]
fn infinities_have_a_bound_only_if_they_are_preserved() {
    let (module, x) = (shader("", "y[i] = max(uintBitsToFloat(0xff800000), v);"), ordinary());
    assert_eq!(verdicts(&judge(&module, &x, &x)), [Unconstrained]);
    assert_eq!(verdicts(&judge_assuming(Specials::Strict, &module, &x, &x)), [Allowed]);
    assert_eq!(verdicts(&judge_assuming(Specials::Strict, &module, &x, &[0.0; COUNT])), [Rejected]);
}

#[test]
fn a_preserved_nan_may_be_cancelled_unless_it_is_precise() {
    for (qualifier, verdict) in [("", Unconstrained), ("precise", Rejected)] {
        let module = shader("", &format!("{qualifier} float r = v - v; y[i] = r;"));
        let judgement = judge_assuming(Specials::Preserve, &module, &[f32::INFINITY; COUNT], &[0.0; COUNT]);
        assert_eq!(verdicts(&judgement), [verdict]);
    }
}

#[test]
fn a_preserved_zero_may_change_its_sign_unless_it_is_precise() {
    for (qualifier, verdict) in [("", Allowed), ("precise", Rejected)] {
        // As written it is -0. With the factor multiplied out, it is 4 - 4.
        let module = shader(RTE_32, &format!("{qualifier} float r = v * (x[0] - x[1]); y[i] = r;"));
        let judgement = judge_assuming(Specials::Preserve, &module, &[-2.0; COUNT], &[0.0; COUNT]);
        assert_eq!(verdicts(&judgement), [verdict]);
    }
}

#[test]
fn a_range_does_not_depend_on_how_many_invocations_are_active() {
    let body = "float s = 0; for (int k = 0; k < 5; k++) s += exp(v) * x[k]; y[i] = s / v;";
    let x = ordinary();
    let allowed = |condition: &str| {
        let module = shader("", &format!("if ({condition}) {{ {body} }}"));
        let mut y = reference(&module, &x);
        y[37] = -1.0;
        let judgement = judge(&module, &x, &y);
        assert_eq!((judgement.count(Suspect), judgement.outputs[0].element), (1, 37), "{condition}");
        judgement.outputs[0].allowed.clone()
    };
    for condition in ["i == 37", "i % 4 == 1", "i >= 30"] {
        assert_eq!(allowed(condition), allowed("true"), "{condition}");
    }
}

#[test]
fn a_regrouped_product_keeps_its_sign_and_may_overflow() {
    let module = shader("", "y[i] = x[0] * x[1] * x[2];");
    let judged = |factors: [f32; 3], result| {
        let x = Vec::from_iter(factors.into_iter().cycle().take(COUNT));
        judge(&module, &x, &[result; COUNT])
    };
    assert_eq!(verdicts(&judged([1e-30, 1e20, 1e-20], 0.0)), [Allowed]);
    assert_eq!(verdicts(&judged([1e-30, 1e20, 1e-20], -1e-30)), [Suspect]);
    assert!(blame(&judged([1e-30, 1e20, 1e20], 1e10)).ends_with("may overflow in some order of the terms"));
}

#[test]
fn relaxed_precision_allows_half_and_no_less() {
    let module = shader("", "mediump float m = v; y[i] = m * m + m;");
    let x = ordinary();
    let halves = reference(&shader("", "float16_t m = float16_t(v); y[i] = m * m + m;"), &x);
    assert_eq!(verdicts(&judge(&module, &x, &halves)), [Allowed]);
    assert_eq!(verdicts(&judge(&module, &x, &Vec::from_iter(halves.iter().map(|y| y * 1.01)))), [Suspect]);
    assert_eq!(verdicts(&judge(&module, &[200.0; COUNT], &[f32::INFINITY; COUNT])), [Unconstrained]);
}

#[test]
fn bytes_that_nothing_stores_must_stay() {
    let (module, mut y) = (shader("", "if (i < 8) y[i] = 1;"), [0.0; COUNT]);
    y[..9].fill(1.0);
    let judgement = judge(&module, &ordinary(), &y);
    assert_eq!([Allowed, Rejected].map(|verdict| judgement.count(verdict)), [8, 1]);
    assert!(
        judgement.outputs[0].to_string().starts_with("rejected: y[8] (byte 32), which no invocation stores")
    );
}

#[test]
fn the_consumers_mask_decides_whether_a_product_is_fused() {
    let module = |sum: &str, product: &str| {
        assemble(&format!(
            r#"OpCapability Shader OpCapability FloatControls2 OpCapability RoundingModeRTE
            OpExtension "SPV_KHR_float_controls2" OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %x %y OpExecutionMode %main LocalSize 1 1 1
            OpExecutionMode %main RoundingModeRTE 32 OpExecutionModeId %main FPFastMathDefault %float %0
            OpDecorate %sum FPFastMathMode {sum} OpDecorate %product FPFastMathMode {product}
            OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
            OpDecorate %x DescriptorSet 0 OpDecorate %x Binding 0 OpDecorate %y DescriptorSet 0 OpDecorate %y Binding 1
            %void = OpTypeVoid %type = OpTypeFunction %void %float = OpTypeFloat 32 %uint = OpTypeInt 32 0
            %0 = OpConstant %uint 0 %one = OpConstant %float 1 %block = OpTypeStruct %float
            %whole = OpTypePointer StorageBuffer %block %part = OpTypePointer StorageBuffer %float
            %x = OpVariable %whole StorageBuffer %y = OpVariable %whole StorageBuffer
            %main = OpFunction %void None %type %start = OpLabel
            %from = OpAccessChain %part %x %0 %v = OpLoad %float %from
            %product = OpFMul %float %v %v %sum = OpFSub %float %product %one
            %to = OpAccessChain %part %y %0 OpStore %to %sum OpReturn OpFunctionEnd"#
        ))
    };
    let (x, mut fused) = ([1.0 + 2f32.powi(-12); COUNT], [0.0; COUNT]);
    fused[0] = x[0].mul_add(x[0], -1.0);
    assert_eq!(verdicts(&judge(&module("AllowContract", "None"), &x, &fused)), [Allowed]);
    assert_eq!(verdicts(&judge(&module("None", "AllowContract"), &x, &fused)), [Rejected]);
}
