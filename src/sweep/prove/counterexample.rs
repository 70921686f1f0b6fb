//! An input that breaks a rule, made as simple as it can be and shown step by step.

use std::fmt;

use super::rule::Rule;
use super::space::special_values;
use super::tester::Tester;
use crate::eval::direct::Direct;
use crate::eval::formula::Origin;
use crate::number::{Controls, Value, environment};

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
}

impl Counterexample {
    pub(super) fn new(rule: &Rule, tester: &mut Tester, controls: Controls, mut input: Vec<u64>) -> Self {
        while simplify(rule, tester, &mut input) {}
        let inputs: Vec<_> = input.into_iter().map(Ok).collect();
        let lanes = environment::with_defaults(|| rule.run(&mut Direct, &inputs, controls));
        Self {
            variables: rule.terms.values(&lanes, |origin| matches!(origin, Origin::Variable)),
            steps: rule.terms.values(&lanes, |origin| matches!(origin, Origin::Call(_))),
            left: rule.terms[rule.left].value(&lanes),
            right: rule.terms[rule.right].value(&lanes),
        }
    }
}

/// Gives one variable an earlier special value, or one bit fewer, if the rule then still breaks.
fn simplify(rule: &Rule, tester: &mut Tester, input: &mut [u64]) -> bool {
    rule.inputs.iter().enumerate().any(|(variable, &ty)| {
        let (bits, special) = (input[variable], special_values(ty));
        let simpler = special.into_iter().take_while(|&other| other != bits);
        let set_bits = (0..ty.width()).filter(|bit| bits >> bit & 1 == 1 && !special.contains(&bits));
        let found = simpler.chain(set_bits.map(|bit| bits ^ 1 << bit)).any(|candidate| {
            input[variable] = candidate;
            tester.is_broken_by(input)
        });
        if !found {
            input[variable] = bits;
        }
        found
    })
}

impl fmt::Display for Counterexample {
    /// One line for each variable, for each call, and for each side.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (text, value) in self.variables.iter().chain(&self.steps) {
            writeln!(f, "{text} = {value}")?;
        }
        write!(f, "left is {}, right is {}", self.left, self.right)
    }
}
