//! Random expressions whose every bit Vulkan fixes, but for the sign of a zero.
//!
//! Divisors, shifts, indices and clamp bounds are kept in range. Floats stay within
//! [`FLOAT_LIMIT`] and are multiples of 2^-14 or of a normal number, so never subnormal.

use floatfold::number::{Scalar, Type};

use super::{
    functions::Shape,
    glsl::{FLOAT_LIMIT, Literal, name, other_sign, vector},
    program::Generator,
};

impl Generator {
    pub fn expression(&mut self, ty: impl Into<Type>, depth: u32) -> String {
        let ty = ty.into();
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.rng.u32(..20) {
            0..2 => self.leaf(ty),
            2..6 => self.movement(ty, depth),
            6..8 => self.conversion(ty, depth),
            8 => {
                let call = self.call(Shape::Value(ty), depth);
                call.or_else(|| self.lookup(ty, depth)).unwrap_or_else(|| self.leaf(ty))
            }
            _ if ty.scalar() == Scalar::Bool => self.boolean(ty, depth),
            9..12 => self.bounded(ty, depth),
            _ if ty.scalar().is_float() => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    pub fn literal(&mut self, ty: Type) -> String {
        self.construct(ty, |this| Literal::random(ty.scalar(), &mut this.rng).glsl)
    }

    fn construct(&mut self, ty: Type, mut component: impl FnMut(&mut Self) -> String) -> String {
        let parts: Vec<_> = (0..ty.rows()).map(|_| component(self)).collect();
        if ty.rows() == 1 { parts.concat() } else { format!("{}({})", name(ty), parts.join(", ")) }
    }

    fn swizzle(&mut self, from: usize, to: usize) -> String {
        (0..to).map(|_| ['x', 'y', 'z', 'w'][self.rng.usize(..from)]).collect()
    }

    fn leaf(&mut self, ty: Type) -> String {
        let (t, scalar) = (name(ty), ty.scalar());
        let choice = self.rng.u32(..20);
        if choice < 11
            && let Some(place) = self.place(|place| place.ty.scalar() == scalar)
        {
            return match place.ty.rows() {
                rows if rows == ty.rows() => place.text,
                1 => format!("{t}({})", place.text),
                rows => format!("{}.{}", place.text, self.swizzle(rows, ty.rows())),
            };
        }
        match choice {
            11..14 => self.construct(ty, |this| this.spec_constant(scalar)),
            14..17 if !self.is_pure => self.construct(ty, |this| this.unknown(scalar)),
            // glslang folds operations on literals itself, but not on copies of them.
            _ if self.rng.bool() => format!("copy({})", self.literal(ty)),
            _ => self.literal(ty),
        }
    }

    /// A value that comes from the input buffer.
    pub fn unknown(&mut self, scalar: Scalar) -> String {
        let (t, word) = (name(scalar), self.pick(&["given.x", "given.y"]));
        let shift = self.rng.u32(..24);
        match scalar {
            Scalar::Bool => format!("(({word} & {}u) != 0u)", 1 << shift),
            _ if scalar.is_float() => format!("({t}(int({word} >> {shift} & 255u) - 128) * {t}(0.125))"),
            _ => format!("{t}(int({word}))"),
        }
    }

    fn movement(&mut self, ty: Type, depth: u32) -> String {
        let wide = vector(ty.scalar(), self.rng.usize(2..=4));
        match self.rng.u32(..5) {
            0 => {
                let [a, b] = self.operands(ty, depth);
                // lavapipe is wrong on an OpSpecConstantOp that selects vectors by a scalar.
                let copy = if ty.rows() > 1 { "copy" } else { "" };
                format!("({copy}({}) ? {a} : {b})", self.expression(Scalar::Bool, depth))
            }
            1 => {
                let [a, b] = self.operands(ty, depth);
                format!("mix({a}, {b}, {})", self.expression(ty.with_scalar(Scalar::Bool), depth))
            }
            2 if ty.rows() > 1 && self.rng.bool() => {
                let (part, index) =
                    (self.expression(ty.scalar(), depth), self.expression(Scalar::U32, depth));
                format!("insert({}, {part}, {index} % {}u)", self.expression(ty, depth), ty.rows())
            }
            2 | 3 if ty.rows() > 1 => self.construct(ty, |this| this.expression(ty.scalar(), depth)),
            2 => {
                let index = self.expression(Scalar::U32, depth);
                format!("extract({}, {index} % {}u)", self.expression(wide, depth), wide.rows())
            }
            _ => {
                // glslang writes an invalid OpSpecConstantOp on one component of a specialization constant.
                let copy = if ty.rows() == 1 { "copy" } else { "" };
                format!("{copy}({}).{}", self.expression(wide, depth), self.swizzle(wide.rows(), ty.rows()))
            }
        }
    }

    fn conversion(&mut self, ty: Type, depth: u32) -> String {
        let (t, to, from) = (name(ty), ty.scalar(), self.scalar());
        let (x, f) = (self.expression(ty.with_scalar(from), depth), name(ty.with_scalar(from)));
        match (from.is_float(), to.is_float()) {
            (true, false) if to.is_integer() && !to.is_signed() => format!("{t}(abs({x}))"),
            // lavapipe has rounded f64 to f16 twice, so the program spells both steps out.
            (true, true) if to == Scalar::F16 => {
                self.limited(ty, format!("{t}({}({x}))", name(ty.with_scalar(Scalar::F32))))
            }
            (true, true) => self.limited(ty, format!("{t}({x})")),
            (false, true) if from.is_integer() => format!("{t}({x} & {f}(63))"),
            _ => format!("{t}({x})"),
        }
    }

    fn operands<const N: usize>(&mut self, ty: Type, depth: u32) -> [String; N] {
        std::array::from_fn(|_| self.expression(ty, depth))
    }

    fn boolean(&mut self, ty: Type, depth: u32) -> String {
        let choice = self.rng.u32(..10);
        if choice < 6 {
            let compared = ty.with_scalar(self.number());
            let [a, b] = self.operands(compared, depth);
            let (operator, function) = self.pick(&[
                ("<", "lessThan"),
                ("<=", "lessThanEqual"),
                (">", "greaterThan"),
                (">=", "greaterThanEqual"),
                ("==", "equal"),
                ("!=", "notEqual"),
            ]);
            return if ty.rows() == 1 {
                format!("({a} {operator} {b})")
            } else {
                format!("{function}({a}, {b})")
            };
        }
        let [a, b] = self.operands(ty, depth);
        match (choice, ty.rows()) {
            (6, 1) => format!("({}{a})", self.pick(&["!", "!!"])),
            (7, 1) => {
                format!("{}({})", self.pick(&["any", "all"]), self.expression(vector(Scalar::Bool, 3), depth))
            }
            (_, 1) => format!("({a} {} {b})", self.pick(&["&&", "||", "^^"])),
            (6, _) => format!("not({a})"),
            (7, _) => format!("not(not({a}))"),
            _ => format!("{}({a}, {b})", self.pick(&["equal", "notEqual"])),
        }
    }

    /// Min, max and clamp, of every family.
    fn bounded(&mut self, ty: Type, depth: u32) -> String {
        let n = if ty.scalar().is_float() && self.rng.bool() { "n" } else { "" };
        let [x, y, z] = self.operands(ty, depth);
        let (t, middle) = (name(ty), self.literal(ty));
        match self.rng.u32(..6) {
            0 => format!("{n}min({x}, {y})"),
            1 => format!("{n}max({x}, {y})"),
            2 => format!("{n}clamp({x}, {t}(0), {t}(1))"),
            3 => format!("{n}clamp({n}clamp({x}, {t}(1), {t}(9)), {t}(1), {t}({}))", self.pick(&[9, 9, 5])),
            4 => format!("{n}clamp({x}, min({y}, {middle}), {middle})"),
            _ => format!("{n}clamp({x}, min({y}, {middle}), max({z}, {middle}))"),
        }
    }

    /// Brings any finite float back in range. Adding 3 absorbs a subnormal, flushed or not.
    fn limited(&mut self, ty: Type, x: String) -> String {
        let (t, clamp) = (name(ty), self.pick(&["clamp", "nclamp"]));
        format!("{clamp}(({x} + {t}(3)) - {t}(3), {t}(-{FLOAT_LIMIT}), {t}({FLOAT_LIMIT}))")
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let (t, [x, y]) = (name(ty), self.operands(ty, depth));
        match self.rng.u32(..12) {
            0..3 => {
                let sum = format!("{x} {} {y}", self.pick(&["+", "-"]));
                format!("clamp({sum}, {t}(-{FLOAT_LIMIT}), {t}({FLOAT_LIMIT}))")
            }
            3 | 4 => self.limited(ty, format!("{x} * {y}")),
            5 => {
                let factor = self.expression(ty.scalar(), depth);
                self.limited(ty, format!("{x} * {factor}"))
            }
            6 => format!("(-{x})"),
            7 => format!("(-(-{x}))"),
            8 => format!("({x} * {t}({}))", self.pick(&[1, 1, -1, 0])),
            9 => format!("({x} {} {t}(0))", self.pick(&["+", "-"])),
            10 => format!("step({x}, {y})"),
            _ => format!(
                "{}({x})",
                self.pick(&["abs", "floor", "ceil", "trunc", "roundEven", "sign", "fract"])
            ),
        }
    }

    fn integer(&mut self, ty: Type, depth: u32) -> String {
        let (t, scalar, [x, y]) = (name(ty), ty.scalar(), self.operands(ty, depth));
        let divisor = match self.rng.bool() {
            _ if !scalar.is_signed() => format!("({y} | {t}({}))", self.pick(&[1, 2])),
            true => format!("(({y} & {t}(15)) + {t}(1))"),
            false => format!("({t}(-2) - ({y} & {t}(15)))"),
        };
        match self.rng.u32(..17) {
            0..4 => format!("({x} {} {y})", self.pick(&["+", "-", "*", "&", "|", "^"])),
            4 => format!("({x} {} ({y} & {t}({})))", self.pick(&["<<", ">>"]), scalar.width() - 1),
            5 => format!("({x} {} {divisor})", self.pick(&["/", "%"])),
            6 | 7 if scalar.is_signed() => format!("srem({x}, {divisor})"),
            6 => format!("srem({x}, ({y} & {t}(15)) + {t}(1))"),
            7..10 => format!("({}{x})", self.pick(&["-", "~"])),
            10 => format!("({}({}{x}))", self.pick(&["-", "~"]), self.pick(&["-", "~"])),
            11 | 12 => {
                let twin = self.expression(ty.with_scalar(other_sign(scalar)), depth);
                format!("{}_to_twin({twin})", self.pick(&["not", "not", "negate"]))
            }
            13 => {
                let identities =
                    ["+ 0", "- 0", "* 0", "* 1", "* -1", "/ 1", "% 1", "& 0", "& -1", "| 0", "| -1"];
                let more = ["^ 0", "^ -1", "<< 0", ">> 0"];
                let (operator, value) =
                    self.pick(&[&identities[..], &more].concat()).split_once(' ').unwrap();
                match self.rng.bool() && !["/", "%", "<<", ">>"].contains(&operator) {
                    true => format!("({t}({value}) {operator} {x})"),
                    false => format!("({x} {operator} {t}({value}))"),
                }
            }
            14 => format!("({x} {} {x})", self.pick(&["-", "^", "&", "|"])),
            15 if scalar.is_signed() => format!("{}({x})", self.pick(&["abs", "sign"])),
            _ if scalar.width() != 32 => format!("({x} + {y})"),
            _ => {
                let offset = self.rng.u32(..32);
                let field = format!("{offset}, {}", self.rng.u32(..=32 - offset));
                match self.rng.u32(..3) {
                    0 => format!("bitfieldExtract({x}, {field})"),
                    1 => format!("bitfieldInsert({x}, {y}, {field})"),
                    _ => format!(
                        "{t}({}({x}))",
                        self.pick(&["bitCount", "findLSB", "findMSB", "bitfieldReverse"])
                    ),
                }
            }
        }
    }
}
