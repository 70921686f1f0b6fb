//! The case table: CSV whose rows name an opcode, its modes, its operands and its result.

mod cells;
mod header;
mod notation;
mod precision;
mod rows;
mod settings;
mod splitter;

use std::collections::hash_map;
use std::io::Read;

use rustc_hash::FxHashMap;

pub use self::cells::Numbers;
use self::header::{Field, Header, places};
use self::notation::Notation;
use self::rows::Rows;
use self::settings::{Settings, read_settings, spell};
use super::group::Group;
use super::lines::{Lines, Part, line_name};
use super::threads::{Findings, judge_parts};
use super::{Cause, FileError, Options};
use crate::eval::Signature;
use crate::number::{Component, Type, Value, environment};
use crate::report::Entry;

/// The spellings of settings that are remembered at a time.
const MAX_SPELLINGS: usize = 1 << 12;

/// Judges a case table. Gives an entry for each opcode, signature and set of modes.
///
/// # Errors
/// If it has no header or no case, or a cell cannot be read for certain.
pub fn check_table(source: impl Read, options: &Options) -> Result<Vec<Entry>, FileError> {
    let mut lines = Lines::new(source)?;
    let header = Header::find(&mut lines)?;
    let places = places(&header.names).map_err(|cause| cause.on_line(header.line))?;
    let Table { mut groups, notation, .. } = judge_parts(
        || lines.next_part(|lines| splitter::whole_rows(lines, header.separator)),
        || Table::new(Rows::new(&header, places), options),
        |table, part| environment::with_defaults(|| table.judge(part)),
    )?;
    groups.sort_by_key(|group| group.0);
    let mut groups = Vec::from_iter(groups.into_iter().map(|group| group.1));
    groups.iter_mut().for_each(Group::judge_waiting);
    notation.map_or(Ok(()), |notation| notation.check(&groups))?;
    groups.sort_by_key(|group| group.judge.op());
    if groups.is_empty() {
        Err(Cause::NoCases.into())
    } else {
        Ok(groups.into_iter().map(|group| group.finish(line_name)).collect())
    }
}

/// The parts of a table that one thread has read.
struct Table<'a> {
    rows: Rows,
    options: &'a Options,
    /// Each with the line of its first case.
    groups: Vec<(u64, Group)>,
    by_settings: FxHashMap<Settings, usize>,
    by_spelling: FxHashMap<Vec<u8>, usize>,
    notation: Option<Notation>,
}

impl Findings for Table<'_> {
    fn merge(&mut self, other: Self) {
        let mut settings = Vec::from_iter(other.by_settings);
        settings.sort_by_key(|settings| settings.1);
        for ((settings, _), (line, group)) in settings.into_iter().zip(other.groups) {
            match self.by_settings.entry(settings) {
                hash_map::Entry::Occupied(index) => {
                    let (first, own) = &mut self.groups[*index.get()];
                    *first = line.min(*first);
                    own.merge(group);
                }
                hash_map::Entry::Vacant(index) => {
                    index.insert(self.groups.len());
                    self.groups.push((line, group));
                }
            }
        }
        if let (Some(own), Some(other)) = (&mut self.notation, other.notation) {
            own.merge(other);
        }
    }
}

impl<'a> Table<'a> {
    fn new(rows: Rows, options: &'a Options) -> Self {
        Self {
            rows,
            options,
            groups: Vec::new(),
            by_settings: FxHashMap::default(),
            by_spelling: FxHashMap::default(),
            notation: options.numbers.is_none().then(Notation::default),
        }
    }

    fn judge(&mut self, part: Part) -> Result<(), FileError> {
        let (mut spelling, mut components, mut words) = (Vec::new(), Vec::new(), Vec::new());
        self.rows.part = part;
        while self.rows.advance()? {
            spell(&self.rows, &mut spelling);
            let index = match self.by_spelling.get(&spelling) {
                Some(&index) => index,
                None => self.find_group(&spelling)?,
            };
            let (rows, (_, group)) = (&self.rows, &mut self.groups[index]);
            read_values(rows, group.judge.signature(), self.options, &mut self.notation, &mut components)?;
            words.clear();
            words.extend(components.iter().flatten());
            if words.len() == components.len() {
                group.push(&words, rows.line);
            } else {
                let (Signature { operands, results }, mut rest) = (group.judge.signature(), &components[..]);
                let case = [operands, results]
                    .map(|types| Vec::from_iter(types.iter().map(|&ty| take_value(&mut rest, ty))));
                group.push_values(case, rows.line);
            }
        }
        Ok(())
    }

    /// The index of the row's group, which is made if it is new.
    #[cold]
    fn find_group(&mut self, spelling: &[u8]) -> Result<usize, FileError> {
        let ((op, signature, rules), line) = (read_settings(&self.rows, self.options)?, self.rows.line);
        let index = match self.by_settings.entry((op, signature.clone(), rules)) {
            hash_map::Entry::Occupied(index) => *index.get(),
            hash_map::Entry::Vacant(index) => {
                let group = Group::new(op, &signature, rules, self.options.examples);
                self.groups.push((line, group.map_err(|cause| cause.on_line(line))?));
                *index.insert(self.groups.len() - 1)
            }
        };
        if self.by_spelling.len() == MAX_SPELLINGS {
            self.by_spelling.clear();
        }
        self.by_spelling.insert(spelling.to_vec(), index);
        Ok(index)
    }
}

fn take_value(components: &mut &[Component], ty: Type) -> Value {
    let (own, rest) = components.split_at(ty.components());
    *components = rest;
    Value::from_fn(ty, |index| own[index])
}

fn read_values(
    rows: &Rows,
    signature: &Signature,
    options: &Options,
    notation: &mut Option<Notation>,
    components: &mut Vec<Component>,
) -> Result<(), FileError> {
    components.clear();
    for (types, fields, is_result) in
        [(&signature.operands, &Field::OPERANDS[..], false), (&signature.results, &Field::RESULTS, true)]
    {
        for (&ty, &field) in types.iter().zip(fields) {
            let take = |text: &[u8], component| {
                if let (Some(notation), Ok(bits)) = (notation.as_mut(), component) {
                    notation.observe(text, ty.scalar(), bits, is_result, rows.line);
                }
                components.push(component);
            };
            cells::read(rows.cell(field), ty, options.numbers, take)
                .map_err(|cause| rows.fault(field, cause))?;
        }
    }
    Ok(())
}
