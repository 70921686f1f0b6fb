//! Splits a module into its sections, and checks its layout and its ids.

use ::spirv::{Capability, ExecutionMode, MAGIC_NUMBER};
use rustc_hash::FxHashSet;

use super::grammar::Section;
use super::words::{describe, first_word};
use super::{Error, Flags, Id, IdMap, Inst, Instruction, Limit, Module, Opcode, Types, read_string};

const HEADER_WORDS: usize = 5;

struct Reader {
    module: Module,
    section: Section,
    /// The function being read, and the offset at which it starts.
    body: Vec<Inst>,
    function: (Id, u32),
    /// The offset of the first function.
    first_function: u32,
    /// Uses of ids that had no definition yet, and how many of them precede the current function.
    forward: Vec<(Inst, Id)>,
    forward_before_function: usize,
}

impl Module {
    /// Reads a module of either byte order.
    pub fn read(input: &[u32]) -> Result<Self, Error> {
        Limit::Size.check(size_of_val(input))?;
        match input.first() {
            Some(&MAGIC_NUMBER) => {}
            Some(first) if first.swap_bytes() == MAGIC_NUMBER => {
                return Self::read(&input.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>());
            }
            _ => return Err(Error::NotSpirv(describe(bytemuck::cast_slice(input)))),
        }
        let mut words = Vec::with_capacity(input.len() + input.len() / 4);
        words.extend_from_slice(input);
        if words.len() < HEADER_WORDS {
            return Err(Error::Truncated("it ends within its header".to_owned()));
        }
        let bound = words[3];
        Limit::IdBound.check(bound as usize)?;
        words[0] = first_word(Opcode::Nop, 1);
        // Room for some new ids.
        let room = bound + bound / 8;
        let module = Self {
            words,
            bound,
            preamble: Vec::with_capacity(128),
            annotations: Vec::with_capacity(128),
            globals: Vec::with_capacity(512),
            functions: Vec::new(),
            trailer: Vec::new(),
            types: Types::new(room),
            decorations_used: Flags::default(),
            has_marks: false,
            has_mixed_fast_math: false,
            pinned: Vec::new(),
            defs: IdMap::new(room),
            type_of: IdMap::new(room),
            flags: IdMap::new(room),
        };
        let reader = Reader {
            module,
            section: Section::Preamble,
            body: Vec::with_capacity(1024),
            function: (0, 0),
            first_function: u32::MAX,
            forward: Vec::with_capacity(512),
            forward_before_function: 0,
        };
        reader.read(input)
    }
}

impl Reader {
    fn read(mut self, input: &[u32]) -> Result<Module, Error> {
        let (mut at, end) = (HEADER_WORDS, input.len());
        while at < end {
            let length = (input[at] >> 16) as usize;
            if length == 0 {
                let (instruction, cause) =
                    ("the instruction".to_owned(), "its word count is zero".to_owned());
                return Err(Error::Invalid { word: at, instruction, cause });
            }
            if length > end - at {
                let left = end - at;
                return Err(Error::Truncated(format!(
                    "the instruction at word {at} has {left} of its {length} words"
                )));
            }
            let (inst, words) = (Inst::from(at as u32), Instruction::new(&input[at..at + length]));
            if length < words.required_length() {
                let cause = format!("it has {length} words and needs {}", words.required_length());
                return Err(self.module.invalid(inst, cause));
            }
            self.place(inst, words)?;
            self.check_uses(inst, words)?;
            self.define(inst, words)?;
            at += length;
        }
        self.finish()
    }

    /// Puts an instruction in its section.
    #[inline]
    fn place(&mut self, inst: Inst, words: Instruction<'_>) -> Result<(), Error> {
        let module = &mut self.module;
        let opcode = words.opcode();
        match (self.section, opcode) {
            _ if self.section > words.last_section() => {
                return Err(module.invalid(inst, "it belongs in an earlier section of the module"));
            }
            (Section::Function, Opcode::Function) => {
                return Err(module.invalid(inst, "the function before it has no OpFunctionEnd"));
            }
            (Section::Function, Opcode::FunctionEnd) => return self.end_function(inst),
            (Section::Function, _) => {}
            (_, Opcode::Function) => {
                self.function = (words.result(), inst.into());
                self.first_function = self.first_function.min(inst.into());
                self.forward_before_function = self.forward.len();
                self.section = Section::Function;
                // Line records right before a function belong to it.
                let is_line =
                    |&inst: &Inst| matches!(module.get(inst).opcode(), Opcode::Line | Opcode::NoLine);
                let before = if module.functions.is_empty() { &module.globals } else { &module.trailer };
                let kept = before.len() - before.iter().rev().take_while(|inst| is_line(inst)).count();
                let before =
                    if module.functions.is_empty() { &mut module.globals } else { &mut module.trailer };
                self.body.extend(before.drain(kept..));
                if !module.trailer.is_empty() {
                    module.functions.push((0, std::mem::take(&mut module.trailer)));
                }
            }
            (Section::Globals | Section::BetweenFunctions, _) if opcode.is_control_flow() => {
                return Err(module.invalid(inst, "it stands outside a function"));
            }
            (Section::Globals | Section::BetweenFunctions, _) => {}
            _ if opcode.is_annotation() => self.section = Section::Annotations,
            (_, Opcode::Line | Opcode::NoLine | Opcode::TypeForwardPointer) => {
                self.section = Section::Globals
            }
            _ if opcode.is_type() || words.has_type() => self.section = Section::Globals,
            _ => {}
        }
        match self.section {
            Section::Preamble => module.preamble.push(inst),
            Section::Annotations => module.annotations.push(inst),
            Section::Globals => module.globals.push(inst),
            Section::Function => self.body.push(inst),
            Section::BetweenFunctions => module.trailer.push(inst),
        }
        Ok(())
    }

    fn end_function(&mut self, end: Inst) -> Result<(), Error> {
        self.body.push(end);
        self.module.functions.push((self.function.0, self.body.clone()));
        self.body.clear();
        (self.section, self.function) = (Section::BetweenFunctions, (0, end.into()));
        let mut kept = self.forward_before_function;
        for index in self.forward_before_function..self.forward.len() {
            let (inst, id) = self.forward[index];
            let user = self.module.get(inst);
            if self.module.def_inst(id) == Inst::NONE {
                self.forward[kept] = (inst, id);
                kept += 1;
            } else if !user.may_look_ahead() || user.ty() == id {
                return Err(self.module.invalid(inst, format!("%{id} is used before its definition")));
            }
        }
        self.forward.truncate(kept);
        Ok(())
    }

    #[inline]
    fn check_uses(&mut self, inst: Inst, words: Instruction<'_>) -> Result<(), Error> {
        let module = &self.module;
        let uses = module.uses(words);
        let (mut opaque, end) = (uses.opaque(), words.len());
        let earlier_functions = self.function.1.saturating_sub(self.first_function);
        for id in uses.map(|position| words[position]) {
            let def = u32::from(module.def_inst(id));
            if def == 0 {
                self.forward.push((inst, id));
            } else if def.wrapping_sub(self.first_function) < earlier_functions
                && module.flags(id).any(Flags::LOCAL)
            {
                if self.section == Section::Function || words.opcode() != Opcode::ExtInst {
                    return Err(module.invalid(inst, format!("%{id} belongs to another function")));
                }
                // A debug record after a function may name its results, which are then pinned.
                opaque = opaque.min(5);
            }
        }
        if words.has_type() && !module.flags(words[1]).any(Flags::TYPE) {
            if module.def_inst(words[1]) != Inst::NONE {
                return Err(module.invalid(inst, format!("its result type %{} is not a type", words[1])));
            }
            self.forward.push((inst, words[1]));
        }
        for &word in &words[opaque..end] {
            if (1..self.module.bound).contains(&word) && !self.module.flags(word).any(Flags::PINNED) {
                self.module.set_flags(word, Flags::PINNED);
                self.module.pinned.push(word);
            }
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, inst: Inst, words: Instruction<'_>) -> Result<(), Error> {
        let module = &mut self.module;
        if !words.has_result() {
            return Ok(());
        }
        let (id, ty) = (words.result(), words.ty());
        if !(1..module.bound).contains(&id) {
            return Err(
                module.invalid(inst, format!("its id is not between 0 and the bound {}", module.bound))
            );
        }
        if module.def_inst(id) != Inst::NONE {
            return Err(module.invalid(inst, format!("%{id} is defined twice")));
        }
        let flags = match words.opcode() {
            Opcode::Function => Flags::FUNCTION,
            _ if self.section == Section::Function => Flags::LOCAL,
            Opcode::ExtInstImport => match read_string(&words[2..]) {
                name if name == "GLSL.std.450" => Flags::GLSL,
                name if name.starts_with("NonSemantic.Shader.DebugInfo") => {
                    Flags::NON_SEMANTIC | Flags::DEBUG_INFO
                }
                name if name.starts_with("NonSemantic.") => Flags::NON_SEMANTIC,
                _ => Flags::default(),
            },
            opcode if opcode.is_type() => Flags::TYPE,
            _ => Flags::default(),
        };
        module.defs.set(id, inst);
        module.type_of.set(id, ty);
        module.set_flags(id, flags);
        Ok(())
    }

    fn finish(self) -> Result<Module, Error> {
        let mut module = self.module;
        let truncated = |cause: &str| Err(Error::Truncated(cause.to_owned()));
        if self.section == Section::Function {
            return truncated("its last function has no OpFunctionEnd");
        }
        if module.has_capability(Capability::Kernel) {
            return Err(Error::Kernel);
        }
        if module.preamble_of(Opcode::MemoryModel).next().is_none() {
            return truncated("it has no OpMemoryModel");
        }
        // A library or a graph needs neither.
        if ![Capability::Linkage, Capability::GraphARM].into_iter().any(|other| module.has_capability(other))
        {
            if module.functions.is_empty() {
                return truncated("it has no function");
            }
            if module.entry_points().next().is_none() {
                return truncated("it has no OpEntryPoint");
            }
        }
        let mut announced = FxHashSet::default();
        for (inst, id) in self.forward {
            let (user, def) = (module.get(inst), module.def(id).opcode());
            announced.extend((user.opcode() == Opcode::TypeForwardPointer).then_some(id));
            let cause = if module.def_inst(id) == Inst::NONE {
                // An instruction that the grammar lacks may define it.
                if module.flags(id).any(Flags::PINNED) {
                    continue;
                }
                "is never defined"
            } else if Flags::of(user).is_some() && user[1] == id {
                continue;
            } else if def == Opcode::Function && user.ty() != id {
                module.set_flags(user.result(), Flags::NAMES_FUNCTION);
                continue;
            } else if module.flags(id).any(Flags::LOCAL) && user.opcode() != Opcode::GroupDecorate {
                "belongs to another function"
            } else if user.has_type() && user.opcode() != Opcode::ExtInstWithForwardRefsKHR
                || user.opcode().is_type() && !announced.contains(&id)
            {
                "is used before its definition"
            } else {
                continue;
            };
            return Err(module.invalid(inst, format!("%{id} {cause}")));
        }
        if let Some((inst, id)) =
            module.entry_points().find(|&(_, id)| !module.flags(id).any(Flags::FUNCTION))
        {
            return Err(module.invalid(inst, format!("%{id} is not a function")));
        }
        module.read_annotations()?;
        let has_strings = module.preamble_of(Opcode::String).next().is_some();
        module.has_marks = has_strings;
        module.has_mixed_fast_math = module.decorations_used.any(Flags::FAST_MATH)
            && module
                .preamble_of(Opcode::ExecutionModeId)
                .any(|words| words[2] == ExecutionMode::FPFastMathDefault as u32);
        let wide = [Capability::Int8, Capability::Int16, Capability::Float16];
        module.types.set_arithmetic(wide.map(|capability| module.has_capability(capability)));
        Ok(module)
    }
}
