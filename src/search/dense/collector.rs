//! What a dense search reports to.

use super::norm::Norm;
use super::points::{Column, TILE, first, floats};
use super::tile::{Reaches, within};
use crate::simd::Simd;

/// Takes estimates a tile at a time, and owns each query's reach. Queries are numbered from 0.
pub trait TileCollector {
    fn reaches(&self) -> Reaches<'_>;

    /// Takes the `powers` of the estimated distances from a query to the rows of a tile.
    fn collect<S: Simd>(&mut self, simd: S, query: usize, powers: &Column, tile: TileRows);

    /// Follows the last query that meets a tile.
    fn end_tile(&mut self, _tile: TileRows) {}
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

impl TileRows<'_> {
    #[inline(always)]
    pub fn error(self, lane: usize) -> f32 {
        self.errors.map_or(0.0, |errors| floats(errors)[lane % TILE])
    }

    /// The lanes that may be within `limit`, for all that the errors of their sketches tell.
    #[inline(always)]
    pub fn maybe_within<S: Simd>(self, simd: S, norm: Norm, powers: &Column, limit: f32) -> u64 {
        within(simd, norm, powers, limit, self.errors.map(|errors| (1.0, errors)))
            & first(self.count)
    }

    /// The lanes that are within `limit` whatever the errors of their sketches. Unused lanes may
    /// be among them.
    #[inline(always)]
    pub fn surely_within<S: Simd>(self, simd: S, norm: Norm, powers: &Column, limit: f32) -> u64 {
        within(simd, norm, powers, limit, self.errors.map(|errors| (-1.0, errors)))
    }
}
