//! Functions, their parameters and calls, and the struct that they pass around.

use floatfold::number::{Scalar, Type};

use super::glsl::name;
use super::program::Generator;

/// The type of a variable, a parameter or a result.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Value(Type),
    /// The program's struct: `{ A head; struct { B items[2]; } rest; }`.
    Struct,
}

#[derive(Clone)]
pub struct Function {
    name: String,
    /// Each with its qualifier.
    parameters: Vec<(&'static str, Shape)>,
    /// `None` stands for `void`.
    result: Option<Shape>,
    /// Whether it sees nothing but its parameters.
    is_pure: bool,
}

impl Generator {
    pub fn shape_name(&self, shape: Shape) -> String {
        match shape {
            Shape::Value(ty) => name(ty),
            Shape::Struct => format!("S{}", self.seed),
        }
    }

    fn shape(&mut self) -> Shape {
        if self.rng.u32(..4) == 0 { Shape::Struct } else { Shape::Value(self.ty()) }
    }

    pub fn declare_struct(&mut self) {
        self.members = [self.ty(), self.ty()];
        let (seed, [a, b]) = (self.seed, self.members.map(name));
        self.globals.push(format!(
            "struct R{seed} {{ {b} items[2]; }}; struct S{seed} {{ {a} head; R{seed} rest; }};"
        ));
    }

    pub fn add_variable(&mut self, variable: &str, shape: Shape, is_writable: bool) {
        let Shape::Value(ty) = shape else {
            let ([a, b], index) = (self.members, self.index());
            self.add_place(&format!("{variable}.head"), a, is_writable);
            return self.add_place(&format!("{variable}.rest.items[{index} & 1u]"), b, is_writable);
        };
        self.add_place(variable, ty, is_writable);
    }

    /// A whole variable, or a member or an element.
    fn variable(&mut self, shape: Shape, is_written: bool) -> Option<String> {
        let place = self.place(|place| {
            let fits =
                shape == Shape::Value(place.ty) || shape == Shape::Struct && place.text.ends_with(".head");
            fits && (place.is_writable || !is_written)
        })?;
        Some(if shape == Shape::Struct { place.text.replace(".head", "") } else { place.text })
    }

    /// A struct from a value for each of its three parts.
    pub fn new_struct(&mut self, mut part: impl FnMut(&mut Self, Type) -> String) -> String {
        let (seed, [a, b]) = (self.seed, self.members);
        let [head, first, second] = [a, b, b].map(|ty| part(self, ty));
        format!("S{seed}({head}, R{seed}({}[2]({first}, {second})))", name(b))
    }

    pub fn value(&mut self, shape: Shape, depth: u32) -> String {
        let found = match (shape, self.rng.u32(..6)) {
            (Shape::Value(ty), _) => return self.expression(ty, depth),
            (_, 0 | 1) => self.variable(shape, false),
            (_, 2) if depth > 0 => self.call(shape, depth - 1),
            (_, 3) if depth > 0 => {
                let [a, b] = [(); 2].map(|()| self.value(shape, 0));
                Some(format!("(copy({}) ? {a} : {b})", self.expression(Scalar::Bool, 0)))
            }
            _ => None,
        };
        found.unwrap_or_else(|| self.new_struct(|this, ty| this.expression(ty, 0)))
    }

    pub fn assign_struct(&mut self) {
        let value = self.value(Shape::Struct, 1);
        match self.variable(Shape::Struct, true) {
            Some(variable) => self.lines.push(format!("{variable} = {value};")),
            None => self.declare(Shape::Struct, &value),
        }
    }

    fn declare(&mut self, shape: Shape, value: &str) {
        let variable = self.fresh("v");
        self.lines.push(format!("{} {variable} = {value};", self.shape_name(shape)));
        self.add_variable(&variable, shape, true);
    }

    pub fn function(&mut self) {
        let (outer, is_pure) = (self.places.clone(), self.rng.u32(..3) == 0);
        (self.is_pure, self.is_silent) = (is_pure, is_pure || self.rng.bool());
        self.places.retain(|_| !is_pure);
        let (first, mut parameters, mut start) = (self.places.len(), Vec::new(), String::new());
        let mut list = Vec::from_iter((!is_pure).then(|| "uvec2 given".to_owned()));
        for _ in 0..self.rng.u32(1..=3) {
            let (qualifier, shape) = (self.pick(&["in", "in", "const", "inout", "out"]), self.shape());
            let parameter = self.fresh("x");
            list.push(format!("{qualifier} {} {parameter}", self.shape_name(shape)));
            if qualifier == "out" {
                start += &format!(" {parameter} = {};", self.value(shape, 0));
            }
            self.add_variable(&parameter, shape, qualifier != "const");
            parameters.push((qualifier, shape));
        }
        let may_be_void = !is_pure || parameters.iter().any(|parameter| parameter.0.ends_with("out"));
        let result = (!may_be_void || self.rng.u32(..4) > 0).then(|| self.shape());
        let function = Function { name: self.fresh("f"), parameters, result, is_pure };
        let result_name = result.map_or("void".into(), |shape| self.shape_name(shape));
        self.lines.push(format!("{result_name} {}({}) {{{start}", function.name, list.join(", ")));
        let statements = self.rng.u32(1..=2);
        let depth = if statements == 1 { self.rng.u32(1..=2) } else { 1 };
        self.body(result, first, statements, depth);
        self.functions.push(function);
        (self.places, self.is_pure, self.is_silent) = (outer, false, false);
    }

    fn callable(&mut self, fits: impl Fn(&Function) -> bool) -> Option<Function> {
        let fitting =
            self.functions.iter().filter(|function| fits(function) && (function.is_pure || !self.is_pure));
        self.rng.choice(Vec::from_iter(fitting)).cloned()
    }

    /// Gives `None` if there is no variable for a parameter to write to.
    fn call_of(&mut self, function: &Function, depth: u32) -> Option<String> {
        let mut arguments = Vec::from_iter((!function.is_pure).then(|| "given".to_owned()));
        for &(qualifier, shape) in &function.parameters {
            let is_written = qualifier.ends_with("out");
            arguments.push(if is_written { self.variable(shape, true)? } else { self.value(shape, depth) });
        }
        Some(format!("{}({})", function.name, arguments.join(", ")))
    }

    pub fn call(&mut self, result: Shape, depth: u32) -> Option<String> {
        let function = self.callable(|function| function.result == Some(result))?;
        self.call_of(&function, depth)
    }

    pub fn call_statement(&mut self) {
        let Some(function) = self.callable(|_| true) else { return self.assignment() };
        for &(qualifier, shape) in &function.parameters {
            if qualifier.ends_with("out") && self.variable(shape, true).is_none() {
                let value = self.value(shape, 0);
                self.declare(shape, &value);
            }
        }
        let depth = self.rng.u32(..2);
        let call = self.call_of(&function, depth).expect("the variables have been declared");
        match function.result.filter(|_| self.rng.u32(..5) > 0) {
            Some(shape) => self.declare(shape, &call),
            None => self.lines.push(format!("{call};")),
        }
    }
}
