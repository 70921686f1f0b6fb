//! Text to a tree of calls.

use std::fmt;

/// The deepest nesting of calls.
const MAX_DEPTH: usize = 64;
/// The longest formula, in bytes.
const MAX_LENGTH: usize = 16_384;

/// A formula such as `NMin(NMax(x, 0), 1)` or `Bitcast<u32>(x)`.
///
/// `[a, b]` is read as a call of `CompositeConstruct`, and `v[0]` as one of `CompositeExtract`.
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

#[derive(Clone)]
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
            // It may be invisible, or a terminal control code.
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

    /// Steps over the next word if it is `keyword`, in any letter case.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        let mut ahead = self.clone();
        let is_next = ahead.word(keyword).is_ok_and(|word| word.eq_ignore_ascii_case(keyword));
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// Steps over `NAME =` or `let NAME =` if that comes next, and gives the name with its place.
    pub fn defined_name(&mut self) -> Option<(usize, &'a str)> {
        let mut after_let = self.clone();
        after_let.keyword("let");
        [self.clone(), after_let].into_iter().find_map(|mut ahead| {
            let (at, name) = (ahead.at(), ahead.word("a name").ok()?);
            (!is_literal(name) && !ahead.take("==") && ahead.take("=")).then(|| *self = ahead)?;
            Some((at, name))
        })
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

    /// Items separated by commas, up to `end`.
    pub fn list<T>(
        &mut self,
        end: &str,
        item: impl Fn(&mut Self) -> Result<T, FormulaError>,
    ) -> Result<Vec<T>, FormulaError> {
        let mut items = vec![item(self)?];
        while !self.take(end) {
            if !self.take(",") {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn expr(&mut self) -> Result<Expr, FormulaError> {
        let at = self.at();
        let mut expr = Expr { at, kind: self.unindexed()? };
        while self.take("[") {
            self.check_depth(expr.depth())?;
            let arguments = [vec![expr], self.nested("]")?].concat();
            expr = Expr {
                at,
                kind: ExprKind::Call { name: "CompositeExtract".to_owned(), to: None, arguments },
            };
        }
        Ok(expr)
    }

    fn unindexed(&mut self) -> Result<ExprKind, FormulaError> {
        let at = self.at();
        if self.take("[") {
            self.check_depth(0)?;
            let arguments = self.nested("]")?;
            if !(2..=4).contains(&arguments.len()) {
                return Err(FormulaError::new(at, "a vector or matrix in square brackets has 2 to 4 parts"));
            }
            return Ok(ExprKind::Call { name: "CompositeConstruct".to_owned(), to: None, arguments });
        }
        let name = self.word("a variable, a number or a call")?.to_owned();
        if is_literal(&name) {
            return Ok(ExprKind::Literal(name));
        }
        if !self.rest.starts_with(['<', '(']) {
            return Ok(ExprKind::Name(name));
        }
        self.check_depth(0)?;
        let mut to = None;
        if self.take("<") {
            to = Some(self.type_name()?);
            self.require(">")?;
        }
        self.require("(")?;
        Ok(ExprKind::Call { name, to, arguments: self.nested(")")? })
    }

    /// Refuses a call here on an operand that is already this deep.
    fn check_depth(&self, operand: usize) -> Result<(), FormulaError> {
        if self.depth + operand >= MAX_DEPTH {
            return Err(FormulaError::new(self.at(), format!("calls nest deeper than {MAX_DEPTH}")));
        }
        Ok(())
    }

    fn nested(&mut self, end: &str) -> Result<Vec<Expr>, FormulaError> {
        self.depth += 1;
        let items = self.list(end, Self::expr)?;
        self.depth -= 1;
        Ok(items)
    }
}

fn is_literal(word: &str) -> bool {
    ["nan", "inf", "true", "false"].contains(&word.to_ascii_lowercase().as_str())
        || word.starts_with(|first: char| "0123456789+-.".contains(first))
}

impl Expr {
    /// How deep its calls nest.
    fn depth(&self) -> usize {
        let ExprKind::Call { arguments, .. } = &self.kind else { return 0 };
        1 + arguments.iter().map(Self::depth).max().unwrap_or(0)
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
