//! Turns specialization constants into constants.

use ::spirv::Decoration;
use rustc_hash::FxHashMap;

use super::{Options, Spec, SpecKey, SpecValue};
use crate::number::{Scalar, Value};
use crate::spirv::{Error, Flags, Id, Module, Opcode, literal_words};

pub(super) fn specialize(module: &mut Module, options: &Options) -> Result<(), Error> {
    let mut chosen: FxHashMap<Id, u64> = FxHashMap::default();
    for spec in &options.spec {
        let found = match find(module, &spec.key) {
            Err(Error::AbsentConstant { .. }) if options.ignore_absent => continue,
            found => found?,
        };
        for id in found {
            let bits = bits(spec, scalar(module, id, &spec.key)?)?;
            if chosen.insert(id, bits).is_some_and(|earlier| earlier != bits) {
                return Err(Error::Option(format!("{} is given two different values", spec.key)));
            }
        }
    }
    if chosen.is_empty() && !options.freeze {
        return Ok(());
    }
    for index in 0..module.globals.len() {
        let inst = module.globals[index];
        let words = module.get(inst);
        let (ty, id) = (words.ty(), words.result());
        let opcode = match words.opcode() {
            Opcode::SpecConstant => Opcode::Constant,
            Opcode::SpecConstantTrue => Opcode::ConstantTrue,
            Opcode::SpecConstantFalse => Opcode::ConstantFalse,
            _ => continue,
        };
        match (chosen.get(&id), module.scalar_declared_by(module.def(ty))) {
            (Some(0), Some(Scalar::Bool)) => module.set_opcode(inst, Opcode::ConstantFalse),
            (Some(_), Some(Scalar::Bool)) => module.set_opcode(inst, Opcode::ConstantTrue),
            (Some(&bits), Some(scalar)) => {
                let operands = [&[ty, id], &literal_words(scalar, bits)[..]].concat();
                if operands.len() + 1 != words.len() {
                    return Err(module.invalid(inst, format!("its literal is not one of type {scalar}")));
                }
                module.overwrite(inst, Opcode::Constant, &operands);
            }
            _ if options.freeze => module.set_opcode(inst, opcode),
            _ => continue,
        }
        module.clear_flags(id, Flags::SPEC_ID);
        module.set_flags(
            id,
            if chosen.contains_key(&id) { Flags::SPECIALIZED | Flags::GIVEN } else { Flags::SPECIALIZED },
        );
    }
    Ok(())
}

fn is_specializable(module: &Module, id: Id) -> bool {
    matches!(
        module.def(id).opcode(),
        Opcode::SpecConstant | Opcode::SpecConstantTrue | Opcode::SpecConstantFalse
    )
}

/// The constants that a key stands for. Several may share a SpecId, and are then always set together.
fn find(module: &Module, key: &SpecKey) -> Result<Vec<Id>, Error> {
    let constants = module.decorated(Decoration::SpecId).filter(|&(id, _)| is_specializable(module, id));
    let constants: FxHashMap<Id, u32> = constants.collect();
    let mut spec_ids: Vec<u32> = match key {
        SpecKey::Id(spec_id) => vec![*spec_id],
        SpecKey::Name(name) => module
            .names()
            .filter(|(_, other)| other == name)
            .filter_map(|(id, _)| constants.get(&id).copied())
            .collect(),
    };
    spec_ids.dedup();
    if let [first, second, ..] = spec_ids[..] {
        return Err(Error::Option(format!(
            "{key} names both SpecId {first} and SpecId {second}; give the number"
        )));
    }
    let mut found: Vec<_> =
        constants.iter().filter(|(_, spec_id)| spec_ids.contains(spec_id)).map(|(&id, _)| id).collect();
    found.sort_unstable();
    if !found.is_empty() {
        return Ok(found);
    }
    let names: FxHashMap<_, _> = module.names().collect();
    let mut present: Vec<_> = constants.iter().map(|(id, spec_id)| (spec_id, names.get(id))).collect();
    present.sort_unstable();
    let describe = |(spec_id, name): &(&u32, Option<&String>)| match name {
        Some(name) => format!("{spec_id} ({})", name.escape_debug()),
        None => spec_id.to_string(),
    };
    let mut list: Vec<_> = present.iter().take(20).map(describe).collect();
    match present.len() {
        0 => list.push("none".to_owned()),
        21.. => list.push("and more".to_owned()),
        _ => {}
    }
    Err(Error::AbsentConstant { key: key.to_string(), present: list.join(", ") })
}

fn scalar(module: &Module, id: Id, key: &SpecKey) -> Result<Scalar, Error> {
    let scalar = module.scalar_declared_by(module.def(module.type_of(id)));
    scalar.ok_or_else(|| Error::Option(format!("{key} is not a boolean, an integer or an IEEE float")))
}

fn bits(spec: &Spec, ty: Scalar) -> Result<u64, Error> {
    let bits = match &spec.value {
        SpecValue::Bits(bits) if *bits > ty.mask() => Err(format!("{bits:#x} does not fit in {ty}")),
        SpecValue::Bits(bits) => Ok(*bits),
        SpecValue::Text(text) => match Value::parse(text, ty.into()) {
            Ok(value) => value.component(0).map_err(|_| format!("`{text}` is not a value of type {ty}")),
            Err(error) => Err(error.to_string()),
        },
    };
    bits.map_err(|cause| Error::Option(format!("specialization constant {}: {cause}", spec.key)))
}
