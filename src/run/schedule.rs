//! Divides a dispatch into batches of workgroups. The result is always that of running them one after another.

use super::machine::{MAX_LANES, Machine, Region, Tracked, Tracker};
use super::program::{Program, Space};
use super::{Error, Observer, Options};
use crate::ir::Module;
use crate::number::Scalar;

/// The bytes of registers and Workgroup memory up to which a batch takes more workgroups. Steps cost more than
/// cache misses do, so it takes as many as it can.
const BATCH_BYTES: usize = 3 << 20;
/// The most bytes in the registers and the Workgroup memory of a batch.
const MAX_BYTES: usize = 1 << 30;

/// The most bytes that the range of a scalar takes, as a part of a sum.
const RANGE_BYTES: usize = 72;

/// How the program may use a region.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub reads: bool,
    pub writes: bool,
    /// The bytes in the smallest scalar that it accesses.
    pub smallest: u8,
}

/// One dispatch.
pub(super) struct Job<'a> {
    /// A formula has none.
    module: Option<&'a Module>,
    pub program: &'a Program,
    pub options: &'a Options,
    pub observer: &'a dyn Observer,
    /// The size of a workgroup, and their number.
    pub size: [u32; 3],
    pub groups: [u32; 3],
    /// Whether the shader knows of them. A function over arrays does not.
    pub has_workgroups: bool,
    /// An empty one, the buffers, the push constants and the tables.
    pub regions: Vec<Region<'a>>,
    /// The region of the push constants.
    pub push: usize,
    /// The regions that are bound to each descriptor.
    pub descriptors: Vec<Vec<usize>>,
    /// The lanes from one workgroup of a batch to the next.
    pub stride: usize,
    /// The number of workgroups in a batch. It depends on the shader and the dispatch, and never on the machine.
    pub batch: usize,
}

/// The memory of a dispatch.
pub(super) struct Memory<'a> {
    pub buffers: Vec<Region<'a>>,
    /// The buffers of each descriptor, which count from 1.
    pub descriptors: Vec<Vec<usize>>,
    pub push: &'a [u8],
}

impl<'a> Job<'a> {
    pub fn new(
        (module, program, options): (Option<&'a Module>, &'a Program, &'a Options),
        [size, groups]: [[u32; 3]; 2],
        Memory { buffers, descriptors, push }: Memory<'a>,
        observer: &'a dyn Observer,
    ) -> Result<Self, Error> {
        let tables = program.tables.iter().map(|table| Region::read_only(table));
        let regions = [&[Region::read_only(&[])], &buffers[..], &[Region::read_only(push)]].concat();
        let invocations = size.iter().product::<u32>() as usize;
        let stride = invocations.next_multiple_of(if program.has_subgroups {
            options.subgroup_size as usize
        } else {
            1
        });
        let mut job = Self {
            module,
            program,
            options,
            observer,
            size,
            groups,
            has_workgroups: true,
            push: regions.len() - 1,
            regions: regions.into_iter().chain(tables).collect(),
            descriptors,
            stride,
            batch: 1,
        };
        let scalars = program.types.iter().chain(program.arrays.iter().flatten());
        let range = if program.has_ranges { RANGE_BYTES } else { 0 };
        let size_of = |ty: &Scalar| ty.size() + if ty.is_float() { range } else { 0 };
        let (each, shared) = (scalars.map(size_of).sum::<usize>(), job.shared_bytes());
        if each * stride + shared > MAX_BYTES {
            return Err(Error::Input(format!(
                "a workgroup's variables are past the limit of {MAX_BYTES} bytes"
            )));
        }
        if !program.is_ordered {
            let most = (MAX_LANES / stride).min(BATCH_BYTES / (each * stride + shared).max(1));
            // The lanes that pad a column hold leftovers, which would take the slow paths of range arithmetic.
            let most = if program.has_ranges { 1 << most.max(1).ilog2() } else { most };
            job.batch = job.group_count().min(most as u64).max(1) as usize;
        }
        Ok(job)
    }

    pub fn module(&self) -> &'a Module {
        self.module.expect("nothing stops or traces a formula")
    }

    /// By region, with the Workgroup variables at the end.
    pub fn usage(&self) -> Vec<Usage> {
        let (all, shared) = (Vec::from_iter(1..self.push), self.regions.len());
        let mut usage =
            vec![Usage { reads: false, writes: false, smallest: 8 }; shared + self.program.shared.len()];
        for (access, reads, writes) in self.program.steps.iter().filter_map(|step| step.access()) {
            let regions = match access.space {
                Space::Descriptor(descriptor, _) => &self.descriptors[descriptor][..],
                Space::Address(_) => &all,
                Space::Workgroup(variable) => &[shared + variable],
                _ => continue,
            };
            let sizes = access.parts.iter().map(|part| self.program.types[part.0 as usize].size() as u8);
            let smallest = sizes.min().unwrap_or(8);
            for &region in
                regions.iter().filter(|&&at| self.regions.get(at).is_none_or(|found| found.is_writable()))
            {
                let old = usage[region];
                usage[region] = Usage {
                    reads: old.reads || reads,
                    writes: old.writes || writes,
                    smallest: old.smallest.min(smallest),
                };
            }
        }
        usage
    }

    pub fn invocations(&self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    pub fn group_count(&self) -> u64 {
        self.groups.iter().map(|&count| u64::from(count)).product()
    }

    pub fn group_id(&self, index: u64) -> [u32; 3] {
        coordinates(index, self.groups)
    }

    pub fn local_id(&self, lane: usize) -> [u32; 3] {
        coordinates((lane % self.stride) as u64, self.size)
    }

    /// The Workgroup memory of a batch.
    pub fn shared_bytes(&self) -> usize {
        self.program.shared.iter().map(|variable| variable.size as usize * self.batch).sum()
    }

    pub fn batches(&self) -> u64 {
        self.group_count().div_ceil(self.batch as u64)
    }

    /// The number of workgroups in the first batches.
    pub fn groups_in(&self, batches: u64) -> u64 {
        (batches * self.batch as u64).min(self.group_count())
    }

    pub fn run(&self) -> Result<(), Error> {
        let (batches, mut shared) = (self.batches(), vec![0; self.shared_bytes()]);
        let mut machine = Machine::new(self, &mut shared);
        #[cfg(feature = "threads")]
        let mut threads = super::threads::Threads::new(self);
        let mut next = 0;
        while next < batches {
            let _steps = machine.run(next)?;
            next += 1;
            self.observer.progress(self.groups_in(next), self.group_count());
            #[cfg(feature = "threads")]
            {
                next = threads.take_over(_steps, next..batches)?;
            }
        }
        Ok(())
    }

    /// Runs it and follows the ranges. The cells of a buffer that is among `results` can judge only those bytes.
    pub fn track(&self, results: &[(usize, &[u8])]) -> Result<Tracked, Error> {
        #[cfg(feature = "threads")]
        if let Some(outcome) = super::threads::track(self, results) {
            return Ok(outcome?);
        }
        let mut shared = vec![0; self.shared_bytes()];
        let mut tracker = Tracker::for_dispatch(self, &mut shared, results, Vec::new());
        for batch in 0..self.batches() {
            tracker.run(batch)?;
            self.observer.progress(self.groups_in(batch + 1), self.group_count());
        }
        Ok(tracker.finish())
    }
}

pub(super) fn global_id(group: [u32; 3], size: [u32; 3], local: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| group[axis] * size[axis] + local[axis])
}

pub(super) fn coordinates(index: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [index % width, index / width % height, index / width / height].map(|coordinate| coordinate as u32)
}
