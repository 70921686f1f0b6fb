//! Which blocks lie on every path to which.

use super::groups::Groups;
use crate::spirv::{Cfg, NONE};

pub(super) struct Dominators {
    /// Each block's immediate dominator: itself for the entry, `NONE` if it is unreachable.
    pub parent: Vec<u32>,
    /// The reachable blocks, each followed by those that it dominates.
    pub preorder: Vec<u32>,
    /// Each block's place in `preorder`, and how many blocks it dominates.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    /// One pass is enough in structured order, since a back edge comes from a block that its target dominates.
    pub fn new(cfg: &Cfg) -> Self {
        let mut parent = vec![NONE; cfg.blocks.len()];
        parent[0] = 0;
        for block in 1..cfg.connected {
            let earlier = cfg.predecessors(block).iter().rev().copied();
            let common = earlier.filter(|&from| parent[from as usize] != NONE).reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = parent[a as usize] } else { b = parent[b as usize] }
                }
                a
            });
            parent[block] = common.unwrap_or(NONE);
        }
        let reachable = || (1..cfg.connected).filter(|&block| parent[block] != NONE);
        let mut spans = vec![(0, 1); parent.len()];
        for block in reachable().rev() {
            let above = parent[block] as usize;
            // For now, the place counts from the parent's.
            spans[block].0 = spans[above].1;
            spans[above].1 += spans[block].1;
        }
        let mut preorder = vec![0; spans[0].1 as usize];
        for block in reachable() {
            spans[block].0 += spans[parent[block] as usize].0;
            preorder[spans[block].0 as usize] = block as u32;
        }
        Self { parent, preorder, spans }
    }

    pub fn is_reachable(&self, block: u32) -> bool {
        self.parent[block as usize] != NONE
    }

    /// Whether `a` is `b` or dominates it. Both must be reachable.
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        let (start, count) = self.spans[a as usize];
        self.spans[b as usize].0.wrapping_sub(start) < count
    }

    /// For each block, pairs of it and a block in its dominance frontier, unless there are more than `limit`.
    pub fn frontiers(&self, cfg: &Cfg, limit: usize) -> Option<Groups<(u32, u32)>> {
        let mut pairs = Vec::with_capacity(2 * cfg.connected);
        let mut latest = vec![NONE; cfg.connected];
        for join in (1..cfg.connected as u32).filter(|&join| self.is_reachable(join)) {
            for mut block in
                cfg.predecessors(join as usize).iter().copied().filter(|&from| self.is_reachable(from))
            {
                while block != self.parent[join as usize]
                    && std::mem::replace(&mut latest[block as usize], join) != join
                {
                    pairs.push((block, join));
                    block = self.parent[block as usize];
                }
            }
            if pairs.len() > limit {
                return None;
            }
        }
        Some(Groups::new(cfg.connected, &pairs, |pair| pair.0))
    }
}
