//! The Khronos tools, and the checks that every fold has to pass.

use std::io::Write;
use std::process::{Command, Stdio};

use floatfold::passes::{Folded, Options, fold};
use floatfold::spirv::words_from_bytes;

/// Runs a tool on standard input, and gives its output or its complaint.
fn run(tool: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let mut command = Command::new(tool);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .unwrap_or_else(|error| panic!("{tool} must be on PATH (see scripts/test.sh): {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()),
    }
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn assemble(text: &str) -> Vec<u32> {
    let binary = run("spirv-as", &["--target-env", "spv1.5", "-o", "-", "-"], text.as_bytes());
    words_from_bytes(&binary.unwrap_or_else(|error| panic!("{error}\n{text}"))).unwrap()
}

pub fn disassemble(words: &[u32]) -> String {
    let text = run("spirv-dis", &["--raw-id", "--no-header", "--no-indent", "-"], &bytes(words));
    String::from_utf8(text.unwrap()).unwrap()
}

/// Compiles a compute shader.
pub fn compile(source: &str, flags: &[&str]) -> Vec<u32> {
    compile_stage("comp", source, flags)
}

pub fn compile_stage(stage: &str, source: &str, flags: &[&str]) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shader.spv");
    let arguments = [&["--stdin", "-S", stage, "-V", "-o", path.to_str().unwrap()], flags].concat();
    run("glslang", &arguments, source.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{source}"));
    words_from_bytes(&std::fs::read(path).unwrap()).unwrap()
}

pub fn validate(words: &[u32]) -> Result<(), String> {
    run("spirv-val", &["-"], &bytes(words)).map(drop)
}

/// Folds a module, and checks that the result is valid and that folding it again changes nothing.
pub fn checked_fold(words: &[u32], options: &Options) -> Result<Folded, String> {
    let folded = fold(words, options).map_err(|error| error.to_string())?;
    validate(&folded.words)
        .map_err(|error| format!("the output is invalid: {error}{}", disassemble(&folded.words)))?;
    check_second_fold(&folded.words, options).map(|()| folded)
}

pub fn check_second_fold(words: &[u32], options: &Options) -> Result<(), String> {
    match fold(words, &Options { spec: Vec::new(), ..options.clone() }) {
        Ok(again) if again.words == words => Ok(()),
        Ok(again) => {
            Err(format!("a second fold changes\n{}to\n{}", disassemble(words), disassemble(&again.words)))
        }
        Err(error) => Err(format!("a second fold fails: {error}")),
    }
}
