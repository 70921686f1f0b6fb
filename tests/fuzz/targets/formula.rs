//! The formula parser, and the type checker and first inputs of `prove`.

use floatfold::eval::ParsedFormula;
use floatfold::formula::{FormulaError, parse};
use floatfold::sweep::prove::{Claim, Suite};
use floatfold::{Controls, Level, Rounding, Scalar};

/// A formula prints as text that reads the same, and an error points at a character.
pub fn check(input: &[u8]) -> Result<(), String> {
    let text = str::from_utf8(input).map_err(|error| error.to_string())?;
    let describe = |error: FormulaError| {
        assert!(text.is_char_boundary(error.at), "{error} at {}", error.at);
        error.to_string()
    };
    let left = text.split("==").next().unwrap_or(text);
    // Printing spells calls out, which must not cross the limit on length.
    if let Ok(printed) = parse(left).map_err(describe).map(|formula| formula.to_string())
        && printed.len() <= 16_384
    {
        assert_eq!(parse(&printed).map(|again| again.to_string()), Ok(printed));
    }
    if let Ok(parsed) = left.parse::<ParsedFormula>().map_err(describe) {
        let types = Vec::from_iter(
            parsed.variables().iter().map(|known| known.declared.unwrap_or(Scalar::F32.into())),
        );
        _ = parsed
            .check(&types, Scalar::F32, None)
            .map(|formula| formula.batch(Controls::default()))
            .map_err(describe);
    }
    let claim = Claim { rounding: Some(Rounding::Rtn), ..Claim::new(text, Scalar::F16) };
    Suite::new(Level::default()).add(&claim).map_err(describe)
}
