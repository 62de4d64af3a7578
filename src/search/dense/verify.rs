//! Measures, between the full points, the pairs that a sketch or a projection has left unsure.
//!
//! The pairs wait for the end of their tile, where each row is embedded once for all its queries.
//! The points decide nearly all of them, at a twentieth of the reference's cost. Where each wide row
//! has many queries, fine sketches go first.

use super::dense;
use super::embedding::Embedding;
use super::fine_sketch::{FineSketches, dot};
use super::points::{Points, TILE};
use super::queries::Queries;
use super::radius::Bands;
use crate::base::row_set::ones;
use crate::base::trace;
use crate::rows::Dense;
use crate::search::Task;
use crate::simd::{dispatch, prefetch};

/// Narrower points stay in the nearer caches, so fine sketches save nothing.
const LEAST_FINE_WIDTH: usize = 256;
/// Making one costs as much as it saves on about this many pairs.
const PAIRS_FOR_A_SKETCH: usize = 4;

/// A query, a row, and a power that lies on the same side of the query's bands as their points' do.
pub type Measured = (usize, u32, f32);

pub struct Verifier<'a> {
    embedding: &'a Embedding,
    task: &'a Task<'a>,
    queries: &'a Queries,
    bands: &'a [Bands],
    /// The points of the current tile's unsure rows, and the place of each lane among them.
    points: Points,
    places: [u8; TILE],
    fine: FineSketches,
    /// A query, a lane, and the dot product of their fine sketches.
    dots: Vec<(usize, usize, i32)>,
    /// For queries that have not kept their points.
    query_points: Points,
    /// Measuring and deciding are apart, so that no measurement waits behind a wrong prediction.
    measured: Vec<Measured>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        embedding: &'a Embedding,
        task: &'a Task,
        queries: &'a Queries,
        bands: &'a [Bands],
    ) -> Self {
        Self {
            embedding,
            task,
            queries,
            bands,
            points: Points::new(embedding.width, 0),
            places: [0; TILE],
            fine: FineSketches::empty(embedding.width),
            dots: Vec::new(),
            query_points: Points::new(embedding.width, 0),
            measured: Vec::new(),
        }
    }

    /// `unsure` has queries, each with a mask of the tile's `rows`. `needed` is the union of those.
    pub fn measure(
        &mut self,
        rows: &[u32; TILE],
        needed: u64,
        unsure: &[(usize, u64)],
    ) -> &mut Vec<Measured> {
        self.embed(dense(self.task.space.rows), rows, needed);
        self.measured.clear();
        if self.pays_to_sketch(unsure) {
            self.by_fine_sketches(rows, unsure);
        } else {
            unsure.chunks(TILE).for_each(|some| self.by_points(rows, some));
        }
        &mut self.measured
    }

    fn embed(&mut self, all: &Dense, rows: &[u32; TILE], needed: u64) {
        let mut chosen = [0; TILE];
        for (place, lane) in ones(needed).enumerate() {
            chosen[place] = rows[lane];
            self.places[lane] = place as u8;
        }
        self.embedding.embed(all, &chosen[..needed.count_ones() as usize], false, &mut self.points);
    }

    fn pays_to_sketch(&self, unsure: &[(usize, u64)]) -> bool {
        if self.embedding.width < LEAST_FINE_WIDTH || !self.queries.has_full_points() {
            return false;
        }
        let pairs = dispatch!(self.embedding.level, |_simd| {
            unsure.iter().map(|(_, lanes)| lanes.count_ones() as usize).sum::<usize>()
        });
        pairs >= PAIRS_FOR_A_SKETCH * self.points.count()
    }

    fn by_points(&mut self, rows: &[u32; TILE], unsure: &[(usize, u64)]) {
        let Self { embedding, queries, .. } = *self;
        let are_kept = queries.has_full_points();
        if !are_kept {
            let own = Vec::from_iter(unsure.iter().map(|&(query, _)| queries.rows[query]));
            embedding.embed(dense(self.task.queries), &own, true, &mut self.query_points);
        }
        dispatch!(embedding.level, |simd| for (at, &(query, lanes)) in unsure.iter().enumerate() {
            if are_kept && let Some(&(next, _)) = unsure.get(at + 1) {
                prefetch(queries.full_point(next));
            }
            let point =
                if are_kept { queries.full_point(query) } else { self.query_points.vectors(at) };
            for lane in ones(lanes) {
                let other = self.points.vectors(self.places[lane].into());
                self.measured.push((query, rows[lane], embedding.norm.between(simd, point, other)));
            }
        });
    }

    fn by_fine_sketches(&mut self, rows: &[u32; TILE], unsure: &[(usize, u64)]) {
        trace::record(|| "fine-sketch");
        let Self { embedding, queries, .. } = *self;
        let level = embedding.level;
        self.fine.encode(level, &self.points);
        self.dots.clear();
        dispatch!(level, |simd| for (at, &(query, lanes)) in unsure.iter().enumerate() {
            if let Some(&(next, _)) = unsure.get(at + 1) {
                let (sketches, next) = queries.fine_sketch(level, next);
                prefetch(sketches.codes(next));
            }
            let (sketches, own) = queries.fine_sketch(level, query);
            let codes = sketches.codes(own);
            for lane in ones(lanes) {
                let other = self.fine.codes(self.places[lane].into());
                self.dots.push((query, lane, dot(simd, codes, other)));
            }
        });
        dispatch!(level, |simd| for &(query, lane, dot) in &self.dots {
            let (sketches, own) = queries.fine_sketch(level, query);
            let place = self.places[lane].into();
            let [distance, error] = sketches.distance(own, &self.fine, place, dot);
            let mut power = distance * distance;
            if self.bands[query].touch(distance - error, distance + error) {
                let other = self.points.vectors(place);
                power = embedding.norm.between(simd, queries.full_point(query), other);
            }
            self.measured.push((query, rows[lane], power));
        });
    }
}
