//! `floatfold run` on a compute shader.

use std::fs;

use floatfold::Scalar;
use floatfold::array::{ArrayFile, Tensor};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{output, refused};
use crate::shader::{glsl, save};

/// A folder of files, whose names a command line has after `./`.
pub struct Folder(TempDir, &'static str);

impl Folder {
    pub fn with(module: &[u32]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap(), "run");
        save(module, &folder.path("shader.spv"));
        folder
    }

    /// The same files for another command than `run`.
    pub fn with_command(self, command: &'static str) -> Self {
        Self(self.0, command)
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn write<T: bytemuck::Pod>(&self, name: &str, scalar: Scalar, shape: &[u64], values: &[T]) {
        let tensor = Tensor {
            scalar: Some(scalar),
            shape: Some(shape.into()),
            bytes: bytemuck::cast_slice(values).into(),
        };
        fs::write(self.path(name), if name.ends_with(".npy") { tensor.into_npy() } else { tensor.bytes })
            .unwrap();
    }

    pub fn read<T: bytemuck::Pod>(&self, name: &str) -> (Scalar, Vec<u64>, Vec<T>) {
        let tensor = ArrayFile::open(&self.path(name)).unwrap().array().unwrap().load().unwrap();
        let values = tensor.bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
        (tensor.scalar.unwrap_or(Scalar::U8), tensor.shape.unwrap_or_default(), values)
    }

    fn call<T>(&self, line: &str, call: impl FnOnce(&[&str]) -> T) -> T {
        let words =
            Vec::from_iter(line.split(' ').map(|word| word.replace("./", self.path("").to_str().unwrap())));
        call(&Vec::from_iter([self.1].into_iter().chain(words.iter().map(String::as_str))))
    }

    #[track_caller]
    pub fn output(&self, status: i32, line: &str) -> String {
        self.call(line, |arguments| output(status, arguments))
    }

    #[track_caller]
    pub fn refused(&self, line: &str, cause: &str) {
        self.call(line, |arguments| refused(arguments, cause));
    }
}

fn scale() -> Folder {
    let folder = Folder::with(&glsl(
        "scale.comp",
        "layout(local_size_x = 2) in; layout(constant_id = 3) const float BIAS = 0.0;
        layout(binding = 0) readonly buffer X { float x[]; }; layout(set = 1, binding = 2) buffer Y { float first, y[]; } result;
        layout(push_constant) uniform P { float divisor; uint count; } p;
        void main() { uint i = gl_GlobalInvocationID.x;
        if (i < p.count) result.y[i] = x[i] / p.divisor + BIAS; }",
    ));
    folder.write("x.npy", Scalar::F32, &[3, 1], &[1f32, 3.0, 6.0]);
    folder
}

const SCALE: &str = "./shader.spv --buffer x=./x.npy --buffer 1:2=zero:16 --groups 2 --push divisor=3";

#[test]
fn buffers_are_saved_in_their_types_and_shapes() {
    let folder = scale();
    let text = folder.output(
        0,
        &format!(
            "{SCALE} --push p.count=3 --round rtz --save result=./y.npy --save 0=./same.npy --save Y=./y.bin"
        ),
    );
    assert_eq!(text, "ran 2 workgroups of 2x1x1 with no undefined behaviour\n");
    let expected = vec![0, 0x3eaa_aaaa, 1f32.to_bits(), 2f32.to_bits()];
    assert_eq!(folder.read("y.npy"), (Scalar::F32, vec![4], expected.clone()));
    assert_eq!(fs::read(folder.path("y.bin")).unwrap(), bytemuck::cast_slice::<u32, u8>(&expected));
    let saved = fs::read(folder.path("same.npy")).unwrap();
    let header = format!("{:<117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 1), }");
    assert_eq!(
        saved,
        [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), bytemuck::cast_slice(&[1f32, 3.0, 6.0])].concat()
    );

    folder.write("push.bin", Scalar::U32, &[], &[0, 1u32]);
    folder.output(0, &format!("{SCALE} --push ./push.bin --spec BIAS=1 --push divisor=2 --save 1:2=./y.npy"));
    assert_eq!(folder.read::<f32>("y.npy").2, [0.0, 1.5, 0.0, 0.0]);
}

#[test]
fn a_finding_exits_with_1_and_writes_nothing() {
    let (folder, line) = (scale(), format!("{SCALE} --push count=4 --save 1:2=./y.npy"));
    let text = folder.output(1, &line);
    assert!(text.starts_with("undefined behaviour: the 4 bytes at offset 12 are out of bounds"), "{text}");
    assert!(
        text.contains("\n  at scale.comp:5: %")
            && text.ends_with("(x[3])\n  in invocation 3,0,0 of workgroup 1,0,0\n"),
        "{text}"
    );
    let found =
        &serde_json::from_str::<Value>(&folder.output(1, &format!("{line} --json"))).unwrap()["finding"];
    let facts = [
        &found["kind"],
        &found["invocation"],
        &found["instruction"]["line"],
        &found["instruction"]["operands"],
    ];
    assert_eq!(json!(facts), json!(["out-of-bounds", [3, 0, 0], 5, ["x[3]"]]));
    assert!(!folder.path("y.npy").exists());
}

#[test]
fn a_trace_follows_one_invocation() {
    let (folder, line) = (scale(), format!("{SCALE} --push count=3 --trace"));
    let text = folder.output(0, &format!("{line} 2"));
    for part in [
        "= ULessThan<bool>(0x00000002 (2), 0x00000003 (3)) -> true\n",
        "= BranchConditional(true)\n",
        "= Load<f32>(x[2]) -> 0x40c00000 (6)\n",
        "= FDiv<f32>(0x40c00000 (6), 0x40400000 (3)) -> 0x40000000 (2)\n",
        "\nscale.comp:5: Store(result.y[2], 0x40000000 (2))\n",
    ] {
        assert_eq!(text.matches(part).count(), 1, "{part}{text}");
    }
    let idle = serde_json::from_str::<Value>(&folder.output(0, &format!("{line} 3 --json"))).unwrap();
    let names =
        Vec::from_iter(idle["trace"].as_array().unwrap().iter().map(|step| step["name"].as_str().unwrap()));
    assert!(names.ends_with(&["ULessThan<bool>", "BranchConditional", "Return"]), "{names:?}");
    folder.refused(&format!("{line} 4"), "there is no invocation 4,0,0 to trace among 4x1x1");
}

#[test]
fn input_that_does_not_fit_is_refused_with_what_the_shader_expects() {
    let folder = scale();
    folder.write("double.npy", Scalar::F64, &[1], &[1f64]);
    let expected = "; the shader's buffers are\n  0:0 X: f32\n  1:2 result: f32; at least 4 bytes\n";
    for (arguments, fault) in [
        ("--buffer 0=./x.npy", "no buffer is bound to 1:2"),
        ("--buffer 0=./x.npy --buffer 1:2=zero:3", "the buffer at 1:2 is too short, with 3 bytes"),
        ("--buffer 0=./double.npy", "the array for 0:0 holds f64; convert it, or save its bytes as uint8"),
        ("--buffer z=zero:4", "no buffer is named `z`"),
        ("--buffer 2=zero:4", "there is no buffer at 0:2"),
    ] {
        folder.refused(&format!("./shader.spv --push push+0=1,1 {arguments}"), &format!("{fault}{expected}"));
    }
    for (arguments, cause) in [
        ("", "push constants that have no value: p.count (u32)"),
        (" --push count=-1", "the push constant `count`"),
        (" --push count=1 --buffer X=zero:4", "two buffers are bound to 0:0"),
        (" --buffer @a=zero:lots", "does not give a number of bytes"),
        (" --spec GAIN=1", "no specialization constant `GAIN`; it has 3 (BIAS)"),
        (" --entry other", "no compute entry point `other`; it has main (GLCompute)"),
        (" --subgroup-size 3", "not a power of two"),
        (" --save 0=./x.npy", "is an input"),
        (" --save 0=./absent/x.npy", "its folder does not exist"),
    ] {
        folder.refused(&format!("{SCALE}{arguments}"), cause);
    }
}

#[test]
fn a_buffer_without_a_binding_is_reached_by_its_label() {
    let folder = Folder::with(&glsl(
        "test.comp",
        "layout(buffer_reference) buffer Words { uint at[]; }; layout(push_constant) uniform P { Words words; };
        void main() { words.at[1] = 7; }",
    ));
    folder.output(
        0,
        "./shader.spv --buffer @other=zero:4 --buffer @out=zero:8 --push words=@out --save @out=./out.bin",
    );
    assert_eq!(folder.read::<u32>("out.bin").2, [0, 7]);
}
