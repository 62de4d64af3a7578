//! The collector of a radius search.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Collector, Hit, Radii};
use crate::base::error::{Error, raise};
use crate::base::pool;

/// How many hits a collector gathers before it adds them to the shared count.
const REPORT_EVERY: usize = 4096;

/// The number of hits that all the collectors of one search may hold.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: AtomicUsize::new(0) }
    }

    fn spend(&self, hits: usize) {
        if self.used.fetch_add(hits, Relaxed) + hits > self.limit {
            raise(Error::OverBudget);
        }
    }
}

pub struct Within<'a> {
    radii: Radii,
    queries: Range<usize>,
    budget: &'a Budget,
    unreported: usize,
    hits: Vec<Vec<Hit>>,
}

impl<'a> Within<'a> {
    pub fn new(radii: Radii, queries: Range<usize>, budget: &'a Budget) -> Self {
        Self { radii, hits: vec![Vec::new(); queries.len()], queries, budget, unreported: 0 }
    }

    /// Each query's hits, in the order found.
    pub fn finish(self) -> Vec<Vec<Hit>> {
        self.budget.spend(self.unreported);
        self.hits
    }

    #[inline]
    fn count(&mut self, hits: usize) {
        self.unreported += hits;
        if self.unreported >= REPORT_EVERY {
            self.budget.spend(std::mem::take(&mut self.unreported));
        }
    }
}

impl Collector for Within<'_> {
    fn reach(&self, _: usize) -> f64 {
        self.radii.outer
    }

    fn radii(&self) -> Option<Radii> {
        Some(self.radii)
    }

    fn offer(&mut self, query: usize, row: u32, distance: f64) {
        if distance <= self.radii.outer {
            self.hits[query - self.queries.start].push(Hit::new(row, distance <= self.radii.inner));
            self.count(1);
        }
    }

    fn accept(&mut self, query: usize, hits: &[Hit]) {
        let all = &mut self.hits[query - self.queries.start];
        // Sorting pads a list, and most lists of any length arrive in one piece.
        all.reserve(hits.len() + if hits.len() > 6 { 32 } else { 0 });
        all.extend_from_slice(hits);
        self.count(hits.len());
    }

    fn split(&mut self, parts: usize, search: &(dyn Fn(usize, &mut dyn Collector) + Sync)) {
        if parts == 1 {
            return search(0, self);
        }
        let found = pool::map(0..parts, |part| {
            let mut collector = Self::new(self.radii, self.queries.clone(), self.budget);
            search(part, &mut collector);
            collector.finish()
        });
        pool::map(self.hits.iter_mut().enumerate(), |(slot, hits)| {
            hits.reserve_exact(found.iter().map(|part| part[slot].len()).sum::<usize>() + 32);
            found.iter().for_each(|part| hits.extend_from_slice(&part[slot]));
        });
    }
}
