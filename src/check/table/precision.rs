//! The precision with which a column of floats was printed, as far as its cells show.

/// With fewer cells than this, most of them may look alike by chance.
const MANY: u64 = 8;

#[derive(Default)]
pub struct Precision {
    cells: u64,
    /// Whether a cell is in hexadecimal, and so exact.
    has_hex: bool,
    /// Whether a cell looks rounded, as `0.333` and `1.000` do and `1.0` and `0.25` do not.
    is_rounded: bool,
    /// The most significant digits in a cell, as `%g` and `%e` limit them.
    digits: usize,
    places: Places,
}

/// The most decimal places in a cell, as `%f` and `round` limit them.
#[derive(Default)]
struct Places {
    count: usize,
    /// The value of the last place.
    step: f64,
    /// The cells that have them all, and those of them that stop well short of a float's precision.
    cells: u64,
    coarse_cells: u64,
}

impl Precision {
    /// Takes note of a cell. `ulp` gives the distance from its float to the next.
    pub fn observe(&mut self, text: &[u8], ulp: impl Fn() -> f64) {
        if self.has_hex {
            return;
        }
        let end =
            text.iter().position(|byte| matches!(byte, b'e' | b'E' | b'x' | b'X')).unwrap_or(text.len());
        self.has_hex |= matches!(text[end..], [b'x' | b'X', ..]);
        if self.has_hex || !text.last().is_some_and(u8::is_ascii_digit) {
            return;
        }
        let mantissa = &text[..end];
        let fraction =
            mantissa.iter().position(|&byte| byte == b'.').map_or(&[][..], |point| &mantissa[point + 1..]);
        let digits =
            mantissa.iter().filter(|byte| byte.is_ascii_digit()).skip_while(|&&digit| digit == b'0').count();
        self.cells += 1;
        self.digits = self.digits.max(digits);
        self.is_rounded |= digits.max(fraction.len()) >= 3 && !matches!(fraction, [] | [b'0'] | [.., b'5']);
        let count = if end == text.len() { fraction.len() } else { return };
        if count > self.places.count {
            self.places = Places { count, step: libm::exp10(-(count as f64)), ..Places::default() };
        }
        if count == self.places.count {
            self.places.cells += 1;
            self.places.coarse_cells += u64::from(self.places.step > 4.0 * ulp());
        }
    }

    /// Adds what other cells of the column show.
    pub fn merge(&mut self, other: Self) {
        self.cells += other.cells;
        self.has_hex |= other.has_hex;
        self.is_rounded |= other.is_rounded;
        self.digits = self.digits.max(other.digits);
        if other.places.count > self.places.count {
            self.places = other.places;
        } else if other.places.count == self.places.count {
            self.places.cells += other.places.cells;
            self.places.coarse_cells += other.places.coarse_cells;
        }
    }

    /// The step between the numbers that could be printed near `value`, or zero if nothing was lost.
    pub fn step(&self, value: f64) -> f64 {
        // `round` drops zeros at the end, but the shortest text of a float is seldom coarse.
        let is_mostly_coarse = self.cells >= MANY && 2 * self.places.coarse_cells > self.cells;
        if self.has_hex || !self.is_rounded {
            0.0
        } else if self.places.cells == self.cells || is_mostly_coarse {
            self.places.step
        } else {
            libm::exp10(libm::log10(value.abs()).floor() + 1.0 - self.digits as f64)
        }
    }
}
