//! Findings and traces: an instruction with the values that it has in one lane.

use std::fmt::Write;

use super::register::{Bits, Origin};
use super::{Machine, Outcome};
use crate::ir::{Kind, Shape};
use crate::number::{Scalar, Undefined, Value};
use crate::passes::Term;
use crate::run::finding::named;
use crate::run::program::{Link, Reg, Shown};
use crate::run::schedule::global_id;
use crate::run::{Cause, Finding, Instruction, Reason, Use};
use crate::spirv::{Id, Opcode, read_string};

/// The most scalars that are written out for an array or a struct.
const MAX_SHOWN: usize = 24;

impl Machine<'_> {
    /// A lane's `GlobalInvocationId`.
    pub(super) fn invocation(&self, lane: usize) -> [u32; 3] {
        global_id(self.groups[lane / self.job.stride].0, self.job.size, self.job.local_id(lane))
    }

    #[cold]
    pub(super) fn finding(&self, lane: usize, cause: Cause) -> Box<Finding> {
        let workgroup = self.job.has_workgroups.then(|| self.groups[lane / self.job.stride].0);
        Box::new(Finding {
            cause,
            instruction: self.instruction(lane),
            invocation: self.invocation(lane),
            workgroup,
        })
    }

    /// A finding in the first active lane.
    pub(super) fn finding_here(&self, cause: Cause) -> Box<Finding> {
        self.finding(self.first_lane(), cause)
    }

    #[inline(always)]
    pub(super) fn defined(&self, bits: Bits, lane: usize, used: Use) -> Outcome<u64> {
        bits.map_err(|origin| self.undefined_value(origin, lane, used))
    }

    #[cold]
    fn undefined_value(&self, Origin { step, reason }: Origin, lane: usize, used: Use) -> Box<Finding> {
        let (module, site) = (self.job.module(), &self.job.program.sites[step]);
        let mut source = Box::new(Instruction::new(module, &site.inst));
        if let Some(&Shown::Pointer(variable, _)) = site.operands.first() {
            source.operands = vec![named(module, variable)];
        }
        let is_variable = matches!(site.inst.kind, Kind::Variable | Kind::Parameter);
        self.finding(
            lane,
            Cause::Value {
                used,
                origin: source,
                reason: if is_variable { Reason::Uninitialized } else { reason },
            },
        )
    }

    pub(super) fn trace(&self) {
        if let Some(lane) = self.traced.filter(|&lane| self.active.has(lane)) {
            self.job.observer.trace(&self.instruction(lane));
        }
    }

    fn instruction(&self, lane: usize) -> Instruction {
        let site = &self.job.program.sites[self.step];
        let mut instruction = Instruction::new(self.job.module(), &site.inst);
        if !site.operands.is_empty() {
            instruction.operands = site.operands.iter().map(|shown| self.show(shown, lane)).collect();
        }
        Instruction { result: site.result.as_ref().map(|shown| self.show(shown, lane)), ..instruction }
    }

    fn show(&self, shown: &Shown, lane: usize) -> String {
        let module = self.job.module();
        match shown {
            Shown::Data(ty, regs) if regs.len() > MAX_SHOWN => {
                Term::Large(module.types.count(*ty).unwrap_or(0)).to_string()
            }
            Shown::Data(ty, regs) => self.term(*ty, &mut &regs[..], lane).to_string(),
            Shown::Named(id) => named(module, *id),
            Shown::Literal(word) => word.to_string(),
            Shown::Pointer(variable, links) => {
                let is_anonymous = module.input.text(*variable).is_none();
                let mut text = named(module, *variable);
                for (position, &link) in links.iter().enumerate() {
                    _ = match link {
                        Link::Member(ty, index) => match self.member_name(ty, index) {
                            // The members of a block without a name stand alone in the source.
                            Some(name) if is_anonymous && position == 0 => {
                                text.clear();
                                text.write_str(&name)
                            }
                            name => write!(text, ".{}", name.unwrap_or(index.to_string())),
                        },
                        Link::Fixed(index) => write!(text, "[{}]", index as i32),
                        Link::Index(reg) => match self.registers[reg as usize].get(lane) {
                            Ok(index) => write!(text, "[{}]", index as i32),
                            Err(_) => write!(text, "[undef]"),
                        },
                    };
                }
                text
            }
        }
    }

    fn member_name(&self, ty: Id, index: u32) -> Option<String> {
        let mut names = self.job.module().input.binary.preamble_of(Opcode::MemberName);
        let name = read_string(&names.find(|words| words[1..3] == [ty, index])?[3..]);
        (!name.is_empty()).then(|| name.replace(char::is_control, "\u{fffd}"))
    }

    /// The value at the start of `regs`. Each call goes one type deeper.
    fn term(&self, ty: Id, regs: &mut &[Reg], lane: usize) -> Term {
        let types = &self.job.module().types;
        let address = matches!(types.get(ty).shape, Shape::Pointer(..)).then_some(Scalar::U64.into());
        let Some(ty) = types.get(ty).value.or(address) else {
            let members = (0..MAX_SHOWN as u32).map_while(|index| types.member(ty, index));
            return Term::Members(members.map(|member| self.term(member, regs, lane)).collect());
        };
        let own = regs.split_off(..ty.components()).unwrap_or_default();
        let value = Value::from_fn(ty, |index| {
            self.registers[own[index] as usize].get(lane).map_err(|origin| match origin.reason {
                Reason::Undefined(reason) => reason,
                _ => Undefined::Operand,
            })
        });
        match value.components().all(|component| component == Err(Undefined::Operand)) {
            true => Term::Undefined,
            false => Term::Value(Box::new(value)),
        }
    }
}
