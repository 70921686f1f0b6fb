//! Where the values of a variable lie along the axis of a plot.

use crate::sweep::space::Interval;

/// An axis over a domain, split into cells.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Scale {
    pub variable: usize,
    values: Interval,
    pub is_linear: bool,
    /// The first rank of each cell after the first.
    starts: Vec<u64>,
}

impl Scale {
    /// It is linear for integers and for a domain such as `-10..10` or `100..200`.
    pub fn new(variable: usize, values: Interval, cells: usize) -> Self {
        let [low, high] = [values.first, values.last].map(|rank| values.number(rank));
        let (least, most) = (low.max(-high).max(0.0), high.max(-low));
        let is_narrow = if least == 0.0 { most <= 1024.0 } else { most / least <= 100.0 };
        let is_linear = !values.ty.is_float() || is_narrow && values != Interval::finite(values.ty);
        let mut scale = Self { variable, values, is_linear, starts: Vec::new() };
        let (from, to) = (scale.warp(low), scale.warp(high));
        let start = |cell: usize| {
            let edge = from + (to - from) * (cell as f64 / cells as f64);
            let (mut below, mut above) = (values.first, values.last);
            while above - below > 1 {
                let middle = below.midpoint(above);
                *if scale.warp(values.number(middle)) < edge { &mut below } else { &mut above } = middle;
            }
            above
        };
        scale.starts = (1..cells).map(start).collect();
        scale
    }

    /// A logarithmic axis would give the numbers from 1 to 16 a hundredth of f32's range, so the exponent is
    /// compressed as well. Zero takes the place of the least magnitude.
    fn warp(&self, number: f64) -> f64 {
        if self.is_linear {
            return number;
        }
        let least = self.values.ty.format().map_or(1.0, |format| format.value(1));
        let height = |magnitude: f64| libm::asinh(libm::log2(magnitude.max(least)) / 4.0);
        (height(number.abs()) - height(least)).copysign(number)
    }

    pub fn cells(&self) -> usize {
        self.starts.len() + 1
    }

    #[inline]
    pub fn cell(&self, rank: u64) -> usize {
        self.starts.partition_point(|&start| start <= rank)
    }

    /// The next cell that has a value, or the number of cells. A short type leaves some without one.
    pub fn next_inhabited(&self, cell: usize) -> usize {
        self.starts.get(cell).map_or(cell + 1, |&start| self.cell(start))
    }

    /// Round numbers with their places from 0 to 1, at least `apart` from each other. Long labels get more room.
    pub fn ticks(&self, apart: f64) -> Vec<(f64, String)> {
        let [low, high] = [self.values.first, self.values.last].map(|rank| self.values.number(rank));
        let candidates = if self.is_linear && low < high {
            let least = ((high - low) * apart * 1.2).max(if self.values.ty.is_float() { 0.0 } else { 1.0 });
            let exponent = least.log10().floor();
            let step =
                [1.0, 2.0, 5.0].into_iter().find(|step| step * 10f64.powf(exponent) >= least).unwrap_or(10.0);
            let first = (low / (step * 10f64.powf(exponent))).floor();
            // Reading the decimal gives the number that prints as it.
            let multiple =
                |index: u8| format!("{}e{exponent}", (first + f64::from(index)) * step).parse().ok();
            Vec::from_iter((0..32).filter_map(multiple))
        } else {
            let exponents = [0, 1, -1, 2, -2, 4, -4, 3, -3, 10, -10, 6, -6, 30, -30, 20, -20, 100, -100];
            let powers =
                exponents.into_iter().filter_map(|exponent| format!("1e{exponent}").parse::<f64>().ok());
            Vec::from_iter([0.0].into_iter().chain(powers.flat_map(|power| [power, -power])))
        };
        let (from, to) = (self.warp(low), self.warp(high));
        let mut ticks = Vec::<(f64, String)>::new();
        for number in candidates.into_iter().filter(|number| (low..=high).contains(number)) {
            let place = if from < to { (self.warp(number) - from) / (to - from) } else { 0.5 };
            let is_plain = number == 0.0 || (1e-3..1e4).contains(&number.abs());
            let label = if is_plain { format!("{}", number + 0.0) } else { format!("{number:e}") };
            // Leaving out the sign keeps the ticks symmetric.
            let length = |label: &str| label.trim_start_matches(['-', '−']).chars().count() as f64;
            let room = |other: &str| apart * ((length(&label) + length(other)) / 7.0).max(1.0);
            if ticks.iter().all(|tick| (tick.0 - place).abs() >= room(&tick.1)) {
                ticks.push((place, label.replace('-', "−")));
            }
        }
        ticks
    }
}
