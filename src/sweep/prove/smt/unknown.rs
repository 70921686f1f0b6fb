//! Primitives as unknown functions, of which only some exact identities are known.
//!
//! Solvers are slow to compare two multipliers, but quick to see that equal operands give equal results. So
//! signs, the order of operands, and zero, one, infinity and NaN are dealt with first. What is left is an unknown
//! function of operands in a normal form, and two steps that differ only in those ways then call it alike.

use super::float::{Sort, arithmetic};
use super::{PrimitiveCall, Script, Unknown};
use crate::number::Rounding;
use crate::primitive::Primitive;
use crate::sweep::prove::symmetry::{Parity, mirrored, parity};

/// The most earlier calls that a call is compared with. To leave one out can only lose a proof.
const MAX_COMPARED: usize = 48;

/// A primitive on floats of one format, which rounds in one direction.
#[derive(Clone, Copy, PartialEq)]
struct Function {
    primitive: Primitive,
    sort: Sort,
    rounding: Rounding,
}

/// One use of an unknown function.
pub struct Call {
    function: Function,
    operands: Vec<String>,
    /// The predicate that it rounds in the mirrored direction.
    is_mirrored: String,
    result: String,
}

/// The operands of a product: their magnitudes in order, and predicates about it.
struct Factors {
    low: String,
    high: String,
    is_negative: String,
    is_nan: String,
}

/// The value of the first condition that holds, or else `otherwise`.
fn first_of<const N: usize>(cases: [(String, String); N], otherwise: &str) -> String {
    let opened = cases.iter().map(|(condition, value)| format!("(ite {condition} {value} "));
    String::from_iter(opened) + otherwise + &")".repeat(N)
}

fn negated_if(predicate: &str, term: &str) -> String {
    format!("(ite {predicate} (fp.neg {term}) {term})")
}

impl Script<'_> {
    /// The step as a call on its first operands.
    pub(super) fn unknown_function(&mut self, step: &PrimitiveCall, arity: usize) -> String {
        let function =
            Function { primitive: step.primitive, sort: Sort::of(step.result), rounding: step.rounding };
        let names = step.names();
        let [a, b, c] = names.each_ref().map(String::as_str);
        let (magnitude, is_negative) = (format!("(fp.abs {a})"), format!("(fp.isNegative {a})"));
        match (step.primitive, parity(step.primitive)) {
            (Primitive::Add, _) => self.sum(function, a, b),
            (Primitive::Multiply, _) => {
                let factors = self.factors(function.sort, a, b);
                self.product(function, &factors)
            }
            (Primitive::Divide, _) => self.quotient(function, a, b),
            (Primitive::FusedMultiplyAdd, _) => self.fused(function, a, b, c),
            (_, Some(parity)) => {
                let is_negative = if parity == Parity::Odd { &is_negative } else { "false" };
                let value = negated_if(is_negative, &self.call(function, &[&magnitude], is_negative));
                format!("(ite (fp.isNaN {a}) {a} {value})")
            }
            (_, None) => self.call(function, &[a, b, c][..arity], "false"),
        }
    }

    /// Gives a term a name.
    fn name(&mut self, sort: impl std::fmt::Display, term: String) -> String {
        let name = format!("t{}", self.lines.len());
        self.lines.push(format!("(define-fun {name} () {sort} {term})"));
        name
    }

    /// A new constant that equals the result of each earlier call on equal operands. This is Ackermann's
    /// reduction, with which Z3 is several times as fast as with declared functions.
    fn call(&mut self, function: Function, operands: &[&str], is_mirrored: &str) -> String {
        let Function { primitive, sort, rounding } = function;
        let [own, mirror] = [rounding, mirrored(rounding)].map(|rounding| {
            arithmetic(primitive, rounding, [0, 1, 2].map(|index| operands[index % operands.len()]))
        });
        if let Some((own, mirror)) = own.zip(mirror).filter(|_| self.unknown != Unknown::Arithmetic) {
            return self.name(sort, format!("(ite {is_mirrored} {mirror} {own})"));
        }
        let result = format!("u{}", self.calls.len());
        self.lines
            .push(format!("(declare-fun {result} () {sort}) ; {primitive:?} of {}", operands.join(", ")));
        let is_mirrored = if rounding == mirrored(rounding) { "false" } else { is_mirrored }.to_owned();
        for other in self.calls.iter().filter(|other| other.function == function).take(MAX_COMPARED) {
            let pairs = operands.iter().zip(&other.operands);
            let are_equal = String::from_iter(pairs.map(|(own, other)| format!(" (= {own} {other})")));
            let are_alike = format!("(and (= {is_mirrored} {}){are_equal})", other.is_mirrored);
            self.lines.push(format!("(assert (=> {are_alike} (= {result} {})))", other.result));
        }
        let operands = operands.iter().map(|&operand| operand.to_owned()).collect();
        self.calls.push(Call { function, operands, is_mirrored, result: result.clone() });
        result
    }

    /// A number whose sign is known, and whose magnitude is the function's value on `operands`.
    fn signed_call(&mut self, function: Function, operands: &[&str], is_negative: &str) -> String {
        let (value, zero) = (self.call(function, operands, is_negative), function.sort.constant("+zero"));
        let magnitude = self.name(function.sort, format!("(ite (fp.isNaN {value}) {zero} (fp.abs {value}))"));
        negated_if(is_negative, &magnitude)
    }

    /// Two operands in the order of their magnitudes.
    fn ordered(&mut self, sort: Sort, a: &str, b: &str) -> [String; 2] {
        let is_ordered = self.name("Bool", format!("(fp.leq (fp.abs {a}) (fp.abs {b}))"));
        [[a, b], [b, a]]
            .map(|[first, second]| self.name(sort, format!("(ite {is_ordered} {first} {second})")))
    }

    fn sum(&mut self, function: Function, a: &str, b: &str) -> String {
        let Function { sort, rounding, .. } = function;
        let ([small, large], cancels) = (self.ordered(sort, a, b), format!("(= {a} (fp.neg {b}))"));
        let is_negative = format!("(fp.isNegative {large})");
        let operands = [format!("(fp.abs {large})"), self.name(sort, negated_if(&is_negative, &small))];
        let is_nan = format!("(or (fp.isNaN {a}) (fp.isNaN {b}) (and {cancels} (fp.isInfinite {a})))");
        let exact = [
            (is_nan, sort.constant("NaN")),
            (cancels, sort.constant(if rounding == Rounding::Rtn { "-zero" } else { "+zero" })),
            (format!("(or (fp.isZero {small}) (fp.isInfinite {large}))"), large),
        ];
        first_of(exact, &self.signed_call(function, &[&operands[0], &operands[1]], &is_negative))
    }

    fn factors(&mut self, sort: Sort, a: &str, b: &str) -> Factors {
        let [low, high] = self.ordered(sort, a, b).map(|factor| format!("(fp.abs {factor})"));
        let is_nan =
            format!("(or (fp.isNaN {a}) (fp.isNaN {b}) (and (fp.isZero {low}) (fp.isInfinite {high})))");
        let is_negative = self.name("Bool", format!("(xor (fp.isNegative {a}) (fp.isNegative {b}))"));
        Factors { low, high, is_negative, is_nan }
    }

    fn product(&mut self, function: Function, factors: &Factors) -> String {
        let Factors { low, high, is_negative, .. } = factors;
        first_of(
            exact_products(function.sort, factors),
            &self.signed_call(function, &[low, high], is_negative),
        )
    }

    fn quotient(&mut self, function: Function, a: &str, b: &str) -> String {
        let (sort, [x, y]) = (function.sort, [a, b].map(|operand| format!("(fp.abs {operand})")));
        let is_negative = self.name("Bool", format!("(xor (fp.isNegative {a}) (fp.isNegative {b}))"));
        let signed = |term: &str| negated_if(&is_negative, term);
        let is_invalid = format!("(and (= {x} {y}) (or (fp.isZero {x}) (fp.isInfinite {x})))");
        let exact = [
            (format!("(or (fp.isNaN {a}) (fp.isNaN {b}) {is_invalid})"), sort.constant("NaN")),
            (format!("(or (fp.isZero {a}) (fp.isInfinite {b}))"), signed(&sort.constant("+zero"))),
            (format!("(or (fp.isInfinite {a}) (fp.isZero {b}))"), signed(&sort.constant("+oo"))),
            (format!("(= {y} {})", sort.one()), signed(&x)),
        ];
        first_of(exact, &self.signed_call(function, &[&x, &y], &is_negative))
    }

    /// Where the product needs no rounding, or nothing is added to it, fusing makes no difference.
    fn fused(&mut self, function: Function, a: &str, b: &str, c: &str) -> String {
        let (sort, factors) = (function.sort, self.factors(function.sort, a, b));
        let product = self.product(Function { primitive: Primitive::Multiply, ..function }, &factors);
        let product = self.name(sort, product);
        let is_exact = exact_products(sort, &factors).map(|case| case.0).join(" ");
        let exact = [
            (
                format!("(or {is_exact})"),
                self.sum(Function { primitive: Primitive::Add, ..function }, &product, c),
            ),
            (format!("(fp.isZero {c})"), product),
            (format!("(or (fp.isNaN {c}) (fp.isInfinite {c}))"), c.to_owned()),
        ];
        let low = self.name(sort, negated_if(&factors.is_negative, &factors.low));
        let value = self.call(function, &[&low, &factors.high, c], "false");
        first_of(exact, &format!("(ite (fp.isNaN {value}) {} {value})", sort.constant("+zero")))
    }
}

/// The cases in which a product is NaN or has the magnitude of a factor.
fn exact_products(sort: Sort, Factors { low, high, is_negative, is_nan }: &Factors) -> [(String, String); 3] {
    [
        (is_nan.clone(), sort.constant("NaN")),
        (format!("(or (fp.isZero {low}) (= {high} {}))", sort.one()), negated_if(is_negative, low)),
        (format!("(or (fp.isInfinite {high}) (= {low} {}))", sort.one()), negated_if(is_negative, high)),
    ]
}
