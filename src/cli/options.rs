//! Options that several commands share.

use clap::Args;
use floatfold::allowed::{Declared, Rules, Specials, Standard};
use floatfold::{Denorm, Rounding};

/// Float controls, the same for every width.
#[derive(Args, Clone, Copy)]
pub struct Modes {
    /// The rounding direction: rte, rtz, rtp or rtn
    #[arg(long, value_name = "MODE")]
    pub round: Option<Rounding>,
    /// What becomes of subnormals: preserve or flush
    #[arg(long, value_name = "MODE")]
    pub denorm: Option<Denorm>,
}

/// What decides the allowed results, besides the rounding and denorm modes.
#[derive(Args, Clone, Copy)]
pub struct Judging {
    /// What NaN, infinity and -0 are owed: any, preserve or strict
    #[arg(long, value_name = "LEVEL", default_value_t)]
    specials: Specials,
    /// Round the ends of allowed ranges outward, as the Vulkan CTS does
    #[arg(long)]
    cts: bool,
    /// Take SRem and SMod of negative operands as defined
    #[arg(long)]
    maintenance8: bool,
    /// Take conversions to f8e4m3 and f8e5m2 as decorated to saturate
    #[arg(long)]
    saturate: bool,
}

impl Judging {
    /// The rules, where a mode that is left out was not declared.
    pub fn rules(self, modes: Modes) -> Rules {
        let declared = Declared { rounding: modes.round, denorm: modes.denorm, specials: self.specials };
        let standard = if self.cts { Standard::Cts } else { Standard::Letter };
        Rules { standard, maintenance8: self.maintenance8, saturate: self.saturate, ..declared.into() }
    }
}
