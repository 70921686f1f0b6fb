//! Follows, beside the reference's bits, what any driver may have in each register and in memory.
//!
//! Where a condition may go either way, a lane takes both paths. On the one that the reference does not take it is
//! a *ghost*, which changes ranges but no bits, and whose undefined behaviour stops nothing.

mod arithmetic;
mod cells;
mod control;
mod memory;
mod subgroup;
mod table;

pub(in crate::run) use cells::{Cells, Content};
use control::Paths;

use super::mask::Mask;
use super::register::Register;
use super::{Executor, Footprint, Machine, Outcome};
use crate::allowed::Freedom;
use crate::allowed::range::{Loss, Range, Ranges, Scratch, lane};
use crate::number::cpu::{LANES, on_level};
use crate::number::{Undefined, environment};
use crate::run::Reason;
use crate::run::program::{Input, Move, Place, Reg, Step};
use crate::run::ranges::{Column, REARRANGED, Shadow};
use crate::run::schedule::Job;

pub(in crate::run) struct Tracker<'a> {
    machine: Machine<'a>,
    /// The length of a column.
    lanes: usize,
    /// By register, and by the scalars of the machine's arrays.
    shadows: Vec<Shadow<'a>>,
    arrays: Vec<Vec<Shadow<'a>>>,
    /// By region.
    memories: Vec<cells::Memory<'a>>,
    paths: Paths,
    /// The lanes whose path or addresses depend on a value with the mark [`REARRANGED`].
    rearranged: Mask,
    /// Whether an earlier batch had such a lane.
    was_rearranged: bool,
    /// In a run over arrays, the elements that have had undefined behaviour.
    stopped: Vec<(Loss, Mask)>,
    /// The index of the batch's first workgroup.
    first_group: u64,
    scratch: Scratch,
    /// Room for the lanes that an instruction works on.
    packed: Vec<usize>,
    /// For each of these lanes, the first step whose result may be NaN or infinite. Mostly there are none.
    pub first_specials: Vec<Option<u32>>,
    /// Whether every instruction is taken to give the reference's result.
    pub is_reference_only: bool,
}

/// What some batches of a dispatch may leave.
pub(in crate::run) struct Tracked {
    pub buffers: Vec<Cells>,
    /// Whether any lane's path has the mark [`REARRANGED`].
    pub is_rearranged: bool,
}

#[cfg(feature = "threads")]
impl Tracked {
    /// With other batches, which have stored to other scalars.
    pub fn joined(mut self, other: Self) -> Self {
        self.buffers.iter_mut().zip(other.buffers).for_each(|(own, other)| own.absorb(other));
        Self { is_rearranged: self.is_rearranged || other.is_rearranged, ..self }
    }
}

impl Register {
    /// Makes a column its values. `lanes` is its own length, unless it is uniform.
    fn write_points(&self, points: &mut Ranges, lanes: usize) {
        match self.is_uniform() {
            true => points.fill(Range::of_bits(self.ty, self.raw(0)), lanes),
            false => points.load(self.ty, self.data.bytes()),
        }
    }
}

/// Gives an exact shadow the register's bits as its ranges.
fn load<'s, 'a>(shadow: &'s mut Shadow<'a>, register: &Register, lanes: usize) -> &'s mut Shadow<'a> {
    if !shadow.is_inexact && shadow.range.is_none() {
        shadow.range = Some(Column::make(|points| register.write_points(points, lanes)));
    }
    shadow
}

/// Lets some lanes be anything. One that is so already keeps its blame.
fn lose(shadow: &mut Shadow<'_>, lanes: Mask, loss: Loss) {
    shadow.update(lanes, |own| if own.is_lost() { own } else { Range::anything(loss) });
}

/// Turns the undefined values in some lanes into ranges that hold anything.
fn absorb(shadow: &mut Shadow<'_>, register: &mut Register, lanes: &Mask, length: usize) {
    if !register.undefined.meets(lanes) {
        return;
    }
    for (origin, own) in register.undefined.origins() {
        let reason = if let Reason::Undefined(reason) = origin.reason { reason } else { Undefined::Operand };
        let loss = Loss { cause: Some(Freedom::Undefined(reason)), tag: origin.step as u32 };
        // What an undefined lane's shadow holds is left over from other values.
        load(shadow, register, length).update(own & *lanes, |_| Range::anything(loss));
    }
    register.undefined.remove(lanes);
}

impl<'a> Tracker<'a> {
    /// `shared` has room for [`Job::shared_bytes`].
    pub fn new(job: &'a Job<'a>, shared: &'a mut [u8]) -> Self {
        let (machine, program) = (Machine::new(job, shared), job.program);
        let regions = machine.regions.iter().zip(job.usage()).enumerate();
        let memories =
            regions.map(|(at, (region, usage))| cells::Memory::new(region.size(), usage, at < job.push));
        let lanes = (job.batch * job.stride).next_multiple_of(LANES);
        Self {
            lanes,
            shadows: vec![Shadow::default(); program.types.len()],
            arrays: program.arrays.iter().map(|array| vec![Shadow::default(); array.len()]).collect(),
            memories: memories.collect(),
            paths: Paths::default(),
            rearranged: Mask::default(),
            was_rearranged: false,
            stopped: Vec::new(),
            first_group: 0,
            scratch: Scratch::default(),
            packed: Vec::new(),
            first_specials: Vec::new(),
            is_reference_only: false,
            machine,
        }
    }

    /// One that judges the stores to some buffers at once, against the bytes in `results`.
    pub fn for_dispatch(
        job: &'a Job<'a>,
        shared: &'a mut [u8],
        results: &[(usize, &'a [u8])],
        footprints: Vec<Option<Footprint>>,
    ) -> Self {
        let mut tracker = Self::new(job, shared);
        tracker.machine.footprints = footprints;
        for &(buffer, bytes) in results {
            let is_only = results.iter().filter(|other| other.0 == buffer).count() == 1;
            if is_only
                && job.regions[1..job.push].get(buffer).is_some_and(|region| region.size() == bytes.len())
            {
                tracker.memories[1 + buffer].compare_with(bytes);
            }
        }
        tracker
    }

    /// Runs the batch with this index.
    pub fn run(&mut self, batch: u64) -> Outcome {
        self.start(batch);
        environment::with_defaults(|| self.execute())?;
        self.was_rearranged |= !self.rearranged.is_empty();
        Ok(())
    }

    pub fn finish(mut self) -> Tracked {
        let buffers = self.memories.drain(1..self.machine.job.push).map(|memory| memory.cells).collect();
        Tracked { buffers, is_rearranged: self.was_rearranged }
    }

    /// Runs a function on the first `count` values of some registers, and appends the ranges of `outputs`.
    pub fn map<'b, 'c>(
        &mut self,
        inputs: impl Iterator<Item = (Reg, &'b [u8], Option<&'c Ranges>)>,
        count: usize,
        outputs: &[Reg],
        ranges: &mut Vec<Column>,
    ) -> Outcome {
        self.start(0);
        for (reg, bytes, ranges) in inputs {
            if let Some(ranges) = ranges {
                self.shadows[reg as usize] = Column::make(|own| own.clone_from(ranges)).into();
            }
            let register = self.machine.registers[reg as usize].reset();
            let length = count * register.size;
            register.data.bytes_mut()[..length].copy_from_slice(&bytes[..length]);
        }
        let all = Mask::of(0..count);
        self.machine.activate(all);
        environment::with_defaults(|| {
            if count > 0 {
                self.execute()?;
            }
            self.machine.activate(all);
            for &reg in outputs {
                self.machine.registers[reg as usize].spread(self.machine.level);
                let mut shadow = self.stored(reg);
                shadow.chain = None;
                if !self.rearranged.is_empty() {
                    shadow.update(self.rearranged, |own| own.marked(REARRANGED));
                }
                // The first undefined behaviour is to blame.
                for &(loss, lanes) in self.stopped.iter().rev() {
                    shadow.update(lanes, |_| Range::anything(loss));
                }
                ranges.push(shadow.range().clone());
            }
            Ok(())
        })
    }

    pub fn bytes(&self, reg: Reg) -> &[u8] {
        self.machine.registers[reg as usize].data.bytes()
    }

    fn start(&mut self, batch: u64) {
        let job = self.machine.job;
        self.machine.start(batch);
        for &(reg, _) in
            job.program.inputs.iter().filter(|input| matches!(input.1, Input::Group(_) | Input::Operand(_)))
        {
            self.shadows[reg as usize] = Shadow::default();
        }
        self.memories[job.regions.len()..].iter_mut().for_each(cells::Memory::clear);
        (self.paths, self.rearranged) = Default::default();
        self.stopped.clear();
        self.first_group = batch * job.batch as u64;
    }

    fn tag(&self) -> u32 {
        self.machine.step as u32
    }

    /// A loss that the current step causes, and that is no freedom of the driver's.
    fn undecided(&self) -> Loss {
        Loss { cause: None, tag: self.tag() }
    }

    /// A register's shadow, with its range or its chain.
    fn shadow(&mut self, reg: Reg) -> &mut Shadow<'a> {
        load(&mut self.shadows[reg as usize], &self.machine.registers[reg as usize], self.lanes)
    }

    fn absorb(&mut self, reg: Reg, lanes: Mask) {
        absorb(
            &mut self.shadows[reg as usize],
            &mut self.machine.registers[reg as usize],
            &lanes,
            self.lanes,
        );
    }

    fn lose(&mut self, reg: Reg, lanes: Mask) {
        if !lanes.is_empty() {
            let loss = self.undecided();
            lose(self.shadow(reg), lanes, loss);
            self.machine.registers[reg as usize].undefined.remove(&lanes);
        }
    }

    /// A register's shadow with its range, in which an undefined value is anything.
    fn stored(&mut self, reg: Reg) -> Shadow<'a> {
        self.absorb(reg, self.machine.active);
        self.shadow(reg).range();
        self.shadows[reg as usize].clone()
    }

    /// The active lanes in which a boolean or an integer may have several values. From here on, the path of each
    /// active lane depends on it.
    fn unsure(&mut self, reg: Reg) -> Mask {
        let (shadow, active) = (&mut self.shadows[reg as usize], self.machine.active);
        if !shadow.is_inexact {
            return Mask::default();
        }
        let ranges = shadow.range();
        if !(active - self.rearranged).is_empty() {
            let marked = ranges.lanes_where(lane!(|range: Range| range.marks() != 0));
            self.rearranged = self.rearranged | (active & marked);
        }
        active & ranges.unsure()
    }

    /// Lets the machine work on only some of the active lanes, if there are any.
    fn within(&mut self, lanes: Mask, work: impl FnOnce(&mut Machine<'a>) -> Outcome) -> Outcome {
        let all = self.machine.active;
        if lanes.is_empty() {
            return Ok(());
        }
        self.machine.activate(lanes);
        let outcome = work(&mut self.machine);
        self.machine.activate(all);
        outcome
    }

    /// The active lanes that follow the reference.
    fn reference(&self) -> Mask {
        self.machine.active - self.paths.ghosts
    }

    /// Notes undefined behaviour of some elements in a run over arrays.
    fn stop(&mut self, lanes: Mask, reason: Undefined) {
        let loss = Loss { cause: Some(Freedom::Undefined(reason)), tag: self.tag() };
        match self.stopped.iter_mut().find(|known| known.0 == loss) {
            Some(known) => known.1 = known.1 | lanes,
            None => self.stopped.extend((!lanes.is_empty()).then_some((loss, lanes))),
        }
    }

    fn check(&mut self, reasons: Reg) -> Outcome {
        let reference = self.reference();
        if self.machine.job.has_workgroups {
            return self.within(reference, |machine| machine.check(reasons));
        }
        let mut found = Vec::<(Undefined, Mask)>::new();
        for (lane, reason) in self.machine.reasons(reasons).filter(|found| found.1.is_behaviour()) {
            let at = found.iter().position(|known| known.0 == reason).unwrap_or_else(|| {
                found.push((reason, Mask::default()));
                found.len() - 1
            });
            found[at].1.set(lane, true);
        }
        found.into_iter().for_each(|(reason, lanes)| self.stop(lanes & reference, reason));
        Ok(())
    }
}

impl<'a> Executor<'a> for Tracker<'a> {
    fn machine(&mut self) -> &mut Machine<'a> {
        &mut self.machine
    }

    fn perform(&mut self, step: &'a Step) -> Outcome {
        match *step {
            Step::Bound(ref bound) => self.bound(bound),
            Step::Check { reasons } => self.check(reasons)?,
            Step::Load(ref access) => self.load(access)?,
            Step::Store(ref access) => self.store(access)?,
            Step::Atomic { ref access, ref update, operand } => self.atomic(access, update, operand)?,
            Step::AddressOf { ref access, result } | Step::Length { ref access, result, .. } => {
                let lost = self.unsure_address(access) | self.paths.ghosts;
                self.on_reference(step, result)?;
                self.lose(result, lost);
            }
            Step::Scan { ref combine, extent, cluster, value, result } => {
                self.on_reference(step, result)?;
                self.scan(combine, (extent, cluster as usize), value, result);
            }
            Step::Shuffle { value, lane, result } => {
                self.on_reference(step, result)?;
                self.shuffle(value, lane, result);
            }
            Step::Barrier | Step::Trace => self.within(self.reference(), |machine| machine.perform(step))?,
            Step::Unreachable { .. } => {
                match self.machine.job.has_workgroups {
                    true => self.within(self.reference(), |machine| machine.perform(step))?,
                    false => self.stop(self.reference(), Undefined::Operand),
                }
                self.paths.end(self.paths.ghosts);
            }
            _ => {
                self.machine.perform(step)?;
                self.follow(step);
            }
        }
        Ok(())
    }

    fn exit(&mut self, to: Place, when: Option<(Reg, bool)>, moves: &[Move]) -> Outcome<bool> {
        // Most of it is work on masks.
        on_level!(self.machine.level, _ => self.leave(to, when, moves))
    }

    fn resume(&mut self, place: Place) -> bool {
        self.paths.resume(place);
        self.machine.resume(place)
    }

    fn repeat(&mut self, place: Place, start: Place) -> bool {
        self.resume(place) && self.limit_ghosts(place, start)
    }
}
