//! Turns specialization constants into constants, and evaluates the declarations that depend on them.

use ::spirv::Decoration;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evaluate::{Left, evaluate};
use super::notes::Describer;
use super::sizes::Sizes;
use super::{Note, Spec, SpecKey, SpecValue};
use crate::eval::Op;
use crate::ir::{Constant, Flags, Kind, Module, Operand, Position};
use crate::number::{Scalar, Undefined, Value};
use crate::spirv::{Error, Id, Opcode, read_literal};

/// A module's specialization constants, by what names them.
#[derive(Debug, Default)]
pub(super) struct SpecConstants {
    /// Several may share a SpecId, and are then always set together.
    pub by_spec_id: FxHashMap<u32, Vec<Id>>,
    by_name: FxHashMap<String, Vec<u32>>,
    /// The declarations that depend on any of them.
    dependent: Vec<Position>,
}

/// The bits that the caller has chosen, by id.
pub(super) type Chosen = FxHashMap<Id, u64>;

fn is_specializable(module: &Module, id: Id) -> bool {
    use Opcode::*;
    matches!(module.input.binary.definition(id).opcode(), SpecConstant | SpecConstantTrue | SpecConstantFalse)
}

impl SpecConstants {
    pub fn new(module: &Module) -> Self {
        let binary = &module.input.binary;
        let spec_ids: FxHashMap<_, _> =
            binary.decorated(Decoration::SpecId).filter(|found| is_specializable(module, found.0)).collect();
        let dependent = (0..module.globals.end()).filter(|&position| {
            let inst = &module.globals[position];
            inst.flags.contains(Flags::DEPENDENT)
                || inst.kind != Kind::Variable && module.is_dependent(Operand::global(inst.ty))
        });
        let mut all = Self { dependent: dependent.collect(), ..Self::default() };
        for id in all.dependent.iter().map(|&position| module.globals[position].origin) {
            spec_ids.get(&id).inspect(|&&spec_id| all.by_spec_id.entry(spec_id).or_default().push(id));
        }
        for words in binary.preamble_of(Opcode::Name) {
            if let Some(&spec_id) = spec_ids.get(&words[1]) {
                all.by_name.entry(crate::spirv::read_string(&words[2..])).or_default().push(spec_id);
            }
        }
        all
    }

    /// Checks values against their constants' types.
    pub fn choose(&self, module: &Module, specs: &[Spec], ignore_absent: bool) -> Result<Chosen, Error> {
        let mut chosen = Chosen::default();
        for spec in specs {
            let ids = match self.find(&spec.key)? {
                Some(ids) => ids,
                None if ignore_absent => continue,
                None => return Err(self.absent(&spec.key)),
            };
            for &id in ids {
                let ty = module.types.scalar(module.input.binary.definition(id).ty());
                let ty = ty.ok_or_else(|| {
                    Error::Option(format!("{} has a type that floatfold does not know", spec.key))
                })?;
                let bits = spec.value.bits(ty).map_err(|cause| Error::Value {
                    key: format!("specialization constant {}", spec.key),
                    cause,
                })?;
                if chosen.insert(id, bits).is_some_and(|earlier| earlier != bits) {
                    return Err(Error::Option(format!("{} is given two different values", spec.key)));
                }
            }
        }
        Ok(chosen)
    }

    pub fn find(&self, key: &SpecKey) -> Result<Option<&Vec<Id>>, Error> {
        let spec_id = match key {
            SpecKey::Id(spec_id) => *spec_id,
            SpecKey::Name(name) => match self.by_name.get(name).map(Vec::as_slice) {
                Some([first, rest @ ..]) => match rest.iter().find(|&other| other != first) {
                    Some(second) => {
                        return Err(Error::Option(format!(
                            "{key} names both SpecId {first} and SpecId {second}; give the number"
                        )));
                    }
                    None => *first,
                },
                _ => return Ok(None),
            },
        };
        Ok(self.by_spec_id.get(&spec_id))
    }

    fn absent(&self, key: &SpecKey) -> Error {
        let names: FxHashMap<_, _> =
            self.by_name.iter().flat_map(|(name, ids)| ids.iter().map(move |id| (id, name))).collect();
        let mut present = Vec::from_iter(
            self.by_spec_id.keys().map(|spec_id| (*spec_id, names.get(spec_id).map(|&name| name.clone()))),
        );
        present.sort_unstable();
        Error::AbsentConstant { key: key.to_string(), present }
    }
}

impl SpecValue {
    fn bits(&self, ty: Scalar) -> Result<u64, String> {
        match self {
            Self::Bits(bits) if *bits > ty.mask() => Err(format!("{bits:#x} does not fit in {ty}")),
            Self::Bits(bits) => Ok(*bits),
            Self::Text(text) => match Value::parse(text, ty.into()) {
                Ok(value) => value.component(0).map_err(|_| format!("`{text}` is not a value of type {ty}")),
                Err(error) => Err(error.to_string()),
            },
            Self::Typed(found, _) if found.signless() != ty.signless() => {
                Err(format!("it has type {ty}, and was given a {found}"))
            }
            Self::Typed(_, bits) => Self::Bits(*bits).bits(ty),
            Self::Bytes(bytes) => match (ty, &bytes[..]) {
                (Scalar::Bool, &[a, b, c, d]) => Ok((u32::from_ne_bytes([a, b, c, d]) != 0).into()),
                (Scalar::Bool, _) => Err(format!(
                    "a boolean takes the 4 bytes of a VkBool32, and it was given {}",
                    bytes.len()
                )),
                _ if bytes.len() != ty.size() => {
                    Err(format!("{ty} takes {} bytes, and it was given {}", ty.size(), bytes.len()))
                }
                _ => {
                    let mut word = [0; 8];
                    let start = if cfg!(target_endian = "big") { 8 - bytes.len() } else { 0 };
                    word[start..][..bytes.len()].copy_from_slice(bytes);
                    Ok(u64::from_ne_bytes(word) & ty.mask())
                }
            },
        }
    }
}

/// The default of a specialization constant, if its type is known.
pub(super) fn default_bits(module: &Module, id: Id) -> Option<u64> {
    let words = module.input.binary.definition(id);
    match words.opcode() {
        Opcode::SpecConstant => read_literal(module.types.scalar(words.ty())?, &words[3..]),
        opcode => Some((opcode == Opcode::SpecConstantTrue).into()),
    }
}

/// Evaluates the constants that are made of other constants, before any is specialized.
pub(super) fn evaluate_globals(
    module: &mut Module,
    mut notes: Option<&mut Vec<Note>>,
) -> Result<Sizes, Error> {
    let mut sizes = Sizes::default();
    for position in 0..module.globals.end() {
        settle(module, &mut sizes, position, &mut notes)?;
    }
    Ok(sizes)
}

/// Fixes the chosen constants, with `freeze` the others too, and evaluates what depends on them.
pub(super) fn specialize(
    module: &mut Module,
    sizes: &mut Sizes,
    (constants, chosen, freeze): (&SpecConstants, &Chosen, bool),
    mut notes: Option<&mut Vec<Note>>,
) -> Result<(), Error> {
    for &position in constants.dependent.iter().filter(|_| freeze || !chosen.is_empty()) {
        let inst = module.globals[position];
        if matches!(inst.kind, Kind::Other(..)) && is_specializable(module, inst.origin) {
            let given = chosen.get(&inst.origin).copied();
            if given.is_none() && !freeze {
                continue;
            }
            match given.or_else(|| default_bits(module, inst.origin)) {
                Some(bits) => {
                    let value = module.constants.scalar(inst.ty, bits);
                    module.fix(inst.origin, value);
                }
                None => {
                    module.globals[position].kind =
                        Kind::Other(Opcode::Constant as u16, crate::ir::Effect::None)
                }
            }
            let given = if given.is_some() { Flags::GIVEN } else { Flags::empty() };
            module.globals[position].flags |= Flags::FIXED | Flags::SPECIALIZED | given;
        } else if !inst.flags.contains(Flags::FIXED) {
            let flags = |operand: &Operand| Some(module.globals[module.global(operand.as_global()?)?].flags);
            let inherited = module
                .globals
                .operands(&inst)
                .iter()
                .chain([&Operand::global(inst.ty)])
                .filter_map(flags)
                .fold(Flags::empty(), |all, flags| all | flags);
            if inherited.contains(Flags::SPECIALIZED) {
                module.globals[position].flags |= inherited & (Flags::SPECIALIZED | Flags::GIVEN);
                settle(module, sizes, position, &mut notes)?;
            }
        }
    }
    sizes.check_declarations(module)
}

/// Brings one declaration up to date with the constants that it uses.
fn settle(
    module: &mut Module,
    sizes: &mut Sizes,
    position: Position,
    notes: &mut Option<&mut Vec<Note>>,
) -> Result<(), Error> {
    let inst = module.globals[position];
    match inst.kind {
        Kind::Compute(_) | Kind::Replicate => {}
        Kind::Other(..) if inst.ty == 0 && inst.origin != 0 => return sizes.settle_type(module, position),
        // The size of its type may have become known.
        Kind::Other(opcode, _) => {
            module.fix_filler(opcode, inst.ty, inst.origin);
            return Ok(());
        }
        _ => return Ok(()),
    }
    let declared = module.globals.operands(&inst);
    let operands = SmallVec::<[_; 4]>::from_iter(
        declared.iter().map(|operand| operand.as_global().map_or(*operand, |id| sizes.value(module, id))),
    );
    let is_plain =
        declared.iter().filter_map(|operand| operand.as_global()).all(|id| !module.is_specializable(id));
    let input = module.input.clone();
    if sizes.is_resized(inst.ty)
        || operands.iter().any(|&operand| sizes.is_resized(module.type_of(&module.globals, operand)))
    {
        sizes.check_constant(module, position)?;
    }
    let is_composite = matches!(inst.kind, Kind::Compute(Op::CompositeConstruct) | Kind::Replicate);
    let outcome = match (inst.kind, &operands[..]) {
        _ if operands.iter().all(|operand| operand.as_global().is_none()) => {
            evaluate(module, &input.controls, &inst, &operands, 0).and_then(|evaluated| {
                evaluated
                    .reason
                    .filter(|_| !is_composite)
                    .map_or(Ok(evaluated.value), |reason| Err(Left::Undefined(reason)))
            })
        }
        _ => partly_known(module, sizes, inst.kind, &operands),
    };
    match outcome {
        Ok(value) if module.types.get(inst.ty).is_value || !inst.flags.contains(Flags::DEPENDENT) => {
            module.fix(inst.origin, value);
            if let (Some(notes), false) = (notes, is_composite) {
                notes.push(Describer { module, code: &module.globals, modes: &input.controls }.fold(
                    &inst,
                    &operands,
                    value.into(),
                    None,
                ));
            }
        }
        Ok(value) => {
            sizes.only_storable(inst.origin, value);
            return Ok(());
        }
        Err(Left::Undefined(reason)) => {
            sizes.undefined(inst.origin, reason);
            return Ok(());
        }
        Err(_) if is_composite && is_plain => {}
        Err(_) => return Ok(()),
    }
    module.globals[position].flags |=
        if inst.flags.contains(Flags::DEPENDENT) { Flags::FIXED } else { Flags::empty() };
    Ok(())
}

/// A select needs only the side that it takes, and an extract only its member.
fn partly_known(
    module: &mut Module,
    sizes: &Sizes,
    kind: Kind,
    operands: &[Operand],
) -> Result<Constant, Left> {
    let undefined =
        |operands: &[Operand]| operands.iter().find_map(|operand| sizes.reason(operand.as_global()?));
    let needed = match (kind, operands) {
        (Kind::Compute(Op::Select), &[condition, a, b]) => {
            module.constants.bits(condition).map_or(condition, |bit| if bit == 0 { b } else { a })
        }
        (Kind::Compute(Op::CompositeExtract), &[whole, ref path @ ..]) => {
            let member = |whole: Operand, index: &Operand| {
                let index = index.as_literal()?;
                match module.definition(&module.globals, whole) {
                    Some((inst, members)) if inst.kind == Kind::Compute(Op::CompositeConstruct) => {
                        let member = *members.get(index as usize)?;
                        Some(member.as_global().map_or(member, |id| module.resolve(id)))
                    }
                    _ => {
                        module.constants.member(&module.types, whole.as_constant()?, index).map(Operand::from)
                    }
                }
            };
            path.iter().try_fold(whole, member).unwrap_or(whole)
        }
        _ => return Err(undefined(operands).map_or(Left::Unsupported, Left::Undefined)),
    };
    match needed.as_constant() {
        Some(value)
            if module.constants.is_defined(value)
                && (kind != Kind::Compute(Op::Select)
                    || needed != operands[0]
                    || module.constants.bits(needed).is_some()) =>
        {
            Ok(value)
        }
        Some(value) if !module.constants.is_defined(value) => Err(Left::Undefined(Undefined::Operand)),
        _ => Err(undefined(&[needed]).map_or(Left::Unsupported, Left::Undefined)),
    }
}
