//! The one place that chooses among the searches, and runs them.

use super::nearest::Nearest;
use super::pairwise::Pairwise;
use super::within::{Budget, Within};
use super::{Hit, Neighbor, Radii, Search, Task, bits, dense, sparse, strings};
use crate::base::error::{Error, catch, raise};
use crate::base::pool;
use crate::base::row_set::RowSet;
use crate::metric::Space;
use crate::rows::Rows;
use crate::search::settings::{Forced, Settings};

#[derive(Clone, Copy)]
pub struct Demand {
    pub radii: Radii,
    /// A guess at how many queries will follow, which tells whether an index would pay.
    pub queries_to_come: usize,
    /// The most hits that there is room for. A single query may always exceed it.
    pub hit_budget: usize,
}

/// The work ahead of a search.
pub struct Outlook<'a> {
    pub space: Space<'a>,
    /// The queries at hand; those to come are taken to be like them.
    pub queries: &'a Rows<'a>,
    /// Those at hand and those to come.
    pub expected_queries: usize,
    /// `None` in a nearest search.
    pub radii: Option<Radii>,
    pub settings: Settings,
}

impl Outlook<'_> {
    /// Whether to build an index that costs as much as so many queries without one.
    pub fn pays_for(&self, queries: usize) -> bool {
        self.expected_queries > queries || self.settings.search.is_some()
    }
}

/// Knows the searches for one kind of data, and what each costs.
pub trait Planner: Send + Sync {
    /// Replaces `search` with a better one, if the work ahead would pay for building it.
    fn upgrade(&mut self, outlook: &Outlook, search: &mut Box<dyn Search>);
}

/// For a kind of data with one index, which is built as soon as enough queries are expected.
pub struct Once {
    worth_an_index: usize,
    build: Option<Build>,
}

type Build = fn(&Outlook) -> Option<Box<dyn Search>>;

impl Once {
    pub fn boxed(worth_an_index: usize, build: Build) -> Box<dyn Planner> {
        Box::new(Self { worth_an_index, build: Some(build) })
    }
}

impl Planner for Once {
    fn upgrade(&mut self, outlook: &Outlook, search: &mut Box<dyn Search>) {
        let build = self.build.take_if(|_| outlook.pays_for(self.worth_an_index));
        if let Some(index) = build.and_then(|build| build(outlook)) {
            *search = index;
        }
    }
}

fn planner_for(space: Space, settings: Settings) -> Option<Box<dyn Planner>> {
    match space.rows {
        _ if settings.search == Some(Forced::Pairwise) => None,
        Rows::Dense(rows) => dense::planner(space.metric, rows, settings),
        _ if settings.search == Some(Forced::Scan) => None,
        Rows::Sparse(_) => sparse::planner(space.metric),
        Rows::Bits(_) => space.metric.overlap_filter.map(|_| bits::planner()),
        Rows::Text(_) => space.metric.string_filter.map(strings::planner),
        Rows::Objects(_) => None,
    }
}

/// Searches one set of rows, which it is given again at each call. It starts with a scan, and
/// builds an index once that pays. The index may suit only the radii of that time, so they must
/// not change.
pub struct Index {
    settings: Settings,
    planner: Option<Box<dyn Planner>>,
    search: Box<dyn Search>,
}

impl Index {
    pub fn new(settings: Settings) -> Self {
        Self { settings, planner: None, search: Box::new(Pairwise) }
    }

    /// How many queries at once use the current search well.
    pub fn block_size(&self) -> usize {
        self.search.block_size()
    }

    pub fn can_forget(&self) -> bool {
        self.search.can_forget()
    }

    /// Later searches may or may not report the rows `gone`.
    pub fn forget(&mut self, space: Space, gone: &RowSet) {
        self.search.forget(space, gone);
    }

    /// The rows within the radii of each query, ascending, or `None` if they overrun the budget.
    pub fn within(
        &mut self,
        space: Space,
        queries: &Rows,
        demand: Demand,
    ) -> Option<Vec<Vec<Hit>>> {
        self.map_within(space, queries, demand, |_, hits| hits)
    }

    /// Like `within`, and passes each query's hits through `finish` while they are in the cache.
    pub fn map_within<T: Send>(
        &mut self,
        space: Space,
        queries: &Rows,
        demand: Demand,
        finish: impl Fn(usize, Vec<Hit>) -> T + Sync,
    ) -> Option<Vec<T>> {
        if space.rows.is_empty() || queries.is_empty() || demand.radii.outer < 0.0 {
            return Some((0..queries.len()).map(|query| finish(query, Vec::new())).collect());
        }
        let size = self.prepare(space, queries, demand.queries_to_come, Some(demand.radii));
        let budget = Budget::new(if queries.len() > 1 { demand.hit_budget } else { usize::MAX });
        let search = |range: std::ops::Range<usize>| {
            let mut collector = Within::new(demand.radii, range.clone(), &budget);
            self.search.search(&Task { space, queries, range: range.clone() }, &mut collector);
            let found = range.zip(collector.finish());
            let each = |(query, hits)| finish(query, Hit::sorted(self.settings.simd, hits));
            if size * 4 * pool::threads() > queries.len() {
                pool::map(found, each)
            } else {
                found.map(each).collect()
            }
        };
        match catch(|| pool::map(pool::ranges(0..queries.len(), size), search)) {
            Ok(found) => Some(found.into_iter().flatten().collect()),
            Err(Error::OverBudget) => None,
            Err(other) => raise(other),
        }
    }

    /// The `count` nearest rows of each query, nearest first; ties go to the lower row.
    /// `count` must be between 1 and the number of rows.
    pub fn nearest(&mut self, space: Space, queries: &Rows, count: usize) -> Vec<Neighbor> {
        let mut best = vec![Neighbor::NONE; queries.len() * count];
        if !best.is_empty() {
            let size = self.prepare(space, queries, 0, None);
            let tasks = pool::ranges(0..queries.len(), size).zip(best.chunks_mut(size * count));
            pool::map(tasks, |(range, best)| {
                let mut collector = Nearest::new(range.clone(), count, best);
                self.search.search(&Task { space, queries, range }, &mut collector);
            });
        }
        best
    }

    /// Returns the number of queries for each task.
    fn prepare(
        &mut self,
        space: Space,
        queries: &Rows,
        more: usize,
        radii: Option<Radii>,
    ) -> usize {
        let (settings, expected_queries) = (self.settings, queries.len() + more);
        // Taken out meanwhile, so that an interrupted build leaves no half-updated plan.
        if let Some(mut planner) = self.planner.take().or_else(|| planner_for(space, settings)) {
            let outlook = Outlook { space, queries, expected_queries, radii, settings };
            planner.upgrade(&outlook, &mut self.search);
            self.planner = Some(planner);
        }
        self.search.queries_per_task(queries.len())
    }
}
