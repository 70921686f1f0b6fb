//! An analysis of code: how each variable is used, who calls each function, and what it may do.

use std::ops::Range;

use ::spirv::{FunctionControl, StorageClass};

use super::termination::is_finite;
use super::variables::{Globals, Sharing, Variable};
use crate::ir::{Code, Constant, Effect, Flags, Kind, Mark, Module, Operand, Position};
use crate::number::Controls;
use crate::spirv::any_controls;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Access: u8 {
        const READ = 1;
        const WRITTEN = 2;
        /// Its address goes somewhere that is not followed.
        const ESCAPES = 4;
        /// It is not simply set to one constant before it is read.
        const VARIES = 8;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct VariableUse {
    pub access: Access,
    /// The first constant that is stored to all of it.
    stored: Option<Constant>,
}

impl VariableUse {
    /// The constant that it could be initialized with, in place of all its stores.
    pub fn constant(self) -> Option<Constant> {
        self.stored.filter(|_| !self.access.intersects(Access::VARIES | Access::ESCAPES))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct FunctionUse {
    /// The number of calls to it.
    pub calls: u32,
    /// Whether it stays whatever its calls do: an entry point, an export, or one that is used as a value.
    pub is_root: bool,
    /// Whether it may be called from where its callers cannot be seen.
    is_escaping: bool,
    /// The controls of every entry point that reaches it.
    pub modes: Vec<Controls>,
    /// Whether it may do more than give its result and write through its parameters, or may not end.
    pub has_effects: bool,
    /// A bit for each group of private variables that it may write.
    pub writes: u64,
    /// Whether it has an instruction that the grammar lacks, or a result that one may refer to.
    pub has_unknown: bool,
    pub has_debug_scopes: bool,
    pub is_recursive: bool,
    pub is_dont_inline: bool,
    /// The value that it always returns.
    pub result: Option<Constant>,
    pub parameters: Range<Position>,
    /// The functions that it calls or mentions.
    callees: Vec<usize>,
    /// For each pointer that it passes on: the callee, the parameter's position, and the variable.
    arguments: Vec<(usize, Position, Variable)>,
}

#[derive(Clone, Debug)]
pub(super) struct Usage {
    /// For each position, the variable that its result points into.
    roots: Vec<Variable>,
    /// The positions of the stores to function and private variables, in order.
    stores: Vec<Position>,
    pub variables: Vec<VariableUse>,
    pub functions: Vec<FunctionUse>,
}

/// The bit that stands for a variable in [`FunctionUse::writes`].
pub(super) fn group_of(variable: Variable) -> u64 {
    1 << (variable % 64)
}

impl Usage {
    pub fn new(module: &Module, globals: &Globals, code: &Code) -> Self {
        let input = &module.input;
        let variable = |global: &super::variables::Global| {
            let initializer = module.globals.operands_at(global.position).get(1).filter(|_| global.id != 0);
            let stored = initializer
                .and_then(|value| value.as_global().map_or(*value, |id| module.resolve(id)).as_constant());
            let varies = global.sharing != Sharing::Private || initializer.is_some() && stored.is_none();
            VariableUse { access: if varies { Access::VARIES } else { Access::empty() }, stored }
        };
        let mut usage = Self {
            roots: vec![0; code.insts.len()],
            stores: Vec::new(),
            variables: globals.all.iter().skip(1).map(variable).collect(),
            functions: vec![FunctionUse::default(); input.functions.len()],
        };
        usage.variables.insert(0, VariableUse::default());
        for (index, function) in input.functions.iter().enumerate() {
            let (flags, used) = (input.flags(function.id), &mut usage.functions[index]);
            used.is_escaping |= flags.intersects(Flags::EXPOSED | Flags::PINNED);
            used.is_root = !function.entries.is_empty();
            used.is_dont_inline =
                input.binary.definition(function.id)[3] & FunctionControl::DONT_INLINE.bits() != 0;
            usage.scan(module, globals, code, index);
        }
        for &index in &globals.named_functions {
            usage.functions[index].is_escaping |= input.functions[index].entries.is_empty();
        }
        usage.stores.sort_unstable();
        usage.follow_calls(globals);
        usage.spread_modes(module);
        usage
    }

    /// How the variable or parameter at a position is used.
    #[inline]
    pub fn of(&self, position: Position) -> VariableUse {
        self.variables[self.roots[position as usize] as usize]
    }

    /// The stores to function and private variables among these positions.
    pub fn stores_in(&self, range: Range<Position>) -> &[Position] {
        let [start, end] =
            [range.start, range.end].map(|at| self.stores.partition_point(|&store| store < at));
        &self.stores[start..end]
    }

    /// Whether the variable or parameter at a position has an address that goes where it is not followed.
    pub fn escapes(&self, position: Position) -> bool {
        self.roots[position as usize] != 0 && self.of(position).access.contains(Access::ESCAPES)
    }

    /// What a function may do through the parameter at a position.
    pub fn access_through(&self, parameter: Position) -> Access {
        if self.roots[parameter as usize] == 0 || self.escapes(parameter) {
            Access::all()
        } else {
            self.of(parameter).access
        }
    }

    #[inline]
    fn root(&self, globals: &Globals, operand: Operand) -> Variable {
        operand.as_local().map_or_else(|| globals.number(operand), |position| self.roots[position as usize])
    }

    fn scan(&mut self, module: &Module, globals: &Globals, code: &Code, index: usize) {
        let (input, body) = (&module.input, code.bodies[index].clone());
        let mut used = std::mem::take(&mut self.functions[index]);
        used.parameters = code.parameters(index);
        let first_local = self.variables.len() as Variable;
        let (mut depth, mut results, mut mentioned) = (0, Vec::new(), Vec::new());
        let mut all_flags = Flags::empty();
        for position in body {
            let inst = &code[position];
            let operands = code.operands(inst);
            all_flags |= inst.flags;
            used.has_debug_scopes |= inst.location != 0
                && input.locations.marks(inst.location)[Mark::DebugScope as usize].is_some();
            let mut touch = |usage: &mut Self, pointer: Operand, access: Access| {
                let variable = usage.root(globals, pointer);
                usage.variables[variable as usize].access |= access;
                if access.contains(Access::WRITTEN) && variable < first_local {
                    used.has_effects = true;
                    used.writes |= if globals.all[variable as usize].sharing == Sharing::Private {
                        group_of(variable)
                    } else {
                        0
                    };
                }
                variable
            };
            match inst.kind {
                Kind::Compute(op) if !op.is_move() && op != crate::eval::Op::Bitcast => {}
                Kind::Variable | Kind::Parameter
                    if module.types.points_into(inst.ty, StorageClass::Function) =>
                {
                    self.roots[position as usize] = self.variables.len() as Variable;
                    let pointee = module.types.pointer(inst.ty).map_or(0, |pointer| pointer.1);
                    // Other variables are promoted to values, so they gain nothing from an initializer.
                    let is_table = inst.kind == Kind::Variable
                        && operands.len() == 1
                        && module.types.count(pointee).is_some();
                    let mut access = if is_table { Access::empty() } else { Access::VARIES };
                    access.set(Access::ESCAPES, inst.flags.intersects(Flags::PINNED | Flags::VOLATILE));
                    self.variables.push(VariableUse { access, stored: None });
                    operands.get(1).inspect(|&&initializer| _ = touch(self, initializer, Access::ESCAPES));
                }
                Kind::Chain(_) => {
                    self.roots[position as usize] = self.root(globals, operands[0]);
                    if inst.flags.contains(Flags::PINNED) {
                        touch(self, operands[0], Access::all());
                    }
                }
                Kind::Load => _ = touch(self, operands[0], Access::READ),
                Kind::Store => {
                    touch(self, operands[1], Access::ESCAPES);
                    let variable = touch(self, operands[0], Access::WRITTEN);
                    if variable < first_local && globals.all[variable as usize].sharing != Sharing::Private {
                        continue;
                    }
                    self.stores.push(position);
                    let is_first =
                        variable >= first_local || depth == 0 && used.is_root && used.callees.is_empty();
                    let value = operands[1].as_constant().filter(|&value| module.constants.is_defined(value));
                    let variable = &mut self.variables[variable as usize];
                    let is_same = match variable.stored {
                        None => is_first && !variable.access.contains(Access::READ),
                        stored => stored == value,
                    };
                    let is_whole = code.base(operands[0]) == operands[0];
                    let fits =
                        module.types.pointer(module.type_of(code, operands[0])).map(|pointer| pointer.1)
                            == value.map(|value| module.constants.ty(value));
                    variable.access |=
                        if is_same && is_whole && fits { Access::empty() } else { Access::VARIES };
                    variable.stored = value;
                }
                Kind::ComputeAndStore(_) => _ = touch(self, operands[1], Access::WRITTEN | Access::VARIES),
                Kind::Call => {
                    let callee = input.function(operands[0]).expect("the reader has checked it");
                    let mut parameters = code.parameters(callee);
                    let mut passed = Vec::new();
                    for &argument in &operands[1..] {
                        match (self.root(globals, argument), parameters.next()) {
                            (variable, Some(parameter)) if variable >= first_local => {
                                passed.push((callee, parameter, variable))
                            }
                            _ if module.types.pointer(module.type_of(code, argument)).is_some() => {
                                _ = touch(self, argument, Access::all())
                            }
                            _ => {}
                        }
                    }
                    used.arguments.extend(passed);
                    used.callees.push(callee);
                    mentioned.push((callee, true));
                }
                Kind::If(_) | Kind::Switch | Kind::Block => depth += 1,
                Kind::Loop => {
                    depth += 1;
                    used.has_effects =
                        used.has_effects || !is_finite(module, code, position, code.end_of(position));
                }
                Kind::End => depth -= 1,
                Kind::Else | Kind::Case(_) | Kind::Continuing | Kind::Exit(..) => {}
                Kind::Other(_, Effect::Debug) => {
                    operands
                        .iter()
                        .for_each(|&operand| _ = touch(self, operand, Access::READ | Access::VARIES));
                    used.has_debug_scopes = true;
                }
                // A loop's phi may name a pointer that comes after it.
                Kind::Phi if !module.types.get(inst.ty).is_value => results.push((position, false)),
                Kind::Phi => {}
                kind => {
                    let effect = if let Kind::Other(_, effect) | Kind::Leave(_, effect) = kind {
                        effect
                    } else {
                        Effect::None
                    };
                    let access =
                        if is_transient(kind) { Access::all() - Access::ESCAPES } else { Access::all() };
                    for &operand in operands {
                        if self.root(globals, operand) != 0 {
                            touch(
                                self,
                                operand,
                                if effect == Effect::Writes || !is_transient(kind) {
                                    access
                                } else {
                                    Access::READ
                                },
                            );
                        }
                        mentioned.extend(input.function(operand).map(|function| (function, false)));
                        // A record between two functions is not known to those before it.
                        used.has_unknown |=
                            effect == Effect::Writes && module.stands_after_a_function(operand);
                    }
                    used.has_effects |= matches!(effect, Effect::Writes | Effect::Unknown);
                    used.has_unknown |= effect == Effect::Unknown;
                    if kind == Kind::Return {
                        results.push((position, true));
                    }
                }
            }
        }
        for &(phi, _) in results.iter().filter(|result| !result.1) {
            for &operand in code.operands_at(phi) {
                let variable = self.root(globals, operand);
                self.variables[variable as usize].access = Access::all();
            }
        }
        let mut returned =
            results.iter().filter(|result| result.1).map(|result| code.operands_at(result.0).first());
        let first = returned.next().flatten();
        used.result =
            first.and_then(|value| value.as_constant()).filter(|_| returned.all(|other| other == first));
        used.has_unknown |= all_flags.contains(Flags::PINNED);
        used.callees.extend(mentioned.iter().filter(|found| !found.1).map(|found| found.0));
        self.functions[index] = used;
        for (function, is_call) in mentioned {
            self.functions[function].calls += u32::from(is_call);
            self.functions[function].is_escaping |= !is_call;
        }
    }

    /// Adds what each function does to what its callers do, callees first.
    fn follow_calls(&mut self, globals: &Globals) {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let mut states = vec![State::New; self.functions.len()];
        let mut stack = Vec::from_iter((0..self.functions.len()).map(|index| (index, 0)));
        while let Some((index, next)) = stack.pop() {
            if next == 0 && states[index] != State::New {
                continue;
            }
            states[index] = State::Open;
            if let Some(&callee) = self.functions[index].callees.get(next) {
                self.functions[callee].is_recursive |= states[callee] == State::Open;
                stack.extend([(index, next + 1), (callee, 0)]);
                continue;
            }
            let mut used = std::mem::take(&mut self.functions[index]);
            for &callee in &used.callees {
                let is_done = states[callee] == State::Done;
                used.has_effects |= !is_done || self.functions[callee].has_effects;
                used.writes |= if is_done { self.functions[callee].writes } else { u64::MAX };
            }
            for &(callee, parameter, variable) in &used.arguments {
                let access = if states[callee] == State::Done {
                    self.access_through(parameter)
                } else {
                    Access::all()
                };
                self.variables[variable as usize].access |= access;
            }
            used.is_root |= used.is_escaping;
            (self.functions[index], states[index]) = (used, State::Done);
        }
        // A function that others may call can run at any side effect.
        let writes =
            self.functions.iter().filter(|used| used.is_escaping).fold(0, |all, used| all | used.writes);
        for (variable, used) in (0..).zip(&mut self.variables[..globals.all.len()]) {
            if writes & group_of(variable) != 0 && used.access.contains(Access::WRITTEN) {
                used.access |= Access::ESCAPES;
            }
        }
    }

    fn spread_modes(&mut self, module: &Module) {
        let input = &module.input;
        for (index, function) in input.functions.iter().enumerate() {
            let is_exported = input.flags(function.id).contains(Flags::EXPOSED);
            for controls in function.entries.iter().copied().chain(any_controls().filter(|_| is_exported)) {
                let mut reached = vec![index];
                while let Some(used) = reached.pop().map(|index| &mut self.functions[index]) {
                    if !used.modes.contains(&controls) {
                        used.modes.push(controls);
                        reached.extend(&used.callees);
                    }
                }
            }
        }
        self.functions
            .iter_mut()
            .filter(|used| used.modes.is_empty())
            .for_each(|used| used.modes = input.controls.clone());
    }
}

/// Whether an instruction only reads or writes through its pointers, and keeps or passes on none of them.
pub(super) fn is_transient(kind: Kind) -> bool {
    use crate::spirv::Opcode::*;
    let opcodes = [CopyMemory, CooperativeMatrixLoadKHR, CooperativeMatrixStoreKHR, ArrayLength];
    matches!(kind, Kind::Other(opcode, _) if opcodes.iter().any(|&listed| listed as u16 == opcode))
}
