//! `floatfold eval`

use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use floatfold::allowed::{Allowed, Judge, Rules};
use floatfold::eval::{OperandError, ParsedFormula, Variable};
use floatfold::{Op, Type, TypeError, Value, evaluate};
use serde_json::json;

use crate::options::{Judging, Modes};
use crate::output::{JSON_VERSION, point_at, print};

/// Evaluate one instruction and show which results Vulkan allows, or evaluate a formula
#[derive(Args)]
#[command(after_help = "Examples:
  floatfold eval FAdd f16 65504 65504 --round rtz
  floatfold eval FConvert f64 0x3ff0020000001000 --to f16
  floatfold eval FConvert f32 1000 --to f8e4m3 --saturate
  floatfold eval Dot f32 1,2,3 0.1,0.2,-0x1.8p-3
  floatfold eval Ldexp f32 1 i16:-140 --denorm flush
  floatfold eval 'd = FSub(b, a); Fma(d, t, a)' f16 a=1 b=2 t=0.3")]
pub struct Eval {
    /// An opcode such as FAdd, or a formula such as 'FAdd(FMul(x, y), 1)'
    op: String,
    /// The type of the first operand, or of a formula's variables: f16, f32, f64, i8 to i64, u8 to u64, bool, bf16, f8e4m3, f8e5m2,
    /// f6e2m3, f6e3m2, f4e2m1, f8e8m0 or mxint8
    #[arg(value_name = "TYPE")]
    ty: Type,
    /// Bits (0x3c00), a decimal, a hex float, nan or inf. A vector is 1,2,3 and a matrix '1,2;3,4'.
    /// A formula's variables take them in order of first appearance, or as NAME=VALUE
    #[arg(value_name = "OPERAND")]
    operands: Vec<String>,
    /// The result type of a conversion
    #[arg(long, value_name = "TYPE")]
    to: Option<Type>,
    #[command(flatten)]
    modes: Modes,
    #[command(flatten)]
    judging: Judging,
    /// Take the instructions as decorated with RelaxedPrecision
    #[arg(long)]
    relaxed: bool,
    /// Evaluate as if decorated NoSignedWrap
    #[arg(long)]
    no_signed_wrap: bool,
    /// Evaluate as if decorated NoUnsignedWrap
    #[arg(long)]
    no_unsigned_wrap: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let texts: Vec<_> = self.operands.iter().map(|text| text.trim()).collect();
        let Self { no_signed_wrap, no_unsigned_wrap, relaxed, .. } = self;
        let rules = Rules { no_signed_wrap, no_unsigned_wrap, relaxed, ..self.judging.rules(self.modes) };
        if self.op.trim().chars().all(char::is_alphanumeric) {
            self.instruction(self.op.parse()?, &texts, rules)?;
        } else {
            self.formula(&texts, rules)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn formula(&self, texts: &[&str], rules: Rules) -> anyhow::Result<()> {
        let point = |error| point_at("", &self.op, &error);
        let parsed: ParsedFormula = self.op.parse().map_err(point)?;
        let named = |&text| {
            str::split_once(text, '=').map_or((None, text), |(name, value)| (Some(name.trim()), value))
        };
        let read = |(variable, text): (&Variable, &str)| {
            read_value(text, variable.declared.unwrap_or(self.ty))
                .with_context(|| format!("the operand `{}`", variable.name))
        };
        let operands = parsed.variables().iter().zip(parsed.arrange(texts.iter().map(named))?);
        let operands = operands.map(read).collect::<anyhow::Result<Vec<_>>>()?;
        let types = Vec::from_iter(operands.iter().map(Value::ty));
        let formula = parsed.check(&types, self.ty.scalar(), self.to).map_err(point)?;
        let results = formula.evaluate(&operands, rules.controls());
        let names = parsed.variables().iter().map(|variable| variable.name.clone());
        let (variables, steps) =
            (Vec::from_iter(names.zip(operands.clone())), formula.steps(&operands, rules.controls()));
        if self.json {
            let [variables, steps] = [variables, steps].map(|named| {
                Vec::from_iter(named.iter().map(|(text, value)| json!({ "text": text, "value": value })))
            });
            print(json!({
                "version": JSON_VERSION, "formula": self.op, "variables": variables, "steps": steps,
                "results": results,
            }))?;
        } else {
            results.iter().try_for_each(print)?;
            variables
                .iter()
                .chain(&steps)
                .try_for_each(|(text, value)| print(format!("  {text} = {value}")))?;
        }
        Ok(())
    }

    fn instruction(&self, op: Op, texts: &[&str], rules: Rules) -> anyhow::Result<()> {
        let (operands, to) = op.read_operands(self.ty, texts, self.to).map_err(|error| match error {
            OperandError::Type(TypeError::NeedsResultType(_)) => anyhow!("{error}: add --to TYPE"),
            other => other.into(),
        })?;

        ensure!(
            !rules.saturate || op.can_saturate(to.scalar()),
            "--saturate is only for a conversion to f8e4m3 or f8e5m2"
        );
        let results = evaluate(op, &operands, Some(to), rules.controls())?;
        let judge = Judge::new(op, &Vec::from_iter(operands.iter().map(Value::ty)), Some(to), rules)?;
        let allowed = judge.allowed(&operands);
        if self.json {
            let allowed = Vec::from_iter(allowed.iter().map(set_to_json));
            print(json!({
                "version": JSON_VERSION, "op": op.name(), "operands": operands, "results": *results,
                "allowed": allowed, "rule": judge.rule(),
            }))?;
        } else {
            results.iter().try_for_each(print)?;
            for (index, set) in allowed.iter().enumerate() {
                let part = if allowed.len() > 1 { format!("[{index}] ") } else { String::new() };
                print(format!("{:<9}{part}{set}", if index == 0 { "allowed" } else { "" }))?;
            }
            print(format!("rule     {}", judge.rule()))?;
        }
        Ok(())
    }
}

/// A variable's value. A type prefix or a boolean overrides `ty`. If `ty` is a scalar, the text gives the shape.
fn read_value(text: &str, ty: Type) -> anyhow::Result<Value> {
    let (named, text) = match text.split_once(':') {
        Some((prefix, value)) => (Some(prefix.trim().parse()?), value),
        None => (None, text),
    };
    let ty = named.unwrap_or(ty);
    let overrides = |written: &Type| match written.scalar() == ty.scalar() {
        true => ty.components() == 1,
        false => named.is_none(),
    };
    Ok(Value::parse(text, Type::of_text(text, ty.scalar()).filter(overrides).unwrap_or(ty))?)
}

fn set_to_json(set: &Allowed) -> serde_json::Value {
    let ranges = set.ranges().map(|range| [range.start(), range.end()].map(|&bits| set.ty().hex(bits)));
    match set.freedom() {
        Some(why) => json!({ "anything": why.to_string() }),
        None => json!({ "ranges": Vec::from_iter(ranges), "nan": set.contains_nan() }),
    }
}

/// Puts a space before each negative operand of `eval`, such as `-inf` or `-1,2`, which the argument
/// parser would otherwise take for options.
pub fn escape_negative_operands(arguments: &mut [std::ffi::OsString]) {
    if arguments.get(1).is_some_and(|command| command == "eval") {
        for argument in arguments {
            let rest = argument.to_str().and_then(|text| text.strip_prefix('-')).unwrap_or_default();
            if rest.starts_with(|first: char| first.is_ascii_digit() || ".iInN".contains(first)) {
                *argument = format!(" -{rest}").into();
            }
        }
    }
}
