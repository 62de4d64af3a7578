//! The kernel that estimates the distances from some queries to every point of a float tile.
//!
//! The plain algorithm: for each coordinate, take the query's value from the tile's column, and add
//! the norm's term to each point's sum. A lane is a point, so no step reduces across lanes.
//!
//! The tricks:
//! - Each load of a column serves six queries.
//! - Sums are tested against the reach while they are in registers, and most go no further.

use bytemuck::Zeroable;

use super::norm::{Norm, with_norm};
use super::points::{Column, Points, STRIPS, TILE};
use crate::simd::{LANES, Lanes, Level, Simd, dispatch, window};

/// The queries that go through a tile together. With four strips their sums fill 24 registers.
pub const GROUP: usize = 6;

/// For some queries, the powers of their distances to a tile's points.
#[derive(Default)]
pub struct Estimates {
    columns: Vec<Column>,
    used: usize,
    /// A query, and the number of its column.
    entries: Vec<[u32; 2]>,
    len: usize,
}

impl Estimates {
    /// Empties the list, and gives it the capacity for `most` entries.
    pub fn reset(&mut self, most: usize) {
        self.used = 0;
        self.len = 0;
        if self.entries.len() < most {
            self.columns.resize(most, Column::zeroed());
            self.entries.resize(most, [0; 2]);
        }
    }

    /// Writes in any case, since a branch on `wanted` would often be mispredicted.
    #[inline(always)]
    pub fn push_if<S: Simd>(
        &mut self,
        simd: S,
        wanted: bool,
        query: u32,
        powers: &[S::Floats; STRIPS],
    ) {
        write_column(simd, powers, &mut self.columns[self.used]);
        self.list_if(wanted, query, self.used);
        self.used += usize::from(wanted);
    }

    #[inline(always)]
    fn list_if(&mut self, wanted: bool, query: u32, column: usize) {
        self.entries[self.len] = [query, column as u32];
        self.len += usize::from(wanted);
    }

    /// Those of every query in turn, if all were wanted.
    pub fn powers(&self) -> &[Column] {
        debug_assert_eq!(self.len, self.used);
        &self.columns[..self.len]
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Column)> {
        let entry = |&[query, column]: &[u32; 2]| (query as usize, &self.columns[column as usize]);
        self.entries[..self.len].iter().map(entry)
    }
}

/// Accumulates `$step` over a tile for `$queries` (`Q` slices as long as the tile), as
/// `[[sum; STRIPS]; Q]`. It is the loop of float tiles and of byte tiles.
macro_rules! accumulate {
    (
        $S:ty, $tile:expr, $queries:expr, $initial:expr,
        |$sum:ident, $lanes:ident, $value:ident| $step:expr
    ) => {{
        let tile = $tile;
        let initial = $initial;
        let mut queries = $queries;
        for slot in 0..Q {
            queries[slot] = &queries[slot][..tile.len()];
        }
        let mut sums = [[initial[0]; STRIPS]; Q];
        if <$S>::WIDE || Q == 1 {
            for slot in 0..Q {
                sums[slot] = [initial[slot]; STRIPS];
            }
            for (at, column) in tile.iter().enumerate() {
                for slot in 0..Q {
                    for strip in 0..STRIPS {
                        let ($sum, $lanes, $value) =
                            (sums[slot][strip], &column[strip], queries[slot][at]);
                        sums[slot][strip] = $step;
                    }
                }
            }
        } else {
            // The registers hold the sums of only one strip.
            for strip in 0..STRIPS {
                let live =
                    accumulate_strip!(tile, strip, queries, initial, |$sum, $lanes, $value| $step);
                for slot in 0..Q {
                    sums[slot][strip] = live[slot];
                }
            }
        }
        sums
    }};
}

/// `accumulate` for one strip, as `[sum; Q]`.
macro_rules! accumulate_strip {
    (
        $tile:expr, $strip:expr, $queries:expr, $initial:expr,
        |$sum:ident, $lanes:ident, $value:ident| $step:expr
    ) => {{
        let mut live = $initial;
        for (at, column) in $tile.iter().enumerate() {
            for slot in 0..Q {
                let ($sum, $lanes, $value) = (live[slot], &column[$strip], $queries[slot][at]);
                live[slot] = $step;
            }
        }
        live
    }};
}
pub(super) use {accumulate, accumulate_strip};

/// The distances past which a pair is of no interest.
#[derive(Clone, Copy)]
pub struct Reaches<'a> {
    pub queries: &'a [f32],
    /// If the tile's points are queries too, a pair counts when either reaches the other.
    pub rows: Option<&'a [f32; TILE]>,
}

impl<'a> Reaches<'a> {
    pub fn of_queries(queries: &'a [f32]) -> Self {
        Self { queries, rows: None }
    }
}

/// Queries for a float tile.
#[derive(Clone, Copy)]
pub struct FloatQueries<'a> {
    level: Level,
    norm: Norm,
    points: &'a Points,
    /// `None` wants every distance.
    reaches: Option<Reaches<'a>>,
}

impl<'a> FloatQueries<'a> {
    pub fn new(level: Level, norm: Norm, points: &'a Points) -> Self {
        Self { level, norm, points, reaches: None }
    }

    pub fn within(self, reaches: Reaches<'a>) -> Self {
        Self { reaches: Some(reaches), ..self }
    }

    /// Replaces `out` with the estimates of those `chosen` queries that reach a point of `tile`.
    /// Each power is within a relative `(w + 3) u` of the exact one: `2 u` for a squared
    /// difference, `u` for the product, and `u` for each addition.
    pub fn estimate(self, tile: &[Column], chosen: &[u32], out: &mut Estimates) {
        debug_assert_eq!(tile.len(), self.points.width);
        out.reset(chosen.len());
        let (groups, rest) = chosen.as_chunks::<GROUP>();
        with_norm!(self.norm, |NORM| dispatch!(self.level, |simd| {
            for group in groups {
                self.estimate_group(simd, NORM, tile, group, out);
            }
            for &query in rest {
                self.estimate_group(simd, NORM, tile, &[query], out);
            }
        }));
    }

    #[inline(always)]
    fn estimate_group<S: Simd, const Q: usize>(
        self,
        simd: S,
        norm: Norm,
        tile: &[Column],
        group: &[u32; Q],
        out: &mut Estimates,
    ) {
        let mut queries: [&[f32]; Q] = [&[]; Q];
        for slot in 0..Q {
            queries[slot] = self.points.point(group[slot] as usize);
        }
        macro_rules! step {
            ($sum:expr, $lanes:expr, $value:expr) => {
                norm.step(simd, $sum, simd.load($lanes.floats()), simd.splat($value))
            };
        }
        let zeros = [simd.splat(0.0); Q];
        if S::WIDE || Q == 1 {
            let sums =
                accumulate!(S, tile, queries, zeros, |sum, lanes, value| step!(sum, lanes, value));
            let mut wanted = 0;
            for slot in 0..Q {
                wanted |= u32::from(self.wants(simd, norm, group[slot], sums[slot])) << slot;
            }
            if wanted != 0 {
                for slot in 0..Q {
                    out.push_if(simd, wanted >> slot & 1 == 1, group[slot], &sums[slot]);
                }
            }
            return;
        }
        // The sums have to leave the registers strip by strip, so they go straight to their place.
        for query in &mut queries {
            *query = &query[..tile.len()];
        }
        let first = out.used;
        let columns = out.columns[first..].first_chunk_mut::<Q>().expect("one for each query");
        for strip in 0..STRIPS {
            let sums = accumulate_strip!(tile, strip, queries, zeros, |sum, lanes, value| step!(
                sum, lanes, value
            ));
            for slot in 0..Q {
                columns[slot][strip] = Lanes::from_floats(simd.store(sums[slot]));
            }
        }
        let listed = out.len;
        for (column, &query) in (first..).zip(group) {
            let [a, b, c, d] = &out.columns[column];
            let sums = [
                simd.load(a.floats()),
                simd.load(b.floats()),
                simd.load(c.floats()),
                simd.load(d.floats()),
            ];
            out.list_if(self.wants(simd, norm, query, sums), query, column);
        }
        out.used += if out.len > listed { Q } else { 0 };
    }

    /// Whether any of a query's `sums` is within reach.
    #[inline(always)]
    fn wants<S: Simd>(self, simd: S, norm: Norm, query: u32, sums: [S::Floats; STRIPS]) -> bool {
        let Some(reaches) = self.reaches else { return true };
        let [a, b, c, d] = sums;
        let least = simd.min(simd.min(a, b), simd.min(c, d));
        let reach = simd.splat(norm.power(reaches.queries[query as usize]));
        let mut reached = simd.at_most(least, reach);
        if let Some(rows) = reaches.rows {
            for (strip, &sum) in sums.iter().enumerate() {
                let reach = simd.load(window(rows, strip * LANES));
                reached |= simd.at_most(sum, norm.powers(simd, reach));
            }
        }
        reached != 0
    }

    /// The estimates of every query, in order.
    pub fn estimate_all(self, tile: &[Column], out: &mut Estimates) {
        self.estimate(tile, &Vec::from_iter(0..self.points.count() as u32), out);
    }
}

/// Of the distances from `point` to 64 points, whose columns lie `stride` apart in `block`.
#[inline(always)]
pub fn tile_powers<S: Simd>(
    simd: S,
    norm: Norm,
    point: &[f32],
    block: &[u32],
    stride: usize,
) -> [S::Floats; STRIPS] {
    let mut sums = [simd.splat(0.0); STRIPS];
    with_norm!(norm, |NORM| for (axis, &value) in point.iter().enumerate() {
        let column: &[f32] = bytemuck::cast_slice(&block[axis * stride..][..TILE]);
        for (strip, sum) in sums.iter_mut().enumerate() {
            *sum =
                NORM.step(simd, *sum, simd.load(window(column, strip * LANES)), simd.splat(value));
        }
    });
    sums
}

#[inline(always)]
pub fn write_column<S: Simd>(simd: S, strips: &[S::Floats; STRIPS], column: &mut Column) {
    for strip in 0..STRIPS {
        column[strip] = Lanes::from_floats(simd.store(strips[strip]));
    }
}

/// The points whose distance is at most `limit + sign * errors`.
#[inline(always)]
pub fn within<S: Simd>(
    simd: S,
    norm: Norm,
    powers: &Column,
    limit: f32,
    errors: Option<(f32, &Column)>,
) -> u64 {
    let mut mask = 0;
    for strip in 0..STRIPS {
        let bar = match errors {
            None => simd.splat(norm.power(limit)),
            Some((sign, errors)) => {
                let errors = simd.load(errors[strip].floats());
                norm.powers(simd, simd.mul_add(simd.splat(sign), errors, simd.splat(limit)))
            }
        };
        mask |= u64::from(simd.at_most(simd.load(powers[strip].floats()), bar)) << (16 * strip);
    }
    mask
}
