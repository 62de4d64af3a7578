//! Keeps each query's nearest rows so far, the last of which sets its reach.

use std::ops::Range;

use super::{Eligible, FEW_PLACES, Neighbor};
use crate::base::pool;
use crate::search::{Collector, Hit, Radii};

pub struct Nearest<'a> {
    pub(super) queries: Range<usize>,
    pub(super) count: usize,
    pub(super) eligible: Eligible<'a>,
    /// `count` for each query, nearest first.
    pub(super) places: &'a mut [Neighbor],
}

impl Nearest<'_> {
    pub fn queries(&self) -> Range<usize> {
        self.queries.clone()
    }

    /// Takes all of `measured`, none of which has been removed. It is quickest if they are in order.
    pub fn offer_all(&mut self, query: usize, measured: &mut Vec<Neighbor>) {
        if self.eligible.subset.is_some() {
            return measured.drain(..).for_each(|near| self.offer(query, near.row, near.distance));
        }
        let span = self.span(query);
        let places = &mut self.places[span];
        if places[0].row != Neighbor::NO_ROW {
            measured.splice(..0, Neighbor::found(places).iter().copied());
        }
        Neighbor::finish_sorting(measured);
        for (place, near) in places.iter_mut().zip(measured.drain(..)) {
            // Only an empty place can be nearer, when the row is past the radius.
            if near < *place {
                *place = near;
            }
        }
    }

    /// Runs `search` on `parts` parts of the rows in parallel, each with a collector of its own.
    pub fn in_parts(&mut self, parts: usize, search: impl Fn(usize, &mut Nearest) + Sync) {
        if parts == 1 {
            return search(0, self);
        }
        let found = pool::map(0..parts, |part| {
            let empty = |query| Neighbor { distance: self.reach(query), row: Neighbor::NO_ROW };
            let copies = |query| std::iter::repeat_n(empty(query), self.count);
            let mut places = Vec::from_iter(self.queries.clone().flat_map(copies));
            let queries = self.queries.clone();
            search(part, &mut Nearest { queries, places: &mut places, ..*self });
            places
        });
        for places in &found {
            for (query, places) in self.queries.clone().zip(places.chunks(self.count)) {
                Neighbor::found(places).iter().all(|&near| self.insert(query, near));
            }
        }
    }

    #[inline]
    fn span(&self, query: usize) -> Range<usize> {
        let start = (query - self.queries.start) * self.count;
        start..start + self.count
    }

    #[inline]
    fn farthest(&self, query: usize) -> Neighbor {
        self.places[self.span(query).end - 1]
    }

    /// Returns whether `new` is among the nearest so far. Its row is one of the caller's.
    #[inline]
    fn insert(&mut self, query: usize, new: Neighbor) -> bool {
        let is_nearer = new < self.farthest(query);
        if is_nearer && !self.eligible.removed.is_some_and(|gone| gone.contains(new.row)) {
            let span = self.span(query);
            let places = &mut self.places[span];
            let mut at = places.len() - 1;
            if places.len() > FEW_PLACES {
                at = at.min(Neighbor::found(places).len());
            }
            while at > 0 && new < places[at - 1] {
                places[at] = places[at - 1];
                at -= 1;
            }
            places[at] = new;
        }
        is_nearer
    }
}

impl Collector for Nearest<'_> {
    fn reach(&self, query: usize) -> f64 {
        self.farthest(query).distance
    }

    fn radii(&self) -> Radii {
        Radii::NONE
    }

    fn wants(&self, query: usize, row: u32, distance: f64) -> bool {
        let row = self.eligible.subset.map_or(row, |subset| subset.originals(row)[0]);
        Neighbor { distance, row } < self.farthest(query)
    }

    #[inline]
    fn offer(&mut self, query: usize, row: u32, distance: f64) {
        let originals = match self.eligible {
            Eligible { subset: None, .. } => &[row],
            _ if distance > self.reach(query) => return,
            Eligible { subset: Some(subset), removed: None } => subset.originals(row),
            Eligible { subset: Some(subset), removed: Some(removed) } => {
                subset.originals_left(row, removed)
            }
        };
        for &row in originals {
            if !self.insert(query, Neighbor { distance, row }) {
                break;
            }
        }
    }

    fn accept(&mut self, _: usize, _: &[Hit]) {
        unreachable!("no row is within Radii::NONE");
    }

    fn split(&mut self, parts: usize, search: &(dyn Fn(usize, &mut dyn Collector) + Sync)) {
        self.in_parts(parts, |part, out| search(part, out));
    }
}
