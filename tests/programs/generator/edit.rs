//! Changes to a compiled module that GLSL cannot spell.

use spirv::{Decoration, FunctionControl, Op, StorageClass};

/// Each instruction's opcode and words.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = &module[5..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        Some((Op::from_u32(first & 0xffff), rest.split_off(..(first >> 16) as usize)?))
    })
}

/// Puts words before the first instruction with an opcode.
fn insert_before(module: &[u32], first: Op, new: impl Iterator<Item = u32>) -> Vec<u32> {
    let before = instructions(module).take_while(|&(op, _)| op != Some(first));
    let (head, tail) = module.split_at(5 + before.map(|(_, words)| words.len()).sum::<usize>());
    head.iter().copied().chain(new).chain(tail.iter().copied()).collect()
}

/// Decorates all float arithmetic. GLSL's `precise` would miss what only feeds a condition.
pub fn forbid_contraction(module: &[u32]) -> Vec<u32> {
    let is_arithmetic = |op| matches!(op, Some(Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar));
    let decorations = instructions(module)
        .filter(|&(op, _)| is_arithmetic(op))
        .flat_map(|(_, words)| [3 << 16 | Op::Decorate as u32, words[2], Decoration::NoContraction as u32]);
    insert_before(module, Op::Decorate, decorations)
}

/// Marks about every fifth function `DontInline`.
pub fn forbid_some_inlining(module: &[u32]) -> Vec<u32> {
    let mut edited = module[..5].to_vec();
    for (op, words) in instructions(module) {
        let start = edited.len();
        edited.extend(words);
        if op == Some(Op::Function) && words[2] % 5 == 0 {
            edited[start + 3] |= FunctionControl::DONT_INLINE.bits();
        }
    }
    edited
}

/// Turns the stores of constants with which glslang starts `main` into initializers of the private variables.
pub fn use_initializers(module: &[u32]) -> Vec<u32> {
    let declarations = || instructions(module).take_while(|&(op, _)| op != Some(Op::Function));
    let declaration = |id, ops: &[Op]| {
        declarations().find(|(op, words)| op.is_some_and(|op| ops.contains(&op)) && words[2] == id)
    };
    let constants =
        [Op::Constant, Op::ConstantComposite, Op::ConstantTrue, Op::ConstantFalse, Op::SpecConstant];
    let (mut moved, mut variables) = (Vec::new(), Vec::new());
    let main = instructions(module).skip(declarations().count());
    for (_, store) in
        main.take_while(|&(op, _)| op != Some(Op::Load)).filter(|&(op, _)| op == Some(Op::Store))
    {
        if let Some((_, variable @ &[first, ty, id, class])) = declaration(store[1], &[Op::Variable])
            && class == StorageClass::Private as u32
            && declaration(store[2], &constants).is_some()
        {
            moved.extend([variable.as_ptr(), store.as_ptr()]);
            variables.extend([first + (1 << 16), ty, id, class, store[2]]);
        }
    }
    let kept = instructions(module).filter(|(_, words)| !moved.contains(&words.as_ptr()));
    let kept = Vec::from_iter(module[..5].iter().chain(kept.flat_map(|(_, words)| words)).copied());
    insert_before(&kept, Op::Function, variables.into_iter())
}
