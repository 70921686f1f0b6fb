//! Replaces decoration groups by plain decorations of their targets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{At, Binary, Error, Id, Instruction, Limit, Opcode};

impl Binary {
    pub(super) fn flatten_groups(&mut self) -> Result<(), Error> {
        let grouping = [Opcode::DecorationGroup, Opcode::GroupDecorate, Opcode::GroupMemberDecorate];
        if !self.annotations.iter().any(|&at| grouping.contains(&self.get(at).opcode())) {
            return Ok(());
        }
        let mut groups: FxHashMap<Id, Vec<At>> = FxHashMap::default();
        let (mut applied, mut declared) = (0, Vec::new());
        for at in std::mem::take(&mut self.annotations) {
            let words = self.get(at);
            let is_group = |id| self.definition(id).opcode() == Opcode::DecorationGroup;
            let width = match words.opcode() {
                Opcode::DecorationGroup => {
                    declared.push(words[1]);
                    continue;
                }
                Opcode::GroupDecorate => 1,
                Opcode::GroupMemberDecorate => 2,
                opcode if opcode.is_annotation() && is_group(words[1]) => {
                    groups.entry(words[1]).or_default().push(at);
                    continue;
                }
                _ => {
                    self.annotations.push(at);
                    continue;
                }
            };
            if !is_group(words[1]) {
                return Err(self.invalid(at, format!("%{} is not a decoration group", words[1])));
            }
            let (decorations, targets) = (groups.get(&words[1]), words[2..].to_vec());
            for target in targets.chunks_exact(width) {
                for &decoration in decorations.into_iter().flatten() {
                    let decoration = self.get(decoration);
                    let opcode = match (width, decoration.opcode()) {
                        (1, opcode) => opcode,
                        (_, Opcode::DecorateString) => Opcode::MemberDecorateString,
                        _ => Opcode::MemberDecorate,
                    };
                    let operands = [target, &decoration[2..]].concat();
                    if operands.len() <= width || decoration.len() == 0xffff {
                        return Err(self.invalid(at, "the group holds a malformed decoration"));
                    }
                    applied += operands.len().div_ceil(8);
                    Limit::GroupDecorations.check(applied)?;
                    let copy = self.add(opcode, &operands);
                    self.annotations.push(copy);
                }
            }
        }
        let is_kept = |words: Instruction<'_>| {
            words.opcode() != Opcode::Name || self.definition(words[1]).opcode() != Opcode::DecorationGroup
        };
        self.preamble = self.preamble.iter().copied().filter(|&at| is_kept(self.get(at))).collect();
        declared.into_iter().for_each(|group| self.forget(group));
        // Groups may repeat a decoration, which plain instructions may not.
        let mut seen = FxHashSet::default();
        let first = self.annotations.iter().copied().filter(|&at| seen.insert(self.get(at).tail(0)));
        self.annotations = first.collect();
        Ok(())
    }
}
