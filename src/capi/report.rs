//! A fold's notes and warnings.

use std::ffi::c_char;
use std::ptr::null;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::{FLOATFOLD_GLSL, FloatfoldMode, FloatfoldValue};
use crate::eval::Encoding;
use crate::number::Value;
use crate::passes::{Folded, Note, Outcome, Subject, Term};

/// What there is to say of one specialization. An array that is empty is null.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldReport {
    /// With `FLOATFOLD_EXPLAIN`, every change and then what was left. Without it, the first hundred warnings.
    pub notes: *const FloatfoldNote,
    /// How many those are.
    pub note_count: usize,
    /// What a device needs because the declared modes differ between the float types.
    pub requirements: *const FloatfoldRequirement,
    /// How many those are.
    pub requirement_count: usize,
}

/// A property that a device needs to run the module.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldRequirement {
    /// The member of `VkPhysicalDeviceFloatControlsProperties`, such as "roundingModeIndependence".
    pub property: *const c_char,
    /// 1 if it has to be `ALL`, and 0 if `32_BIT_ONLY` will do too.
    pub needs_all: u8,
    /// The whole requirement as a sentence.
    pub text: *const c_char,
}

/// One change, or one thing that stays although it might have gone.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldNote {
    /// The id that the result had in the input; for a branch or a loop, that of its block.
    pub id: u32,
    /// Its line in the source, or 0.
    pub line: u32,
    /// The name of the source file, or null.
    pub file: *const c_char,
    /// What it is about: "operation", "branch", "loop", "call", "load" or "function".
    pub subject: *const c_char,
    /// What became of that, such as "folded" or "would-grow". The manual lists these names, which do not change.
    pub outcome: *const c_char,
    /// 1 if the subject is gone, and 0 if it stays.
    pub is_change: u8,
    /// 1 if running the instruction is undefined behaviour.
    pub is_warning: u8,
    /// The opcode of an operation, as `floatfold_evaluate` takes it. Otherwise 0.
    pub opcode: u32,
    /// The id of the function or variable of a call, a load or a function. Otherwise 0.
    pub target: u32,
    /// Its debug name, or null.
    pub target_name: *const c_char,
    /// The operands of an operation, or the condition of a branch.
    pub operands: *const FloatfoldTerm,
    /// How many those are.
    pub operand_count: usize,
    /// What it was folded to. A second result is stored through a pointer.
    pub results: *const FloatfoldTerm,
    /// How many those are.
    pub result_count: usize,
    /// How often a loop that was evaluated or unrolled took its back edge.
    pub repeats: u32,
    /// For the outcome "undefined", the code for `floatfold_undefined_text`. Otherwise 0.
    pub undefined: i32,
    /// The modes under which it runs.
    pub modes: *const FloatfoldNoteMode,
    /// How many those are.
    pub mode_count: usize,
    /// The whole note, as `--explain` prints it.
    pub text: *const c_char,
}

/// An operand or a result.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldTerm {
    /// A scalar, vector or matrix that is known, or a literal index. Otherwise null.
    pub value: *const FloatfoldValue,
    /// The id in the input of a value that is not known. Otherwise 0.
    pub id: u32,
    /// The term as `--explain` prints it, also if it is an array or a struct.
    pub text: *const c_char,
}

/// The mode of one float type of an operation.
#[repr(C)]
#[derive(Debug)]
pub struct FloatfoldNoteMode {
    /// Counts from 0, and goes up where another entry point reaches the operation with other modes.
    pub group: usize,
    /// The float type.
    pub scalar: u8,
    /// Its mode.
    pub mode: FloatfoldMode,
}

impl FloatfoldReport {
    pub(super) fn hand_over(folded: &Folded) -> *mut Self {
        // Notes share the name of a file, which may be long.
        let (mut arena, mut files) = (Arena::default(), FxHashMap::default());
        let report = Self {
            notes: arena.map(&folded.notes, |arena, found| {
                let file = found.source.as_ref().map(|source| {
                    *files.entry(Arc::as_ptr(&source.file)).or_insert_with(|| arena.text(&source.file))
                });
                note(arena, found, file.unwrap_or(null()))
            }),
            note_count: folded.notes.len(),
            requirements: arena.map(&folded.requirements, |arena, needed| FloatfoldRequirement {
                property: arena.text(needed.property),
                needs_all: needed.needs_all.into(),
                text: arena.text(&needed.to_string()),
            }),
            requirement_count: folded.requirements.len(),
        };
        arena.hand_over(report)
    }
}

fn note(arena: &mut Arena, note: &Note, file: *const c_char) -> FloatfoldNote {
    let (op, operands, target) = match &note.subject {
        Subject::Operation { op, operands, .. } => (Some(op), &operands[..], None),
        Subject::Branch(on) => (None, std::slice::from_ref(on), None),
        Subject::Loop => (None, &[][..], None),
        Subject::Call(named) | Subject::Load(named) | Subject::Function(named) => {
            (None, &[][..], Some(named))
        }
    };
    let (results, repeats, undefined) = match &note.outcome {
        Outcome::Folded(result) => (vec![result], 0, 0),
        Outcome::FoldedAndStored(result, stored) => (vec![result, stored], 0, 0),
        &Outcome::Repeats(times) | &Outcome::Unrolled(times) => (vec![], times, 0),
        &Outcome::Undefined(reason) => (vec![], 0, reason as i32),
        _ => (vec![], 0, 0),
    };
    let modes = Vec::from_iter(note.modes.iter().enumerate().flat_map(|(group, modes)| {
        modes.iter().map(move |&(ty, mode)| {
            let mode = FloatfoldMode { rounding: mode.rounding as u8, denorm: mode.denorm as u8 };
            FloatfoldNoteMode { group, scalar: ty as u8, mode }
        })
    }));
    FloatfoldNote {
        id: note.id,
        line: note.source.as_ref().map_or(0, |source| source.line),
        file,
        subject: arena.text(note.subject.kind()),
        outcome: arena.text(note.outcome.kind()),
        is_change: note.outcome.is_change().into(),
        is_warning: note.is_undefined_behaviour().into(),
        opcode: op.map_or(0, |op| match op.encoding() {
            Encoding::Core(number) => number.into(),
            Encoding::Glsl(number) => FLOATFOLD_GLSL + u32::from(number),
        }),
        target: target.map_or(0, |named| named.id),
        target_name: arena
            .optional(target.filter(|named| named.name.is_some()).map(ToString::to_string).as_deref()),
        operands: arena.map(operands, term),
        operand_count: operands.len(),
        results: arena.map(&results, |arena, result| term(arena, result)),
        result_count: results.len(),
        repeats,
        undefined,
        mode_count: modes.len(),
        modes: arena.array(modes),
        text: arena.text(&note.to_string()),
    }
}

fn term(arena: &mut Arena, term: &Term) -> FloatfoldTerm {
    let value = match term {
        Term::Value(value) => Some(**value),
        &Term::Literal(word) => Some(Value::from(word)),
        _ => None,
    };
    FloatfoldTerm {
        value: arena.array(value.iter().map(FloatfoldValue::new).collect()),
        id: if let &Term::Id(id) = term { id } else { 0 },
        text: arena.text(&term.to_string()),
    }
}

/// Frees a report and all that it points to. Null is ignored.
///
/// # Safety
/// `report` is null, or comes from a specialization and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn floatfold_free_report(report: *mut FloatfoldReport) {
    // SAFETY: the caller vouches for the report.
    unsafe { Arena::free(report) }
}
