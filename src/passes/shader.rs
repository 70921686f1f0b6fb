//! A module that is prepared once and specialized many times.

use std::borrow::Cow;

use super::declare::{Requirement, declare_modes};
use super::explain::explain;
use super::fast_math::FastMath;
use super::legalize::legalize;
use super::rounds::{Analysed, State};
use super::sizes::Sizes;
use super::specialize::{Chosen, SpecConstants, evaluate_globals, specialize};
use super::uniforms::Uniforms;
use super::variables::Globals;
use super::{Context, Error, Hints, Note, Options, Place, Settings, Spec, SpecKey, budget};
use crate::ir::{self, Code};
use crate::number::environment;
use crate::spirv::Binary;

/// A folded module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folded {
    /// Its words, in the host's byte order.
    pub words: Vec<u32>,
    /// With [`Options::explain`], every change and then what was left. Without it, the first hundred instructions
    /// whose constant operands make them undefined behaviour.
    pub notes: Vec<Note>,
    /// What a device needs because [`Options::declare`] has given the float types different modes.
    pub requirements: Vec<Requirement>,
}

/// A module for which all the work is done that does not depend on specialization constants.
///
/// Any number of threads may specialize it at once.
#[derive(Debug)]
pub struct Shader {
    job: Job,
    prepared: Prepared<'static>,
}

/// What a specialization only reads.
#[derive(Debug)]
struct Job {
    context: Context,
    constants: SpecConstants,
    /// The values from the options.
    chosen: Chosen,
    requirements: Vec<Requirement>,
}

/// What a specialization changes.
#[derive(Debug)]
struct Prepared<'a> {
    state: State,
    sizes: Sizes,
    code: Cow<'a, Analysed>,
}

/// Reads and checks a module, and folds it as far as that is possible without its specialization constants.
///
/// The shader keeps the words: it copies a slice, and takes over a `Vec`.
///
/// ```
/// use floatfold::passes::{Options, Spec, prepare};
///
/// let words = floatfold::spirv::words_from_bytes(include_bytes!("../../examples/fade.spv"))?;
/// let shader = prepare(&words, &Options { freeze: true, ..Options::default() })?;
/// for step in [0.25f32, 0.5] {
///     assert!(shader.specialize(&[Spec::new(0, step)])?.words.len() < words.len());
/// }
/// # Ok::<(), floatfold::spirv::Error>(())
/// ```
///
/// # Errors
/// If the module is malformed or past a [limit](crate::spirv::Limit), or if an option does not fit it.
pub fn prepare<'a>(words: impl Into<Cow<'a, [u32]>>, options: &Options) -> Result<Shader, Error> {
    prepare_words(words.into(), options)
}

/// Not generic, so that it is compiled once, in this crate.
fn prepare_words(words: Cow<'_, [u32]>, options: &Options) -> Result<Shader, Error> {
    environment::with_defaults(|| {
        let mut binary = Binary::read(words)?;
        let requirements = declare_modes(&mut binary, &options.declare)?;
        let (mut module, code) = ir::read(binary)?;
        let constants = SpecConstants::new(&module);
        let chosen = constants.choose(&module, &options.spec, options.ignore_absent)?;
        let mut notes = Vec::new();
        let sizes = evaluate_globals(&mut module, Some(&mut notes).filter(|_| options.explain))?;
        let (globals, size) = (Globals::new(&module), code.end());
        let context = Context {
            uniforms: Uniforms::new(&mut module, &globals, &options.uniforms, options.ignore_absent)?,
            options: Options { spec: Vec::new(), ..options.clone() },
            fast_math: if options.fast_math { FastMath::new(&module) } else { FastMath::NONE },
            globals,
            most_steps: budget::ROUND + budget::ROUND_EACH.saturating_mul(size).min(1 << 30),
            attempt_steps: budget::ATTEMPTS.saturating_add(budget::ATTEMPTS_EACH.saturating_mul(size)),
            most_changes: (1 << 16) + size as usize,
        };
        let state = State { module, hints: Hints::default(), notes };
        let prepared = Prepared::new(&context, Settings::new(options), state, sizes, code);
        Ok(Shader { job: Job { context, constants, chosen, requirements }, prepared })
    })
}

impl Prepared<'_> {
    fn new(context: &Context, settings: Settings, mut state: State, sizes: Sizes, code: Code) -> Self {
        let mut code = state.analyse(context, code);
        // Each specialization settles the code anyway, so here a round has to pay for itself.
        if code.is_promising() {
            // Sizes are not known before the constants are.
            code = state.shrink(context, Settings { attempts: false, ..settings }, code);
        }
        Self { state, sizes, code: Cow::Owned(code) }
    }
}

impl Shader {
    /// Fixes specialization constants and folds the rest. The words are those that [`fold`](super::fold) gives with
    /// these values in [`Options::spec`]. A value here overrides one from there.
    ///
    /// # Errors
    /// If a value does not fit its constant, or the specialization would make the module invalid. Also if the
    /// module lacks a constant, unless [`Options::ignore_absent`] is set.
    pub fn specialize(&self, specs: &[Spec]) -> Result<Folded, Error> {
        let Prepared { state, sizes, code } = &self.prepared;
        self.job
            .run(Prepared { state: state.clone(), sizes: sizes.clone(), code: Cow::Borrowed(code) }, specs)
    }

    /// The same as [`specialize`](Self::specialize) for the last time, which needs less memory.
    ///
    /// # Errors
    /// The same.
    pub fn into_specialized(self, specs: &[Spec]) -> Result<Folded, Error> {
        self.job.run(self.prepared, specs)
    }

    /// Whether the module has a specialization constant.
    pub fn has(&self, key: &SpecKey) -> bool {
        self.job.constants.find(key) != Ok(None)
    }

    /// Whether [`Options::uniforms`] named this place, and the module has it.
    pub fn fixes(&self, place: &Place) -> bool {
        self.job.context.uniforms.has(place)
    }
}

impl Job {
    fn run(&self, prepared: Prepared<'_>, specs: &[Spec]) -> Result<Folded, Error> {
        let (options, input) = (&self.context.options, prepared.state.module.input.clone());
        let mut chosen = self.chosen.clone();
        chosen.extend(self.constants.choose(&prepared.state.module, specs, options.ignore_absent)?);
        environment::with_defaults(|| {
            let settings = Settings::new(options);
            let (folded, size) = self.finish(prepared, settings, &chosen)?;
            if size <= input.instructions || options.unroll || !options.lower.is_empty() {
                return Ok(folded);
            }
            // Estimates have gone wrong, which is rare enough to start again.
            let (mut module, code) = ir::read(input.binary.clone())?;
            let sizes = evaluate_globals(&mut module, None)?;
            Uniforms::new(&mut module, &self.context.globals, &options.uniforms, true)?;
            let state = State { module, hints: Hints::default(), notes: Vec::new() };
            let prepared = Prepared::new(&self.context, settings.cautious(), state, sizes, code);
            let (cautious, cautious_size) = self.finish(prepared, settings.cautious(), &chosen)?;
            Ok(if cautious_size < size { cautious } else { folded })
        })
    }

    /// Also gives the number of instructions in the functions.
    fn finish(
        &self,
        prepared: Prepared<'_>,
        settings: Settings,
        chosen: &Chosen,
    ) -> Result<(Folded, usize), Error> {
        let (context, Prepared { mut state, mut sizes, code: mut settled }) = (&self.context, prepared);
        let notes = Some(&mut state.notes).filter(|_| settings.explains);
        specialize(&mut state.module, &mut sizes, (&self.constants, chosen, context.options.freeze), notes)?;
        context.uniforms.check_lengths(&state.module)?;
        state.settle(context, settings, &mut settled);
        if !context.options.lower.is_empty() {
            state.settle(context, Settings { lowers: true, ..settings }, &mut settled);
        }
        let (State { mut module, hints, mut notes }, Analysed { code, usage }) = (state, settled.to_mut());
        sizes.check_code(&module, code)?;
        let legal = legalize(&mut module, code);
        let written = ir::write(&mut module, legal.as_ref().unwrap_or(code), !settings.cleans_up)?;
        sizes.check_survivors(&module, &written.is_kept)?;
        notes.sort_by_key(|note| module.input.binary.defined_at(note.id));
        notes.extend(explain(context, settings, (&mut module, &hints), (code, usage), &written.is_kept));
        Ok((
            Folded { words: written.words, notes, requirements: self.requirements.clone() },
            written.instructions,
        ))
    }
}
