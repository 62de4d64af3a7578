//! What a search is asked, and how it shares the queries among tasks.

use std::ops::Range;

use bytemuck::Zeroable;

use super::{Eligible, Nearest, Neighbor, TopK};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::row_set::ones;
use crate::metric::Space;
use crate::rows::Rows;

/// The top-k queries of one call, as a search sees them.
pub struct NearestJob<'a> {
    pub space: Space<'a>,
    pub queries: &'a Rows<'a>,
    pub top: TopK<'a>,
    pub(super) eligible: Eligible<'a>,
}

impl<'a> NearestJob<'a> {
    /// A job in which every row is eligible.
    pub fn new(space: Space<'a>, queries: &'a Rows, top: TopK<'a>) -> Self {
        Self { space, queries, top, eligible: Eligible::default() }
    }

    pub fn queries_are_the_rows(&self) -> bool {
        std::ptr::eq(self.queries, self.space.rows)
    }

    /// Whether no answer may hold this row of `space`, or any row that it stands for.
    #[inline]
    pub fn is_removed(&self, row: u32) -> bool {
        self.remaining(&[row], 1) == 0
    }

    /// Those of the `lanes` whose rows have not been removed.
    #[inline]
    pub fn remaining(&self, rows: &[u32], lanes: u64) -> u64 {
        let Some(removed) = self.eligible.removed else { return lanes };
        let mut gone = 0;
        match self.eligible.subset {
            None => ones(lanes).for_each(|at| gone |= u64::from(removed.contains(rows[at])) << at),
            Some(subset) => {
                ones(lanes)
                    .for_each(|at| gone |= u64::from(subset.is_gone(rows[at], removed)) << at);
            }
        }
        lanes ^ gone
    }

    /// Empties `places`, and returns the collector that fills them for these `queries`.
    pub fn collector<'b>(
        &'b self,
        queries: Range<usize>,
        places: &'b mut [Neighbor],
    ) -> Nearest<'b> {
        debug_assert_eq!(places.len(), queries.len() * self.top.count);
        places.fill(Neighbor { distance: self.top.radius, row: Neighbor::NO_ROW });
        Nearest { queries, count: self.top.count, eligible: self.eligible, places }
    }

    pub fn advance(&self, queries: usize) {
        self.top.progress.inspect(|progress| progress.advance(queries));
    }

    /// Fills the places of the `chosen` queries, by a `search` of just those.
    pub(super) fn for_some(
        &self,
        chosen: &[u32],
        places: &mut [Neighbor],
        search: impl FnOnce(&NearestJob, &mut [Neighbor]),
    ) {
        if chosen.is_empty() {
            return;
        }
        let count = self.top.count;
        let mut found = zeroed(chosen.len() * count);
        search(&NearestJob { queries: &self.queries.take(chosen), ..*self }, &mut found);
        for (&query, own) in chosen.iter().zip(found.chunks(count)) {
            places[query as usize * count..][..count].copy_from_slice(own);
        }
    }

    /// Runs `search` in parallel on ranges of `size` queries.
    pub fn in_tasks(
        &self,
        size: usize,
        places: &mut [Neighbor],
        search: impl Fn(Range<usize>, &mut Nearest) + Sync,
    ) {
        let ranges = pool::ranges(0..self.queries.len(), size);
        pool::map(ranges.zip(places.chunks_mut(size * self.top.count)), |(range, places)| {
            search(range.clone(), &mut self.collector(range.clone(), places));
            self.advance(range.len());
        });
    }

    /// The same, with the queries numbered by their position in `order`, which lists each once.
    pub fn in_order(
        &self,
        order: &[u32],
        size: usize,
        places: &mut [Neighbor],
        search: impl Fn(Range<usize>, &mut Nearest) + Sync,
    ) {
        debug_assert_eq!(order.len(), self.queries.len());
        let count = self.top.count;
        // Threads that fault in one page at the same time each clear it, so all are touched first.
        pool::map(places.chunks_mut(1 << 20), |part| {
            part.iter_mut().step_by(256).for_each(|place| place.row = Neighbor::NO_ROW);
        });
        let mut positions = zeroed::<u32>(order.len());
        (0..).zip(order).for_each(|(position, &query)| positions[query as usize] = position);
        let mut homes: Vec<&mut [Neighbor]> = order.iter().map(|_| Default::default()).collect();
        places.chunks_mut(count).zip(positions).for_each(|(own, at)| homes[at as usize] = own);
        pool::map(
            pool::ranges(0..order.len(), size).zip(homes.chunks_mut(size)),
            |(range, homes)| {
                let mut places = vec![Neighbor::zeroed(); range.len() * count];
                search(range.clone(), &mut self.collector(range.clone(), &mut places));
                homes
                    .iter_mut()
                    .zip(places.chunks(count))
                    .for_each(|(to, own)| to.copy_from_slice(own));
                self.advance(range.len());
            },
        );
    }
}
