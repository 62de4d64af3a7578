//! A cluster with so many more edges than its neighbours that a scan of them for each merge would
//! take quadratic time. It keeps them in a heap (Dhulipala and others, 2021).

use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashMap};

use super::graph::Edge;
use super::rule::{Known, Rule};

#[derive(PartialEq)]
struct Ranked([f64; 2], u32);

impl Eq for Ranked {}

impl Ord for Ranked {
    /// The lowest rank is the greatest, as the heap gives that first.
    fn cmp(&self, other: &Self) -> Ordering {
        let by = |part: usize| other.0[part].total_cmp(&self.0[part]);
        by(0).then_with(|| by(1)).then(other.1.cmp(&self.1))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A size of 0 in `sizes` marks a cluster that has been absorbed.
#[derive(Default)]
pub struct Hub {
    edges: HashMap<u32, Known>,
    /// Each edge has an entry that is no higher than its rank.
    heap: BinaryHeap<Ranked>,
}

impl Hub {
    pub fn degree(&self) -> usize {
        self.edges.len()
    }

    pub fn add(&mut self, Edge { to, known }: Edge, sizes: &[u32], rule: Rule) {
        let rank = |known| rule.rank(known, sizes[to as usize]);
        let old = self.edges.get(&to).copied();
        let new = old.map_or(known, |old| rule.combine(old, known));
        self.edges.insert(to, new);
        if old.is_none_or(|old| rank(new) < rank(old)) {
            self.heap.push(Ranked(rank(new), to));
        }
        if self.heap.len() > 2 * self.edges.len() {
            let ranked = |(&to, &known)| Ranked(rule.rank(known, sizes[to as usize]), to);
            self.heap = self.edges.iter().map(ranked).collect();
        }
    }

    pub fn remove(&mut self, to: u32) -> Option<Known> {
        self.edges.remove(&to)
    }

    pub fn nearest(&mut self, own_size: u32, sizes: &[u32], rule: Rule) -> Option<(u32, f64)> {
        loop {
            let &Ranked(rank, to) = self.heap.peek()?;
            let size = sizes[to as usize];
            let known = if size > 0 { self.edges.get(&to).copied() } else { None };
            let distance = known.and_then(|known| rule.distance(known, [own_size, size]));
            let Some((known, distance)) = known.zip(distance) else {
                self.edges.remove(&to);
                self.heap.pop();
                continue;
            };
            if rule.rank(known, size) <= rank {
                return Some((to, distance));
            }
            *self.heap.peek_mut()? = Ranked(rule.rank(known, size), to);
        }
    }

    pub fn into_edges(self) -> Vec<Edge> {
        let mut edges: Vec<_> =
            self.edges.into_iter().map(|(to, known)| Edge { to, known }).collect();
        // The map's own order is random, and would decide ties.
        edges.sort_unstable_by_key(|edge| edge.to);
        edges
    }
}
