//! Many programs in one module, because starting a tool or a pipeline costs more than a program.

use std::{
    fmt::Write,
    fs, io,
    path::Path,
    process::{self, Command},
    sync::OnceLock,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use fastrand::Rng;
use floatfold::number::Scalar;
use floatfold::spirv::words_from_bytes;
use spirv::{Decoration, Op};

use super::edit::{self, instructions};
use super::glsl::{self, Literal};
use super::gpu::{Gpu, Work};
use super::program::{Kind, Program};

/// The number of invocations, each with its own input, that run every program.
pub const LANES: usize = 32;

/// A triangle that covers the frame.
const VERTEX_SHADER: &str = "#version 460
void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); }";

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// Every variable in memory, as glslang emits it.
    Glslang,
    /// The same with debug information.
    Debug,
    /// The same with initializers for private variables, and some functions marked `DontInline`.
    Initialized,
    /// Phis and composite values, from spirv-opt's SSA passes.
    Ssa,
    /// Also one return in each function and no needless blocks.
    Merged,
}

#[derive(Clone)]
pub struct Pack {
    pub programs: Vec<Program>,
    pub kind: Kind,
    pub form: Form,
    /// The value of SpecId 0, whose default is 8.
    pub workgroup_size: u32,
}

impl Pack {
    pub fn random(seeds: &[u32], kind: Kind, form: Form) -> Self {
        let programs = seeds.iter().map(|&seed| Program::random(seed, kind)).collect();
        Self {
            programs,
            kind,
            form,
            workgroup_size: Rng::with_seed(seeds[0].into()).choice([4, 16, 32]).unwrap(),
        }
    }

    /// An invocation of a compute shader runs each program in turn. A fragment runs the one for its row.
    pub fn source(&self) -> String {
        let (mut text, mut main, is_fragment) = (glsl::prelude(), String::new(), self.kind == Kind::Fragment);
        let (lane, first) = match is_fragment {
            true => ("uint(gl_FragCoord.x)", "1u"),
            false => ("gl_GlobalInvocationID.x", "gl_WorkGroupSize.x"),
        };
        if !is_fragment {
            text += "layout(local_size_x = 8, local_size_x_id = 0) in;\n";
        }
        for (row, Program { seed, lines, .. }) in self.programs.iter().enumerate() {
            writeln!(text, "{}", lines.join("\n")).unwrap();
            let guard =
                if is_fragment { format!("if (int(gl_FragCoord.y) == {row}) ") } else { String::new() };
            let start = format!("slot = {}u + lane; trace = {first};", row * LANES);
            writeln!(
                main,
                "{guard}{{ {start} result = p{seed}(given); outputs[slot] = trace * 31u + result; }}"
            )
            .unwrap();
        }
        let mode = if self.kind == Kind::Cooperative { "[[maximally_reconverges]] " } else { "" };
        format!(
            "{text}void main() {mode}{{\nuint result, lane = {lane};\nif (lane >= {LANES}u) return;
uvec2 given = inputs[lane];\n{main}}}\n"
        )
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
        let file = if self.kind == Kind::Fragment { "pack.frag" } else { "pack.comp" };
        let ssa = [
            "--scalar-replacement",
            "--convert-local-access-chains",
            "--eliminate-dead-code-aggressive",
            "--ssa-rewrite",
        ];
        let merged =
            [&["--eliminate-dead-branches", "--merge-return"][..], &ssa, &["--merge-blocks"]].concat();
        let build = |flags, passes| compile(folder, (file, &self.source()), flags, passes);
        Ok(edit::forbid_contraction(&match self.form {
            Form::Glslang => build(&[], &[])?,
            Form::Debug => build(&["-gV"], &[])?,
            Form::Initialized => edit::forbid_some_inlining(&edit::use_initializers(&build(&[], &[])?)),
            Form::Ssa => build(&[], &ssa)?,
            Form::Merged => build(&[], &merged)?,
        }))
    }

    /// The buffer at binding 0: two words for each lane.
    pub fn inputs() -> Vec<u32> {
        let mut rng = Rng::with_seed(0);
        let edges = [0, 0, 1, u32::MAX, u32::MAX, 1 << 31, 1 << 31, 1 << 15, 1 << 7, i32::MAX as u32];
        edges.into_iter().chain((edges.len()..2 * LANES).map(|_| rng.u32(..))).collect()
    }

    /// Enough workgroups of either the default or the specialized size.
    pub fn groups(&self) -> u32 {
        LANES as u32 / self.workgroup_size.min(8)
    }

    /// The results of each program in turn, [`LANES`] words each.
    pub fn run(&self, gpu: &Gpu, module: &[u32], specializations: &[(u32, Literal)]) -> Vec<u32> {
        static VERTEX: OnceLock<Vec<u32>> = OnceLock::new();
        let vertex =
            || compile(tempfile::tempdir().unwrap().path(), ("frame.vert", VERTEX_SHADER), &[], &[]).unwrap();
        let work = match self.kind {
            Kind::Fragment => {
                Work::Draw(VERTEX.get_or_init(vertex), [LANES, self.programs.len()].map(|side| side as u32))
            }
            _ => Work::Dispatch(self.groups()),
        };
        let size = |ty: Scalar| if ty == Scalar::Bool { 4 } else { ty.size() };
        let values =
            Vec::from_iter(specializations.iter().map(|(id, value)| (*id, value.bits, size(value.ty))));
        let _watchdog = watchdog(self.programs[0].seed);
        // SAFETY: the module has passed spirv-val, and `main` keeps its lane within both buffers.
        unsafe { gpu.run(module, &values, &work, (&Self::inputs(), LANES * self.programs.len())) }.unwrap()
    }
}

/// Runs glslang with some flags, and then any passes of spirv-opt.
fn compile(
    folder: &Path,
    (file, source): (&str, &str),
    flags: &[&str],
    passes: &[&str],
) -> Result<Vec<u32>, String> {
    fs::write(folder.join(file), source).unwrap();
    run_tool(folder, "glslang", &[flags, &["--target-env", "vulkan1.2", file, "-o", "before.spv"]].concat())?;
    if !passes.is_empty() {
        run_tool(
            folder,
            "spirv-opt",
            &[passes, &["--skip-validation", "before.spv", "-o", "before.spv"]].concat(),
        )?;
    }
    Ok(words_from_bytes(&fs::read(folder.join("before.spv")).unwrap()).unwrap())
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
