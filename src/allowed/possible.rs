//! The results of one instruction as a proof needs them: either only real ones, or all that may be real.

use super::formula::{run_formula, scalar_bindings};
use super::judge::admits;
use super::permissions::Permissions;
use super::scalar::ScalarRule;
use super::{Allowed, Freedom, Judge};
use crate::eval::direct::Direct;
use crate::eval::lanes::padded;
use crate::eval::signature::TypeArguments;
use crate::eval::walk::Interpretation;
use crate::eval::{Op, evaluate};
use crate::formula::form::ControlPolicy;
use crate::formula::precision::Precision;
use crate::number::{Component, Controls, Scalar, Type, Undefined, Value};

/// On which side a set may be wrong.
#[derive(Clone, Copy, PartialEq)]
pub enum Estimate {
    /// A driver may really give each member.
    Under,
    /// It has all that a driver may give.
    Over,
}

/// The values of one result.
pub enum Possible {
    Listed(Vec<Value>),
    /// Any choice of a member from the set of each component, or of each field of a packed result.
    Sets(Type, Vec<Allowed>),
}

impl Op {
    /// Whether it hands on its operands' bits, even those of a NaN.
    pub(crate) fn keeps_bits(self) -> bool {
        self.is_move()
            || self.row().controls == ControlPolicy::Ignored
                && self.row().allowed.precision == Precision::Exact
    }
}

impl Judge {
    /// The values of the result with this index, where a flushed zero keeps its sign. `controls` are floatfold's own.
    pub(crate) fn possible(
        &self,
        operands: &[Value],
        member: usize,
        estimate: Estimate,
        controls: Controls,
    ) -> Possible {
        let (op, types) = (self.op(), &self.signature().results);
        let lenient = estimate == Estimate::Over && !op.keeps_bits();
        let mut permissions = self.permissions.strict();
        (permissions.lenient, permissions.distributes) = (lenient, lenient);
        let mut sets = self.allowed_under(operands, &permissions);
        if types.len() > 1 {
            sets = sets.chunks(types[0].components()).nth(member).unwrap_or_default().to_vec();
        }
        let is_real = |set: &Allowed| {
            set.freedom().is_none_or(|why| {
                matches!(why, Freedom::Undefined(_) | Freedom::Maintenance8 | Freedom::OutsideDomain)
            })
        };
        let is_packed = op.row().allowed.fields.is_some();
        let is_sharp = !op.row().allowed.precision.has_formula()
            && sets.iter().all(|set| if is_packed { set.freedom().is_none() } else { is_real(set) });
        if estimate == Estimate::Over || is_sharp {
            return Possible::Sets(types[member], sets);
        }
        let own = evaluate(op, operands, Some(types[0]), controls).map(|results| results[member]);
        let mut values = Vec::from_iter(own);
        for value in self.by_formula(operands, &permissions.without_flushing()) {
            if !values.contains(&value)
                && sets.iter().zip(value.components()).all(|(set, part)| admits(set, part))
            {
                values.push(value);
            }
        }
        Possible::Listed(values)
    }

    /// Some results of the inherited formulas, with each step at one end of its own range. The row's set comes
    /// from interval arithmetic, so its ends may be out of reach.
    fn by_formula(&self, operands: &[Value], permissions: &Permissions) -> Vec<Value> {
        let (instance, ty) = (&self.instruction.instance, self.signature().results[0]);
        if !instance.op.row().allowed.precision.has_formula() || !instance.is_first_form() {
            return Vec::new();
        }
        let mut values = Vec::new();
        for form in instance.op.row().allowed.inherits {
            for ends in [0, !0, 0x5555_5555, 0xaaaa_aaaa, 0x3333_3333, 0xcccc_cccc] {
                let run = |lanes: Vec<Component>| {
                    run_formula(
                        &mut Extremes { permissions, ends },
                        (form, &instance.bindings),
                        &lanes,
                        Controls::default(),
                    )
                };
                let components = if instance.form.componentwise {
                    let at = |index| operands.iter().map(|operand| operand.component(index)).collect();
                    (0..ty.components()).map(|index| run(at(index))[0]).collect()
                } else {
                    run(operands.iter().flat_map(Value::components).collect())
                };
                values.extend(Some(Value::from_fn(ty, |index| components[index])).filter(Value::is_defined));
            }
        }
        values
    }
}

impl Possible {
    /// Its members, or some of them from the ends of its ranges if there are more than `limit`. Also says whether
    /// these are all. A component that may be anything is undefined, unless the estimate needs real values.
    pub fn members(&self, limit: usize, estimate: Estimate) -> (Vec<Value>, bool) {
        let (ty, sets) = match self {
            Self::Listed(values) => return (values.clone(), true),
            Self::Sets(ty, sets) => (*ty, sets),
        };
        let (mut rows, mut is_whole) = (vec![Vec::new()], true);
        for set in sets {
            let mut parts = match set.freedom() {
                Some(Freedom::OutsideDomain) if estimate == Estimate::Under => {
                    vec![Ok(0), Ok(set.ty().mask() >> 2), Ok(set.ty().mask() >> 1)]
                }
                Some(Freedom::Undefined(reason)) => vec![Err(reason)],
                Some(_) => vec![Err(Undefined::Operand)],
                None => set.members().take(limit + 1).map(Ok).collect(),
            };
            if parts.len() > limit {
                (parts, is_whole) =
                    (set.ranges().flat_map(|range| [Ok(*range.start()), Ok(*range.end())]).collect(), false);
            }
            let longer =
                rows.iter().flat_map(|row| parts.iter().map(move |&part| [&row[..], &[part]].concat()));
            rows = longer.take(limit + 1).collect();
            is_whole &= rows.len() <= limit;
        }
        let value = |parts: Vec<Component>| {
            let width = ty.scalar().width() / parts.len() as u32;
            let packed = || parts.iter().rev().try_fold(0, |word, part| Ok(word << width | (*part)?));
            Value::from_fn(ty, |index| if parts.len() == ty.components() { parts[index] } else { packed() })
        };
        (rows.into_iter().map(value).collect(), is_whole)
    }

    /// Whether it has a member each of whose components `fits`. Of a range, only the bits in `probes` are tried.
    pub fn has(
        &self,
        estimate: Estimate,
        probes: impl Fn(usize) -> Vec<u64>,
        fits: impl Fn(usize, Component) -> bool,
    ) -> bool {
        let (ty, sets) = match self {
            Self::Listed(values) => {
                return values
                    .iter()
                    .any(|value| value.components().enumerate().all(|(index, part)| fits(index, part)));
            }
            Self::Sets(ty, sets) => (*ty, sets),
        };
        let is_poison = |set: &Allowed| {
            set.freedom().is_some_and(|why| estimate == Estimate::Over || why != Freedom::OutsideDomain)
        };
        sets.chunks(sets.len() / ty.components()).enumerate().all(|(index, fields)| {
            let width = ty.scalar().width() / fields.len() as u32;
            let holds = |bits: u64| {
                (0..).zip(fields).all(|(at, set)| set.contains(bits >> (at * width) & set.ty().mask()))
            };
            fields.iter().any(is_poison) && fits(index, Err(Undefined::Operand))
                || probes(index).into_iter().any(|bits| holds(bits) && fits(index, Ok(bits)))
        })
    }
}

/// Each step gives the least or the greatest of its results, as the bits of `ends` say in turn.
struct Extremes<'a> {
    permissions: &'a Permissions,
    ends: u32,
}

impl Interpretation for Extremes<'_> {
    type Lane = Component;

    fn constant(&mut self, _: Scalar, bits: u64) -> Component {
        Ok(bits)
    }

    fn known(&self, lane: Component) -> Option<u64> {
        lane.ok()
    }

    fn call(
        &mut self,
        op: Op,
        types: TypeArguments,
        operands: &[Component],
        controls: Controls,
    ) -> [Component; 2] {
        let facts = &op.row().allowed;
        if facts.precision.has_formula() {
            return [run_formula(self, (&facts.inherits[0], &scalar_bindings(op, types)), operands, controls)
                [0]; 2];
        }
        self.ends = self.ends.rotate_right(1);
        let end = operands.iter().copied().collect::<Result<Vec<_>, _>>().and_then(|words| {
            let set = ScalarRule::new(op, types, 0, self.permissions).allowed(padded(&words));
            let mut ends = set.ranges().flat_map(|range| [*range.start(), *range.end()]);
            if self.ends & 1 == 0 { ends.next() } else { ends.last() }.ok_or(Undefined::Operand)
        });
        [end; 2]
    }

    fn undefine(&mut self, lane: Component, condition: Component, reason: Undefined) -> Component {
        Direct.undefine(lane, condition, reason)
    }
}
