//! Folds a toy IR of its own through the evaluators, under two float controls.

use floatfold::{Controls, Denorm, Op, Rounding, TypeError, Value, evaluate};

enum Node {
    Constant(Value),
    Input(&'static str),
    Call(Op, Vec<Node>),
}

impl Node {
    fn fold(self, controls: Controls) -> Result<Self, TypeError> {
        let Self::Call(op, operands) = self else { return Ok(self) };
        let operands =
            operands.into_iter().map(|operand| operand.fold(controls)).collect::<Result<Vec<_>, _>>()?;
        let constants = operands
            .iter()
            .map(|operand| if let Self::Constant(value) = operand { Some(*value) } else { None });
        if let Some(constants) = constants.collect::<Option<Vec<_>>>() {
            let result = evaluate(op, &constants, None, controls)?[0];
            // An undefined result has no bits, so its instruction stays.
            if result.bits().is_ok() {
                return Ok(Self::Constant(result));
            }
        }
        Ok(Self::Call(op, operands))
    }

    fn text(&self) -> String {
        match self {
            Self::Constant(value) => value.to_string(),
            Self::Input(name) => (*name).to_owned(),
            Self::Call(op, operands) => {
                format!("{op}({})", Vec::from_iter(operands.iter().map(Self::text)).join(", "))
            }
        }
    }
}

fn main() -> Result<(), TypeError> {
    let number = |value: f32| Node::Constant(value.into());
    // A third lies between two floats, and nearer to the upper one.
    for (rounding, bits) in [(Rounding::Rte, "0x3eaaaaab"), (Rounding::Rtz, "0x3eaaaaaa")] {
        let third = Node::Call(Op::FDiv, vec![number(1.0), number(3.0)]);
        let undefined = Node::Call(Op::FRem, vec![number(1.0), number(0.0)]);
        let program = Node::Call(Op::Fma, vec![Node::Input("x"), third, undefined]);
        let folded = program.fold(Controls::uniform(rounding, Denorm::Preserve))?.text();
        println!("{rounding}: {folded}");
        assert!(folded.starts_with(&format!("Fma(x, {bits} ")) && folded.contains(", FRem("));
    }
    Ok(())
}
