//! Fixing members of uniform and push-constant blocks, by each form of place.

use std::process::Command;

use floatfold::passes::{Options, Spec, Uniform, fold, prepare, reflect};

use crate::example::stored;
use crate::info::scene;
use crate::tools::{bytes, checked_fold, compile};

fn options(uniforms: &str) -> Options {
    let uniforms = uniforms.split(' ').map(|uniform| uniform.parse().unwrap()).collect();
    Options { uniforms, ..Options::default() }
}

/// The constants that the module then stores, as floats.
fn values(module: &[u32], uniforms: &str) -> Vec<f32> {
    let folded = checked_fold(module, &Options { ignore_absent: true, ..options(uniforms) }).unwrap();
    stored(&folded.words).into_iter().map(f32::from_bits).collect()
}

fn refusal(module: &[u32], uniforms: &str) -> String {
    fold(module, &options(uniforms)).expect_err(uniforms).to_string()
}

#[test]
fn each_form_of_place_fixes_what_the_shader_reads() {
    let module = scene(&[]);
    for (value, forms) in [
        (2.0, "scene.tint=1,2,3 Scene.tint.y=2 scene.tint.g=2 scene.0[1]=0x40000000 0:2+0=1,2,3 0:2+4=2"),
        (1.0, "scene.shadows=true scene.shadows=7 0:2+12=TRUE"),
        (2.0, "scene.shadows=false 0:2+0xC=0"),
        (-5.0, "scene.lights[2].kind=-5 0:2+60=-5"),
        (6.0, "scene.columns=1,2;3,4;5,6 scene.columns[2]=5,6 0:2+64=1,2,3,4,5,6 0:2+96=5,6 0:2+100=6"),
        (6.0, "scene.rows=1,2,3;4,5,6 scene.rows[1].z=6 0:2+112=1,2,3;4,5,6 0:2+148=6"),
        (0.5, "scene.weights[1]=0.5 0:2+176=0.5 layers[1].depth=0.5 Layer[1].depth=0.5"),
        (4.0, "Push.passes=4 push+16=4 PUSH+0x10=4 Push.shift=3,4 push+24=3,4 push+28=4"),
    ] {
        forms.split(' ').for_each(|form| assert_eq!(values(&module, form), [value], "{form}"));
    }
    let unread =
        "scene.tint.x=1 scene.lights[1].kind=1 0:2+64=1,2 0:2+144=1 scene.weights[0]=1 layers[0].depth=1";
    assert_eq!(values(&module, unread), [0f32; 0]);
    assert_eq!(values(&module, "scene.tint=1,2,3 0:2+4=2 scene.tint=1,2,3"), [2.0]);
}

#[test]
fn a_wrong_place_or_value_is_refused_with_its_cause() {
    let module = scene(&[]);
    for (uniforms, cause) in [
        ("tint.x=1", "no uniform or push constant `tint.x`; write `scene.tint.x`"),
        ("Sceen.tint=1", "`Sceen.tint`; its blocks are: "),
        ("3:0+0=1", "scene (0:2), "),
        ("scene.tnit=1", "`scene` has the members tint, shadows, lights, columns, rows, weights"),
        ("scene.lights[3].kind=1", "`scene.lights` is an array with the elements [0] to [2]"),
        ("scene.lights[2.kind=1", "`scene.lights` is an array"),
        ("scene.tint.w=1", "`scene.tint` has type f32x3"),
        ("scene.tint.=1", "`scene.tint` has type f32x3"),
        ("Source.seed=1", "binding 0:1 is not a uniform buffer"),
        ("2:1+0=1", "binding 2:1 is not a uniform buffer"),
        ("push+0=1", "no member of the block is at that offset"),
        ("push+20=1", "no member of the block is at that offset"),
        ("0:2+72=1", "no member of the block is at that offset"),
        ("0:2+120=1", "no member of the block is at that offset"),
        ("push+18=1", "it is 2 bytes into a member of type u32"),
        ("0:2+4=1,2", "no vector or matrix of 2 components starts there"),
        ("0:2+112=1,2", "a row-major f32x3x2 is fixed whole or by its scalars"),
        ("1:0+0=1", "it is in an array of blocks"),
        ("scene.lights[0]=1", "it has the members colour, kind; give one scalar"),
        ("scene.tint=1,2", "f32x3"),
        ("push+16=1,2", "u32"),
        ("push+16=-1", "u32"),
        ("push+16=0.5", "u32"),
        ("push+24=true", "f32"),
        ("push+16=undef", "must be defined"),
        ("scene.tint=1,2,3 0:2+4=5", "the uniform 0:2+4: it is given two different values"),
    ] {
        let message = refusal(&module, uniforms);
        assert!(message.contains(cause), "{uniforms}: {message}");
    }
    for text in
        ["", "push+4", "push+4=", "=1", "push+=1", "push+-4=1", "2+0=1", "0:x+0=1", "push+4294967296=1"]
    {
        assert!(text.parse::<Uniform>().unwrap_err().to_string().contains("is not "), "{text}");
    }
    let lenient = |uniforms| fold(&module, &Options { ignore_absent: true, ..options(uniforms) });
    assert_eq!(lenient("scene.tnit=1 push+0=1 Source.seed=1"), fold(&module, &Options::default()));
    assert!(lenient("push+16=0.5").is_err());
}

#[test]
fn a_vector_or_matrix_that_is_fixed_piece_by_piece_is_known_whole() {
    let source = "#version 450
        layout(push_constant) uniform P { mat2 m; vec2 v; }; layout(binding = 0) buffer O { float o; };
        void main() { o = determinant(m) * dot(v, v); }";
    let module = compile(source, &[]);
    assert_eq!(values(&module, "P.m[0]=1,2 push+8=3 P.m[1].y=4 push+16=3 push+20=4"), [-50.0]);
    assert_eq!(values(&module, "P.m[0]=1,2 push+8=3 P.v=3,4"), [0f32; 0]);
}

#[test]
fn an_index_must_fit_the_length_that_specialization_gives() {
    let shader = prepare(scene(&[]), &options("scene.weights[3]=1")).unwrap();
    let message = shader.specialize(&[Spec::new(5, 3)]).unwrap_err().to_string();
    assert!(message.ends_with("with this specialization its array ends at [2]"), "{message}");
    assert!(shader.specialize(&[Spec::new(5, 4)]).is_ok() && shader.specialize(&[]).is_ok());
}

#[test]
fn damaged_declarations_give_an_error_or_a_result() {
    let (module, mut random) = (scene(&[]), fastrand::Rng::with_seed(12));
    let code = module.iter().position(|&word| word == 5 << 16 | spirv::Op::Function as u32).unwrap();
    let options =
        options("scene.lights[2].kind=1 0:2+148=6 0:2+96=5,6 0:2+176=1 layers[1].depth=1 push+28=4");
    let mut counts = [0; 2];
    for _ in 0..2000 {
        let (mut damaged, at) = (module.clone(), random.usize(5..code));
        damaged[at] = [0, u32::MAX, module[at] ^ 1, random.u32(..module[3])][random.usize(..4)];
        counts[usize::from(reflect(&damaged).is_ok() & prepare(&damaged, &options).is_ok())] += 1;
    }
    assert!(counts.iter().all(|&count| count > 200), "{counts:?}");
}

#[test]
fn every_name_that_info_gives_is_a_place() {
    for module in [scene(&[]), scene(&["-g0"])] {
        let reflection = reflect(&module).unwrap();
        for member in
            reflection.bindings.iter().chain(&reflection.push_constants).flat_map(|block| &block.members)
        {
            let uniform = format!("{}={}", member.name, vec!["1"; member.ty.unwrap().components()].join(","));
            assert_eq!(fold(&module, &options(&uniform)).is_ok(), member.fixable, "{uniform}");
        }
    }
}

#[test]
fn blocks_that_share_a_name_or_a_binding_are_told_apart() {
    let hlsl = "struct P { float gain; };
        ConstantBuffer<P> one : register(b0); ConstantBuffer<P> two : register(b1); RWStructuredBuffer<float> o : register(u2);
        [numthreads(1, 1, 1)] void main() { o[0] = one.gain; o[1] = two.gain; }";
    let module = compile(hlsl, &["-D", "-e", "main"]);
    assert_eq!([values(&module, "one.gain=3"), values(&module, "two.gain=4")], [[3.0], [4.0]]);

    let aliases = "#version 450
        layout(binding = 0) uniform A { float x; float y; } a; layout(binding = 0) uniform B { float x; int y; } b;
        layout(binding = 1) uniform C { float x; } c; layout(binding = 2) buffer O { float o[]; };
        void main() { o[0] = a.x; o[1] = b.x; o[2] = a.y + float(b.y) + c.x; }";
    let mut module = compile(aliases, &[]);
    assert_eq!(values(&module, "0:0+0=3"), [3.0, 3.0]);
    assert!(refusal(&module, "0:0+4=1").contains("two blocks have different types there"));
    assert!(
        refusal(&module, "0:0+2=1").contains("several blocks are there, and in one of them it is 2 bytes")
    );
    let name = module.windows(3).position(|words| words[0] == 3 << 16 | 5 && words[2] == 'C' as u32).unwrap();
    module[name + 2] = 'A' as u32;
    assert!(refusal(&module, "A.x=1").contains("the blocks at 0:0 and 0:1 both have that name"));
}

#[test]
fn nagas_wrappers_and_dotted_names_need_no_spelling() {
    let module = crate::shader::shader(
        "OpName %block \"type.$Globals\"\nOpMemberName %inner 0 \"gain\"\nOpDecorate %block Block
         OpMemberDecorate %block 0 Offset 0\nOpMemberDecorate %inner 0 Offset 0
         %inner = OpTypeStruct %f32\n%block = OpTypeStruct %inner\n%p = OpTypePointer PushConstant %block
         global %v = OpVariable %p PushConstant
         %all = OpLoad %block %v\n%gain = OpCompositeExtract %f32 %all 0 0\nout f32 %gain",
    );
    assert_eq!(reflect(&module).unwrap().push_constants[0].members[0].name, "type.$Globals.gain");
    assert_eq!(values(&module, "type.$Globals.gain=3"), [3.0]);
}

#[test]
fn in_a_folder_one_module_must_have_each_value() {
    let (folder, module) = (tempfile::tempdir().unwrap(), scene(&[]));
    std::fs::write(folder.path().join("a.spv"), bytes(&crate::example::binary())).unwrap();
    std::fs::write(folder.path().join("b.spv"), bytes(&module)).unwrap();
    let run = |flags: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_floatfold"));
        let output = command.current_dir(&folder).arg("fold").args(flags.split(' ')).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let absent = "error: none of the modules has the uniform or push constant push+0\n";
    assert_eq!(run(". --out-dir out --uniform push+16=4 --uniform push+0=1"), (2, absent.to_owned()));
    assert!(!folder.path().join("out").exists());
    assert_eq!(run("a.spv -o out.bin --uniform push+16=4").0, 2);
    assert_eq!(run("a.spv -o out.bin --uniform push+16=4 --spec 99=1 --ignore-absent"), (0, String::new()));
    assert_eq!(run(". --out-dir out --uniform push+16=4 --spec STEP=1"), (0, String::new()));
    let folded = fold(&module, &options("push+16=4")).unwrap().words;
    assert_eq!(std::fs::read(folder.path().join("out/b.spv")).unwrap(), bytes(&folded));
}
