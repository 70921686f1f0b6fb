//! `floatfold info`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use floatfold::passes::reflect;
use floatfold::passes::reflection::{EntryPoint, Function, Member, Reflection, SpecConstant, Variable};
use serde::Serialize;

use crate::files::name;
use crate::fold::module;
use crate::output::{JSON_VERSION, counted, print};

/// A longer cell does not widen its column.
const MAX_COLUMN: usize = 48;

/// List a module's entry points, specialization constants, bindings and functions
#[derive(Args)]
#[command(after_help = "Examples:\n  floatfold info shader.spv\n  floatfold info shader.spv --json")]
pub struct Info {
    /// The module, or - for standard input
    #[arg(value_name = "SHADER.spv")]
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document {
    version: u32,
    #[serde(flatten)]
    reflection: Reflection,
}

impl Info {
    pub fn run(self) -> Result<ExitCode> {
        let reflection = module::read(&self.input).and_then(|words| Ok(reflect(&words)?));
        let reflection = reflection.with_context(|| name(&self.input))?;
        match self.json {
            true => print(serde_json::to_string_pretty(&Document { version: JSON_VERSION, reflection })?)?,
            false => print(describe(&reflection))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(module: &Reflection) -> String {
    let (major, minor) = module.spirv_version;
    let needs = [&module.capabilities[..], &module.extensions].concat().join(", ");
    let sections = [
        ("Entry points", module.entry_points.iter().flat_map(entry_point).collect()),
        ("Specialization constants", table(module.constants.iter().map(constant))),
        ("Bindings", module.bindings.iter().flat_map(variable).collect()),
        ("Push constants", module.push_constants.iter().flat_map(variable).collect()),
        ("Functions", module.functions.iter().map(function).collect()),
    ];
    let mut lines = vec![format!("SPIR-V {major}.{minor}: {needs}")];
    for (title, rows) in sections.into_iter().filter(|section| !section.1.is_empty()) {
        lines.extend([String::new(), title.to_owned()]);
        lines.extend(rows.iter().map(|row| format!("  {row}")));
    }
    // A name must not start a line of its own.
    Vec::from_iter(lines.iter().map(|line| line.replace('\n', "\\u000a"))).join("\n")
}

/// Lines with aligned columns.
fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>) -> Vec<String> {
    let rows = Vec::from_iter(rows);
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.filter(|&width| width <= MAX_COLUMN).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        String::from_iter(cells).trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

fn entry_point(entry: &EntryPoint) -> Vec<String> {
    let mut head = format!("{}: {}", entry.name, entry.model);
    if let Some(size) = entry.workgroup_size {
        let dimension = |axis: usize| match entry.workgroup_spec_ids[axis] {
            Some(spec_id) => format!("{} (SpecId {spec_id})", size[axis]),
            None => size[axis].to_string(),
        };
        head += &format!(", workgroup size {}", [0, 1, 2].map(dimension).join(" x "));
    }
    let modes = entry.modes.iter().filter(|mode| !["LocalSize", "LocalSizeId"].contains(&&*mode.name));
    let modes = modes.map(|mode| {
        format!("  {}{}", mode.name, String::from_iter(mode.operands.iter().map(|word| format!(" {word}"))))
    });
    std::iter::once(head).chain(modes).collect()
}

fn constant(constant: &SpecConstant) -> [String; 4] {
    let known = constant.default.and_then(|value| {
        let ty = value.ty().scalar();
        Some((ty.to_string(), format!("= {}", ty.decimal(value.component(0).ok()?))))
    });
    let (ty, default) = known.unwrap_or(("unknown type".to_owned(), String::new()));
    [constant.spec_id.to_string(), constant.name.clone().unwrap_or("-".to_owned()), ty, default]
}

fn variable(variable: &Variable) -> Vec<String> {
    let mut facts = Vec::new();
    let name = match (&variable.name, &variable.block) {
        (Some(name), Some(block)) => Some(format!("{name} (block {block})")),
        (name, block) => name.clone().or(block.clone()),
    };
    let head = match (variable.descriptor.map(|at| format!("{}:{}", at.set, at.binding)), name) {
        (Some(binding), Some(name)) => format!("{binding} {name}"),
        (binding, name) => binding.or(name).unwrap_or("push".to_owned()),
    };
    if let Some(descriptor) = variable.descriptor {
        let kind = descriptor.kind.to_string();
        let is_storage = kind.starts_with("storage");
        facts.push(kind);
        match descriptor.count {
            Some(1) => {}
            Some(count) => facts.push(format!("array of {count}")),
            None => facts.push("array sized at run time".to_owned()),
        }
        facts.extend((is_storage && !variable.writable).then(|| "read-only".to_owned()));
        facts.extend((!variable.readable).then(|| "write-only".to_owned()));
    }
    let is_unsized =
        variable.members.iter().flat_map(|member| &member.arrays).any(|array| array.length.is_none());
    if variable.size > 0 {
        facts.push(format!(
            "{}{}",
            if is_unsized { "at least " } else { "" },
            counted(variable.size, "byte")
        ));
    }
    let members = table(variable.members.iter().map(member)).into_iter().map(|line| format!("  {line}"));
    std::iter::once(format!("{head}: {}", facts.join(", "))).chain(members).collect()
}

fn member(member: &Member) -> [String; 4] {
    let arrays = member.arrays.iter().map(|array| {
        let length =
            array.length.map_or("any number of elements".to_owned(), |n| counted(n.into(), "element"));
        format!("{length}, stride {}", array.stride)
    });
    let order = if member.row_major { "row" } else { "column" };
    let matrix = member.matrix_stride.map(|stride| format!("{order}-major, stride {stride}"));
    let ty = member.ty.map_or("other".to_owned(), |ty| ty.to_string());
    [format!("+{}", member.offset), member.name.clone(), ty, Vec::from_iter(arrays.chain(matrix)).join("; ")]
}

fn function(function: &Function) -> String {
    let parameters = function.parameters.iter().map(|parameter| match &parameter.name {
        Some(name) => format!("{name}: {}", parameter.ty),
        None => parameter.ty.clone(),
    });
    let name = function.name.clone().unwrap_or_else(|| format!("%{}", function.id));
    let (parameters, size) = (Vec::from_iter(parameters).join(", "), function.instructions as u64);
    format!("{name}({parameters}) -> {}, {}", function.result, counted(size, "instruction"))
}
