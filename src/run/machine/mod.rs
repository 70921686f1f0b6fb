//! Runs a [`Program`] on a batch of workgroups in lock step.

mod access;
mod arithmetic;
mod describe;
mod footprint;
mod mask;
mod memory;
mod ranges;
mod region;
mod register;
mod subgroup;

use std::ops::Range;

pub(super) use access::ADDRESS_SHIFT;
pub(super) use footprint::Footprint;
pub(super) use mask::{MAX_LANES, Mask};
pub(super) use ranges::{Cells, Content, Tracked, Tracker};
pub(super) use region::Region;
use register::{Origin, Register};
use rustc_hash::FxHashMap;

use super::program::{Input, Move, Place, Reg, Step};
use super::schedule::Job;
use super::{Cause, Finding, Reason, Use};
use crate::number::cpu::LANES;
use crate::number::{Level, Scalar, Undefined, environment};

type Outcome<T = ()> = Result<T, Box<Finding>>;

pub(super) struct Machine<'a> {
    job: &'a Job<'a>,
    level: Level,
    registers: Vec<Register>,
    arrays: Vec<Vec<Register>>,
    /// The job's regions, and then one for each Workgroup variable, with a copy for each workgroup of a batch.
    regions: Vec<Region<'a>>,
    /// By region, for the buffers in which other threads may race.
    pub footprints: Vec<Option<Footprint>>,
    /// Why each Workgroup scalar that has been given [`memory::MARK`] is undefined, if it is, by region and offset.
    marked: FxHashMap<(usize, usize), Option<Origin>>,
    places: Vec<Mask>,
    active: Mask,
    /// The chunks that have an active lane, and those between them.
    chunks: Range<usize>,
    /// The lanes that stand for an invocation.
    present: Mask,
    /// For each lane, which workgroup of the batch it is in.
    slots: Register,
    /// Each lane's offset in the current access.
    offsets: Register,
    /// The id and the lanes of each workgroup of the batch.
    groups: Vec<([u32; 3], Mask)>,
    traced: Option<usize>,
    /// The index of the current step.
    step: usize,
}

impl<'a> Machine<'a> {
    /// `shared` has room for [`Job::shared_bytes`].
    pub fn new(job: &'a Job<'a>, mut shared: &'a mut [u8]) -> Self {
        let (program, lanes) = (job.program, (job.batch * job.stride).next_multiple_of(LANES));
        let registers =
            |types: &Vec<Scalar>| Vec::from_iter(types.iter().map(|&ty| Register::new(ty, lanes)));
        let own = program.shared.iter().map(|variable| {
            Region::new(shared.split_off_mut(..variable.size as usize * job.batch).expect("there is room"))
        });
        let mut machine = Self {
            job,
            level: job.options.level,
            registers: registers(&program.types),
            arrays: program.arrays.iter().map(registers).collect(),
            regions: job.regions.iter().copied().chain(own).collect(),
            footprints: Vec::new(),
            marked: FxHashMap::default(),
            places: vec![Mask::default(); program.places.len()],
            active: Mask::default(),
            chunks: 0..0,
            present: Mask::default(),
            slots: Register::new(Scalar::U32, lanes),
            offsets: Register::new(Scalar::U32, lanes),
            groups: Vec::new(),
            traced: None,
            step: 0,
        };
        let each = |register: &mut Register, value: &dyn Fn(usize) -> usize| {
            register.reset();
            (0..lanes).for_each(|lane| register.set(lane, Ok(value(lane) as u64)));
        };
        each(&mut machine.slots, &|lane| (lane / job.stride).min(job.batch - 1));
        for &(reg, input) in &program.inputs {
            let register = &mut machine.registers[reg as usize];
            match input {
                Input::Constant(bits) => register.set_uniform(bits),
                Input::Push(offset) => {
                    register.set_uniform(job.regions[job.push].get(offset as usize, register.size))
                }
                Input::Groups(axis) => register.set_uniform(job.groups[axis].into()),
                Input::Local(axis) if job.size[axis] > 1 => {
                    each(register, &|lane| job.local_id(lane)[axis] as usize)
                }
                Input::LocalIndex => each(register, &|lane| lane % job.stride),
                Input::Local(_) | Input::Group(_) | Input::Operand(_) => {}
            }
        }
        machine
    }

    /// Runs the batch with this index, and gives the number of steps that it took.
    pub fn run(&mut self, batch: u64) -> Outcome<u64> {
        self.start(batch);
        environment::with_defaults(|| self.execute())
    }

    fn start(&mut self, batch: u64) {
        let job = self.job;
        let count = (job.group_count() - batch * job.batch as u64).min(job.batch as u64) as usize;
        if count != self.groups.len() {
            let lanes = |slot: usize| Mask::of(slot * job.stride..slot * job.stride + job.invocations());
            self.groups = (0..count).map(|slot| ([0; 3], lanes(slot))).collect();
            self.present = self.groups.iter().fold(Mask::default(), |all, group| all | group.1);
        }
        let mut id = job.group_id(batch * job.batch as u64);
        for group in &mut self.groups {
            group.0 = id;
            for (coordinate, length) in id.iter_mut().zip(job.groups) {
                *coordinate = if *coordinate + 1 == length { 0 } else { *coordinate + 1 };
                if *coordinate != 0 {
                    break;
                }
            }
        }
        for &(reg, input) in &job.program.inputs {
            let Input::Group(axis) = input else { continue };
            let (register, first) = (&mut self.registers[reg as usize], self.groups[0].0[axis]);
            if self.groups.iter().all(|group| group.0[axis] == first) {
                register.set_uniform(first.into());
            } else {
                let lanes = register.reset().chunks_mut::<u32>().as_flattened_mut().chunks_mut(job.stride);
                lanes.zip(&self.groups).for_each(|(lanes, group)| lanes.fill(group.0[axis]));
            }
        }
        self.clear_shared();
        self.places.fill(Mask::default());
        self.activate(self.present);
        let is_traced = |wanted| self.present.lanes().find(|&lane| self.invocation(lane) == wanted);
        self.traced = job.options.trace.and_then(is_traced);
    }

    #[inline(always)]
    fn activate(&mut self, lanes: Mask) {
        (self.active, self.chunks) = (lanes, lanes.chunks());
    }

    fn origin(&self, reason: Reason) -> Origin {
        Origin { step: self.step, reason }
    }

    /// Two different registers.
    #[inline(always)]
    fn pair(&mut self, from: Reg, to: Reg) -> [&mut Register; 2] {
        self.registers
            .get_disjoint_mut([from as usize, to as usize])
            .expect("a result is not its own operand")
    }

    #[inline]
    fn copy(&mut self, value: Reg, result: Reg) {
        let (active, chunks) = (self.active, self.chunks.clone());
        let [from, to] = self.pair(value, result);
        to.assign(from, &active, chunks);
    }

    /// Stops if an active lane of a register is undefined.
    #[inline(always)]
    fn require(&self, reg: Reg, used: Use) -> Outcome {
        let register = &self.registers[reg as usize];
        match register.undefined.meets(&self.active) {
            false => Ok(()),
            true => self
                .active
                .lanes()
                .try_for_each(|lane| self.defined(register.get(lane), lane, used).map(drop)),
        }
    }

    fn barrier(&self) -> Outcome {
        for &(_, lanes) in self.groups.iter().filter(|_| self.active != self.present) {
            if let (Some(lane), Some(absent)) = ((lanes & self.active).first(), (lanes - self.active).first())
            {
                return Err(self.finding(lane, Cause::Barrier { absent: self.invocation(absent) }));
            }
        }
        Ok(())
    }
}

/// What carries out the steps: a [`Machine`] alone, or a [`Tracker`] that also follows ranges.
trait Executor<'a> {
    fn machine(&mut self) -> &mut Machine<'a>;

    /// A step that does not change which lanes are active.
    fn perform(&mut self, step: &'a Step) -> Outcome;

    /// Says whether any lane is left.
    fn exit(&mut self, to: Place, when: Option<(Reg, bool)>, moves: &[Move]) -> Outcome<bool>;

    /// Says whether any lane was waiting.
    fn resume(&mut self, place: Place) -> bool;

    /// Says whether any lane goes back to `start`.
    #[inline(always)]
    fn repeat(&mut self, place: Place, _start: Place) -> bool {
        self.resume(place)
    }

    /// Gives the number of steps that it took.
    fn execute(&mut self) -> Outcome<u64> {
        let (job, mut next, mut taken) = (self.machine().job, 0, 0u64);
        let step_of = |place: Place| job.program.places[place as usize] as usize;
        while let Some(step) = job.program.steps.get(next) {
            (self.machine().step, next, taken) = (next, next + 1, taken + 1);
            match *step {
                Step::Exit { to, when, ref moves, skip } => {
                    if !self.exit(to, when, moves)? {
                        next = step_of(skip);
                    }
                }
                Step::Resume { place, skip } => {
                    if !self.resume(place) {
                        next = step_of(skip);
                    }
                }
                Step::Repeat { place, start } => {
                    if self.repeat(place, start) {
                        next = step_of(start) + 1;
                        job.observer.poll();
                        if taken > job.options.max_steps {
                            return Err(self.machine().finding_here(Cause::StepLimit(job.options.max_steps)));
                        }
                    }
                }
                Step::Unreachable { skip } => next = self.perform(step).map(|()| step_of(skip))?,
                _ => self.perform(step)?,
            }
        }
        Ok(taken)
    }
}

impl<'a> Executor<'a> for Machine<'a> {
    #[inline(always)]
    fn machine(&mut self) -> &mut Self {
        self
    }

    #[inline(always)]
    fn perform(&mut self, step: &'a Step) -> Outcome {
        match *step {
            Step::Primitive { kernel, primitive, rounding, operands, result, .. } => {
                self.primitive((kernel, primitive, rounding), operands, result);
            }
            Step::Copy { value, result } => self.copy(value, result),
            Step::Undefined { result } => {
                let origin = self.origin(Reason::Undefined(Undefined::Operand));
                self.registers[result as usize].set_uniform(0);
                self.registers[result as usize].undefined.add(origin, self.active);
            }
            Step::Undefine { value, reasons, result } => self.undefine(value, reasons, result),
            Step::Check { reasons } => self.check(reasons)?,
            Step::Declare(array) => self.declare(array),
            Step::Load(ref access) => self.load(access)?,
            Step::Store(ref access) => self.store(access)?,
            Step::Atomic { ref access, ref update, operand } => self.atomic(access, update, operand)?,
            Step::AddressOf { ref access, result } => self.address_of(access, result)?,
            Step::Length { ref access, stride, result } => self.length(access, stride, result)?,
            Step::Scan { ref combine, extent, cluster, value, result } => {
                self.scan(combine, (extent, cluster as usize), value, result);
            }
            Step::Shuffle { value, lane, result } => self.shuffle(value, lane, result),
            Step::Barrier => self.barrier()?,
            Step::Unreachable { .. } => return Err(self.finding_here(Cause::Unreachable)),
            Step::Trace => self.trace(),
            Step::Bound(_) | Step::Results(_) => {}
            Step::Exit { .. } | Step::Resume { .. } | Step::Repeat { .. } => unreachable!("it moves lanes"),
        }
        Ok(())
    }

    #[inline]
    fn exit(&mut self, to: Place, when: Option<(Reg, bool)>, moves: &[Move]) -> Outcome<bool> {
        let mut leaving = self.active;
        if let Some((condition, when)) = when {
            self.require(condition, Use::Branch)?;
            let truths = self.registers[condition as usize].truths(self.chunks.clone());
            leaving = if when { leaving & truths } else { leaving - truths };
            if leaving.is_empty() {
                return Ok(true);
            }
        }
        let (waiting, level) = (self.places[to as usize], self.level);
        let is_first = waiting.is_empty();
        for &Move { from, to, is_last } in moves {
            let chunks = self.chunks.clone();
            let [from, to] = self.pair(from, to);
            match (is_first, is_last) {
                (true, true) => std::mem::swap(from, to),
                (true, false) => to.assign(from, &leaving, chunks),
                (false, _) => to.blend(from, &leaving, &waiting, level),
            }
        }
        self.places[to as usize] = waiting | leaving;
        let staying = self.active - leaving;
        Ok(!staying.is_empty() && {
            self.activate(staying);
            true
        })
    }

    #[inline]
    fn resume(&mut self, place: Place) -> bool {
        let waiting = &mut self.places[place as usize];
        !waiting.is_empty() && {
            let lanes = std::mem::take(waiting);
            self.activate(lanes);
            true
        }
    }
}
