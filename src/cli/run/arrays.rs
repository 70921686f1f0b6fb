//! A function, a formula or an opcode over the arrays that the command names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use floatfold::array::{ArrayFile, Tensor};
use floatfold::eval::{Formula, ParsedFormula};
use floatfold::run::{Function, Options, map_formula};
use floatfold::{Controls, Op, Scalar, Type, Value};

use super::{Finished, Run, Watcher, load, read_module};
use crate::files::is_standard;
use crate::output::{counted, point_at};

/// What an `--operand` gives: an array, or else its text is one value.
struct Operand<'a> {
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
    fn new(text: &'a str) -> Result<Self> {
        let is_scalar = |part: &str| {
            [Scalar::F64, Scalar::Bool].iter().any(|&ty| Value::parse(part.trim(), ty.into()).is_ok())
        };
        let is_value = !is_file(text)
            && text.split([',', ';']).all(|part| is_scalar(part) || part.trim().starts_with("0x"));
        Ok(Self { text, tensor: (!is_value).then(|| load(Path::new(text))).transpose()? })
    }

    fn scalar(&self) -> Option<Scalar> {
        self.tensor.as_ref()?.scalar
    }

    /// The types that it may have as the operand of an opcode, the likeliest first.
    fn types(&self, default: Scalar, has_sizes: bool) -> Vec<Type> {
        let Some(tensor) = &self.tensor else {
            let columns = self.text.split(';').count();
            let rows = self.text.split([',', ';']).count() / columns;
            return [default, Scalar::I32, Scalar::Bool]
                .iter()
                .filter_map(|&ty| Type::new(ty, rows, columns))
                .collect();
        };
        let mut axes =
            tensor.shape.iter().flatten().rev().map(|&length| length as usize).filter(|_| has_sizes);
        let (rows, columns) = (axes.next().unwrap_or(1), axes.next().unwrap_or(1));
        let sizes = [(rows, columns), (rows, 1), (1, 1)].into_iter();
        sizes
            .filter_map(|(rows, columns)| Type::new(tensor.scalar.unwrap_or(default), rows, columns))
            .collect()
    }

    fn into_tensor(self, ty: Type) -> Result<Tensor> {
        let (text, scalar) = (self.text, ty.scalar());
        let Some(tensor) = self.tensor else {
            let value = Value::parse(text, ty).with_context(|| format!("the operand `{text}`"))?;
            let bytes =
                value.bits()?.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(scalar.size()));
            return Ok(Tensor { scalar: Some(scalar), shape: Some(axes(ty)), bytes: bytes.collect() });
        };
        // A format that NumPy lacks may come as the integer that holds its bits.
        let found = tensor.scalar.or(tensor.shape.as_ref().map(|_| Scalar::U8)).unwrap_or(scalar);
        let is_bits = scalar.is_narrow() && found.is_integer() && found.size() == scalar.size();
        ensure!(
            found.signless() == scalar.signless() || is_bits,
            "{text} holds {found}, where {ty} is needed"
        );
        ensure!(
            scalar != Scalar::Bool || tensor.bytes.iter().all(|&byte| byte < 2),
            "{text} has a boolean above 1"
        );
        Ok(tensor)
    }
}

/// The last axes of an array of values.
fn axes(ty: Type) -> Vec<u64> {
    [ty.columns(), ty.rows()].into_iter().filter(|&length| length > 1).map(|length| length as u64).collect()
}

/// The shape of the cases, and each operand's bytes.
fn broadcast(operands: Vec<(Operand<'_>, Type)>) -> Result<(Vec<u64>, Vec<Vec<u8>>)> {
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
                let shape = Some([shape, &axes(ty)].concat());
                outputs.push((path.clone(), Tensor { scalar: Some(ty.scalar()), shape, bytes }));
            }
            None if ty.components() > Type::MAX_COMPONENTS => {}
            None => values.push(bytes.chunks(ty.components() * size).take(SHOWN).map(value).collect()),
        }
    }
    let summary = format!("ran {} with no undefined behaviour", counted(count, "element"));
    Finished { summary, invocations: count.into(), outputs, values }
}

impl Run {
    fn operands(&self) -> Result<Vec<(Option<&str>, Operand<'_>)>> {
        let all = || self.operand.iter().map(|text| split(text));
        self.check_files(all().map(|operand| operand.1.into()))?;
        all().map(|(name, text)| Ok((name, Operand::new(text)?))).collect()
    }

    pub(super) fn function(
        &self,
        module: &Path,
        name: &str,
        options: &Options,
        watcher: &Watcher,
    ) -> Result<Finished> {
        let (operands, function) = (self.operands()?, Function::new(&read_module(module)?, name, options)?);
        let parameters = function.parameters();
        let all = Vec::from_iter(
            parameters.iter().map(|parameter| format!("{}: {}", parameter.name, parameter.ty)),
        );
        let signature = format!("{name}({})", all.join(", "));
        let find = |key: &str| {
            let found = parameters.iter().position(|parameter| parameter.name == key);
            found.with_context(|| format!("{signature} has no parameter `{key}`"))
        };
        let (named, positional): (Vec<_>, Vec<_>) =
            operands.into_iter().partition(|operand| operand.0.is_some());
        let mut given = Vec::from_iter(parameters.iter().map(|_| None));
        for (key, operand) in named.into_iter().chain(positional) {
            let free = || {
                given
                    .iter()
                    .position(Option::is_none)
                    .ok_or_else(|| anyhow!("{signature} is given too many operands"))
            };
            let index = key.map_or_else(free, find)?;
            ensure!(given[index].replace(operand).is_none(), "`{}` is given twice", parameters[index].name);
        }
        let kept = self.save.iter().map(|save| find(&save.0)).collect::<Result<Vec<_>>>()?;
        let most = usize::from(function.result().is_some());
        ensure!(
            self.output.len() <= most,
            "{signature} has {}; --save NAME=FILE writes a parameter",
            counted(most as u64, "result")
        );

        if let Some((parameter, _)) =
            parameters.iter().zip(&given).find(|pair| !pair.0.is_written && pair.1.is_none())
        {
            bail!("{signature} has no operand for `{}`", parameter.name);
        }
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

    /// Finds the operands' types. Only an opcode over vectors or matrices takes those from the arrays' last axes.
    fn check_formula(&self, text: &str, parsed: &ParsedFormula, operands: &[Operand<'_>]) -> Result<Formula> {
        let op = text.parse::<Op>().ok();
        let default =
            self.ty.map(Type::scalar).or(operands.iter().find_map(Operand::scalar)).unwrap_or(Scalar::F32);
        let mut choices = vec![Vec::new()];
        for (operand, variable) in operands.iter().zip(parsed.variables()) {
            let is_untyped = operand.tensor.is_some() && operand.scalar().is_none();
            let is_described = |ty: &Type| {
                let holds_bits = |own: Scalar| {
                    ty.scalar().is_narrow() && own.is_integer() && own.size() == ty.scalar().size()
                };
                is_untyped
                    || operand
                        .scalar()
                        .is_some_and(|own| holds_bits(own) || own == ty.scalar() && ty.components() > 1)
            };
            let mut types = match variable.declared.or(self.ty.filter(is_described)) {
                Some(ty) => vec![ty],
                None if is_untyped => {
                    bail!("{} does not say what its values are; add --type TYPE", operand.text)
                }
                None => operand.types(default, op.is_some_and(|op| !op.is_componentwise())),
            };
            types.truncate(if op.is_some() { types.len() } else { 1 });
            choices = choices
                .iter()
                .flat_map(|before| types.iter().map(|&ty| [&before[..], &[ty]].concat()))
                .collect();
        }
        let mut checked = choices.iter().map(|types| parsed.check(types, default, self.to));
        let first = checked.next().context("an operand is not a scalar, a vector or a matrix")?;
        first.or_else(|error| checked.find_map(Result::ok).ok_or_else(|| point_at("", text, &error)))
    }

    pub(super) fn formula(&self, text: &str, options: &Options) -> Result<Finished> {
        let parsed = text.parse::<ParsedFormula>().map_err(|error| point_at("", text, &error))?;
        let operands = parsed.arrange(self.operands()?)?;
        let formula = self.check_formula(text, &parsed, &operands)?;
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
