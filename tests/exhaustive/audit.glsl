#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : enable

layout(location = 0) in vec4 source;
layout(location = 0) out vec4 target;
layout(constant_id = 0) const int TERMS = 4;

float gelu(float x) { return 0.5 * x * (1.0 + tanh(0.7978846 * (x + 0.044715 * x * x * x))); }

float gelu_repaired(float x) {
    float t = clamp(x, -6.0, 6.0);
    return x > 6.0 ? x : 0.5 * t * (1.0 + tanh(0.7978846 * (t + 0.044715 * t * t * t)));
}

mediump float size(mediump vec2 v) { return length(v); }

// Scaled so that the sum of squares is between 1 and 2, and in full precision.
float size_repaired(vec2 v) {
    float most = max(abs(v.x), abs(v.y)), least = min(abs(v.x), abs(v.y));
    float ratio = min(least / max(most, 1e-30), 1.0);
    return most * sqrt(1.0 + ratio * ratio);
}

float16_t series(float16_t x) {
    float16_t sum = 1.0hf, term = 1.0hf;
    for (int i = 1; i < TERMS; i++) {
        term *= x / float16_t(i);
        sum += term;
    }
    return sum;
}

float pick(int16_t i) {
    float table[4] = float[](1.0, 2.0, 4.0, 8.0);
    return table[i];
}

void split(float16_t x, out float16_t root, out float16_t square) {
    root = sqrt(abs(x) + 1.0hf);
    square = x * x / 4.0hf;
}

float16_t doubled(float16_t x) {
    float16_t twice = x + x;
    x = exp(x);
    return twice;
}

int endless(int16_t i) {
    int steps = 0;
    while (i != 0s) { i += 2s; steps++; }
    return steps;
}

void main() {
    float16_t a, b;
    split(float16_t(source.x), a, b);
    target = vec4(gelu(source.x) + gelu_repaired(source.y), size(source.xy) + size_repaired(source.zw),
        series(a + doubled(b)), pick(int16_t(endless(int16_t(source.w)))));
}
