//! `floatfold fold`

mod jobs;
pub mod module;
mod notes;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use floatfold::passes::{Declaration, Folded, Lowering, Options, Pass, Shader, Spec, Uniform, prepare};
use floatfold::{Denorm, Rounding};
use rayon::prelude::*;

use crate::files::{name, reserve};
use crate::options::{ForType, declarations};
use crate::output::say;
use jobs::Job;
use notes::Explained;

/// The most bytes of folded modules that wait in memory while a constant or uniform is looked for.
const MAX_HELD: usize = 256 << 20;

/// Specialize SPIR-V modules, fold their constants and remove dead code
#[derive(Args)]
#[command(after_help = "Examples:
  floatfold fold shader.spv -o folded.spv --spec 0=64 --spec USE_FOG=false --freeze
  floatfold fold shader.spv --freeze --round rtz --denorm f16=flush --explain
  floatfold fold shader.spv -o folded.spv --uniform Scene.tint=1,0.5,0 --uniform push+16=4 --unroll
  floatfold fold shaders/ --out-dir folded/ --lower scalarize-clamp,srem-as-div")]
pub struct Fold {
    /// Modules, folders to search for .spv files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The output file for a single module, or - for standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    output: Option<PathBuf>,
    /// The output folder for several modules, which keep their names
    #[arg(long, value_name = "FOLDER")]
    out_dir: Option<PathBuf>,
    /// Fix a specialization constant, given by its SpecId or its debug name
    #[arg(long, value_name = "ID=VALUE", value_delimiter = ',')]
    spec: Vec<Spec>,
    /// Fix the other specialization constants at their defaults
    #[arg(long)]
    freeze: bool,
    /// Fix a member of a uniform or push-constant block. PLACE is BLOCK.MEMBER, push+OFFSET or SET:BINDING+OFFSET
    #[arg(long, value_name = "PLACE=VALUE")]
    uniform: Vec<Uniform>,
    /// Ignore a constant or uniform that no module has, as Vulkan does
    #[arg(long)]
    ignore_absent: bool,
    /// Unroll small loops, and those with an Unroll hint, even if the code grows
    #[arg(long)]
    unroll: bool,
    /// Apply the inexact rewrites that an instruction's fast-math flags permit
    #[arg(long)]
    fast_math: bool,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[arg(help = listing("Apply driver workarounds", &Lowering::ALL))]
    lower: Vec<Lowering>,
    /// Declare a rounding mode, rte or rtz, for one float type or for all in the module
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    round: Vec<ForType<Rounding>>,
    /// Declare a denorm mode, preserve or flush, for one float type or for all in the module
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    denorm: Vec<ForType<Denorm>>,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help = listing("Skip passes", &Pass::ALL))]
    skip: Vec<Pass>,
    /// List what was folded, and why the rest was not. No output file is needed
    #[arg(long)]
    explain: bool,
    /// Print the explanation as JSON
    #[arg(long)]
    json: bool,
}

fn listing(purpose: &str, names: &[impl ToString]) -> String {
    format!("{purpose}: {}", names.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

impl Fold {
    pub fn run(self) -> Result<ExitCode> {
        let declare = declarations(&self.round, &self.denorm)?;
        self.output.iter().for_each(|output| reserve(output));
        let mut options = self.options(declare);
        let jobs = match (&self.output, &self.out_dir, &self.inputs[..]) {
            (Some(output), _, [input]) if !input.is_dir() => {
                vec![Ok(Job { input: input.clone(), output: Some(output.clone()) })]
            }
            (Some(_), ..) => bail!("-o takes one module; use --out-dir for several or for a folder"),
            (None, None, _) if !options.explain => {
                bail!("nothing to do: give -o FILE, --out-dir FOLDER or --explain")
            }
            (None, folder, inputs) => jobs::plan(inputs, folder.as_deref())?,
        };
        let is_one = jobs.len() == 1;
        options.ignore_absent |= !is_one;
        let mut held =
            if is_one || self.ignore_absent { Vec::new() } else { self.check_presence(&jobs, &options)? };
        held.resize_with(jobs.len(), || None);
        let jobs = Vec::from_iter(jobs.into_iter().zip(held));
        let run = |(job, held): (Result<Job>, Option<Result<Folded>>)| {
            let Job { input, output } = job?;
            let folded = held.unwrap_or_else(|| self.specialize(&input, prepare_file(&input, &options)?))?;
            if let Some(output) = output {
                module::write(&output, &folded.words, self.out_dir.is_some())?;
            }
            Ok(Explained { input, notes: folded.notes, requirements: folded.requirements })
        };
        // One module is not worth starting threads for.
        let outcomes: Vec<Result<_>> = if is_one {
            jobs.into_iter().map(run).collect()
        } else {
            jobs.into_par_iter().map(run).collect()
        };

        for outcome in &outcomes {
            match outcome {
                Ok(module) => module.warnings().for_each(say),
                Err(error) => say(format_args!("error: {error:#}")),
            }
        }
        let modules = Vec::from_iter(outcomes.iter().flatten());
        let failures = outcomes.len() - modules.len();
        let explained = match (self.json, self.explain) {
            (true, _) => notes::print_json(&modules),
            (_, true) => modules.iter().try_for_each(|module| module.print(!is_one)),
            _ => Ok(()),
        };
        match failures {
            0 => explained.map(|()| ExitCode::SUCCESS).map_err(Into::into),
            _ if is_one => Ok(ExitCode::from(2)),
            _ => bail!("{failures} of {} modules could not be folded", outcomes.len()),
        }
    }

    fn options(&self, declare: Vec<Declaration>) -> Options {
        Options {
            // Each prepared module would copy these.
            spec: Vec::new(),
            ignore_absent: self.ignore_absent,
            freeze: self.freeze,
            uniforms: self.uniform.clone(),
            unroll: self.unroll,
            fast_math: self.fast_math,
            lower: self.lower.clone(),
            declare,
            skip: self.skip.clone(),
            explain: self.explain || self.json,
        }
    }

    fn specialize(&self, input: &Path, shader: Shader) -> Result<Folded> {
        shader.into_specialized(&self.spec).with_context(|| name(input))
    }

    /// Not every module needs to have a constant or a uniform, but one that none has is a mistake, and then nothing
    /// is written. Folds the first modules until each has been seen, and gives their results.
    fn check_presence(&self, jobs: &[Result<Job>], options: &Options) -> Result<Vec<Option<Result<Folded>>>> {
        let mut keys = Vec::from_iter(self.spec.iter().map(|spec| &spec.key));
        let mut places = Vec::from_iter(options.uniforms.iter().map(|uniform| &uniform.place));
        let (mut held, mut bytes) = (Vec::new(), 0);
        for batch in jobs.chunks(8 * rayon::current_num_threads()) {
            if keys.is_empty() && places.is_empty() {
                break;
            }
            let fold = |job: &Result<Job>| {
                let Ok(Job { input, .. }) = job else { return (None, None) };
                match prepare_file(input, options) {
                    Ok(shader) => {
                        // A file can be read again, and a pipe cannot.
                        let folded = (bytes < MAX_HELD || !input.is_file())
                            .then(|| shader.specialize(&self.spec).with_context(|| name(input)));
                        (Some(shader), folded)
                    }
                    Err(error) => (None, Some(Err(error))),
                }
            };
            for (shader, folded) in batch.par_iter().map(fold).collect::<Vec<_>>() {
                if let Some(shader) = shader {
                    keys.retain(|key| !shader.has(key));
                    places.retain(|place| !shader.fixes(place));
                }
                bytes += folded.iter().flatten().map(|folded| size_of_val(&folded.words[..])).sum::<usize>();
                held.push(folded);
            }
        }
        let absent = match (keys.first(), places.first()) {
            (Some(key), _) => format!("specialization constant {key}"),
            (_, Some(place)) => format!("uniform or push constant {place}"),
            _ => return Ok(held),
        };
        let unplanned = jobs.iter().filter_map(|job| job.as_ref().err());
        let errors =
            Vec::from_iter(unplanned.chain(held.iter().flatten().filter_map(|held| held.as_ref().err())));
        errors.iter().for_each(|error| say(format_args!("error: {error:#}")));
        bail!("none of the {}modules has the {absent}", if errors.is_empty() { "" } else { "other " })
    }
}

fn prepare_file(input: &Path, options: &Options) -> Result<Shader> {
    let words = module::read(input).with_context(|| name(input))?;
    prepare(words, options).with_context(|| name(input))
}
