//! A module's words, split into sections, with the place where each id is defined.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use ::spirv::{Capability, Decoration, MAGIC_NUMBER};
use rustc_hash::FxHashSet;

use super::grammar::{Section, Uses};
use super::words::{HEADER_WORDS, describe, first_word};
use super::{Error, Id, Instruction, Limit, Opcode, encode, read_string};

/// The offset of an instruction, in words. The one at zero reads as `OpNop`.
pub(crate) type At = u32;

/// What an id names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Undefined,
    Type,
    Function,
    /// A result or a label inside a function.
    Local,
    /// The import of GLSL.std.450.
    Glsl,
    /// The import of NonSemantic.Shader.DebugInfo.
    DebugInfo,
    /// The import of any other non-semantic instruction set.
    NonSemantic,
    /// Anything else outside the functions.
    Global,
}

#[derive(Clone, Debug)]
pub(crate) struct FunctionWords {
    pub id: Id,
    /// The last `OpLine` before it, if nothing stands between.
    pub line: At,
    /// From `OpFunction` to the end of `OpFunctionEnd`.
    pub range: Range<At>,
    /// The offset of each `OpLabel`.
    pub labels: Vec<At>,
    /// The instructions between it and the next function.
    pub records: Vec<At>,
}

#[derive(Clone, Debug)]
pub(crate) struct Binary {
    /// The input, and then any instructions that were added.
    words: Vec<u32>,
    /// Capabilities, entry points, execution modes, strings and names.
    pub preamble: Vec<At>,
    pub annotations: Vec<At>,
    /// Types, constants and global variables.
    pub globals: Vec<At>,
    pub functions: Vec<FunctionWords>,
    pub instructions_in_functions: usize,
    /// The instructions with words that may be ids or literals.
    pub opaque: Vec<At>,
    /// Those words of the instructions that the grammar lacks, as far as they could be results.
    opaque_words: FxHashSet<Id>,
    definitions: Vec<At>,
    classes: Vec<Class>,
}

impl Binary {
    /// Reads a module of either byte order, and checks its layout.
    pub fn read(input: Cow<'_, [u32]>) -> Result<Self, Error> {
        Limit::Size.check(size_of_val(&*input))?;
        let mut words = match input.first() {
            Some(&MAGIC_NUMBER) => input.into_owned(),
            Some(first) if first.swap_bytes() == MAGIC_NUMBER => {
                input.iter().map(|word| word.swap_bytes()).collect()
            }
            _ => return Err(Error::NotSpirv(describe(bytemuck::cast_slice(&input)))),
        };
        if words.len() < HEADER_WORDS {
            return Err(Error::Truncated("it ends within its header".to_owned()));
        }
        // The tables have a slot for zero, which stands for no id.
        let bound = words[3].max(1) as usize;
        Limit::IdBound.check(bound)?;
        words[0] = first_word(Opcode::Nop as u16, 1);
        let mut binary = Self {
            words,
            preamble: Vec::with_capacity(128),
            annotations: Vec::with_capacity(128),
            globals: Vec::with_capacity(512),
            functions: Vec::new(),
            instructions_in_functions: 0,
            opaque: Vec::new(),
            opaque_words: FxHashSet::default(),
            definitions: vec![0; bound],
            classes: vec![Class::Undefined; bound],
        };
        binary.split()?;
        let opaque = binary.opaque.iter().map(|&at| binary.get(at)).filter(|words| !words.is_known());
        let words = opaque.flat_map(|words| words.tail(binary.uses(words).opaque())).copied();
        binary.opaque_words = words.filter(|word| (1..binary.bound()).contains(word)).collect();
        binary.check_completeness()?;
        binary.flatten_groups()?;
        Ok(binary)
    }

    fn split(&mut self) -> Result<(), Error> {
        let (mut at, end) = (HEADER_WORDS, self.words.len());
        let (mut section, mut line) = (Section::Preamble, 0);
        while at < end {
            let (here, words) = (at as At, Instruction::read(&self.words, at)?);
            let length = words.len();
            if length < words.required_length() {
                let cause = format!("it has {length} words and needs {}", words.required_length());
                return Err(self.invalid(here, cause));
            }
            let (opcode, is_opaque) = (words.opcode(), self.uses(words).opaque() < length);
            let is_inside = section == Section::Function;
            section = self.section_of(here, words, section)?;
            if words.has_result() {
                let id = words.result();
                self.classes[id as usize] = self.class_of(here, words, is_inside)?;
                self.definitions[id as usize] = here;
            }
            at += length;
            self.instructions_in_functions += usize::from(is_inside || section == Section::Function);
            match (section, opcode, self.functions.last_mut()) {
                (Section::Preamble, ..) => self.preamble.push(here),
                (Section::Annotations, ..) => self.annotations.push(here),
                (Section::Globals, ..) => self.globals.push(here),
                (_, Opcode::Function, _) => {
                    let (id, range) = (self.words[here as usize + 2], here..here);
                    self.functions.push(FunctionWords { id, line, range, labels: vec![], records: vec![] });
                }
                (_, Opcode::Label, Some(function)) => function.labels.push(here),
                (_, Opcode::FunctionEnd, Some(function)) => function.range.end = at as At,
                (Section::BetweenFunctions, _, Some(function)) => function.records.push(here),
                _ => {}
            }
            line = if opcode == Opcode::Line { here } else { 0 };
            if is_opaque {
                self.opaque.push(here);
            }
        }
        match section {
            Section::Function => Err(Error::Truncated("its last function has no OpFunctionEnd".to_owned())),
            _ => Ok(()),
        }
    }

    /// The section that an instruction is in, or starts.
    #[inline]
    fn section_of(&self, at: At, words: Instruction<'_>, before: Section) -> Result<Section, Error> {
        let opcode = words.opcode();
        Ok(match (before, opcode) {
            _ if before > words.last_section() => {
                return Err(self.invalid(at, "it belongs in an earlier section of the module"));
            }
            (Section::Function, Opcode::Function) => {
                return Err(self.invalid(at, "the function before it has no OpFunctionEnd"));
            }
            (Section::Function, Opcode::FunctionEnd) => Section::BetweenFunctions,
            (Section::Function, _) | (_, Opcode::Function) => Section::Function,
            _ if opcode.is_control_flow()
                || matches!(opcode, Opcode::FunctionEnd | Opcode::FunctionParameter) =>
            {
                return Err(self.invalid(at, "it stands outside a function"));
            }
            (Section::BetweenFunctions, _)
                if opcode.is_type()
                    || opcode.is_constant()
                    || matches!(opcode, Opcode::Variable | Opcode::Undef) =>
            {
                return Err(self.invalid(at, "it belongs in an earlier section of the module"));
            }
            (Section::Globals | Section::BetweenFunctions, _) => before,
            _ if opcode.is_annotation() => Section::Annotations,
            (_, Opcode::Line | Opcode::NoLine | Opcode::TypeForwardPointer) => Section::Globals,
            _ if opcode.is_type() || words.has_type() => Section::Globals,
            _ => before,
        })
    }

    /// Checks the result id of an instruction, and says what it names.
    #[inline]
    fn class_of(&self, at: At, words: Instruction<'_>, is_inside: bool) -> Result<Class, Error> {
        let id = words.result();
        if !(1..self.bound()).contains(&id) {
            return Err(self.invalid(at, format!("its id is not between 0 and the bound {}", self.bound())));
        }
        if self.class(id) != Class::Undefined {
            return Err(self.invalid(at, format!("%{id} is defined twice")));
        }
        Ok(match words.opcode() {
            _ if is_inside => Class::Local,
            Opcode::Function => Class::Function,
            Opcode::ExtInstImport => match read_string(&words[2..]) {
                name if name == "GLSL.std.450" => Class::Glsl,
                name if name.starts_with("NonSemantic.Shader.DebugInfo") => Class::DebugInfo,
                name if name.starts_with("NonSemantic.") => Class::NonSemantic,
                _ => Class::Global,
            },
            opcode if opcode.is_type() => Class::Type,
            _ => Class::Global,
        })
    }

    fn check_completeness(&self) -> Result<(), Error> {
        let truncated = |cause: &str| Err(Error::Truncated(cause.to_owned()));
        if self.has_capability(Capability::Kernel) {
            return Err(Error::Kernel);
        }
        if self.preamble_of(Opcode::MemoryModel).next().is_none() {
            return truncated("it has no OpMemoryModel");
        }
        // A library or a graph needs neither.
        if ![Capability::Linkage, Capability::GraphARM].into_iter().any(|other| self.has_capability(other)) {
            if self.functions.is_empty() {
                return truncated("it has no function");
            }
            if self.entry_points().next().is_none() {
                return truncated("it has no OpEntryPoint");
            }
        }
        match self.entry_points().find(|&(_, id)| self.class(id) != Class::Function) {
            Some((at, id)) => Err(self.invalid(at, format!("%{id} is not a function"))),
            None => Ok(()),
        }
    }

    #[inline]
    pub fn get(&self, at: At) -> Instruction<'_> {
        let words = &self.words[at as usize..];
        Instruction::new(&words[..(words[0] >> 16) as usize])
    }

    /// The instructions from an offset on, up to `end`.
    #[inline]
    pub fn instructions(&self, range: Range<At>) -> impl Iterator<Item = (At, Instruction<'_>)> {
        let mut at = range.start;
        std::iter::from_fn(move || {
            let found = (at < range.end).then(|| (at, self.get(at)))?;
            at += found.1.len() as At;
            Some(found)
        })
    }

    /// The offset of the instruction that defines an id, or zero.
    #[inline]
    pub fn defined_at(&self, id: Id) -> At {
        self.definitions.get(id as usize).copied().unwrap_or(0)
    }

    /// The instruction that defines an id.
    #[inline]
    pub fn definition(&self, id: Id) -> Instruction<'_> {
        self.get(self.defined_at(id))
    }

    #[inline]
    pub fn class(&self, id: Id) -> Class {
        self.classes.get(id as usize).copied().unwrap_or(Class::Undefined)
    }

    /// Removes the definition of an id whose instruction has gone.
    pub(super) fn forget(&mut self, id: Id) {
        (self.definitions[id as usize], self.classes[id as usize]) = (0, Class::Undefined);
    }

    /// Whether an id has a definition, or an instruction that the grammar lacks may be one.
    #[inline]
    pub fn may_be_defined(&self, id: Id) -> bool {
        self.class(id) != Class::Undefined || self.opaque_words.contains(&id)
    }

    /// Refuses the module if its folded form uses an id that only a removed unknown instruction could have defined.
    /// A definition dominates its uses, so it would not have gone without them.
    pub fn check_unknown_definitions(&self, folded: &[u32]) -> Result<(), Error> {
        if self.opaque_words.iter().all(|&id| self.class(id) != Class::Undefined) {
            return Ok(());
        }
        let folded = Self::read(folded.into())?;
        let missing = folded.used_ids().map(|(_, id)| id).find(|&id| !folded.may_be_defined(id));
        match self.used_ids().find(|&(_, id)| Some(id) == missing) {
            Some((at, id)) => Err(self.invalid(at, format!("%{id} is never defined"))),
            None => Ok(()),
        }
    }

    /// Every result type and operand that is certain to be an id, with its instruction.
    fn used_ids(&self) -> impl Iterator<Item = (At, Id)> {
        self.instructions(HEADER_WORDS as At..self.size() as At).flat_map(|(at, words)| {
            let positions = words.has_type().then_some(1).into_iter().chain(self.uses(words));
            positions.map(move |position| (at, words[position]))
        })
    }

    #[inline]
    pub fn bound(&self) -> u32 {
        self.classes.len() as u32
    }

    /// The index of the function in which an instruction stands.
    pub fn function_around(&self, at: At) -> Option<usize> {
        let index = self.functions.partition_point(|function| function.range.start <= at).checked_sub(1)?;
        self.functions[index].range.contains(&at).then_some(index)
    }

    /// The number of words.
    pub fn size(&self) -> usize {
        self.words.len()
    }

    /// The header of a module like this one, with another bound.
    pub fn header(&self, bound: u32) -> [u32; HEADER_WORDS] {
        [MAGIC_NUMBER, self.words[1], self.words[2], bound, self.words[4]]
    }

    /// The SPIR-V version as major and minor number.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    /// Which of an instruction's words use ids.
    #[inline(always)]
    pub fn uses(&self, words: Instruction<'_>) -> Uses {
        words.uses(|set| matches!(self.class(set), Class::Glsl | Class::DebugInfo | Class::NonSemantic))
    }

    pub fn preamble_of(&self, opcode: Opcode) -> impl Iterator<Item = Instruction<'_>> {
        self.preamble.iter().map(|&at| self.get(at)).filter(move |words| words.opcode() == opcode)
    }

    /// Each instruction that declares an entry point, with its function.
    pub fn entry_points(&self) -> impl Iterator<Item = (At, Id)> {
        self.preamble.iter().map(|&at| (at, self.get(at))).filter_map(|(at, words)| match words.opcode() {
            Opcode::EntryPoint => Some((at, words[2])),
            Opcode::ConditionalEntryPointINTEL => Some((at, words[3])),
            _ => None,
        })
    }

    pub fn has_capability(&self, capability: Capability) -> bool {
        let preamble = self.preamble.iter().map(|&at| self.get(at));
        preamble
            .take_while(|words| words.opcode() != Opcode::MemoryModel)
            .any(|words| words.opcode() == Opcode::Capability && words[1] == capability as u32)
    }

    /// Every `OpDecorate` of one kind, as its target and its first operand.
    pub fn decorated(&self, kind: Decoration) -> impl Iterator<Item = (Id, u32)> {
        let decorations = self.annotations.iter().map(|&at| self.get(at));
        decorations
            .filter(move |words| words.opcode() == Opcode::Decorate && words[2] == kind as u32)
            .filter_map(|words| Some((words[1], *words.get(3)?)))
    }

    /// The debug names, with their targets.
    pub fn names(&self) -> impl Iterator<Item = (Id, String)> {
        self.preamble_of(Opcode::Name).map(|name| (name[1], read_string(&name[2..])))
    }

    /// Makes an instruction without a result. The caller gives it a place in a section.
    pub fn add(&mut self, opcode: Opcode, operands: &[u32]) -> At {
        let at = self.words.len() as At;
        encode(&mut self.words, opcode, operands);
        at
    }

    /// The error for an instruction that breaks a rule.
    #[cold]
    pub fn invalid(&self, at: At, cause: impl Display) -> Error {
        let words = self.get(at);
        let name = match (words.opcode(), words.op()) {
            (Opcode::Nop, Some(op)) => format!("Op{op}"),
            _ if !words.is_known() => format!("opcode {}", words.number()),
            (opcode, _) => format!("Op{opcode:?}"),
        };
        let has_result = words.has_result() && words.len() >= words.required_length();
        let instruction = if has_result { format!("%{} = {name}", words.result()) } else { name };
        Error::Invalid { word: at as usize, instruction, cause: cause.to_string() }
    }
}
