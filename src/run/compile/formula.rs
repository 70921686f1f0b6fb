//! Compiles a formula to the same steps as a function, so that both have the same ranges.

use super::builder::Builder;
use crate::eval::Formula;
use crate::eval::formula::Origin;
use crate::ir::{Flags, Inst, Kind};
use crate::number::environment;
use crate::run::Error;
use crate::run::program::{Input, Program, Reg, Step};
use crate::run::ranges::Ranging;

/// Each call has the decorations `flags`. The origin of a step's instruction is the index of its term.
pub(in crate::run) fn compile_formula(
    formula: &Formula,
    ranging: Ranging,
    flags: Flags,
) -> Result<Program, Error> {
    let ((terms, results), mut builder) = (formula.terms(), Builder::new(Some(ranging)));
    let mut regs = Vec::<Reg>::new();
    for (origin, term) in (0..).zip(terms.iter()) {
        let ty = term.ty.scalar();
        builder.inst = Inst { origin, flags, ..Inst::new(Kind::Removed, 0, 0) };
        match &term.origin {
            Origin::Variable => {
                regs.extend(term.lanes().map(|column| builder.input(ty, Input::Operand(column))))
            }
            Origin::Constant(bits) => regs.extend(term.lanes().map(|_| builder.constant(ty, *bits))),
            Origin::Undefined => regs.extend(term.lanes().map(|_| builder.undefined(ty))),
            Origin::Call(call) => {
                let components = call.operands.iter().flat_map(|&(operand, ty)| {
                    (0..ty.components()).map(move |index| terms[operand].lane(index))
                });
                let operands = Vec::from_iter(components.map(|lane| regs[lane]));
                let (types, results) =
                    (Vec::from_iter(call.operands.iter().map(|operand| operand.1)), &call.instance.results);
                let signature = (call.instance.op, &types[..], Some(results[0]));
                let all = environment::with_defaults(|| {
                    builder.compute(signature, ranging.rules.controls(), &operands)
                });
                regs.extend(
                    &all.map_err(Error::Input)?[call.member * results[0].components()..]
                        [..term.ty.components()],
                );
            }
        }
    }
    let results = results.iter().flat_map(|&term| &regs[terms[term].lanes()]);
    builder.push(Step::Results(results.copied().collect()), Vec::new());
    super::allocate::finish(&mut builder.program).map_err(|error| Error::Input(error.to_string()))?;
    Ok(builder.program)
}
