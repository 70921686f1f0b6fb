//! Users' formulas: calls of opcodes over variables, checked once and then run on values or over slices.

mod names;
mod scope;
mod terms;

use std::{fmt, str::FromStr};

pub(crate) use names::Names;
pub use names::Variable;
pub(crate) use terms::{Origin, Terms};
#[cfg(feature = "sweep")]
pub(crate) use {scope::concrete, terms::Call};

use super::direct::Direct;
use super::record::Recorder;
use super::{Batch, Op, Signature, TypeError};
use crate::formula::check::{Checker, MAX_OPERANDS};
use crate::formula::pattern::ScalarKind;
use crate::formula::{Expr, ExprKind, FormulaError, Parser};
use crate::number::{Component, Controls, Scalar, Type, UnknownName, Value, environment};

/// The most components that a formula's variables have in all: as many as an instruction's operands may have.
const MAX_INPUTS: usize = MAX_OPERANDS * Type::MAX_COMPONENTS;

/// Operands that do not match a formula's variables.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}; {}", match &variables[..] {
    [] => "the formula has no variables".to_owned(),
    names => format!("expected operands for {}", names.join(", ")),
})]
pub struct ArgumentError {
    fault: String,
    variables: Vec<String>,
}

/// A formula whose variables have no types yet.
///
/// Its text is `[NAME = VALUE; ...] VALUE [where NAME: TYPE, ...]`, or only an opcode's name, which stands
/// for a call of it on variables named as in its signature.
#[derive(Clone, Debug)]
pub struct ParsedFormula {
    names: Names,
    value: Expr,
    /// The opcode, if the text was only its name.
    op: Option<Op>,
}

impl FromStr for ParsedFormula {
    type Err = FormulaError;

    fn from_str(text: &str) -> Result<Self, FormulaError> {
        let mut parser = Parser::new(text)?;
        let mut names = Names::read(&mut parser)?;
        let value = names.expr(&mut parser)?;
        if let (ExprKind::Name(name), true) =
            (&value.kind, names.definitions.is_empty() && parser.end().is_ok())
        {
            let op: Op =
                name.parse().map_err(|error: UnknownName| FormulaError::new(value.at, error.to_string()))?;
            return Ok(op.into());
        }
        if parser.keyword("where") {
            names.declare(&mut parser)?;
        }
        parser.end()?;
        names.finish()?;
        Ok(Self { names, value, op: None })
    }
}

impl From<Op> for ParsedFormula {
    fn from(op: Op) -> Self {
        // A signature reads `(x: F, y: F) -> F`.
        let operands = op.row().forms[0].text.split(['(', ',']).filter_map(|part| part.split_once(':'));
        let mut names = Names::default();
        names
            .variables
            .extend(operands.map(|(name, _)| Variable { name: name.trim().into(), declared: None }));
        let argument = |variable: &Variable| Expr { at: 0, kind: ExprKind::Name(variable.name.clone()) };
        let arguments = names.variables.iter().map(argument).collect();
        let kind = ExprKind::Call { name: op.name().to_owned(), to: None, arguments };
        Self { names, value: Expr { at: 0, kind }, op: Some(op) }
    }
}

impl ParsedFormula {
    /// Its variables, in the order of their first appearance.
    pub fn variables(&self) -> &[Variable] {
        &self.names.variables
    }

    /// The opcode, if the text was only its name.
    pub fn op(&self) -> Option<Op> {
        self.op
    }

    /// Puts operands in the order of the variables. Those without a name fill the variables that none names.
    ///
    /// # Errors
    /// If a name is unknown or comes twice, or there are too few or too many operands.
    pub fn arrange<'a, T>(
        &self,
        operands: impl IntoIterator<Item = (Option<&'a str>, T)>,
    ) -> Result<Vec<T>, ArgumentError> {
        let names = Vec::from_iter(self.variables().iter().map(|variable| variable.name.clone()));
        let error = |fault| ArgumentError { fault, variables: names.clone() };
        let (mut slots, mut unnamed) = (Vec::from_iter(names.iter().map(|_| None)), Vec::new());
        for (name, operand) in operands {
            let Some(name) = name else {
                unnamed.push(operand);
                continue;
            };
            let index = names.iter().position(|known| known == name);
            let index = index.ok_or_else(|| error(format!("there is no variable `{name}`")))?;
            if slots[index].replace(operand).is_some() {
                return Err(error(format!("`{name}` has two operands")));
            }
        }
        let mut unnamed = unnamed.into_iter();
        let fill = |(slot, name): (Option<T>, &String)| {
            slot.or_else(|| unnamed.next()).ok_or_else(|| error(format!("`{name}` has no operand")))
        };
        let arranged = slots.into_iter().zip(&names).map(fill).collect::<Result<_, _>>()?;
        match unnamed.len() {
            0 => Ok(arranged),
            extra => Err(error(format!("there are {extra} operand(s) too many"))),
        }
    }

    /// Checks it for variables of these types. A value that nothing else gives a type, such as `FAdd(1, 2)`,
    /// has the type `default`. `to` is the result's type, which a conversion needs unless it names its own; a
    /// scalar type there stands for vectors of it too.
    ///
    /// # Errors
    /// If the types do not suit the formula, or differ from those that it declares.
    pub fn check(&self, types: &[Type], default: Scalar, to: Option<Type>) -> Result<Formula, FormulaError> {
        let fault = |message: String| Err(FormulaError::new(self.value.at, message));
        if types.len() != self.variables().len() {
            return fault(format!("there are {} variable(s), not {}", self.variables().len(), types.len()));
        }
        let mut types = types.to_vec();
        for (Variable { name, declared }, ty) in self.variables().iter().zip(&mut types) {
            match *declared {
                Some(declared) if declared.signless() != ty.signless() => {
                    return fault(format!("`{name}` is declared as {declared}, but its operand is {ty}"));
                }
                _ => *ty = declared.unwrap_or(*ty),
            }
        }
        self.names.limit(&types, MAX_INPUTS)?;
        if let (Some(op), None) = (self.op, to)
            && let Err(error @ TypeError::NeedsResultType(_)) = op.instantiate(types.iter().copied(), None)
        {
            return fault(error.to_string());
        }
        let check = |checker: &mut Checker| {
            let check = |value: Expr| {
                let kind =
                    checker.own_kind(&value).unwrap_or(ScalarKind::Exactly(to.map_or(default, Type::scalar)));
                checker.check(&value, kind.into()).map(usize::from)
            };
            self.results(to).into_iter().map(check).collect::<Result<Vec<_>, _>>()
        };
        let (terms, results) = Terms::check(&self.names, &types, default, check)?;
        let signature =
            Signature { operands: types, results: results.iter().map(|&term| terms[term].ty).collect() };
        let found = signature.results[0];
        match to.filter(|to| ![found, found.scalar().into()].map(Type::signless).contains(&to.signless())) {
            Some(to) => fault(format!("this has type {found}, not {to}")),
            None => Ok(Formula { terms, results, signature }),
        }
    }

    /// The value with its type named, or both members if it is a struct.
    fn results(&self, to: Option<Type>) -> Vec<Expr> {
        let ExprKind::Call { name, to: own, arguments } = &self.value.kind else {
            return vec![self.value.clone()];
        };
        let call = |name, to| Expr {
            at: self.value.at,
            kind: ExprKind::Call { name, to, arguments: arguments.clone() },
        };
        let to = own.clone().or(to.map(|to| to.to_string()));
        match name.parse::<Op>() {
            Ok(op) if op.row().forms[0].results.len() == 2 => {
                vec![call(format!("{name}.0"), to), call(format!("{name}.1"), None)]
            }
            _ => vec![call(name.clone(), to)],
        }
    }
}

/// A formula whose types are checked. Each call rounds and flushes as that instruction alone does.
///
/// ```
/// use floatfold::eval::ParsedFormula;
/// use floatfold::{Controls, Scalar, Undefined};
///
/// let parsed: ParsedFormula = "sum = IAdd(a, b); UDiv(IMul(sum, sum), b)".parse()?;
/// let formula = parsed.check(&[Scalar::U32.into(); 2], Scalar::U32, None)?;
/// let mut batch = formula.batch(Controls::default());
/// let (a, b, mut results) = ([4u32, 1], [2u32, 0], [0u32; 2]);
/// let undefined = batch.run(&[a[..].into(), b[..].into()], &mut [results.as_mut_slice().into()])?;
/// assert_eq!(results[0], 18);
/// assert_eq!(undefined.get(0, 1), Some(Undefined::DivisionByZero));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Formula {
    terms: Terms,
    results: Vec<usize>,
    signature: Signature,
}

impl Formula {
    /// The types of its variables, and of its result or the two members of that.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Its terms, and which of them are its results.
    pub(crate) fn terms(&self) -> (&Terms, &[usize]) {
        (&self.terms, &self.results)
    }

    /// Compiles it to run over slices, with a column for each component of each variable and result.
    pub fn batch(&self, controls: Controls) -> Batch {
        let mut recorder = Recorder::default();
        let inputs = Vec::from_iter(self.terms.inputs().into_iter().map(|ty| recorder.input(ty)));
        let lanes = self.terms.run(&mut recorder, &inputs, controls, |_, lane, _| lane);
        let results = self.results.iter().flat_map(|&term| &lanes[self.terms[term].lanes()]);
        Batch::of(recorder, &Vec::from_iter(results.copied()))
    }

    /// Its results on one value of each variable.
    ///
    /// # Panics
    /// If the operands have other types than its [`signature`](Self::signature).
    pub fn evaluate(&self, operands: &[Value], controls: Controls) -> Vec<Value> {
        let lanes = self.lanes(operands, controls);
        self.results.iter().map(|&term| self.terms[term].value(&lanes)).collect()
    }

    /// The text and value of each call, operands first.
    ///
    /// # Panics
    /// As [`evaluate`](Self::evaluate) does.
    pub fn steps(&self, operands: &[Value], controls: Controls) -> Vec<(String, Value)> {
        self.terms.values(&self.lanes(operands, controls), |origin| matches!(origin, Origin::Call(_)))
    }

    fn lanes(&self, operands: &[Value], controls: Controls) -> Vec<Component> {
        let expected = self.signature.operands.iter().map(|ty| ty.signless());
        assert!(
            operands.iter().map(|value| value.ty().signless()).eq(expected),
            "the operands have other types"
        );
        let inputs = Vec::from_iter(operands.iter().flat_map(Value::components));
        environment::with_defaults(|| self.terms.run(&mut Direct, &inputs, controls, |_, lane, _| lane))
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Formula").field("signature", &self.signature).finish_non_exhaustive()
    }
}
