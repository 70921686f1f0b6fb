//! Where compiling starts: at an entry point, or at a function whose arguments come from arrays.

use ::spirv::StorageClass;

use super::builder::Builder;
use super::memory::{Pointer, Root};
use super::uses::Uses;
use super::{Compiler, Frame, Value};
use crate::eval::Op;
use crate::ir::{Code, Inst, Kind, Module, Operand, Position};
use crate::number::{Controls, Scalar, environment};
use crate::run::interface::Interface;
use crate::run::layout::{Layout, Layouts, Placed, Refusal};
use crate::run::program::{Input, Program, Reg, Space, Step};
use crate::run::ranges::Ranging;
use crate::run::{Error, Options};
use crate::spirv::Id;

/// The arrays of a function's run. Each is a descriptor: first one for each parameter, then one for the result,
/// and then one for what each parameter holds at the end. The first push constant is the number of elements.
pub(in crate::run) struct Arguments<'a> {
    /// For each parameter that has an array, whether that is one value for all elements.
    pub given: &'a [Option<bool>],
    /// Whether the result is kept, and then the same for each parameter.
    pub kept: &'a [bool],
    pub workgroup_size: u32,
}

/// The options, the float controls, and what decides the ranges if they are wanted.
type Settings<'a> = (&'a Options, Controls, Option<Ranging>);

fn compile<'a>(
    (module, code, layouts): (&'a Module, &'a Code, &'a Layouts<'a>),
    (options, controls, ranging): Settings<'a>,
    kernel: Option<(&'a Interface, [u32; 3])>,
    body: impl FnOnce(&mut Compiler<'a>) -> Result<(), Refusal>,
) -> Result<Program, Error> {
    let mut compiler = Compiler {
        module,
        code,
        options,
        controls,
        layouts,
        kernel,
        uses: Uses::new(module, code),
        builder: Builder::new(ranging),
        frame: Frame::default(),
        globals: Default::default(),
        variables: Vec::new(),
        private: Vec::new(),
        tables: Default::default(),
        scalars: Default::default(),
        is_reached: true,
        depth: 0,
        work: 0,
    };
    let whole = |compiler: &mut Compiler<'a>| {
        compiler.declare_globals();
        body(compiler)
    };
    environment::with_defaults(|| compiler.whole(whole)).map_err(|cause| compiler.refusal(cause))?;
    let mut program = compiler.builder.program;
    super::allocate::finish(&mut program).map_err(|error| Error::Input(error.to_string()))?;
    Ok(program)
}

/// Also gives the variable of the push constants that it uses, or zero.
pub(in crate::run) fn compile_kernel(
    shader: (&Module, &Code, &Layouts<'_>),
    settings: Settings<'_>,
    function: usize,
    kernel: (&Interface, [u32; 3]),
) -> Result<(Program, Id), Error> {
    let mut block = 0;
    let program = compile(shader, settings, Some(kernel), |compiler| {
        compiler.builder.inst = compiler.call_of(function);
        compiler.inline(function, Vec::new())?;
        let is_push = |&&id: &&Id| {
            compiler
                .module
                .types
                .points_into(compiler.type_of(Operand::global(id)), StorageClass::PushConstant)
        };
        block = compiler.globals.keys().filter(is_push).min().copied().unwrap_or(0);
        Ok(())
    })?;
    Ok((program, block))
}

pub(in crate::run) fn compile_function(
    shader: (&Module, &Code, &Layouts<'_>),
    settings: Settings<'_>,
    function: usize,
    arguments: &Arguments<'_>,
) -> Result<Program, Error> {
    compile(shader, settings, None, |compiler| compiler.map(function, arguments))
}

/// A function on [`Input::Operand`]s, which are the scalars of all its parameters. Its results are followed by the
/// last values of the parameters that are `kept`.
pub(in crate::run) fn compile_mapping(
    shader: (&Module, &Code, &Layouts<'_>),
    settings: Settings<'_>,
    function: usize,
    kept: &[usize],
) -> Result<Program, Error> {
    compile(shader, settings, None, |compiler| compiler.map_columns(function, kept))
}

impl Compiler<'_> {
    /// What messages name in place of a call.
    fn call_of(&self, function: usize) -> Inst {
        let function = &self.module.input.functions[function];
        Inst { origin: function.id, ..Inst::new(Kind::Call, 0, function.location) }
    }

    fn element(&mut self, descriptor: usize, (ty, name): (Id, Id), index: Reg) -> Pointer {
        let (space, placed) =
            (Space::Descriptor(descriptor, self.builder.word(0)), Placed::new(ty, Layout::Packed));
        Pointer::new(Root::Memory(space), placed, name).indexed(index, self.layouts.extent(placed) as u32)
    }

    /// What stands for a parameter that starts with this value.
    fn argument(&mut self, position: Position, value: Option<Vec<Reg>>) -> Result<Value, Refusal> {
        let parameter = self.code[position];
        Ok(match self.module.types.pointer(parameter.ty) {
            Some(_) => {
                Value::Pointer(Box::new(self.allocate(Operand::local(position), &parameter, value)?))
            }
            None => Value::Data(value.ok_or("it has no operand")?),
        })
    }

    fn map_columns(&mut self, function: usize, kept: &[usize]) -> Result<(), Refusal> {
        let (mut arguments, mut columns) = (Vec::new(), 0..);
        for position in self.code.parameters(function) {
            let parameter = self.code[position];
            self.builder.inst = parameter;
            let ty = self.module.types.pointer(parameter.ty).map_or(parameter.ty, |pointer| pointer.1);
            let scalars = self.scalars(ty)?;
            let inputs = scalars.iter().zip(&mut columns);
            let regs = inputs.map(|(&ty, column)| self.builder.input(ty, Input::Operand(column))).collect();
            arguments.push(self.argument(position, Some(regs))?);
        }
        self.builder.inst = self.call_of(function);
        let mut results = self.inline(function, arguments.clone())?.ok_or("the function never returns")?;
        for &parameter in kept {
            if let Value::Pointer(pointer) = &arguments[parameter] {
                results.extend(self.load(pointer)?);
            }
        }
        self.builder.push(Step::Results(results), Vec::new());
        Ok(())
    }

    fn map(&mut self, function: usize, arrays: &Arguments<'_>) -> Result<(), Refusal> {
        let (index, count) =
            (self.global_id(0, arrays.workgroup_size), self.builder.input(Scalar::U32, Input::Push(0)));
        let is_inside = self.builder.words(Op::ULessThan, index, count);
        self.stop_unless(is_inside);
        let mut arguments = Vec::new();
        for (number, position) in self.code.parameters(function).enumerate() {
            let parameter = self.code[position];
            let pointee = self.module.types.pointer(parameter.ty).map(|pointer| pointer.1);
            self.builder.inst = parameter;
            let value = arrays.given[number].map(|is_single| {
                let index = if is_single { self.builder.word(0) } else { index };
                let element =
                    self.element(number, (pointee.unwrap_or(parameter.ty), parameter.origin), index);
                self.load(&element)
            });
            arguments.push(self.argument(position, value.transpose()?)?);
        }
        let call = self.call_of(function);
        self.builder.inst = call;
        let Some(result) = self.inline(function, arguments.clone())? else { return Ok(()) };
        self.builder.inst = call.with(Kind::Store);
        if arrays.kept[0] {
            let ty = self.module.input.binary.definition(call.origin).ty();
            let element = self.element(arguments.len(), (ty, call.origin), index);
            self.store(&element, result)?;
        }
        for (number, position) in self.code.parameters(function).enumerate() {
            if let (true, Value::Pointer(pointer)) = (arrays.kept[1 + number], &arguments[number]) {
                let name = self.code[position].origin;
                let element = self.element(arguments.len() + 1 + number, (pointer.ty(), name), index);
                self.load(pointer).and_then(|regs| self.store(&element, regs))?;
            }
        }
        Ok(())
    }
}
