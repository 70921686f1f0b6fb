//! Reads the terminator of a block, which may start a selection or a switch, or end a part of a construct.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::{Edges, Lifter, Open, Operands, Stop};
use crate::ir::read::blocks::{Index, cases};
use crate::ir::{Effect, Kind, Target};
use crate::spirv::{At, Error, Instruction, Opcode};

impl Lifter<'_, '_> {
    pub(super) fn terminator(&mut self) -> Result<Option<Index>, Stop> {
        let block = &self.blocks[self.blocks.current];
        let (at, words, merge) = (block.terminator, self.words(block.terminator), self.words(block.merge));
        let is_loop = merge.opcode() == Opcode::LoopMerge;
        let selection = match merge.opcode() {
            Opcode::SelectionMerge => Some((self.target(block.merge, merge[1])?, merge[2])),
            _ => None,
        };
        let kind = match words.opcode() {
            Opcode::Branch if selection.is_none() => return Ok(Some(self.target(at, words[1])?)),
            Opcode::BranchConditional => return self.branch(at, words, selection, is_loop),
            Opcode::Switch if let Some(selection) = selection => return self.switch(at, words, selection),
            Opcode::Branch | Opcode::Switch => return Err(Stop::Unstructured),
            Opcode::Return if words.len() > 1 => {
                return Err(self.reader.binary.invalid(at, "it has an operand").into());
            }
            Opcode::Return | Opcode::ReturnValue => Kind::Return,
            Opcode::Unreachable => Kind::Leave(words.number(), Effect::None),
            _ if words.is_known() => Kind::Leave(words.number(), Effect::Writes),
            // A terminator that the grammar lacks leaves the function, unless it may name a block.
            _ if words[1..].iter().any(|&word| self.target(at, word).is_ok()) => {
                return Err(Stop::Unstructured);
            }
            _ => Kind::Leave(words.number(), Effect::Unknown),
        };
        self.decode(at, words, 1)?;
        let operands = std::mem::take(&mut self.reader.operands);
        self.push_control(kind, operands);
        Ok(None)
    }

    fn branch(
        &mut self,
        at: At,
        words: Instruction<'_>,
        selection: Option<(Index, u32)>,
        is_loop: bool,
    ) -> Result<Option<Index>, Stop> {
        let (mut condition, targets) =
            (self.value(at, words[1])?, [self.target(at, words[3])?, self.target(at, words[2])?]);
        let constants = &mut self.reader.module.constants;
        let weights = Vec::from_iter(words.tail(4).iter().map(|&word| constants.literal(word)));
        let roles = targets.map(|target| self.blocks[target].role);
        if selection.is_none() && targets[0] == targets[1] {
            return Ok(Some(targets[0]));
        }
        if selection.is_none() && roles != [None; 2] {
            // The edge that leads furthest out is the conditional one.
            let rank =
                |role: Option<(usize, Target)>| role.map_or((usize::MAX, 0), |(depth, to)| (depth, to as u8));
            let when = rank(roles[1]) < rank(roles[0]);
            self.exit(
                targets[usize::from(when)],
                Some(when),
                &Operands::from_iter([condition].into_iter().chain(weights)),
            )?;
            return Ok(Some(targets[usize::from(!when)]));
        }
        if selection.is_none() && !is_loop {
            return Err(Stop::Unstructured);
        }
        let (merge, control) =
            (selection.map(|selection| selection.0), selection.map_or(0, |selection| selection.1));
        // The arms keep their order, and an edge straight to the merge block comes last.
        let place = |target| (Some(target) == merge || self.blocks[target].role.is_some(), target);
        let when = place(targets[1]) <= place(targets[0]);
        let mut second = Kind::Else;
        if targets[0] == targets[1] {
            let ty = self.reader.module.type_of(self.code, condition);
            (condition, second) = (self.reader.module.constants.scalar(ty, 1).into(), Kind::Removed);
        }
        let control = self.reader.module.constants.literal(control);
        self.begin(Kind::If(when), [condition, control].into_iter().chain(weights).collect(), merge)?;
        self.innermost().parts.push((second, targets[usize::from(!when)], Vec::new()));
        Ok(Some(targets[usize::from(when)]))
    }

    fn switch(
        &mut self,
        at: At,
        words: Instruction<'_>,
        (merge, control): (Index, u32),
    ) -> Result<Option<Index>, Stop> {
        let operands = smallvec![self.value(at, words[1])?, self.reader.module.constants.literal(control)];
        self.begin(Kind::Switch, operands, Some(merge))?;
        let mut targets: FxHashMap<Index, (bool, Vec<u32>)> = FxHashMap::default();
        for (value, label) in cases(self.reader.module, words) {
            let case = targets.entry(self.target(at, label)?).or_default();
            case.0 |= value.is_empty();
            case.1.extend(value);
        }
        let mut order = Vec::from_iter(targets.keys().copied());
        order.sort_unstable_by_key(|&target| (self.blocks[target].role.is_some(), target));
        let falls = self.fallthroughs(&order)?;
        let fallen_into: FxHashSet<_> = falls.values().collect();
        let heads = order.iter().filter(|target| !fallen_into.contains(target));
        let chains =
            heads.flat_map(|&head| std::iter::successors(Some(head), |target| falls.get(target).copied()));
        let mut parts = Vec::with_capacity(order.len());
        for target in chains.take(order.len() + 1) {
            let (is_default, values) = targets.remove(&target).ok_or(Stop::Unstructured)?;
            parts.push((Kind::Case(is_default), target, values));
        }
        parts.reverse();
        self.innermost().parts = parts;
        if targets.is_empty() { Ok(None) } else { Err(Stop::Unstructured) }
    }

    /// For each case of a switch, the one that it falls through to.
    fn fallthroughs(&self, targets: &[Index]) -> Result<FxHashMap<Index, Index>, Error> {
        let starts: FxHashSet<_> = targets.iter().copied().collect();
        let (mut falls, mut seen) = (FxHashMap::default(), FxHashSet::default());
        for &case in targets.iter().filter(|&&case| targets.len() > 1 && self.blocks[case].role.is_none()) {
            let mut waiting = vec![case];
            while let Some(block) = waiting.pop() {
                let (at, merge) = (self.blocks[block].terminator, self.words(self.blocks[block].merge));
                let words = self.words(at);
                let labels = match (words.opcode(), merge.opcode()) {
                    // No edge leads from inside these to a case further out.
                    (Opcode::Switch, Opcode::SelectionMerge) | (_, Opcode::LoopMerge) => &merge[1..2],
                    (Opcode::Branch, _) => &words[1..2],
                    (Opcode::BranchConditional, _) => &words[2..4],
                    _ => &[],
                };
                for &label in labels {
                    match self.target(at, label)? {
                        next if self.blocks[next].role.is_some() || next == case => {}
                        next if starts.contains(&next) => _ = falls.insert(case, next),
                        next => waiting.extend(seen.insert(next).then_some(next)),
                    }
                }
            }
        }
        Ok(falls)
    }

    /// Starts the next part of the innermost construct, or ends the construct.
    pub(super) fn next_part(&mut self) -> Result<Option<Index>, Stop> {
        let (depth, from) = (self.open.len() - 1, self.innermost().block);
        let mut edges = std::mem::take(&mut self.innermost().edges[Target::Next as usize]);
        let Some((kind, block, values)) = self.innermost().parts.pop() else { return self.end() };
        if kind == Kind::Continuing {
            self.push_control(kind, []);
            self.continuing += 1;
            self.blocks[block].role = None;
            return if edges.count == 0 { Ok(self.unreachable()) } else { self.join(block, &edges) };
        }
        self.blocks.return_to(from);
        let values =
            Vec::from_iter(values.into_iter().map(|word| self.reader.module.constants.literal(word)));
        self.push_control(if kind == Kind::Removed { Kind::Else } else { kind }, values);
        if kind == Kind::Removed {
            return Ok(self.unreachable());
        }
        // The edge from the switch to the next case comes before any that falls through.
        if let Some(&(Kind::Case(_), next, _)) = self.innermost().parts.last()
            && self.blocks[next].role.is_none()
        {
            let mut edges = Edges::default();
            self.add_edge(&mut edges, next)?;
            self.blocks[next].predecessors.push(from);
            self.innermost().edges[Target::Next as usize] = edges;
            self.set_role(next, Target::Next)?;
        }
        if self.blocks[block].role == Some((depth, Target::Next)) {
            return self.join(block, &std::mem::take(&mut edges));
        }
        Ok(Some(block))
    }

    pub(super) fn end(&mut self) -> Result<Option<Index>, Stop> {
        let Open { header, block, merge, edges: [edges, _, back], .. } =
            self.open.pop().expect("one is open");
        merge.inspect(|&merge| self.blocks[merge].role = None);
        if self.code[header].kind == Kind::Loop {
            self.continuing -= 1;
            self.blocks[block].role = None;
            // A continuing part that is entered has to lead to the back edge.
            let continuing =
                self.target(self.blocks[block].merge, self.words(self.blocks[block].merge)[2])?;
            if back.count == 1 && self.blocks[continuing].is_read {
                return Err(Stop::Unstructured);
            }
            for (phi, argument) in self.code.phis(header).zip(back.arguments) {
                self.code.set_operands(phi, &[self.code.operands_at(phi)[0], argument]);
            }
        }
        self.push_control(Kind::End, []);
        match merge {
            Some(merge) if edges.count > 0 => self.join(merge, &edges),
            // The back edge has to stay, although it is never reached.
            _ if self.continuing > 0 => Err(Stop::Unstructured),
            _ => Ok(self.unreachable()),
        }
    }

    fn unreachable(&mut self) -> Option<Index> {
        self.push_control(Kind::Leave(Opcode::Unreachable as u16, Effect::None), []);
        None
    }
}
