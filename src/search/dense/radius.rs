//! Turns estimates into the hits of a radius search.
//!
//! The plain algorithm: a row whose estimate is under a radius's band is inside, one over the band
//! is outside, and the reference measures the rest.
//!
//! The tricks:
//! - Sure hits are packed by vector compression, and handed over many at a time.
//! - Sketches and projections leave many pairs unsure. Those go to a [`Verifier`] first, and their
//!   rows are fetched while the kernel works on.

use super::collector::{TileCollector, TileRows};
use super::dense;
use super::points::{Column, STRIPS, TILE, floats};
use super::queries::Queries;
use super::tile::Reaches;
use super::verify::Verifier;
use super::view::View;
use crate::base::row_set::{ones, retain};
use crate::search::{Collector, Hit, Radii, Task};
use crate::simd::{LANES, Mask, Simd, prefetch, window};

/// Hits are handed over once there are more than this.
const BUFFER: usize = 1024;
/// Where a vector takes several registers, so many lanes are quicker one by one.
const FEW_LANES: u32 = 5;
/// So much of an unsure row is fetched ahead. The processor follows a longer one by itself.
const FETCHED_BYTES: usize = 4096;

/// One query's bands, for distances between points.
#[derive(Clone, Copy)]
pub struct Bands {
    sure_outer: f32,
    maybe_outer: f32,
    sure_inner: f32,
    maybe_inner: f32,
}

impl Bands {
    /// Whether some distance from `low` to `high` lies in either band.
    #[inline(always)]
    pub fn touch(self, low: f32, high: f32) -> bool {
        let touches = |sure: f32, maybe: f32| (high >= sure) & (low <= maybe);
        touches(self.sure_outer, self.maybe_outer) | touches(self.sure_inner, self.maybe_inner)
    }
}

/// The limits of all of a task's queries.
pub struct Limits {
    pub reaches: Vec<f32>,
    bands: Vec<Bands>,
}

impl Limits {
    pub fn new(view: &View, queries: &Queries, radii: Radii) -> Self {
        debug_assert!(radii.outer >= 0.0, "top-k queries go to `Search::nearest`");
        let embedding = &view.embedding;
        let bands = [radii.outer, radii.inner].map(|radius| embedding.band(radius));
        let limit = |&length: &f32| {
            let [outer, inner] = bands.map(|band| embedding.widen(band, length));
            let bands = Bands {
                sure_outer: outer.sure as f32,
                maybe_outer: outer.maybe as f32,
                sure_inner: inner.sure as f32,
                maybe_inner: inner.maybe as f32,
            };
            (view.reach(outer, length), bands)
        };
        let (reaches, bands) = queries.lengths.iter().map(limit).unzip();
        Self { reaches, bands }
    }
}

pub struct RadiusFilter<'a> {
    task: &'a Task<'a>,
    view: &'a View,
    queries: &'a Queries,
    limits: &'a Limits,
    out: &'a mut dyn Collector,
    /// The first `hit_count` are hits of `hit_query` that have not been handed over.
    hits: Box<[u32; BUFFER + TILE + LANES]>,
    hit_count: usize,
    hit_query: usize,
    /// Queries, each with the mask of its unsure rows in the current tile.
    unsure: Vec<(usize, u64)>,
    /// The union of those masks.
    needed: u64,
    verifier: Verifier<'a>,
}

impl<'a> RadiusFilter<'a> {
    pub fn new(
        task: &'a Task,
        view: &'a View,
        queries: &'a Queries,
        limits: &'a Limits,
        out: &'a mut dyn Collector,
    ) -> Self {
        Self {
            task,
            view,
            queries,
            limits,
            out,
            hits: Box::new([0; _]),
            hit_count: 0,
            hit_query: 0,
            unsure: Vec::new(),
            needed: 0,
            verifier: Verifier::new(&view.embedding, task, queries, &limits.bands),
        }
    }

    /// It must be called after the last tile.
    pub fn finish(mut self) {
        debug_assert!(self.unsure.is_empty());
        self.hand_over();
    }

    #[inline(always)]
    fn push_hits<S: Simd>(&mut self, simd: S, rows: &[u32; TILE], chosen: u64, inner: u64) {
        let mut count = self.hit_count;
        for strip in 0..STRIPS {
            let chosen = (chosen >> (LANES * strip)) as Mask;
            let inner = (inner >> (LANES * strip)) as Mask;
            let rows = simd.load_ints(window(rows, strip * LANES));
            let outer_hits = simd.add_ints(rows, rows);
            let hits = simd.select(inner, simd.add_ints(outer_hits, simd.splat_int(1)), outer_hits);
            simd.store_compressed(chosen, hits, &mut self.hits[count..][..LANES]);
            count += chosen.count_ones() as usize;
        }
        self.hit_count = count;
    }

    /// Takes the sure hits among a few `lanes`, one by one, and returns the other lanes.
    #[inline(always)]
    fn take_few(&mut self, query: usize, powers: &Column, tile: TileRows, lanes: u64) -> u64 {
        let norm = self.view.embedding.norm;
        let bands = self.limits.bands[query];
        let own_error = self.queries.error(query);
        let mut unsure = lanes;
        for lane in ones(lanes) {
            let (power, error) = (floats(powers)[lane % TILE], tile.error(lane));
            let outer = power <= norm.power(bands.sure_outer - own_error - error);
            let inner = power <= norm.power(bands.sure_inner - own_error - error);
            let not_inner = power > norm.power(bands.maybe_inner + own_error + error);
            let is_hit = outer & (inner | not_inner);
            self.hits[self.hit_count] = bytemuck::cast(Hit::new(tile.rows[lane % TILE], inner));
            self.hit_count += usize::from(is_hit);
            unsure ^= u64::from(is_hit) << lane;
        }
        unsure
    }

    /// The same for any number, a strip at a time.
    #[inline(always)]
    fn take_many<S: Simd>(
        &mut self,
        simd: S,
        query: usize,
        powers: &Column,
        tile: TileRows,
        lanes: u64,
    ) -> u64 {
        let norm = self.view.embedding.norm;
        let bands = self.limits.bands[query];
        let error = self.queries.error(query);
        let outer = tile.surely_within(simd, norm, powers, bands.sure_outer - error);
        let inner = tile.surely_within(simd, norm, powers, bands.sure_inner - error);
        let not_inner = !tile.maybe_within(simd, norm, powers, bands.maybe_inner + error);
        let hits = lanes & outer & (inner | not_inner);
        self.push_hits(simd, tile.rows, hits, inner);
        lanes & !hits
    }

    #[inline]
    fn hand_over(&mut self) {
        if self.hit_count > 0 {
            let hits = &self.hits[..std::mem::take(&mut self.hit_count)];
            self.out.accept(self.task.range.start + self.hit_query, bytemuck::cast_slice(hits));
        }
    }

    fn fetch(&mut self, rows: &[u32; TILE], lanes: u64) {
        self.needed |= lanes;
        for lane in ones(lanes) {
            let bytes = dense(self.task.space.rows).bytes(rows[lane] as usize);
            prefetch(&bytes[..bytes.len().min(FETCHED_BYTES)]);
        }
    }

    fn verify_by_reference(&mut self, rows: &[u32; TILE]) {
        for (query, lanes) in self.unsure.drain(..) {
            let query = self.task.range.start + query;
            ones(lanes).for_each(|lane| self.task.measure(query, rows[lane], self.out));
        }
    }

    fn verify_by_points(&mut self, rows: &[u32; TILE]) {
        let measured = self.verifier.measure(rows, self.needed, &self.unsure);
        self.unsure.clear();
        let norm = self.view.embedding.norm;
        retain(measured, |(query, _, power)| {
            power <= norm.power(self.limits.bands[query].maybe_outer)
        });
        for &(query, row, power) in &*measured {
            let bands = self.limits.bands[query];
            let query = self.task.range.start + query;
            let inside = |limit: f32| power <= norm.power(limit);
            let inner = inside(bands.sure_inner);
            if inside(bands.sure_outer) & (inner | !inside(bands.maybe_inner)) {
                self.out.accept(query, &[Hit::new(row, inner)]);
            } else {
                self.task.measure(query, row, self.out);
            }
        }
    }
}

impl TileCollector for RadiusFilter<'_> {
    #[inline(always)]
    fn reaches(&self) -> Reaches<'_> {
        Reaches::of_queries(&self.limits.reaches)
    }

    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, query: usize, powers: &Column, tile: TileRows) {
        let norm = self.view.embedding.norm;
        let error = self.queries.error(query);
        let mut unsure = tile.maybe_within(simd, norm, powers, self.limits.reaches[query] + error);
        if self.view.gives_upper_bounds() {
            if query != self.hit_query || self.hit_count > BUFFER {
                self.hand_over();
                self.hit_query = query;
            }
            unsure = if !S::WIDE && unsure.count_ones() <= FEW_LANES {
                self.take_few(query, powers, tile, unsure)
            } else {
                self.take_many(simd, query, powers, tile, unsure)
            };
        }
        if unsure != 0 {
            self.unsure.push((query, unsure));
            if unsure & !self.needed != 0 {
                self.fetch(tile.rows, unsure & !self.needed);
            }
        }
    }

    #[inline(always)]
    fn end_tile(&mut self, tile: TileRows) {
        if self.unsure.is_empty() {
            return;
        }
        if tile.errors.is_some() || self.view.projection.is_some() {
            self.verify_by_points(tile.rows);
        } else {
            self.verify_by_reference(tile.rows);
        }
        self.needed = 0;
    }
}
