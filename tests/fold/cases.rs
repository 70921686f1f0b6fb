//! Before-and-after cases, one file in `cases/` for each pass.
//!
//! A case starts with `=== title`, and may have `options: ...` and any number of `note: ...` lines, each
//! part of a line of the explanation, in which `$` is the line's end. `notes: 2` says how many lines there
//! are, and `invalid: why` keeps spirv-val away. Its shader, in the shorthand of `shader.rs`, ends in
//! `--- after` and the expected one, in `--- unchanged`, or in `--- error: part of the message`. Lines before
//! `--- before` belong to both shaders.

use std::collections::HashSet;

use floatfold::passes::{Declaration, Lowering, Options, Pass, fold};

use crate::listing::{listing, unused_declarations};
use crate::shader::shader;
use crate::tools::{check_second_fold, checked_fold, validate};

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check_all(include_str!(concat!("cases/", stringify!($name), ".txt")));
        }
    )*};
}

files!(known_faults, modes, moves, specialize, propagate, loops, branches, clean_up, rewrite, lower, refused);
files!(sizes, locals, loops_left, constructs, copies, rounds, explain);
files!(calls, memory, unroll, known_bits, fast_math, generated);

pub fn check_all(file: &str) {
    let cases: Vec<_> = file.split("=== ").skip(1).map(Case::read).collect();
    assert!(!cases.is_empty());
    let failures: Vec<_> = cases
        .iter()
        .filter_map(|case| check(case).err().map(|why| format!("=== {}\n{why}", case.title)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

pub struct Case<'a> {
    title: &'a str,
    options: Options,
    notes: Vec<&'a str>,
    note_count: Option<usize>,
    is_valid: bool,
    shared: String,
    pub before: String,
    /// What follows the last `--- `.
    expected: String,
}

impl<'a> Case<'a> {
    pub fn read(text: &'a str) -> Self {
        let (title, text) = text.split_once('\n').unwrap();
        let directive = |name| text.lines().filter_map(move |line| line.strip_prefix(name));
        let is_code = |line: &&str| {
            !["options: ", "note: ", "notes: ", "invalid: "].iter().any(|name| line.starts_with(name))
        };
        let code: String = text.lines().filter(is_code).map(|line| format!("{line}\n")).collect();
        let (shared, rest) = code.split_once("--- before\n").unwrap_or(("", &code));
        let (before, expected) = rest.split_once("--- ").unwrap();
        Self {
            title,
            options: options(directive("options: ").next().unwrap_or_default()),
            notes: directive("note: ").collect(),
            note_count: directive("notes: ").next().map(|count| count.parse().unwrap()),
            is_valid: directive("invalid: ").next().is_none(),
            shared: shared.to_owned(),
            before: format!("{shared}{before}"),
            expected: expected.to_owned(),
        }
    }
}

fn check(case: &Case<'_>) -> Result<(), String> {
    let Case { options, shared, expected, .. } = case;
    let input = shader(&case.before);
    if let Some(message) = expected.strip_prefix("error: ") {
        return match fold(&input, options) {
            Err(error) if error.to_string().contains(message.trim()) => Ok(()),
            other => Err(format!("expected an error with `{}`, found {:?}", message.trim(), other.map(drop))),
        };
    }
    let folded = match (validate(&input), case.is_valid) {
        (Ok(()), true) => checked_fold(&input, options)?,
        (Err(_), false) => fold(&input, options).map_err(|error| error.to_string())?,
        (verdict, _) => return Err(format!("of the input, spirv-val says {verdict:?}")),
    };
    let expected = expected
        .strip_prefix("after\n")
        .map_or_else(|| input.clone(), |after| shader(&format!("{shared}{after}")));
    let (found, expected) = (listing(&folded.words), listing(&expected));
    if found != expected {
        return Err(format!("expected\n{expected}found\n{found}"));
    }
    if !options.skip.contains(&Pass::CleanUp)
        && let [unused, ..] = &unused_declarations(&folded.words)[..]
    {
        return Err(format!("nothing uses {unused}"));
    }
    if case.is_valid {
        check_other_options(&input, options)?;
    }
    let quiet = fold(&input, &Options { explain: false, ..options.clone() }).unwrap();
    if quiet.words != folded.words {
        return Err("explaining changes the output".to_owned());
    }
    let warnings = folded.notes.iter().filter(|note| note.to_string().contains("undefined behaviour"));
    if !warnings.clone().eq(&quiet.notes)
        || !warnings.eq(folded.notes.iter().filter(|note| note.is_undefined_behaviour()))
    {
        return Err(format!("the warnings are {:?}", quiet.notes));
    }
    let notes: String = folded.notes.iter().map(|note| format!("{note}\n")).collect();
    if case.note_count.is_some_and(|count| count != folded.notes.len()) {
        return Err(format!("the notes are\n{notes}"));
    }
    case.notes
        .iter()
        .find(|&note| !notes.contains(&note.replace('$', "\n")))
        .map_or(Ok(()), |note| Err(format!("`{note}` is not among\n{notes}")))
}

/// With any passes left out, and with all that is optional, the output is valid and a second fold changes nothing.
fn check_other_options(input: &[u32], options: &Options) -> Result<(), String> {
    let skipping = |skip| Options { skip, explain: false, ..options.clone() };
    let all = Options { unroll: true, fast_math: true, lower: Lowering::ALL.into(), ..skipping(Vec::new()) };
    let variants = Pass::ALL.map(|pass| vec![pass]).into_iter().chain([Pass::ALL.into()]).map(skipping);
    let mut seen = HashSet::from([input.to_vec(), fold(input, options).unwrap().words]);
    for options in variants.chain([all]) {
        let describe = |why| format!("with {options:?}: {why}");
        let words = match fold(input, &options) {
            // Dead code may be all that uses an empty array.
            Err(error) if options.freeze && error.to_string().contains("at least 1") => continue,
            result => result.map_err(|error| describe(error.to_string()))?.words,
        };
        check_second_fold(&words, &options).map_err(describe)?;
        if seen.insert(words.clone()) {
            validate(&words).map_err(describe)?;
        }
    }
    Ok(())
}

/// Reads `freeze`, `unroll`, `fast-math`, `spec:KEY=VALUE`, `lower:NAME`, `skip:NAME`, `round:MODE[:TYPE]` and
/// `denorm:MODE[:TYPE]`.
pub fn options(text: &str) -> Options {
    let mut options = Options { explain: true, ..Options::default() };
    for option in text.split_whitespace() {
        let parts: Vec<_> = option.split(':').collect();
        let declared =
            || Declaration { ty: parts.get(2).map(|ty| ty.parse().unwrap()), ..Declaration::default() };
        match parts[0] {
            "freeze" => options.freeze = true,
            "unroll" => options.unroll = true,
            "fast-math" => options.fast_math = true,
            "spec" => options.spec.push(parts[1].parse().unwrap()),
            "lower" => options.lower.push(parts[1].parse().unwrap()),
            "skip" => options.skip.push(parts[1].parse().unwrap()),
            "round" => {
                options.declare.push(Declaration { rounding: Some(parts[1].parse().unwrap()), ..declared() })
            }
            "denorm" => {
                options.declare.push(Declaration { denorm: Some(parts[1].parse().unwrap()), ..declared() })
            }
            other => panic!("{other} is not an option"),
        }
    }
    options
}
