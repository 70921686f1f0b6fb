//! Checks and prints a row's keys about allowed results.

use indexmap::IndexMap;
use serde::Deserialize;

use super::metadata::print_form;
use super::schema;
use super::table::{Row, Table};
use crate::formula::form::{ControlPolicy, Form};
use crate::formula::pattern::{Pattern, ScalarKind};
use crate::formula::precision::{Accuracy, Bound, DenormRule, Domain, Precision, Tolerance};
use crate::number::Scalar;

/// The keys, which [`Accuracy`] explains.
#[derive(Deserialize)]
pub struct Keys {
    precision: Option<PrecisionName>,
    denorm: Option<DenormRuleKey>,
    #[serde(default)]
    preserves_specials: bool,
    #[serde(default)]
    associative: bool,
    #[serde(default)]
    bounds: IndexMap<String, Vec<BoundKeys>>,
    #[serde(default)]
    inherits: Vec<String>,
    #[serde(default)]
    choices: Vec<String>,
    special: Option<String>,
    disputed: Option<String>,
    maintenance8: Option<String>,
    fields: Option<Fields>,
}

#[derive(Clone, Copy, Deserialize)]
struct PrecisionName(#[serde(with = "Precisions")] Precision);

#[derive(Deserialize)]
#[serde(remote = "Precision", rename_all = "lowercase")]
enum Precisions {
    Exact,
    Rounded,
    Bounded,
    Inherited,
    Unlisted,
    Unspecified,
    Steps,
}

#[derive(Clone, Copy, Deserialize)]
struct DenormRuleKey(#[serde(with = "DenormRuleName")] DenormRule);

#[derive(Deserialize)]
#[serde(remote = "DenormRule", rename_all = "kebab-case")]
enum DenormRuleName {
    NeverFlushes,
    Both,
    Flush,
    Preserve,
    Neither,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    #[serde(rename = "type")]
    ty: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BoundKeys {
    ulp: Option<f64>,
    #[serde(default)]
    per_unit: f64,
    at_most_log2: Option<i32>,
    below_log2: Option<i32>,
    magnitude: Option<IndexMap<String, [f64; 2]>>,
}

impl BoundKeys {
    fn check(&self, names: &[String]) -> Result<Bound, String> {
        let tolerance = match (self.ulp, self.at_most_log2, self.below_log2) {
            (Some(count), None, None) => Tolerance::Ulp { count, per_unit: self.per_unit },
            (None, Some(log2), None) => Tolerance::Absolute { log2, exclusive: false },
            (None, None, Some(log2)) => Tolerance::Absolute { log2, exclusive: true },
            _ => return Err("a bound has one of `ulp`, `at_most_log2` and `below_log2`".to_owned()),
        };
        let domain = self.magnitude.as_ref().map(|ranges| {
            let (name, &magnitudes) = ranges.first().filter(|_| ranges.len() == 1)?;
            let operand = names.iter().position(|known| known == name)?;
            Some(Domain { operand, name: name.clone().leak(), magnitudes })
        });
        let domain = domain.map(|domain| domain.ok_or("`magnitude` gives the range of one operand"));
        Ok(Bound { tolerance, domain: domain.transpose()? })
    }
}

impl Keys {
    /// What Vulkan allows for `row`, whose first form is `form`. Moves and rows without floats need no keys.
    pub fn check(&self, table: &Table, row: &Row, form: &schema::Form) -> Result<Accuracy, String> {
        let signature = &row.signature;
        let mut patterns = signature.operands.iter().chain(&signature.results);
        let is_move = row.controls == ControlPolicy::Move;
        let is_plain = is_move || !patterns.any(|pattern| pattern.kind.members().any(Scalar::is_float));
        let missing = |key| format!("a row that reads or gives floats needs `{key}`");
        let precision = self.precision.map(|name| name.0).or(is_plain.then_some(Precision::Exact));
        let precision = precision.ok_or_else(|| missing("precision"))?;
        let denorm = self.denorm.map(|name| name.0).or(is_plain.then_some(DenormRule::NeverFlushes));

        let mut bounds = [&[][..]; 3];
        for (name, list) in &self.bounds {
            let width = ["f16", "f32", "f64"].iter().position(|width| width == name);
            if !(1..=2).contains(&list.len()) {
                return Err("a type has one or two bounds".to_owned());
            }
            let checked = list.iter().map(|bound| bound.check(&signature.names));
            bounds[width.ok_or(format!("`{name}` is not a float type"))?] =
                checked.collect::<Result<Vec<_>, _>>()?.leak();
        }
        if (precision == Precision::Bounded) == self.bounds.is_empty() {
            return Err("`bounds` goes with `precision = \"bounded\"`".to_owned());
        }

        let (result, boolean) = (signature.results[0], Pattern::from(ScalarKind::Exactly(Scalar::Bool)));
        let each = |texts: &[String]| {
            let forms = texts.iter().map(|text| table.check_over_rows(form, text, result));
            forms.collect::<Result<Vec<_>, _>>().map(|forms| &*forms.leak())
        };
        let one =
            |text: &String, ty| table.check_over_rows(form, text, ty).map(|form| &*Box::leak(form.into()));
        Ok(Accuracy {
            precision,
            denorm: denorm.ok_or_else(|| missing("denorm"))?,
            preserves_specials: self.preserves_specials || is_move,
            associative: self.associative,
            bounds,
            inherits: each(if precision.has_formula() && self.inherits.is_empty() {
                form.value.formulas()
            } else {
                &self.inherits
            })?,
            choices: each(&self.choices)?,
            special: self.special.as_ref().map(|text| one(text, boolean)).transpose()?,
            disputed: self.disputed.as_ref().map(|text| one(text, boolean)).transpose()?,
            maintenance8: self.maintenance8.as_ref().map(|text| one(text, boolean)).transpose()?,
            fields: self.fields.as_ref().map(|fields| one(&fields.value, fields.ty.parse()?)).transpose()?,
        })
    }
}

/// Every formula among these keys.
pub fn forms(accuracy: &Accuracy) -> impl Iterator<Item = &'static Form> {
    accuracy
        .inherits
        .iter()
        .chain(accuracy.choices)
        .chain(accuracy.special)
        .chain(accuracy.disputed)
        .chain(accuracy.maintenance8)
        .chain(accuracy.fields)
}

pub fn print(accuracy: &Accuracy) -> String {
    let Accuracy { precision, denorm, preserves_specials, associative, bounds: [f16, f32, f64], .. } =
        accuracy;
    let [inherits, choices] =
        [accuracy.inherits, accuracy.choices].map(|forms| String::from_iter(forms.iter().map(print_form)));
    let [special, disputed, maintenance8, fields] =
        [accuracy.special, accuracy.disputed, accuracy.maintenance8, accuracy.fields]
            .map(|form| form.map_or("None".to_owned(), |form| format!("Some(&\n{})", print_form(form))));
    format!(
        "Accuracy {{
            precision: Precision::{precision:?}, denorm: DenormRule::{denorm:?},
            preserves_specials: {preserves_specials}, associative: {associative},
            bounds: [&{f16:?}, &{f32:?}, &{f64:?}],
            inherits: &[{inherits}], choices: &[{choices}],
            special: {special}, disputed: {disputed}, maintenance8: {maintenance8}, fields: {fields},
        }}"
    )
}
