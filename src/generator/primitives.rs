//! Prints each primitive's scalar form, its kernel, and the dispatch to kernels.

use super::rust::{camel_case, dispatch_arms, generics, list, type_name};
use super::table::{Primitive, Table};

pub fn print(table: &Table) -> String {
    let (mut entry_points, mut arms) = (String::new(), String::new());
    for Primitive { name, signature, .. } in &table.primitives {
        let variables = signature.variables();
        let operands = signature.names.iter().zip(&signature.operands);
        entry_points += &format!(
            "entry_points!({name}, {name}_kernel, <{}>({}){} -> {});\n",
            generics(&variables),
            list(operands.map(|(name, pattern)| format!("{name}: {}", type_name(pattern.kind)))),
            (signature.operands.len()..3).map(|index| format!(" unused _{index}")).collect::<String>(),
            type_name(signature.results[0].kind),
        );
        arms += &dispatch_arms(
            &format!("Self::{}", camel_case(name)),
            &variables,
            &format!("{name}_kernel"),
            "identity",
        );
    }
    let variants = list(table.primitives.iter().map(|primitive| camel_case(&primitive.name)));
    let count = table.primitives.len();
    let rounded = table.primitives.iter().filter(|primitive| primitive.rounds).count();
    format!(
        r#"{entry_points}
/// A lane function. Those that round come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {{ {variants} }}

impl Primitive {{
    pub const ALL: [Self; {count}] = {{
        use Primitive::*;
        [{variants}]
    }};

    /// Whether its result depends on the rounding direction.
    pub fn rounds(self) -> bool {{
        (self as usize) < {rounded}
    }}

    /// Its kernel, for signless `types` in the order of its type variables.
    pub fn kernel(self, types: [Scalar; 3]) -> Kernel {{
      match (self, types) {{
{arms}        _ => unreachable!("formulas are checked"),
      }}
    }}
}}
"#
    )
}
