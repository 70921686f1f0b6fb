#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const int RADIUS = 1;
layout(constant_id = 1) const bool WRAP = false;

layout(binding = 0) buffer Row { float sharp[256]; float blurred[256]; };

float pixel(int at) {
    return sharp[WRAP ? at & 255 : clamp(at, 0, 255)];
}

// The binomial coefficient over 2^n.
float weight(int n, int k) {
    int ways = 1;
    for (int i = 0; i < k; i++) ways = ways * (n - i) / (i + 1);
    return ldexp(float(ways), -n);
}

void main() {
    int centre = int(gl_GlobalInvocationID.x);
    float sum = 0.0;
    for (int k = 0; k <= 2 * RADIUS; k++) sum += weight(2 * RADIUS, k) * pixel(centre + k - RADIUS);
    blurred[centre] = sum;
}
