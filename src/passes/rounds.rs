//! Runs the passes over a module's code until they change nothing.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dead_code::remove_dead_code;
use super::fast_math::FastMath;
use super::selects::make_selects;
use super::simplify::simplify;
use super::transposes::make_transposes;
use super::uniforms::Uniforms;
use super::usage::Usage;
use super::variables::Globals;
use super::{Note, Options, Pass, budget};
use crate::ir::{Code, Constant, Module};
use crate::spirv::Id;

/// What the passes know of a module that none of them changes.
#[derive(Debug)]
pub(super) struct Context {
    pub options: Options,
    pub globals: Globals,
    pub uniforms: Uniforms,
    pub fast_math: FastMath,
    /// The steps of one round after which nothing more is guessed.
    pub most_steps: u32,
    /// The steps that the attempts of one round may take.
    pub attempt_steps: u32,
    /// The most changes of variables that the edges into one place may carry.
    pub most_changes: usize,
}

/// What the passes may do.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    /// Whether operations on constants are evaluated.
    pub propagates: bool,
    /// Whether values are followed through variables, and whether that may add phis.
    pub tracks: bool,
    pub makes_phis: bool,
    /// Whether a loop is first evaluated on the guess that little changes in it.
    pub guesses: bool,
    /// Whether branches on known conditions go.
    pub decides: bool,
    /// Whether calls and loops are also tried where the result may turn out too large.
    pub attempts: bool,
    pub runs_loops: bool,
    pub unrolls: bool,
    pub inlines: bool,
    pub rewrites: bool,
    pub fast_math: bool,
    pub lowers: bool,
    pub cleans_up: bool,
    pub explains: bool,
}

impl Settings {
    pub fn new(options: &Options) -> Self {
        let runs = |pass| !options.skip.contains(&pass);
        let (propagates, cleans_up) = (runs(Pass::Propagate), runs(Pass::CleanUp));
        Self {
            propagates,
            tracks: propagates,
            makes_phis: cleans_up,
            guesses: propagates,
            decides: cleans_up,
            attempts: true,
            runs_loops: propagates && cleans_up && runs(Pass::RunLoops),
            unrolls: options.unroll,
            inlines: cleans_up && runs(Pass::Inline),
            rewrites: runs(Pass::Rewrite),
            fast_math: options.fast_math,
            lowers: false,
            cleans_up,
            explains: options.explain,
        }
    }

    /// For a function whose control flow and variables have to stay as they are.
    pub fn literal(self) -> Self {
        Self { tracks: false, guesses: false, decides: false, runs_loops: false, inlines: false, ..self }
    }

    /// Without the changes that are only estimated to make code smaller.
    pub fn cautious(self) -> Self {
        Self { makes_phis: false, runs_loops: false, inlines: false, ..self }
    }
}

/// What one round finds out for the next, beyond the code.
#[derive(Clone, Debug, Default)]
pub(super) struct Hints {
    /// The variables whose values are taken apart when they are stored, by their ids in the input.
    pub split: FxHashSet<Id>,
    /// The functions that are smaller inlined at all their calls.
    pub inlined: FxHashSet<usize>,
    /// The size that each function had when its calls were last measured.
    pub sizes: FxHashMap<usize, u32>,
    /// For each function, the arguments that are the same constant in all its calls.
    pub arguments: FxHashMap<usize, Vec<Option<Constant>>>,
    /// The loops that did not end within their budget: the id of each one's header, and its fingerprint then.
    pub endless: FxHashSet<(Id, u32)>,
    /// Whether the latest round has added to these.
    pub is_new: bool,
}

/// A module on its way through the passes.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub module: Module,
    pub hints: Hints,
    pub notes: Vec<Note>,
}

/// Code with its analysis.
#[derive(Clone, Debug)]
pub(super) struct Analysed {
    pub code: Code,
    pub usage: Usage,
}

impl Analysed {
    /// Whether it has calls or many variables, as code that no optimizer has seen does.
    pub fn is_promising(&self) -> bool {
        self.usage.functions.iter().any(|used| used.calls > 0)
            || self.usage.stores_in(0..self.code.end()).len() > self.code.insts.len() / 16
    }
}

impl State {
    pub fn analyse(&self, context: &Context, code: Code) -> Analysed {
        Analysed { usage: Usage::new(&self.module, &context.globals, &code), code }
    }

    /// The first half of a round, which reads one copy of the code and writes another.
    fn simplify(&mut self, context: &Context, settings: Settings, before: &Analysed) -> Code {
        let Self { module, hints, notes } = self;
        hints.is_new = false;
        simplify(context, settings, (module, hints, notes), &before.code, &before.usage)
    }

    /// The second half, which works in place. `usage` is that of the code before the round.
    fn clean_up(&mut self, context: &Context, settings: Settings, usage: &Usage, code: &mut Code) {
        if settings.rewrites && settings.decides {
            make_selects(&mut self.module, code);
            make_transposes(&self.module, code);
        }
        remove_dead_code(&self.module, &context.globals, usage, code, !settings.cleans_up);
    }

    /// Runs rounds as long as each removes a quarter of the code.
    pub fn shrink(&mut self, context: &Context, settings: Settings, mut latest: Analysed) -> Analysed {
        for _ in 0..budget::ROUNDS {
            let (size, mut code) = (latest.code.end(), self.simplify(context, settings, &latest));
            // The first rounds have the most code, so they set the peak of memory.
            drop(latest.code);
            self.clean_up(context, settings, &latest.usage, &mut code);
            latest = self.analyse(context, code);
            if !self.hints.is_new && latest.code.end() >= size - size / 4 {
                break;
            }
        }
        latest
    }

    /// Runs rounds until one has changed nothing.
    pub fn settle(&mut self, context: &Context, settings: Settings, latest: &mut Cow<'_, Analysed>) {
        for _ in 0..budget::ROUNDS {
            let mut code = self.simplify(context, settings, latest);
            self.clean_up(context, settings, &latest.usage, &mut code);
            if code != latest.code {
                *latest = Cow::Owned(self.analyse(context, code));
            } else if !self.hints.is_new {
                break;
            }
        }
    }
}
