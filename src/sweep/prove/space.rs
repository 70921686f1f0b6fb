//! The inputs on which a rule is tried.

use super::notable::{as_type, surround};
use super::rule::Rule;
use crate::sweep::space::{EXHAUSTIVE_BITS, SAMPLE_BITS};
pub use crate::sweep::space::{MAX_BITS, Space, special_values};

impl Space {
    /// What is tried after the special values, and whether that is every input. A sample has each narrow
    /// variable in full against a grid of the others, random inputs, and then the rule's notable values.
    /// Journals know a space by its place here, so new ones go last.
    pub fn plan(rule: &Rule, exhaustive: bool) -> (Vec<Self>, bool) {
        let types = &rule.inputs[..];
        let whole = Self::whole(types);
        if exhaustive || whole.bits <= EXHAUSTIVE_BITS {
            return (vec![whole], true);
        }
        let narrow = (0..types.len()).filter(|&index| types[index].width() <= 16);
        let mut spaces: Vec<_> = narrow
            .map(|full| Self::grid(types, |index| index == full, 10 / (types.len() as u32 - 1)))
            .collect();
        spaces.push(Self::random(types, SAMPLE_BITS));
        spaces.extend(Self::notable(rule));
        (spaces, false)
    }

    /// The rule's constants in all variables at once, alone and then with their neighbours and special values.
    /// Then, for each variable, those and the ties against special and against random values of the others.
    fn notable(rule: &Rule) -> Vec<Self> {
        let types = &rule.inputs[..];
        let (constants, ties) = (Vec::from_iter(types.iter().map(|&ty| rule.constants(ty))), rule.ties());
        let near = |index: usize| surround(&constants[index], types[index], 2);
        let special = |index: usize, count: usize| special_values(types[index])[..count.min(32)].to_vec();
        let listed =
            |list: &dyn Fn(usize) -> Vec<u64>| Self::listed(types, (0..types.len()).map(list).collect());

        let mut spaces = Vec::new();
        if constants.iter().any(|constants| !constants.is_empty()) {
            spaces.push(listed(&|index| [&constants[index][..], &[0]].concat()));
            spaces.push(listed(&|index| [near(index), special(index, 32)].concat()));
        }
        for (variable, &ty) in types.iter().enumerate() {
            let values = [near(variable), surround(&as_type(&ties, ty), ty, 1)].concat();
            if values.is_empty() {
                continue;
            }
            let own_bits = values.len().next_power_of_two().ilog2();
            let others = 1 << (SAMPLE_BITS.saturating_sub(own_bits) / (types.len() as u32 - 1).max(1));
            spaces.push(listed(&|index| {
                if index == variable { values.clone() } else { special(index, others) }
            }));
            spaces.push(Self::random(types, own_bits.max(20)).with_listed(variable, values));
        }
        spaces
    }
}
