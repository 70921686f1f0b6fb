//! Appends steps. Arithmetic is taken from the evaluators' recorded programs, folded, and not done twice.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::eval::Op;
use crate::eval::program::Buffer;
use crate::eval::record::{Definition, Lane, Recorder};
use crate::eval::signature::TypeArguments;
use crate::ir::{Inst, Kind};
use crate::number::cpu::LANES;
use crate::number::{Controls, Level, Rounding, Scalar, Type};
use crate::primitive::{Columns, Primitive};
use crate::run::layout::Refusal;
use crate::run::program::{Input, Place, Program, Reg, Shown, Site, Step};
use crate::run::ranges::Ranging;

/// A primitive on registers.
type Expression = (Primitive, TypeArguments, [Reg; 3], Rounding);

/// An opcode, the types of its operands, and any type that is asked of its result.
type Signature = (Op, Vec<Type>, Option<Type>);

/// An opcode's primitives on its types, without those that no result needs.
struct Template {
    definitions: Vec<Option<(Scalar, Definition)>>,
    results: Vec<Lane>,
    /// Whether its undefined cases may be undefined behaviour, and whether they may be undefined values.
    cases: [bool; 2],
}

/// What is known of a register.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Input(Input),
    Flushed,
    /// Its range covers what `RelaxedPrecision` may do to it.
    Narrowed,
}

pub(super) struct Builder {
    pub program: Program,
    /// The instruction that is being compiled.
    pub inst: Inst,
    /// The steps that found undefined behaviour since, and still lack its operands.
    pub checks: Vec<usize>,
    /// What decides the ranges, if the program has them.
    pub ranging: Option<Ranging>,
    /// Whether the current primitives are those of a [`Step::Bound`].
    pub is_bounded: bool,
    /// For the results of such a step, the constants that the reference has in them.
    pub references: FxHashMap<Reg, Reg>,
    known: Vec<Known>,
    inputs: FxHashMap<(Scalar, Input), Reg>,
    expressions: FxHashMap<(Expression, bool), Reg>,
    /// The keys of `expressions`, oldest first.
    computed: Vec<(Expression, bool)>,
    templates: FxHashMap<(Signature, Controls), Rc<Template>>,
    scratch: [Buffer; 4],
    level: Level,
}

impl Template {
    fn new(op: Op, operands: &[Type], to: Option<Type>, controls: Controls) -> Result<Self, Refusal> {
        let instance = op.instantiate(operands.iter().copied(), to).map_err(|error| error.to_string())?;
        let mut recorder = Recorder::default();
        let results = recorder.instruction(&instance, operands, controls);
        let mut definitions = vec![None; recorder.registers.len()];
        let mut needed =
            Vec::from_iter(results.iter().flat_map(|lane| lane.reasons.into_iter().chain([lane.value])));
        while let Some(register) = needed.pop() {
            let found = recorder.registers[register];
            if let (None, Definition::Step { operands, .. }) = (definitions[register].replace(found), found.1)
            {
                needed.extend(operands);
            }
        }
        let cases = || op.undefined_cases().filter(|&case| controls.enables(case));
        let stops = cases().any(|case| case.is_behaviour());
        Ok(Self { definitions, results, cases: [stops, !stops || cases().any(|case| !case.is_behaviour())] })
    }
}

impl Builder {
    pub fn new(ranging: Option<Ranging>) -> Self {
        Self {
            program: Program { has_ranges: ranging.is_some(), ..Program::default() },
            ranging,
            is_bounded: false,
            references: FxHashMap::default(),
            inst: Inst::new(Kind::Removed, 0, 0),
            checks: Vec::new(),
            known: Vec::new(),
            inputs: FxHashMap::default(),
            expressions: FxHashMap::default(),
            computed: Vec::new(),
            templates: FxHashMap::default(),
            scratch: std::array::from_fn(|_| Buffer::new(Scalar::U64, LANES)),
            level: Level::default(),
        }
    }

    /// The register that comes next. Registers are numbered in the order of their definitions.
    pub fn next(&self) -> Reg {
        self.known.len() as Reg
    }

    pub fn register(&mut self, ty: Scalar) -> Reg {
        self.program.types.push(ty.signless());
        self.known.push(Known::Nothing);
        self.next() - 1
    }

    pub fn ty(&self, reg: Reg) -> Scalar {
        self.program.types[reg as usize]
    }

    pub fn size(&self, reg: Reg) -> usize {
        self.ty(reg).size()
    }

    pub fn is_narrowed(&self, reg: Reg) -> bool {
        self.known[reg as usize] == Known::Narrowed
    }

    pub fn set_narrowed(&mut self, reg: Reg) {
        self.known[reg as usize] = Known::Narrowed;
    }

    pub fn place(&mut self) -> Place {
        self.program.places.push(0);
        self.program.places.len() as Place - 1
    }

    pub fn input(&mut self, ty: Scalar, input: Input) -> Reg {
        let reg = *self.inputs.entry((ty.signless(), input)).or_insert(self.known.len() as Reg);
        if reg == self.next() {
            self.register(ty);
            self.known[reg as usize] = Known::Input(input);
            self.program.inputs.push((reg, input));
        }
        reg
    }

    pub fn is_input(&self, reg: Reg) -> bool {
        matches!(self.known[reg as usize], Known::Input(_))
    }

    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Reg {
        self.input(ty, Input::Constant(bits & ty.mask()))
    }

    pub fn word(&mut self, word: u32) -> Reg {
        self.constant(Scalar::U32, word.into())
    }

    /// The bits of a register that is constant.
    pub fn bits(&self, reg: Reg) -> Option<u64> {
        if let Known::Input(Input::Constant(bits)) = self.known[reg as usize] { Some(bits) } else { None }
    }

    /// Appends a step, and gives its index.
    pub fn push(&mut self, step: Step, operands: Vec<Shown>) -> usize {
        self.program.steps.push(step);
        self.program.sites.push(Site { inst: self.inst, operands, result: None });
        self.program.steps.len() - 1
    }

    /// Appends a step that writes one new register.
    pub fn define(&mut self, ty: Scalar, step: impl FnOnce(Reg) -> Step) -> Reg {
        let result = self.register(ty);
        self.push(step(result), Vec::new());
        result
    }

    pub fn undefined(&mut self, ty: Scalar) -> Reg {
        self.define(ty, |result| Step::Undefined { result })
    }

    /// A state of what has been computed, to go back to where that no longer holds for every lane.
    pub fn scope(&self) -> usize {
        self.computed.len()
    }

    pub fn forget(&mut self, scope: usize) {
        self.computed.drain(scope..).for_each(|expression| _ = self.expressions.remove(&expression));
    }

    /// The reference's results of an opcode on registers, which are the components of its operands.
    pub fn evaluate(
        &mut self,
        (op, types, to): (Op, &[Type], Option<Type>),
        controls: Controls,
        operands: &[Reg],
    ) -> Result<Vec<Reg>, Refusal> {
        use std::collections::hash_map::Entry;
        let template = Rc::clone(match self.templates.entry(((op, types.to_vec(), to), controls)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Template::new(op, types, to, controls)?.into()),
        });
        let mut regs = Vec::with_capacity(template.definitions.len());
        for &definition in &template.definitions {
            regs.push(match definition {
                None => 0,
                Some((_, Definition::Input(index))) => operands[index],
                Some((ty, Definition::Constant(bits))) => self.constant(ty, bits),
                Some((ty, Definition::Step { primitive, types, operands, rounding })) => {
                    self.primitive((primitive, types, operands.map(|operand| regs[operand]), rounding), ty)
                }
            });
        }
        let result = |lane: &Lane| {
            let (value, [stops, undefines]) = (regs[lane.value], template.cases);
            let reasons = lane.reasons.map(|reasons| regs[reasons]);
            let Some(reasons) = reasons.filter(|&reasons| self.bits(reasons) != Some(0)) else {
                return value;
            };
            if stops {
                let check = self.push(Step::Check { reasons }, Vec::new());
                self.checks.push(check);
            }
            match undefines && !self.is_bounded {
                true => self.define(self.ty(value), |result| Step::Undefine { value, reasons, result }),
                false => value,
            }
        };
        Ok(template.results.iter().map(result).collect())
    }

    /// An opcode that takes scalars of one type, and needs no controls.
    pub fn scalar(&mut self, op: Op, ty: Scalar, operands: &[Reg]) -> Reg {
        let types = &[ty.into(); 3][..operands.len()];
        self.evaluate((op, types, None), Controls::default(), operands).expect("it takes this type")[0]
    }

    /// The same on 32-bit integers.
    pub fn words(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        self.scalar(op, Scalar::U32, &[a, b])
    }

    pub fn select(&mut self, condition: Reg, a: Reg, b: Reg) -> Reg {
        let ty = self.bits_type(a);
        let types = [ty, Scalar::Bool, Scalar::Bool];
        self.primitive((Primitive::Select, types, [condition, a, b], Rounding::Rte), ty)
    }

    /// The unsigned integer that is as large as a register's scalars.
    pub fn bits_type(&self, reg: Reg) -> Scalar {
        Scalar::integer(8 * self.size(reg) as u32, false).expect("a scalar has 1, 2, 4 or 8 bytes")
    }

    /// An integer in another width, by `UConvert` or `SConvert`.
    pub fn resize(&mut self, op: Op, value: Reg, to: Scalar) -> Reg {
        if self.size(value) == to.size() {
            return value;
        }
        let types = [self.bits_type(value).into()];
        self.evaluate((op, &types, Some(to.into())), Controls::default(), &[value]).expect("widths differ")[0]
    }

    fn primitive(&mut self, expression: Expression, ty: Scalar) -> Reg {
        let (primitive, types, operands @ [a, b, c], rounding) = expression;
        // A select moves bits of any type.
        let ty = if primitive == Primitive::Select { self.ty(b).max(self.ty(c)) } else { ty };
        match (primitive, operands.map(|operand| self.bits(operand))) {
            (Primitive::Reinterpret, _) if types[0].width() == ty.width() => return a,
            (_, [Some(a), Some(b), Some(c)]) => return self.fold(expression, [a, b, c], ty),
            (Primitive::Select, [Some(condition), ..]) => return if condition == 0 { c } else { b },
            (Primitive::Plus | Primitive::Or, [Some(0), ..]) | (Primitive::Times, [Some(1), ..]) => return b,
            (Primitive::Plus | Primitive::Or, [_, Some(0), _]) => return a,
            (Primitive::Times | Primitive::Quotient, [_, Some(1), _]) => return a,
            (Primitive::And, [Some(0), ..] | [_, Some(0), _]) => return self.constant(ty, 0),
            (Primitive::Flush, _) if self.known[a as usize] == Known::Flushed => return a,
            _ => {}
        }
        let is_bounded = self.is_bounded;
        if let Some(&known) = self.expressions.get(&(expression, is_bounded)) {
            return known;
        }
        let kernel = primitive.kernel(types);
        let result = self.define(ty, |result| Step::Primitive {
            kernel,
            primitive,
            rounding,
            operands,
            result,
            is_bounded,
        });
        if primitive == Primitive::Flush && ty.size() > 2 {
            self.known[result as usize] = Known::Flushed;
        }
        self.expressions.insert((expression, is_bounded), result);
        self.computed.push((expression, is_bounded));
        result
    }

    fn fold(&mut self, (primitive, types, regs, rounding): Expression, bits: [u64; 3], ty: Scalar) -> Reg {
        for index in 0..3 {
            let ty = self.bits_type(regs[index]);
            self.scratch[index].fill(ty, bits[index]);
        }
        let [a, b, c, result] = &mut self.scratch;
        let results = &mut result.bytes_mut()[..LANES * ty.size()];
        primitive.kernel(types)(
            self.level,
            Columns { operands: [a.bytes(), b.bytes(), c.bytes()], results, rounding },
        );
        let bits = crate::eval::Column::from_bytes(ty, result.bytes()).word(0);
        self.constant(ty, bits)
    }
}
