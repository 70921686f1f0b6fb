#version 450
#extension GL_EXT_spirv_intrinsics : require

// 32-bit floats round toward zero (RoundingModeRTZ) and flush subnormals (DenormFlushToZero).
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4468], 4463, 32);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4465], 4460, 32);

layout(constant_id = 0) const float STEP = 0.1;
layout(constant_id = 1) const float FLOOR = 1e-40;

layout(binding = 0) buffer Fade { int frames; float share; float darkest; };

void main() {
    // Ten steps of 0.1 reach 1 when they round to nearest. Toward zero it takes eleven.
    int count = 0;
    for (float level = 0.0; level < 1.0; level += STEP) count++;
    frames = count;

    // 0x3dba2e8c to nearest, 0x3dba2e8b toward zero.
    share = 1.0 / float(count);

    // The subnormal is flushed, although it lies between the bounds.
    darkest = clamp(FLOOR, -1.0, 1.0);
}
