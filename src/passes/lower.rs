//! Applies the driver workarounds.

use ::spirv::Decoration;
use rustc_hash::FxHashMap;

use super::rules::{Definition, Target, Term};
use super::{Folder, Lowering};
use crate::eval::{Encoding, Op};
use crate::number::Scalar;
use crate::spirv::{Body, Error, Flags, Id, Inst, Opcode};

/// The lowerings that were asked for, ready to apply to one function after another.
pub(super) struct Lowerer {
    lowerings: Vec<(Lowering, Vec<Definition>)>,
    fast_math: FxHashMap<Id, u32>,
    /// Decorations of the new instructions.
    annotations: Vec<Inst>,
}

/// An instruction being replaced.
struct Site<'a, 'b> {
    folder: &'a mut Folder<'b>,
    fast_math: &'a mut FxHashMap<Id, u32>,
    annotations: &'a mut Vec<Inst>,
    out: &'a mut Body,
    id: Id,
    ty: Id,
    flags: Flags,
    operands: Vec<Id>,
    /// The import of GLSL.std.450, if it is an extended instruction.
    set: Id,
}

impl Lowerer {
    pub fn new(folder: &Folder<'_>) -> Self {
        let chosen = Lowering::ALL.into_iter().filter(|lowering| folder.options.lower.contains(lowering));
        let lowerings: Vec<_> = chosen.map(|lowering| (lowering, lowering.definitions())).collect();
        let is_needed = !lowerings.is_empty() && folder.module.decorations_used.any(Flags::FAST_MATH);
        let fast_math = is_needed.then(|| folder.module.decorated(Decoration::FPFastMathMode).collect());
        Self { lowerings, fast_math: fast_math.unwrap_or_default(), annotations: Vec::new() }
    }

    /// Tells whether anything changed.
    pub fn lower(&mut self, folder: &mut Folder<'_>, body: &mut Body) -> Result<bool, Error> {
        let mut changed = false;
        for (lowering, definitions) in &self.lowerings {
            let mut out = Vec::with_capacity(body.len());
            for &inst in body.iter() {
                let (module, words) = (&folder.module, folder.module.get(inst));
                let Some(operation) = module.operation(words) else {
                    out.push(inst);
                    continue;
                };
                let op = operation.op;
                let definition = definitions.iter().find(|definition| definition.op == op);
                if definition.is_none() && !splits(*lowering, op) {
                    out.push(inst);
                    continue;
                }
                let mut site = Site {
                    id: operation.id,
                    ty: operation.ty,
                    flags: module.flags(operation.id),
                    operands: operation.operands.iter().map(|&id| folder.resolve(id)).collect(),
                    set: words[3],
                    fast_math: &mut self.fast_math,
                    annotations: &mut self.annotations,
                    out: &mut out,
                    folder,
                };
                let is_replaced = match definition {
                    Some(definition) => site.expand(definition)?,
                    None => site.scalarize(op),
                };
                changed |= is_replaced;
                out.extend((!is_replaced).then_some(inst));
            }
            *body = out;
        }
        Ok(changed)
    }

    pub fn finish(self, folder: &mut Folder<'_>) {
        // The section may end in declarations that the grammar lacks, so these go first.
        folder.module.annotations.splice(..0, self.annotations);
    }
}

/// Whether a lowering splits this opcode's vector form into scalars.
fn splits(lowering: Lowering, op: Op) -> bool {
    use Op::*;
    match lowering {
        Lowering::ScalarizeClamp => matches!(op, NClamp | FClamp | SClamp | UClamp),
        Lowering::ScalarizeMinMax => matches!(op, NMin | NMax | FMin | FMax | SMin | SMax | UMin | UMax),
        _ => false,
    }
}

impl Site<'_, '_> {
    fn scalarize(&mut self, op: Op) -> bool {
        let module = &self.folder.module;
        let member = |ty| module.types.member(ty, 0);
        let parts: Option<Vec<_>> =
            self.operands.iter().map(|&id| Some((id, member(module.type_of(id))?))).collect();
        let (Some(parts), Some(ty), Some(count @ ..=1024)) =
            (parts, member(self.ty), module.types.count(self.ty))
        else {
            return false;
        };
        let component = |index| {
            let operands =
                parts.iter().map(|&(id, ty)| self.emit(Op::CompositeExtract, ty, None, &[id, index]));
            let operands: Vec<_> = operands.collect();
            self.emit(op, ty, None, &operands)
        };
        let components: Vec<_> = (0..count).map(component).collect();
        self.emit(Op::CompositeConstruct, self.ty, Some(self.id), &components);
        true
    }

    fn expand(&mut self, definition: &Definition) -> Result<bool, Error> {
        let module = &self.folder.module;
        let Term::Call { to, arguments, .. } = &definition.left else { return Ok(false) };
        // A vector of more than four components will do, unless the replacement needs a constant of it.
        let long =
            |ty| module.types.scalar(module.types.member(ty, 0)?).filter(|_| definition.op != Op::SNegate);
        let scalar = |ty| module.types.get(ty).value.map(|ty| ty.scalar()).or_else(|| long(ty));
        let operand = self.operands.first().and_then(|&id| scalar(module.type_of(id)));
        let applies = operand.zip(scalar(self.ty)).is_some_and(|(operand, result)| {
            definition.domain.has(operand)
                && (*to != Some(Target::Opposite) || operand.is_signed() != result.is_signed())
        });
        // An instruction that the grammar lacks gives a value of no known type.
        let are_typed = self.operands.iter().all(|&id| module.type_of(id) != 0);
        if applies && are_typed && arguments.len() == self.operands.len() {
            self.build(&definition.right, self.ty, Some(self.id))?;
            return Ok(true);
        }
        Ok(false)
    }

    /// The type of a term: the one that it names, or its first operand's. A literal takes `context`.
    fn type_of(&mut self, term: &Term, context: Id) -> Result<Id, Error> {
        match term {
            Term::Variable(index) => Ok(self.folder.module.type_of(self.operands[*index])),
            Term::Literal(_) => Ok(context),
            Term::Call { to: None, arguments, .. } => self.type_of(&arguments[0], context),
            Term::Call { to: Some(Target::Result | Target::Opposite), .. } => Ok(self.ty),
            Term::Call { to: Some(Target::Unsigned), .. } => {
                match self.folder.module.types.get(self.ty).value {
                    Some(ty) => self.folder.module.type_id(ty.signless()),
                    None => Ok(self.ty),
                }
            }
        }
    }

    /// Emits a term as a value of type `ty`, under the id `result` if there is one.
    fn build(&mut self, term: &Term, ty: Id, result: Option<Id>) -> Result<Id, Error> {
        let (op, arguments) = match term {
            Term::Variable(index) => return Ok(self.operands[*index]),
            Term::Literal(bits) => {
                let Folder { module, constants, .. } = &mut *self.folder;
                let scalar = module.types.get(ty).value.map_or(Scalar::U32, |ty| ty.scalar());
                let known = constants.splat(&module.types, ty, bits[scalar as usize]);
                return Ok(self.folder.constant(known));
            }
            Term::Call { op, arguments, .. } => (*op, arguments),
        };
        let first = self.type_of(&arguments[0], ty)?;
        if op == Op::Bitcast && first == ty {
            return self.build(&arguments[0], ty, result);
        }
        let mut operands = Vec::new();
        for argument in arguments {
            let ty = self.type_of(argument, first)?;
            operands.push(self.build(argument, ty, None)?);
        }
        Ok(self.emit(op, ty, result, &operands))
    }

    fn emit(&mut self, op: Op, ty: Id, result: Option<Id>, operands: &[u32]) -> Id {
        let module = &mut self.folder.module;
        let id = result.unwrap_or_else(|| module.fresh_id(ty));
        let inst = match op.encoding() {
            Encoding::Glsl(number) => {
                module.add(Opcode::ExtInst, &[&[ty, id, self.set, number.into()], operands].concat())
            }
            Encoding::Core(number) => module.add(
                Opcode::from_u32(number.into()).expect("rows are in the grammar"),
                &[&[ty, id], operands].concat(),
            ),
        };
        self.out.push(inst);
        let is_arithmetic = !op.is_move() && op != Op::Bitcast;
        if result.is_some() {
            // The replacement wraps where the original was undefined.
            module.clear_flags(id, Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP);
            if !is_arithmetic {
                module.clear_flags(id, Flags::NO_CONTRACTION);
            }
            return id;
        }
        module.set_flags(id, Flags::LOCAL);
        let scalar = |ty| module.types.get(ty).value.map(|ty| ty.scalar());
        // A relaxed integer is extended by its own type's signedness, which must not change on the way.
        let is_relaxed = self.flags.any(Flags::RELAXED) && scalar(ty) == scalar(self.ty);
        let (fast_math, annotations) = (&mut *self.fast_math, &mut *self.annotations);
        let mut decorate = |flag, operands: &[u32]| {
            annotations.push(module.add(Opcode::Decorate, operands));
            module.set_flags(id, flag);
        };
        if is_relaxed {
            decorate(Flags::RELAXED, &[id, Decoration::RelaxedPrecision as u32]);
        }
        if is_arithmetic && self.flags.any(Flags::NO_CONTRACTION) {
            decorate(Flags::NO_CONTRACTION, &[id, Decoration::NoContraction as u32]);
        }
        // Moves too: under the default flags they could assume that there is no NaN.
        if let Some(&mask) = fast_math.get(&self.id) {
            decorate(Flags::FAST_MATH, &[id, Decoration::FPFastMathMode as u32, mask]);
            fast_math.insert(id, mask);
        }
        id
    }
}
