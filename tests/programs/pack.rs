//! Many programs in one module, because starting a tool or a pipeline costs more than a program.

use std::{
    fmt::Write,
    fs, io,
    path::Path,
    process::{self, Command},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use floatfold::device::Device;
use floatfold::number::Scalar;
use floatfold::spirv::words_from_bytes;
use spirv::{Decoration, Op};

use crate::{
    glsl::{self, Literal},
    program::Program,
};

/// The number of invocations, each with its own input, that run every program.
pub const LANES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// Every variable in memory, as glslang emits it.
    Glslang,
    /// Phis and composite values, from spirv-opt's SSA passes.
    Ssa,
}

#[derive(Clone)]
pub struct Pack {
    pub programs: Vec<Program>,
    pub form: Form,
    /// The value of SpecId 0, whose default is 8.
    pub workgroup_size: u32,
}

impl Pack {
    pub fn source(&self) -> String {
        let (mut text, mut main) = (glsl::prelude(), String::new());
        for (slot, Program { seed, lines, .. }) in self.programs.iter().enumerate() {
            writeln!(text, "{}", lines.join("\n")).unwrap();
            let output = format!("outputs[{}u + lane]", slot * LANES);
            writeln!(
                main,
                "trace = gl_WorkGroupSize.x; result = p{seed}(given); {output} = trace * 31u + result;"
            )
            .unwrap();
        }
        text + "void main() {\nuint result, lane = gl_GlobalInvocationID.x;\n"
            + &format!("if (lane >= {LANES}u) return;\nuvec2 given = inputs[lane];\n{main}}}\n")
    }

    /// The SpecIds of its module that do not keep their defaults, with their values.
    pub fn specializations(&self, module: &[u32]) -> Vec<(u32, Literal)> {
        let constants = self.programs.iter().flat_map(|program| &program.spec_constants);
        let given = constants.filter_map(|constant| Some((constant.id, constant.value.clone()?)));
        let all = given.chain([(0, Literal::integer(Scalar::U32, self.workgroup_size.into()))]);
        let decorations = instructions(module)
            .filter(|&(op, words)| op == Some(Op::Decorate) && words[2] == Decoration::SpecId as u32);
        let ids: Vec<_> = decorations.map(|(_, words)| words[3]).collect();
        all.filter(|(id, _)| ids.contains(id)).collect()
    }

    pub fn compile(&self, folder: &Path) -> Result<Vec<u32>, String> {
        fs::write(folder.join("pack.comp"), self.source()).unwrap();
        run_tool(folder, "glslang", &["--target-env", "vulkan1.2", "pack.comp", "-o", "before.spv"])?;
        if let Form::Ssa = self.form {
            let passes = [
                "--scalar-replacement",
                "--convert-local-access-chains",
                "--eliminate-dead-code-aggressive",
                "--ssa-rewrite",
            ];
            let arguments = ["--skip-validation", "before.spv", "-o", "before.spv"];
            run_tool(folder, "spirv-opt", &[&passes[..], &arguments].concat())?;
        }
        let bytes = fs::read(folder.join("before.spv")).unwrap();
        Ok(forbid_contraction(&words_from_bytes(&bytes).unwrap()))
    }

    /// The results of each program in turn, [`LANES`] words each.
    pub fn run(&self, device: &mut Device, module: &[u32], specializations: &[(u32, Literal)]) -> Vec<u32> {
        let bytes = |value: &Literal| {
            value.bits.to_le_bytes()[..if value.ty == Scalar::Bool { 4 } else { value.ty.size() }].to_vec()
        };
        let specializations: Vec<_> = specializations.iter().map(|(id, value)| (*id, bytes(value))).collect();
        let mut rng = fastrand::Rng::with_seed(0);
        let edges = [0, 0, 1, u32::MAX, u32::MAX, 1 << 31, 1 << 31, 1 << 15, 1 << 7, i32::MAX as u32];
        let inputs: Vec<_> = edges.into_iter().chain((edges.len()..2 * LANES).map(|_| rng.u32(..))).collect();
        // Enough workgroups of either the default or the specialised size.
        let (groups, size) = (LANES as u32 / self.workgroup_size.min(8), 4 * LANES * self.programs.len());
        let _watchdog = watchdog(self.programs[0].seed);
        // SAFETY: the module has passed spirv-val, and `main` keeps its lane within both buffers.
        let output = unsafe {
            let pipeline = device.compile(module, &specializations).unwrap();
            device.run(&pipeline, groups, bytemuck::cast_slice(&inputs), size).unwrap()
        };
        bytemuck::cast_slice(output).to_vec()
    }
}

/// Ends the process unless what it returns is dropped in time, since a driver cannot be interrupted.
fn watchdog(seed: u32) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if receiver.recv_timeout(Duration::from_secs(120)) == Err(RecvTimeoutError::Timeout) {
            // The test harness would hold back what `eprintln` prints.
            io::Write::write_all(
                &mut io::stderr(),
                format!("the driver hangs on the pack from p{seed}\n").as_bytes(),
            )
            .unwrap();
            process::abort();
        }
    });
    sender
}

/// Runs a tool in a folder. An error holds all that it printed.
pub fn run_tool(folder: &Path, tool: &str, arguments: &[&str]) -> Result<(), String> {
    let output = Command::new(tool).args(arguments).current_dir(folder).output();
    let output =
        output.unwrap_or_else(|error| panic!("{tool} must be on PATH; see scripts/test.sh: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(()) } else { Err(format!("{tool}: {text}")) }
}

/// Each instruction's opcode and words.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = &module[5..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        Some((Op::from_u32(first & 0xffff), rest.split_off(..(first >> 16) as usize)?))
    })
}

/// Decorates all float arithmetic. GLSL's `precise` would miss what only feeds a condition.
fn forbid_contraction(module: &[u32]) -> Vec<u32> {
    let is_arithmetic = |op| matches!(op, Some(Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar));
    let decorations = instructions(module)
        .filter(|&(op, _)| is_arithmetic(op))
        .flat_map(|(_, words)| [3 << 16 | Op::Decorate as u32, words[2], Decoration::NoContraction as u32]);
    let before = instructions(module).take_while(|&(op, _)| op != Some(Op::Decorate));
    let (head, tail) = module.split_at(5 + before.map(|(_, words)| words.len()).sum::<usize>());
    head.iter().copied().chain(decorations).chain(tail.iter().copied()).collect()
}
