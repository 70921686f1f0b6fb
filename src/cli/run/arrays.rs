//! A function, a formula or an opcode over the arrays that the command names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use floatfold::array::{ArrayFile, Tensor};
use floatfold::eval::{Formula, ParsedFormula};
use floatfold::run::{self, Function, Options, infer_types, map_formula};
use floatfold::{Controls, Scalar, Type, Value};

use super::{Finished, Run, Watcher, load, read_module};
use crate::files::is_standard;
use crate::output::{counted, point_at};

/// What an `--operand` gives: an array, or else its text is one value.
pub struct Operand<'a> {
    text: &'a str,
    tensor: Option<Tensor>,
}

fn is_file(text: &str) -> bool {
    is_standard(Path::new(text)) || ArrayFile::split(Path::new(text)).0.exists()
}

/// `NAME=FILE`, or `FILE`.
fn split(text: &str) -> (Option<&str>, &str) {
    text.split_once('=')
        .filter(|_| !is_file(text))
        .map_or((None, text), |(name, file)| (Some(name.trim()), file))
}

impl<'a> Operand<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let is_scalar = |part: &str| {
            [Scalar::F64, Scalar::Bool].iter().any(|&ty| Value::parse(part.trim(), ty.into()).is_ok())
        };
        let is_value = !is_file(text)
            && text.split([',', ';']).all(|part| is_scalar(part) || part.trim().starts_with("0x"));
        Ok(Self { text, tensor: (!is_value).then(|| load(Path::new(text))).transpose()? })
    }

    /// The bytes of an array.
    pub fn size(&self) -> Option<usize> {
        self.tensor.as_ref().map(|tensor| tensor.bytes.len())
    }

    fn described(&self) -> run::Operand<'_> {
        match &self.tensor {
            Some(Tensor { scalar, shape, .. }) => {
                run::Operand::Array { name: self.text, scalar: *scalar, shape: shape.as_deref() }
            }
            None => run::Operand::Value(self.text),
        }
    }

    fn into_tensor(self, ty: Type) -> Result<Tensor> {
        self.described().check(ty)?;
        let (text, scalar) = (self.text, ty.scalar());
        let Some(tensor) = self.tensor else {
            let value = Value::parse(text, ty).with_context(|| format!("the operand `{text}`"))?;
            let (shape, bytes) = (Some(run::Operand::axes(ty)), value.to_le_bytes()?);
            return Ok(Tensor { scalar: Some(scalar), shape, bytes });
        };
        ensure!(
            scalar != Scalar::Bool || tensor.bytes.iter().all(|&byte| byte < 2),
            "{text} has a boolean above 1"
        );
        Ok(tensor)
    }
}

/// The shape of the cases, and each operand's bytes.
pub fn broadcast(operands: Vec<(Operand<'_>, Type)>) -> Result<(Vec<u64>, Vec<Vec<u8>>)> {
    let tensors = operands.into_iter().map(|(operand, ty)| Ok((operand.text, operand.into_tensor(ty)?, ty)));
    let tensors = tensors.collect::<Result<Vec<_>>>()?;
    let shape =
        Tensor::common_shape(tensors.iter().map(|(_, tensor, ty)| (tensor, *ty))).with_context(|| {
            let each = tensors.iter().map(|(text, tensor, ty)| match &tensor.shape {
                Some(shape) => format!("\n  {text}: shape {shape:?}, for values of type {ty}"),
                None => format!("\n  {text}: {} bytes, for values of type {ty}", tensor.bytes.len()),
            });
            format!("the operands' shapes do not fit their types and each other:{}", String::from_iter(each))
        })?;
    let bytes =
        tensors.into_iter().map(|(text, tensor, ty)| tensor.broadcast(ty, &shape).context(text.to_owned()));
    bytes.collect::<Result<_>>().map(|bytes| (shape, bytes))
}

/// Each result has its file. Of one that has none, the first values are shown.
fn finished<'a>(
    shape: &[u64],
    results: impl Iterator<Item = (Option<&'a PathBuf>, Type, Vec<u8>)>,
) -> Finished {
    const SHOWN: usize = 8;
    let (count, mut outputs, mut values) = (shape.iter().product(), Vec::new(), Vec::new());
    for (path, ty, bytes) in results {
        let size = ty.scalar().size();
        let bits =
            |bytes: &[u8]| bytes[..size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let value = |bytes: &[u8]| Value::from_fn(ty, |index| Ok(bits(&bytes[index * size..])));
        match path {
            Some(path) => {
                let shape = Some([shape, &run::Operand::axes(ty)].concat());
                outputs.push((path.clone(), Tensor { scalar: Some(ty.scalar()), shape, bytes }));
            }
            None if ty.components() > Type::MAX_COMPONENTS => {}
            None => values.push(bytes.chunks(ty.components() * size).take(SHOWN).map(value).collect()),
        }
    }
    let summary = format!("ran {} with no undefined behaviour", counted(count, "element"));
    Finished { summary, invocations: count.into(), outputs, values }
}

/// The files among some `--operand`s, and their single values.
pub fn operand_files(operands: &[String]) -> impl Iterator<Item = &Path> {
    operands.iter().map(|text| Path::new(split(text).1))
}

/// Each with its name, if it has one.
pub fn read_operands(operands: &[String]) -> Result<Vec<(Option<&str>, Operand<'_>)>> {
    operands.iter().map(|text| split(text)).map(|(name, text)| Ok((name, Operand::new(text)?))).collect()
}

/// A formula for the types of its operands, and those in the order of its variables.
pub fn read_formula<'a>(
    text: &str,
    operands: &'a [String],
    ty: Option<Type>,
    to: Option<Type>,
) -> Result<(Formula, Vec<Operand<'a>>)> {
    let parsed = text.parse::<ParsedFormula>().map_err(|error| point_at("", text, &error))?;
    let operands = parsed.arrange(read_operands(operands)?)?;
    let described = Vec::from_iter(operands.iter().map(Operand::described));
    let formula = infer_types(&parsed, &described, ty, to).map_err(|error| point_at("", text, &error))?;
    Ok((formula, operands))
}

impl Run {
    pub(super) fn function(
        &self,
        module: &Path,
        name: &str,
        options: &Options,
        watcher: &Watcher,
    ) -> Result<Finished> {
        let (operands, function) =
            (read_operands(&self.operand)?, Function::new(&read_module(module)?, name, options)?);
        let parameters = function.parameters();
        let signature = function.describe(name);
        let find = |key: &str| {
            let found = parameters.iter().position(|parameter| parameter.name == key);
            found.with_context(|| format!("{signature} has no parameter `{key}`"))
        };
        let given = function.arrange(name, operands)?;
        let kept = self.save.iter().map(|save| find(&save.0)).collect::<Result<Vec<_>>>()?;
        let most = usize::from(function.result().is_some());
        ensure!(
            self.output.len() <= most,
            "{signature} has {}; --save NAME=FILE writes a parameter",
            counted(most as u64, "result")
        );

        let has_operand = Vec::from_iter(given.iter().map(Option::is_some));
        let typed = given
            .into_iter()
            .zip(parameters)
            .filter_map(|(operand, parameter)| Some((operand?, parameter.ty)));
        let (shape, bytes) = broadcast(typed.collect()).with_context(|| signature.clone())?;
        let mut bytes = bytes.iter().map(Vec::as_slice);
        let operands = Vec::from_iter(has_operand.into_iter().map(|has| has.then(|| bytes.next()).flatten()));
        let mut results = function.map(&operands, &kept, watcher)?;
        let result = function.result().map(|ty| (self.output.first(), ty, std::mem::take(&mut results[0])));
        let saved = self
            .save
            .iter()
            .zip(kept)
            .map(|(save, at)| (Some(&save.1), parameters[at].ty, results[1 + at].clone()));
        Ok(finished(&shape, result.into_iter().chain(saved)))
    }

    pub(super) fn formula(&self, text: &str, options: &Options) -> Result<Finished> {
        let (formula, operands) = read_formula(text, &self.operand, self.ty, self.to)?;
        let (signature, count) = (formula.signature(), formula.signature().results.len());
        ensure!(
            self.output.len() <= count,
            "there are {} outputs for {}",
            self.output.len(),
            counted(count as u64, "result")
        );
        let (shape, bytes) =
            broadcast(operands.into_iter().zip(signature.operands.iter().copied()).collect())?;
        let controls = Controls { saturate: self.saturate, ..options.controls(Controls::default()) };
        let results = map_formula(&formula, controls, &Vec::from_iter(bytes.iter().map(Vec::as_slice)))?;
        let results = signature.results.iter().zip(results).enumerate();
        Ok(finished(&shape, results.map(|(index, (&ty, bytes))| (self.output.get(index), ty, bytes))))
    }
}
