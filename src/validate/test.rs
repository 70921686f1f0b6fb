//! One instruction with its types, its modes and the source of its operands.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use spirv::Op as Core;

use crate::allowed::{Declared, Specials, permissions};
use crate::eval::{Encoding, Op, Signature};
use crate::number::{Denorm, Rounding, Scalar, Type, UnknownName};
use crate::report::name::name;

/// Where a shader gets its operands. Drivers compute each kind with different code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Loaded from a buffer at run time.
    Buffer,
    /// `OpConstant`, for the compiler to fold.
    Constant,
    /// `OpSpecConstant`, through `OpSpecConstantOp` where that is legal.
    Spec,
    /// All 2^32 inputs, counted out at run time.
    Exhaustive,
}

impl Source {
    /// Every source.
    pub const ALL: [Self; 4] = [Self::Buffer, Self::Constant, Self::Spec, Self::Exhaustive];

    /// Whether the operands are part of the module.
    pub(super) fn is_folded(self) -> bool {
        matches!(self, Self::Constant | Self::Spec)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["buffer", "constant", "spec", "exhaustive"][*self as usize])
    }
}

impl FromStr for Source {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::choose(name, "a source of operands", &Self::ALL)
    }
}

/// What one shader tests. Its name, which `Display` writes and `FromStr` reads, is like
/// `FConvert f64 -> f16 round=rte specials=strict source=buffer`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Test {
    pub(super) op: Op,
    pub(super) operands: Vec<Type>,
    pub(super) results: Vec<Type>,
    /// Declared for the float type that is rounded to.
    pub(super) rounding: Option<Rounding>,
    /// Declared for every float type that it reads, gives, packs or unpacks.
    pub(super) denorm: Option<Denorm>,
    pub(super) specials: Specials,
    /// Whether it is decorated to saturate.
    pub(super) saturate: bool,
    /// Whether it is decorated with RelaxedPrecision.
    pub(super) relaxed: bool,
    pub(super) source: Source,
}

/// Text that is not the name of a test.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TestNameError {
    /// One of its words means nothing.
    #[error(transparent)]
    Word(#[from] UnknownName),
    /// It has the wrong form.
    #[error("a test is named like `FAdd f16 f16 -> f16 round=rte specials=strict source=buffer`")]
    Form,
    /// No valid shader runs it.
    #[error("there is no such test: {0}")]
    NoSuchTest(&'static str),
}

impl Test {
    /// The test of a signature with no modes, and with signed integers wherever they are both
    /// wanted and legal.
    pub(super) fn new(op: Op, signature: &Signature, signed: bool) -> Self {
        let mut test = Self {
            op,
            operands: signature.operands.clone(),
            results: signature.results.clone(),
            rounding: None,
            denorm: None,
            specials: Specials::Any,
            saturate: false,
            relaxed: false,
            source: Source::Buffer,
        };
        let core = test.core();
        let all_unsigned = matches!(
            core,
            Some(Core::UDiv | Core::UMod | Core::IAddCarry | Core::ISubBorrow | Core::UMulExtended)
                | Some(Core::UDot | Core::UDotAccSat)
        );
        let unsigned_result = matches!(core, Some(Core::UConvert | Core::ConvertFToU));
        let unsigned_operand = matches!(core, Some(Core::SUDot | Core::SUDotAccSat)).then_some(1);
        let sign = |ty: &mut Type| {
            if signed && !all_unsigned {
                *ty = ty.with_scalar(ty.scalar().with_sign(true));
            }
        };
        let values = test.value_operands();
        let operands = test.operands[..values].iter_mut().enumerate();
        operands.filter(|(index, _)| Some(*index) != unsigned_operand).for_each(|(_, ty)| sign(ty));
        test.results.iter_mut().filter(|_| !unsigned_result).for_each(sign);
        test
    }

    /// The opcode.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The operands' types.
    pub fn operands(&self) -> &[Type] {
        &self.operands
    }

    /// Where the operands come from.
    pub fn source(&self) -> Source {
        self.source
    }

    /// The opcode, unless it belongs to GLSL.std.450.
    pub(super) fn core(&self) -> Option<Core> {
        match self.op.encoding() {
            Encoding::Core(number) => Core::from_u32(number.into()),
            Encoding::Glsl(_) => None,
        }
    }

    /// How many operands come before those that SPIR-V writes as literals.
    pub(super) fn value_operands(&self) -> usize {
        self.op.row().first_literal.unwrap_or(self.operands.len())
    }

    /// The literals, which are the same in every case: indices that every composite has, or
    /// selectors that read both vectors.
    pub(super) fn literals(&self) -> impl Iterator<Item = u32> {
        let count = self.operands[self.value_operands()..].iter().map(|ty| ty.components()).sum();
        let second = self.operands[0].rows() as u32;
        let is_shuffle = self.core() == Some(Core::VectorShuffle);
        if is_shuffle { [1, second, 0, second + 1] } else { [1, 0, 0, 0] }.into_iter().take(count)
    }

    pub(super) fn types(&self) -> impl Iterator<Item = Type> + '_ {
        self.operands.iter().chain(&self.results).copied()
    }

    /// The float types among its operands and results that have float controls, each once.
    pub(super) fn floats(&self) -> impl Iterator<Item = Scalar> + '_ {
        Scalar::ALL.into_iter().filter(|&ty| ty.is_ieee() && self.types().any(|used| used.scalar() == ty))
    }

    fn signature(&self) -> Signature {
        Signature { operands: self.operands.clone(), results: self.results.clone() }
    }

    /// The float type for which its rounding mode is declared.
    pub(super) fn rounded_type(&self) -> Option<Scalar> {
        Some(permissions::rounded_type(self.op, &self.signature())).filter(|ty| ty.is_ieee())
    }

    /// The float types for which its denorm mode is declared.
    pub(super) fn denorm_types(&self) -> Vec<Scalar> {
        let instance = self.op.instantiate(self.operands.iter().copied(), Some(self.results[0]));
        instance.map_or(Vec::new(), |instance| permissions::denorm_widths(&instance, &self.signature()))
    }

    /// The same test of other shapes.
    pub(super) fn reshaped(&self, rows: usize) -> Self {
        let reshape =
            |types: &[Type]| types.iter().filter_map(|ty| Type::new(ty.scalar(), rows, 1)).collect();
        Self { operands: reshape(&self.operands), results: reshape(&self.results), ..self.clone() }
    }

    /// Whether it maps four lanes of 32 input bits each, and has to do with floats.
    pub(super) fn can_be_exhaustive(&self) -> bool {
        let bits: u32 = self.operands.iter().map(|ty| ty.scalar().width()).sum();
        let is_lanewise = self.op.is_componentwise() && self.types().all(|ty| ty.components() == 4);
        is_lanewise && !self.op.is_move() && bits == 32 && self.floats().next().is_some()
    }

    /// Whether it is a conversion to a float8.
    pub(super) fn can_saturate(&self) -> bool {
        self.op.can_saturate(self.results[0].scalar())
    }

    /// Whether RelaxedPrecision can apply: it has a type of 32 bits, and declares no mode that this would undo.
    pub(super) fn can_be_relaxed(&self) -> bool {
        self.rounding.is_none() && self.denorm.is_none() && self.types().any(|ty| ty.scalar().width() == 32)
    }

    /// Why no shader can run it, although the evaluators take it.
    pub(super) fn why_invalid(&self) -> Option<&'static str> {
        let is_below_byte = |ty: &Type| ty.scalar().is_float() && ty.scalar().width() < 8;
        if self.results.iter().any(is_below_byte) {
            return Some("no buffer can hold a result of 4 or 6 bits");
        }
        if self.source == Source::Spec && self.operands.iter().any(is_below_byte) {
            return Some("a pipeline cannot specialize a constant of 4 or 6 bits");
        }
        let is_same = self.operands[0] == self.results[0];
        match self.core()? {
            Core::CopyLogical => Some("SPIR-V allows it only on arrays and structs"),
            Core::Bitcast if is_same => Some("a Bitcast must change the type"),
            _ => None,
        }
    }
}

/// The words for the decorations in a test's name.
const SATURATE: &str = "saturate";
const RELAXED: &str = "relaxed";

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let declared = Declared { rounding: self.rounding, denorm: self.denorm, specials: self.specials };
        f.write_str(&name(self.op, &self.operands, &self.results, declared))?;
        for (word, _) in
            [(SATURATE, self.saturate), (RELAXED, self.relaxed)].into_iter().filter(|word| word.1)
        {
            write!(f, " {word}")?;
        }
        write!(f, " source={}", self.source)
    }
}

impl FromStr for Test {
    type Err = TestNameError;

    fn from_str(name: &str) -> Result<Self, TestNameError> {
        let (before, after) = name.split_once("->").ok_or(TestNameError::Form)?;
        let mut before = before.split_whitespace();
        let op: Op = before.next().ok_or(TestNameError::Form)?.parse()?;
        let operands: Vec<Type> = before.map(str::parse).collect::<Result<_, _>>()?;
        let is_decoration =
            |word: &str| [SATURATE, RELAXED].iter().any(|known| word.eq_ignore_ascii_case(known));
        let results = after
            .split_whitespace()
            .filter(|word| !word.contains('=') && !is_decoration(word))
            .map(str::parse);
        let results: Vec<Type> = results.collect::<Result<_, _>>()?;

        let signatures = op.signatures();
        let mut instances =
            signatures.iter().flat_map(|each| [false, true].map(|sign| Self::new(op, each, sign)));
        let found = instances.find(|test| test.operands == operands && test.results == results);
        let mut test = found.ok_or(TestNameError::NoSuchTest("the opcode is not tested with these types"))?;
        for (key, value) in after.split_whitespace().filter_map(|word| word.split_once('=')) {
            match key.to_ascii_lowercase().as_str() {
                "round" => test.rounding = Some(value.parse()?),
                "denorm" => test.denorm = Some(value.parse()?),
                "specials" => test.specials = value.parse()?,
                "source" => test.source = value.parse()?,
                _ => return Err(TestNameError::Form),
            }
        }
        [test.saturate, test.relaxed] = [SATURATE, RELAXED]
            .map(|known| after.split_whitespace().any(|word| word.eq_ignore_ascii_case(known)));
        let why = match test.rounding {
            _ if test.saturate && !test.can_saturate() => Some("only a conversion to a float8 saturates"),
            _ if test.relaxed && !test.can_be_relaxed() => {
                Some("a relaxed test has a 32-bit type, and no rounding or denorm mode")
            }
            Some(Rounding::Rtp | Rounding::Rtn) => Some("Vulkan rounds only with rte or rtz"),
            _ if test.source == Source::Exhaustive && !test.can_be_exhaustive() => {
                Some("an exhaustive test takes vectors of 4 with 32 bits of input to a lane")
            }
            _ => test.why_invalid(),
        };
        why.map_or(Ok(test), |why| Err(TestNameError::NoSuchTest(why)))
    }
}

impl From<Test> for String {
    fn from(test: Test) -> Self {
        test.to_string()
    }
}

impl TryFrom<String> for Test {
    type Error = TestNameError;

    fn try_from(name: String) -> Result<Self, TestNameError> {
        name.parse()
    }
}
