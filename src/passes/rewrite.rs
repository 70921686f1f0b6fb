//! Replaces instructions by values that already exist, where that keeps every bit.

use super::locals::Locals;
use super::rules::{Definition, Domain, Term, VARIABLES, rewrites_of};
use super::{Folder, Pass, copies};
use crate::spirv::{Cfg, Flags, Id, Inst, Opcode, Operation, Role};

/// What an instruction can be simplified to.
pub(super) enum Simpler {
    Value(Id),
    /// The constant whose components all have these bits.
    Splat(u64),
    /// An instruction with the same type and result, and these further operands.
    Instruction(Opcode, Vec<u32>),
}

/// Also brings every operand up to date. Tells whether anything was rewritten. Positions stay as they are.
pub(super) fn rewrite(folder: &mut Folder<'_>, cfg: &Cfg, locals: &Locals, body: &mut [Inst]) -> bool {
    let is_enabled = folder.runs(Pass::Rewrite);
    let mut changed = false;
    let mut loop_phis = Vec::new();
    for block in &cfg.blocks {
        let mut line = Inst::NONE;
        for position in block.positions() {
            if body[position] == Inst::NONE {
                continue;
            }
            folder.substitute(body[position]);
            let words = folder.module.get(body[position]);
            if folder.options.explain && folder.is_line(words) {
                line = body[position];
            }
            if block.is_loop() && words.opcode() == Opcode::Phi {
                loop_phis.push(position);
            }
            let is_candidate =
                matches!(words.role(), Role::Arithmetic | Role::Move) || locals.source(position).is_some();
            // A new instruction may be simplified in its turn.
            while is_enabled && is_candidate && simplify(folder, locals, body, position, line) {
                changed = true;
            }
        }
    }
    // These use values from further on, which may have been replaced since. Inner loops come first.
    let mut is_late = false;
    for &position in loop_phis.iter().rev() {
        folder.substitute(body[position]);
        is_late |= is_enabled && simplify(folder, locals, body, position, Inst::NONE);
    }
    if is_late {
        body.iter().for_each(|&inst| folder.substitute(inst));
        folder.has_learned = true;
    }
    changed || is_late
}

#[inline]
fn simplify(
    folder: &mut Folder<'_>,
    locals: &Locals,
    body: &mut [Inst],
    position: usize,
    line: Inst,
) -> bool {
    let inst = body[position];
    let words = folder.module.get(inst);
    let (ty, id) = (words.ty(), words.result());
    let simpler = match words.opcode() {
        Opcode::Phi => copies::trivial_phi(words),
        Opcode::Load => copies::forward_store(folder, locals, body, position),
        opcode => folder.module.operation(words).and_then(|operation| {
            match operation.op.is_move() || opcode == Opcode::Bitcast {
                true => copies::look_through(folder, &operation),
                false => by_rule(folder, &operation),
            }
        }),
    };
    // A decoration such as NonUniform says something about this very result.
    let Some(simpler) = simpler.filter(|_| !folder.module.flags(id).any(Flags::PINNED | Flags::DECORATED))
    else {
        return false;
    };
    let value = match simpler {
        Simpler::Value(value) if value == id => return false,
        Simpler::Value(value) if folder.module.type_of(value) == ty => value,
        Simpler::Value(_) => return false,
        Simpler::Splat(bits) => match folder.constants.splat(&folder.module.types, ty, bits) {
            known if folder.is_declarable(known) => folder.constant(known),
            _ => return false,
        },
        Simpler::Instruction(opcode, operands) => {
            folder
                .module
                .clear_flags(id, Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP | Flags::NO_CONTRACTION);
            folder.has_learned |= folder.constants.of(operands[0]).is_complete();
            body[position] = folder.module.add(opcode, &[&[ty, id], &operands[..]].concat());
            return true;
        }
    };
    folder.has_learned |= folder.constants.of(value) != folder.constants.of(id);
    folder.note_rewrite(inst, line, value);
    folder.alias(id, value);
    body[position] = Inst::NONE;
    true
}

#[inline]
fn by_rule(folder: &Folder<'_>, operation: &Operation<'_>) -> Option<Simpler> {
    let module = &folder.module;
    let rules = rewrites_of(operation.op);
    rules.first()?;
    let splat = |id: Option<&Id>| folder.constants.splat_bits(&module.types, folder.constants.of(*id?));
    let splats = [0, 1].map(|index| splat(operation.operands.get(index)));
    // Most rules fail on a literal, which is quick to see.
    let is_possible = |rule: &&Definition| {
        let Term::Call { arguments, .. } = &rule.left else { return false };
        arguments
            .iter()
            .zip(splats)
            .all(|(term, splat)| !matches!(term, Term::Literal(_)) || term.is_literal(splat))
    };
    let scalar = |ty| module.types.get(ty).value.map(|ty| ty.scalar());
    let (rule, matcher) = rules.iter().filter(is_possible).find_map(|rule| {
        let scalar = scalar(module.type_of(*operation.operands.first()?))?;
        let mut matcher = Matcher { folder, rule, root: operation.id, variables: [0; VARIABLES], right: 0 };
        let Term::Call { arguments, .. } = &rule.left else { return None };
        let holds = || match rule.domain {
            Domain::Float(holds) => folder.modes.iter().all(|controls| holds(controls.mode(scalar))),
            _ => true,
        };
        (matcher.matches_call(arguments, operation) && rule.domain.has(scalar) && holds())
            .then_some((rule, matcher))
    })?;
    Some(match &rule.right {
        Term::Literal(bits) => Simpler::Splat(bits[scalar(operation.ty)? as usize]),
        _ if module.type_of(matcher.right) == operation.ty => Simpler::Value(matcher.right),
        // Only the signedness differs.
        _ if scalar(module.type_of(matcher.right))?.is_integer() => {
            Simpler::Instruction(Opcode::Bitcast, vec![matcher.right])
        }
        _ => return None,
    })
}

struct Matcher<'a> {
    folder: &'a Folder<'a>,
    rule: &'a Definition,
    root: Id,
    variables: [Id; VARIABLES],
    /// The value that matched the rule's right side.
    right: Id,
}

impl Matcher<'_> {
    #[inline]
    fn matches_call(&mut self, arguments: &[Term], operation: &Operation<'_>) -> bool {
        arguments.len() == operation.operands.len()
            && arguments.iter().zip(operation.operands).all(|(term, &id)| self.matches(term, id))
            && self.may_bypass(operation.id)
    }

    /// Each call goes one level deeper into the rule.
    fn matches(&mut self, term: &Term, id: Id) -> bool {
        let Folder { module, constants, .. } = self.folder;
        let is_match = match term {
            Term::Variable(index) if self.variables[*index] == 0 => {
                self.variables[*index] = id;
                true
            }
            Term::Variable(index) => {
                let (bound, known) = (self.variables[*index], constants.of(id));
                bound == id || known.is_complete() && constants.of(bound) == known
            }
            Term::Literal(_) => {
                return term.is_literal(constants.splat_bits(&module.types, constants.of(id)));
            }
            Term::Call { op, arguments, .. } => module
                .operation(module.def(id))
                .is_some_and(|inner| inner.op == *op && self.matches_call(arguments, &inner)),
        };
        if is_match && self.right == 0 && *term == self.rule.right {
            self.right = id;
        }
        is_match
    }

    /// A float instruction that may not be fused also keeps its neighbours from fusing with each other.
    /// And one of relaxed precision must not stand in for one of full precision.
    fn may_bypass(&self, id: Id) -> bool {
        let module = &self.folder.module;
        let flags = module.flags(id);
        let is_barrier = flags.any(Flags::NO_CONTRACTION | Flags::FAST_MATH) || module.has_mixed_fast_math;
        let loses_precision = flags.any(Flags::RELAXED) && !module.flags(self.root).any(Flags::RELAXED);
        !(loses_precision || is_barrier && matches!(self.rule.domain, Domain::Float(_)))
    }
}
