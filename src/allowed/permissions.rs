//! What the declared modes come to for one instruction.

use std::collections::BTreeSet;

use arrayvec::ArrayVec;
use spirv::FPFastMathMode as FastMath;

use super::format::{Format, OUTWARD};
use super::{Declared, Rules, Specials, Standard};
use crate::eval::signature::Instance;
use crate::eval::{Op, Signature};
use crate::formula::form::ControlPolicy;
use crate::formula::precision::{DenormRule, Precision};
use crate::number::{Controls, Denorm, Mode, Rounding, Scalar};

/// What becomes of subnormals of one width.
#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    Never,
    /// Any operand or result may be flushed.
    May,
    /// Operands may be, and results must be.
    Must,
}

#[derive(Clone)]
pub struct Permissions {
    /// By [`Format::index`].
    flush: [Flush; 4],
    /// The directions in which a correctly rounded result may round.
    pub roundings: ArrayVec<Rounding, 2>,
    /// The one direction that binds the result, if there is one.
    pub declared_rounding: Option<Rounding>,
    /// Whether NaN, infinity and the sign of zero are respected.
    pub preserves_specials: bool,
    /// Whether a NaN or infinite result is poison. The fields of a pack are bits of an integer, so
    /// NotNaN and NotInf do not reach them.
    pub voids_special_results: bool,
    /// Whether a flushed zero must keep its sign, which the specification leaves open.
    pub keeps_flushed_sign: bool,
    /// Whether to allow whatever is in doubt, where otherwise only what is certain is allowed.
    pub lenient: bool,
    /// Whether a formula's products may be multiplied out or factored anew. That bound is not sharp, so it counts
    /// only among the results that are in doubt.
    pub distributes: bool,
    pub standard: Standard,
    pub maintenance8: bool,
    /// The RelaxedPrecision decoration.
    pub relaxed: bool,
    /// Whether the operands are ranges from earlier instructions, and not one case.
    pub in_shader: bool,
    /// The instruction's own fast-math flags, if it has a mask.
    pub fast_math: Option<FastMath>,
    /// Whether a quotient may be a product with a reciprocal.
    pub allows_reciprocal: bool,
    /// Whether a result may also stay unrounded.
    pub unrounded: bool,
    /// The no-wrap and saturation decorations, with the default float controls.
    decorations: Controls,
}

/// The type whose rounding mode governs an instruction: its result's, or that of the floats it packs.
pub fn rounded_type(op: Op, signature: &Signature) -> Scalar {
    if op.row().allowed.fields.is_some() { signature.operands[0] } else { signature.results[0] }.scalar()
}

/// The float types whose denorm modes govern an instruction: those of its operands and results, and
/// of the halves that it packs or unpacks.
pub fn denorm_widths(instance: &Instance, signature: &Signature) -> Vec<Scalar> {
    let nodes = if instance.form.componentwise || !instance.form.controls.flushes() {
        &[]
    } else {
        instance.form.nodes
    };
    let inner = nodes.iter().filter_map(|node| instance.bindings.resolve(node.ty));
    let types = signature.operands.iter().chain(&signature.results).copied().chain(inner);
    let floats: BTreeSet<_> = types.map(|ty| ty.scalar()).filter(|ty| ty.is_ieee()).collect();
    floats.into_iter().collect()
}

impl Permissions {
    pub fn new(instance: &Instance, signature: &Signature, mut rules: Rules) -> Self {
        let row = instance.op.row();
        // A row that rounds in a way of its own, whatever the controls say, is not relaxed either.
        let has_32_bits =
            signature.operands.iter().chain(&signature.results).any(|ty| ty.scalar().width() == 32);
        let relaxed = rules.relaxed
            && has_32_bits
            && (row.controls, row.allowed.precision) != (ControlPolicy::Ignored, Precision::Rounded);
        if relaxed {
            // No execution mode applies, but a fast-math mask does.
            let specials =
                if rules.f32.specials == Specials::Strict { Specials::Strict } else { Specials::Any };
            rules.f32 = Declared { specials, ..Declared::default() };
        }
        let types = signature.operands.iter().chain(&signature.results).map(|ty| ty.scalar());
        let declared = || types.clone().filter(|ty| ty.is_ieee()).map(|ty| rules.declared(ty));
        let is_narrow = types.clone().any(Scalar::is_narrow);

        // The modes of a conversion's two widths may conflict. Then it may follow either.
        let widths = denorm_widths(instance, signature);
        let is_declared = |mode| widths.iter().any(|&ty| rules.declared(ty).denorm == Some(mode));
        let conflict = Denorm::ALL.into_iter().all(is_declared);
        let widths = [rules.f16, rules.f32, rules.f64, Declared::default()];
        let mut flush = widths.map(|width| match (row.allowed.denorm, width.denorm) {
            (DenormRule::NeverFlushes, _) => Flush::Never,
            _ if conflict => Flush::May,
            (DenormRule::Both | DenormRule::Flush, Some(Denorm::Flush)) => Flush::Must,
            (DenormRule::Both | DenormRule::Preserve, Some(Denorm::Preserve)) => Flush::Never,
            _ => Flush::May,
        });
        if relaxed {
            flush[1] = Flush::May;
        }
        // Vulkan keeps a float8's subnormals on the way to f16, but also has declared flushing win.
        if signature.operands[0].scalar().can_saturate() && signature.results[0].scalar() == Scalar::F16 {
            flush[Format::UNCONTROLLED] = Flush::Never;
            flush[0] = if rules.f16.denorm == Some(Denorm::Flush) && flush[0] != Flush::Never {
                Flush::May
            } else {
                Flush::Never
            };
        }
        let own = rules.declared(rounded_type(instance.op, signature)).rounding;
        let own = own.filter(|_| row.controls == ControlPolicy::All && !is_narrow);
        let other = declared().filter_map(|width| width.rounding).find(|&other| Some(other) != own);
        let roundings = own.map_or(OUTWARD.into(), |own| [own].into_iter().chain(other).collect());

        let needed = if row.allowed.preserves_specials { Specials::Preserve } else { Specials::Strict };
        let Rules { no_signed_wrap, no_unsigned_wrap, saturate, .. } =
            if instance.form.componentwise { rules } else { Rules::default() };
        let preserves_specials = match declared().next() {
            // No execution mode names these formats, so only an empty fast-math mask reaches them.
            None if is_narrow => {
                widths[..Format::UNCONTROLLED].iter().all(|width| width.specials == Specials::Strict)
            }
            _ => declared().all(|width| width.specials >= needed),
        };
        Self {
            flush,
            declared_rounding: own.filter(|_| other.is_none()),
            roundings,
            preserves_specials,
            voids_special_results: !preserves_specials && row.allowed.fields.is_none(),
            keeps_flushed_sign: false,
            lenient: false,
            distributes: false,
            standard: rules.standard,
            maintenance8: rules.maintenance8,
            relaxed,
            in_shader: false,
            fast_math: None,
            allows_reciprocal: false,
            unrounded: false,
            decorations: Controls { no_signed_wrap, no_unsigned_wrap, saturate, ..Controls::default() },
        }
    }

    /// The same, but allowing whatever is in doubt.
    pub fn lenient(&self) -> Self {
        Self { lenient: true, distributes: true, ..self.clone() }
    }

    /// The same for operands that are ranges, for which all that is in doubt is allowed.
    pub fn over_ranges(&self) -> Self {
        Self { lenient: true, in_shader: true, ..self.clone() }
    }

    pub fn distributing(&self, distributes: bool) -> Self {
        Self { distributes, ..self.clone() }
    }

    /// The same, but keeping every subnormal.
    pub fn without_flushing(&self) -> Self {
        Self { flush: self.flush.map(|_| Flush::Never), ..self.clone() }
    }

    /// The permissions that a result must surely break to be a deviation.
    pub fn strict(&self) -> Self {
        Self {
            preserves_specials: true,
            voids_special_results: false,
            keeps_flushed_sign: true,
            ..self.lenient()
        }
    }

    /// Whether to allow what the specification leaves open and the conformance tests do not.
    pub fn allows_more_than_cts(&self) -> bool {
        self.lenient && self.standard == Standard::Specification
    }

    /// Which of NaN, infinity and the sign of zero are assumed not to matter.
    pub fn assumed(&self) -> FastMath {
        let all = FastMath::NOT_NAN | FastMath::NOT_INF | FastMath::NSZ;
        self.fast_math
            .map_or(if self.preserves_specials { FastMath::empty() } else { all }, |mask| mask & all)
    }

    /// The least that values of a type must offer, if it is a float with a sign and a magnitude.
    pub fn format(&self, ty: Scalar) -> Option<&'static Format> {
        if self.relaxed && ty == Scalar::F32 { Some(&Format::RELAXED) } else { Format::of(ty) }
    }

    /// Whether the ends of an error bound round outward to floats.
    pub fn rounds_bounds_outward(&self) -> bool {
        self.standard == Standard::Cts || self.unrounded || self.relaxed
    }

    pub fn flush(&self, ty: Scalar) -> Flush {
        Format::of(ty).map_or(Flush::Never, |format| self.flush[format.index])
    }

    /// Whether results of some width must be flushed.
    pub fn must_flush(&self) -> bool {
        self.flush.contains(&Flush::Must)
    }

    /// Controls that round in one direction and keep subnormals.
    pub fn keeping(&self, rounding: Rounding) -> Controls {
        let mode = Mode { rounding, denorm: Denorm::Preserve };
        Controls { f16: mode, f32: mode, f64: mode, ..self.decorations }
    }

    /// Whether a conversion to a float8 saturates.
    pub fn saturates(&self) -> bool {
        self.decorations.saturate
    }

    /// Controls that round in one direction and flush wherever that is allowed.
    pub fn flushing(&self, rounding: Rounding) -> Controls {
        let mut controls = self.keeping(rounding);
        for (mode, flush) in
            [&mut controls.f16, &mut controls.f32, &mut controls.f64].into_iter().zip(self.flush)
        {
            mode.denorm = if flush == Flush::Never { Denorm::Preserve } else { Denorm::Flush };
        }
        controls
    }
}
