//! The values that each variable takes.

use std::{fmt, str::FromStr};

use super::Error;
use super::job::Variable;
use crate::number::{Scalar, UnknownName, Value};
use crate::sweep::space::{Interval, Order};

/// The values of one variable. It reads from `[NAME=]LO..HI`, where either end may be left out, or `[NAME=]VALUE`.
///
/// Both ends are included, and each is read as a value of the variable's type. A vector's name stands for all its
/// components, and `v[1]` or `v.y` for one. Domains without a name go to the variables that none names, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Domain {
    name: Option<String>,
    ends: [String; 2],
}

impl FromStr for Domain {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let joined = text.replace("..=", "..");
        let (name, values) =
            joined.split_once('=').map_or((None, &*joined), |(name, values)| (Some(name), values));
        let ends = <[&str; 2]>::from(values.split_once("..").unwrap_or((values, values))).map(str::trim);
        // In `1...5`, the third dot may belong to either end.
        if values.trim().is_empty() || values.contains("...") || values.contains([',', ';']) {
            let expected = "a domain: write LO..HI, NAME=LO..HI or NAME=VALUE, one in each option".to_owned();
            return Err(UnknownName { name: text.to_owned(), expected });
        }
        Ok(Self { name: name.map(|name| name.trim().to_owned()), ends: ends.map(str::to_owned) })
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "{name}="))?;
        match &self.ends {
            [low, high] if low == high && !low.is_empty() => f.write_str(low),
            [low, high] => write!(f, "{low}..{high}"),
        }
    }
}

impl Domain {
    fn fault(&self, cause: impl fmt::Display) -> Error {
        Error::Input(format!("the domain `{self}`: {cause}"))
    }

    fn interval(&self, ty: Scalar) -> Result<Interval, Error> {
        let rank = |text: &str, open| {
            if text.is_empty() {
                return Ok(open);
            }
            let value = Value::parse(text, ty.into()).map_err(|error| self.fault(error))?;
            let is_number = |&bits: &u64| ty.format().is_none_or(|format| !format.value(bits).is_nan());
            let bits = value.component(0).ok().filter(is_number);
            bits.map(|bits| Order::of(ty).rank(bits))
                .ok_or_else(|| self.fault(format!("`{text}` is not a number of type {ty}")))
        };
        let finite = Interval::finite(ty);
        let (low, high) = (rank(&self.ends[0], 0)?, rank(&self.ends[1], u64::MAX)?);
        let (first, last) = (low.max(finite.first), high.min(finite.last));
        match first <= last {
            true => Ok(Interval { ty, first, last }),
            false if low > high => Err(self.fault("its lower end must come first")),
            false => Err(self.fault(format!("it has no finite value of type {ty}"))),
        }
    }
}

/// The name of one component of a variable.
pub fn component_name(name: &str, index: usize) -> String {
    format!("{name}[{index}]")
}

/// Narrows each scalar variable to its domain. `owners` has the name of the operand that each is a component of.
pub fn apply(domains: &[Domain], variables: &mut [Variable], owners: &[&str]) -> Result<(), Error> {
    let mut operands = owners.to_vec();
    operands.dedup();
    let all = operands.join(", ");
    let swizzled = |name: &str| {
        let (owner, letter) = name.rsplit_once('.')?;
        Some(component_name(
            owner,
            ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&own| own == letter)? % 4,
        ))
    };
    let mut free =
        operands.iter().filter(|&&own| domains.iter().all(|domain| domain.name.as_deref() != Some(own)));
    let mut named = Vec::new();
    for domain in domains {
        let name = domain.name.as_deref().or_else(|| free.next().copied());
        let name = name.ok_or_else(|| {
            let vector = variables.iter().zip(owners).find(|(variable, owner)| variable.name != **owner);
            let hint = vector.map(|(_, owner)| format!("; for one component, write {owner}.y=LO..HI"));
            domain.fault(format!("there are more domains than variables ({all}){}", hint.unwrap_or_default()))
        })?;
        let name = swizzled(name).filter(|_| !operands.contains(&name)).unwrap_or_else(|| name.to_owned());
        if named.iter().any(|(earlier, _)| *earlier == name) {
            return Err(domain.fault(format!("`{name}` already has one")));
        }
        named.push((name, domain));
    }
    // A component's own domain overrides its vector's.
    named.sort_by_key(|(name, _)| !operands.contains(&&**name));
    for (name, domain) in named {
        let chosen = variables
            .iter_mut()
            .zip(owners)
            .filter(|(variable, owner)| variable.name == name || **owner == name);
        let mut chosen = chosen.peekable();
        chosen.peek().ok_or_else(|| domain.fault(format!("there is no variable `{name}`, only {all}")))?;
        for (variable, _) in chosen {
            variable.values = domain.interval(variable.values.ty)?;
        }
    }
    Ok(())
}
