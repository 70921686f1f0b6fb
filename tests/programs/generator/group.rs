//! Statements through which invocations see each other, without races.
//!
//! Barriers stand only where all of a workgroup arrives. Subgroup operations also stand in divergent code,
//! which maximal reconvergence defines, but not in a switch or a callee, since a switch may split its cases.

use floatfold::number::Scalar;

use super::glsl::name;
use super::pack::LANES;
use super::program::{Generator, Place};

const OWN: &str = "gl_LocalInvocationIndex";

impl Generator {
    /// Declares a shared array with an element for each invocation. Gives the statement that sets it.
    pub fn share(&mut self) -> String {
        let (array, ty) = (format!("w{}", self.seed), self.scalar());
        self.globals.push(format!("shared {} {array}[{LANES}];", name(ty)));
        let value = self.expression(ty, 0);
        self.add_place(&format!("{array}[{OWN}]"), ty, true);
        format!(" {array}[{OWN}] = {value};")
    }

    /// A statement with barriers, for code that is not divergent.
    pub fn exchange(&mut self) {
        let own = self.places.iter().find(|place| place.text.contains(OWN)).cloned();
        let Place { text: own, ty, .. } = own.expect("the program has a shared array");
        let (variable, shared, t) = (self.fresh("v"), self.fresh("s"), name(ty));
        let (value, next) =
            (self.expression(ty, 1), own.replace(OWN, &format!("({OWN} + 1u) % gl_WorkGroupSize.x")));
        let statements = match self.rng.u32(..5) {
            0 => format!("{t} {variable} = {own}; barrier(); {variable} = {next}; barrier();"),
            1 => {
                let (hint, trips) = (self.loop_hint(), self.rng.u32(..4));
                let turn = format!("{own} = {variable}; barrier(); {variable} = {next}; barrier();");
                format!("{t} {variable} = {value}; {hint}for (int i = 0; i < {trips}; i++) {{ {turn} }}")
            }
            2 => {
                let (part, operation) = (self.expression(Scalar::U32, 0), self.pick(&["Add", "Xor", "Max"]));
                self.globals.push(format!("shared uint {shared};"));
                let total =
                    format!("barrier(); atomic{operation}({shared}, {part}); barrier(); emit({shared});");
                format!("{t} {variable} = {value}; if ({OWN} == 0u) {shared} = 5u; {total}")
            }
            choice => {
                // Half of these stores are never read.
                let read = if choice == 3 { format!("{variable} = {shared};") } else { String::new() };
                self.globals.push(format!("shared {t} {shared};"));
                format!("{t} {variable} = {value}; if ({OWN} == 1u) {shared} = {variable}; barrier(); {read}")
            }
        };
        self.lines.push(statements);
        self.add_place(&variable, ty, true);
    }

    pub fn subgroup_operation(&mut self) {
        let (ty, variable) = (self.pick(&[Scalar::I32, Scalar::Bool]), self.fresh("v"));
        let x = self.expression(ty, 0);
        let value = match (ty, self.rng.u32(..4)) {
            (_, 0) => format!("subgroupBroadcastFirst({x})"),
            (Scalar::Bool, 1) => format!("(subgroupElect() ^^ {x})"),
            (Scalar::Bool, _) => format!("subgroup{}({x})", self.pick(&["Any", "All", "AllEqual", "Xor"])),
            (_, 1) => format!("int(subgroupBallot({}).x)", self.expression(Scalar::Bool, 0)),
            _ => format!("subgroup{}({x})", self.pick(&["Add", "InclusiveAdd", "ExclusiveXor", "Min", "Or"])),
        };
        self.lines.push(format!("{} {variable} = {value};", name(ty)));
        self.add_place(&variable, ty, true);
    }
}
