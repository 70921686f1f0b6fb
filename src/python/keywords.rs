//! Keyword arguments, which have the names and the values of the command's options.

use std::fmt::Display;
use std::str::FromStr;

use numpy::PyArrayDescr;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyMapping, PyString};

use super::{Object, error};
use crate::allowed::{Rules, Standard};
use crate::number::{Controls, Scalar, Type};
use crate::passes::{Declaration, Spec, SpecKey, SpecValue};
use crate::run;

/// A value as the command would take it. An array or a sequence is a list of its scalars.
pub fn text(value: &Object<'_>) -> PyResult<String> {
    if let Ok(text) = value.cast::<PyString>() {
        Ok(text.to_cow()?.into_owned())
    } else if let Ok(boolean) = value.cast::<PyBool>() {
        Ok(boolean.is_true().to_string())
    } else if value.is_instance_of::<PyInt>() {
        Ok(value.extract::<i128>()?.to_string())
    } else if let Ok(float) = value.cast::<PyFloat>() {
        Ok(decimal(float.value()))
    } else {
        let array = value.py().import("numpy")?.call_method1("asarray", (value, "object"))?;
        let scalar = |scalar: PyResult<Object<'_>>| {
            let scalar = scalar?;
            let plain = if scalar.hasattr("dtype")? { scalar.call_method0("item")? } else { scalar };
            match plain.is_instance_of::<PyString>() || is_number(&plain) {
                true => text(&plain),
                false => Err(PyTypeError::new_err(format!("{plain:?} is not a number"))),
            }
        };
        Ok(array.call_method0("ravel")?.try_iter()?.map(scalar).collect::<PyResult<Vec<_>>>()?.join(","))
    }
}

fn is_number(value: &Object<'_>) -> bool {
    value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>()
}

/// A decimal that rounds to every format as the number does. The shortest would not, if the number is a tie.
fn decimal(number: f64) -> String {
    let may_be_tie = number.to_bits().trailing_zeros() >= 28 && (1e-46..1e39).contains(&number.abs());
    match number.is_nan() {
        true => if number.is_sign_negative() { "-nan" } else { "nan" }.to_owned(),
        false if may_be_tie && number.fract() == 0.0 => format!("{number:.1}"),
        false if may_be_tie => format!("{number:.180}").trim_end_matches('0').to_owned(),
        false => format!("{number:?}"),
    }
}

pub fn parse<T: FromStr<Err: Display>>(value: &Object<'_>) -> PyResult<T> {
    text(value)?.parse().map_err(error)
}

/// A type by its name, or as anything that `numpy.dtype` takes.
fn read_type(value: &Object<'_>) -> PyResult<Type> {
    match value.is_instance_of::<PyString>() {
        true => parse(value),
        false => Ok(super::array::scalar_of(&PyArrayDescr::new(value.py(), value)?)?.into()),
    }
}

/// The pairs of a mapping.
pub fn items<'py>(mapping: &Object<'py>) -> PyResult<Vec<(Object<'py>, Object<'py>)>> {
    mapping.cast::<PyMapping>()?.items()?.extract()
}

pub fn texts(mapping: Option<&Object<'_>>) -> PyResult<Vec<(String, String)>> {
    let pairs = mapping.map(items).transpose()?.unwrap_or_default();
    pairs.iter().map(|(key, value)| Ok((text(key)?, text(value)?))).collect()
}

pub fn specs(mapping: Option<&Object<'_>>) -> PyResult<Vec<Spec>> {
    let spec = |(key, value): (String, String)| Spec {
        key: key.parse().map_or(SpecKey::Name(key), SpecKey::Id),
        value: SpecValue::Text(value),
    };
    Ok(texts(mapping)?.into_iter().map(spec).collect())
}

/// The keywords of a call that have not been read yet. `None` counts as left out.
pub struct Keywords<'py>(Vec<(String, Object<'py>)>);

impl<'py> Keywords<'py> {
    pub fn new(keywords: Option<&Bound<'py, PyDict>>) -> Self {
        Self(keywords.into_iter().flatten().map(|(name, value)| (name.to_string(), value)).collect())
    }

    pub fn object(&mut self, name: &str) -> Option<Object<'py>> {
        let index = self.0.iter().position(|keyword| keyword.0 == name)?;
        Some(self.0.remove(index).1).filter(|value| !value.is_none())
    }

    /// Reads one, and names it in an error.
    pub fn read<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&Object<'py>) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        let Some(value) = self.object(name) else { return Ok(None) };
        let py = value.py();
        let named =
            |cause: PyErr| PyErr::from_type(cause.get_type(py), format!("{name}: {}", cause.value(py)));
        read(&value).map(Some).map_err(named)
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.read(name, |value| value.extract().map_err(Into::into))
    }

    pub fn flag(&mut self, name: &str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub fn parsed<T: FromStr<Err: Display>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.read(name, parse)
    }

    /// A sequence of names, or one text with commas between them.
    pub fn list<T: FromStr<Err: Display>>(&mut self, name: &str) -> PyResult<Vec<T>> {
        let names = |value: &Object<'py>| {
            text(value)?.split_terminator(',').map(|name| name.trim().parse().map_err(error)).collect()
        };
        Ok(self.read(name, names)?.unwrap_or_default())
    }

    pub fn ty(&mut self, name: &str) -> PyResult<Option<Type>> {
        self.read(name, read_type)
    }

    /// One to three numbers.
    pub fn coordinates(&mut self, name: &str, default: u32) -> PyResult<Option<[u32; 3]>> {
        self.read(name, |value| {
            let numbers = value.extract::<Vec<u32>>().or_else(|_| value.extract().map(|only| vec![only]))?;
            match numbers.len() {
                1..=3 => Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(default))),
                _ => Err(error("it is not one to three whole numbers")),
            }
        })
    }

    /// A mode for all float types, or a mapping from types to modes.
    fn modes<M: FromStr<Err: Display>>(&mut self, name: &str) -> PyResult<Vec<(Option<Scalar>, M)>> {
        let for_type = |(ty, mode): &(Object<'py>, Object<'py>)| match read_type(ty)?.scalar() {
            ty if ty.is_ieee() => Ok((Some(ty), parse(mode)?)),
            ty => Err(error(format!("float controls apply to f16, f32 and f64, not to {ty}"))),
        };
        let modes = |value: &Object<'py>| match value.is_instance_of::<PyString>() {
            true => Ok(vec![(None, parse(value)?)]),
            false => items(value)?.iter().map(for_type).collect(),
        };
        Ok(self.read(name, modes)?.unwrap_or_default())
    }

    /// `round` and `denorm`.
    pub fn declarations(&mut self) -> PyResult<Vec<Declaration>> {
        let round = |(ty, mode)| Declaration { ty, rounding: Some(mode), denorm: None };
        let denorm = |(ty, mode)| Declaration { ty, rounding: None, denorm: Some(mode) };
        Ok(self
            .modes("round")?
            .into_iter()
            .map(round)
            .chain(self.modes("denorm")?.into_iter().map(denorm))
            .collect())
    }

    /// The modes and the decorations of an instruction. A mode that is left out is not declared.
    fn decorated(&mut self) -> PyResult<Rules> {
        let rules = Rules {
            saturate: self.flag("saturate")?,
            no_signed_wrap: self.flag("no_signed_wrap")?,
            no_unsigned_wrap: self.flag("no_unsigned_wrap")?,
            ..Rules::default()
        };
        Ok(run::Options { declare: self.declarations()?, ..run::Options::default() }.rules(rules))
    }

    pub fn controls(&mut self) -> PyResult<Controls> {
        self.decorated().map(Rules::controls)
    }

    pub fn assumptions(&mut self) -> PyResult<run::Assumptions> {
        Ok(run::Assumptions {
            specials: self.parsed("specials")?.unwrap_or_default(),
            standard: if self.flag("cts")? { Standard::Cts } else { Standard::default() },
            maintenance8: self.flag("maintenance8")?,
        })
    }

    /// The [`controls`](Self::controls), the [`assumptions`](Self::assumptions) and the flag `relaxed`.
    pub fn rules(&mut self) -> PyResult<Rules> {
        let (mut rules, run::Assumptions { specials, standard, maintenance8 }) =
            (self.decorated()?, self.assumptions()?);
        [rules.f16.specials, rules.f32.specials, rules.f64.specials] = [specials; 3];
        Ok(Rules { standard, maintenance8, relaxed: self.flag("relaxed")?, ..rules })
    }

    /// How a shader is run.
    pub fn run_options(&mut self) -> PyResult<run::Options> {
        let default = run::Options::default();
        let is_f16 = |value: &Object<'py>| match read_type(value)?.scalar() {
            Scalar::F16 => Ok(true),
            Scalar::F32 => Ok(false),
            ty => Err(error(format!("it is f16 or f32, not {ty}"))),
        };
        Ok(run::Options {
            entry: self.get("entry")?,
            spec: specs(self.object("spec").as_ref())?,
            declare: self.declarations()?,
            subgroup_size: self.get("subgroup_size")?.unwrap_or(default.subgroup_size),
            relaxed_f16: self.read("relaxed", is_f16)?.unwrap_or(false),
            max_steps: self.get("max_steps")?.unwrap_or(default.max_steps),
            trace: self.coordinates("trace", 0)?,
            ..default
        })
    }

    /// Those that no option has taken.
    pub fn rest(self) -> Vec<(String, Object<'py>)> {
        self.0
    }

    /// Refuses those that no option has taken.
    pub fn finish(self) -> PyResult<()> {
        let unexpected = |(name, _): &(String, _)| format!("unexpected keyword argument `{name}`");
        self.0.first().map(unexpected).map_or(Ok(()), |message| Err(PyTypeError::new_err(message)))
    }
}
