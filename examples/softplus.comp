#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

layout(binding = 0) buffer Values { float16_t x, naive, repaired; };

// exp overflows for large x, where the true result is close to x.
float16_t naive_softplus(float16_t x) {
    return log(1.0hf + exp(x));
}

// The same function, with an exponent that is never positive.
float16_t softplus(float16_t x) {
    return max(x, 0.0hf) + log(1.0hf + exp(-abs(x)));
}

void main() {
    naive = naive_softplus(x);
    repaired = softplus(x);
}
