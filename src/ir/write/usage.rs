//! Which declarations the written module needs.

use ::spirv::StorageClass;

use crate::ir::{Code, Constant, Effect, Flags, Inst, Kind, Module, Operand, Position, View};
use crate::spirv::{Class, Id, Instruction, Opcode};

/// An operand of a global, with a constant in place of its id where that is allowed. Types other than arrays must
/// stay distinct, so they keep the ids that they have.
#[inline]
pub(super) fn global_operand(module: &Module, position: Position, index: usize) -> Operand {
    let (inst, operand) = (&module.globals[position], module.globals.operands_at(position)[index]);
    let keeps_ids = match inst.kind {
        Kind::Other(opcode, _) if inst.ty == 0 => opcode != Opcode::TypeArray as u16,
        kind => kind.is_unknown(),
    };
    operand.as_global().filter(|_| !keeps_ids).map_or(operand, |id| module.resolve(id))
}

/// Whether a name or decoration of a global is still true of it. A fixed constant is not computed or specialized.
pub(super) fn still_applies(module: &Module, annotation: Instruction<'_>) -> bool {
    let flags =
        module.global(annotation[1]).map_or(Flags::empty(), |position| module.globals[position].flags);
    !flags.contains(Flags::FIXED)
        || Flags::of(annotation).is_some_and(|flag| !flag.intersects(Flags::SPEC_ID | Flags::ARITHMETIC))
}

/// Whether a global may go when nothing uses it. What reflection sees may not.
fn is_removable(module: &Module, inst: &Inst) -> bool {
    let is_internal = [StorageClass::Private, StorageClass::Workgroup]
        .map(|class| module.types.points_into(inst.ty, class));
    let is_declaration = match inst.kind {
        Kind::Variable => is_internal.contains(&true),
        Kind::Other(_, effect) => effect == Effect::None,
        _ => true,
    };
    let is_specializable = inst.flags & (Flags::SPEC_ID | Flags::FIXED) == Flags::SPEC_ID;
    is_declaration && !is_specializable && !inst.flags.contains(Flags::EXPOSED)
}

struct Marker<'a> {
    module: &'a Module,
    is_kept: Vec<bool>,
    /// Declarations that are kept, and whose operands are not yet.
    waiting: Vec<Id>,
}

/// For each id, whether it keeps its number: a declaration in use, or a word that an unknown instruction holds.
pub(super) fn kept_ids(
    module: &Module,
    code: &Code,
    selector: Option<Constant>,
    keeps_all: bool,
) -> Vec<bool> {
    let (input, binary) = (&module.input, &module.input.binary);
    let count = binary.bound() + module.globals.end() - module.read_globals;
    let mut marker =
        Marker { module, is_kept: vec![false; count as usize], waiting: Vec::with_capacity(256) };
    marker.is_kept[0] = true;
    for words in binary.preamble.iter().chain(&binary.annotations).map(|&at| binary.get(at)) {
        marker.keep(words.result());
    }
    input.roots.iter().for_each(|&id| marker.keep(id));
    selector.inspect(|&selector| marker.operand(selector.into()));
    for (position, inst) in (0..).zip(&module.globals.insts) {
        if inst.origin == 0 {
            marker.global(position);
        } else if !is_removable(module, inst) || keeps_all && !module.resolve(inst.origin).is_constant() {
            marker.keep(inst.origin);
        }
    }
    let mut is_located = vec![false; input.locations.len()];
    for (function, body) in input.functions.iter().zip(&code.bodies).filter(|(_, body)| !body.is_empty()) {
        let header = binary.definition(function.id);
        [header[1], header[2], header[4]].into_iter().for_each(|id| marker.keep(id));
        for inst in &code.insts[body.start as usize..body.end as usize] {
            marker.keep(inst.ty);
            code.operands(inst).iter().for_each(|&operand| marker.operand(operand));
            is_located[inst.location as usize] |= super::function::is_located(inst);
            if inst.flags.contains(Flags::OTHER) {
                marker.annotations(inst.origin);
            }
        }
    }
    let records = &input.locations.records;
    let locations = (0..).zip(is_located).filter(|&(_, is_located)| is_located);
    for record in locations.flat_map(|(location, _)| input.locations.marks(location)).flatten() {
        marker.keep(records[*record].ty);
        for &operand in records.operands_at(*record) {
            marker.operand(operand.as_global().map_or(operand, |id| module.resolve(id)));
        }
    }
    while let Some(id) = marker.waiting.pop() {
        module.global(id).inspect(|&position| marker.global(position));
        if input.flags(id).contains(Flags::OTHER) && binary.class(id) != Class::Local {
            marker.annotations(id);
        }
    }
    marker.is_kept
}

impl Marker<'_> {
    #[inline]
    fn keep(&mut self, id: Id) {
        if !std::mem::replace(&mut self.is_kept[id as usize], true) {
            self.waiting.push(id);
        }
    }

    #[inline]
    fn operand(&mut self, operand: Operand) {
        match operand.view() {
            View::Global(id) => self.keep(id),
            View::Constant(constant) => self.keep(self.module.constants.ty(constant)),
            _ => {}
        }
    }

    fn global(&mut self, position: Position) {
        let (module, inst) = (self.module, &self.module.globals[position]);
        self.keep(inst.ty);
        if !module.resolve(inst.origin).is_constant() {
            (0..module.globals.operands(inst).len())
                .for_each(|index| self.operand(global_operand(module, position, index)));
        }
    }

    /// A decoration keeps its operands, but not its target.
    fn annotations(&mut self, target: Id) {
        let input = &self.module.input;
        for words in input.annotations.get(&target).into_iter().flatten().map(|&at| input.binary.get(at)) {
            input.binary.uses(words).skip(1).for_each(|position| self.keep(words[position]));
        }
    }
}
