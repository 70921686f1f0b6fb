//! Common patterns, as glslang emits them without optimization.

use std::collections::HashMap;

use crate::cases::options;
use crate::tools::{checked_fold, compile_stage, disassemble};

const BUFFERS: &str = "#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(binding = 0) readonly buffer I { uint i[]; };
    layout(binding = 1) buffer O { uint o[]; };\n";

/// The instructions of the folded functions, each with its scalar constants, apart from those that only frame them.
fn outline(stage: &str, source: &str, choices: &str) -> String {
    let module = compile_stage(stage, &format!("{BUFFERS}{source}"), &["--target-env", "vulkan1.2"]);
    let text = disassemble(&checked_fold(&module, &options(choices)).unwrap().words);
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(' '))));
    let constants: HashMap<_, _> = lines
        .iter()
        .filter(|line| line.get(2) == Some(&"OpConstant"))
        .map(|line| (line[0], line[4]))
        .collect();
    let instruction = |line: &Vec<&str>| {
        let opcode = line.iter().find_map(|word| word.strip_prefix("Op"))?;
        let opcode = if opcode == "ExtInst" { line[5] } else { opcode };
        let known = line.iter().filter_map(|word| constants.get(word).copied());
        let is_frame = ["Label", "Branch", "Return", "FunctionEnd"].contains(&opcode);
        (!is_frame).then(|| Vec::from_iter([opcode].into_iter().chain(known)).join(" "))
    };
    let code = lines.iter().skip_while(|line| line.get(2) != Some(&"OpFunction")).skip(1);
    Vec::from_iter(code.filter_map(instruction)).join(", ")
}

#[track_caller]
fn assert_stores(source: &str, choices: &str, value: u32) {
    assert_eq!(outline("comp", source, choices), format!("AccessChain 0 0, Store {value}"));
}

/// Asserts that only `o[0] = i[index]` remains.
#[track_caller]
fn assert_copies(source: &str, choices: &str, index: u32) {
    assert_eq!(
        outline("comp", source, choices),
        format!("AccessChain 0 {index}, Load, AccessChain 0 0, Store")
    );
}

#[test]
fn a_call_on_constants() {
    let source = "uint bits(uint8_t a, uint8_t b) { return uint(a) * 8u + uint(b); }
        void main() { o[0] = bits(uint8_t(3), uint8_t(5)); }";
    assert_stores(source, "", 29);
}

#[test]
fn a_flag_that_is_read_through_functions() {
    let source = "layout(constant_id = 0) const uint FLAGS = 0u;
        uint flags() { return FLAGS; }
        bool has_fog() { return (flags() & 1u) != 0u; }
        void main() { if (has_fog()) o[0] = i[7]; else o[0] = 5u; }";
    assert_stores(source, "spec:0=2", 5);
    assert_copies(source, "spec:0=3", 7);
}

#[test]
fn a_global_that_a_call_initializes() {
    assert_stores("uint seed() { return 12u; } uint base = seed(); void main() { o[0] = base; }", "", 12);
}

#[test]
fn out_and_inout_parameters_and_a_partly_known_struct() {
    let source = "struct Light { uint kind; uint power; };
        void shade(Light light, inout uint sum, out uint kind) {
            kind = light.kind;
            if (light.kind == 0u) return;
            sum += light.power;
        }
        void main() {
            uint sum = 0u, first, second;
            shade(Light(0u, i[1]), sum, first);
            shade(Light(2u, i[2]), sum, second);
            o[first * second] = sum;
        }";
    assert_copies(source, "", 2);
}

#[test]
fn a_call_whose_result_is_switched_off() {
    let source = "layout(constant_id = 0) const int N = 1;
        float heavy(float x) { return sin(x) * exp(x); }
        void main() { float h = heavy(float(i[1])); if (N == 0) o[0] = uint(h); }";
    assert_eq!(outline("comp", source, "freeze"), "");
}

#[test]
fn shared_memory_whose_reader_is_switched_off() {
    let source = "layout(constant_id = 0) const int N = 1;
        shared uint s[4];
        void main() { s[gl_LocalInvocationIndex] = i[1]; barrier(); if (N == 0) o[0] = s[1]; }";
    assert_eq!(outline("comp", source, "freeze"), "ControlBarrier 2 2 264");
}

#[test]
fn a_table_is_not_copied_at_run_time() {
    let source = "const uint T[4] = { 9u, 8u, 7u, 6u }; void main() { o[0] = T[i[3]]; }";
    assert_eq!(
        outline("comp", source, ""),
        "Variable, AccessChain 0 3, Load, AccessChain, Load, AccessChain 0 0, Store"
    );
}

#[test]
fn a_loop_of_one_trip() {
    assert_copies("void main() { uint r = 0u; for (int k = 0; k < 1; k++) r += i[k + 6]; o[0] = r; }", "", 6);
    let source = "layout(constant_id = 0) const bool ONE = false;
        void main() {
            const int n = ONE ? 1 : 6;
            uint sum = 0u;
            for (int k = 0; k < n; k++) { if (!ONE && k >= int(i[4])) break; sum += i[k + 10]; }
            o[0] = sum;
        }";
    assert_copies(source, "spec:0=true", 10);
}

#[test]
fn a_branch_on_known_bits_or_on_a_choice_of_constants() {
    let source =
        "void main() { uint m = i[5] | 0x100u; if ((m & 0x100u) != 0u) o[0] = 1u; else o[0] = i[9]; }";
    assert_stores(source, "", 1);
    assert_stores(
        "void main() { uint t = i[3] > 2u ? 1u : 0u; if (t == 2u) o[0] = i[8]; else o[0] = 4u; }",
        "",
        4,
    );
}

#[test]
fn a_choice_that_has_become_its_own_condition() {
    let source = "layout(constant_id = 0) const bool T = false;
        void main() { bool p = i[3] > 2u; bool d = p ? T : false; if (d) o[0] = 1u; }";
    assert_eq!(
        outline("comp", source, "spec:0=true"),
        "AccessChain 0 3, Load, UGreaterThan 2, SelectionMerge, BranchConditional, AccessChain 0 0, Store 1"
    );
}

#[track_caller]
fn assert_only_samples(outline: &str, count: usize) {
    assert_eq!(outline.matches("ImageSample").count(), count, "{outline}");
    assert!(["Function", "Merge", "Exp,", "Sqrt"].iter().all(|word| !outline.contains(word)), "{outline}");
}

#[test]
fn a_blur_whose_radius_is_fixed() {
    let source = "layout(constant_id = 0) const int RADIUS = 4;
        layout(constant_id = 1) const float SIGMA = 2.0;
        layout(binding = 2) uniform sampler2D picture;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        float gauss(float x, float s) { return exp(-(x * x) / (2.0 * s * s)) / (sqrt(6.2831853) * s); }
        float norm() { float t = 0.0; for (int k = -RADIUS; k <= RADIUS; k++) t += gauss(float(k), SIGMA); return t; }
        void main() {
            vec4 sum = vec4(0);
            for (int k = -RADIUS; k <= RADIUS; k++)
                sum += texture(picture, uv + vec2(0.01 * float(k), 0)) * gauss(float(k), SIGMA);
            color = sum / norm();
        }";
    let outline = outline("frag", source, "freeze unroll");
    assert_only_samples(&outline, 9);
    // The weight in the middle is 1 / (2 sqrt(2 pi)).
    assert!(outline.contains("VectorTimesScalar 0.199471"), "{outline}");
}

#[test]
fn features_that_are_packed_into_one_constant() {
    let source = "layout(constant_id = 0) const uint PACKED = 0u;
        uint field(uint at, uint mask) { return (PACKED >> at) & mask; }
        layout(binding = 2) uniform Scene { vec4 lights[8]; vec4 kernel[32]; vec4 fog; } scene;
        layout(binding = 3) uniform sampler2D albedo;
        layout(binding = 4) uniform sampler2DShadow shadows;
        layout(location = 0) in vec3 position;
        layout(location = 0) out vec4 color;
        float shadow(vec3 at) {
            if (field(8u, 63u) == 0u) return textureLod(shadows, at, 0.0);
            float sum = 0.0;
            for (uint k = 0u; k < field(8u, 63u); k++) sum += textureLod(shadows, at + scene.kernel[k].xyz, 0.0);
            return sum / float(field(8u, 63u));
        }
        void light(uint k, inout vec3 sum) {
            float share = max(dot(position, scene.lights[k].xyz), 0.0);
            if (field(0u, 1u) != 0u) share *= shadow(position);
            sum += share;
        }
        void main() {
            vec3 sum = vec3(0);
            for (uint k = 0u; k < field(4u, 15u); k++) light(k, sum);
            sum *= texture(albedo, position.xy).rgb;
            if (field(1u, 1u) != 0u) sum = mix(scene.fog.rgb, sum, exp(-length(position)));
            color = vec4(sum, 1);
        }";
    assert_only_samples(&outline("frag", source, "spec:0=0x11"), 2);
    assert_only_samples(&outline("frag", source, "spec:0=0x10"), 1);
}
