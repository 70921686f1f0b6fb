//! Compares one result with its true value, lane by lane in SIMD.

use std::hint::select_unpredictable as pick;
use std::ops::Range as Lanes;

use super::HazardKind;
use crate::allowed::Freedom;
use crate::allowed::format::Format;
use crate::allowed::range::{Loss, Range, Ranges, lane};
use crate::number::cpu::on_level;
use crate::number::{Level, Scalar};

/// An error is measured if it is known to within this many ULP,
const ABSOLUTE: f64 = 1.0 / 256.0;
/// or to within this part of itself.
const RELATIVE: f64 = 1.0 / 1024.0;

/// What is known of one result besides its errors: some flags, and above them the notes of the driver's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State(u64);

impl State {
    const MAY_BE_NAN: u64 = 1;
    const MAY_BE_INFINITE: u64 = 2;
    /// The true result is no real number, or is too large.
    pub const UNREPRESENTABLE: u64 = 4;
    /// It may be that.
    pub const UNCONFIRMED: u64 = 8;
    /// The reference's result is NaN or infinite.
    pub const REFERENCE_FAILS: u64 = 16;
    /// The reference's error is known closely,
    pub const MEASURED: u64 = 32;
    /// or would be, if the true result were.
    pub const UNCERTAIN: u64 = 64;
    /// The driver's range has a bound, and the notes only name the source of its NaN or infinity.
    const PRESERVED: u64 = 128;
    const FLAGS: u64 = 0xff;

    #[inline(always)]
    pub fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    /// A number for the instruction to blame, and the cause.
    pub fn origin(self) -> u64 {
        self.0 & !Self::FLAGS
    }

    /// Why the driver's result has no bound, if it has none.
    pub fn loss(self) -> Option<Loss> {
        Range { notes: self.origin(), ..Range::EMPTY }.loss()
    }

    #[inline(always)]
    fn lacks_blame(self) -> bool {
        self.has(Self::MAY_BE_NAN | Self::MAY_BE_INFINITE) & !self.has(Self::UNREPRESENTABLE | !Self::FLAGS)
    }

    /// What a driver may do wrong. `Some(None)` means that this is undecided.
    pub fn trouble(self) -> Option<Option<HazardKind>> {
        if !self.has(Self::MAY_BE_NAN | Self::MAY_BE_INFINITE) {
            return None;
        }
        Some(Some(match self.loss().filter(|_| !self.has(Self::PRESERVED)).map(|loss| loss.cause) {
            Some(Some(Freedom::Undefined(_))) => HazardKind::Undefined,
            _ if self.has(Self::UNREPRESENTABLE) => return None,
            // The reference is one of the legal results.
            Some(None) if !self.has(Self::REFERENCE_FAILS) => return Some(None),
            Some(_) => HazardKind::Anything,
            None if self.has(Self::MAY_BE_NAN) => HazardKind::Nan,
            None => HazardKind::Infinity,
        }))
    }
}

/// Errors in ULP. Each is zero where it does not apply.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Errors {
    /// The least that the reference's may be.
    pub reference: f64,
    /// The most that it may be, where it is not known closely.
    pub ceiling: f64,
    /// The most that a driver's may be.
    pub driver: f64,
}

impl Errors {
    /// The reference's and a driver's, where they apply to a result in this state.
    #[inline]
    pub fn applying(self, state: State) -> [Option<f64>; 2] {
        let (is_measured, is_bounded) =
            (state.has(State::MEASURED), !state.has(State::MAY_BE_NAN | State::MAY_BE_INFINITE));
        [
            (is_measured || self.reference > 0.0).then_some(self.reference),
            (is_measured && is_bounded).then_some(self.driver),
        ]
    }
}

/// One result over a block of inputs: the state and errors at its two ends, and ranges that hold all between.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    state: State,
    errors: Errors,
    driver: Range,
    /// Only a float has one.
    truth: Option<(Ruler, Range)>,
}

impl Outline {
    /// Whether the reference's results are defined, or are lost where the driver's are.
    pub fn explains(&self, reference: &Ranges) -> bool {
        let origin = self.state.origin();
        Ranges::all(
            [reference],
            lane!(|[own]: [Range; 1]| !own.is_lost() | (State(own.notes).origin() == origin)),
        )
    }

    /// The state and errors that stand for the block, if none of the reference's results can have an error up to `floor`.
    pub fn summary(&self, reference: &Ranges, floor: f64) -> Option<(State, Errors)> {
        let Self { state, mut errors, .. } = *self;
        // A result must be between these, or else must not be finite.
        let [mut low, mut high] = [f64::MIN, f64::MAX];
        match self.truth {
            Some((ruler, truth)) if state.has(State::MEASURED) => {
                let reach = floor / ruler.ulps(1.0, truth.least_magnitude());
                let reach = reach.max(ruler.tolerance);
                [low, high] =
                    if truth.may_be_nan() { return None } else { [truth.high - reach, truth.low + reach] };
            }
            // If nothing at all is known of the errors at the ends, the block is reported as not measured.
            Some((ruler, _)) if state.has(State::UNCERTAIN) => {
                errors.ceiling =
                    (errors.ceiling >= ruler.steps && errors.reference == 0.0).then_some(f64::MAX)?;
            }
            _ => {}
        }
        let fails = state.has(State::REFERENCE_FAILS);
        let fits = lane!(|[own]: [Range; 1]| {
            !own.is_lost()
                & pick(fails, !own.is_finite(), own.is_finite() & (low <= own.low) & (own.low <= high))
        });
        Ranges::all([reference], fits).then_some((state, errors))
    }
}

/// The constants of a result's format.
#[derive(Clone, Copy)]
struct Ruler {
    greatest: f64,
    least_normal: f64,
    /// The number of ULP in a power of two.
    steps: f64,
    /// The distance up to which an error counts as none.
    tolerance: f64,
}

#[inline(always)]
fn max(a: f64, b: f64) -> f64 {
    pick(a > b, a, b)
}

#[inline(always)]
fn min(a: f64, b: f64) -> f64 {
    pick(a < b, a, b)
}

impl Ruler {
    /// A distance in ULP of a magnitude. At a power of two, the ULP is the smaller gap.
    #[inline(always)]
    fn ulps(self, distance: f64, magnitude: f64) -> f64 {
        const EXPONENT: u64 = f64::INFINITY.to_bits();
        let below = min(magnitude, f64::MAX / 2.0).to_bits().max(self.least_normal.to_bits() + 1) - 1;
        let inverse = f64::from_bits(EXPONENT - (1 << 52) - (below & EXPONENT));
        min(distance * inverse * self.steps, f64::MAX)
    }

    /// The same for a distance from the true result.
    #[inline(always)]
    fn error(self, distance: f64, magnitude: f64) -> f64 {
        pick(distance > self.tolerance, self.ulps(distance, magnitude), 0.0)
    }

    /// The flags and errors of one float result.
    #[inline(always)]
    fn measure(self, reference: Range, driver: Range, truth: Range) -> (u64, Errors) {
        let (least, most) = (truth.least_magnitude(), truth.magnitude());
        let is_beyond = !truth.has_numbers() | (least > self.greatest);
        let is_unconfirmed = !is_beyond & (truth.may_be_nan() | (most > self.greatest));
        let applies = !is_beyond & reference.is_finite();

        let value = reference.low;
        let near = max(max(truth.low - value, value - truth.high), 0.0);
        let far = max(truth.high - value, value - truth.low);
        let width = truth.high - truth.low;
        let is_narrow = (self.ulps(width, least) <= ABSOLUTE) | (width <= RELATIVE * min(near, least));
        let is_measured = applies & (is_narrow | (far <= self.tolerance)) & !truth.may_be_nan();
        let is_uncertain = applies & !is_measured;
        let spread = max(truth.high - driver.low, driver.high - truth.low);
        let errors = Errors {
            reference: pick(
                applies & !truth.may_be_nan(),
                self.error(near, pick(is_measured, least, most)),
                0.0,
            ),
            ceiling: pick(is_uncertain, self.error(far, least), 0.0),
            driver: pick(is_measured & driver.is_finite(), self.error(spread, least), 0.0),
        };
        let flags = pick(is_beyond, State::UNREPRESENTABLE, 0)
            | pick(is_unconfirmed, State::UNCONFIRMED, 0)
            | pick(reference.is_finite(), 0, State::REFERENCE_FAILS)
            | pick(is_measured, State::MEASURED, 0)
            | pick(is_uncertain, State::UNCERTAIN, 0);
        (flags, errors)
    }
}

#[inline(always)]
fn state_of(driver: Range) -> u64 {
    driver.notes & !State::FLAGS
        | pick(driver.may_be_nan(), State::MAY_BE_NAN, 0)
        | pick(driver.has_infinity(), State::MAY_BE_INFINITE, 0)
}

/// The state and errors of one component of the results, in each lane.
pub(super) struct Measures {
    ty: Scalar,
    level: Level,
    ruler: Option<Ruler>,
    /// Room for the reference, and for the range of an outline.
    reference: Ranges,
    spare: Ranges,
    states: Vec<u64>,
    errors: [Vec<f64>; 3],
}

impl Measures {
    pub fn new(ty: Scalar, tolerance: f64, lanes: usize, level: Level) -> Self {
        let errors = std::array::from_fn(|_| vec![0.0; lanes]);
        let ruler = Format::of(ty).map(|format| Ruler {
            greatest: format.greatest(),
            least_normal: format.least_normal(),
            steps: format.epsilon().recip(),
            tolerance,
        });
        let (reference, spare) = Default::default();
        Self { ty, level, ruler, reference, spare, states: vec![0; lanes], errors }
    }

    /// Measures the first `count` lanes. Only a float has an error, so only that needs the truth.
    pub fn take(&mut self, bits: &[u8], driver: &Ranges, truth: Option<&Ranges>, count: usize) {
        let (states, driver) = (&mut self.states[..count], view(driver, count));
        let Some((ruler, truth)) = self.ruler.zip(truth) else {
            return on_level!(self.level, _ => (0..count).for_each(|lane| states[lane] = state_of(driver(lane))));
        };
        self.reference.load(self.ty, &bits[..count * self.ty.size()]);
        let reference = &self.reference;
        let [lower, upper, legal] = self.errors.each_mut().map(|errors| &mut errors[..count]);
        on_level!(self.level, _ => {
            let (reference, truth) = (view(reference, count), view(truth, count));
            for lane in 0..count {
                let (flags, errors) = ruler.measure(reference(lane), driver(lane), truth(lane));
                states[lane] = state_of(driver(lane)) | flags;
                Errors { reference: lower[lane], ceiling: upper[lane], driver: legal[lane] } = errors;
            }
        });
    }

    /// The same for a block whose outline stands for what a driver may give.
    pub fn take_within(&mut self, bits: &[u8], outline: &Outline, truth: Option<&Ranges>, count: usize) {
        let mut driver = std::mem::take(&mut self.spare);
        driver.fill(outline.driver, count);
        self.take(bits, &driver, truth, count);
        self.errors[2].fill(outline.errors.driver);
        self.spare = driver;
    }

    /// The outline of a block whose ends are in `lane` and the next, and whose results lie in these ranges. There is
    /// none if those differ in their state, or if a driver's error may reach `floor`.
    pub fn outline(&self, lane: usize, driver: Range, truth: Option<Range>, floor: f64) -> Option<Outline> {
        let (state, mut errors, truth) =
            (self.state(lane), self.greatest(lane..lane + 2), self.ruler.zip(truth));
        let mut whole = state_of(driver);
        if let Some((ruler, truth)) = truth {
            whole |= ruler.measure(Range::NAN, driver, truth).0;
            if driver.is_finite() && !State(whole).has(State::UNREPRESENTABLE) {
                let bound = ruler
                    .ulps(max(truth.high - driver.low, driver.high - truth.low), truth.least_magnitude());
                errors.driver = (bound < floor && truth.is_finite()).then_some(errors.driver.min(bound))?;
            }
        }
        let of_reference = State::REFERENCE_FAILS | State::MEASURED | State::UNCERTAIN;
        let is_alike = state == self.state(lane + 1) && (state.0 ^ whole) & !of_reference == 0;
        is_alike.then_some(Outline { state, errors, driver, truth })
    }

    /// Whether one of the first `count` lanes has a hazard without a loss to blame it on.
    pub fn lacks_blame(&self, count: usize) -> bool {
        on_level!(self.level, _ => self.states[..count].iter().fold(false, |any, &state| any | State(state).lacks_blame()))
    }

    /// Blames those lanes on the instructions with these tags.
    pub fn blame(&mut self, tags: &[Option<u32>]) {
        for (state, &tag) in self.states.iter_mut().zip(tags).filter(|pair| State(*pair.0).lacks_blame()) {
            let notes = tag.map_or(0, |tag| Range::anything(Loss { cause: None, tag }).notes);
            *state |= State(notes).origin() | State::PRESERVED;
        }
    }

    #[inline]
    pub fn state(&self, lane: usize) -> State {
        State(self.states[lane])
    }

    /// Whether these lanes all have one state.
    pub fn is_uniform(&self, lanes: Lanes<usize>) -> bool {
        let states = &self.states[lanes];
        on_level!(self.level, _ => states.iter().fold(0, |differences, state| differences | state ^ states[0]))
            == 0
    }

    /// The greatest errors in these lanes.
    #[inline]
    pub fn greatest(&self, lanes: Lanes<usize>) -> Errors {
        let greatest = |errors: &Vec<f64>| match &errors[lanes.clone()] {
            &[only] => only,
            // No error is negative, so their bits are in their order.
            all => f64::from_bits(
                on_level!(self.level, _ => all.iter().fold(0, |most, error| error.to_bits().max(most))),
            ),
        };
        let [reference, ceiling, driver] = self.errors.each_ref().map(greatest);
        Errors { reference, ceiling, driver }
    }
}

/// Reads the first `count` lanes, in a way that needs no check of bounds within a loop over them.
#[inline(always)]
fn view(ranges: &Ranges, count: usize) -> impl Fn(usize) -> Range + Copy {
    let (low, high, notes) = ranges.parts();
    let (low, high, notes) = (&low[..count], &high[..count], &notes[..count]);
    #[inline(always)]
    move |lane| Range { low: low[lane], high: high[lane], notes: notes[lane] }
}
