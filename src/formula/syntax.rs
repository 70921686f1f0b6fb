//! Text to a tree of calls.

use std::fmt;

/// The deepest nesting of calls.
const MAX_DEPTH: usize = 64;
/// The longest formula, in bytes.
const MAX_LENGTH: usize = 16_384;

/// A formula such as `NMin(NMax(x, 0), 1)` or `Bitcast<u32>(x)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    /// The byte offset at which it starts.
    pub at: usize,
    /// What it is.
    pub kind: ExprKind,
}

/// The three forms of a formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// A variable.
    Name(String),
    /// A number, `nan`, `inf`, `true` or `false`. It takes the type that its place asks for.
    Literal(String),
    /// A call.
    Call {
        /// What is called. `.0` or `.1` after it picks a member of a struct result.
        name: String,
        /// The result type, where it is given in angle brackets.
        to: Option<String>,
        /// The operands.
        arguments: Vec<Expr>,
    },
}

/// A syntax or type error, and its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FormulaError {
    /// The byte offset of the fault.
    pub at: usize,
    /// The cause.
    pub message: String,
}

impl FormulaError {
    pub(crate) fn new(at: usize, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

/// Reads a formula.
///
/// # Errors
/// If its syntax is wrong, it has more than 16,384 bytes, or its calls nest more than 64 deep.
pub fn parse(text: &str) -> Result<Expr, FormulaError> {
    let mut parser = Parser::new(text)?;
    let expr = parser.expr()?;
    parser.end()?;
    Ok(expr)
}

pub(crate) struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self, FormulaError> {
        if text.len() > MAX_LENGTH {
            return Err(FormulaError::new(0, format!("the formula is longer than {MAX_LENGTH} bytes")));
        }
        Ok(Self { text, rest: text.trim_start(), depth: 0 })
    }

    pub fn at(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub fn expected(&self, what: &str) -> FormulaError {
        let found = match self.rest.chars().next() {
            None => "the end".to_owned(),
            Some(next) if next.is_ascii_graphic() => format!("`{next}`"),
            // It may be invisible, or steer a terminal.
            Some(next) => format!("`{}`", next.escape_debug()),
        };
        FormulaError::new(self.at(), format!("expected {what}, found {found}"))
    }

    /// Steps over `token` if it comes next.
    pub fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest.trim_start()).is_some()
    }

    pub fn require(&mut self, token: &str) -> Result<(), FormulaError> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn end(&self) -> Result<(), FormulaError> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.expected("the end")) }
    }

    /// A name or a number. A sign may open it, or follow the letter of an exponent.
    pub fn word(&mut self, what: &str) -> Result<&'a str, FormulaError> {
        let is_number = !self.rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
        let mut previous = 'e';
        let length = self.rest.find(|next: char| {
            let is_sign = "+-".contains(next) && "eEpP".contains(std::mem::replace(&mut previous, next));
            previous = next;
            !(next.is_ascii_alphanumeric() || next == '_' || next == '.' || is_number && is_sign)
        });
        match self.rest.split_at(length.unwrap_or(self.rest.len())) {
            ("", _) => Err(self.expected(what)),
            (word, rest) => {
                self.rest = rest.trim_start();
                Ok(word)
            }
        }
    }

    /// A type, with any sizes in square brackets.
    pub fn type_name(&mut self) -> Result<String, FormulaError> {
        let mut name = self.word("a type")?.to_owned();
        while self.take("[") {
            name += &format!("[{}]", self.word("a size")?);
            self.require("]")?;
        }
        Ok(name)
    }

    /// Items separated by commas, up to a closing parenthesis.
    pub fn list<T>(
        &mut self,
        item: impl Fn(&mut Self) -> Result<T, FormulaError>,
    ) -> Result<Vec<T>, FormulaError> {
        let mut items = vec![item(self)?];
        while !self.take(")") {
            if !self.take(",") {
                return Err(self.expected("`,` or `)`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn expr(&mut self) -> Result<Expr, FormulaError> {
        let at = self.at();
        let word = self.word("a variable, a number or a call")?.to_owned();
        let is_constant = ["nan", "inf", "true", "false"].contains(&word.to_ascii_lowercase().as_str());
        let kind = if is_constant || word.starts_with(|first: char| "0123456789+-.".contains(first)) {
            ExprKind::Literal(word)
        } else if self.rest.starts_with(['<', '(']) {
            self.call(word)?
        } else {
            ExprKind::Name(word)
        };
        Ok(Expr { at, kind })
    }

    fn call(&mut self, name: String) -> Result<ExprKind, FormulaError> {
        if self.depth == MAX_DEPTH {
            return Err(FormulaError::new(self.at(), format!("calls nest deeper than {MAX_DEPTH}")));
        }
        let mut to = None;
        if self.take("<") {
            to = Some(self.type_name()?);
            self.require(">")?;
        }
        self.require("(")?;
        self.depth += 1;
        let arguments = self.list(Self::expr)?;
        self.depth -= 1;
        Ok(ExprKind::Call { name, to, arguments })
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ExprKind::Name(text) | ExprKind::Literal(text) => f.write_str(text),
            ExprKind::Call { name, to, arguments } => {
                let to = to.as_ref().map(|to| format!("<{to}>")).unwrap_or_default();
                let arguments: Vec<_> = arguments.iter().map(Self::to_string).collect();
                write!(f, "{name}{to}({})", arguments.join(", "))
            }
        }
    }
}
