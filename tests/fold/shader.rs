//! Expands a few lines of assembly into a module.
//!
//! Lines go to the sections that their opcodes belong to, and the rest is the body of `%main`, whose first
//! block is `%entry`. Further functions follow a line `end`. These are declared when they are used:
//!
//! - `%f32`, `%i16x3`, `%f32x2x2`: types. `%f32_ptr` points to a local of that type.
//! - `f32(0.5)`, `u8x2(1,0xff)`, `f16(undef)`, `f32x2(null)`: constants.
//! - `%x = in f32` loads an unknown value from a variable of its own. `out f32 %x` stores a result to the exported
//!   variable `%out_f32`. Any type's name will do.
//! - `%r = NClamp %f32 ...`, without `Op`, is from GLSL.std.450.
//!
//! And these stand for control flow:
//!
//! - `%f = function f32 None %x:f32 %p:f32_ptr` starts a function and its block `%f_entry`. `return %x` ends it.
//! - `if %c %m`, `else %m` and `endif %m` are a selection with the blocks `%m_then`, `%m_else` and `%m`.
//! - `do %i` and `while %i u32(4) None` are a loop of the one block `%i_body`, which counts from 0 to 3.

use std::collections::HashSet;

use floatfold::{Scalar, Type, Value};

use crate::tools::assemble;

const CAPABILITIES: [&str; 8] =
    ["Shader", "Linkage", "Int8", "Int16", "Int64", "Float16", "Float64", "GroupNonUniform"];

#[derive(Default)]
struct Shader {
    /// Capabilities, extensions, imports, entry points, modes, strings, names, annotations, globals, code.
    sections: [Vec<String>; 10],
    declared: HashSet<String>,
    interface: Vec<String>,
    /// The label of the current block.
    block: String,
}

const GLOBALS: usize = 8;
const CODE: usize = 9;

pub fn shader(text: &str) -> Vec<u32> {
    let mut shader = Shader { block: "%entry".to_owned(), ..Shader::default() };
    shader.declared.insert("%action".to_owned());
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
    let without: Vec<_> = lines().filter_map(|line| line.strip_prefix("without ")).collect();
    let capabilities = CAPABILITIES.iter().filter(|name| !without.contains(name));
    shader.sections[0].extend(capabilities.map(|name| format!("OpCapability {name}")));
    let end = (!lines().any(|line| line == "end" || line == "OpFunctionEnd")).then_some("end");
    for line in lines().filter(|line| !line.starts_with("without ")).chain(end) {
        shader.control_flow(line, text).lines().for_each(|line| shader.add(line));
    }

    let memory_model = if text.contains("VulkanMemoryModel") { "Vulkan" } else { "GLSL450" };
    let addressing =
        if text.contains("PhysicalStorageBuffer") { "PhysicalStorageBuffer64" } else { "Logical" };
    let interface = shader.interface.join(" ");
    shader.sections[3].insert(0, r#"OpEntryPoint GLCompute %main "main""#.to_owned());
    shader.sections[3].iter_mut().for_each(|entry| *entry += &format!(" {interface}"));
    shader.sections[2]
        .push(format!("%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel {addressing} {memory_model}"));
    shader.sections[GLOBALS].insert(0, "%void = OpTypeVoid\n%action = OpTypeFunction %void".to_owned());
    shader.sections[CODE].insert(0, "%main = OpFunction %void None %action\n%entry = OpLabel".to_owned());
    assemble(&shader.sections.concat().join("\n"))
}

impl Shader {
    fn control_flow(&mut self, line: &str, text: &str) -> String {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["end"] => "OpReturn\nOpFunctionEnd".to_owned(),
            ["return", value] => format!("OpReturnValue {value}\nOpFunctionEnd"),
            [function, "=", "function", result, control, ref parameters @ ..] => {
                let parameters = parameters.iter().map(|parameter| parameter.split_once(':').unwrap());
                let types = [result].into_iter().chain(parameters.clone().map(|parameter| parameter.1));
                let types = Vec::from_iter(types.map(|ty| self.expand(&format!("%{ty}"))));
                let name = if types == ["%void"] {
                    "%action".to_owned()
                } else {
                    format!("%from{}_type", types.concat().replace('%', "_"))
                };
                let ty = self.declare(name, |_| format!("OpTypeFunction {}", types.join(" ")));
                let parameters = String::from_iter(
                    parameters.map(|(id, ty)| format!("{id} = OpFunctionParameter %{ty}\n")),
                );
                format!(
                    "{function} = OpFunction %{result} {control} {ty}\n{parameters}{function}_entry = OpLabel"
                )
            }
            ["if", condition, merge] => {
                let has_else = text.contains(&format!("else {merge}\n"));
                let other = if has_else { "_else" } else { "" };
                format!(
                    "OpSelectionMerge {merge} None\nOpBranchConditional {condition} {merge}_then {merge}{other}\n{merge}_then = OpLabel"
                )
            }
            ["else", merge] => format!("OpBranch {merge}\n{merge}_else = OpLabel"),
            ["endif", merge] => format!("OpBranch {merge}\n{merge} = OpLabel"),
            ["do", i] => format!(
                "OpBranch {i}_body\n{i}_body = OpLabel\n{i} = OpPhi %u32 u32(0) {} {i}_next {i}_body",
                self.block
            ),
            ["while", i, count, control] => format!(
                "{i}_next = OpIAdd %u32 {i} u32(1)\n{i}_more = OpULessThan %bool {i}_next {count}\n\
                 OpLoopMerge {i}_exit {i}_body {control}\nOpBranchConditional {i}_more {i}_body {i}_exit\n{i}_exit = OpLabel"
            ),
            _ => line.to_owned(),
        }
    }

    fn add(&mut self, line: &str) {
        let words: Vec<_> = line.split_whitespace().collect();
        if let [label, "=", "OpLabel"] = words[..] {
            self.block = label.to_owned();
        }
        let line = match words[..] {
            [result, "=", "in", ty] => {
                format!("{result} = OpLoad %{ty} {}", self.variable(&format!("in_{}", &result[1..]), ty))
            }
            ["out", ty, value] => format!("OpStore {} {value}", self.variable(&format!("out_{ty}"), ty)),
            [result, "=", name, ty, ref operands @ ..] if !name.starts_with(['!', 'O']) => {
                format!("{result} = OpExtInst {ty} %glsl {name} {}", operands.join(" "))
            }
            _ => line.to_owned(),
        };
        let (is_global, line) = line.strip_prefix("global ").map_or((false, &*line), |line| (true, line));
        let line: Vec<_> = line.split(' ').map(|word| self.expand(word)).collect();
        let opcode = line.iter().find(|word| word.starts_with("Op")).map_or("", |word| &word[2..]);
        let section = match opcode {
            "Capability" => 0,
            "Extension" => 1,
            "ExtInstImport" => 2,
            "EntryPoint" => 3,
            "ExecutionMode" | "ExecutionModeId" => 4,
            "String" => 5,
            "Name" | "MemberName" => 6,
            _ if opcode.contains("Decorat") => 7,
            _ if is_global || opcode.starts_with("Type") || opcode.contains("Constant") => GLOBALS,
            _ => CODE,
        };
        if opcode == "Variable" && section == GLOBALS {
            self.interface.push(line[0].clone());
        }
        self.sections[section].push(line.join(" "));
    }

    fn declare(&mut self, id: String, definition: impl FnOnce(&mut Self) -> String) -> String {
        if self.declared.insert(id.clone()) {
            let definition = definition(self);
            self.sections[GLOBALS].push(format!("{id} = {definition}"));
        }
        id
    }

    fn variable(&mut self, name: &str, ty: &str) -> String {
        let pointee = self.expand(&format!("%{ty}"));
        let pointer = self.declare(format!("%{ty}_shared"), |_| format!("OpTypePointer Workgroup {pointee}"));
        let id = format!("%{name}");
        self.declare(id.clone(), |shader| {
            match name.starts_with("out") {
                true => {
                    shader.sections[7].push(format!("OpDecorate {id} LinkageAttributes \"{name}\" Export"))
                }
                false => shader.sections[6].push(format!("OpName {id} \"{name}\"")),
            }
            shader.interface.push(id);
            format!("OpVariable {pointer} Workgroup")
        })
    }

    fn expand(&mut self, word: &str) -> String {
        if let Some(pointee) = word.strip_suffix("_ptr") {
            let pointee = self.expand(pointee);
            self.declare(word.to_owned(), |_| format!("OpTypePointer Function {pointee}"))
        } else if let Some(Ok(ty)) = word.strip_prefix('%').map(str::parse) {
            self.ty(ty)
        } else if let Some((ty, text)) = word.strip_suffix(')').and_then(|word| word.split_once('(')) {
            let ty = ty.parse().unwrap();
            match text {
                "null" => {
                    self.declare(format!("%{ty}_null"), |shader| format!("OpConstantNull {}", shader.ty(ty)))
                }
                "undef" => {
                    self.declare(format!("%{ty}_undef"), |shader| format!("OpUndef {}", shader.ty(ty)))
                }
                _ => self.constant(&Value::parse(text, ty).unwrap()),
            }
        } else {
            word.to_owned()
        }
    }

    fn ty(&mut self, ty: Type) -> String {
        let scalar = ty.scalar();
        self.declare(format!("%{ty}"), |shader| match (ty.rows(), ty.columns()) {
            (1, _) if scalar == Scalar::Bool => "OpTypeBool".to_owned(),
            (1, _) if let Some(encoding) = scalar.fp_encoding() => {
                format!("OpTypeFloat {} {}", scalar.width(), encoding_name(encoding))
            }
            (1, _) if scalar.is_float() => format!("OpTypeFloat {}", scalar.width()),
            (1, _) => format!("OpTypeInt {} {}", scalar.width(), u8::from(scalar.is_signed())),
            (rows, 1) => format!("OpTypeVector {} {rows}", shader.ty(scalar.into())),
            (_, columns) => format!("OpTypeMatrix {} {columns}", shader.ty(member(ty))),
        })
    }

    fn constant(&mut self, value: &Value) -> String {
        let (ty, scalar) = (self.ty(value.ty()), value.ty().scalar());
        let components: Vec<_> = value
            .components()
            .map(|bits| bits.map_or("undef".to_owned(), |bits| format!("{bits:x}")))
            .collect();
        self.declare(format!("{ty}_{}", components.join("_")), |shader| match value.component(0) {
            _ if components.len() > 1 => {
                let member = member(value.ty());
                let starts = (0..components.len()).step_by(member.components());
                let members = starts.map(|start| {
                    shader.constant(&Value::from_fn(member, |index| value.component(start + index)))
                });
                format!("OpConstantComposite {ty} {}", members.collect::<Vec<_>>().join(" "))
            }
            Err(_) => format!("OpUndef {ty}"),
            Ok(bits) if scalar == Scalar::Bool => {
                format!("OpConstant{} {ty}", if bits == 0 { "False" } else { "True" })
            }
            Ok(bits) if scalar.width() == 64 => format!("OpConstant {ty} !{} !{}", bits as u32, bits >> 32),
            Ok(bits) if scalar.is_signed() => format!("OpConstant {ty} {}", scalar.decimal(bits)),
            Ok(bits) => format!("OpConstant {ty} !{bits}"),
        })
    }
}

/// The name of an FP Encoding operand.
fn encoding_name(encoding: u32) -> &'static str {
    match encoding {
        0 => "BFloat16KHR",
        4214 => "Float8E4M3EXT",
        4215 => "Float8E5M2EXT",
        4223 => "Float6E2M3EXT",
        4224 => "Float6E3M2EXT",
        4225 => "Float4E2M1EXT",
        4226 => "Float8UnsignedE8M0EXT",
        4227 => "MXInt8EXT",
        _ => panic!("{encoding} is no encoding"),
    }
}

/// A vector's component type, or a matrix's column type.
fn member(ty: Type) -> Type {
    Type::new(ty.scalar(), if ty.columns() > 1 { ty.rows() } else { 1 }, 1).unwrap()
}

/// A value in the shorthand above.
pub fn literal(value: &Value) -> String {
    let components: Vec<_> =
        value.components().map(|bits| bits.map_or("undef".to_owned(), |bits| format!("{bits:#x}"))).collect();
    format!("{}({})", value.ty(), components.join(","))
}
