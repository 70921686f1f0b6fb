#version 450

layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Inputs { float x[]; };
layout(binding = 1) writeonly buffer Outputs { float y[]; };

// The usual approximation. A driver may compute tanh from exponentials, and those overflow.
float gelu(float x) {
    return 0.5 * x * (1.0 + tanh(0.7978846 * (x + 0.044715 * x * x * x)));
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] = gelu(x[i]);
}
