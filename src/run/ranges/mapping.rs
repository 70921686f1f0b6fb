//! The ranges of a function or a formula, over arrays of its operands.

#[cfg(feature = "threads")]
use rayon::prelude::*;

use super::verdict::{Case, Collector, bits_of};
use super::{Blame, Column, Judgement, Output, Ranging};
use crate::allowed::Rules;
use crate::allowed::range::{Loss, Ranges};
use crate::eval::Formula;
use crate::ir::{Flags, Module};
use crate::number::{Type, Value, environment};
use crate::passes::{Source, Term};
use crate::run::compile::compile_formula;
use crate::run::formula::element_count;
use crate::run::machine::Tracker;
use crate::run::program::{Input, Program, Reg, Step};
use crate::run::schedule::{Job, Memory};
use crate::run::{Error, Instruction, Observer, Options, Parameter};

/// The elements that run together. Their columns should stay in the fastest cache.
const RANGED_LANES: usize = 512;
/// The elements that a thread takes at once.
const SHARE: usize = 64 * RANGED_LANES;

#[derive(Debug)]
enum Subject {
    Function(Box<Module>),
    /// The text of each term.
    Formula(Vec<String>),
}

/// A function or a formula, compiled to give every result that a driver may give. Undefined behaviour does not stop
/// it, but leaves the results of that element unconstrained.
///
/// ```
/// use floatfold::eval::ParsedFormula;
/// use floatfold::run::{Mapping, Verdict};
/// use floatfold::{Scalar, allowed::Rules};
///
/// let formula = "FMul(x, Exp(x))".parse::<ParsedFormula>()?.check(&[Scalar::F32.into()], Scalar::F32, None)?;
/// let mapping = Mapping::of_formula(&formula, Rules::default(), true)?;
/// let [x, y] = [[1.0f32, 2.0, 100.0], [2.7182817, 14.8, f32::NAN]].map(|values| values.map(f32::to_le_bytes).concat());
/// let judged = &mapping.judge(&[&x], &[Some(&y)], 3, &())?[0];
/// let counts = [Verdict::Allowed, Verdict::Rejected, Verdict::Unconstrained].map(|verdict| judged.count(verdict));
/// assert_eq!(counts, [1, 1, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Mapping {
    subject: Subject,
    program: Program,
    options: Options,
    operands: Vec<Type>,
    /// The index of each operand among the function's parameters.
    parameters: Vec<usize>,
    /// The register of each scalar of the operands, if it is read, and of each scalar of the results.
    inputs: Vec<Option<Reg>>,
    outputs: Vec<Reg>,
    results: Vec<Type>,
}

fn size(ty: Type) -> usize {
    ty.components() * ty.scalar().size()
}

impl Mapping {
    /// `parameters` has each type, and whether it needs an operand even if nothing reads that.
    fn new(
        subject: Subject,
        (program, options): (Program, Options),
        parameters: &[(Type, bool)],
        results: Vec<Type>,
    ) -> Result<Self, Error> {
        let kept = program
            .steps
            .iter()
            .find_map(|step| if let Step::Results(regs) = step { Some(regs.clone()) } else { None });
        let mut columns = vec![None; parameters.iter().map(|parameter| parameter.0.components()).sum()];
        for &(reg, input) in &program.inputs {
            if let Input::Operand(column) = input {
                columns.get_mut(column).into_iter().for_each(|own| *own = Some(reg));
            }
        }
        let (outputs, mut rest) = (kept.unwrap_or_default(), &columns[..]);
        let sizes = results.iter().flat_map(|ty| std::iter::repeat_n(ty.scalar().size(), ty.components()));
        if !outputs.iter().map(|&reg| program.types[reg as usize].size()).eq(sizes) {
            return Err(Error::Input("the function returns a value that is not of its type".to_owned()));
        }
        let (operands, indices, inputs) = Default::default();
        let mut mapping =
            Self { subject, program, options, operands, parameters: indices, inputs, outputs, results };
        for (index, &(ty, is_needed)) in parameters.iter().enumerate() {
            let own = rest.split_off(..ty.components()).unwrap_or_default();
            if is_needed || own.iter().any(Option::is_some) {
                mapping.operands.push(ty);
                mapping.parameters.push(index);
                mapping.inputs.extend(own);
            }
        }
        mapping.job(&()).map(drop)?;
        Ok(mapping)
    }

    pub(in crate::run) fn of_function(
        (module, program, options): (Module, Program, Options),
        parameters: &[Parameter],
        result: Option<Type>,
    ) -> Result<Self, Error> {
        let written =
            parameters.iter().filter(|parameter| parameter.is_written).map(|parameter| parameter.ty);
        let types = Vec::from_iter(parameters.iter().map(|parameter| (parameter.ty, !parameter.is_written)));
        let results = result.into_iter().chain(written).collect();
        Self::new(Subject::Function(Box::new(module)), (program, options), &types, results)
    }

    /// A formula under some modes. If it is `precise`, each of its calls has `NoContraction`.
    ///
    /// # Errors
    /// If a call has no rule for ranges.
    pub fn of_formula(formula: &Formula, rules: Rules, precise: bool) -> Result<Self, Error> {
        let flags = if precise { Flags::NO_CONTRACTION } else { Flags::empty() };
        Self::compile(formula, Ranging::of_rules(rules), flags)
    }

    /// A formula in real arithmetic: each range encloses the true value.
    #[cfg(feature = "sweep")]
    pub(crate) fn real(formula: &Formula) -> Result<Self, Error> {
        Self::compile(formula, Ranging::real(), Flags::empty())
    }

    fn compile(formula: &Formula, ranging: Ranging, flags: Flags) -> Result<Self, Error> {
        let subject = Subject::Formula(formula.terms().0.iter().map(|term| term.label()).collect());
        let (program, signature) = (compile_formula(formula, ranging, flags)?, formula.signature());
        let operands = Vec::from_iter(signature.operands.iter().map(|&ty| (ty, true)));
        Self::new(subject, (program, Options::default()), &operands, signature.results.clone())
    }

    /// The types of its operands.
    pub fn operands(&self) -> &[Type] {
        &self.operands
    }

    /// The index of each operand among the function's parameters, or among the formula's variables.
    pub fn parameters(&self) -> &[usize] {
        &self.parameters
    }

    /// The types of its results.
    pub fn results(&self) -> &[Type] {
        &self.results
    }

    /// Drops each result that is not `kept`.
    #[cfg(feature = "sweep")]
    pub(crate) fn keep_results(&mut self, kept: &[bool]) {
        let (results, outputs) = (std::mem::take(&mut self.results), std::mem::take(&mut self.outputs));
        let mut outputs = outputs.into_iter();
        for (ty, &is_kept) in results.into_iter().zip(kept) {
            self.outputs.extend(outputs.by_ref().take(ty.components()).filter(|_| is_kept));
            self.results.extend(is_kept.then_some(ty));
        }
    }

    fn module(&self) -> Option<&Module> {
        if let Subject::Function(module) = &self.subject { Some(module) } else { None }
    }

    pub(crate) fn blame(&self, loss: Loss) -> Blame {
        let inst = &self.program.sites[loss.tag as usize].inst;
        let instruction = match &self.subject {
            Subject::Function(module) => Instruction::new(module, inst),
            Subject::Formula(texts) => {
                let name = texts[inst.origin as usize].clone();
                Instruction { id: 0, source: None, name, operands: Vec::new(), result: None }
            }
        };
        Blame::new(&self.program, loss, instruction)
    }

    fn job<'a>(&'a self, observer: &'a dyn Observer) -> Result<Job<'a>, Error> {
        let memory = Memory { buffers: Vec::new(), descriptors: Vec::new(), push: &[] };
        let sizes = [[RANGED_LANES as u32, 1, 1], [1; 3]];
        let mut job = Job::new((self.module(), &self.program, &self.options), sizes, memory, observer)?;
        job.has_workgroups = false;
        Ok(job)
    }

    /// Makes the registers of one thread.
    pub(crate) fn with_worker<T>(&self, work: impl FnOnce(&mut Worker<'_>) -> T) -> T {
        let job = self.job(&()).expect("it has been made before");
        work(&mut Worker { mapping: self, tracker: Tracker::new(&job, &mut []), ranges: Vec::new() })
    }

    /// Judges what a driver gave for some arrays, and describes at most `examples` scalars of each kind. An operand
    /// has the bytes of its values one after another, or of one value for all elements. A result that is `None` gets an
    /// empty judgement.
    ///
    /// # Errors
    /// If the arrays do not fit the types or each other, or a loop does not end.
    pub fn judge(
        &self,
        operands: &[&[u8]],
        results: &[Option<&[u8]>],
        examples: usize,
        observer: &dyn Observer,
    ) -> Result<Vec<Judgement>, Error> {
        if [operands.len(), results.len()] != [self.operands.len(), self.results.len()] {
            let (operands, results) = (self.operands.len(), self.results.len());
            return Err(Error::Input(format!(
                "it takes {operands} operand(s) and gives {results} result(s)"
            )));
        }
        let count = element_count(self.operands.iter().copied().zip(operands.iter().copied()))?;
        for (&ty, bytes) in self.results.iter().zip(results).filter_map(|(ty, bytes)| Some((ty, (*bytes)?))) {
            if bytes.len() != count * size(ty) {
                let (found, needed) = (bytes.len(), count * size(ty));
                return Err(Error::Input(format!(
                    "the results have {found} bytes, and {count} of type {ty} take {needed}"
                )));
            }
        }
        let (arrays, done) =
            (Arrays { mapping: self, operands, results }, std::sync::atomic::AtomicUsize::new(0));
        let share = |index: usize| {
            let elements = index * SHARE..count.min((index + 1) * SHARE);
            let before = done.fetch_add(elements.len(), std::sync::atomic::Ordering::Relaxed);
            observer.progress(before as u64, count as u64);
            self.with_worker(|worker| arrays.judge(worker, elements, examples))
        };
        #[cfg(feature = "threads")]
        let shares: Vec<_> = (0..count.div_ceil(SHARE)).into_par_iter().map(share).collect();
        #[cfg(not(feature = "threads"))]
        let shares = (0..count.div_ceil(SHARE)).map(share);
        let mut all = vec![Collector::new(examples); results.len()];
        for share in shares {
            all.iter_mut().zip(share?).for_each(|(own, later)| own.absorb(later));
        }
        let finish = |(collector, &ty): (Collector, &Type)| {
            collector.finish(|loss| self.blame(loss), |case, output| arrays.place(case.at, ty, output))
        };
        Ok(all.into_iter().zip(&self.results).map(finish).collect())
    }
}

struct Arrays<'a> {
    mapping: &'a Mapping,
    operands: &'a [&'a [u8]],
    results: &'a [Option<&'a [u8]>],
}

/// The bytes of one scalar in an array, which may have one value for all elements.
#[inline(always)]
fn scalar(bytes: &[u8], ty: Type, element: usize, component: usize) -> &[u8] {
    let (start, each) = (if bytes.len() == size(ty) { 0 } else { element * size(ty) }, ty.scalar().size());
    &bytes[start + component * each..][..each]
}

impl Arrays<'_> {
    fn judge(
        &self,
        worker: &mut Worker<'_>,
        elements: std::ops::Range<usize>,
        examples: usize,
    ) -> Result<Vec<Collector>, Error> {
        let mut collectors = vec![Collector::new(examples); self.results.len()];
        let mut columns = vec![Vec::new(); self.mapping.inputs.len()];
        for start in elements.clone().step_by(Worker::LANES) {
            let (count, mut next) = (Worker::LANES.min(elements.end - start), columns.iter_mut());
            for (&ty, bytes) in self.mapping.operands.iter().zip(self.operands) {
                for (component, column) in (0..ty.components()).zip(&mut next) {
                    column.clear();
                    match ty.components() == 1 && bytes.len() != size(ty) {
                        true => column.extend_from_slice(&bytes[start * size(ty)..][..count * size(ty)]),
                        false => (start..start + count)
                            .for_each(|at| column.extend(scalar(bytes, ty, at, component))),
                    }
                }
            }
            worker.run(&Vec::from_iter(columns.iter().map(Vec::as_slice)), count).map_err(|mut error| {
                if let Error::Finding(finding) = &mut error {
                    finding.invocation[0] += start as u32;
                }
                error
            })?;
            let mut end = 0;
            for ((&whole, bytes), collector) in
                self.mapping.results.iter().zip(self.results).zip(&mut collectors)
            {
                let (ty, components) = (whole.scalar(), whole.components());
                let first = end;
                end += components;
                let Some(bytes) = bytes else { continue };
                let bytes = bytes[start * size(whole)..][..count * size(whole)].chunks_exact(ty.size());
                let places =
                    (0..count).flat_map(|lane| (first..first + components).map(move |column| (lane, column)));
                environment::with_defaults(|| {
                    for ((at, (lane, column)), bytes) in (start * components..).zip(places).zip(bytes) {
                        let (range, result) = (worker.ranges(column).get(lane), bits_of(bytes));
                        if !range.is_lost() && range.contains(ty, result) {
                            collector.allow(1);
                        } else {
                            let reference = bits_of(&worker.bits(column)[lane * ty.size()..][..ty.size()]);
                            collector.add(Case { at, ty, range, result, reference });
                        }
                    }
                });
            }
        }
        Ok(collectors)
    }

    fn place(&self, at: usize, ty: Type, output: Output) -> Output {
        let (mapping, element) = (self.mapping, at / ty.components());
        let operand = |(&ty, bytes): (&Type, &&[u8])| match ty.components() > Type::MAX_COMPONENTS {
            true => Term::Large(ty.components() as u32).to_string(),
            false => {
                Value::from_fn(ty, |component| Ok(bits_of(scalar(bytes, ty, element, component)))).to_string()
            }
        };
        let source = mapping
            .module()
            .zip(mapping.program.sites.last())
            .and_then(|(module, site)| Source::of(module, &site.inst));
        Output {
            element: element as u64,
            component: (ty.components() > 1).then_some(at % ty.components()),
            source: source.map(|source| source.to_string()),
            operands: mapping.operands.iter().zip(self.operands).map(operand).collect(),
            ..output
        }
    }
}

/// Works out the ranges of a [`Mapping`] on one thread.
pub(crate) struct Worker<'a> {
    mapping: &'a Mapping,
    tracker: Tracker<'a>,
    ranges: Vec<Column>,
}

impl Worker<'_> {
    /// The most elements in one call.
    pub const LANES: usize = RANGED_LANES;

    /// `operands` has a column of at least `count` values for each scalar of the operands.
    pub fn run(&mut self, operands: &[&[u8]], count: usize) -> Result<(), Error> {
        self.run_on_ranges(operands, count, |_| None)
    }

    /// The same, where `ranges` may give an operand [`LANES`](Self::LANES) ranges that hold its values.
    pub fn run_on_ranges<'r>(
        &mut self,
        operands: &[&[u8]],
        count: usize,
        ranges: impl Fn(usize) -> Option<&'r Ranges>,
    ) -> Result<(), Error> {
        let inputs = self.mapping.inputs.iter().zip(operands).enumerate();
        let inputs = inputs.filter_map(|(operand, (reg, &bytes))| Some(((*reg)?, bytes, ranges(operand))));
        self.ranges.clear();
        Ok(self.tracker.map(inputs, count, &self.mapping.outputs, &mut self.ranges)?)
    }

    /// Runs only the reference. Each range is then its result, or is lost where that is undefined.
    #[cfg(feature = "sweep")]
    pub fn run_reference(&mut self, operands: &[&[u8]], count: usize) -> Result<(), Error> {
        self.tracker.is_reference_only = true;
        let outcome = self.run(operands, count);
        self.tracker.is_reference_only = false;
        outcome
    }

    /// Like [`run`](Self::run), but slower. Gives for each lane the tag of the first instruction whose result may be
    /// NaN or infinite, since a range has no tag where those are preserved.
    #[cfg(feature = "sweep")]
    pub fn run_blaming(&mut self, operands: &[&[u8]], count: usize) -> Result<Vec<Option<u32>>, Error> {
        self.tracker.first_specials = vec![None; count];
        let outcome = self.run(operands, count);
        let tags = std::mem::take(&mut self.tracker.first_specials);
        outcome.map(|()| tags)
    }

    /// The reference's values of one scalar of the results. In real arithmetic they mean nothing.
    #[inline(always)]
    pub fn bits(&self, component: usize) -> &[u8] {
        self.tracker.bytes(self.mapping.outputs[component])
    }

    /// Their ranges. Lanes past the count hold anything.
    #[inline(always)]
    pub fn ranges(&self, component: usize) -> &Ranges {
        &self.ranges[component]
    }
}
