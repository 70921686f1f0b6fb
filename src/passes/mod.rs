//! The folder: [`fold`] runs one small pass from each file here over a module.

mod branches;
mod cache;
mod check;
mod compute;
mod copies;
mod dead_code;
mod declare;
mod dominators;
mod folder;
mod globals;
mod groups;
mod indices;
mod locals;
mod locations;
mod loops;
mod lower;
mod merge_blocks;
mod mesh_counts;
mod notes;
mod obstacles;
mod options;
mod propagate;
mod replace;
mod rewrite;
mod rules;
mod sizes;
mod specialize;
mod unused;

use folder::Folder;
use locals::Locals;
pub use notes::{Note, Outcome, Source};
pub use options::{Declaration, Lowering, Options, Pass, Spec, SpecKey, SpecValue};
pub use rules::{Rule, rewrites};

use crate::number::environment;
pub use crate::spirv::Error;
use crate::spirv::{Body, Cfg, Inst, Modes, Module};

/// The most times that the passes go over one function. Real shaders settle after one or two.
const MAX_ROUNDS: usize = 24;
/// The most times that a whole module is folded.
const MAX_FOLDS: usize = 4;

/// A folded module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folded {
    /// Its words, in the host's byte order.
    pub words: Vec<u32>,
    /// With [`Options::explain`], every fold and every constant instruction left. Without it, the first
    /// hundred instructions whose constant operands make them undefined behaviour.
    pub notes: Vec<Note>,
}

/// Specializes a module, folds its constants under each entry point's float controls and cleans it up.
///
/// ```
/// use floatfold::passes::{Options, fold};
///
/// let words = floatfold::spirv::words_from_bytes(include_bytes!("../../examples/fade.spv"))?;
/// let options = Options { spec: vec!["STEP=0.25".parse()?], freeze: true, ..Options::default() };
/// assert!(fold(&words, &options)?.words.len() < words.len());
/// # Ok::<(), floatfold::spirv::Error>(())
/// ```
///
/// # Errors
/// If the module is malformed or past a [limit](crate::spirv::Limit), if an option does not fit it, or if
/// the specialization would make it invalid.
pub fn fold(words: &[u32], options: &Options) -> Result<Folded, Error> {
    environment::with_defaults(|| {
        let (mut folded, mut again) = fold_once(words, options)?;
        for _ in 1..MAX_FOLDS {
            if !again {
                break;
            }
            let Folded { words, mut notes } = folded;
            (folded, again) = fold_once(&words, &Options { spec: Vec::new(), ..options.clone() })?;
            notes.retain(|note| matches!(note.outcome, Outcome::Folded(_)));
            folded.notes.splice(..0, notes);
        }
        Ok(folded)
    })
}

/// Also tells whether the code that went held others back: a call under other modes, or an unknown instruction.
fn fold_once(words: &[u32], options: &Options) -> Result<(Folded, bool), Error> {
    let mut module = Module::read(words)?;
    declare::declare_modes(&mut module, &options.declare)?;
    specialize::specialize(&mut module, options)?;
    let modes = Modes::new(&module)?;
    let mut cfg = Cfg::new(&module);
    let mut folder = Folder::new(module, options, &modes.all);
    let sizes = globals::fold_globals(&mut folder)?;

    let mut lowerer = lower::Lowerer::new(&folder);
    let mesh_limits = mesh_counts::MeshLimits::new(&folder.module);
    let mut usage = unused::Usage::new(&mut folder);
    while let Some(index) = usage.next_function() {
        let (id, body) = &mut folder.module.functions[index];
        let mut body = std::mem::take(body);
        folder.modes = modes.of(*id);
        body.iter().try_for_each(|&inst| folder.check(inst))?;
        optimize(&mut folder, &mut cfg, &mut body)?;
        if lowerer.lower(&mut folder, &mut body)? {
            optimize(&mut folder, &mut cfg, &mut body)?;
        }
        body.retain(|&inst| inst != Inst::NONE);
        body.iter().try_for_each(|&inst| indices::unsign_negative_indices(&mut folder, inst))?;
        mesh_limits.copy_excessive_counts(&mut folder, &mut body);
        usage.add_function(&mut folder.module, index, body)?;
    }
    drop(cfg);
    lowerer.finish(&mut folder);
    let lost_opaque = usage.remove_unused(&mut folder)?;
    sizes.check_survivors(&folder.module)?;
    let again = lost_opaque || modes.differ() && Modes::new(&folder.module)? != modes;
    let notes = folder.take_notes();
    let module = folder.into_module();
    Ok((Folded { words: module.write()?, notes }, again))
}

/// Runs the passes over a function, and again as long as one of them leaves work for an earlier one.
fn optimize(folder: &mut Folder<'_>, cfg: &mut Cfg, body: &mut Body) -> Result<(), Error> {
    for _ in 0..MAX_ROUNDS {
        match round(folder, cfg, body)? {
            Round::Settled => return Ok(()),
            Round::Unsettled => {}
            Round::Abandoned => break,
        }
    }
    body.iter().for_each(|&inst| folder.substitute(inst));
    Ok(())
}

enum Round {
    Settled,
    Unsettled,
    /// The function has control flow that the passes must not touch.
    Abandoned,
}

fn round(folder: &mut Folder<'_>, cfg: &mut Cfg, body: &mut Body) -> Result<Round, Error> {
    if !cfg.build(&folder.module, body)? {
        return Ok(Round::Abandoned);
    }
    let mut locals = Locals::new(&folder.module, cfg, body);
    let facts = propagate::solve(folder, cfg, &locals, body);
    let mut changed = replace::replace_constants(folder, cfg, &facts, body);
    if facts.strands_a_back_edge(cfg) {
        return Ok(Round::Abandoned);
    }
    let had_rigid_selection = cfg.blocks.iter().any(|block| block.is_rigid);
    folder.has_learned = false;
    if loops::replace_loops(folder, cfg, &facts, body) | branches::prune(folder, cfg, &facts, body) {
        changed = true;
        if !cfg.build(&folder.module, body)? {
            return Ok(Round::Abandoned);
        }
        let escaped = locals.into_escaped();
        locals = Locals::new(&folder.module, cfg, body);
        folder.has_learned |= locals.reads_any(cfg, &escaped);
    }
    changed |= rewrite::rewrite(folder, cfg, &locals, body);
    if folder.runs(Pass::CleanUp) {
        changed |= dead_code::remove_dead_code(&mut folder.module, cfg, &locals, body);
        changed |= merge_blocks::merge_blocks(folder, cfg, body);
    }
    let has_more = folder.has_learned
        || had_rigid_selection
        || locals.lost_an_escape(body)
        || facts.obstacles.cleared_for_a_loop(&folder.module, cfg, body);
    Ok(if changed && has_more { Round::Unsettled } else { Round::Settled })
}
