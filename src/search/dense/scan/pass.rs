//! One thread's way through the tiles of a scan.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};

use super::{Scan, Storage};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::rows::Dense;
use crate::search::dense::collector::{TileCollector, TileRows};
use crate::search::dense::points::{Column, Points, TILE, first, floats_mut};
use crate::search::dense::queries::Queries;
use crate::search::dense::sketch;
use crate::search::dense::tile::{Estimates, GROUP, tile_powers, within, write_column};
use crate::search::dense::view::{Tiler, View};
use crate::simd::{LANES, dispatch, prefetch};

/// The estimates of this many queries stay in the first-level cache.
const BATCH: usize = 8 * GROUP;
/// With more queries than this, waiting for a tile is a small part of the time that it takes.
const FEW_VISITORS: usize = 256;

pub struct Pass<'a> {
    scan: &'a Scan,
    rows: &'a Dense<'a>,
    queries: &'a Queries,
    /// For a scan that stores no tiles.
    tiler: Option<Tiler<'a>>,
    estimates: Estimates,
}

impl<'a> Pass<'a> {
    pub fn new(scan: &'a Scan, rows: &'a Dense, queries: &'a Queries) -> Self {
        let tiler = (scan.storage == Storage::Nothing).then(|| Tiler::new(&scan.view));
        Self { scan, rows, queries, tiler, estimates: Estimates::default() }
    }

    /// Runs the queries `visitors` over one tile.
    pub fn visit(&mut self, at: usize, visitors: &[u32], out: &mut impl TileCollector) {
        pool::checkpoint();
        let view = &self.scan.view;
        let (rows, count) = self.scan.rows_of(at);
        // Making a tile costs more than it saves a few queries of many coordinates.
        let are_few = visitors.len() <= (view.width() / (2 * LANES)).min(4);
        let tile = match &mut self.tiler {
            Some(tiler) if are_few && view.projection.is_none() => {
                let points = tiler.points(self.rows, &rows[..count]);
                let tile = TileRows { rows: &rows, count, errors: None };
                return visit_points(view, self.queries, visitors, points, tile, out);
            }
            Some(tiler) => tiler.tile(self.rows, &rows[..count]),
            None => self.scan.stored(at),
        };
        let errors = self.scan.has_bytes().then(|| sketch::errors(tile));
        let tile_rows = TileRows { rows: &rows, count, errors };
        if self.scan.cells.is_none()
            && visitors.len() <= FEW_VISITORS
            && at + 1 < self.scan.tile_count()
        {
            prefetch(self.scan.stored(at + 1));
        }
        for chosen in visitors.chunks(BATCH) {
            self.queries.estimate(view, tile, chosen, out.reaches(), &mut self.estimates);
            dispatch!(view.embedding.level, |simd| for (query, powers) in self.estimates.iter() {
                out.collect(simd, query, powers, tile_rows);
            });
        }
        out.end_tile(tile_rows);
    }

    /// Runs one query after another over stored float `tiles`. If those stay in the first-level
    /// cache, a group of queries saves nothing, and each query's hits arrive in one piece.
    pub fn visit_by_query(&self, tiles: Range<usize>, out: &mut impl TileCollector) {
        let embedding = &self.scan.view.embedding;
        let points = self.queries.in_view();
        let rows = Vec::from_iter(tiles.clone().map(|tile| self.scan.rows_of(tile)));
        let mut powers = Column::zeroed();
        dispatch!(embedding.level, |simd| for query in 0..self.queries.len() {
            for (tile, (rows, count)) in tiles.clone().zip(&rows) {
                let columns = cast_slice(self.scan.stored(tile));
                let sums = tile_powers(simd, embedding.norm, points.point(query), columns, TILE);
                write_column(simd, &sums, &mut powers);
                let tile = TileRows { rows, count: *count, errors: None };
                out.collect(simd, query, &powers, tile);
                out.end_tile(tile);
            }
        });
    }

    /// Runs each query over the `tiles` whose balls it reaches, 64 tiles at a time. Given a query
    /// and the first of those tiles, `visited` tells which of them to leave out.
    pub fn visit_cells(
        &mut self,
        tiles: Range<usize>,
        everyone: &[u32],
        visited: impl Fn(usize, usize) -> u64,
        out: &mut impl TileCollector,
    ) {
        debug_assert!(tiles.start.is_multiple_of(TILE));
        let mut visitors: [Vec<u32>; TILE] = std::array::from_fn(|_| Vec::new());
        for group in pool::ranges(tiles, TILE) {
            for chosen in everyone.chunks(BATCH) {
                self.list_visitors(&group, chosen, &visited, &mut visitors, out);
            }
            for (lane, tile) in group.clone().enumerate() {
                if tile + 1 < group.end && !visitors[lane + 1].is_empty() {
                    prefetch(self.scan.stored(tile + 1));
                }
                if !visitors[lane].is_empty() {
                    self.visit(tile, &visitors[lane], out);
                    visitors[lane].clear();
                }
            }
        }
    }

    /// Adds each of the `chosen` queries to the `visitors` of the tiles that it must visit.
    fn list_visitors(
        &mut self,
        group: &Range<usize>,
        chosen: &[u32],
        visited: impl Fn(usize, usize) -> u64,
        visitors: &mut [Vec<u32>; TILE],
        out: &impl TileCollector,
    ) {
        let view = &self.scan.view;
        let balls = self.scan.balls(group.start / TILE);
        let reaches = out.reaches();
        let radii = if self.scan.has_bytes() {
            self.queries.estimate(view, balls, chosen, reaches, &mut self.estimates);
            sketch::errors(balls)
        } else {
            let (radii, centers) = balls.split_last().expect("a column of radii");
            view.probes(self.queries.in_view()).estimate(centers, chosen, &mut self.estimates);
            radii
        };
        dispatch!(view.embedding.level, |simd| for (query, powers) in self.estimates.iter() {
            let reach = reaches.queries[query] + self.queries.error(query);
            let reached = within(simd, view.embedding.norm, powers, reach, Some((1.0, radii)));
            if reached != 0 {
                for lane in ones(reached & first(group.len()) & !visited(query, group.start)) {
                    visitors[lane].push(query as u32);
                }
            }
        });
    }
}

/// Runs the queries `visitors` over the `points` of a tile, one point at a time.
fn visit_points(
    view: &View,
    queries: &Queries,
    visitors: &[u32],
    points: &Points,
    tile: TileRows,
    out: &mut impl TileCollector,
) {
    let norm = view.embedding.norm;
    let mut powers = Column::zeroed();
    dispatch!(view.embedding.level, |simd| for &query in visitors {
        let own = queries.in_view().vectors(query as usize);
        for (lane, power) in floats_mut(&mut powers)[..tile.count].iter_mut().enumerate() {
            *power = norm.between(simd, own, points.vectors(lane));
        }
        out.collect(simd, query as usize, &powers, tile);
    });
    out.end_tile(tile);
}
