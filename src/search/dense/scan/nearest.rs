//! Top-k queries over a scan.
//!
//! The plain algorithm: every query meets every tile, and its reach shrinks on the way.
//!
//! In cells, a query first meets the rows of its own cell, and of the next ones if those are few.
//! That gives it nearly its final reach, and the rest is a radius search. Queries are taken cell by
//! cell, so that those of a task want the same tiles.

use std::ops::Range;

use super::cells::NO_ROW;
use super::pass::Pass;
use super::{Cells, Scan, Storage};
use crate::base::lists::Lists;
use crate::base::pool;
use crate::search::Neighbor;
use crate::search::dense::dense;
use crate::search::dense::points::{TILE, first};
use crate::search::dense::queries::Queries;
use crate::search::dense::shortlist::{Shortlists, pays_to_keep_points};
use crate::search::dense::view::listed;
use crate::search::nearest::{Nearest, NearestJob};

/// The shortlists of a task have about this many places, so that they stay in the cache.
const PLACES_PER_TASK: usize = 1 << 15;

impl Scan {
    pub(super) fn nearest_in_all_tiles(&self, job: &NearestJob, places: &mut [Neighbor]) {
        let len = job.queries.len();
        let tiles = self.tile_count();
        // Tiles that are made in each pass need more queries to pay for them.
        let least = if self.storage == Storage::Nothing { 4 * TILE } else { TILE / 2 };
        let size = self.nearest_task_size(job, least);
        // Each part of the rows finds k of its own, so rows are split only if queries cannot be.
        let parts = (pool::threads() / len.div_ceil(size)).min(tiles / self.least_tiles(size));
        let part_size = tiles.div_ceil(parts.max(1));
        job.in_tasks(size, places, |range, out| {
            let queries = if self.has_bytes() && pays_to_keep_points(self.len, range.len()) {
                Queries::new(&self.view, dense(job.queries), &listed(range), true)
            } else {
                self.top_k_queries(job, &listed(range))
            };
            let everyone = listed(0..queries.len());
            out.in_parts(tiles.div_ceil(part_size), |part, out| {
                let mut pass = Pass::new(self, dense(job.space.rows), &queries);
                let mut shortlists = Shortlists::new(job, &self.view, &queries, out);
                for tile in part * part_size..tiles.min((part + 1) * part_size) {
                    pass.visit(tile, &everyone, &mut shortlists);
                }
                shortlists.finish(0..queries.len());
            });
        });
    }

    pub(super) fn nearest_in_cells(
        &self,
        cells: &Cells,
        job: &NearestJob,
        places: &mut [Neighbor],
    ) {
        let by_cell = if job.queries_are_the_rows() {
            self.rows_by_cell(cells)
        } else {
            cells.pivots.group(&self.view, dense(job.queries), self.has_bytes())
        };
        let (starts, order) = by_cell.into_parts();
        job.in_order(&order, self.nearest_task_size(job, 8), places, |range, out| {
            let queries = self.top_k_queries(job, &order[range.clone()]);
            let home = |at: usize| starts.partition_point(|&start| start <= at) - 1;
            let homes = (home(range.start)..=home(range.end - 1)).map(|cell| {
                let own = starts[cell].max(range.start)..starts[cell + 1].min(range.end);
                (cell, own.start - range.start..own.end - range.start)
            });
            self.search_from_homes(cells, job, &queries, homes, out);
        });
    }

    /// `homes` gives cells, each with the queries that lie in it.
    fn search_from_homes(
        &self,
        cells: &Cells,
        job: &NearestJob,
        queries: &Queries,
        homes: impl Iterator<Item = (usize, Range<usize>)>,
        out: &mut Nearest,
    ) {
        let mut pass = Pass::new(self, dense(job.space.rows), queries);
        let mut shortlists = Shortlists::new(job, &self.view, queries, out);
        let everyone = listed(0..queries.len());
        let mut first_tiles = Vec::new();
        let mut first_tiles_of_query = Vec::with_capacity(queries.len());
        for (home, own) in homes.filter(|(_, own)| !own.is_empty()) {
            let tiles =
                cells.tiles_around(&self.view, home, (4 * job.top.count).div_ceil(TILE) + 1);
            for tile in tiles.iter().cloned().flatten() {
                pass.visit(tile, &everyone[own.clone()], &mut shortlists);
            }
            first_tiles_of_query.resize(own.end, first_tiles.len());
            first_tiles.push(tiles);
            own.for_each(|query| shortlists.tighten(query));
        }
        let visited = |query: usize, start: usize| {
            let under = |tile: usize| first(tile.saturating_sub(start));
            let tiles = first_tiles[first_tiles_of_query[query]].iter();
            tiles.fold(0, |mask, tiles| mask | under(tiles.end) & !under(tiles.start))
        };
        pass.visit_cells(0..self.tile_count(), &everyone, visited, &mut shortlists);
        shortlists.finish(0..queries.len());
    }

    pub(super) fn rows_by_cell(&self, cells: &Cells) -> Lists<u32> {
        let tiles = self.rows.as_ref().expect("cells list their rows");
        let rows_of = |cell: usize| {
            let rows = tiles[cells.tiles_of(cell)].as_flattened();
            &rows[..rows.partition_point(|&row| row != NO_ROW)]
        };
        let all = 0..cells.pivots.len();
        let mut lists = Lists::with_sizes(all.clone().map(|cell| rows_of(cell).len()));
        all.for_each(|cell| lists.of_mut(cell).copy_from_slice(rows_of(cell)));
        lists
    }

    /// A size that gives each thread as many tasks as the others.
    fn nearest_task_size(&self, job: &NearestJob, least: usize) -> usize {
        let len = job.queries.len();
        let most = (PLACES_PER_TASK / job.top.count).min(self.most_queries()).min(1024).max(least);
        let tasks = len.div_ceil(most).next_multiple_of(pool::threads());
        len.div_ceil(tasks).max(least)
    }
}
