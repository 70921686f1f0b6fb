//! The checked form of formulas and rules: a list of typed terms, which runs under any interpretation.

use std::ops::Range;

use super::Names;
use super::scope::{Opcodes, UNDEFINED, concrete, instantiate};
use crate::eval::Op;
use crate::eval::signature::Instance;
use crate::eval::walk::{Interpretation, Walk};
use crate::formula::check::{Callee, Checker, Node, Source};
use crate::formula::pattern::{Bindings, ScalarKind};
use crate::formula::{ExprKind, FormulaError};
use crate::number::{Component, Controls, Scalar, Type, Undefined, Value};

/// One result of an instruction on earlier terms.
#[derive(Clone)]
pub(crate) struct Call {
    pub instance: Instance,
    pub member: usize,
    /// Each operand's term, and the type that it is read as.
    pub operands: Vec<(usize, Type)>,
}

/// How a term gets its value.
#[derive(Clone)]
pub(crate) enum Origin {
    Variable,
    Constant(u64),
    Undefined,
    Call(Call),
}

/// One value in a formula.
#[derive(Clone)]
pub(crate) struct Term {
    pub ty: Type,
    pub origin: Origin,
    /// How it is computed.
    text: String,
    name: Option<String>,
    /// The place of its first component among those of all terms.
    start: usize,
}

impl Term {
    /// The places of its components.
    pub fn lanes(&self) -> Range<usize> {
        self.start..self.start + self.ty.components()
    }

    /// The place of one component. A scalar serves every index.
    pub fn lane(&self, index: usize) -> usize {
        self.start + index % self.ty.components()
    }

    /// Its value, given the components of all terms.
    pub fn value(&self, lanes: &[Component]) -> Value {
        Value::from_fn(self.ty, |index| lanes[self.lane(index)])
    }

    /// Its name if it has one, and its text.
    pub fn label(&self) -> String {
        self.name.as_ref().map_or_else(|| self.text.clone(), |name| format!("{name} = {}", self.text))
    }
}

/// The variables first, and then operands before their uses. Nothing stands twice.
#[derive(Clone)]
pub(crate) struct Terms(Vec<Term>);

impl std::ops::Deref for Terms {
    type Target = [Term];

    fn deref(&self) -> &[Term] {
        &self.0
    }
}

impl Terms {
    /// Checks the named values, and then whatever `rest` hands to the checker, whose nodes are the terms.
    /// A named value without a type of its own has the type `default`.
    pub fn check<T>(
        names: &Names,
        types: &[Type],
        default: Scalar,
        rest: impl FnOnce(&mut Checker) -> Result<T, FormulaError>,
    ) -> Result<(Self, T), FormulaError> {
        let variables = names.variables.iter().zip(types);
        let variables = Vec::from_iter(variables.map(|(variable, &ty)| (variable.name.clone(), ty.into())));
        let mut checker = Checker::new(&Opcodes, &variables);
        for definition in &names.definitions {
            if !matches!(definition.value.kind, ExprKind::Literal(_)) {
                let kind = checker.own_kind(&definition.value).unwrap_or(ScalarKind::Exactly(default));
                checker.define(&definition.name, &definition.value, kind.into())?;
            }
        }
        let result = rest(&mut checker)?;
        let mut terms = Self(Vec::new());
        for (node, &at) in checker.nodes.iter().zip(&checker.places) {
            let name = checker.name_of(terms.len() as u16).map(str::to_owned);
            let term = terms.next(node, name).map_err(|cause| FormulaError::new(at, cause))?;
            terms.0.push(term);
        }
        Ok((terms, result))
    }

    fn next(&self, node: &Node, mut name: Option<String>) -> Result<Term, String> {
        let ty = concrete(node.ty)?;
        let (text, origin) = match node.source {
            Source::Variable(_) => (name.take().unwrap_or_default(), Origin::Variable),
            Source::Constant(UNDEFINED) => ("undef".to_owned(), Origin::Undefined),
            Source::Constant(literal) => {
                let bits = Bindings::default().literal(literal, ty.scalar());
                (ty.scalar().decimal(bits), Origin::Constant(bits))
            }
            Source::Call { callee: Callee::Row(index, member), operands, arity, .. } => {
                let (op, member) = (Op::ALL[usize::from(index)], usize::from(member));
                let operands = operands[..arity.into()].iter().map(|&operand| usize::from(operand));
                let types = Vec::from_iter(operands.clone().map(|operand| self[operand].ty));
                let (instance, types) = instantiate(op, &types, (member == 0).then_some(ty))
                    .map_err(|error| error.to_string())?;
                let suffix = if instance.results.len() > 1 { format!(".{member}") } else { String::new() };
                let mention = |operand: usize| self[operand].name.as_deref().unwrap_or(&self[operand].text);
                let text =
                    format!("{op}{suffix}({})", Vec::from_iter(operands.clone().map(mention)).join(", "));
                (text, Origin::Call(Call { instance, member, operands: operands.zip(types).collect() }))
            }
            Source::Call { .. } => unreachable!("a formula calls only opcodes"),
        };
        Ok(Term { ty, origin, text, name, start: self.last().map_or(0, |last| last.lanes().end) })
    }

    /// The type of each component of each variable.
    pub fn inputs(&self) -> Vec<Scalar> {
        let variables = self.iter().take_while(|term| matches!(term.origin, Origin::Variable));
        variables.flat_map(|term| term.lanes().map(|_| term.ty.scalar())).collect()
    }

    /// The components of all terms, given those of the variables. Each passes through `filter` before its uses.
    pub fn run<R: Interpretation>(
        &self,
        interpretation: &mut R,
        inputs: &[R::Lane],
        controls: Controls,
        filter: impl Fn(&mut R, R::Lane, Scalar) -> R::Lane,
    ) -> Vec<R::Lane> {
        let mut lanes = Vec::new();
        for term in self.iter() {
            let own = match &term.origin {
                Origin::Variable => inputs[term.lanes()].to_vec(),
                Origin::Constant(bits) => vec![interpretation.constant(term.ty.scalar(), *bits)],
                Origin::Undefined => {
                    let [zero, always] = [(term.ty.scalar(), 0), (Scalar::Bool, 1)]
                        .map(|(ty, bits)| interpretation.constant(ty, bits));
                    vec![interpretation.undefine(zero, always, Undefined::Operand)]
                }
                Origin::Call(call) => self.call(call, interpretation, &lanes, controls),
            };
            lanes.extend(own.into_iter().map(|lane| filter(interpretation, lane, term.ty.scalar())));
        }
        lanes
    }

    /// The components of a call's result, given those of the terms before it.
    pub fn call<R: Interpretation>(
        &self,
        call: &Call,
        interpretation: &mut R,
        lanes: &[R::Lane],
        controls: Controls,
    ) -> Vec<R::Lane> {
        let mut walk = Walk::new(interpretation, controls);
        let load =
            |&(operand, ty): &(usize, Type)| walk.build(ty, |_, index| lanes[self[operand].lane(index)]);
        let operands = Vec::from_iter(call.operands.iter().map(load));
        let result = walk.instruction(&call.instance, &operands, call.member);
        (0..result.ty.components()).map(|index| walk.lane(result, index)).collect()
    }

    /// The label and value of each term whose origin `is_wanted`, given the components of all.
    pub fn values(&self, lanes: &[Component], is_wanted: fn(&Origin) -> bool) -> Vec<(String, Value)> {
        self.iter()
            .filter(|term| is_wanted(&term.origin))
            .map(|term| (term.label(), term.value(lanes)))
            .collect()
    }
}
