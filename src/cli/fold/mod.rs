//! `floatfold fold`

mod jobs;
mod module;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use clap::Args;
use floatfold::passes::{Declaration, Error, Lowering, Note, Options, Pass, Spec, fold};
use floatfold::{Denorm, Rounding, Scalar};
use rayon::prelude::*;
use serde_json::json;

use crate::files::{name, reserve};
use crate::output::{JSON_VERSION, print, say};
use jobs::Job;

/// Fold the constants in SPIR-V modules, under each entry point's float controls
#[derive(Args)]
#[command(after_help = "Examples:
  floatfold fold shader.spv -o folded.spv --spec 0=64 --spec USE_FOG=false --freeze
  floatfold fold shader.spv --freeze --round rtz --denorm f16=flush --explain
  floatfold fold shaders/ --out-dir folded/ --lower scalarize-clamp,srem-as-div")]
pub struct Fold {
    /// Modules, folders to search for .spv files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where to write the one module; - is standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    output: Option<PathBuf>,
    /// Where to write many modules, under their own names
    #[arg(long, value_name = "FOLDER")]
    out_dir: Option<PathBuf>,
    /// Fix a specialization constant, given by its SpecId or its debug name
    #[arg(long, value_name = "ID=VALUE", value_delimiter = ',')]
    spec: Vec<Spec>,
    /// Fix the other specialization constants at their defaults
    #[arg(long)]
    freeze: bool,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[arg(help = listing("Apply driver workarounds", &Lowering::ALL))]
    lower: Vec<Lowering>,
    /// Declare a rounding mode, rte or rtz, for one float type or for all in the module
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    round: Vec<ForType<Rounding>>,
    /// Declare a denorm mode, preserve or flush, for one float type or for all in the module
    #[arg(long, value_name = "[TYPE=]MODE", value_delimiter = ',')]
    denorm: Vec<ForType<Denorm>>,
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help = listing("Leave passes out", &Pass::ALL))]
    skip: Vec<Pass>,
    /// List each fold and each constant instruction left; without an output, write nothing else
    #[arg(long)]
    explain: bool,
    /// Explain as JSON
    #[arg(long)]
    json: bool,
}

fn listing(purpose: &str, names: &[impl ToString]) -> String {
    format!("{purpose}: {}", names.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

/// `rtz`, or `f16=rtz`.
#[derive(Clone, Copy)]
struct ForType<M>(Option<Scalar>, M);

impl<M: FromStr<Err = <Scalar as FromStr>::Err>> FromStr for ForType<M> {
    type Err = M::Err;

    fn from_str(text: &str) -> Result<Self, M::Err> {
        let (ty, mode) = text.split_once('=').map_or((None, text), |(ty, mode)| (Some(ty), mode));
        Ok(Self(ty.map(|ty| ty.trim().parse()).transpose()?, mode.trim().parse()?))
    }
}

fn contradict<M: PartialEq>(modes: &[ForType<M>]) -> bool {
    modes.iter().any(|one| modes.iter().any(|other| one.0 == other.0 && one.1 != other.1))
}

impl Fold {
    pub fn run(self) -> Result<ExitCode> {
        if contradict(&self.round) || contradict(&self.denorm) {
            bail!("two different modes are declared for the same type");
        }
        self.output.iter().for_each(|output| reserve(output));
        let mut options = self.options();
        let jobs = match (&self.output, &self.out_dir, &self.inputs[..]) {
            (Some(output), _, [input]) if !input.is_dir() => {
                vec![Ok(Job { input: input.clone(), output: Some(output.clone()) })]
            }
            (Some(_), ..) => bail!("-o takes one module; use --out-dir for several or for a folder"),
            (None, None, _) if !options.explain => bail!("give -o FILE, --out-dir FOLDER or --explain"),
            (None, folder, inputs) => jobs::plan(inputs, folder.as_deref())?,
        };
        let is_one = jobs.len() == 1;
        if !is_one {
            options.spec.iter().try_for_each(|spec| check_presence(spec, &jobs))?;
            options.ignore_absent = true;
        }
        let run = |job: Result<Job>| job.and_then(|job| Ok((self.fold_file(&job, &options)?, job.input)));
        // One module is not worth starting threads for.
        let outcomes: Vec<_> = if is_one {
            jobs.into_iter().map(run).collect()
        } else {
            jobs.into_par_iter().map(run).collect()
        };

        let mut failures = 0;
        for outcome in &outcomes {
            let message = match outcome {
                Ok((notes, input)) => warning(input, notes),
                Err(error) => Some(format!("error: {error:#}")),
            };
            failures += usize::from(outcome.is_err());
            message.into_iter().for_each(say);
        }
        let explained = if options.explain { self.explain(&outcomes, is_one) } else { Ok(()) };
        match failures {
            0 => explained.map(|()| ExitCode::SUCCESS).map_err(Into::into),
            _ if is_one => Ok(ExitCode::from(2)),
            _ => bail!("{failures} of {} modules could not be folded", outcomes.len()),
        }
    }

    fn fold_file(&self, job: &Job, options: &Options) -> Result<Vec<Note>> {
        let words = module::read(&job.input).with_context(|| name(&job.input))?;
        let folded = fold(&words, options).with_context(|| name(&job.input))?;
        if let Some(output) = &job.output {
            module::write(output, &folded.words, self.out_dir.is_some())?;
        }
        Ok(folded.notes)
    }

    fn options(&self) -> Options {
        let rounding = self.round.iter().map(|&ForType(ty, mode)| Declaration {
            ty,
            rounding: Some(mode),
            denorm: None,
        });
        let denorm = self.denorm.iter().map(|&ForType(ty, mode)| Declaration {
            ty,
            rounding: None,
            denorm: Some(mode),
        });
        let mut declare: Vec<_> = rounding.chain(denorm).collect();
        // A mode for one type overrides one for all, wherever it stands.
        declare.sort_by_key(|declaration| declaration.ty.is_some());
        let (spec, lower, skip) = (self.spec.clone(), self.lower.clone(), self.skip.clone());
        Options {
            spec,
            freeze: self.freeze,
            lower,
            declare,
            skip,
            explain: self.explain || self.json,
            ..Options::default()
        }
    }

    fn explain(&self, outcomes: &[Result<(Vec<Note>, PathBuf)>], is_one: bool) -> io::Result<()> {
        let modules = outcomes.iter().flatten();
        if self.json {
            let module = |(notes, input): &(Vec<Note>, PathBuf)| {
                let notes = Vec::from_iter(notes.iter().map(note_json));
                json!({ "input": input.to_string_lossy(), "notes": notes })
            };
            let modules = Vec::from_iter(modules.map(module));
            return print(format_args!("{:#}", json!({ "version": JSON_VERSION, "modules": modules })));
        }
        for (notes, input) in modules {
            let prefix = if is_one { String::new() } else { format!("{}: ", input.display()) };
            let lines = String::from_iter(notes.iter().map(|note| format!("{prefix}{note}\n")));
            let folded = notes.iter().filter(|note| note.outcome.is_change()).count();
            print(format_args!("{lines}{prefix}{folded} folded, {} left", notes.len() - folded))?;
        }
        Ok(())
    }
}

/// Not every module needs to have a constant, but a key that none has is a mistake.
fn check_presence(spec: &Spec, jobs: &[Result<Job>]) -> Result<()> {
    let options = Options { spec: vec![spec.clone()], ..Options::default() };
    // A pipe can be read only once.
    let outcomes =
        jobs.iter().flatten().filter(|job| job.input.is_file()).map(|job| module::read(&job.input));
    let mut absent =
        outcomes.flatten().map(|words| matches!(fold(&words, &options), Err(Error::AbsentConstant { .. })));
    if absent.next() == Some(true) && absent.all(|is_absent| is_absent) {
        bail!("none of the modules has the specialization constant {}", spec.key);
    }
    Ok(())
}

/// One line for all of a module's undefined behaviour.
fn warning(input: &Path, notes: &[Note]) -> Option<String> {
    let mut undefined = notes.iter().filter(|note| note.is_undefined_behaviour());
    let first = undefined.next()?;
    let more = if undefined.next().is_some() { " (--explain lists more)" } else { "" };
    Some(format!("warning: {}: {first}{more}", name(input)))
}

fn note_json(note: &Note) -> serde_json::Value {
    let outcome = if note.outcome.is_change() { "result" } else { "reason" };
    json!({
        "id": note.id,
        "file": note.source.as_ref().map(|source| &*source.file),
        "line": note.source.as_ref().map(|source| source.line),
        "instruction": note.subject.to_string(),
        "modes": note.mode_names(),
        outcome: note.outcome.to_string(),
    })
}
