//! Turns a kernel's estimates into verdicts: surely in, surely out, or for the reference to settle.

use super::dense;
use super::embedding::Band;
use super::norm::Norm;
use super::points::{Column, Points, STRIPS, TILE, first, floats};
use super::tile::within;
use super::view::{Queries, View};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::search::{Collector, Hit, Radii, Task};
use crate::simd::{LANES, Mask, Simd, as_floats, dispatch, enter, reduce, window};

/// One query's bands, for distances between the embedding's points.
#[derive(Clone, Copy)]
struct Bands {
    sure_outer: f32,
    maybe_outer: f32,
    sure_inner: f32,
    maybe_inner: f32,
}

/// The limits of all of a task's queries.
#[derive(Clone)]
pub struct Limits {
    /// For each query, the distance in the view past which every row is surely out.
    pub reaches: Vec<f32>,
    bands: Vec<Bands>,
}

impl Limits {
    pub fn new(view: &View, queries: &Queries, radii: Option<Radii>) -> Self {
        let open = Band { sure: -1.0, maybe: f64::INFINITY };
        let [outer, inner] =
            radii.map_or([open; 2], |r| [r.outer, r.inner].map(|r| view.embedding.band(r)));
        let limit = |&length: &f32| {
            let (outer, inner) =
                (view.embedding.widen(outer, length), view.embedding.widen(inner, length));
            let bands = Bands {
                sure_outer: outer.sure as f32,
                maybe_outer: outer.maybe as f32,
                sure_inner: inner.sure as f32,
                maybe_inner: inner.maybe as f32,
            };
            (reach_in_view(view, outer, length), bands)
        };
        let (reaches, bands) = queries.lengths.iter().map(limit).unzip();
        Self { reaches, bands }
    }
}

#[inline(always)]
fn reach_in_view(view: &View, widened: Band, length: f32) -> f32 {
    view.projection.as_ref().map_or(widened.maybe, |p| p.widen(widened.maybe, length)) as f32
}

/// The rows that some estimates are about.
#[derive(Clone, Copy)]
pub struct TileRows<'a> {
    pub rows: &'a [u32; TILE],
    /// How many of `rows` are real.
    pub count: usize,
    /// The errors of their sketches, in a byte tile.
    pub errors: Option<&'a Column>,
}

/// The way in which the sketches' errors move a limit.
const OUTWARD: f32 = 1.0;
const INWARD: f32 = -1.0;
/// Room for the hits of many tiles.
const BUFFER: usize = 1024;
/// Equal rows are all contenders, so the list needs a limit.
const MOST_CONTENDERS: usize = 1 << 16;

pub struct Verifier<'a> {
    task: &'a Task<'a>,
    view: &'a View,
    queries: &'a Queries,
    out: &'a mut dyn Collector,
    has_radii: bool,
    pub limits: Limits,
    /// Hits of the current query, until `hand_over`.
    hits: Box<[u32; BUFFER + TILE + LANES]>,
    hit_count: usize,
    /// Queries, each with the mask of its doubtful rows in the current tile, until `resolve`.
    doubts: Vec<(usize, u64)>,
    doubtful_points: Points,
    /// In a search for the one nearest row, those that may be it, until `finish`: each as its
    /// query, its number and the least that its distance can be.
    contenders: Option<Vec<(u32, u32, f32)>>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        task: &'a Task,
        view: &'a View,
        queries: &'a Queries,
        limits: Limits,
        out: &'a mut dyn Collector,
    ) -> Self {
        let has_upper_bounds = view.projection.is_none() && view.embedding.norm != Norm::Count;
        Self {
            contenders: (out.wants_only_the_nearest() && has_upper_bounds).then(Vec::new),
            task,
            view,
            queries,
            has_radii: out.radii().outer >= 0.0,
            out,
            limits,
            hits: Box::new([0; _]),
            hit_count: 0,
            doubts: Vec::new(),
            doubtful_points: Points::new(view.embedding.width, 0),
        }
    }

    /// Whether reaches shrink, so that it pays to look at near rows first.
    pub fn seeks_nearest(&self) -> bool {
        !self.has_radii
    }

    /// Judges one query against one tile. `hand_over` must follow before another query is judged,
    /// and `resolve` before another tile.
    #[inline(always)]
    pub fn classify<S: Simd>(&mut self, simd: S, query: usize, powers: &Column, tile: TileRows) {
        let norm = self.view.embedding.norm;
        let error = self.queries.error(query);
        macro_rules! within {
            ($limit:expr, $sign:expr) => {
                within(simd, norm, powers, $limit + $sign * error, tile.errors.map(|e| ($sign, e)))
            };
        }
        let mut doubtful = within!(self.limits.reaches[query], OUTWARD) & first(tile.count);
        if let Some(contenders) = self.contenders.as_mut().filter(|_| doubtful != 0) {
            let span = |lane: usize| {
                let error = error + tile.errors.map_or(0.0, |errors| floats(errors)[lane % TILE]);
                let distance = norm.root(floats(powers)[lane % TILE]);
                (distance - error, distance + error)
            };
            let tie = self
                .view
                .embedding
                .as_near_as(span(least(simd, powers, doubtful)).1, self.queries.lengths[query]);
            self.limits.reaches[query] = self.limits.reaches[query].min(tie);
            for lane in ones(doubtful & within!(self.limits.reaches[query], OUTWARD)) {
                contenders.push((query as u32, tile.rows[lane], span(lane).0));
            }
            if contenders.len() > MOST_CONTENDERS {
                self.finish();
            }
            return;
        }
        if !self.has_radii {
            while doubtful != 0 {
                let lane = least(simd, powers, doubtful);
                self.measure_and_narrow(query, tile.rows[lane % TILE]);
                doubtful &= !(1 << lane) & within!(self.limits.reaches[query], OUTWARD);
            }
            return;
        }
        if self.view.projection.is_none() {
            let bands = self.limits.bands[query];
            let inner = within!(bands.sure_inner, INWARD);
            let known = inner | !within!(bands.maybe_inner, OUTWARD);
            let decided = doubtful & within!(bands.sure_outer, INWARD) & known;
            doubtful &= !decided;
            self.push_hits(simd, tile.rows, decided, inner);
            if self.hit_count > BUFFER {
                self.hand_over(query);
            }
        }
        if doubtful != 0 {
            self.doubts.push((query, doubtful));
        }
    }

    #[inline(always)]
    fn push_hits<S: Simd>(&mut self, simd: S, rows: &[u32; TILE], chosen: u64, inner: u64) {
        for strip in 0..STRIPS {
            let (chosen, inner) =
                ((chosen >> (16 * strip)) as Mask, (inner >> (16 * strip)) as Mask);
            let rows = simd.load_ints(window(rows, strip * LANES));
            let outer_hits = simd.add_ints(rows, rows);
            let hits = simd.select(inner, simd.add_ints(outer_hits, simd.splat_int(1)), outer_hits);
            let packed = simd.store_ints(simd.compress(chosen, hits));
            self.hits[self.hit_count..][..LANES].copy_from_slice(&packed);
            self.hit_count += chosen.count_ones() as usize;
        }
    }

    #[inline]
    pub fn hand_over(&mut self, query: usize) {
        if self.hit_count > 0 {
            let hits = &self.hits[..std::mem::take(&mut self.hit_count)];
            self.out.accept(self.task.range.start + query, bytemuck::cast_slice(hits));
        }
    }

    fn measure_and_narrow(&mut self, query: usize, row: u32) {
        let (embedding, length) = (&self.view.embedding, self.queries.lengths[query]);
        self.task.measure(self.task.range.start + query, row, self.out);
        let band = embedding.band(self.out.reach(self.task.range.start + query));
        self.limits.reaches[query] =
            reach_in_view(self.view, embedding.widen(band, length), length);
    }

    /// Measures the contenders. It must be called after the last tile.
    pub fn finish(&mut self) {
        let (embedding, reaches) = (&self.view.embedding, &mut self.limits.reaches);
        let Some(contenders) = &mut self.contenders else { return };
        contenders.retain(|&(query, _, at_least)| at_least <= reaches[query as usize]);
        // A sketch leaves several for each query, and the full points seldom more than one.
        for some in contenders
            .chunks_mut(TILE)
            .filter(|_| self.queries.bytes.is_some() && embedding.width > 2 * LANES)
        {
            let rows: Vec<_> = some.iter().map(|contender| contender.1).collect();
            embedding.embed(dense(self.task.space.rows), &rows, false, &mut self.doubtful_points);
            dispatch!(embedding.level, |simd| for (at, (query, _, at_least)) in
                some.iter_mut().enumerate()
            {
                let (query, point) = (*query as usize, self.doubtful_points.vectors(at));
                *at_least =
                    Norm::L2.between(simd, self.queries.points.vectors(query), point).sqrt();
                reaches[query] = reaches[query]
                    .min(embedding.as_near_as(*at_least, self.queries.lengths[query]));
            });
        }
        for (query, row, at_least) in contenders.drain(..) {
            if at_least <= reaches[query as usize] {
                pool::checkpoint();
                self.task.measure(self.task.range.start + query as usize, row, self.out);
            }
        }
    }

    /// Settles the doubts about a tile.
    #[inline(always)]
    pub fn resolve(&mut self, rows: &[u32; TILE]) {
        if self.doubts.is_empty() {
        } else if self.queries.bytes.is_some() || self.view.projection.is_some() {
            self.resolve_by_points(rows);
        } else {
            for (query, doubtful) in self.doubts.drain(..) {
                let query = self.task.range.start + query;
                ones(doubtful).for_each(|lane| self.task.measure(query, rows[lane], self.out));
            }
        }
    }

    /// A coarse estimate leaves many doubts, and the full points settle nearly all of them at a
    /// twentieth of the reference's cost.
    fn resolve_by_points(&mut self, rows: &[u32; TILE]) {
        let embedding = &self.view.embedding;
        let needed = self.doubts.iter().fold(0, |all, doubt| all | doubt.1);
        let (mut chosen, mut positions, mut count) = ([0; TILE], [0; TILE], 0);
        for lane in ones(needed) {
            (chosen[count], positions[lane]) = (rows[lane], count);
            count += 1;
        }
        embedding.embed(
            dense(self.task.space.rows),
            &chosen[..count],
            false,
            &mut self.doubtful_points,
        );
        dispatch!(embedding.level, |simd| for (query, doubtful) in self.doubts.drain(..) {
            let (bands, point) = (self.limits.bands[query], self.queries.points.vectors(query));
            let query = self.task.range.start + query;
            for lane in ones(doubtful) {
                let power = embedding.norm.between(
                    simd,
                    point,
                    self.doubtful_points.vectors(positions[lane]),
                );
                let inside = |limit: f32| power <= embedding.norm.power(limit);
                let inner = inside(bands.sure_inner);
                if inside(bands.sure_outer) && (inner || !inside(bands.maybe_inner)) {
                    self.out.accept(query, &[Hit::new(rows[lane], inner)]);
                } else if inside(bands.maybe_outer) {
                    self.task.measure(query, rows[lane], self.out);
                }
            }
        });
    }
}

/// The lane among `lanes`, which must not be empty, with the least power.
#[inline(always)]
pub fn least<S: Simd>(simd: S, powers: &Column, lanes: u64) -> usize {
    if lanes.count_ones() <= 2 {
        let (low, high) = (lanes.trailing_zeros() as usize % TILE, lanes.ilog2() as usize);
        return if floats(powers)[high] < floats(powers)[low] { high } else { low };
    }
    enter!(simd, {
        let (mut lowest, far) =
            (simd.splat(f32::INFINITY), simd.splat_int(f32::INFINITY.to_bits()));
        for (strip, values) in powers.iter().enumerate() {
            let own = simd.select((lanes >> (16 * strip)) as Mask, simd.load_ints(&values.0), far);
            lowest = simd.min(lowest, as_floats(simd, own));
        }
        let lowest = reduce!(simd.min(lowest));
        let found = lanes & within(simd, Norm::L1, powers, lowest, None);
        if found == 0 { lanes } else { found }.trailing_zeros() as usize
    })
}
