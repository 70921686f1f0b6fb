//! A module that is prepared once and specialized many times.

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
    context: Context,
    constants: SpecConstants,
    /// The values from the options.
    chosen: Chosen,
    requirements: Vec<Requirement>,
    prepared: Prepared,
}

#[derive(Debug)]
struct Prepared {
    state: State,
    sizes: Sizes,
    code: Analysed,
}

/// Reads and checks a module, and folds it as far as that is possible without its specialization constants.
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
pub fn prepare(words: &[u32], options: &Options) -> Result<Shader, Error> {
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
            most_changes: (1 << 16) + size as usize,
        };
        let hints = Hints {
            steps: budget::ATTEMPTS.saturating_add(budget::ATTEMPTS_EACH.saturating_mul(size)),
            ..Hints::default()
        };
        let prepared =
            Prepared::new(&context, Settings::new(options), State { module, hints, notes }, sizes, code);
        Ok(Shader { context, constants, chosen, requirements, prepared })
    })
}

impl Prepared {
    fn new(context: &Context, settings: Settings, mut state: State, sizes: Sizes, code: Code) -> Self {
        let read = state.analyse(context, code);
        // Each specialization settles the code anyway. Here a round has to pay for itself.
        let gains_little = |before: &Code, after: &Code| after.end() >= before.end() - before.end() / 4;
        let code = match read.is_promising() {
            true => state.settle(context, Settings { unrolls: false, ..settings }, &read, gains_little),
            false => read,
        };
        Self { state, sizes, code }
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
        let (options, module) = (&self.context.options, &self.prepared.state.module);
        let mut chosen = self.chosen.clone();
        chosen.extend(self.constants.choose(module, specs, options.ignore_absent)?);
        environment::with_defaults(|| {
            let settings = Settings::new(options);
            let (folded, size) = self.finish(&self.prepared, settings, &chosen)?;
            if size <= module.input.instructions || options.unroll || !options.lower.is_empty() {
                return Ok(folded);
            }
            // Estimates have gone wrong, which is rare enough to start again.
            let (mut module, code) = ir::read(module.input.binary.clone())?;
            let sizes = evaluate_globals(&mut module, None)?;
            Uniforms::new(&mut module, &self.context.globals, &options.uniforms, true)?;
            let state = State { module, hints: Hints::default(), notes: Vec::new() };
            let prepared = Prepared::new(&self.context, settings.cautious(), state, sizes, code);
            let (cautious, cautious_size) = self.finish(&prepared, settings.cautious(), &chosen)?;
            Ok(if cautious_size < size { cautious } else { folded })
        })
    }

    /// Whether the module has a specialization constant.
    pub fn has(&self, key: &SpecKey) -> bool {
        self.constants.find(key) != Ok(None)
    }

    /// Whether [`Options::uniforms`] named this place, and the module has it.
    pub fn fixes(&self, place: &Place) -> bool {
        self.context.uniforms.has(place)
    }

    /// Also gives the number of instructions in the functions.
    fn finish(
        &self,
        prepared: &Prepared,
        settings: Settings,
        chosen: &Chosen,
    ) -> Result<(Folded, usize), Error> {
        let (context, mut state, mut sizes) = (&self.context, prepared.state.clone(), prepared.sizes.clone());
        let notes = Some(&mut state.notes).filter(|_| settings.explains);
        specialize(&mut state.module, &mut sizes, (&self.constants, chosen, context.options.freeze), notes)?;
        context.uniforms.check_lengths(&state.module)?;
        let mut settled = state.settle(context, settings, &prepared.code, |_, _| false);
        if !context.options.lower.is_empty() {
            settled = state.settle(context, Settings { lowers: true, ..settings }, &settled, |_, _| false);
        }
        let (State { mut module, hints, mut notes }, Analysed { code, usage }) = (state, &mut settled);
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
