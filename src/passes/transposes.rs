//! Turns a square matrix that is transposed scalar by scalar into an `OpTranspose`. Slang loads matrices that way.

use arrayvec::ArrayVec;

use crate::eval::Op;
use crate::ir::{Code, Flags, Inst, Kind, Module, Operand, Position};

/// Changes the code in place, and leaves the scalars for the removal of dead code.
pub(super) fn make_transposes(module: &Module, code: &mut Code) {
    let mut uses = None;
    for matrix in 0..code.end() {
        let Some(rows) = rows(module, code, matrix) else { continue };
        let uses = uses.get_or_insert_with(|| count_uses(code));
        let columns = code.operands_at(matrix).iter().filter_map(|column| column.as_local());
        let is_spare = |at: Position| uses[at as usize] == 1 && !code[at].flags.intersects(Flags::IDENTITY);
        // Each column comes after all the rows, so any of them can give up its place.
        let Some(place) = columns.clone().max().filter(|_| columns.clone().all(is_spare)) else { continue };
        code[place] = Inst::new(code[matrix].kind, code[matrix].ty, code[place].location);
        code.set_operands(place, &rows);
        code[matrix].kind = Kind::Compute(Op::Transpose);
        code.set_operands(matrix, &[Operand::local(place)]);
    }
}

/// The vectors that are the rows of a matrix, if its columns are constructed of nothing but their components.
fn rows(module: &Module, code: &Code, matrix: Position) -> Option<ArrayVec<Operand, 4>> {
    let made_by = |op, value: Operand| {
        let inst = &code[value.as_local()?];
        (inst.kind == Kind::Compute(op)).then(|| (inst.ty, code.operands(inst)))
    };
    let (ty, columns) = made_by(Op::CompositeConstruct, Operand::local(matrix))?;
    let mut rows = ArrayVec::new();
    for (index, &column) in (0..).zip(columns) {
        let (column_type, scalars) = made_by(Op::CompositeConstruct, column)?;
        (scalars.len() == columns.len()).then_some(())?;
        for (row, &scalar) in scalars.iter().enumerate() {
            let &[vector, at] = made_by(Op::CompositeExtract, scalar)?.1 else { return None };
            if index == 0 {
                rows.try_push(vector).ok()?;
            }
            let is_row = rows[row] == vector && code[vector.as_local()?].ty == column_type;
            (is_row && at == Operand::literal(index)).then_some(())?;
        }
    }
    let is_matrix = module.types.get(ty).value.is_some() && !module.types.is_vector(ty);
    (is_matrix && module.types.get(ty).is_value).then_some(rows)
}

/// How often each result is used, up to 255.
fn count_uses(code: &Code) -> Vec<u8> {
    let mut uses = vec![0u8; code.insts.len()];
    for used in
        code.insts.iter().flat_map(|inst| code.operands(inst)).filter_map(|operand| operand.as_local())
    {
        uses[used as usize] = uses[used as usize].saturating_add(1);
    }
    uses
}
