//! The arguments that name a part of a shader or give it values. An option's name is followed by one text on each line.

use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use floatfold::passes::{self, fold};
use floatfold::run::{self, BufferNames, Kernel};
use floatfold::spirv::words_from_bytes;
use floatfold::sweep::audit::{self, Audit, Domain};

const SHADER: &str = "#version 450
    layout(constant_id = 0) const int COUNT = 2; layout(constant_id = 1) const float GAIN = 1;
    struct Light { vec3 colour; bool on; };
    layout(binding = 0) uniform Scene { Light lights[2]; layout(row_major) mat2 turn; } scene;
    layout(set = 1, binding = 2) buffer Output { float y[]; } outputs[2];
    layout(push_constant) uniform Push { uint at; double scale; vec2 offsets[2]; } push;
    float shade(vec3 v, int k, out float rest) { rest = v.z; return v.x * GAIN + v.y / k; }
    void main() {
        float rest, table[COUNT];
        table[push.at] = shade(scene.lights[1].colour, COUNT, rest) + float(scene.lights[0].on);
        outputs[1].y[0] = table[0] + rest + (scene.turn * push.offsets[1]).x;
    }";

/// The size of its push constants.
const PUSH_BYTES: usize = 32;

static MODULE: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut glslang = Command::new("glslang");
    glslang.args(["--stdin", "-S", "comp", "-V", "--quiet", "-o", "/dev/stdout"]);
    let mut child = glslang.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("glslang runs");
    child.stdin.take().unwrap().write_all(SHADER.as_bytes()).unwrap();
    words_from_bytes(&child.wait_with_output().unwrap().stdout).unwrap()
});

static KERNEL: LazyLock<Kernel> = LazyLock::new(|| Kernel::new(&MODULE, &run::Options::default()).unwrap());

fn folds(options: passes::Options) -> Result<(), Box<dyn Error>> {
    let folded = fold(&MODULE, &options)?.words;
    let again = fold(&folded, &passes::Options { ignore_absent: true, ..options });
    assert_eq!(again.map(|again| again.words), Ok(folded));
    Ok(())
}

fn read(input: &[u8]) -> Result<(), Box<dyn Error>> {
    let (option, text) = str::from_utf8(input)?.split_once(' ').ok_or("no option")?;
    let texts = text.split('\n');
    match option {
        "spec" => folds(passes::Options {
            spec: texts.map(str::parse).collect::<Result<_, _>>()?,
            ..Default::default()
        })?,
        "uniform" => folds(passes::Options {
            uniforms: texts.map(str::parse).collect::<Result<_, _>>()?,
            ..Default::default()
        })?,
        "buffer" => {
            let names = BufferNames::new(&KERNEL, texts.clone())?;
            assert!(
                texts.zip(0..).all(|(text, index)| text.contains('@') || !names.bindings(index).is_empty())
            );
        }
        "push" => {
            let values = texts.map(|text| text.split_once('=')).collect::<Option<Vec<_>>>();
            assert!(KERNEL.push_constants(&[], &values.ok_or("no value")?)?.len() <= PUSH_BYTES);
        }
        _ => {
            let domains = texts.map(str::parse).collect::<Result<Vec<Domain>, _>>()?;
            let audit = Audit::function(&MODULE, "shade", &audit::Options { domains, ..Default::default() })?;
            assert!(audit.job().inputs() > 0);
        }
    }
    Ok(())
}

/// What is accepted gives a module that a second fold leaves alone, bindings, bytes that fit the block, or some inputs.
pub fn check(input: &[u8]) -> Result<(), String> {
    read(input).map_err(|error| error.to_string())
}
