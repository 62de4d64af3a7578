//! The search that takes the rows a tile at a time, and runs all its queries over each.
//!
//! The plain algorithm makes each float tile from the rows as it comes to it, and stores nothing.
//!
//! The tricks:
//! - A few queries skip the making of tiles, and meet the points as they lie.
//! - Tiles can be stored, as floats or as bytes, and of a projection.
//! - The rows can be held in [`cells`]. The centers of the tiles' balls then form tiles of their
//!   own, so a query tests 64 balls at once, and skips each tile whose ball it does not reach.
//! - Rows that a run has no more use for are squeezed out of the stored tiles.
//! - [`nearest`] and [`symmetric`] add those of top-k queries.

pub mod cells;
mod nearest;
mod pass;
mod symmetric;

use std::ops::Range;

use bytemuck::Zeroable;
use cells::{Cells, NO_ROW, Pivots, enclose};
use pass::Pass;
pub use symmetric::can_use_symmetry;

use super::points::{Column, Points, TILE, first, floats_mut};
use super::queries::Queries;
use super::radius::{Limits, RadiusFilter};
use super::view::{Images, Tiler, View, consecutive, listed};
use super::{dense, sketch};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::row_set::{RowSet, ones};
use crate::metric::Space;
use crate::rows::Dense;
use crate::search::nearest::NearestJob;
use crate::search::{Collector, Neighbor, Search, Task};
use crate::simd::{LANES, Mask, Simd, dispatch};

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
    cells: Option<Cells>,
    /// With cells, for each 64 tiles, a tile of their balls: in bytes, with the radii in the
    /// errors, or in floats, with the radii as a last column.
    balls: Vec<Column>,
}

impl Scan {
    pub fn build(view: View, rows: &Dense, storage: Storage, pivots: Option<Pivots>) -> Self {
        // Cells need each row twice: to find its pivot, and to store it.
        let images = pivots.as_ref().and_then(|_| Images::if_small(&view, rows));
        let images = images.as_ref();
        let arrange =
            |pivots: Pivots| pivots.arrange(&view, rows, images, storage == Storage::Bytes);
        let (cells, arranged) = pivots.map(arrange).unzip();
        let (tiles, balls) = (Vec::new(), Vec::new());
        let scan = Self { view, storage, len: rows.len, tiles, rows: arranged, cells, balls };
        if storage == Storage::Nothing && scan.cells.is_none() {
            return scan;
        }
        let columns = scan.stored_columns();
        let mut tiles = zeroed(scan.tile_count() * columns);
        let mut free = &mut tiles[..];
        let groups = pool::ranges(0..scan.tile_count(), TILE).map(|group| {
            let stored = free.split_off_mut(..group.len() * columns).expect("sized above");
            (group, stored)
        });
        let balls =
            pool::map(groups, |(group, stored)| scan.fill(rows, images, group, stored)).concat();
        Self { tiles, balls, ..scan }
    }

    /// Stores a group of up to 64 tiles. Returns their balls, if there are cells.
    fn fill(
        &self,
        rows: &Dense,
        images: Option<&Images>,
        group: Range<usize>,
        stored: &mut [Column],
    ) -> Vec<Column> {
        let view = &self.view;
        let level = view.embedding.level;
        let columns = self.stored_columns();
        let mut tiler = Tiler::with_images(view, images);
        let mut center = Points::new(view.width(), 1);
        let mut balls = vec![Column::zeroed(); self.cells.as_ref().map_or(0, |_| view.width() + 1)];
        for (lane, at) in group.enumerate() {
            let (chosen, count) = self.rows_of(at);
            let tile = tiler.tile(rows, &chosen[..count]);
            let slot = &mut stored[lane * columns..][..columns];
            match self.storage {
                Storage::Nothing => {}
                Storage::Floats => slot.copy_from_slice(tile),
                Storage::Bytes => sketch::encode(level, tile, slot),
            }
            if self.cells.is_some() {
                let radius = enclose(view, tile, count, &mut center);
                let values = center.point(0).iter().chain([&radius]);
                balls
                    .iter_mut()
                    .zip(values)
                    .for_each(|(ball, &value)| floats_mut(ball)[lane] = value);
            }
        }
        if self.has_bytes()
            && let Some((radii, centers)) = balls.split_last()
        {
            let mut sketched = vec![Column::zeroed(); columns];
            sketch::encode(level, centers, &mut sketched);
            sketch::add_to_errors(&mut sketched, radii);
            return sketched;
        }
        balls
    }

    /// Copies some `lanes` of a stored tile to the places from `start` on, which are no later.
    fn move_points(&mut self, tile: usize, lanes: u64, start: usize) {
        let columns = self.stored_columns();
        let values: &mut [[u32; TILE]] = bytemuck::cast_slice_mut(&mut self.tiles);
        let (to_tile, offset) = (start / TILE, start % TILE);
        let count = lanes.count_ones() as usize;
        let fitting = count.min(TILE - offset);
        dispatch!(self.view.embedding.level, |simd| for column in 0..columns {
            let mut packed = [0; TILE];
            for (strip, source) in values[tile * columns + column].as_chunks().0.iter().enumerate()
            {
                let before = (lanes & first(strip * LANES)).count_ones() as usize;
                let mask = (lanes >> (strip * LANES)) as Mask;
                simd.store_compressed(mask, simd.load_ints(source), &mut packed[before..]);
            }
            let (here, next) = packed[..count].split_at(fitting);
            values[to_tile * columns + column][offset..][..fitting].copy_from_slice(here);
            if !next.is_empty() {
                values[(to_tile + 1) * columns + column][..next.len()].copy_from_slice(next);
            }
        });
    }

    fn has_bytes(&self) -> bool {
        self.storage == Storage::Bytes
    }

    /// Whether it has so few float tiles that they stay in the first-level cache.
    fn stays_in_cache(&self) -> bool {
        self.storage == Storage::Floats
            && self.view.projection.is_none()
            && size_of_val(&*self.tiles) <= 1 << 15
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

    /// The tile of the balls of a group of 64 tiles.
    fn balls(&self, group: usize) -> &[Column] {
        let columns = if self.has_bytes() { self.stored_columns() } else { self.view.width() + 1 };
        &self.balls[group * columns..][..columns]
    }

    /// The rows of a tile, and how many of them are real.
    fn rows_of(&self, tile: usize) -> ([u32; TILE], usize) {
        match &self.rows {
            Some(rows) => (rows[tile], rows[tile].partition_point(|&row| row != NO_ROW)),
            None => (consecutive(tile * TILE), TILE.min(self.len - tile * TILE)),
        }
    }

    fn top_k_queries(&self, job: &NearestJob, chosen: &[u32]) -> Queries {
        Queries::for_kernel(&self.view, dense(job.queries), chosen, self.has_bytes())
    }

    /// So many queries take half of a second-level cache.
    fn most_queries(&self) -> usize {
        (1 << 19) / (self.view.width() * if self.has_bytes() { 1 } else { 4 })
    }

    /// With so many `queries`, fewer tiles than this do not pay for a task.
    fn least_tiles(&self, queries: usize) -> usize {
        20_000 / (self.view.width() * (queries + 16)) + 1
    }
}

impl Search for Scan {
    fn name(&self) -> &'static str {
        match (self.view.projection.is_some(), self.has_bytes(), self.cells.is_some()) {
            (false, false, false) => "scan",
            (false, false, true) => "cells",
            (false, true, false) => "sketch",
            (false, true, true) => "sketch-cells",
            (true, false, false) => "projected-scan",
            (true, false, true) => "projected-cells",
            (true, true, false) => "projected-sketch",
            (true, true, true) => "projected-sketch-cells",
        }
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let queries = Queries::new(
            &self.view,
            dense(task.queries),
            &listed(task.range.clone()),
            self.has_bytes(),
        );
        let limits = Limits::new(&self.view, &queries, out.radii());
        let count = self.tile_count();
        let has_many_tasks = task.queries.len() / queries.len() >= 4 * pool::threads();
        let least = self.least_tiles(queries.len());
        // The balls of cells are tested 64 tiles at a time.
        let unit = if self.cells.is_some() { TILE } else { 1 };
        let size = match has_many_tasks {
            true => count.max(1).next_multiple_of(unit),
            false => (pool::task_size(count, least, count) / unit).max(1) * unit,
        };
        let everyone = listed(0..queries.len());
        out.split(count.div_ceil(size), &|part, out| {
            let mut pass = Pass::new(self, dense(task.space.rows), &queries);
            let mut filter = RadiusFilter::new(task, &self.view, &queries, &limits, out);
            let tiles = part * size..count.min((part + 1) * size);
            if self.cells.is_some() {
                pass.visit_cells(tiles, &everyone, |_, _| 0, &mut filter);
            } else if self.stays_in_cache() {
                pass.visit_by_query(tiles, &mut filter);
            } else {
                tiles.for_each(|tile| pass.visit(tile, &everyone, &mut filter));
            }
            filter.finish();
        });
    }

    fn nearest(&self, job: &NearestJob, places: &mut [Neighbor]) {
        if let Some(cells) = &self.cells {
            self.nearest_in_cells(cells, job, places);
        } else if can_use_symmetry(job) && self.rows.is_none() {
            self.nearest_by_symmetry(job, places);
        } else {
            self.nearest_in_all_tiles(job, places);
        }
    }

    fn own_order(&self) -> Option<Vec<u32>> {
        self.cells.as_ref().map(|cells| self.rows_by_cell(cells).into_parts().1)
    }

    fn can_forget(&self) -> bool {
        self.storage != Storage::Nothing && self.cells.is_none()
    }

    fn cost_of_forgetting(&self) -> f64 {
        // It runs on one thread.
        25.0 * pool::threads() as f64
    }

    /// Moves the remaining points forward, in place.
    fn forget(&mut self, _: Space, gone: &RowSet) {
        let mut kept = Vec::with_capacity(self.len + TILE);
        for tile in 0..self.tile_count() {
            let (rows, count) = self.rows_of(tile);
            let stays = |lane: &usize| !gone.contains(rows[*lane]);
            let lanes = (0..count).filter(stays).fold(0, |lanes, lane| lanes | 1 << lane);
            self.move_points(tile, lanes, kept.len());
            kept.extend(ones(lanes).map(|lane| rows[lane]));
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

    /// The queries should also be a small part of the memory used.
    fn block_size(&self) -> usize {
        self.most_queries().min(self.len / 32).clamp(256, MOST_QUERIES)
    }
}
