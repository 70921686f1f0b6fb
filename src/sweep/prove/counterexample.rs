//! An input that breaks a rule, made as simple as it can be and shown step by step.

use std::fmt;

use super::rule::Rule;
use super::space::special_values;
use crate::eval::direct::Direct;
use crate::eval::formula::Origin;
use crate::number::{Component, Controls, Scalar, Value, environment};

/// An input that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// Each variable's name and value.
    pub variables: Vec<(String, Value)>,
    /// Each call's text and value, operands first.
    pub steps: Vec<(String, Value)>,
    /// The value of the left side.
    pub left: Value,
    /// The value of the right side.
    pub right: Value,
    /// Whether `right` and the right side's steps are what a driver may give, and the left side forbids.
    /// Otherwise all values are floatfold's own.
    pub is_new_freedom: bool,
}

impl Counterexample {
    pub(super) fn new(rule: &Rule, controls: Controls, input: &[u64]) -> Self {
        let inputs: Vec<_> = input.iter().copied().map(Ok).collect();
        let lanes = environment::with_defaults(|| rule.run(&mut Direct, &inputs, controls));
        Self {
            variables: rule.terms.values(&lanes, |origin| matches!(origin, Origin::Variable)),
            steps: rule.terms.values(&lanes, |origin| matches!(origin, Origin::Call(_))),
            left: rule.terms[rule.left].value(&lanes),
            right: rule.terms[rule.right].value(&lanes),
            is_new_freedom: false,
        }
    }

    /// The same input, with only the right side's calls, as one execution on a driver has them.
    pub(super) fn with_right(self, rule: &Rule, calls: &[usize], lanes: &[Component]) -> Self {
        let steps =
            calls.iter().map(|&term| (rule.terms[term].label(), rule.terms[term].value(lanes))).collect();
        Self { steps, right: rule.terms[rule.right].value(lanes), is_new_freedom: true, ..self }
    }
}

/// Gives each variable an earlier special value, or fewer bits, as long as the rule still breaks.
pub fn simplify(rule: &Rule, input: &mut [u64], mut is_broken: impl FnMut(&[u64]) -> bool) {
    let mut step = |(variable, &ty): (usize, &Scalar)| {
        let (bits, special) = (input[variable], special_values(ty));
        let simpler = special.into_iter().take_while(|&other| other != bits);
        let set_bits = (0..ty.width()).filter(|bit| bits >> bit & 1 == 1 && !special.contains(&bits));
        let found = simpler.chain(set_bits.map(|bit| bits ^ 1 << bit)).any(|candidate| {
            input[variable] = candidate;
            is_broken(input)
        });
        if !found {
            input[variable] = bits;
        }
        found
    };
    while rule.inputs.iter().enumerate().any(&mut step) {}
}

impl fmt::Display for Counterexample {
    /// One line for each variable, for each call, and for the two sides.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { variables, steps, left, right, is_new_freedom } = self;
        variables.iter().try_for_each(|(name, value)| writeln!(f, "{name} = {value}"))?;
        let is = if *is_new_freedom { "may be" } else { "=" };
        steps.iter().try_for_each(|(text, value)| writeln!(f, "{text} {is} {value}"))?;
        match is_new_freedom {
            true => write!(f, "left is {left}; on a driver, right may be {right}, which left may not"),
            false => write!(f, "left is {left}, right is {right}"),
        }
    }
}
