//! A fold's warnings, and its notes as text and as JSON.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use floatfold::passes::{Named, Note, Outcome, Requirement, Subject, Term};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::files::name;
use crate::output::{JSON_VERSION, print};

/// The most bytes of a source file's name that each note repeats. No real path is longer.
const MAX_FILE_NAME: usize = 4096;

/// The notes and device requirements of one folded module.
pub struct Explained {
    pub input: PathBuf,
    pub notes: Vec<Note>,
    pub requirements: Vec<Requirement>,
}

impl Explained {
    /// One line for all of its undefined behaviour, and one for each thing that a device needs.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let mut undefined = self.notes.iter().filter(|note| note.is_undefined_behaviour());
        let first = undefined.next();
        let more = if undefined.next().is_some() { " (--explain lists more)" } else { "" };
        let first = first.map(|first| format!("{first}{more}"));
        let all = first.into_iter().chain(self.requirements.iter().map(Requirement::to_string));
        all.map(|warning| format!("warning: {}: {warning}", name(&self.input)))
    }

    pub fn print(&self, names_input: bool) -> io::Result<()> {
        let prefix = if names_input { format!("{}: ", self.input.display()) } else { String::new() };
        let lines = String::from_iter(self.notes.iter().map(|note| format!("{prefix}{note}\n")));
        let folded = self.notes.iter().filter(|note| note.outcome.is_change()).count();
        print(format_args!("{lines}{prefix}{folded} folded, {} left", self.notes.len() - folded))
    }
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    modules: Vec<ModuleJson<'a>>,
}

#[derive(Serialize)]
struct ModuleJson<'a> {
    input: String,
    requirements: Vec<Value>,
    files: Vec<&'a str>,
    notes: Vec<NoteJson<'a>>,
}

#[derive(Serialize)]
struct NoteJson<'a> {
    id: u32,
    file: Option<&'a str>,
    file_index: Option<usize>,
    line: Option<u32>,
    instruction: String,
    modes: Vec<String>,
    #[serde(flatten)]
    text: OutcomeText,
    #[serde(serialize_with = "subject_json")]
    subject: &'a Subject,
    #[serde(serialize_with = "outcome_json")]
    outcome: &'a Outcome,
    warning: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum OutcomeText {
    Result(String),
    Reason(String),
}

pub fn print_json(modules: &[&Explained]) -> io::Result<()> {
    let modules = modules.iter().map(|module| module_json(module)).collect();
    let mut lines = Lines(Vec::new());
    serde_json::to_writer_pretty(&mut lines, &Document { version: JSON_VERSION, modules })?;
    lines.flush()
}

/// Prints a document some lines at a time, since it may be far larger than its modules.
struct Lines(Vec<u8>);

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match bytes.strip_suffix(b"\n").filter(|_| self.0.len() > 1 << 16) {
            Some(end) => {
                self.0.extend_from_slice(end);
                self.flush()?;
            }
            None => self.0.extend_from_slice(bytes),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        print(String::from_utf8_lossy(&self.0))?;
        self.0.clear();
        Ok(())
    }
}

fn module_json(module: &Explained) -> ModuleJson<'_> {
    // Notes share the name of a file, so its address identifies it.
    let (mut files, mut known, mut notes) = (Vec::new(), HashMap::new(), Vec::new());
    for note in &module.notes {
        let file = note.source.as_ref().map(|source| {
            *known.entry(Arc::as_ptr(&source.file)).or_insert_with(|| {
                let start = source.file.ceil_char_boundary(source.file.len().saturating_sub(MAX_FILE_NAME));
                files.push(&*source.file);
                (&source.file[start..], files.len() - 1)
            })
        });
        let text = if note.outcome.is_change() { OutcomeText::Result } else { OutcomeText::Reason };
        notes.push(NoteJson {
            id: note.id,
            file: file.map(|file| file.0),
            file_index: file.map(|file| file.1),
            line: note.source.as_ref().map(|source| source.line),
            instruction: note.subject.to_string(),
            modes: note.mode_names(),
            text: text(note.outcome.to_string()),
            subject: &note.subject,
            outcome: &note.outcome,
            warning: note.is_undefined_behaviour(),
        });
    }
    let requirement =
        |needed: &Requirement| json!({ "property": needed.property, "any_of": needed.values() });
    let requirements = module.requirements.iter().map(requirement).collect();
    ModuleJson { input: module.input.to_string_lossy().into_owned(), requirements, files, notes }
}

fn subject_json<S: Serializer>(subject: &Subject, serializer: S) -> Result<S::Ok, S::Error> {
    let mut keys = match subject {
        Subject::Operation { op, ty, operands } => {
            json!({ "op": op, "type": ty, "operands": Value::from_iter(operands.iter().map(term_json)) })
        }
        Subject::Branch(on) => json!({ "operands": [term_json(on)] }),
        Subject::Call(named) | Subject::Load(named) | Subject::Function(named) => {
            let Named { id, name } = named;
            json!({ "id": id, "name": name.as_ref().map(|_| named.to_string()) })
        }
        _ => json!({}),
    };
    keys["kind"] = subject.kind().into();
    keys.serialize(serializer)
}

fn outcome_json<S: Serializer>(outcome: &Outcome, serializer: S) -> Result<S::Ok, S::Error> {
    let mut keys = match outcome {
        Outcome::Folded(value) => json!({ "value": term_json(value) }),
        Outcome::FoldedAndStored(value, stored) => {
            json!({ "value": term_json(value), "stored": term_json(stored) })
        }
        Outcome::Repeats(times) | Outcome::Unrolled(times) => json!({ "repeats": times }),
        Outcome::Undefined(reason) => json!({ "undefined": reason.to_string() }),
        _ => json!({}),
    };
    keys["kind"] = outcome.kind().into();
    keys.serialize(serializer)
}

fn term_json(term: &Term) -> Value {
    match term {
        Term::Value(value) => json!({ "value": value }),
        Term::Id(id) => json!({ "id": id }),
        Term::Literal(word) => json!({ "literal": word }),
        Term::Members(members) => json!({ "members": Value::from_iter(members.iter().map(term_json)) }),
        _ => json!({ "text": term.to_string() }),
    }
}
