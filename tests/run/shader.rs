//! Compiles and runs the tests' shaders.

use std::path::Path;
use std::process::Command;

use floatfold::run::{Buffer, Error, Finding, Kernel, Options};
use floatfold::spirv::words_from_bytes;

const EXTENSIONS: [&str; 17] = [
    "EXT_buffer_reference2",
    "EXT_nonuniform_qualifier",
    "EXT_null_initializer",
    "EXT_scalar_block_layout",
    "EXT_shader_atomic_float",
    "EXT_shader_explicit_arithmetic_types",
    "EXT_spirv_intrinsics",
    "KHR_cooperative_matrix",
    "KHR_memory_scope_semantics",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_clustered",
    "KHR_shader_subgroup_quad",
    "KHR_shader_subgroup_rotate",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_shuffle_relative",
    "KHR_shader_subgroup_vote",
];

/// Runs a tool that turns one file into a module.
fn convert(tool: &str, flags: &[&str], (name, input): (&str, &[u8])) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), input).unwrap();
    let output = Command::new(tool).args(flags).args([name, "-o", "out.spv"]).current_dir(&folder).output();
    let output =
        output.unwrap_or_else(|error| panic!("{tool} must be on PATH (see scripts/test.sh): {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    words_from_bytes(&std::fs::read(folder.path().join("out.spv")).unwrap()).unwrap()
}

/// A shader with line numbers, which count from the start of `source`.
pub fn glsl(file: &str, source: &str) -> Vec<u32> {
    let extensions = String::from_iter(EXTENSIONS.map(|name| format!("#extension GL_{name} : enable\n")));
    let source = format!("#version 460\n{extensions}#line 1\n{source}");
    convert("glslang", &["-g", "--target-env", "vulkan1.2"], (file, source.as_bytes()))
}

/// A compute shader with the words `data` at binding 0, in which `i` is the invocation's index.
pub fn compute(size: usize, declarations: &str, body: &str) -> Vec<u32> {
    let head =
        format!("layout(local_size_x = {size}) in; layout(binding = 0) buffer Data {{ uint data[]; }};");
    glsl(
        "test.comp",
        &format!("{head} {declarations} void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"),
    )
}

pub fn assemble(text: &str) -> Vec<u32> {
    convert("spirv-as", &["--target-env", "vulkan1.2"], ("test.spvasm", text.as_bytes()))
}

/// The same shader with phis, and values that outlive their loops.
pub fn optimized(module: &[u32]) -> Vec<u32> {
    convert("spirv-opt", &["-O"], ("in.spv", bytemuck::cast_slice(module)))
}

pub fn save(module: &[u32], path: &Path) {
    std::fs::write(path, bytemuck::cast_slice(module)).unwrap();
}

/// Dispatches on copies of buffers at the bindings from 0 on.
pub fn dispatch(
    module: &[u32],
    options: &Options,
    groups: u32,
    buffers: &[&[u32]],
) -> Result<Vec<Vec<u32>>, Error> {
    let mut copies = Vec::from_iter(buffers.iter().map(|words| words.to_vec()));
    let kernel = Kernel::new(module, options)?;
    let bound = (0..).zip(&mut copies).filter(|(binding, _)| kernel.binding(&format!("{binding}")).is_ok());
    let bound = bound.map(|(binding, words): (u32, _)| Buffer::new(binding, bytemuck::cast_slice_mut(words)));
    kernel.dispatch([groups, 1, 1], &[], &mut Vec::from_iter(bound), &())?;
    Ok(copies)
}

/// Gives the first buffer.
pub fn try_run(
    module: &[u32],
    options: &Options,
    groups: u32,
    buffers: &[&[u32]],
) -> Result<Vec<u32>, Error> {
    dispatch(module, options, groups, buffers).map(|mut buffers| buffers.swap_remove(0))
}

#[track_caller]
pub fn run(module: &[u32], groups: u32, buffers: &[&[u32]]) -> Vec<u32> {
    match try_run(module, &Options::default(), groups, buffers) {
        Ok(words) => words,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
pub fn finding(module: &[u32], groups: u32, data: &[u32]) -> Finding {
    match try_run(module, &Options { max_steps: 20_000, ..Options::default() }, groups, &[data]) {
        Err(Error::Finding(finding)) => *finding,
        other => panic!("no finding: {other:?}"),
    }
}

pub fn words(count: u32, word: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..count).map(word).collect()
}
