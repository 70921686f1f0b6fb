//! The case table: CSV whose rows name an opcode, its modes, its operands and its result.

mod cells;
mod header;
mod notation;
mod precision;
mod rows;
mod settings;
mod splitter;

use std::io::Read;

use rustc_hash::FxHashMap;

pub use self::cells::Numbers;
use self::header::{Field, Header, places};
use self::notation::Notation;
use self::rows::Rows;
use self::settings::{Settings, Spellings, read_settings};
use super::group::Group;
use super::lines::{Lines, Part, line_name};
use super::threads::{Findings, judge_parts};
use super::{Cause, FileError, Options};
use crate::eval::Signature;
use crate::number::{Component, Type, Undefined, Value, environment};
use crate::report::Entry;

/// Judges a case table. Gives an entry for each opcode, signature and set of modes.
///
/// # Errors
/// If it has no header or no case, or a cell cannot be read for certain.
pub fn check_table(source: impl Read, options: &Options) -> Result<Vec<Entry>, FileError> {
    let mut lines = Lines::new(source)?;
    let header = Header::find(&mut lines)?;
    let places = places(&header.names).map_err(|cause| cause.on_line(header.line))?;
    let Table { groups: Groups { list: mut groups, .. }, notation, .. } = judge_parts(
        || lines.next_part(|lines| splitter::whole_rows(lines, header.separator)),
        || Table::new(Rows::new(&header, places), options),
        |table, part| environment::with_defaults(|| table.judge(part, options)),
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

/// The groups that one thread has met.
#[derive(Default)]
struct Groups {
    /// Each with the line of its first case.
    list: Vec<(u64, Group)>,
    by_settings: FxHashMap<Settings, usize>,
}

impl Groups {
    /// The index of a row's group, which is made if it is new.
    #[cold]
    fn find(&mut self, rows: &Rows, options: &Options) -> Result<usize, FileError> {
        let settings @ (op, signature, rules) = &read_settings(rows, options)?;
        if let Some(&index) = self.by_settings.get(settings) {
            return Ok(index);
        }
        let group =
            Group::new(*op, signature, *rules, options.examples).map_err(|cause| cause.on_line(rows.line))?;
        Ok(self.add(settings.clone(), rows.line, group))
    }

    fn add(&mut self, settings: Settings, line: u64, group: Group) -> usize {
        self.by_settings.insert(settings, self.list.len());
        self.list.push((line, group));
        self.list.len() - 1
    }

    fn merge(&mut self, other: Self) {
        let mut settings = Vec::from_iter(other.by_settings);
        settings.sort_by_key(|settings| settings.1);
        for ((settings, _), (line, group)) in settings.into_iter().zip(other.list) {
            if let Some(&index) = self.by_settings.get(&settings) {
                let (first, own) = &mut self.list[index];
                *first = line.min(*first);
                own.merge(group);
            } else {
                self.add(settings, line, group);
            }
        }
    }
}

/// The parts of a table that one thread has read.
struct Table {
    rows: Rows,
    groups: Groups,
    spellings: Spellings,
    notation: Option<Notation>,
}

impl Findings for Table {
    fn merge(&mut self, other: Self) {
        self.groups.merge(other.groups);
        if let (Some(own), Some(other)) = (&mut self.notation, other.notation) {
            own.merge(other);
        }
    }
}

impl Table {
    fn new(rows: Rows, options: &Options) -> Self {
        let notation = options.numbers.is_none().then(Notation::default);
        Self { rows, groups: Groups::default(), spellings: Spellings::default(), notation }
    }

    fn judge(&mut self, part: Part, options: &Options) -> Result<(), FileError> {
        let (Self { rows, groups, spellings, notation }, mut case) = (self, Components::default());
        rows.part = part;
        while rows.advance()? {
            let index = spellings.index(rows, || groups.find(rows, options))?;
            let group = &mut groups.list[index].1;
            read_values(rows, group.judge.signature(), options, notation, &mut case)?;
            if case.undefined.is_empty() {
                group.push(&case.words, rows.line);
            } else {
                group.push_values(case.values(group.judge.signature()), rows.line);
            }
        }
        Ok(())
    }
}

/// The components of a case's operands and then of its results.
#[derive(Default)]
struct Components {
    words: Vec<u64>,
    /// The places of those that have no value.
    undefined: Vec<usize>,
}

impl Components {
    fn values(&self, Signature { operands, results }: &Signature) -> [Vec<Value>; 2] {
        let component =
            |at| if self.undefined.contains(&at) { Err(Undefined::Operand) } else { Ok(self.words[at]) };
        let mut next = 0;
        let mut value = |&ty: &Type| {
            let start = next;
            next += ty.components();
            Value::from_fn(ty, |index| component(start + index))
        };
        [operands, results].map(|types| types.iter().map(&mut value).collect())
    }
}

fn read_values(
    rows: &Rows,
    signature: &Signature,
    options: &Options,
    notation: &mut Option<Notation>,
    case: &mut Components,
) -> Result<(), FileError> {
    case.words.clear();
    case.undefined.clear();
    for (types, fields, is_result) in
        [(&signature.operands, &Field::OPERANDS[..], false), (&signature.results, &Field::RESULTS, true)]
    {
        for (&ty, &field) in types.iter().zip(fields) {
            let take = |text: &[u8], component: Component| {
                match (component, notation.as_mut()) {
                    (Ok(bits), Some(notation)) => {
                        notation.observe(text, ty.scalar(), bits, is_result, rows.line)
                    }
                    (Ok(_), None) => {}
                    (Err(_), _) => case.undefined.push(case.words.len()),
                }
                case.words.push(component.unwrap_or(0));
            };
            cells::read(rows.cell(field), ty, options.numbers, take)
                .map_err(|cause| rows.fault(field, cause))?;
        }
    }
    Ok(())
}
