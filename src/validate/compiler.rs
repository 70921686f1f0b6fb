//! Running one unit through a command that folds modules.

use std::{
    ffi::OsString,
    fs::{self, File},
    process::{Command, Stdio},
};

use super::{
    RunError, Settings, Unit,
    folded::stored_constants,
    layout::{Layout, stored},
    process::{KILLED, last_words, wait, was_killed},
    scorer::Scorer,
    shader::{self, Specialization},
};
use crate::check::lanes::Lanes;
use crate::report::{FaultKind, Outcome};

/// Stand in the arguments for the two files. Without them, the module goes through standard input
/// or output.
const INPUT: &str = "{in}";
const OUTPUT: &str = "{out}";

pub(super) fn run(
    program: &OsString,
    arguments: &[String],
    unit: &Unit,
    settings: &Settings,
) -> Result<Outcome, RunError> {
    let test = &unit.test;
    let mut cases = unit.cases()?;
    let _cleanup = crate::file::Cleanup::new();
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("in.spv"), folder.path().join("out.spv"));
    fs::write(
        &input,
        bytemuck::cast_slice(&shader::of_cases(test, &cases, Specialization::Default, None).module),
    )?;

    let mut command = Command::new(program);
    for argument in arguments {
        command.arg(
            argument.replace(INPUT, &input.to_string_lossy()).replace(OUTPUT, &output.to_string_lossy()),
        );
    }
    let names = |file| arguments.iter().any(|argument| argument.contains(file));
    let mut errors = tempfile::tempfile()?;
    command.stdin(if names(INPUT) { Stdio::null() } else { File::open(&input)?.into() });
    command.stdout(if names(OUTPUT) { errors.try_clone()? } else { File::create(&output)? });
    let child = command.stderr(errors.try_clone()?).spawn();
    let mut child =
        child.map_err(|source| RunError::Command { program: program.to_string_lossy().into(), source })?;

    let Some(status) = wait(&mut child, settings.timeout)? else {
        return Ok(unit.fault(FaultKind::Hang, format!("no answer within {:?}", settings.timeout), settings));
    };
    if was_killed(status) {
        return Err(RunError::Incomplete(KILLED.into()));
    }
    if !status.success() {
        // The folder's name would make every message differ.
        let message = last_words(status, &mut errors).replace(&*folder.path().to_string_lossy(), "");
        // Windows has no signals: its crashes are negative exit codes.
        return Ok(match status.code() {
            Some(1..) => Outcome { refusal: Some(message), ..Outcome::default() },
            _ => unit.fault(FaultKind::Crash, message, settings),
        });
    }
    let bytes = fs::read(&output).unwrap_or_default();
    if bytes.is_empty() {
        return Err(RunError::NoOutput);
    }
    let constants = match stored_constants(&bytes, !test.op.is_move()) {
        Ok(constants) => constants,
        Err(message) => return Ok(unit.fault(FaultKind::Invalid, message, settings)),
    };

    let (layout, all) = (Layout::new(&test.results, cases.len()), cases.len());
    let bits = |&(scalar, offset), row| constants.get(&(offset + row * stored(scalar).size())).copied();
    let is_folded: Vec<_> =
        (0..all).map(|row| layout.columns.iter().all(|column| bits(column, row).is_some())).collect();
    cases.retain(&is_folded);
    let folded = |column| {
        (0..all).filter(|&row| is_folded[row]).filter_map(|row| bits(column, row)).collect::<Vec<_>>()
    };
    let results: Vec<_> =
        layout.columns.iter().map(|column| Lanes::from_bits(column.0, &folded(column))).collect();
    let mut scorer = Scorer::new(test, settings)?;
    scorer.score(&cases.lanes(test), &results)?;
    Ok(Outcome { unfolded: (all - cases.len()) as u64, ..scorer.outcome })
}
