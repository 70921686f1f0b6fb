//! The modes under which a rule is tried. Each float width has its own.

use super::rule::Rule;
use crate::eval::Affected;
use crate::eval::record::Recorder;
use crate::number::{Controls, Denorm, Mode, Rounding, Scalar};

/// The types that have float controls.
pub const WIDTHS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];

/// The parts of a width's mode that matter to a rule.
pub type Seen = (Option<Rounding>, Option<Denorm>);

/// The modes that a rule's `under` lists, each for one width or for all.
#[derive(Default)]
pub struct Under {
    pub roundings: Vec<(Option<Scalar>, Rounding)>,
    pub denorms: Vec<(Option<Scalar>, Denorm)>,
}

impl Under {
    /// Whether it lets a width have this mode. What is listed for the width replaces what is listed for all.
    pub fn allows(&self, width: Option<Scalar>, mode: Mode) -> bool {
        fn has<T: PartialEq>(listed: &[(Option<Scalar>, T)], width: Option<Scalar>, part: T) -> bool {
            let scope = width.filter(|_| listed.iter().any(|(ty, _)| *ty == width));
            let mut choices = listed.iter().filter(|(ty, _)| *ty == scope).peekable();
            choices.peek().is_none() || choices.any(|(_, choice)| *choice == part)
        }
        has(&self.roundings, width, mode.rounding) && has(&self.denorms, width, mode.denorm)
    }
}

/// Every way to give each of `widths` a mode that `allows` lets it have. The other widths follow the first.
pub fn combinations(
    widths: &[Scalar],
    allows: impl Fn(Option<Scalar>, Mode) -> bool + Copy,
) -> Vec<Controls> {
    let of = |width: Option<Scalar>| Mode::all().filter(move |&mode| allows(width, mode));
    let first = of(widths.first().copied()).map(Controls::from).collect();
    widths.iter().skip(1).fold(first, |so_far: Vec<_>, &width| {
        so_far
            .iter()
            .flat_map(|&controls| of(Some(width)).map(move |mode| with(controls, width, mode)))
            .collect()
    })
}

fn with(mut controls: Controls, width: Scalar, mode: Mode) -> Controls {
    controls.mode_mut(width).into_iter().for_each(|own| *own = mode);
    controls
}

/// The mode that all widths share, if they do.
pub fn uniform(controls: &Controls) -> Option<Mode> {
    Some(controls.f16).filter(|&mode| *controls == mode.into())
}

/// The parts of `mode` that are `affected`.
pub fn seen(mode: Mode, affected: Affected) -> Seen {
    (affected.rounding.then_some(mode.rounding), affected.denorm.then_some(mode.denorm))
}

impl Rule {
    /// The controls that its steps use, where they differ from the defaults in `controls`.
    pub fn affected(&self, controls: Controls) -> Affected {
        let mut recorder = Recorder::default();
        let inputs: Vec<_> = self.inputs.iter().map(|&ty| recorder.input(ty)).collect();
        self.run(&mut recorder, &inputs, controls);
        recorder.affected()
    }

    /// The widths that it has values of or whose modes it uses, each with the parts of its mode that matter.
    pub fn find_widths(&self) -> Vec<(Scalar, Affected)> {
        let revealing = |width| with(Controls::default(), width, Recorder::NON_DEFAULT.mode(width));
        let fixed = self.affected(Controls::default());
        let widths = WIDTHS.into_iter().map(|width| (width, self.affected(revealing(width))));
        widths
            .filter(|&(width, own)| own != fixed || self.terms.iter().any(|term| term.ty.scalar() == width))
            .collect()
    }

    /// What it can tell of `controls`. It behaves alike under those that give the same.
    pub fn seen(&self, controls: &Controls) -> Vec<Seen> {
        self.widths.iter().map(|&(width, affected)| seen(controls.mode(width), affected)).collect()
    }
}

/// Some combinations of modes in few words.
pub fn describe(combinations: &[Controls], widths: &[Scalar]) -> String {
    let widths = if widths.is_empty() { &WIDTHS[..1] } else { widths };
    let rows = combinations.iter().map(|controls| widths.iter().map(|&width| controls.mode(width)).collect());
    let products = products(rows.collect());
    let is_one = products.len() == 1;
    let describe_product = |product: Vec<Vec<Mode>>| {
        if is_one && product.iter().all(|modes| *modes == product[0]) {
            return describe_modes(&product[0]);
        }
        let limited = product.iter().zip(widths).filter(|(modes, _)| modes.len() < Mode::all().count());
        Vec::from_iter(limited.map(|(modes, width)| format!("{width} {}", describe_modes(modes))))
            .join(" with ")
    };
    Vec::from_iter(products.into_iter().map(describe_product)).join(", or ")
}

/// Splits rows that have a mode for each width into products, each of a set of modes for each width.
fn products(mut rows: Vec<Vec<Mode>>) -> Vec<Vec<Vec<Mode>>> {
    if rows.iter().all(Vec::is_empty) {
        return vec![Vec::new()];
    }
    rows.sort();
    let mut groups: Vec<(Vec<Mode>, Vec<Vec<Mode>>)> = Vec::new();
    for alike in rows.chunk_by(|a, b| a[0] == b[0]) {
        let rests = Vec::from_iter(alike.iter().map(|row| row[1..].to_vec()));
        match groups.iter_mut().find(|(_, other)| *other == rests) {
            Some((firsts, _)) => firsts.push(alike[0][0]),
            None => groups.push((vec![alike[0][0]], rests)),
        }
    }
    let expand = |(firsts, rests): (Vec<Mode>, _)| {
        products(rests).into_iter().map(move |product| [vec![firsts.clone()], product].concat())
    };
    groups.into_iter().flat_map(expand).collect()
}

/// Some modes of one width in few words.
fn describe_modes(modes: &[Mode]) -> String {
    let with = |denorm| {
        Vec::from_iter(
            modes.iter().filter(|mode| mode.denorm == denorm).map(|mode| mode.rounding.to_string()),
        )
    };
    let [preserve, flush] = Denorm::ALL.map(with);
    if preserve == flush {
        return if preserve.len() == Rounding::ALL.len() {
            "every mode".to_owned()
        } else {
            preserve.join("/")
        };
    }
    let parts = [preserve, flush].into_iter().zip(Denorm::ALL).filter_map(|(roundings, denorm)| {
        match roundings.len() {
            0 => None,
            4 if modes.len() == 4 => Some(denorm.to_string()),
            _ => Some(format!("{} {denorm}", roundings.join("/"))),
        }
    });
    Vec::from_iter(parts).join(" and ")
}
