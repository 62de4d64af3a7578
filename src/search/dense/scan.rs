//! The search that takes the rows a tile at a time, and runs all its queries over each.
//!
//! With nothing stored, it is the plain scan. It can store byte or float tiles, and can hold the
//! rows in cells, where a query skips each tile whose enclosing ball it does not reach.

use std::ops::Range;

use bytemuck::Zeroable;

use super::cells::{NO_ROW, Pivots, enclose};
use super::points::{Column, Points, TILE, first, floats_mut};
use super::tile::{Estimates, FloatQueries, GROUP, within};
use super::verify::{Limits, TileRows, Verifier};
use super::view::{Queries, Tiler, View, consecutive};
use super::{dense, sketch};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::row_set::{RowSet, ones};
use crate::metric::Space;
use crate::rows::Dense;
use crate::search::{Collector, Search, Task};
use crate::simd::{dispatch, prefetch};

/// The estimates of this many queries stay in the first-level cache.
const BATCH: usize = 8 * GROUP;
const MOST_QUERIES: usize = 3072;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// Float tiles are made from the rows in each pass.
    Nothing,
    Floats,
    Bytes,
}

pub struct Scan {
    view: View,
    storage: Storage,
    len: usize,
    /// The stored tiles, one after another.
    tiles: Vec<Column>,
    /// The rows of each tile, unless they are all in their own order.
    rows: Option<Vec<[u32; TILE]>>,
    /// With cells, for each 64 tiles, a tile of their balls: in bytes, with the radii in the
    /// errors, or in floats, with the radii as a last column.
    balls: Option<Vec<Column>>,
}

impl Scan {
    pub fn unstored(view: View, len: usize) -> Self {
        Self { view, storage: Storage::Nothing, len, tiles: Vec::new(), rows: None, balls: None }
    }

    pub fn build(view: View, rows: &Dense, storage: Storage, pivots: Option<&Pivots>) -> Self {
        let arranged = pivots.map(|pivots| pivots.arrange(&view, rows, storage == Storage::Bytes));
        let scan = Self { storage, rows: arranged, ..Self::unstored(view, rows.len) };
        let (count, columns) = (scan.tile_count(), scan.stored_columns());
        let mut tiles = zeroed(count * columns);
        let mut free = &mut tiles[..];
        let groups = pool::ranges(0..count, TILE).map(|group| {
            let stored = free.split_off_mut(..group.len() * columns).expect("sized above");
            (group, stored)
        });
        let balls = pool::map(groups, |(group, stored)| scan.fill(rows, group, stored)).concat();
        Self { tiles, balls: pivots.map(|_| balls), ..scan }
    }

    /// Stores a group of up to 64 tiles. Returns their balls, if there are cells.
    fn fill(&self, rows: &Dense, group: Range<usize>, stored: &mut [Column]) -> Vec<Column> {
        let (view, width, columns) = (&self.view, self.view.width(), self.stored_columns());
        let (mut tiler, mut center) = (Tiler::new(view), Points::new(width, 1));
        let mut balls = vec![Column::zeroed(); if self.rows.is_some() { width + 1 } else { 0 }];
        for (lane, at) in group.enumerate() {
            let (chosen, count) = self.rows_of(at);
            let (tile, slot) =
                (tiler.tile(rows, &chosen[..count]), &mut stored[lane * columns..][..columns]);
            match self.storage {
                Storage::Nothing => {}
                Storage::Floats => slot.copy_from_slice(tile),
                Storage::Bytes => sketch::encode(view.embedding.level, tile, slot),
            }
            if self.rows.is_some() {
                let radius = enclose(view, tile, count, &mut center);
                for (column, &value) in
                    balls.iter_mut().zip(center.point(0).iter().chain([&radius]))
                {
                    floats_mut(column)[lane] = value;
                }
            }
        }
        if let Some((radii, centers)) =
            balls.split_last().filter(|_| self.storage == Storage::Bytes)
        {
            let mut sketched = vec![Column::zeroed(); columns];
            sketch::encode(view.embedding.level, centers, &mut sketched);
            sketch::add_to_errors(&mut sketched, radii);
            return sketched;
        }
        balls
    }

    fn tile_count(&self) -> usize {
        self.rows.as_ref().map_or(self.len.div_ceil(TILE), Vec::len)
    }

    fn stored_columns(&self) -> usize {
        match self.storage {
            Storage::Nothing => 0,
            Storage::Floats => self.view.width(),
            Storage::Bytes => sketch::columns_for(self.view.width()),
        }
    }

    fn stored(&self, tile: usize) -> &[Column] {
        &self.tiles[tile * self.stored_columns()..][..self.stored_columns()]
    }

    /// The rows of a tile, and how many of them are real.
    fn rows_of(&self, tile: usize) -> ([u32; TILE], usize) {
        match &self.rows {
            Some(rows) => (rows[tile], rows[tile].partition_point(|&row| row != NO_ROW)),
            None => (consecutive(tile * TILE), TILE.min(self.len - tile * TILE)),
        }
    }
}

impl Search for Scan {
    fn name(&self) -> &'static str {
        "scan"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let with_bytes = self.storage == Storage::Bytes;
        let queries = Queries::new(&self.view, dense(task.queries), task.range.clone(), with_bytes);
        let limits =
            Limits::new(&self.view, &queries, Some(out.radii()).filter(|radii| radii.outer >= 0.0));
        let (count, has_siblings) =
            (self.tile_count(), task.queries.len() / task.range.len() >= 4 * pool::threads());
        let worth_a_task = 20_000 / (self.view.width() * (task.range.len() + 16)) + 1;
        let size =
            if has_siblings { count.max(1) } else { pool::task_size(count, worth_a_task, count) };
        let size = if self.balls.is_some() { size.next_multiple_of(TILE) } else { size };
        let everyone = Vec::from_iter(0..task.range.len() as u32);
        out.split(count.div_ceil(size), &|part, out| {
            let mut pass = Pass {
                scan: self,
                rows: dense(task.space.rows),
                queries: &queries,
                verifier: Verifier::new(task, &self.view, &queries, limits.clone(), out),
                tiler: Tiler::new(&self.view),
                estimates: Estimates::default(),
            };
            let tiles = part * size..count.min((part + 1) * size);
            match &self.balls {
                Some(balls) => pass.visit_cells(balls, tiles, &everyone),
                None => tiles.for_each(|tile| pass.visit(tile, &everyone)),
            }
            pass.verifier.finish();
        });
    }

    fn can_forget(&self) -> bool {
        self.storage != Storage::Nothing && self.balls.is_none()
    }

    /// Moves the remaining points forward, in place.
    fn forget(&mut self, _: Space, gone: &RowSet) {
        let (columns, mut kept) = (self.stored_columns(), Vec::with_capacity(self.len + TILE));
        for tile in 0..self.tile_count() {
            let (rows, count) = self.rows_of(tile);
            let lanes: Vec<usize> = (0..count).filter(|&lane| !gone.contains(rows[lane])).collect();
            let values: &mut [[u32; TILE]] = bytemuck::cast_slice_mut(&mut self.tiles);
            for column in 0..columns {
                let source = values[tile * columns + column];
                for (to, &lane) in (kept.len()..).zip(&lanes) {
                    values[to / TILE * columns + column][to % TILE] = source[lane % TILE];
                }
            }
            kept.extend(lanes.iter().map(|&lane| rows[lane]));
        }
        kept.resize(kept.len().next_multiple_of(TILE), NO_ROW);
        self.rows = Some(kept.as_chunks().0.to_vec());
    }

    fn queries_per_task(&self, queries: usize) -> usize {
        // Few rows are not worth splitting, so the queries are split instead.
        if self.len <= 4096 {
            return pool::task_size(queries, TILE, 256);
        }
        queries.div_ceil(queries.div_ceil(self.block_size()))
    }

    /// The queries should stay in the second-level cache, and be a small part of the memory used.
    fn block_size(&self) -> usize {
        let bytes = self.view.width() * if self.storage == Storage::Bytes { 1 } else { 4 };
        ((1 << 19) / bytes).min(self.len / 32).clamp(256, MOST_QUERIES)
    }
}

/// One thread's way through some tiles.
struct Pass<'a> {
    scan: &'a Scan,
    rows: &'a Dense<'a>,
    queries: &'a Queries,
    verifier: Verifier<'a>,
    tiler: Tiler<'a>,
    estimates: Estimates,
}

impl Pass<'_> {
    fn visit(&mut self, at: usize, visitors: &[u32]) {
        pool::checkpoint();
        let (view, (rows, count)) = (&self.scan.view, self.scan.rows_of(at));
        let tile = match self.scan.storage {
            Storage::Nothing => self.tiler.tile(self.rows, &rows[..count]),
            Storage::Floats | Storage::Bytes => self.scan.stored(at),
        };
        let errors = self.queries.bytes.as_ref().map(|_| sketch::errors(tile));
        for chosen in visitors.chunks(BATCH) {
            let reaches = &self.verifier.limits.reaches;
            match &self.queries.bytes {
                Some(sketches) => sketches.estimate(tile, chosen, reaches, &mut self.estimates),
                None => {
                    FloatQueries { reaches: Some(reaches), ..view.probes(self.queries.in_view()) }
                        .estimate(tile, chosen, &mut self.estimates)
                }
            }
            dispatch!(view.embedding.level, |simd| for (query, powers) in self.estimates.iter() {
                self.verifier.classify(
                    simd,
                    query,
                    powers,
                    TileRows { rows: &rows, count, errors },
                );
                self.verifier.hand_over(query);
            });
        }
        self.verifier.resolve(&rows);
    }

    fn visit_cells(&mut self, all_balls: &[Column], tiles: Range<usize>, everyone: &[u32]) {
        let (view, columns) =
            (&self.scan.view, all_balls.len() / self.scan.tile_count().div_ceil(TILE));
        let mut visitors: [Vec<u32>; TILE] = std::array::from_fn(|_| Vec::new());
        for group in pool::ranges(tiles, TILE) {
            let balls = &all_balls[group.start / TILE * columns..][..columns];
            let reaches = &self.verifier.limits.reaches;
            for chosen in everyone.chunks(BATCH) {
                let radii = if let Some(sketches) = &self.queries.bytes {
                    sketches.estimate(balls, chosen, reaches, &mut self.estimates);
                    sketch::errors(balls)
                } else {
                    view.probes(self.queries.in_view()).estimate(
                        &balls[..columns - 1],
                        chosen,
                        &mut self.estimates,
                    );
                    &balls[columns - 1]
                };
                dispatch!(
                    view.embedding.level,
                    |simd| for (query, powers) in self.estimates.iter() {
                        let reach = reaches[query] + self.queries.error(query);
                        let reached =
                            within(simd, view.embedding.norm, powers, reach, Some((1.0, radii)));
                        for lane in ones(reached & first(group.len())) {
                            visitors[lane].push(query as u32);
                        }
                    }
                );
            }
            for (lane, tile) in group.clone().enumerate() {
                if tile + 1 < group.end && !visitors[lane + 1].is_empty() {
                    prefetch(self.scan.stored(tile + 1));
                }
                if !visitors[lane].is_empty() {
                    self.visit(tile, &visitors[lane]);
                    visitors[lane].clear();
                }
            }
        }
    }
}
