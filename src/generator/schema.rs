//! The keys of `opcodes.toml`.

use indexmap::IndexMap;
use serde::Deserialize;

use super::precision;
use crate::formula::form::{ControlPolicy, Widths};

#[derive(Deserialize)]
pub struct File {
    pub primitives: Primitives,
    pub shapes: IndexMap<String, Vec<String>>,
    pub shape_steps: Vec<String>,
    pub definitions: IndexMap<String, String>,
    /// Each is a [`Row`]. They are read one by one so that an error can name its row.
    #[serde(flatten)]
    pub rows: IndexMap<String, toml::Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Primitives {
    pub rounded: IndexMap<String, String>,
    pub exact: IndexMap<String, String>,
}

/// The keys about an opcode as a whole. The others make up its first [`Form`].
#[derive(Deserialize)]
pub struct Row {
    pub core: Option<u16>,
    pub glsl: Option<u16>,
    #[serde(default)]
    pub stores: bool,
    #[serde(default)]
    pub short_exponent: bool,
    pub first_literal: Option<usize>,
    #[serde(default)]
    pub also: Vec<Form>,
    #[serde(flatten)]
    pub allowed: precision::Keys,
    #[serde(flatten)]
    pub first_form: toml::Table,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    pub signature: String,
    /// A further form that names none has the first one's.
    pub controls: Option<Controls>,
    /// The name of a further form's typed function, if it has one.
    pub typed: Option<String>,
    #[serde(default = "free", with = "WidthsName")]
    pub widths: Widths,
    #[serde(default)]
    pub scalars: Vec<String>,
    #[serde(default, rename = "let")]
    pub locals: IndexMap<String, String>,
    pub value: Values,
    #[serde(default)]
    pub undefined: IndexMap<String, String>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Controls(#[serde(with = "ControlPolicyName")] pub ControlPolicy);

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a formula, or a list with one for each result")]
pub enum Values {
    One(String),
    Each(Vec<String>),
}

impl Values {
    pub fn formulas(&self) -> &[String] {
        match self {
            Self::One(formula) => std::slice::from_ref(formula),
            Self::Each(formulas) => formulas,
        }
    }
}

#[derive(Deserialize)]
#[serde(remote = "ControlPolicy", rename_all = "kebab-case")]
enum ControlPolicyName {
    All,
    DenormOnly,
    Ignored,
    Move,
}

#[derive(Deserialize)]
#[serde(remote = "Widths", rename_all = "kebab-case")]
enum WidthsName {
    Free,
    Different,
    NotNarrower,
    Same,
    Regrouped,
}

fn free() -> Widths {
    Widths::Free
}
