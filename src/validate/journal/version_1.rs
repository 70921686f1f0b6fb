//! The plan of floatfold 0.1.0, whose journals give a test only by its place in it.
//!
//! It takes nothing from today's plan or opcode table, so that those are free to change.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::file::statements;
use crate::number::{Scalar, Type};

/// The number of units in an exhaustive test.
const PARTS: u32 = 64;

#[derive(Deserialize)]
pub(super) struct Job {
    selection: Selection,
    test: Option<String>,
    case: Option<String>,
    #[serde(rename = "offer")]
    device: Option<Device>,
}

#[derive(Deserialize)]
struct Selection {
    ops: Vec<String>,
    ty: Option<Type>,
    to: Option<Type>,
    rounding: Vec<Option<String>>,
    denorm: Vec<Option<String>>,
    specials: Option<String>,
    sources: Vec<String>,
}

#[derive(Deserialize)]
struct Device {
    features: HashSet<String>,
}

/// An opcode with its types, and its marks from `version-1.txt`.
struct Signature<'a> {
    op: &'a str,
    text: String,
    operands: Vec<Type>,
    results: Vec<Type>,
    marks: &'a str,
}

impl<'a> Signature<'a> {
    fn read(op: &'a str, text: String, marks: &'a str) -> Option<Self> {
        let types = |list: &str| list.split(' ').map(|ty| ty.parse().ok()).collect::<Option<_>>();
        let (operands, results) = text.split_once(" -> ")?;
        Some(Self { op, operands: types(operands)?, results: types(results)?, text, marks })
    }

    fn types(&self) -> impl Iterator<Item = Type> + Clone {
        self.operands.iter().chain(&self.results).copied()
    }

    /// The features that it needed under these modes.
    fn needs(&self, rounding: Option<&str>, denorm: Option<&str>, specials: &str) -> Vec<String> {
        let mut needs = Vec::new();
        for (ty, width) in self.types().map(|ty| (ty.scalar(), ty.scalar().width())) {
            let kind = if ty.is_float() { "Float" } else { "Int" };
            needs.extend(matches!(width, 8 | 16 | 64).then(|| format!("shader{kind}{width}")));
            needs.extend(matches!(width, 8 | 16).then(|| format!("storageBuffer{width}BitAccess")));
        }
        let width = self.operands[0].scalar().width();
        needs.extend(match self.op {
            "FmaKHR" => Some(format!("shaderFmaFloat{width}")),
            op if width != 32 && (op.starts_with("BitField") || matches!(op, "BitCount" | "BitReverse")) => {
                Some("maintenance9".into())
            }
            op if op.contains("Dot") && op != "Dot" => Some("shaderIntegerDotProduct".into()),
            _ => None,
        });
        for float in floats(self.types()) {
            let rounding = rounding.filter(|_| self.results.iter().any(|ty| ty.scalar() == float));
            let properties = [
                rounding.map(|mode| if mode == "rte" { "RoundingModeRTE" } else { "RoundingModeRTZ" }),
                denorm.map(|mode| if mode == "preserve" { "DenormPreserve" } else { "DenormFlushToZero" }),
                (specials != "any").then_some("SignedZeroInfNanPreserve"),
            ];
            let feature = |property| format!("shader{property}Float{}", float.width());
            needs.extend(properties.into_iter().flatten().map(feature));
            needs.extend((specials == "strict").then(|| "shaderFloatControls2".into()));
        }
        needs
    }
}

fn floats(types: impl Iterator<Item = Type>) -> impl Iterator<Item = Scalar> {
    types.map(Type::scalar).filter(|ty| ty.is_float())
}

/// The chosen modes in the order of `all`, after `None` for an undeclared one. An empty choice has them all.
fn modes(chosen: &[Option<String>], all: [&'static str; 2]) -> Vec<Option<&'static str>> {
    let is_chosen =
        |mode: &Option<&str>| chosen.is_empty() || chosen.iter().any(|each| each.as_deref() == *mode);
    [None, Some(all[0]), Some(all[1])].into_iter().filter(is_chosen).collect()
}

impl Job {
    /// Each unit's test, with its part if that is exhaustive.
    pub fn units(&self) -> Vec<(String, Option<u32>)> {
        let tests = match (&self.test, &self.case) {
            (Some(test), Some(_)) => vec![test.replace("source=exhaustive", "source=buffer")],
            (Some(test), None) => vec![test.clone()],
            (None, _) => self.signatures().iter().flat_map(|signature| self.tests(signature)).collect(),
        };
        let parts = |test: String| match test.ends_with("source=exhaustive") {
            true => (0..PARTS).map(|part| (test.clone(), Some(part))).collect(),
            false => vec![(test, None)],
        };
        tests.into_iter().flat_map(parts).collect()
    }

    fn signatures(&self) -> Vec<Signature<'static>> {
        let Selection { ops, ty, to, .. } = &self.selection;
        let is_shaped = |ty: &Type| ty.components() > 1;
        let fits = |wanted: &Option<Type>, ty: Type| {
            wanted.is_none_or(|wanted| wanted == if is_shaped(&wanted) { ty } else { ty.scalar().into() })
        };
        let is_chosen = |signature: &Signature| {
            fits(ty, signature.operands[0])
                && fits(to, signature.results[0])
                && (ty.iter().chain(to).any(is_shaped) || signature.marks.contains('u'))
        };
        let rows = || statements(include_str!("version-1.txt")).filter_map(|(_, row)| row.split_once(": "));
        let (lists, mut signatures) = (HashMap::<_, _>::from_iter(rows()), Vec::new());
        for (op, list) in rows().filter(|(op, _)| ops.is_empty() || ops.iter().any(|chosen| chosen == op)) {
            let list = list.strip_prefix("as ").map_or(list, |other| lists[other]);
            for (signed, marks) in list.split(", ").filter_map(|entry| entry.split_once(" /")) {
                let unsigned = if marks.contains('s') { signed.to_owned() } else { signed.replace('i', "u") };
                let mut texts = vec![unsigned, signed.to_owned()];
                texts.dedup();
                let read = texts.into_iter().filter_map(|text| Signature::read(op, text, marks));
                let mut signs = Vec::from_iter(read.filter(is_chosen));
                // On a device the shapes took turns: an odd number of rows was signed.
                if self.device.is_some() && signs.len() == 2 {
                    signs.remove(1 - signs[0].types().map(Type::rows).max().unwrap_or(1) % 2);
                }
                signatures.extend(signs);
            }
        }
        signatures
    }

    fn tests(&self, signature: &Signature) -> Vec<String> {
        let Selection { rounding, denorm, specials, sources, .. } = &self.selection;
        let is_offered = |rounding, denorm, specials| {
            let has_all = |device: &Device| {
                signature.needs(rounding, denorm, specials).iter().all(|need| device.features.contains(need))
            };
            self.device.as_ref().is_none_or(has_all)
        };
        let has_float = floats(signature.types()).next().is_some();
        let rounds = floats(signature.results.iter().copied()).next().is_some()
            && (signature.marks.contains('r') || !rounding.is_empty());
        let roundings = if rounds { modes(rounding, ["rte", "rtz"]) } else { vec![None] };
        let denorms = if has_float { modes(denorm, ["preserve", "flush"]) } else { vec![None] };
        let strictest = ["strict", "preserve"].into_iter().find(|each| is_offered(None, None, each));
        let specials = specials.as_deref().or(strictest).filter(|_| has_float).unwrap_or("any");
        let is_run = |source: &&str| {
            sources.iter().any(|chosen| chosen == source)
                && (self.device.is_some() || matches!(*source, "constant" | "spec"))
                && (*source != "exhaustive" || signature.marks.contains('x'))
        };

        let mut tests = Vec::new();
        for &rounding in &roundings {
            for &denorm in denorms.iter().filter(|&&denorm| is_offered(rounding, denorm, specials)) {
                let declared = [
                    ("round", rounding),
                    ("denorm", denorm),
                    ("specials", (specials != "any").then_some(specials)),
                ];
                let declared =
                    declared.iter().filter_map(|(key, value)| Some(format!(" {key}={}", (*value)?)));
                let test = format!("{} {}{}", signature.op, signature.text, String::from_iter(declared));
                let sources = ["buffer", "constant", "spec", "exhaustive"].into_iter().filter(is_run);
                tests.extend(sources.map(|source| format!("{test} source={source}")));
            }
        }
        tests
    }
}
