//! Exact searches. Each reports to a [`Collector`], which owns the queries' bounds.

mod bits;
mod dense;
mod hit;
mod index;
mod nearest;
mod overlap;
mod pairwise;
mod plane;
pub mod settings;
mod sparse;
mod strings;
#[cfg(test)]
mod tests;
mod within;

use std::ops::Range;

pub use hit::{Hit, Radii};
pub use index::{Demand, Index};
pub use nearest::Neighbor;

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
    /// Settles a pair by the reference distance.
    #[inline]
    pub fn measure(&self, query: usize, row: u32, out: &mut dyn Collector) {
        out.offer(query, row, self.space.distance(self.queries, query, row as usize));
    }
}

/// A way to find the rows near some queries. It holds no borrow of the rows.
pub trait Search: Send + Sync {
    /// Reports, once and in any order, every row that is within a query's reach. It may report
    /// others too.
    fn search(&self, task: &Task, out: &mut dyn Collector);

    /// How many of `queries` one task should take. The tasks run in parallel.
    fn queries_per_task(&self, queries: usize) -> usize {
        crate::base::pool::task_size(queries, 1, 64)
    }

    /// How many queries at once use this search well.
    fn block_size(&self) -> usize {
        1024
    }

    /// Whether `forget` makes this search quicker.
    fn can_forget(&self) -> bool {
        false
    }

    /// Lets the search leave out the rows `gone`, which include all that it has left out before.
    fn forget(&mut self, _space: Space, _gone: &RowSet) {}
}

/// Queries are numbered as in [`Task::queries`].
pub trait Collector {
    /// Rows farther than this are of no interest. It can shrink with each `offer`, starts at
    /// infinity in a nearest search, and is negative when no row can be near enough.
    fn reach(&self, query: usize) -> f64;

    /// The radii, if they are fixed. Only then may `accept` be called.
    fn radii(&self) -> Option<Radii>;

    /// Whether any one row makes all the farther ones uninteresting.
    fn wants_only_the_nearest(&self) -> bool {
        false
    }

    /// Takes a row with its reference distance.
    fn offer(&mut self, query: usize, row: u32, distance: f64);

    /// Takes rows that are proven to be within the outer radius, and on a known side of the inner.
    fn accept(&mut self, query: usize, hits: &[Hit]);

    /// Runs `search` on `parts` parts of the rows in parallel, each with a collector of its own.
    fn split(&mut self, parts: usize, search: &(dyn Fn(usize, &mut dyn Collector) + Sync));
}
