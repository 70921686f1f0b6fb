//! Type checking: a tree of calls becomes a list of typed nodes in which nothing stands twice.

use super::pattern::{Pattern, ScalarKind, Size, variables};
use super::{Expr, ExprKind, FormulaError};
use crate::number::Scalar;

/// The most operands that a call has.
pub const MAX_OPERANDS: usize = 4;
/// The most type variables that a signature has.
pub const MAX_VARIABLES: usize = 3;

/// Something callable, by its place in its part of the opcode table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// An opcode, and which of its results.
    Row(u16, u8),
    /// A lane function.
    Primitive(u16),
    /// A function that rearranges or combines components.
    Shape(u16),
}

/// A constant, whose type may still be a variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// The low bits of this word.
    Word(u64),
    /// The float nearest to this number.
    Nearest(f64),
    /// The number of bits in a type.
    WidthOf(ScalarKind),
    /// Whether the instruction is decorated to saturate.
    Saturates,
}

/// How a node gets its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// From the variable with this index.
    Variable(u16),
    /// From a constant.
    Constant(Literal),
    /// From a call.
    Call {
        /// What is called.
        callee: Callee,
        /// What the callee's type variables stand for.
        types: [ScalarKind; MAX_VARIABLES],
        /// The indices of the operands' nodes.
        operands: [u16; MAX_OPERANDS],
        /// How many of `operands` count.
        arity: u8,
    },
}

/// One step of a checked formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    /// The type of its value.
    pub ty: Pattern,
    /// Where the value comes from.
    pub source: Source,
}

/// One signature of something callable.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    /// Which it is.
    pub callee: Callee,
    /// The types of its operands.
    pub operands: &'a [Pattern],
    /// The type of its result.
    pub result: Pattern,
    /// Whether it applies to each component. Scalar operands then serve every component.
    pub componentwise: bool,
}

/// What the words of a formula mean.
pub trait Scope {
    /// The signatures that `name` has, or why it cannot be called.
    fn functions(&self, name: &str) -> Result<Vec<Function<'_>>, String>;

    /// A literal as a constant of type `kind`.
    fn literal(&self, text: &str, kind: ScalarKind) -> Result<Literal, String>;

    /// The shape of a call's result, if the scope knows better than the signatures' sizes say.
    fn shape(&self, _: Callee, _operands: &[Pattern], _to: Pattern) -> Result<Option<[Size; 2]>, String> {
        Ok(None)
    }
}

/// Checks formulas over one set of variables, and gathers their nodes.
pub struct Checker<'a> {
    scope: &'a dyn Scope,
    /// The variables and the named values, with their nodes.
    names: Vec<(String, u16)>,
    /// Every node so far. Operands come before their uses.
    pub nodes: Vec<Node>,
    /// The byte offset at which each node first stands; 0 for a variable.
    pub places: Vec<usize>,
}

/// What a callee's variables stand for at one call.
struct Substitution<T>(Vec<(T, T)>);

impl<T: Copy + PartialEq> Substitution<T> {
    fn get(&self, variable: T) -> Option<T> {
        self.0.iter().find(|pair| pair.0 == variable).map(|pair| pair.1)
    }

    /// Binds `variable` unless it is bound, and gives what it then stands for.
    fn settle(&mut self, variable: T, value: T) -> T {
        self.0.push((variable, value));
        self.get(variable).unwrap_or(value)
    }
}

impl<'a> Checker<'a> {
    /// A checker whose first nodes are the variables.
    pub fn new(scope: &'a dyn Scope, variables: &[(String, Pattern)]) -> Self {
        let nodes = variables
            .iter()
            .zip(0..)
            .map(|((_, ty), index)| Node { ty: *ty, source: Source::Variable(index) });
        let names = variables.iter().map(|(name, _)| name.clone()).zip(0..).collect();
        Self { scope, names, nodes: nodes.collect(), places: vec![0; variables.len()] }
    }

    /// Checks `expr`, and lets `name` stand for it from now on.
    pub fn define(&mut self, name: &str, expr: &Expr, hint: Pattern) -> Result<(), FormulaError> {
        let node = self.check(expr, hint)?;
        self.names.push((name.to_owned(), node));
        Ok(())
    }

    /// The first name that a node was given.
    pub fn name_of(&self, node: u16) -> Option<&str> {
        self.names.iter().find(|named| named.1 == node).map(|named| named.0.as_str())
    }

    fn named(&self, name: &str) -> Option<Node> {
        self.names.iter().find(|named| named.0 == name).map(|named| self.nodes[usize::from(named.1)])
    }

    /// Checks `expr` and gives its node. `hint` settles what the formula leaves open; it is the
    /// caller's job to see that the node has the type that it needs.
    pub fn check(&mut self, expr: &Expr, hint: Pattern) -> Result<u16, FormulaError> {
        let fault = |message| FormulaError::new(expr.at, message);
        let constant = |literal| Node { ty: hint.kind.into(), source: Source::Constant(literal) };
        let node = match &expr.kind {
            ExprKind::Name(name) => match self.named(name) {
                Some(node) => node,
                None if name == "saturates" && hint.kind == ScalarKind::Exactly(Scalar::Bool) => {
                    constant(Literal::Saturates)
                }
                None => return Err(fault(format!("`{name}` is not a variable here"))),
            },
            ExprKind::Literal(text) => constant(self.scope.literal(text, hint.kind).map_err(fault)?),
            ExprKind::Call { name, arguments, .. } if name == "width" => match &arguments[..] {
                [operand] if hint.kind.members().all(Scalar::is_integer) => {
                    let operand = self.check(operand, hint)?;
                    constant(Literal::WidthOf(self.type_of(operand).kind))
                }
                _ => return Err(fault("`width` takes one operand and gives an integer".to_owned())),
            },
            ExprKind::Call { name, to, arguments } => {
                self.call(expr.at, name, to.as_deref(), arguments, hint)?
            }
        };
        let known = self.nodes.iter().position(|other| *other == node);
        Ok(known.unwrap_or_else(|| {
            self.nodes.push(node);
            self.places.push(expr.at);
            self.nodes.len() - 1
        }) as u16)
    }

    /// The type of a node.
    pub fn type_of(&self, node: u16) -> Pattern {
        self.nodes[usize::from(node)].ty
    }

    /// The component type that `expr` has wherever it stands. Literals have none.
    pub fn own_kind(&self, expr: &Expr) -> Option<ScalarKind> {
        match &expr.kind {
            ExprKind::Name(name) => self.named(name).map(|node| node.ty.kind),
            ExprKind::Literal(_) => None,
            ExprKind::Call { to: Some(to), .. } => to.parse().ok().map(|to: Pattern| to.kind),
            ExprKind::Call { name, arguments, .. } => {
                let own = self.own_kinds(arguments);
                let function = likeliest(&self.scope.functions(name).ok()?, &own)?;
                let ScalarKind::AnyOf(_) = function.result.kind else { return Some(function.result.kind) };
                let alike =
                    own.iter().zip(function.operands).filter(|pair| pair.1.kind == function.result.kind);
                alike.into_iter().find_map(|(kind, _)| *kind)
            }
        }
    }

    fn own_kinds(&self, arguments: &[Expr]) -> Vec<Option<ScalarKind>> {
        arguments.iter().map(|argument| self.own_kind(argument)).collect()
    }

    fn call(
        &mut self,
        at: usize,
        name: &str,
        to: Option<&str>,
        arguments: &[Expr],
        hint: Pattern,
    ) -> Result<Node, FormulaError> {
        let fault = |message| FormulaError::new(at, message);
        let mut functions = self.scope.functions(name).map_err(fault)?;
        let arity = functions[0].operands.len();
        functions.retain(|function| function.operands.len() == arguments.len());
        let own = self.own_kinds(arguments);
        let function = likeliest(&functions, &own)
            .ok_or_else(|| fault(format!("{name} takes {arity} operand(s), not {}", arguments.len())))?;
        let to: Option<Pattern> = to.map(str::parse).transpose().map_err(fault)?;

        let kinds = Self::infer(function, to, &own, hint.kind);
        let kind_of = |pattern: &Pattern| kinds.get(pattern.kind).unwrap_or(pattern.kind);
        let mut operands = [0; MAX_OPERANDS];
        for ((argument, pattern), operand) in arguments.iter().zip(function.operands).zip(&mut operands) {
            *operand = self.check(argument, kind_of(pattern).into())?;
            let found = self.type_of(*operand);
            let wanted = if !fits(pattern.kind, found.kind) {
                pattern.kind.describe()
            } else if found.kind.signless() != kind_of(pattern).signless() {
                Pattern::from(kind_of(pattern)).to_string()
            } else {
                continue;
            };
            return Err(FormulaError::new(argument.at, format!("{name} takes {wanted} here, not {found}")));
        }
        let kind = to.map_or(kind_of(&function.result), |to| to.kind);
        if !fits(function.result.kind, kind) {
            let wanted = function.result.kind.describe();
            return Err(fault(format!("{name} gives {wanted}: name the type, as in {name}<TYPE>(...)")));
        }

        let found = Vec::from_iter(operands[..arguments.len()].iter().map(|&operand| self.type_of(operand)));
        let (shapes, wanted) = (Vec::from_iter(found.iter().map(|ty| ty.shape)), to.unwrap_or(hint).shape);
        let shape =
            self.scope.shape(function.callee, &found, Pattern { kind, shape: wanted }).map_err(fault)?;
        let shape =
            shape.or_else(|| functions.iter().find_map(|function| result_shape(function, &shapes, wanted)));
        let shape =
            shape.ok_or_else(|| fault(format!("the sizes of the operands of {name} do not agree")))?;
        let mut types = [ScalarKind::Exactly(Scalar::Bool); MAX_VARIABLES];
        let patterns = function.operands.iter().copied().chain([function.result]);
        for (ty, variable) in types.iter_mut().zip(variables(patterns)) {
            *ty = kind_of(&variable.into()).signless();
        }
        let source = Source::Call { callee: function.callee, types, operands, arity: arguments.len() as u8 };
        Ok(Node { ty: Pattern { kind, shape }, source })
    }

    /// Binds the callee's type variables: from the annotation, from the operands that have a type of
    /// their own, from the hint, and last like the first operand or else to 32 bits.
    fn infer(
        function: Function,
        to: Option<Pattern>,
        own: &[Option<ScalarKind>],
        hint: ScalarKind,
    ) -> Substitution<ScalarKind> {
        let mut kinds = Substitution(Vec::new());
        let mut suggest = |variable: ScalarKind, kind: ScalarKind| {
            if matches!(variable, ScalarKind::AnyOf(_)) && fits(variable, kind) {
                kinds.settle(variable, kind);
            }
        };
        to.into_iter().for_each(|to| suggest(function.result.kind, to.kind));
        for (pattern, kind) in function.operands.iter().zip(own) {
            kind.iter().for_each(|&kind| suggest(pattern.kind, kind));
        }
        suggest(function.result.kind, hint);
        for pattern in function.operands {
            let fallbacks = [Scalar::I32, Scalar::F32].map(ScalarKind::Exactly);
            own[0].into_iter().chain([hint]).chain(fallbacks).for_each(|kind| suggest(pattern.kind, kind));
        }
        // A result that nothing has settled is reported by the caller.
        kinds.settle(
            function.result.kind,
            if let ScalarKind::AnyOf(_) = function.result.kind { hint } else { function.result.kind },
        );
        kinds
    }
}

fn fits(wanted: ScalarKind, found: ScalarKind) -> bool {
    found.members().all(|member| wanted.admits(member))
}

/// The first signature that takes operands with these component types, or else the first of all.
fn likeliest<'a>(functions: &[Function<'a>], own: &[Option<ScalarKind>]) -> Option<Function<'a>> {
    let takes = |function: &&Function| {
        let mut kinds = Substitution(Vec::new());
        let mut known =
            function.operands.iter().zip(own).filter_map(|(wanted, own)| Some((wanted.kind, (*own)?)));
        function.operands.len() == own.len()
            && known.all(|(wanted, own)| {
                fits(wanted, own) && kinds.settle(wanted, own).signless() == own.signless()
            })
    };
    functions.iter().find(takes).or(functions.first()).copied()
}

fn result_shape(function: &Function, shapes: &[[Size; 2]], hint: [Size; 2]) -> Option<[Size; 2]> {
    if function.componentwise {
        let mut shaped = shapes.iter().copied().filter(|&shape| shape != Pattern::SCALAR);
        let first = shaped.next().unwrap_or(Pattern::SCALAR);
        return shaped.all(|shape| shape == first).then_some(first);
    }
    let mut sizes = Substitution(Vec::new());
    let mut settle = |wanted: Size, found: Size| match wanted {
        Size::Count(_) => wanted,
        Size::Varying(_) => sizes.settle(wanted, found),
    };
    let mut pairs =
        function.operands.iter().zip(shapes).flat_map(|(wanted, found)| wanted.shape.into_iter().zip(*found));
    let agree = pairs.all(|(wanted, found)| settle(wanted, found) == found);
    agree.then(|| [0, 1].map(|axis| settle(function.result.shape[axis], hint[axis])))
}
