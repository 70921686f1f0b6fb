//! The checked model of the table.

use std::collections::HashMap;

use super::{precision, schema};
use crate::formula::check::{Callee, Checker, Function, Literal, MAX_OPERANDS, MAX_VARIABLES, Scope, Source};
use crate::formula::form::{ControlPolicy, Form};
use crate::formula::pattern::{self, Pattern, ScalarKind, Size};
use crate::formula::precision::Accuracy;
use crate::formula::{Expr, ExprKind, FormulaError, Parser, parse};
use crate::number::{Scalar, Undefined};

/// How deep abbreviations may use one another, which is how a circular one shows.
const MAX_EXPANSION: usize = 16;

/// `(x: F, y: F) -> F`
pub struct Signature {
    pub names: Vec<String>,
    pub operands: Vec<Pattern>,
    pub results: Vec<Pattern>,
    pub componentwise: bool,
}

impl Signature {
    fn read(text: &str) -> Result<Self, String> {
        let pattern = |parser: &mut Parser| {
            parser.type_name()?.parse().map_err(|cause: String| FormulaError::new(0, cause))
        };
        let read = || {
            let mut parser = Parser::new(text)?;
            parser.require("(")?;
            let operands = parser.list(")", |parser| {
                let name = parser.word("a name")?.to_owned();
                parser.require(":")?;
                Ok((name, pattern(parser)?))
            })?;
            parser.require("->")?;
            let results =
                if parser.take("(") { parser.list(")", pattern)? } else { vec![pattern(&mut parser)?] };
            let (names, operands) = operands.into_iter().unzip();
            parser.end().map(|()| Self { names, operands, results, componentwise: !text.contains('[') })
        };
        let signature = read().map_err(|error| format!("in `{text}`: {error}"))?;
        let fits = signature.operands.len() <= MAX_OPERANDS && signature.variables().len() <= MAX_VARIABLES;
        if !fits || signature.results.len() > 2 {
            return Err(format!("`{text}` has too many operands, results or type variables"));
        }
        Ok(signature)
    }

    pub fn variables(&self) -> Vec<ScalarKind> {
        pattern::variables(self.operands.iter().chain(&self.results).copied())
    }

    fn function(&self, callee: Callee, result: usize) -> Function<'_> {
        Function {
            callee,
            operands: &self.operands,
            result: self.results[result],
            componentwise: self.componentwise,
        }
    }
}

pub struct Primitive {
    pub name: String,
    pub signature: Signature,
    pub rounds: bool,
}

pub struct Row {
    pub name: String,
    /// The `Encoding`, as Rust.
    pub encoding: String,
    pub controls: ControlPolicy,
    pub stores: bool,
    pub short_exponent: bool,
    pub first_literal: Option<usize>,
    /// The first form's signature, by which other rows call this one.
    pub signature: Signature,
    /// The first form's formula as written.
    pub definition: String,
    pub forms: Vec<Form>,
    /// The name, the index and the signature of each further form that has a typed function.
    pub typed: Vec<(String, usize, Signature)>,
}

pub struct Table {
    pub primitives: Vec<Primitive>,
    pub shapes: Vec<(String, Vec<Signature>)>,
    /// The indices of the rows that shape functions call on floats.
    pub shape_steps: Vec<usize>,
    pub rows: Vec<Row>,
    /// What each row allows.
    pub accuracy: Vec<Accuracy>,
    definitions: HashMap<String, (Vec<String>, Expr)>,
}

fn named<T>(name: &str, result: Result<T, String>) -> Result<T, String> {
    result.map_err(|cause| format!("{name}: {}", cause.trim_end()))
}

fn formula(text: &str) -> Result<Expr, String> {
    parse(text).map_err(|error| format!("in `{text}`: {error}"))
}

/// The primitive that the denorm modes turn on and off.
pub const FLUSH: &str = "flush";

fn flushed(expr: Expr) -> Expr {
    Expr { at: expr.at, kind: ExprKind::Call { name: FLUSH.to_owned(), to: None, arguments: vec![expr] } }
}

impl Table {
    /// Reads and checks the table. An error names the row.
    pub fn read(text: &str) -> Result<Self, String> {
        let file: schema::File = toml::from_str(text).map_err(|error| error.to_string())?;
        let mut table = Self {
            primitives: vec![],
            shapes: vec![],
            shape_steps: vec![],
            rows: vec![],
            accuracy: vec![],
            definitions: HashMap::new(),
        };
        for (rounds, group) in [(true, file.primitives.rounded), (false, file.primitives.exact)] {
            for (name, text) in group {
                table.primitives.push(Primitive {
                    signature: named(&name, Signature::read(&text))?,
                    name,
                    rounds,
                });
            }
        }
        for (name, texts) in file.shapes {
            let signatures = named(&name, texts.iter().map(|text| Signature::read(text)).collect())?;
            table.shapes.push((name, signatures));
        }
        for (head, body) in file.definitions {
            let ExprKind::Call { name, arguments, .. } = formula(&head)?.kind else {
                return Err(format!("{head}: a definition has the form `name(operand, ...)`"));
            };
            let body = named(&name, formula(&body))?;
            table.definitions.insert(name, (arguments.iter().map(Expr::to_string).collect(), body));
        }

        // Rows may call later rows, so every signature is read before any formula.
        let mut forms = Vec::new();
        for (name, keys) in file.rows {
            let (row, texts, allowed) = named(&name, table.declare(&name, keys))?;
            table.rows.push(row);
            forms.push((texts, allowed));
        }
        for (index, (texts, allowed)) in forms.iter().enumerate() {
            let checked = texts.iter().enumerate().map(|(position, text)| table.check(text, position == 0));
            table.rows[index].forms = named(&table.rows[index].name, checked.collect())?;
            let row = &table.rows[index];
            table.accuracy.push(named(&row.name, allowed.check(&table, row, &texts[0]))?);
        }
        for name in file.shape_steps {
            let row = table.rows.iter().position(|row| row.name == name);
            table.shape_steps.push(row.ok_or(format!("shape_steps: `{name}` is not a row"))?);
        }
        match (0..table.rows.len()).find(|&row| table.calls(row, row, &mut vec![false; table.rows.len()])) {
            Some(row) => Err(format!("{}: its formulas lead back to itself", table.rows[row].name)),
            None => Ok(table),
        }
    }

    /// Whether the first form of row `from` calls `target`, directly or not.
    fn calls(&self, from: usize, target: usize, seen: &mut [bool]) -> bool {
        self.rows[from].forms[0].nodes.iter().any(|node| {
            let Source::Call { callee: Callee::Row(next, _), .. } = node.source else { return false };
            let next = usize::from(next);
            next == target || !std::mem::replace(&mut seen[next], true) && self.calls(next, target, seen)
        })
    }

    fn declare(
        &self,
        name: &str,
        keys: toml::Table,
    ) -> Result<(Row, Vec<schema::Form>, precision::Keys), String> {
        let row: schema::Row = keys.try_into().map_err(|error| error.to_string())?;
        let first: schema::Form = row.first_form.try_into().map_err(|error| error.to_string())?;
        let encoding = match (row.core, row.glsl) {
            (Some(number), None) => format!("Encoding::Core({number})"),
            (None, Some(number)) => format!("Encoding::Glsl({number})"),
            _ => return Err("a row has either `core` or `glsl`".to_owned()),
        };
        if let Some(other) = self.rows.iter().find(|other| other.encoding == encoding) {
            return Err(format!("{} has the same number", other.name));
        }
        let locals = first.locals.iter().map(|(name, text)| format!(" where {name} = {text}"));
        let controls = first.controls.unwrap_or(schema::Controls(ControlPolicy::All));
        let mut typed = Vec::new();
        for (form, index) in row.also.iter().zip(1..) {
            if let Some(name) = &form.typed {
                typed.push((name.clone(), index, Signature::read(&form.signature)?));
            }
        }
        let declared = Row {
            name: name.to_owned(),
            encoding,
            controls: controls.0,
            stores: row.stores,
            short_exponent: row.short_exponent,
            first_literal: row.first_literal,
            signature: Signature::read(&first.signature)?,
            definition: first.value.formulas().join("; ") + &locals.collect::<String>(),
            forms: Vec::new(),
            typed,
        };
        let forms = [first].into_iter().chain(row.also);
        let forms = forms.map(|form| schema::Form { controls: form.controls.or(Some(controls)), ..form });
        Ok((declared, forms.collect(), row.allowed))
    }

    fn check(&self, form: &schema::Form, is_first: bool) -> Result<Form, String> {
        let signature = Signature::read(&form.signature)?;
        if signature.componentwise && !is_first {
            return Err("only a row's first signature may be without sizes".to_owned());
        }
        self.check_as(form, &signature)
    }

    /// Checks a formula of type `result` that uses the operands and locals of `form`, and calls rows.
    pub fn check_over_rows(&self, form: &schema::Form, text: &str, result: Pattern) -> Result<Form, String> {
        let signature =
            Signature { results: vec![result], componentwise: false, ..Signature::read(&form.signature)? };
        let value = schema::Values::One(text.to_owned());
        let checked = self
            .check_as(&schema::Form { value, undefined: Default::default(), ..form.clone() }, &signature)?;
        let locals = form
            .locals
            .iter()
            .filter(|_| form.value.formulas()[0] == text)
            .map(|(name, text)| format!(" where {name} = {text}"));
        Ok(Form { text: (text.to_owned() + &String::from_iter(locals)).leak(), ..checked })
    }

    fn check_as(&self, form: &schema::Form, signature: &Signature) -> Result<Form, String> {
        if form.value.formulas().len() != signature.results.len() {
            return Err(format!("`value` needs {} formula(s)", signature.results.len()));
        }
        if let Some(stray) = form.scalars.iter().find(|name| !signature.names.contains(name)) {
            return Err(format!("`scalars` lists `{stray}`, which is not an operand"));
        }
        // Flushing becomes part of the formula here, so that nothing which runs one can forget it.
        let controls = form.controls.map_or(ControlPolicy::All, |controls| controls.0);
        let flushes = |ty: &Pattern| {
            signature.componentwise && controls.flushes() && ty.kind.members().all(Scalar::is_float)
        };
        let mut locals = HashMap::new();
        for (name, _) in signature.names.iter().zip(&signature.operands).filter(|operand| flushes(operand.1))
        {
            locals.insert(name.clone(), flushed(formula(name)?));
        }
        for (name, text) in &form.locals {
            locals.insert(name.clone(), self.expand(&formula(text)?, &locals, 0)?);
        }

        let scope = Caller { table: self, componentwise: signature.componentwise };
        let variables: Vec<_> =
            signature.names.iter().cloned().zip(signature.operands.iter().copied()).collect();
        let mut checker = Checker::new(&scope, &variables);
        let mut check = |text: &String, wanted: Pattern, or_scalar: bool| {
            let expr = self.expand(&formula(text)?, &locals, 0)?;
            let in_text = |error| format!("in `{text}`: {error}");
            let node = checker.check(&expr, wanted).map_err(in_text)?;
            let found = checker.type_of(node);
            let shape_fits = found.shape == wanted.shape || or_scalar && found.shape == Pattern::SCALAR;
            let fits = shape_fits && found.kind.signless() == wanted.kind.signless();
            if !fits {
                return Err(format!("`{text}` has type {found}, not {wanted}"));
            }
            if flushes(&wanted) { checker.check(&flushed(expr), wanted).map_err(in_text) } else { Ok(node) }
        };
        let results = form.value.formulas().iter().zip(&signature.results);
        let values =
            results.map(|(text, &wanted)| check(text, wanted, false)).collect::<Result<Vec<_>, _>>()?;
        let mut conditions = Vec::new();
        for (name, text) in &form.undefined {
            let reason = Undefined::ALL.into_iter().find(|reason| format!("{reason:?}") == *name);
            let boolean = Pattern { kind: ScalarKind::Exactly(Scalar::Bool), ..signature.results[0] };
            conditions.push((
                reason.ok_or(format!("`{name}` is not a variant of Undefined"))?,
                check(text, boolean, true)?,
            ));
        }
        conditions.sort();

        let lift = |pattern: Pattern, stays: bool| match signature.componentwise && !stays {
            true => Pattern { shape: [Size::Varying('S'), Size::Count(1)], ..pattern },
            false => pattern,
        };
        let operands = variables.iter().map(|(name, pattern)| lift(*pattern, form.scalars.contains(name)));
        Ok(Form {
            text: form.signature.clone().leak(),
            operands: Vec::from_iter(operands).leak(),
            results: Vec::from_iter(signature.results.iter().map(|&result| lift(result, false))).leak(),
            variables: signature.variables().leak(),
            widths: form.widths,
            controls,
            componentwise: signature.componentwise,
            nodes: checker.nodes.leak(),
            values: values.leak(),
            conditions: conditions.leak(),
        })
    }

    /// Replaces local names and definitions by what they stand for.
    fn expand(&self, expr: &Expr, locals: &HashMap<String, Expr>, depth: usize) -> Result<Expr, String> {
        let (name, to, arguments) = match &expr.kind {
            ExprKind::Name(name) if locals.contains_key(name) => return Ok(locals[name].clone()),
            ExprKind::Name(_) | ExprKind::Literal(_) => return Ok(expr.clone()),
            ExprKind::Call { name, to, arguments } => (name.clone(), to.clone(), arguments),
        };
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| self.expand(argument, locals, depth))
            .collect::<Result<_, _>>()?;
        match self.definitions.get(&name) {
            None => Ok(Expr { at: expr.at, kind: ExprKind::Call { name, to, arguments } }),
            Some(_) if depth == MAX_EXPANSION => Err(format!("{name} is defined by itself")),
            Some((names, _)) if names.len() != arguments.len() => {
                Err(format!("{name} takes {} operand(s), not {}", names.len(), arguments.len()))
            }
            Some((names, body)) => {
                self.expand(body, &names.iter().cloned().zip(arguments).collect(), depth + 1)
            }
        }
    }
}

/// What one formula may call.
struct Caller<'a> {
    table: &'a Table,
    componentwise: bool,
}

impl Scope for Caller<'_> {
    fn functions(&self, name: &str) -> Result<Vec<Function<'_>>, String> {
        let Table { primitives, shapes, rows, .. } = self.table;
        let (row_name, member) = name.strip_suffix(".1").map_or((name, 0), |row_name| (row_name, 1));
        let mut found = Vec::new();
        for (row, index) in rows.iter().zip(0..).filter(|(row, _)| row.name == row_name) {
            if member < row.signature.results.len() && (row.signature.componentwise || !self.componentwise) {
                found.push(row.signature.function(Callee::Row(index, member as u8), member));
            }
        }
        if self.componentwise {
            let named = primitives.iter().zip(0..).filter(|(primitive, _)| primitive.name == name);
            found.extend(
                named.map(|(primitive, index)| primitive.signature.function(Callee::Primitive(index), 0)),
            );
        } else {
            for ((_, signatures), index) in shapes.iter().zip(0..).filter(|(shape, _)| shape.0 == name) {
                found.extend(signatures.iter().map(|signature| signature.function(Callee::Shape(index), 0)));
            }
        }
        let callable =
            if self.componentwise { "a primitive or a componentwise row" } else { "a row or a shape" };
        if found.is_empty() { Err(format!("`{name}` is not {callable}")) } else { Ok(found) }
    }

    fn literal(&self, text: &str, kind: ScalarKind) -> Result<Literal, String> {
        let literal = if kind.members().all(Scalar::is_float) {
            text.parse().ok().map(Literal::Nearest)
        } else if kind.members().all(Scalar::is_integer) {
            text.parse().ok().map(|value: i64| Literal::Word(value as u64))
        } else {
            text.parse()
                .ok()
                .filter(|_| kind == ScalarKind::Exactly(Scalar::Bool))
                .map(|boolean: bool| Literal::Word(boolean.into()))
        };
        literal.ok_or(format!("`{text}` is not {}", kind.describe()))
    }
}
