//! Private variables: plain ones, tables, and those that a function fills when it is first called.

use floatfold::number::{Scalar, Type};

use super::functions::Shape;
use super::glsl::name;
use super::program::Generator;

impl Generator {
    fn table(&mut self, ty: Type) -> String {
        let items = [(); 4].map(|()| self.literal(ty));
        format!("{}[4]({})", name(ty), items.join(", "))
    }

    pub fn global(&mut self) {
        let (variable, ty, is_writable) = (self.fresh("g"), self.ty(), self.rng.u32(..3) > 0);
        let t = name(ty);
        let line = match self.rng.u32(..9) {
            0 => {
                self.add_variable(&variable, Shape::Struct, is_writable);
                format!("{} {variable} = {};", self.shape_name(Shape::Struct), self.new_struct(Self::literal))
            }
            1..4 => {
                let index = self.pick(&["given.x & 3u", "given.y & 3u", "2"]);
                self.add_place(&format!("{variable}[{index}]"), ty, is_writable);
                self.add_place(&format!("{variable}[1]"), ty, is_writable);
                let qualifier = if !is_writable && self.rng.bool() { "const " } else { "" };
                self.tables.extend((!qualifier.is_empty()).then(|| (variable.clone(), ty)));
                format!("{qualifier}{t} {variable}[4] = {};", self.table(ty))
            }
            4 => {
                let (index, table) = (self.pick(&["given.x & 3u", "3u"]), self.table(ty));
                let fill = match self.rng.bool() {
                    true => format!("{variable} = {table};"),
                    false => format!("for (uint i = 0u; i < 4u; i++) {variable}[i] = {table}[3u - i];"),
                };
                self.add_place(&format!("read_{variable}({index})"), ty, false);
                let body = format!(
                    "if (!has_{variable}) {{ {fill} has_{variable} = true; }} return {variable}[at];"
                );
                format!(
                    "bool has_{variable} = false; {t} {variable}[4]; {t} read_{variable}(uint at) {{ {body} }}"
                )
            }
            choice => {
                self.add_place(&variable, ty, is_writable);
                let value = match choice {
                    5 => "{}".into(),
                    6 => format!("{t}({})", self.spec_constant(ty.scalar())),
                    _ => self.literal(ty),
                };
                format!("{t} {variable} = {value};")
            }
        };
        self.globals.push(line);
    }

    /// An element of a constant table, which glslang copies to a variable first.
    pub fn lookup(&mut self, ty: Type, depth: u32) -> Option<String> {
        let table = self.tables.iter().find(|table| table.1 == ty)?.0.clone();
        Some(format!("{table}[copy({}) & 3u]", self.expression(Scalar::U32, depth)))
    }
}
