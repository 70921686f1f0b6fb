//! `floatfold ops`

use std::process::ExitCode;

use clap::Args;
use floatfold::Op;
use serde_json::json;

use crate::output::{JSON_VERSION, print};

/// List the opcodes, or describe one
#[derive(Args)]
#[command(after_help = "Examples:\n  floatfold ops\n  floatfold ops NClamp")]
pub struct Ops {
    /// An opcode such as FAdd
    op: Option<Op>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Ops {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match (self.op, self.json) {
            (Some(op), true) => print(to_json(op))?,
            (None, true) => print(serde_json::Value::from_iter(Op::ALL.iter().copied().map(to_json)))?,
            (Some(op), false) => describe(op)?,
            (None, false) => {
                for op in Op::ALL {
                    print(format!(
                        "{op:<23} {:<10} {}",
                        op.encoding(),
                        op.forms().next().unwrap_or_default()
                    ))?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(op: Op) -> std::io::Result<()> {
    print(format!("{op} ({})", op.encoding()))?;
    print(format!("  types      {}", op.describe_types()))?;
    print(format!("  value      {}", op.definition()))?;
    print(format!("  controls   {}", op.affected()))?;
    op.undefined_cases().try_for_each(|reason| print(format!("  undefined  {reason}")))
}

fn to_json(op: Op) -> serde_json::Value {
    json!({
        "version": JSON_VERSION,
        "name": op.name(),
        "encoding": op.encoding().to_string(),
        "signatures": Vec::from_iter(op.forms()),
        "value": op.definition(),
        "rounds": op.affected().rounding,
        "flushes": op.affected().denorm,
        "undefined": Vec::from_iter(op.undefined_cases().map(|reason| reason.to_string())),
    })
}
