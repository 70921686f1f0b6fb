//! Runs the formulas that a row has besides its value.

use arrayvec::ArrayVec;

use crate::eval::Op;
use crate::eval::signature::TypeArguments;
use crate::eval::walk::{Interpretation, Walk};
use crate::formula::check::MAX_OPERANDS;
use crate::formula::form::Form;
use crate::formula::pattern::Bindings;
use crate::number::{Controls, Scalar, Type};

/// The lanes of a formula's value, from those of its operands laid end to end.
pub fn run_formula<R: Interpretation>(
    interpretation: &mut R,
    (form, bindings): (&Form, &Bindings),
    lanes: &[R::Lane],
    controls: Controls,
) -> ArrayVec<R::Lane, { Type::MAX_COMPONENTS }> {
    let (mut walk, mut start) = (Walk::new(interpretation, controls), 0);
    let mut operands = ArrayVec::<_, MAX_OPERANDS>::new();
    for ty in form.operands.iter().filter_map(|&pattern| bindings.resolve(pattern)) {
        operands.push(walk.build(ty, |_, index| lanes[start + index]));
        start += ty.components();
    }
    let value = walk.formula(form, bindings, &operands);
    (0..value.ty.components()).map(|index| walk.lane(value, index)).collect()
}

/// The type of each component of values that are laid end to end.
pub fn components(types: &[Type]) -> impl Iterator<Item = Scalar> + '_ {
    types.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar(), ty.components()))
}

/// What the type variables of a componentwise row stand for.
pub fn scalar_bindings(op: Op, types: TypeArguments) -> Bindings {
    let mut bindings = Bindings::default();
    for (&variable, ty) in op.row().forms[0].variables.iter().zip(types) {
        bindings.bind_kind(variable, ty);
    }
    bindings
}
