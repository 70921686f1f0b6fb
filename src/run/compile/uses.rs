//! How the code uses its variables and values.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Code, Constant, Effect, Kind, Module, Operand, Position};
use crate::spirv::Opcode;

pub(super) struct Uses {
    /// The variables and parameters that need an address, since an index into them is not constant.
    addressed: FxHashSet<Operand>,
    /// Those that may be written, with the constant if it is always the same one, and whole.
    written: FxHashMap<Operand, Option<Constant>>,
    /// The last position at which each result is needed.
    pub last: Vec<Position>,
}

/// A kind without the differences that a run has no use for.
pub(in crate::run) fn plain(kind: Kind) -> Kind {
    match kind {
        Kind::Other(number, _) if number == Opcode::Load as u16 => Kind::Load,
        Kind::Other(number, _) if number == Opcode::Store as u16 => Kind::Store,
        Kind::Other(_, Effect::Debug) => Kind::Removed,
        kind => kind,
    }
}

impl Uses {
    pub fn new(module: &Module, code: &Code) -> Self {
        let mut uses = Self {
            addressed: FxHashSet::default(),
            written: FxHashMap::default(),
            last: vec![0; code.insts.len()],
        };
        let (mut passed, mut marker) = (FxHashMap::<Operand, Vec<Operand>>::default(), 0);
        for (position, inst) in (0..).zip(&code.insts) {
            let (kind, operands) = (plain(inst.kind), code.operands(inst));
            marker = if kind == Kind::Phi { marker } else { position };
            for (edge, value) in
                operands.iter().enumerate().filter_map(|(at, used)| Some((at, used.as_local()?)))
            {
                let is_back_edge = kind == Kind::Phi && edge > 0 && code[marker].kind == Kind::Loop;
                let last = &mut uses.last[value as usize];
                *last = (*last).max(if is_back_edge { code.end_of(marker) } else { marker });
            }
            let is_pointer =
                |&operand: &Operand| module.types.pointer(module.type_of(code, operand)).is_some();
            match (kind, operands) {
                (Kind::Load | Kind::Removed, _) => {}
                (Kind::Chain(_), [base, indices @ ..]) => {
                    if !indices.iter().all(|&index| constant(module, index).is_some()) {
                        uses.addressed.insert(code.base(*base));
                    }
                }
                (Kind::Store, &[pointer, value, ..]) => {
                    let base = code.base(pointer);
                    uses.write(base, constant(module, value).filter(|_| base == pointer));
                }
                (Kind::Call, [function, arguments @ ..]) => {
                    let parameters =
                        module.input.function(*function).map_or(0..0, |callee| code.parameters(callee));
                    for (parameter, &argument) in parameters.zip(arguments).filter(|pair| is_pointer(pair.1))
                    {
                        passed.entry(Operand::local(parameter)).or_default().push(code.base(argument));
                        uses.write(code.base(argument), None);
                    }
                }
                _ => {
                    for base in operands.iter().copied().filter(is_pointer).map(|pointer| code.base(pointer))
                    {
                        uses.addressed.insert(base);
                        uses.write(base, None);
                    }
                }
            }
        }
        let mut waiting = Vec::from_iter(uses.addressed.iter().copied());
        while let Some(parameter) = waiting.pop() {
            let arguments = passed.remove(&parameter).unwrap_or_default();
            waiting.extend(arguments.into_iter().filter(|&argument| uses.addressed.insert(argument)));
        }
        uses
    }

    fn write(&mut self, variable: Operand, value: Option<Constant>) {
        let known = self.written.entry(variable).or_insert(value);
        *known = value.filter(|_| *known == value);
    }

    pub fn is_addressed(&self, variable: Operand) -> bool {
        self.addressed.contains(&variable)
    }

    pub fn is_written(&self, variable: Operand) -> bool {
        self.written.contains_key(&variable)
    }

    /// The one constant that a variable ever holds. Compilers make such a variable to index a constant array.
    pub fn only_content(
        &self,
        module: &Module,
        variable: Operand,
        initial: Option<Operand>,
    ) -> Option<Constant> {
        let contents = initial.map(|initial| constant(module, initial)).into_iter();
        let mut contents = contents.chain(self.written.get(&variable).copied());
        let first = contents.next()??;
        (contents.all(|other| other == Some(first)) && module.constants.is_defined(first)).then_some(first)
    }
}

/// The constant that an operand is, now that the module is specialized.
pub(super) fn constant(module: &Module, operand: Operand) -> Option<Constant> {
    operand.as_global().map_or(operand, |id| module.resolve(id)).as_constant()
}
