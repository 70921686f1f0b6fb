//! Options that several commands share.

use std::str::FromStr;

use anyhow::ensure;
use clap::Args;
use floatfold::allowed::{Declared, Rules, Specials, Standard};
use floatfold::passes::Declaration;
use floatfold::run::Assumptions;
use floatfold::{Denorm, Rounding, Scalar};

/// Float controls, the same for every width.
#[derive(Args, Clone, Copy, Default)]
pub struct Modes {
    /// The rounding mode: rte, rtz, rtp or rtn
    #[arg(long, value_name = "MODE")]
    pub round: Option<Rounding>,
    /// The denorm mode: preserve or flush
    #[arg(long, value_name = "MODE")]
    pub denorm: Option<Denorm>,
}

/// What decides the allowed results, besides the rounding and denorm modes.
#[derive(Args, Clone, Copy)]
pub struct Judging {
    /// Which instructions must preserve NaN, infinity and -0: none (any), those that SignedZeroInfNanPreserve
    /// covers (preserve), or all (strict)
    #[arg(long, value_name = "LEVEL", default_value_t)]
    specials: Specials,
    /// Round the ends of allowed ranges outward, as the Vulkan CTS does
    #[arg(long)]
    cts: bool,
    /// Assume VK_KHR_maintenance8, which defines SRem and SMod of negative operands
    #[arg(long)]
    maintenance8: bool,
    /// Make conversions to f8e4m3 and f8e5m2 saturate
    #[arg(long)]
    pub saturate: bool,
}

impl Judging {
    /// What is taken to hold of a driver that runs a shader.
    pub fn assumptions(self) -> Assumptions {
        let Rules { standard, maintenance8, .. } = self.rules(Modes::default());
        Assumptions { specials: self.specials, standard, maintenance8 }
    }

    /// The rules, where a mode that is left out was not declared.
    pub fn rules(self, modes: Modes) -> Rules {
        let declared = Declared { rounding: modes.round, denorm: modes.denorm, specials: self.specials };
        let standard = if self.cts { Standard::Cts } else { Standard::Specification };
        let Self { maintenance8, saturate, .. } = self;
        Rules { standard, maintenance8, saturate, ..declared.into() }
    }
}

/// `rtz`, or `f16=rtz`.
#[derive(Clone, Copy)]
pub struct ForType<M>(Option<Scalar>, M);

impl<M: FromStr<Err = <Scalar as FromStr>::Err>> FromStr for ForType<M> {
    type Err = M::Err;

    fn from_str(text: &str) -> Result<Self, M::Err> {
        let (ty, mode) = text.split_once('=').map_or((None, text), |(ty, mode)| (Some(ty), mode));
        Ok(Self(ty.map(|ty| ty.trim().parse()).transpose()?, mode.trim().parse()?))
    }
}

fn contradict<M: PartialEq>(modes: &[ForType<M>]) -> bool {
    modes.iter().any(|one| modes.iter().any(|other| one.0 == other.0 && one.1 != other.1))
}

/// The float controls that `--round` and `--denorm` ask for.
pub fn declarations(
    round: &[ForType<Rounding>],
    denorm: &[ForType<Denorm>],
) -> anyhow::Result<Vec<Declaration>> {
    ensure!(!contradict(round) && !contradict(denorm), "two different modes are declared for the same type");
    let round = round.iter().map(|&ForType(ty, mode)| Declaration { ty, rounding: Some(mode), denorm: None });
    let denorm =
        denorm.iter().map(|&ForType(ty, mode)| Declaration { ty, rounding: None, denorm: Some(mode) });
    let mut all = Vec::from_iter(round.chain(denorm));
    // A mode for one type overrides one for all types, whichever comes first.
    all.sort_by_key(|declaration| declaration.ty.is_some());
    Ok(all)
}
