//! `floatfold check` and `floatfold validate` on a shader, a function and a formula.

use std::fs;

use floatfold::Scalar::{F16, F32};
use serde_json::{Value, json};

use crate::command::Folder;
use crate::ranges::{ordinary, reference, shader};
use crate::shader::glsl;

const DISPATCH: &str = "--shader ./shader.spv --buffer x=./x.npy --buffer y=zero:256";

/// With the results `y.npy`, of which element 9 is wrong.
fn square() -> Folder {
    let (module, x) = (shader("", "y[i] = v * v + 1;"), ordinary());
    let (folder, mut y) = (Folder::with(&module), reference(&module, &x));
    folder.write("x.npy", F32, &[64], &x);
    folder.write("good.npy", F32, &[64], &y);
    y[9] = 100.0;
    folder.write("y.npy", F32, &[64], &y);
    folder
}

#[test]
fn a_finding_has_its_place_and_its_range_in_every_report() {
    let (folder, x) = (square().with_command("check"), ordinary()[9]);
    assert!(
        folder.output(0, &format!("{DISPATCH} --result y=./good.npy")).contains("64 allowed, 0 rejected")
    );
    let text =
        folder.output(1, &format!("{DISPATCH} --result y=./y.npy --junit ./out.xml --report ./out.html"));
    let place = "suspect: y[9] (byte 36), stored by invocation 9,0,0 at test.comp:2";
    let value = format!("reference  {:#010x}", (x * x + 1.0).to_bits());
    for report in [
        text,
        fs::read_to_string(folder.path("out.xml")).unwrap(),
        fs::read_to_string(folder.path("out.html")).unwrap(),
    ] {
        for part in ["1 of 64 results suspect", place, "result     0x42c80000 (100)", &value, "`precise`"] {
            assert!(report.contains(part), "{part} is not in {report}");
        }
    }
    let document: Value =
        serde_json::from_str(&folder.output(1, &format!("{DISPATCH} --result y=./y.npy --json"))).unwrap();
    let (entry, output) = (&document["entries"][0], &document["entries"][0]["outputs"][0]);
    assert_eq!([&entry["name"], &document["tally"]["suspect"]], [&json!("shader.spv buffer 0:1"), &json!(1)]);
    assert_eq!(
        [&output["verdict"], &output["element"], &output["invocation"]],
        [&json!("suspect"), &json!(9), &json!([9, 0, 0])]
    );
}

#[test]
fn a_baseline_excuses_as_many_suspect_results_as_it_lists() {
    let (folder, line) =
        (square().with_command("check"), format!("{DISPATCH} --result y=./y.npy --baseline ./known.txt"));
    folder.output(0, &format!("{line} --update-baseline"));
    assert_eq!(
        fs::read_to_string(folder.path("known.txt")).unwrap(),
        "floatfold baseline 1\nshader.spv buffer 0:1: suspect 1\n"
    );
    folder.write("y.npy", F32, &[64], &[100.0f32; 64]);
    folder.output(1, &line);
}

#[test]
fn results_that_do_not_fit_are_refused() {
    let folder = square().with_command("check");
    folder.write("short.npy", F32, &[8], &[0.0f32; 8]);
    folder.write("halves.npy", F16, &[128], &[0u16; 128]);
    folder.refused(DISPATCH, "add --result");
    folder.refused(
        &format!("{DISPATCH} --result y=./short.npy"),
        "buffer 0:1: the result has 32 bytes, and its buffer 256",
    );
    folder.refused(&format!("{DISPATCH} --result y=./halves.npy"), "holds f16");
    folder.refused(&format!("{DISPATCH} --result z=./y.npy"), "no buffer is named `z`");
    folder.refused(&format!("{DISPATCH} --result y=./y.npy --result 1=./y.npy"), "two results");
    folder.refused("./short.npy --op FAdd(FMul(x,x),1) --operand ./x.npy", "shapes do not fit");
    let short = folder
        .output(1, "--shader ./shader.spv --buffer x=./short.npy --buffer y=zero:256 --result y=./y.npy");
    assert!(short.starts_with("undefined behaviour: ") && short.contains("out of bounds"), "{short}");
}

#[test]
fn a_formula_is_judged_with_its_operands() {
    let (folder, formula) = (square().with_command("check"), "--op FAdd(FMul(x,x),1) --operand ./x.npy");
    folder.output(0, &format!("./good.npy {formula} --round rte --precise"));
    let operand = format!("operands   {:#010x}", ordinary()[9].to_bits());
    for (option, verdict) in [("", "suspect"), (" --precise", "rejected")] {
        let text = folder.output(1, &format!("./y.npy {formula}{option}"));
        assert!(text.contains(&format!("{verdict}: element 9\n")) && text.contains(&operand), "{text}");
    }
}

#[test]
fn a_minus_sign_may_cross_a_directed_rounding_unless_it_is_precise() {
    let folder = square();
    folder.output(0, "--op FMul(FMul(x,1.3),-1) --operand ./x.npy --round rtp -o ./late.npy");
    let (folder, line) =
        (folder.with_command("check"), "./late.npy --op FMul(FMul(x,-1),1.3) --operand ./x.npy");
    folder.output(0, &format!("{line} --round rtp"));
    folder.output(1, &format!("{line} --round rtp --precise"));
}

#[test]
fn a_function_has_its_results_judged_and_its_undefined_behaviour_left_open() {
    let source = "float part(vec2 p, out int whole) {\nfloat table[2] = float[](0.5, p.y); whole = int(p.x);\n\
                  return table[whole] * 3; }\nvoid main() { int whole; part(vec2(1), whole); }";
    let folder = Folder::with(&glsl("part.frag", source)).with_command("check");
    folder.write("p.npy", F32, &[4, 2], &[0.0f32, 7.0, 1.5, 7.0, 2.0, 7.0, 1e20, 7.0]);
    folder.write("results.npy", F32, &[4], &[1.5f32, 21.0, -5.0, f32::NAN]);
    folder.write("whole.npy", floatfold::Scalar::I32, &[4], &[0, 2, 2, 2]);
    let line = "./results.npy --shader ./shader.spv --function part --operand ./p.npy";
    let text = folder.output(0, line);
    for part in [
        "2 allowed, 0 rejected, 0 deviations, 2 unconstrained",
        "part.frag:3: ",
        "the index is out of range",
        "does not fit the integer type",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    let text = folder.output(1, &format!("{line} --result whole=./whole.npy"));
    assert!(text.contains("rejected: element 1 at part.frag:1"), "{text}");
}

#[test]
fn a_device_runs_the_shader_with_its_constants_sets_and_subgroups() {
    let declarations = "layout(constant_id = 3) const float SCALE = 1; layout(push_constant) uniform P { float bias; }; \
                        layout(set = 2, binding = 5) uniform U { float shift; }; layout(binding = 7) buffer Unused { float z; };";
    let folder = Folder::with(&shader(declarations, "y[i] = subgroupAdd(v * SCALE) + bias * shift;"))
        .with_command("validate");
    folder.write("x.npy", F32, &[64], &ordinary());
    folder.write("shift.npy", F32, &[1], &[8.0f32]);
    let line = format!("{DISPATCH} --buffer 2:5=./shift.npy --spec SCALE=2.5 --push bias=0.25");
    let text = folder.output(0, &format!("{line} --save y=./y.npy"));
    assert!(text.contains("64 allowed, 0 rejected") && text.contains("Vulkan 1."), "{text}");
    folder.refused(&format!("{line} --subgroup-size 1"), "the device lacks subgroups of 1");

    let (folder, size) =
        (folder.with_command("check"), floatfold::device::PhysicalDevice::all().unwrap()[0].subgroup_size);
    folder.output(0, &format!("{line} --subgroup-size {size} --result y=./y.npy"));
    folder.output(1, &format!("{} --subgroup-size {size} --result y=./y.npy", line.replace("2.5", "2.501")));
}

#[test]
fn a_finding_names_its_member() {
    let declarations = "struct Particle { vec2 speed; vec3 position; float weights[3]; };
        layout(binding = 2) buffer Scene { layout(row_major) mat2x3 turn; Particle particles[]; };
        layout(binding = 3) buffer Log { uint count; float last; } logs[2];";
    let module = shader(declarations, "y[i] = 0; particles[i].position = vec3(0); logs[1].last = 0;");
    let folder = Folder::with(&module).with_command("check");
    folder.write("x.npy", F32, &[64], &ordinary());
    let buffers = format!("{DISPATCH} --buffer 2=zero:4096 --buffer 3=zero:8 --buffer 3[1]=zero:8");
    // The particles start at byte 32 and are 48 apart. Byte 40 is padding.
    let places = [
        ("2", 1024, 2212, "particles[45].position.y"),
        ("2", 1024, 116, "particles[1].weights[2]"),
        ("2", 1024, 20, "turn[1][2]"),
        ("2", 1024, 40, "element 10"),
        ("3[1]", 2, 4, "logs[1].last"),
    ];
    for (binding, length, offset, name) in places {
        let floats = Vec::from_iter((0..length).map(|at| f32::from(4 * at == offset)));
        folder.write("result.npy", F32, &[length], &floats);
        let text = folder.output(1, &format!("{buffers} --result {binding}=./result.npy"));
        assert!(text.contains(&format!("rejected: {name} (byte {offset})")), "{text}");
    }
}
