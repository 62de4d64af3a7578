//! The collector of a nearest-neighbour search.

use std::ops::Range;

use super::{Collector, Hit, Radii};
use crate::base::pool;

/// Ordered by distance, and then by row.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Neighbor {
    pub distance: f64,
    pub row: u32,
}

impl Neighbor {
    pub const NONE: Self = Self { distance: f64::INFINITY, row: u32::MAX };
}

pub struct Nearest<'a> {
    queries: Range<usize>,
    count: usize,
    /// `count` for each query, nearest first.
    best: &'a mut [Neighbor],
}

impl<'a> Nearest<'a> {
    pub fn new(queries: Range<usize>, count: usize, best: &'a mut [Neighbor]) -> Self {
        Self { queries, count, best }
    }

    fn span(&self, query: usize) -> Range<usize> {
        let start = (query - self.queries.start) * self.count;
        start..start + self.count
    }
}

impl Collector for Nearest<'_> {
    fn reach(&self, query: usize) -> f64 {
        self.best[self.span(query).end - 1].distance
    }

    fn radii(&self) -> Option<Radii> {
        None
    }

    fn wants_only_the_nearest(&self) -> bool {
        self.count == 1
    }

    fn offer(&mut self, query: usize, row: u32, distance: f64) {
        let (new, span) = (Neighbor { distance, row }, self.span(query));
        let best = &mut self.best[span];
        if let [only] = best {
            if new < *only {
                *only = new;
            }
        } else if new < best[best.len() - 1] {
            let at = best.partition_point(|&old| old < new);
            best[at..].rotate_right(1);
            best[at] = new;
        }
    }

    fn accept(&mut self, _: usize, _: &[Hit]) {
        unreachable!("a nearest search has no radii");
    }

    fn split(&mut self, parts: usize, search: &(dyn Fn(usize, &mut dyn Collector) + Sync)) {
        if parts == 1 {
            return search(0, self);
        }
        let found = pool::map(0..parts, |part| {
            let mut best = vec![Neighbor::NONE; self.best.len()];
            search(part, &mut Nearest::new(self.queries.clone(), self.count, &mut best));
            best
        });
        for best in &found {
            for (query, neighbors) in self.queries.clone().zip(best.chunks(self.count)) {
                neighbors.iter().for_each(|near| self.offer(query, near.row, near.distance));
            }
        }
    }
}
