#version 450

// One shader for many materials. Each pipeline chooses its features and its number of lights.
layout(constant_id = 0) const uint FEATURES = 3;
layout(constant_id = 1) const int LIGHTS = 4;
const uint TEXTURE = 1, FOG = 2;

layout(binding = 0) uniform Scene { vec4 directions[4]; vec4 fog; } scene;
layout(binding = 1) uniform sampler2D albedo;

layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 colour;

bool has(uint feature) { return (FEATURES & feature) != 0; }

void main() {
    float light = 0.0;
    for (int i = 0; i < LIGHTS; i++) light += max(dot(normal, scene.directions[i].xyz), 0.0);
    vec3 rgb = vec3(light);
    if (has(TEXTURE)) rgb *= texture(albedo, uv).rgb;
    if (has(FOG)) rgb = mix(scene.fog.rgb, rgb, exp(-scene.fog.a * gl_FragCoord.z));
    colour = vec4(rgb, 1.0);
}
