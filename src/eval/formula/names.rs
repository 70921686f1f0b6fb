//! The names in a formula: its named values, its variables and their declared types.

use crate::formula::{Expr, ExprKind, FormulaError, Parser};
use crate::number::{Scalar, Type, Value};

/// A variable of a formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The type that `where` gives it.
    pub declared: Option<Type>,
}

/// `NAME = VALUE;`
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    at: usize,
    pub name: String,
    pub value: Expr,
    is_used: bool,
}

/// The names met so far while a formula or a rule is read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    pub definitions: Vec<Definition>,
    /// In the order of their first appearance.
    pub variables: Vec<Variable>,
    /// The byte offset of each variable's first appearance.
    places: Vec<usize>,
    declarations: Vec<(usize, String, Type)>,
}

fn spells_value(name: &str) -> bool {
    Value::parse(name, Scalar::F32.into()).is_ok()
}

impl Names {
    /// Reads the definitions that open a text.
    pub fn read(parser: &mut Parser) -> Result<Self, FormulaError> {
        let mut names = Self::default();
        while let Some((at, name)) = parser.defined_name() {
            let value = names.expr(parser)?;
            if !parser.take(";") {
                return Err(parser.expected(&format!("`;` after the value of `{name}` (a rule has `==`)")));
            }
            let fault = if spells_value(name) {
                "is a value, so it cannot name another"
            } else if names.definitions.iter().any(|earlier| earlier.name == name) {
                "already has a value"
            } else if names.variables.iter().any(|variable| variable.name == name) {
                "is used before it has its value"
            } else {
                names.definitions.push(Definition { at, name: name.to_owned(), value, is_used: false });
                continue;
            };
            return Err(FormulaError::new(at, format!("`{name}` {fault}")));
        }
        Ok(names)
    }

    /// Reads an expression, and notes its names.
    pub fn expr(&mut self, parser: &mut Parser) -> Result<Expr, FormulaError> {
        let mut expr = parser.expr()?;
        self.resolve(&mut expr);
        Ok(expr)
    }

    /// A name that spells a value or stands for a literal becomes that literal, which takes a type at each use.
    fn resolve(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Name(name) if spells_value(name) => expr.kind = ExprKind::Literal(std::mem::take(name)),
            ExprKind::Name(name) => {
                if let Some(definition) = self.definitions.iter_mut().find(|known| known.name == *name) {
                    definition.is_used = true;
                    if let ExprKind::Literal(_) = definition.value.kind {
                        *expr = definition.value.clone();
                    }
                } else if !self.variables.iter().any(|known| known.name == *name) {
                    self.variables.push(Variable { name: name.clone(), declared: None });
                    self.places.push(expr.at);
                }
            }
            ExprKind::Literal(_) => {}
            ExprKind::Call { arguments, .. } => {
                arguments.iter_mut().for_each(|argument| self.resolve(argument))
            }
        }
    }

    /// Reads what follows `where`.
    pub fn declare(&mut self, parser: &mut Parser) -> Result<(), FormulaError> {
        loop {
            let (at, name) = (parser.at(), parser.word("a variable")?.to_owned());
            if self.declarations.iter().any(|earlier| earlier.1 == name) {
                return Err(FormulaError::new(at, format!("`{name}` already has a type")));
            }
            parser.require(":")?;
            let (type_at, ty) = (parser.at(), parser.word("a type")?.parse::<Type>());
            self.declarations.push((
                at,
                name,
                ty.map_err(|error| FormulaError::new(type_at, error.to_string()))?,
            ));
            if !parser.take(",") {
                return Ok(());
            }
        }
    }

    /// Gives the variables their declared types, once the whole text is read. An unused name is likely a
    /// misspelling, which has made a variable elsewhere.
    pub fn finish(&mut self) -> Result<(), FormulaError> {
        if let Some(Definition { at, name, .. }) = self.definitions.iter().find(|known| !known.is_used) {
            return Err(FormulaError::new(*at, format!("`{name}` is never used")));
        }
        for (at, name, ty) in &self.declarations {
            let variable = self.variables.iter_mut().find(|variable| variable.name == *name);
            let missing = || FormulaError::new(*at, format!("there is no variable `{name}`"));
            variable.ok_or_else(missing)?.declared = Some(*ty);
        }
        Ok(())
    }

    /// Refuses variables of these types if they have more than `most` components in all.
    pub fn limit(&self, types: &[Type], most: usize) -> Result<(), FormulaError> {
        let mut total = 0;
        let beyond = types.iter().zip(&self.places).find(|(ty, _)| {
            total += ty.components();
            total > most
        });
        beyond.map_or(Ok(()), |(_, &at)| {
            Err(FormulaError::new(
                at,
                format!("there may be at most {most} variables, counting each component"),
            ))
        })
    }
}
