//! Turns estimates into each query's k nearest rows.
//!
//! The plain algorithm: measure each row that is within the query's reach, and keep the reach at
//! the distance of the k-th nearest row so far.
//!
//! The tricks:
//! - An estimate is an interval. The k-th least upper end bounds the k-th distance as well as a
//!   measurement does, so rows wait on a *shortlist*, and only those whose lower end is still
//!   within reach after the last tile are measured: about k of them, not `k ln(n / k)`.
//! - A tile with many rows in reach, such as the first, narrows the reach before any is listed.
//! - Sketches can leave several times k rows. The full points then thin those out, for less than
//!   the reference would cost.
//! - Ties can fill a shortlist, and projections and `Count` give no upper ends. Then the list is
//!   measured early, least lower end first, and the reach follows the measurements.

use std::ops::Range;

use super::collector::{TileCollector, TileRows};
use super::dense;
use super::embedding::TieReach;
use super::measure::measure;
use super::points::{Column, Points, TILE, floats};
use super::queries::Queries;
use super::tile::Reaches;
use super::upper_bounds::{UpperBounds, kth_in_tile};
use super::view::{View, listed};
use crate::base::pool;
use crate::base::row_set::{ones, retain};
use crate::search::nearest::{Nearest, NearestJob};
use crate::search::{Collector, Neighbor};
use crate::simd::{LANES, Simd, dispatch, reduce, sort};

#[derive(Clone, Copy, Default)]
struct Candidate {
    /// The lower end of its estimated distance.
    lower: f32,
    row: u32,
}

pub struct Shortlists<'a, 'b> {
    job: &'a NearestJob<'a>,
    view: &'a View,
    pub queries: &'a Queries,
    out: &'a mut Nearest<'b>,
    /// The number that `out` has for query 0.
    first: usize,
    /// Padded to whole tiles.
    reaches: Vec<f32>,
    tie_reaches: Vec<TieReach>,
    /// `None` if estimates have no upper ends.
    uppers: Option<UpperBounds>,
    lists: Vec<Vec<Candidate>>,
    /// A list of this length must be shortened.
    longest: usize,
    /// Those of one tile. Pushing to a list could call the allocator, which would spill registers.
    staged: [Candidate; TILE],
    buffers: Buffers,
}

/// For measuring a list.
struct Buffers {
    query_point: Points,
    /// Those of all the rows, if they are few, and otherwise of the rows at hand.
    points: Points,
    keys: Vec<u32>,
    rows: Vec<u32>,
    measured: Vec<Neighbor>,
}

impl<'a, 'b> Shortlists<'a, 'b> {
    pub fn new(
        job: &'a NearestJob,
        view: &'a View,
        queries: &'a Queries,
        out: &'a mut Nearest<'b>,
    ) -> Self {
        let embedding = &view.embedding;
        let count = job.top.count;
        let lengths = &queries.lengths;
        let band = embedding.band(job.top.radius);
        let reach = |&length: &f32| view.reach(embedding.widen(band, length), length);
        let mut reaches = Vec::from_iter(lengths.iter().map(reach));
        reaches.resize(lengths.len().next_multiple_of(TILE), 0.0);
        let has_uppers = view.gives_upper_bounds();
        Self {
            job,
            view,
            queries,
            first: out.queries().start,
            out,
            reaches,
            tie_reaches: lengths.iter().map(|&length| embedding.tie_reach(length)).collect(),
            uppers: has_uppers.then(|| UpperBounds::new(lengths.len(), count)),
            lists: vec![Vec::new(); lengths.len()],
            longest: if has_uppers { 3 * count + 32 } else { count.next_multiple_of(LANES) },
            staged: [Candidate::default(); TILE],
            buffers: Buffers {
                query_point: Points::new(embedding.width, 0),
                points: Points::new(embedding.width, 0),
                keys: Vec::new(),
                rows: Vec::new(),
                measured: Vec::new(),
            },
        }
    }

    #[inline(always)]
    pub fn reach(&self, query: usize) -> f32 {
        self.reaches[query]
    }

    /// Lists up to 64 rows for a query: each with its estimated distance, and the error of that.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        query: usize,
        rows: impl Iterator<Item = (u32, f32, f32)>,
    ) {
        let mut count = 0;
        let uppers = rows.map(
            #[inline(always)]
            |(row, distance, error)| {
                self.staged[count % TILE] = Candidate { lower: distance - error, row };
                count += 1;
                distance + error
            },
        );
        match &mut self.uppers {
            Some(bounds) => {
                let kth = bounds.extend(simd, query, uppers);
                self.narrow(query, kth);
            }
            None => uppers.for_each(drop),
        }
        let list = &mut self.lists[query];
        if list.capacity() == 0 {
            list.reserve_exact(self.longest + LANES);
        }
        match count {
            1 => list.push(self.staged[0]),
            _ => list.extend_from_slice(&self.staged[..count]),
        }
        if list.len() >= self.longest {
            self.shorten(query);
        }
    }

    /// For when k rows are known to have estimates of at most `upper`.
    #[inline(always)]
    pub fn narrow(&mut self, query: usize, upper: f32) {
        let reach = self.tie_reaches[query].at(upper);
        let old = &mut self.reaches[query];
        *old = if reach < *old { reach } else { *old };
    }

    /// Makes a query's reach as short as its rows so far allow.
    pub fn tighten(&mut self, query: usize) {
        match &mut self.uppers {
            Some(bounds) => {
                let kth = bounds.kth(query);
                self.narrow(query, kth);
                self.drop_unreached(query);
            }
            None => self.measure_and_narrow(query),
        }
    }

    #[inline(never)]
    fn shorten(&mut self, query: usize) {
        self.tighten(query);
        if 4 * self.lists[query].len() > 3 * self.longest {
            self.thin_out(query);
        }
        if 4 * self.lists[query].len() > 3 * self.longest {
            self.measure_and_narrow(query);
        }
    }

    /// It must be called for each query, after its last tile.
    pub fn finish(&mut self, queries: Range<usize>) {
        for query in queries {
            if self.uppers.is_some() {
                self.tighten(query);
                self.thin_out(query);
            }
            self.measure(query);
            self.lists[query] = Vec::new();
            self.uppers.iter_mut().for_each(|bounds| bounds.release(query));
        }
    }

    /// Replaces a long list's estimates from sketches with those of the full points.
    fn thin_out(&mut self, query: usize) {
        let embedding = &self.view.embedding;
        let count = self.job.top.count;
        let list = &mut self.lists[query];
        let is_coarse = self.queries.has_sketches() && self.uppers.is_some();
        if !is_coarse || embedding.width <= 2 * LANES || 2 * list.len() <= 3 * count {
            return;
        }
        let Buffers { query_point, points, rows, keys, .. } = &mut self.buffers;
        let own = if self.queries.has_full_points() {
            self.queries.full_point(query)
        } else {
            embedding.embed(
                dense(self.job.queries),
                &[self.queries.rows[query]],
                true,
                query_point,
            );
            query_point.vectors(0)
        };
        let all = dense(self.job.space.rows);
        let keeps_all = pays_to_keep_points(all.len, self.queries.len());
        if keeps_all && points.count() == 0 {
            embedding.embed(all, &listed(0..all.len), false, points);
        }
        for some in list.chunks_mut(LANES) {
            if !keeps_all {
                rows.clear();
                rows.extend(some.iter().map(|candidate| candidate.row));
                embedding.embed(all, rows, false, points);
            }
            dispatch!(embedding.level, |simd| for (at, candidate) in some.iter_mut().enumerate() {
                let point = points.vectors(if keeps_all { candidate.row as usize } else { at });
                let power = embedding.norm.between(simd, own, point);
                candidate.lower = embedding.norm.root(power);
            });
        }
        keys.clear();
        keys.extend(list.iter().map(|candidate| candidate.lower.to_bits()));
        let kth = f32::from_bits(*keys.select_nth_unstable(count - 1).1);
        self.narrow(query, kth);
        self.drop_unreached(query);
    }

    fn drop_unreached(&mut self, query: usize) {
        let reach = self.reaches[query];
        retain(&mut self.lists[query], |candidate| candidate.lower <= reach);
    }

    fn measure_and_narrow(&mut self, query: usize) {
        self.measure(query);
        self.reaches[query] = self.reaches[query].min(self.measured_reach(query));
    }

    /// The reach that holds each row as near as the k-th that has been measured.
    fn measured_reach(&self, query: usize) -> f32 {
        let embedding = &self.view.embedding;
        let length = self.queries.lengths[query];
        let band = embedding.band(self.out.reach(self.first + query));
        self.view.reach(embedding.widen(band, length), length)
    }

    /// Empties a query's list into the collector.
    fn measure(&mut self, query: usize) {
        if let [only] = self.lists[query][..] {
            self.lists[query].clear();
            return self.measure_rows(query, &[only.row]);
        }
        let list = std::mem::take(&mut self.lists[query]);
        let mut keys = std::mem::take(&mut self.buffers.keys);
        let mut rows = std::mem::take(&mut self.buffers.rows);
        // A key is a lower end, with the candidate's position in place of its last bits.
        let positions = (list.len().next_power_of_two() - 1) as u32;
        let key = |(at, own): (u32, &Candidate)| own.lower.max(0.0).to_bits() & !positions | at;
        keys.clear();
        keys.extend((0..).zip(&list).map(key));
        sort(self.view.embedding.level, &mut keys);

        // The likeliest rows go first, since their distances rule out most of the others.
        let (likeliest, others) =
            keys.split_at(list.len().min(self.job.top.count.next_multiple_of(LANES)));
        for part in [likeliest, others].into_iter().filter(|part| !part.is_empty()) {
            let reach = if others.is_empty() { f32::INFINITY } else { self.measured_reach(query) };
            let candidates = part.iter().map(|key| list[(key & positions) as usize]);
            rows.clear();
            rows.extend(candidates.filter(|own| own.lower <= reach).map(|own| own.row));
            self.measure_rows(query, &rows);
        }
        self.lists[query] = list;
        self.lists[query].clear();
        self.buffers.keys = keys;
        self.buffers.rows = rows;
    }

    /// Offers `rows` to the collector, at their reference distances from a query.
    pub fn measure_rows(&mut self, query: usize, rows: &[u32]) {
        pool::checkpoint();
        let NearestJob { space, queries, .. } = *self.job;
        let own = self.queries.rows[query] as usize;
        let measured = &mut self.buffers.measured;
        measure(self.view.embedding.level, space, dense(queries), own, rows, measured);
        self.out.offer_all(self.first + query, measured);
    }
}

impl TileCollector for Shortlists<'_, '_> {
    #[inline(always)]
    fn reaches(&self) -> Reaches<'_> {
        Reaches::of_queries(&self.reaches)
    }

    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, query: usize, powers: &Column, tile: TileRows) {
        let norm = self.view.embedding.norm;
        let error = self.queries.error(query);
        let mut lanes = tile.maybe_within(simd, norm, powers, self.reaches[query] + error);
        lanes = self.job.remaining(tile.rows, lanes);
        if lanes == 0 {
            return;
        }
        let count = self.job.top.count;
        let is_crowded = lanes.count_ones() as usize > count + count / 2 + 1;
        if is_crowded && count <= LANES && self.uppers.is_some() {
            let kth = norm.root(kth_in_tile(simd, powers, lanes, count));
            self.narrow(query, kth + error + largest_error(simd, tile));
            lanes &= tile.maybe_within(simd, norm, powers, self.reaches[query] + error);
        }
        let estimate = |lane: usize| {
            let distance = norm.root(floats(powers)[lane % TILE]);
            (tile.rows[lane % TILE], distance, error + tile.error(lane))
        };
        self.add(simd, query, ones(lanes).map(estimate));
    }
}

/// Rows that are few beside a task's queries would each be embedded many times.
pub fn pays_to_keep_points(rows: usize, queries: usize) -> bool {
    rows <= 2 * queries
}

#[inline(always)]
fn largest_error<S: Simd>(simd: S, tile: TileRows) -> f32 {
    let Some(errors) = tile.errors else { return 0.0 };
    let mut largest = simd.splat(0.0);
    for strip in errors {
        largest = simd.max(largest, simd.load(strip.floats()));
    }
    reduce!(simd.max(largest))
}
