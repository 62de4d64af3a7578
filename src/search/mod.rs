//! Exact searches.
//!
//! Callers ask an [`Index`], which has a planner choose a [`Search`] for the kind of data: in
//! `dense`, `sparse`, `bits` or `strings`, or else `pairwise`. A search reports what it finds to a
//! [`Collector`], which owns each query's bound. There is one for each question: `within` a radius,
//! the `nearest` rows, a `count`, and a `visit` of every near pair. `assign` and the `growing` index
//! are built on `nearest`. Rows that are in buckets get the `bucketed` search, which is exact for a
//! masked distance.

mod assign;
mod bits;
mod bucketed;
mod count;
mod dense;
mod distances;
mod growing;
mod hit;
mod index;
mod nearest;
mod neighbors;
mod overlap;
mod pairwise;
mod plane;
pub mod settings;
mod sparse;
mod strings;
mod subset;
#[cfg(test)]
mod tests;
mod visit;
mod within;

use std::ops::Range;

pub use assign::assign;
pub use distances::distances_from;
pub use growing::GrowingIndex;
pub use hit::{Hit, Radii};
pub use index::Index;
use nearest::NearestJob;
pub use nearest::{Neighbor, TopK};
pub use neighbors::Neighborhood;
use plane::PlaneHits;
pub use visit::Chosen;
pub use within::{RadiusQuery, hit_budget};

use crate::base::row_set::RowSet;
use crate::metric::Space;
use crate::rows::Rows;

/// What one task searches for.
#[derive(Clone)]
pub struct Task<'a> {
    pub space: Space<'a>,
    /// Rows of the same kind as `space`, with any values.
    pub queries: &'a Rows<'a>,
    pub range: Range<usize>,
}

impl Task<'_> {
    /// Decides a pair by the reference distance.
    #[inline]
    pub fn measure(&self, query: usize, row: u32, out: &mut dyn Collector) {
        out.offer(query, row, self.space.distance(self.queries, query, row as usize));
    }
}

/// A way to find the rows near some queries. It holds no borrow of the rows.
pub trait Search: Send + Sync {
    /// For the trace.
    fn name(&self) -> &'static str;

    /// Reports, once and in any order, every row that is within a query's reach. It may report
    /// others too.
    fn search(&self, task: &Task, out: &mut dyn Collector);

    /// Fills the `places` of all a job's queries. A search can replace this, to take the queries in
    /// an order of its own or to put off measuring; `search` then gets no top-k queries.
    fn nearest(&self, job: &NearestJob, places: &mut [Neighbor]) {
        job.in_tasks(self.queries_per_task(job.queries.len()), places, |range, out| {
            self.search(&Task { space: job.space, queries: job.queries, range }, out);
        });
    }

    /// How many of `queries` one task should take. The tasks run in parallel.
    fn queries_per_task(&self, queries: usize) -> usize {
        crate::base::pool::task_size(queries, 1, 64)
    }

    /// How many queries at once use this search well.
    fn block_size(&self) -> usize {
        1024
    }

    /// All the rows, if the search holds near ones together. Such a search cannot forget.
    fn own_order(&self) -> Option<Vec<u32>> {
        None
    }

    /// Whether `forget` makes this search quicker.
    fn can_forget(&self) -> bool {
        false
    }

    /// About how many queries cost as much as `forget`. Most searches build their index anew.
    fn cost_of_forgetting(&self) -> f64 {
        1500.0
    }

    /// Lets the search leave out the rows `gone`, which include all that it has left out before.
    fn forget(&mut self, _space: Space, _gone: &RowSet) {}
}

/// Queries are numbered as in [`Task::queries`].
pub trait Collector {
    /// Rows farther than this are of no interest. It can shrink with each `offer`, starts at
    /// infinity in a nearest search, and is negative when no row can be near enough.
    fn reach(&self, query: usize) -> f64;

    /// Rows that are proven to be within these need no distance, and can go to `accept`. They are
    /// [`Radii::NONE`] if every distance is needed. The reach never shrinks below them.
    fn radii(&self) -> Radii;

    /// Whether this row would be kept at this distance. If not, no later row would be, at the same
    /// distance or a greater one.
    fn wants(&self, query: usize, _row: u32, distance: f64) -> bool {
        distance <= self.reach(query)
    }

    /// Takes a row with its reference distance.
    fn offer(&mut self, query: usize, row: u32, distance: f64);

    /// Takes rows that are proven to be within the outer radius, and on a known side of the inner.
    fn accept(&mut self, query: usize, hits: &[Hit]);

    /// The same for a block of `rows`, with a bit for each.
    fn accept_planes(&mut self, rows: &[u32], hits: &[PlaneHits]) {
        PlaneHits::list(hits, rows, self);
    }

    /// Runs `search` on `parts` parts of the rows in parallel, each with a collector of its own.
    fn split(&mut self, parts: usize, search: &(dyn Fn(usize, &mut dyn Collector) + Sync));
}
