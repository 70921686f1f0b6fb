//! Removes instructions, stores and whole constructs on which no side effect depends.

use rustc_hash::FxHashSet;

use super::termination::is_finite;
use super::usage::{Access, Usage};
use super::variables::{Globals, Sharing};
use crate::ir::{Code, Effect, Flags, Inst, Kind, Module, Operand, Position};

/// How much of an instruction is needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    /// Of a pointer: only the address, to store through it.
    Address,
    All,
}

const NONE: u32 = u32::MAX;

/// An instruction, or after those a global variable.
#[derive(Clone, Copy)]
struct Node {
    need: Need,
    /// The header of the construct that it is in, or for a phi or a part, that it belongs to.
    parent: Position,
    /// The first link to what is needed once this is: the stores to a variable, or the exits from a construct.
    dependents: u32,
    /// For a variable: where the code starts that has not read it.
    unread_from: Position,
}

struct Sweep<'a> {
    module: &'a Module,
    globals: &'a Globals,
    /// Of the code before it was simplified, whose functions did at least as much.
    before: &'a Usage,
    code: &'a Code,
    nodes: Vec<Node>,
    /// An instruction, and the next link.
    links: Vec<(Position, u32)>,
    /// The sweep goes backwards and has come to this node. Those behind it that turn out to be needed wait.
    reached: u32,
    waiting: Vec<u32>,
    /// The words of unknown instructions.
    pinned: FxHashSet<Operand>,
    /// Whether a variable may stand elsewhere than at the start of its function.
    has_late_variable: bool,
}

fn is_declaration(kind: Kind) -> bool {
    matches!(kind, Kind::Parameter | Kind::Variable)
}

/// Leaves the code that is needed, without gaps. With `keeps_all`, only what the passes added can go.
pub(super) fn remove_dead_code(
    module: &Module,
    globals: &Globals,
    before: &Usage,
    code: &mut Code,
    keeps_all: bool,
) {
    let node = Node { need: Need::Nothing, parent: NONE, dependents: NONE, unread_from: 0 };
    let mut sweep = Sweep {
        module,
        globals,
        before,
        code,
        nodes: vec![node; code.insts.len() + globals.all.len()],
        links: Vec::with_capacity(code.insts.len() / 4),
        reached: u32::MAX,
        waiting: Vec::new(),
        pinned: FxHashSet::default(),
        has_late_variable: false,
    };
    let unpinned = sweep.find_roots(keeps_all);
    for node in (0..sweep.nodes.len() as u32).rev() {
        sweep.reached = node;
        let mut next = Some(node).filter(|&node| sweep.nodes[node as usize].need != Need::Nothing);
        while let Some(node) = next {
            sweep.visit(node);
            next = sweep.waiting.pop();
        }
    }
    let (mut order, has_late_variable) = (sweep.needed(), sweep.has_late_variable);
    drop(sweep);
    unpinned.into_iter().for_each(|position| code[position].flags -= Flags::PINNED);
    let place = |old: Position| order.partition_point(|&position| position < old) as Position;
    code.bodies.iter_mut().for_each(|body| *body = place(body.start)..place(body.end));
    // Inlined variables go where SPIR-V has them, so that folding the output again starts from the same code.
    for body in code.bodies.iter().filter(|_| has_late_variable) {
        order[body.start as usize..body.end as usize]
            .sort_by_key(|&position| !is_declaration(code[position].kind));
    }
    code.rearrange(&order);
}

impl<'a> Sweep<'a> {
    #[inline]
    fn mark(&mut self, node: u32, need: Need) {
        if let Some(found) = self.nodes.get_mut(node as usize)
            && found.need < need
        {
            found.need = need;
            if node >= self.reached {
                self.waiting.push(node);
            }
        }
    }

    #[inline]
    fn node(&self, operand: Operand) -> u32 {
        operand.as_local().unwrap_or_else(|| match self.globals.number(operand) {
            0 => NONE,
            variable => self.code.end() + variable,
        })
    }

    /// The variable that a pointer leads into, if only this module's loads and side effects can read it.
    #[inline]
    fn variable(&self, pointer: Operand) -> Option<u32> {
        let base = self.code.base(pointer);
        let is_internal = match base.as_local() {
            Some(position) => self.code[position].kind == Kind::Variable,
            None => {
                let global = &self.globals.all[self.globals.number(base) as usize];
                (global.is_output || matches!(global.sharing, Sharing::Private | Sharing::Workgroup))
                    && !global.is_watched
            }
        };
        is_internal.then(|| self.node(base))
    }

    fn attach(&mut self, position: Position, to: u32) {
        let next = std::mem::replace(&mut self.nodes[to as usize].dependents, self.links.len() as u32);
        self.links.push((position, next));
    }

    /// Makes an instruction that writes through a pointer depend on the variable's being read.
    fn writes(&mut self, position: Position, pointer: Operand) {
        match self.variable(pointer) {
            Some(variable) => self.attach(position, variable),
            None => self.mark(position, Need::All),
        }
    }

    /// Forgets the stores from `fence` on that one through this pointer overwrites before anything reads them.
    fn overwrite(&mut self, pointer: Operand, fence: Position) {
        let Some(variable) = self.variable(pointer) else { return };
        let (is_whole, node) = (self.code.base(pointer) == pointer, &mut self.nodes[variable as usize]);
        while let Some(&(store, next)) = self.links.get(node.dependents as usize)
            && store >= fence.max(node.unread_from)
            && (is_whole || self.code.operands_at(store)[0] == pointer)
        {
            node.dependents = next;
        }
    }

    /// How a call uses each of its arguments.
    fn arguments(&self, callee: Operand) -> impl Iterator<Item = Access> + use<'a> {
        let (usage, callee) = (self.before, self.module.input.function(callee));
        let parameters = callee.map_or(0..0, |callee| usage.functions[callee].parameters.clone());
        parameters.map(move |at| usage.access_through(at)).chain(std::iter::repeat(Access::all()))
    }

    /// Gives the results that no unknown instruction refers to any more.
    fn find_roots(&mut self, keeps_all: bool) -> Vec<Position> {
        let (code, mut open, mut closed, mut fence) = (self.code, Vec::new(), NONE, 0);
        let (mut parent, mut pinned) = (NONE, Vec::new());
        for (node, _) in (code.end()..).zip(&self.globals.all).filter(|(_, global)| global.is_output) {
            self.mark(node, Need::All);
        }
        for (position, inst) in (0..).zip(&code.insts) {
            self.nodes[position as usize].parent = parent;
            let mut is_root =
                keeps_all && (inst.origin != 0 || inst.kind == Kind::Store || inst.kind.is_control());
            match inst.kind {
                Kind::Compute(_) | Kind::Chain(_) | Kind::Replicate => {}
                Kind::Variable => {
                    self.has_late_variable |= position > 0 && !is_declaration(code[position - 1].kind)
                }
                Kind::Phi if closed != NONE => self.nodes[position as usize].parent = closed,
                Kind::Phi => {}
                Kind::Removed => continue,
                Kind::Load => match self.variable(code.operands(inst)[0]) {
                    Some(variable) => {
                        self.nodes[variable as usize].unread_from =
                            (position + 1).max(self.nodes[variable as usize].unread_from)
                    }
                    // Another global cannot share its memory with one of those.
                    None if self.globals.number(code.base(code.operands(inst)[0])) != 0 => {}
                    None => fence = position + 1,
                },
                Kind::Store => {
                    self.overwrite(code.operands(inst)[0], fence);
                    self.writes(position, code.operands(inst)[0]);
                }
                kind => {
                    if let Kind::ComputeAndStore(_) = kind {
                        self.overwrite(code.operands(inst)[1], fence);
                    }
                    (fence, closed) = (position + 1, NONE);
                    let operands = code.operands(inst);
                    match kind {
                        _ if kind.is_header() => open.push(std::mem::replace(&mut parent, position)),
                        Kind::End => {
                            closed = std::mem::replace(&mut parent, open.pop().unwrap_or(NONE));
                            if code[closed].kind == Kind::Loop
                                && !is_finite(self.module, code, closed, position)
                            {
                                self.mark(closed, Need::All);
                            }
                        }
                        Kind::Exit(..) => self.attach(position, self.node(operands[0])),
                        Kind::ComputeAndStore(_) => self.writes(position, operands[1]),
                        Kind::Call => {
                            let callee =
                                self.module.input.function(operands[0]).expect("the reader has checked it");
                            is_root |= self.before.functions[callee].has_effects;
                            for (&argument, access) in operands[1..].iter().zip(self.arguments(operands[0])) {
                                let is_pointer =
                                    self.module.types.pointer(self.module.type_of(code, argument)).is_some();
                                if is_pointer && access.contains(Access::WRITTEN) {
                                    self.writes(position, argument);
                                }
                            }
                        }
                        Kind::Other(_, Effect::Debug) => {
                            is_root = true;
                            for variable in
                                Vec::from_iter(operands.iter().filter_map(|&operand| self.variable(operand)))
                            {
                                self.nodes[variable as usize].unread_from = Position::MAX;
                            }
                        }
                        Kind::Other(_, effect) => {
                            is_root |= matches!(effect, Effect::Writes | Effect::Unknown)
                        }
                        _ => is_root |= matches!(kind, Kind::Parameter | Kind::Return | Kind::Leave(..)),
                    }
                    if kind.is_unknown() {
                        self.pinned.extend(operands);
                    }
                }
            }
            if is_root {
                self.mark(position, Need::All);
            }
            if inst.flags.contains(Flags::PINNED) {
                pinned.push(position);
            }
        }
        let (pinned, unpinned): (Vec<_>, _) = pinned.into_iter().partition(|&at| self.is_pinned(&code[at]));
        pinned.into_iter().for_each(|position| self.mark(position, Need::All));
        unpinned
    }

    fn is_pinned(&self, inst: &Inst) -> bool {
        self.pinned.contains(&Operand::global(inst.origin))
            || self.module.input.flags(inst.origin).contains(Flags::PINNED)
    }

    #[inline]
    fn visit(&mut self, node: u32) {
        let Node { need, parent, mut dependents, .. } = self.nodes[node as usize];
        while let (Need::All, Some(&(dependent, next))) = (need, self.links.get(dependents as usize)) {
            self.mark(dependent, Need::All);
            dependents = next;
        }
        let Some(inst) = self.code.insts.get(node as usize) else { return };
        self.mark(parent, Need::All);
        let operands = self.code.operands(inst);
        let (first, rest) = match (inst.kind, operands) {
            (Kind::Chain(_), [base, indices @ ..]) => (Some((*base, need)), indices),
            (Kind::Store, [pointer, rest @ ..]) => (Some((*pointer, Need::Address)), rest),
            (Kind::ComputeAndStore(_), [value @ .., pointer]) => (Some((*pointer, Need::Address)), value),
            (Kind::Call, [callee, arguments @ ..]) => {
                for (&argument, access) in arguments.iter().zip(self.arguments(*callee)) {
                    let is_read = access.intersects(Access::READ | Access::ESCAPES);
                    self.mark(self.node(argument), if is_read { Need::All } else { Need::Address });
                }
                return;
            }
            _ => (None, operands),
        };
        first.inspect(|&(pointer, need)| self.mark(self.node(pointer), need));
        rest.iter().for_each(|&operand| self.mark(self.node(operand), Need::All));
    }

    /// The positions of the instructions that stay.
    fn needed(&self) -> Vec<Position> {
        let (code, nodes) = (self.code, &self.nodes);
        let mut needed = Vec::with_capacity(code.insts.len());
        for ((position, inst), node) in (0..).zip(&code.insts).zip(nodes) {
            let is_part = || matches!(inst.kind, Kind::Else | Kind::Case(_) | Kind::Continuing | Kind::End);
            if node.need != Need::Nothing || is_part() && nodes[node.parent as usize].need != Need::Nothing {
                needed.push(position);
            }
        }
        needed
    }
}
