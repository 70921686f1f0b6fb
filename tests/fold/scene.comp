#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require

layout(local_size_x_id = 0, local_size_y = 4) in;
layout(constant_id = 3) const bool FOG = true;
layout(constant_id = 7) const float GAIN = 0.5;
layout(constant_id = 5) const int TAPS = 3;
layout(constant_id = 9) const double BIAS = -2.0;

struct Light { vec3 colour; int kind; };

layout(set = 0, binding = 2) uniform Scene {
    vec3 tint;
    bool shadows;
    Light lights[3];
    mat3x2 columns;
    layout(row_major) mat2x3 rows;
    float weights[TAPS];
} scene;
layout(set = 1, binding = 0) uniform Layer { float depth; } layers[2];
layout(set = 0, binding = 0) writeonly buffer Results { int count; float values[]; };
layout(set = 0, binding = 1) readonly buffer Source { float seed; };
layout(set = 2, binding = 0) uniform sampler2D textures[];
layout(set = 2, binding = 1, r32f) uniform image2D target;
layout(set = 2, binding = 2) uniform texture2D plain;
layout(set = 2, binding = 3) uniform sampler nearest;
layout(set = 2, binding = 4) uniform samplerBuffer texels;
layout(set = 2, binding = 5, r32f) uniform imageBuffer spill;
layout(push_constant) uniform Push { layout(offset = 16) uint passes; vec2 shift; };

float shade(Light light, inout float sum[2][3]) {
    return sum[1][2] += light.colour.g;
}

void main() {
    values[0] = scene.tint.y;
    values[1] = scene.shadows ? 1.0 : 2.0;
    values[2] = float(scene.lights[2].kind);
    values[3] = scene.columns[2][1];
    values[4] = scene.rows[1][2];
    values[5] = scene.weights[1];
    values[6] = layers[1].depth;
    values[7] = float(passes);
    values[8] = shift.y;
    float sum[2][3];
    sum[1][2] = seed + textureLod(textures[gl_LocalInvocationIndex], vec2(0), 0).x;
    if (FOG) values[9] = shade(scene.lights[0], sum) * GAIN + float(BIAS);
    count = TAPS;
}
