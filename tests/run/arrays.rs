//! `floatfold run` on a function, a formula or an opcode over arrays.

use floatfold::Scalar;

use crate::command::Folder;
use crate::shader::glsl;

fn fragment() -> Folder {
    let folder = Folder::with(&glsl(
        "test.frag",
        "layout(location = 0) in vec4 given; layout(location = 0) out vec4 colour; layout(binding = 0) uniform sampler2D image;
        vec2 scaled(vec2 v, const float by) { return v.x < 0.0 ? -v : v * by; }
        void split(int n, int by, out int quotient, inout int total) { quotient = n / by; total += n; }
        mediump float squared(mediump float x) { return x * x; }
        vec4 sampled(vec2 at) { return texture(image, at); }
        float twice(float x) { return 2.0 * x; } int twice(int x) { return 2 * x; }
        void main() { int q, t = twice(1); split(1, 1, q, t); colour = sampled(scaled(given.xy, squared(twice(given.z)))); }",
    ));
    folder.write("v.npy", Scalar::F32, &[3, 2], &[1f32, 2.0, -3.0, 4.0, 5.0, 6.0]);
    folder.write("by.npy", Scalar::F32, &[2, 1], &[10f32, 300.0]);
    folder.write("n.npy", Scalar::I32, &[700], &Vec::from_iter(-600..100));
    folder
}

#[test]
fn a_function_of_any_stage_runs_over_broadcast_arrays() {
    let (folder, call) = (fragment(), "--shader ./shader.spv --function");
    folder.output(0, &format!("{call} scaled --operand by=./by.npy --operand ./v.npy -o ./out.npy"));
    let expected = vec![10f32, 20.0, 3.0, -4.0, 50.0, 60.0, 300.0, 600.0, 3.0, -4.0, 1500.0, 1800.0];
    assert_eq!(folder.read("out.npy"), (Scalar::F32, vec![2, 3, 2], expected));

    let saves = "--save quotient=./q.npy --save total=./t.npy";
    folder.output(0, &format!("{call} split --operand ./n.npy --operand -7 --operand total=5 {saves}"));
    assert_eq!(folder.read::<i32>("q.npy").2, Vec::from_iter((-600..100).map(|n| n / -7)));
    assert_eq!(folder.read::<i32>("t.npy").2, Vec::from_iter(-595..105));

    let text =
        folder.output(0, &format!("{call} squared --operand ./by.npy --relaxed f16 -o ./out.npy --trace 1"));
    assert_eq!(folder.read::<f32>("out.npy").2, [100.0, f32::INFINITY]);
    assert!(text.contains("FMul<f32>(0x43960000 (300), 0x43960000 (300)) -> 0x7f800000 (inf)"), "{text}");
}

#[test]
fn a_function_has_findings_and_refusals() {
    let (folder, call) = (fragment(), "--shader ./shader.spv --function");
    let text = folder.output(1, &format!("{call} split --operand 1 --operand ./n.npy"));
    assert!(
        text.contains("division by zero\n  at test.frag:3: ") && text.ends_with("in element 600\n"),
        "{text}"
    );
    let text = folder.output(1, &format!("{call} split --operand 1 --operand 1 --save total=./t.npy"));
    assert!(text.contains("FunctionParameter(total), where the variable is uninitialized"), "{text}");
    for (arguments, cause) in [
        ("sampled --operand ./v.npy", "may not use a resource"),
        ("absent", "the module has no function `absent`; it has %"),
        ("twice --operand 1", "several functions are named `twice`, so give its id"),
        ("scaled --operand ./v.npy", "scaled(v: f32x2, by: f32) has no operand for `by`"),
        ("squared", "squared(x: f32) has no operand for `x`"),
        ("squared --operand ./n.npy", "holds i32, where f32 is needed"),
        ("squared --operand y=1", "squared(x: f32) has no parameter `y`"),
        ("scaled --operand ./v.npy --operand ./v.npy", "shapes do not fit"),
        ("split --operand 1 --operand 1 -o ./out.npy", "--save NAME=FILE writes a parameter"),
    ] {
        folder.refused(&format!("{call} {arguments}"), cause);
    }
}

#[test]
fn opcodes_and_formulas_run_over_arrays() {
    let folder = fragment();
    folder.output(0, "--op FDiv --operand 1 --operand ./by.npy --round rtz -o ./out.npy");
    assert_eq!(folder.read("out.npy"), (Scalar::F32, vec![2, 1], vec![0x3dcc_cccc_u32, 0x3b5a_740d]));
    folder.output(0, "--op Dot --operand ./v.npy --operand 1,10 -o ./out.npy");
    assert_eq!(folder.read("out.npy"), (Scalar::F32, vec![3], vec![21f32, 37.0, 65.0]));
    folder.output(0, "--op t=FMul(x,x);FSub(t,y) --operand y=1 --operand ./by.npy -o ./out.npy");
    assert_eq!(folder.read::<f32>("out.npy").2, [99.0, 89999.0]);
    folder.output(0, "--op FrexpStruct --operand ./by.npy -o ./out.npy -o ./exponent.npy");
    assert_eq!(folder.read("exponent.npy"), (Scalar::I32, vec![2, 1], vec![4, 9]));

    assert!(
        folder
            .output(0, "--op FNegate --operand ./by.npy")
            .starts_with("[0] 0xc1200000 (-10)\n[1] 0xc3960000 (-300)\nran 2")
    );
    folder.write::<f32>("empty.npy", Scalar::F32, &[0, 1], &[]);
    folder.output(0, "--op FAdd --operand ./empty.npy --operand 1 -o ./out.npy");
    assert_eq!(folder.read::<f32>("out.npy"), (Scalar::F32, vec![0, 1], vec![]));

    // More elements than one thread takes at once.
    let all = Vec::from_iter((0..300_000).map(|n| n as u16));
    folder.write("all.bin", Scalar::U16, &[], &all);
    folder.output(0, "--op FNegate --type f16 --operand ./all.bin -o ./out.bin");
    let is_nan = |bits: u16| bits & 0x7fff > 0x7c00;
    assert!(
        folder.read::<u16>("out.bin").2.iter().zip(&all).all(|(&found, &x)| found == x ^ 0x8000 || is_nan(x))
    );
    folder.refused("--op FNegate --operand ./all.bin", "add --type");

    let text = folder.output(1, "--op IAdd(SDiv(a,b),1) --operand 5 --operand ./n.npy -o ./none.npy");
    assert!(
        text.contains(
            "division by zero\n  at SDiv(a, b) on (0x00000005 (5), 0x00000000 (0))\n  in element 600"
        ),
        "{text}"
    );
    assert!(!folder.path("none.npy").exists());
}
