//! Random float programs, whose outputs Vulkan only bounds. Each can also be written as a driver may rearrange it.

use std::fmt::Write;

use fastrand::Rng;

/// The invocations of a program, which are one workgroup.
pub const INVOCATIONS: usize = 32;
const INPUTS: usize = 5;
pub const OUTPUTS: usize = 8;

/// How all programs of a shader declare their floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Precise,
    Mediump,
    Half,
    /// With `RoundingModeRTE` and `SignedZeroInfNanPreserve`.
    Preserving,
}

struct Writer {
    /// Decides the program.
    rng: Rng,
    /// Decides how it is rearranged, if it is.
    variant: Option<Rng>,
    values: Vec<String>,
    text: String,
    style: Style,
}

impl Writer {
    fn rearranges(&mut self) -> bool {
        self.variant.as_mut().is_some_and(Rng::bool)
    }

    fn constant(&mut self) -> String {
        let any = (self.rng.f32() - 0.4) * 6.0;
        format!("constant(T({:?}))", self.rng.choice([0.5, 1.0, 2.0, -1.0, 0.1, 3.0, any, any, any]).unwrap())
    }

    fn leaf(&mut self) -> String {
        if self.rng.u8(..5) == 0 { self.constant() } else { self.rng.choice(&self.values).unwrap().clone() }
    }

    /// From left to right, or in a random order and grouping.
    fn chain(&mut self, mut terms: Vec<String>, operator: char) -> String {
        while terms.len() > 1 {
            let [a, b] =
                [0, 1].map(|_| terms.remove(self.variant.as_mut().map_or(0, |rng| rng.usize(..terms.len()))));
            terms.insert(0, format!("({a} {operator} {b})"));
        }
        terms.remove(0)
    }

    fn several(&mut self, count: usize, depth: u32) -> Vec<String> {
        (0..count).map(|_| self.expression(depth)).collect()
    }

    fn vector(&mut self) -> String {
        format!("V({})", self.several(3, 0).join(", "))
    }

    fn condition(&mut self, depth: u32) -> String {
        let (a, b) = (self.expression(depth), self.expression(depth));
        let comparison =
            format!("({a} {} {b})", self.rng.choice(["<", ">", "<=", ">=", "==", "!="]).unwrap());
        if self.rng.u8(..4) == 0 { format!("({comparison} && {})", self.condition(0)) } else { comparison }
    }

    fn expression(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u8(..8) > 0) else { return self.leaf() };
        let (a, b, count) = (self.expression(depth), self.expression(depth), self.rng.usize(..3));
        let positive = format!("(abs({b}) + T(0.25))");
        match self.rng.u8(..24) {
            0..6 => {
                let terms = [vec![a, b], self.several(count, depth)].concat().into_iter();
                let terms = terms
                    .map(|term| if self.rng.u8(..3) == 0 { format!("-({term})") } else { term })
                    .collect();
                self.chain(terms, '+')
            }
            6 => format!("({a} - {b})"),
            7..11 => {
                let factors = [vec![a, b], self.several(count, 0)].concat();
                self.chain(factors, '*')
            }
            11 | 12 => {
                let divisor = if self.rng.bool() { b } else { positive };
                if self.rearranges() {
                    format!("({a} * (T(1) / {divisor}))")
                } else {
                    format!("({a} / {divisor})")
                }
            }
            13 | 14 => match (self.leaf(), self.rng.bool() | self.rearranges()) {
                (c, true) => format!("fma({a}, {b}, {c})"),
                (c, false) => format!("({a} * {b} + {c})"),
            },
            15 => format!("({} ? {a} : {b})", self.condition(depth)),
            16 => format!("{}({a}, {b})", self.rng.choice(["min", "max", "step"]).unwrap()),
            17 => format!(
                "{}({a})",
                self.rng.choice(["abs", "floor", "fract", "sign", "trunc", "roundEven", "atan"]).unwrap()
            ),
            18 => format!("{}({positive})", self.rng.choice(["sqrt", "inversesqrt", "log", "log2"]).unwrap()),
            19 => {
                let function = self.rng.choice(["exp", "exp2", "sin", "cos", "tanh", "sinh"]).unwrap();
                if self.rng.u8(..4) == 0 {
                    format!("{function}({a})")
                } else {
                    format!("{function}(clamp({a}, T(-3), T(3)))")
                }
            }
            20 => match self.rng.u8(..5) {
                0 => format!("mix({a}, {b}, {})", self.leaf()),
                1 => format!("smoothstep(T(-1), T(2), {a})"),
                2 => format!("pow({positive}, clamp({a}, T(-2), T(2)))"),
                3 => format!("atan({a}, {positive})"),
                _ => format!("mod({a}, T(1.5))"),
            },
            21 => {
                let [u, v, w] = [(); 3].map(|()| self.vector());
                match self.rng.u8(..6) {
                    0 => format!("length({u})"),
                    1 => format!("normalize({u}).y"),
                    2 => format!("cross({u}, {v}).z"),
                    3 => format!("(M({u}, {v}, {w}) * {v} + {w} * {a}).y"),
                    _ => self.chain(vec![format!("dot({u}, {v})"), a], '+'),
                }
            }
            // The call makes it mediump, so that a quotient and its rearranged form have one precision.
            22 => format!("constant(T(whole({a}){}))", self.rng.choice(["", " + 1", " & 3"]).unwrap()),
            _ => format!("T(unpackHalf2x16(packHalf2x16(vec2({a}, 1))).x)"),
        }
    }

    fn statement(&mut self, name: &str) {
        let [a, b, c] = [2, 1, 1].map(|depth| self.expression(depth));
        let (trips, is_reversed) = (self.rng.u32(2..40), self.rearranges());
        let k = if is_reversed { format!("({trips} - 1 - k)") } else { "k".to_owned() };
        let text = match self.rng.u8(..20) {
            0 | 1 => format!(
                "if {} {name} = {a}; else {{ {name} = {b}; if {} {name} *= {c}; }}",
                self.condition(1),
                self.condition(0)
            ),
            2 | 3 => {
                format!("{name} = {b}; for (int k = 0; k < {trips}; k++) {name} += {c} * T(inputs[{k}]);")
            }
            4 => format!(
                "{name} = {b}; for (int k = 0; k < {trips} % 5; k++) {name} = {name} * {c} + {};",
                self.constant()
            ),
            5 => format!(
                "{name} = {b}; for (int k = 0; k < 60 && abs({name}) > T(0.125); k++) {name} *= T(0.5);"
            ),
            6 => format!(
                "{{ T all[4] = T[]({a}, {b}, {c}, T(1)); all[lane & 3] += {c}; {name} = all[whole({b}) & 3]; }}"
            ),
            7 => {
                let sum = match is_reversed {
                    true => format!(
                        "{name} = T(0); for (int k = {INVOCATIONS} - 1; k >= 0; k--) {name} += partial[k];"
                    ),
                    false => format!(
                        "for (int n = {INVOCATIONS} / 2; n > 0; n /= 2) {{ if (lane < n) partial[lane] += partial[lane + n]; \
                         barrier(); }} {name} = partial[0];"
                    ),
                };
                format!("partial[lane] = limited({b}); barrier(); {sum} barrier();")
            }
            8 => {
                let operation =
                    self.rng.choice(["Add", "Add", "InclusiveAdd", "ExclusiveAdd", "Mul", "Max"]).unwrap();
                format!("{name} = T(subgroup{operation}(float(limited({b})))) + {c};")
            }
            9 => format!("{name} = T(subgroupShuffleXor(float({a}), 1u)) - {b};"),
            _ => format!("{name} = {a};"),
        };
        let qualifier = if self.style == Style::Precise { "precise " } else { "" };
        writeln!(self.text, "  {qualifier}T {name}; {text}").unwrap();
    }
}

/// A shader whose workgroups each run one of the programs. With `variant`, a driver's rearrangement of it.
pub fn source(seeds: &[u32], style: Style, variant: Option<u64>) -> String {
    let types = match style {
        Style::Half => "#define T float16_t\n#define V f16vec3\n#define M f16mat3",
        _ => "#define T float\n#define V vec3\n#define M mat3",
    };
    let (version, modes) = match style {
        Style::Mediump => ("320 es", "precision mediump float; precision highp int;"),
        Style::Preserving => (
            "460",
            "spirv_execution_mode(capabilities = [4467, 4466], 4462, 32); spirv_execution_mode(4461, 32);",
        ),
        _ => ("460", ""),
    };
    let extensions = [
        "EXT_shader_explicit_arithmetic_types_float16",
        "EXT_spirv_intrinsics",
        "KHR_shader_subgroup_arithmetic",
        "KHR_shader_subgroup_shuffle",
    ];
    let extensions = String::from_iter(extensions.map(|name| format!("#extension GL_{name} : enable\n")));
    let mut text = format!(
        "#version {version}\n{extensions}{types}\n{modes}
layout(local_size_x = {INVOCATIONS}) in;
layout(binding = 0) readonly buffer Inputs {{ highp float inputs[]; }};
layout(binding = 1) writeonly buffer Outputs {{ highp float outputs[]; }};
shared T partial[{INVOCATIONS}];
T constant(T x) {{ return x; }} // Otherwise glslang would fold some orders of a sum and not others.
int whole(T x) {{ return int(x > T(-100) && x < T(100) ? x : T(0)); }}
T limited(T x) {{ if (abs(x) < T(50)) return x; return T(1); }}\n"
    );
    for &seed in seeds {
        let values = Vec::from_iter((0..INPUTS).map(|input| format!("x{input}")));
        writeln!(text, "void p{seed}(int lane, int first) {{").unwrap();
        for (input, name) in values.iter().enumerate() {
            writeln!(text, "  T {name} = T(inputs[{input} * {INVOCATIONS} + lane]);").unwrap();
        }
        let variant = variant.map(|variant| Rng::with_seed(variant << 32 | u64::from(seed)));
        let mut writer = Writer { rng: Rng::with_seed(seed.into()), variant, values, text, style };
        for output in 0..OUTPUTS {
            let name = format!("y{output}");
            writer.statement(&name);
            writeln!(writer.text, "  outputs[first + {output} * {INVOCATIONS}] = float({name});").unwrap();
            writer.values.push(name);
        }
        text = writer.text + "}\n";
    }
    text += &format!(
        "void main() {{\n  int lane = int(gl_LocalInvocationIndex), first = int(gl_WorkGroupID.x) * {OUTPUTS} * {INVOCATIONS} + lane;\n"
    );
    for (group, seed) in seeds.iter().enumerate() {
        writeln!(text, "  if (gl_WorkGroupID.x == {group}u) p{seed}(lane, first);").unwrap();
    }
    text + "}\n"
}

/// Most are ordinary. The last invocations get round numbers that tie, and then extremes.
pub fn inputs(seed: u32) -> Vec<f32> {
    let mut rng = Rng::with_seed(seed.into());
    let extremes = [0.0, -0.0, 1e-40, -3e-38, 1e-20, 1e20, 3e38, 6e-5, 60000.0, f32::INFINITY, f32::NAN];
    let mut value = |at: usize| match at % INVOCATIONS {
        22..28 => rng.i32(-4..8) as f32 / 2.0,
        28.. if at > 2 * INVOCATIONS && rng.bool() => rng.choice(extremes).unwrap(),
        _ => (rng.f32() - 0.45) * 5.0,
    };
    (0..INPUTS * INVOCATIONS).map(&mut value).collect()
}
