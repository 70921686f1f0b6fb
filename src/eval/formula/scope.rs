//! What the calls and literals of a user's formula mean.

use crate::eval::signature::Instance;
use crate::eval::{Op, TypeError};
use crate::formula::check::{Callee, Function, Literal, Scope};
use crate::formula::pattern::{Bindings, Pattern, ScalarKind, Size};
use crate::number::{Scalar, Type, UnknownName, Value};

/// What stands for `undef` while a formula is checked. No other literal of a formula has this form.
pub const UNDEFINED: Literal = Literal::WidthOf(ScalarKind::Exactly(Scalar::Bool));

/// The type that a pattern without variables stands for.
pub fn concrete(pattern: Pattern) -> Result<Type, String> {
    Bindings::default().resolve(pattern).ok_or_else(|| format!("`{pattern}` is not a type"))
}

/// The opcode that takes these operands, and the types that it reads them as: a scalar beside a vector serves
/// each component. A scalar `to` leaves the result's shape open.
pub fn instantiate(op: Op, operands: &[Type], to: Option<Type>) -> Result<(Instance, Vec<Type>), TypeError> {
    let attempt = |operands: Vec<Type>| {
        let with = |to| op.instantiate(operands.iter().copied(), to);
        let instance = with(to).or_else(|error| {
            let open = to.filter(|to| to.components() == 1).ok_or_else(|| error.clone())?;
            let shape = with(None).map_or(operands[0], |instance| instance.results[0]);
            with(Some(shape.with_scalar(open.scalar()))).map_err(|_| error)
        });
        instance.map(|instance| (instance, operands))
    };
    let patterns = op.row().forms[0].operands;
    let widen = |(ty, pattern): (&Type, &Pattern)| {
        let mut alike = operands.iter().zip(patterns).filter(|other| other.1.shape == pattern.shape);
        let vector = alike.find(|other| ty.components() == 1 && other.0.components() > 1);
        vector.map_or(*ty, |(vector, _)| vector.with_scalar(ty.scalar()))
    };
    attempt(operands.to_vec()).or_else(|error| match patterns.len() == operands.len() {
        true => attempt(operands.iter().zip(patterns).map(widen).collect()).map_err(|_| error),
        false => Err(error),
    })
}

/// Every opcode.
pub struct Opcodes;

impl Scope for Opcodes {
    fn functions(&self, name: &str) -> Result<Vec<Function<'_>>, String> {
        let (op, member) = name.split_once('.').map_or((name, None), |(op, member)| (op, Some(member)));
        let op: Op = op.parse().map_err(|error: UnknownName| error.to_string())?;
        let forms = op.row().forms;
        let member = match (member, forms[0].results.len()) {
            (None, 1) | (Some("0"), 2) => 0,
            (Some("1"), 2) => 1,
            (_, 1) => return Err(format!("{op} has one result, so nothing follows its name")),
            _ => return Err(format!("{op} has two results: write {op}.0 or {op}.1")),
        };
        let functions = forms.iter().map(|form| Function {
            callee: Callee::Row(op as u16, member),
            operands: form.operands,
            result: form.results[usize::from(member)],
            componentwise: form.componentwise,
        });
        Ok(functions.collect())
    }

    fn literal(&self, text: &str, kind: ScalarKind) -> Result<Literal, String> {
        let ScalarKind::Exactly(ty) = kind else { return Err(format!("`{text}` has no type here")) };
        // Signedness comes from the opcode, so an integer may be written either way.
        let twin = ty.with_sign(!ty.is_signed());
        let value =
            Value::parse(text, ty.into()).or_else(|error| Value::parse(text, twin.into()).map_err(|_| error));
        Ok(value.map_err(|error| error.to_string())?.component(0).map_or(UNDEFINED, Literal::Word))
    }

    fn shape(&self, callee: Callee, operands: &[Pattern], to: Pattern) -> Result<Option<[Size; 2]>, String> {
        let Callee::Row(index, member) = callee else { return Ok(None) };
        let operands = operands.iter().map(|&operand| concrete(operand)).collect::<Result<Vec<_>, _>>()?;
        let (op, to) = (Op::ALL[usize::from(index)], concrete(to)?);
        let is_column = |ty: &Type| ty.scalar().is_float() && ty.components() == 2;
        let to = match (op, &operands[..], to.components()) {
            // These could also make one vector, but float vectors of any other equal length are columns.
            (Op::CompositeConstruct, [a, b], 1) if is_column(a) && a == b => Type::new(a.scalar(), 2, 2),
            _ => Some(to),
        };
        let (instance, _) =
            instantiate(op, &operands, to.filter(|_| member == 0)).map_err(|error| error.to_string())?;
        Ok(Some(Pattern::from(instance.results[usize::from(member)]).shape))
    }
}
