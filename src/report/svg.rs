//! Drawing a plot: a curve for one operand, a heat map for two.

use std::{
    collections::BTreeMap,
    fmt::{self, Formatter, Write},
};

use super::plot::{Plot, Point, position};

const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 200.0;
const FRAME: Frame = Frame { width: WIDTH, height: HEIGHT };

const TICKS: [(f64, &str); 9] = [
    (-65536.0, "−2¹⁶"),
    (-256.0, "−2⁸"),
    (-1.0, "−1"),
    (-1.0 / 4096.0, "−2⁻¹²"),
    (0.0, "0"),
    (1.0 / 4096.0, "2⁻¹²"),
    (1.0, "1"),
    (256.0, "2⁸"),
    (65536.0, "2¹⁶"),
];

/// The drawing area of a plot. Its labels lie outside it.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub width: f64,
    pub height: f64,
}

impl Frame {
    pub fn open(self, f: &mut Formatter<'_>, class: &str, label: &str) -> fmt::Result {
        let view = format!("-56 -10 {} {}", self.width + 76.0, self.height + 44.0);
        write!(f, r#"<svg class="{class}" viewBox="{view}" role="img" aria-label="{label}">"#)
    }

    /// Ends the plot, with ticks at places from 0 to 1 along its bottom, and the names of its axes as HTML.
    pub fn close(
        self,
        f: &mut Formatter<'_>,
        ticks: impl IntoIterator<Item = (f64, impl fmt::Display)>,
        [across, up]: [&str; 2],
    ) -> fmt::Result {
        let Self { width, height } = self;
        for (place, label) in ticks {
            write!(f, r#"<text x="{:.0}" y="{}">{label}</text>"#, place * width, height + 15.0)?;
        }
        write!(f, r#"<text x="{}" y="{}">{across}</text>"#, width / 2.0, height + 30.0)?;
        write!(f, r#"<text transform="translate(-46 {}) rotate(-90)">{up}</text>"#, height / 2.0)?;
        write!(f, r#"<rect class="frame" width="{width}" height="{height}"/></svg>"#)
    }
}

/// The upward axis of a curve. It is linear near zero and logarithmic above, as errors run from 0 to millions.
pub(crate) struct UlpAxis {
    frame: Frame,
    top: f64,
}

impl UlpAxis {
    /// An axis for these errors. Those beyond `tallest` are drawn at the top edge.
    pub fn new(frame: Frame, errors: impl Iterator<Item = f64>, tallest: f64) -> Self {
        Self { frame, top: (errors.fold(1.0, f64::max) * 1.25).min(tallest) }
    }

    pub fn y(&self, ulp: f64) -> f64 {
        self.frame.height * (1.0 - ulp.min(self.top).ln_1p() / self.top.ln_1p())
    }

    /// Draws its lines and their labels.
    pub fn grid(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut last = f64::INFINITY;
        let ticks = [0.0, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
        for tick in ticks.into_iter().filter(|&tick| tick <= self.top) {
            if last - self.y(tick) > 16.0 {
                last = self.y(tick);
                write!(f, r#"<path class="grid" d="M0 {last:.0}H{}"/>"#, self.frame.width)?;
                left_label(f, last, &if tick < 1e3 { format!("{tick}") } else { format!("{tick:e}") })?;
            }
        }
        Ok(())
    }
}

pub(super) struct Svg<'a>(pub &'a Plot);

impl fmt::Display for Svg<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_curve = self.0.operands == 1;
        let (class, label) = match is_curve {
            true => ("curve", "Error in ULP against the operand, with its bound"),
            false => ("heat", "Error as a share of its bound, against both operands"),
        };
        FRAME.open(f, class, label)?;
        if is_curve { curve(f, self.0) } else { heat_map(f, self.0) }?;
        let names = if is_curve { ["operand", "ULP"] } else { ["first operand", "second operand"] };
        FRAME.close(f, TICKS.map(|(number, label)| (position(number), label)), names)
    }
}

pub(crate) fn left_label(f: &mut Formatter<'_>, y: f64, label: &str) -> fmt::Result {
    write!(f, r#"<text class="left" x="-5" y="{:.0}">{label}</text>"#, y + 4.0)
}

fn curve(f: &mut Formatter<'_>, plot: &Plot) -> fmt::Result {
    let bounded = plot.cells.values().filter_map(|point| Some(point.bound?.max(point.error).into()));
    let axis = UlpAxis::new(FRAME, bounded, 1e6);
    let y = |ulp| axis.y(ulp);
    axis.grid(f)?;
    let step = WIDTH / plot.side() as f64;
    let [mut free, mut error, mut rejected, mut bound, mut flushed] = [const { String::new() }; 5];
    for (&cell, point) in &plot.cells {
        let x = cell as f64 * step;
        if point.flushed {
            write!(flushed, "M{x} 0h{step}v8h-{step}")?;
        }
        match point.bound {
            None if !point.rejected => write!(free, "M{x} 0h{step}V{HEIGHT}h-{step}")?,
            limit => {
                let bars = if point.rejected { &mut rejected } else { &mut error };
                // A rejection with no error, such as a zero of the wrong sign, still shows.
                let tip = y(point.error.into()).min(if point.rejected { HEIGHT - 6.0 } else { HEIGHT });
                write!(bars, "M{x} {tip:.0}h{step}V{HEIGHT}h-{step}")?;
                limit.iter().try_for_each(|&limit| write!(bound, "M{x} {:.0}h{step}", y(limit.into())))?;
            }
        }
    }
    paths(
        f,
        [("free", free), ("flushed", flushed), ("error", error), ("rejected", rejected), ("bound", bound)],
    )
}

fn heat_map(f: &mut Formatter<'_>, plot: &Plot) -> fmt::Result {
    let class = |point: &Point| match point.share() {
        _ if point.rejected => "rejected",
        _ if point.flushed => "flushed",
        None => "free",
        Some(share) => ["h0", "h1", "h2", "h3", "h4"][((share * 4.0).ceil() as usize).min(4)],
    };
    let side = plot.side();
    let (width, height) = (WIDTH / side as f64, HEIGHT / side as f64);
    let cells: Vec<_> =
        plot.cells.iter().map(|(cell, point)| (cell / side, cell % side, class(point))).collect();
    let mut shapes = BTreeMap::<_, String>::new();
    // Neighbours of one colour in a column make one rectangle.
    for run in cells.chunk_by(|a, b| (a.0, a.1 + 1, a.2) == *b) {
        let (column, row, class) = run[0];
        let (x, y, tall) = (column as f64 * width, HEIGHT - row as f64 * height, run.len() as f64 * height);
        write!(shapes.entry(class).or_default(), "M{x} {y}h{width}v-{tall}h-{width}")?;
    }
    paths(f, shapes)?;
    let mut ticks = TICKS.iter().step_by(2);
    ticks.try_for_each(|&(number, label)| left_label(f, HEIGHT * (1.0 - position(number)), label))
}

pub(crate) fn paths(
    f: &mut Formatter<'_>,
    shapes: impl IntoIterator<Item = (&'static str, String)>,
) -> fmt::Result {
    let mut drawn = shapes.into_iter().filter(|(_, shape)| !shape.is_empty());
    drawn.try_for_each(|(class, shape)| write!(f, r#"<path class="{class}" d="{shape}"/>"#))
}
