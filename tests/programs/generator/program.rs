//! Random programs in GLSL: their declarations and statements.
//!
//! Each line is a whole statement, or opens or closes a block. Deleting a statement or a block
//! either breaks the compilation or leaves a defined program that ends, which `reduce` relies on.

use fastrand::Rng;
use floatfold::number::{Scalar, Type};

use super::functions::{Function, Shape};
use super::glsl::{self, Literal, name, vector};

/// The most specialization constants in one program.
const SPEC_CONSTANTS: u32 = 8;

/// What a program may do besides computing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Independent,
    /// Share memory with its workgroup, and values with its subgroup.
    Cooperative,
    /// Discard its fragment.
    Fragment,
}

/// A function `uint p<seed>(uvec2 given)`, with what it needs before it.
#[derive(Clone)]
pub struct Program {
    pub seed: u32,
    pub lines: Vec<String>,
    pub spec_constants: Vec<SpecConstant>,
}

#[derive(Clone)]
pub struct SpecConstant {
    pub id: u32,
    pub ty: Scalar,
    /// The value that it is specialised to, unless it keeps its default.
    pub value: Option<Literal>,
}

/// A variable, or a member or element of one.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
    pub is_writable: bool,
}

pub struct Generator {
    pub rng: Rng,
    pub seed: u32,
    /// Inside a loop or a function that reads no input and has no side effect, which the folder can run.
    pub is_pure: bool,
    /// Inside a function that adds nothing to the trace itself.
    pub is_silent: bool,
    pub functions: Vec<Function>,
    /// The types in the program's struct.
    pub members: [Type; 2],
    /// The constant tables, with the types of their elements.
    pub tables: Vec<(String, Type)>,
    pub globals: Vec<String>,
    pub lines: Vec<String>,
    pub places: Vec<Place>,
    kind: Kind,
    /// Whether it is defined which invocations of a subgroup run the next statement together.
    is_tangle_known: bool,
    /// Whether some invocations of a workgroup may have returned.
    has_returned: bool,
    scalars: Vec<Scalar>,
    length: usize,
    spec_constants: Vec<SpecConstant>,
    names: u32,
    loops: u32,
    result: Option<Shape>,
}

impl Program {
    pub fn random(seed: u32, kind: Kind) -> Self {
        let mut rng = Rng::with_seed(seed.into());
        let mut generator = Generator {
            // Few types in each program, so that its variables meet.
            scalars: vec![Scalar::Bool, Scalar::I32, Scalar::F32, rng.choice(glsl::scalars()).unwrap()],
            length: rng.usize(2..=4),
            rng,
            seed,
            kind,
            is_pure: false,
            is_silent: false,
            is_tangle_known: false,
            has_returned: false,
            functions: Vec::new(),
            members: [Scalar::I32.into(); 2],
            tables: Vec::new(),
            globals: Vec::new(),
            lines: Vec::new(),
            spec_constants: Vec::new(),
            places: Vec::new(),
            names: 0,
            loops: 0,
            result: None,
        };
        generator.program();
        let lines = [generator.globals, generator.lines].concat();
        Self { seed, lines, spec_constants: generator.spec_constants }
    }
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    pub fn scalar(&mut self) -> Scalar {
        *self.rng.choice(&self.scalars).unwrap()
    }

    pub fn number(&mut self) -> Scalar {
        self.rng.choice(&self.scalars[1..]).copied().filter(|&ty| ty != Scalar::Bool).unwrap_or(Scalar::U32)
    }

    pub fn ty(&mut self) -> Type {
        let scalar = if self.rng.bool() { self.scalar() } else { self.number() };
        vector(scalar, if self.rng.u32(..3) == 0 { self.length } else { 1 })
    }

    pub fn place(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<_> = self.places.iter().filter(|place| fits(place)).collect();
        self.rng.choice(fitting).cloned()
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}_{}", self.seed, self.names)
    }

    pub fn add_place(&mut self, text: &str, ty: impl Into<Type>, is_writable: bool) {
        self.places.push(Place { text: text.into(), ty: ty.into(), is_writable });
    }

    /// The name of a new or earlier specialization constant, or a literal once there are enough.
    pub fn spec_constant(&mut self, ty: Scalar) -> String {
        if let Some(earlier) = self.spec_constants.iter().find(|earlier| earlier.ty == ty && self.rng.bool())
        {
            return format!("k{}", earlier.id);
        }
        let [default, value] = [(); 2].map(|()| Literal::random(ty, &mut self.rng));
        self.new_spec_constant(default, value)
    }

    fn new_spec_constant(&mut self, default: Literal, value: Literal) -> String {
        let count = self.spec_constants.len() as u32;
        if count == SPEC_CONSTANTS {
            return default.glsl;
        }
        let (id, ty) = (1 + self.seed * SPEC_CONSTANTS + count, default.ty);
        self.globals.push(format!("layout(constant_id = {id}) const {} k{id} = {};", name(ty), default.glsl));
        self.spec_constants.push(SpecConstant { id, ty, value: self.rng.bool().then_some(value) });
        format!("k{id}")
    }

    /// An index, which is known in pure code.
    pub fn index(&mut self) -> &'static str {
        if self.is_pure { "1u" } else { self.pick(&["given.x", "1u"]) }
    }

    fn program(&mut self) {
        self.declare_struct();
        (0..self.rng.u32(..3)).for_each(|_| self.global());
        let start = if self.kind == Kind::Cooperative { self.share() } else { String::new() };
        (0..self.rng.u32(..3)).for_each(|_| self.function());
        self.lines.push(format!("uint p{}(uvec2 given) {{{start}", self.seed));
        (self.is_tangle_known, self.has_returned) = (self.kind == Kind::Cooperative, false);
        self.declaration();
        self.call_statement();
        self.body(Some(Shape::Value(Scalar::U32.into())), 0, 3, 2);
    }

    /// The rest of a function, which ends by adding the places from `first` on to the trace.
    pub fn body(&mut self, result: Option<Shape>, first: usize, statements: u32, depth: u32) {
        self.result = result;
        for _ in 0..statements {
            self.statement(depth);
            if self.is_tangle_known && !self.has_returned && self.rng.u32(..3) == 0 {
                self.exchange();
            }
        }
        self.emit_from(first);
        // On one line with the brace, so that it is never deleted.
        let leave = self.leave();
        self.lines.push(format!("{leave}; }}"));
    }

    fn leave(&mut self) -> String {
        self.has_returned = true;
        self.result.map_or("return".into(), |result| format!("return {}", self.value(result, 1)))
    }

    fn emit_from(&mut self, first: usize) {
        let places = self.places[first..].iter().filter(|_| !self.is_pure && !self.is_silent);
        self.lines.extend(places.map(|place| format!("emit({});", place.text)));
    }

    fn block(&mut self, open: String, close: &str, depth: u32) {
        let outer = self.places.len();
        self.lines.push(open);
        (0..self.rng.u32(1..=2)).for_each(|_| self.statement(depth));
        self.emit_from(outer);
        if self.rng.u32(..8) == 0 {
            let jump = self.jump();
            self.lines.push(format!("{jump};"));
        }
        self.lines.push(close.into());
        self.places.truncate(outer);
    }

    fn statement(&mut self, depth: u32) {
        match self.rng.u32(..if depth == 0 { 14 } else { 30 }) {
            0 | 1 => self.declaration(),
            2..5 if self.is_tangle_known && !self.is_pure => self.subgroup_operation(),
            2..8 => self.assignment(),
            8 => self.assign_struct(),
            9 | 10 => {
                let (condition, jump) = (self.expression(Scalar::Bool, 1), self.jump());
                self.lines.push(format!("if ({condition}) {jump};"));
            }
            11 => self.out_parameter(),
            12 | 13 => self.call_statement(),
            14..20 => {
                let hint = self.pick(&["", "", "", "", "[[flatten]] ", "[[branch]] "]);
                let condition = self.expression(Scalar::Bool, 1);
                self.block(format!("{hint}if ({condition}) {{"), "}", depth - 1);
                if self.rng.bool() {
                    self.block("else {".into(), "}", depth - 1);
                }
            }
            20..23 => self.switch(depth - 1),
            23..27 => self.repetition(depth - 1),
            _ => self.pure_loop(depth - 1),
        }
    }

    fn declaration(&mut self) {
        let (variable, ty) = (self.fresh("v"), self.ty());
        let (t, a, b) = (name(ty), self.expression(ty, 1), self.expression(ty, 0));
        let index = self.index();
        let (line, members) = match self.rng.u32(..10) {
            0 => {
                let (t, value) = (self.shape_name(Shape::Struct), self.value(Shape::Struct, 1));
                self.add_variable(&variable, Shape::Struct, true);
                (format!("{t} {variable} = {value};"), Vec::new())
            }
            1 => {
                let line = format!("{t} {variable}[2] = {t}[2]({a}, {b});");
                (line, vec!["[0]".into(), format!("[{index} & 1u]")])
            }
            2 => {
                let [default, value] = [(); 2].map(|()| Literal::integer(Scalar::U32, self.rng.u64(1..4)));
                let length = format!("({} + 1u)", self.new_spec_constant(default, value));
                let fill = format!("for (uint i = 0u; i < {length}; i++) {variable}[i] = {b};");
                let line = format!("{t} {variable}[{length}]; {fill}");
                (line, vec!["[1]".into(), format!("[{index} % {length}]")])
            }
            3..6 => (format!("{t} {variable} = {};", self.literal(ty)), vec![String::new()]),
            _ => (format!("{t} {variable} = {a};"), vec![String::new()]),
        };
        self.lines.push(line);
        members.iter().for_each(|member| self.add_place(&format!("{variable}{member}"), ty, true));
    }

    pub fn assignment(&mut self) {
        let Some(Place { mut text, mut ty, .. }) = self.place(|place| place.is_writable) else {
            return self.declaration();
        };
        if ty.rows() > 1 && self.rng.bool() {
            let dynamic = format!("[{} & 1u]", self.expression(Scalar::U32, 0));
            let (part, length) = self.pick(&[(".x", 1), (".y", 1), (".yx", 2), (&dynamic, 1)]);
            (text, ty) = (text + part, vector(ty.scalar(), length));
        }
        let (t, value) = (name(ty), self.expression(ty, 2));
        let line = match self.rng.u32(..8) {
            // Division by zero or -1 in code that does not run.
            0 if ty.scalar().is_integer() && ty.rows() == 1 => {
                let operator = self.pick(&["/", "%"]);
                format!(
                    "{{ {t} dividend = {value}; if ({text} > {t}(0)) {text} = dividend {operator} {text}; }}"
                )
            }
            1..4 if ty.scalar().is_integer() => format!("{text} {}= {value};", self.pick(&["+", "^", "*"])),
            _ => format!("{text} = {value};"),
        };
        self.lines.push(line);
    }

    /// Instructions that give a second result, and a callee that changes its argument.
    fn out_parameter(&mut self) {
        let Some(Place { text, ty, .. }) = self.place(|place| place.is_writable) else {
            return self.declaration();
        };
        let (t, variable, value) = (name(ty), self.fresh("v"), self.expression(ty, 1));
        let line = match ty.scalar() {
            Scalar::F32 | Scalar::F64 => format!("{t} {variable} = modf({value}, {text});"),
            Scalar::U32 => format!("{t} {variable} = uaddCarry({value}, {text}, {text});"),
            Scalar::I32 if self.rng.bool() => {
                format!("{t} {variable}; imulExtended({value}, {text}, {variable}, {text});")
            }
            _ => {
                let swap = self.fresh("swap");
                let body = format!("{t} old = a; a = b; b = old;");
                self.globals.push(format!("void {swap}(inout {t} a, inout {t} b) {{ {body} }}"));
                format!("{t} {variable} = {value}; {swap}({variable}, {text});")
            }
        };
        self.lines.push(line);
        self.add_place(&variable, ty, true);
    }

    /// A statement that leaves its block, without the semicolon.
    fn jump(&mut self) -> String {
        match self.rng.u32(..4) {
            0 if self.loops > 0 => "break".into(),
            1 if self.loops > 0 => "continue".into(),
            // If the fragment lived on, its result would overwrite this.
            1 | 2 if self.kind == Kind::Fragment && !self.is_pure => {
                format!(
                    "{{ outputs[slot] = ~trace; {}; }}",
                    self.pick(&["discard", "terminateInvocation", "demote"])
                )
            }
            _ => self.leave(),
        }
    }

    pub fn loop_hint(&mut self) -> &'static str {
        self.pick(&["", "", "[[unroll]] ", "[[dont_unroll]] "])
    }

    fn switch(&mut self, depth: u32) {
        let selector = self.expression(Scalar::I32, 1);
        self.lines.push(format!("switch ({selector} % 4) {{"));
        let mut labels = ["case 0:", "case 1:", "case 2: case 3:", "default:"];
        self.rng.shuffle(&mut labels);
        let was_known = std::mem::take(&mut self.is_tangle_known);
        for label in &labels[..self.rng.usize(1..=3)] {
            let close = self.pick(&["break; }", "break; }", "}"]);
            self.block(format!("{label} {{"), close, depth);
        }
        self.is_tangle_known = was_known;
        self.lines.push("}".into());
    }

    fn repetition(&mut self, depth: u32) {
        let (n, outer) = (self.fresh("n"), self.places.len());
        let bound = match self.rng.bool() {
            true => self.rng.u32(..6).to_string(),
            false => format!("({} & 3)", self.expression(Scalar::I32, 0)),
        };
        let (condition, hint) = (self.expression(Scalar::Bool, 1), self.loop_hint());
        let (open, close, counter) = match self.rng.u32(..7) {
            0 | 1 => (format!("{hint}for (int {n} = 0; {n} < {bound}; {n}++) {{"), "}".into(), Scalar::I32),
            2 => (format!("int {n} = 0; {hint}do {{"), format!("}} while (++{n} < {bound});"), Scalar::I32),
            3 => (
                format!("int {n} = 0; {hint}while ({n}++ < {bound} && {condition}) {{"),
                "}".into(),
                Scalar::I32,
            ),
            4 => (
                format!("{hint}for (int {n} = 0; ; ) {{ if ({n}++ >= {bound}) break;"),
                "}".into(),
                Scalar::I32,
            ),
            // Branches and calls in the continuing part.
            5 => {
                let step = format!("{n} += {condition} ? 1 : 2");
                (format!("{hint}for (int {n} = 0; {n} < {bound}; {step}) {{"), "}".into(), Scalar::I32)
            }
            _ => {
                let step = self.pick(&["0.1", "0.3", "0.25"]);
                (format!("{hint}for (float {n} = 0.1; {n} < 0.8; {n} += {step}) {{"), "}".into(), Scalar::F32)
            }
        };
        // lavapipe takes minutes to compile a loop that breaks when its bare counter passes 2^31 - 1.
        self.add_place(&if counter == Scalar::I32 { format!("({n} & 7)") } else { n }, counter, false);
        self.loops += 1;
        self.block(open, &close, depth);
        self.loops -= 1;
        self.places.truncate(outer);
    }

    fn pure_loop(&mut self, depth: u32) {
        let outer = std::mem::take(&mut self.places);
        let was_pure = std::mem::replace(&mut self.is_pure, true);
        self.declaration();
        self.repetition(depth);
        self.is_pure = was_pure;
        self.places.splice(..0, outer);
    }
}
