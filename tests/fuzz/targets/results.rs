//! The readers of result files. The first line names the format, perhaps an opcode, and then any of
//! two types, modes and a base. A line `--` ends each array of operands.

use std::error::Error;

use floatfold::allowed::Declared;
use floatfold::array::Array;
use floatfold::check::{Options, check_arrays, check_table, check_testfloat};
use floatfold::report::{Baseline, Report};

fn options(words: &[&str]) -> Options {
    fn find<T: std::str::FromStr>(words: &[&str], index: usize) -> Option<T> {
        words.iter().filter_map(|word| word.parse().ok()).nth(index)
    }
    let specials = find(words, 0).unwrap_or_default();
    Options {
        op: words.first().and_then(|word| word.parse().ok()),
        ty: find(words, 0),
        to: find(words, 1),
        rules: Declared { rounding: find(words, 0), denorm: find(words, 0), specials }.into(),
        numbers: find(words, 0),
        examples: 2,
    }
}

fn split<'a>(bytes: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(mark.len()).position(|window| window == mark)?;
    Some((&bytes[..at], &bytes[at + mark.len()..]))
}

fn read(input: &[u8]) -> Result<(), Box<dyn Error>> {
    let (first, mut file) = split(input, b"\n").ok_or("no first line")?;
    let words: Vec<_> = str::from_utf8(first)?.splitn(8, ' ').collect();
    let options = options(&words[1..]);
    let entries = match words[0] {
        "csv" => check_table(file, &options)?,
        "testfloat" => check_testfloat(file, &options)?,
        "arrays" => {
            let mut operands = Vec::new();
            while let Some((operand, rest)) = split(file, b"\n--\n") {
                operands.push(Array::new("operand", operand)?);
                file = rest;
            }
            check_arrays(operands, vec![Array::new("result", file)?], &options)?
        }
        _ => {
            let baseline: Baseline = str::from_utf8(file)?.parse()?;
            assert_eq!(baseline.to_string().parse(), Ok(baseline));
            return Ok(());
        }
    };
    let mut report = Report { entries, ..Report::default() };
    assert!(report.tally().total() > 0, "a file without cases is an error");
    let forms = [report.to_string(), report.html().to_string(), report.junit().to_string()];
    assert!(forms.iter().all(|form| !form.is_empty()));

    let mut baseline = Baseline::default();
    baseline.update(&report);
    baseline.to_string().parse::<Baseline>().expect("a written baseline reads").apply(&mut report);
    assert!(!report.entries.iter().any(|entry| entry.is_new_failure()), "its own baseline excuses a report");
    Ok(())
}

/// A file that is accepted has cases, and its report can be written in every form.
pub fn check(input: &[u8]) -> Result<(), String> {
    read(input).map_err(|error| error.to_string())
}
