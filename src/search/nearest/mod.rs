//! Top-k queries. The [`Index`] groups equal rows and chooses a search, which gets a [`job`] and
//! fills each query's places with [`neighbor`]s through a [`collector`].

mod collector;
mod job;
mod neighbor;

use std::sync::Arc;

pub use collector::Nearest;
pub use job::NearestJob;
pub use neighbor::Neighbor;

use super::dense::{FarSearch, FewRows};
use super::index::Question;
use super::settings::Settings;
use super::subset::{Subset, has_many_copies};
use super::{Index, bucketed, hit_budget};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::progress::Progress;
use crate::base::row_set::RowSet;
use crate::metric::Space;
use crate::rows::Rows;

/// So many places for a query cost little beside its search, even if they stay empty.
pub const FEW_PLACES: usize = 128;

/// Among fewer rows, a query costs too little to pay for grouping the equal ones.
const MANY_ROWS: usize = 1024;

#[derive(Clone, Copy)]
pub struct TopK<'a> {
    pub count: usize,
    /// No row farther than this is wanted.
    pub radius: f64,
    /// A guess at how many queries will follow, which tells whether an index would pay.
    pub queries_to_come: usize,
    /// Rows that no answer may hold. From one call of an index to the next, the set may only grow.
    pub excluded: Option<&'a RowSet>,
    /// Advanced by one for each query.
    pub progress: Option<&'a Progress<'a>>,
}

impl TopK<'_> {
    /// For the `count` nearest rows at any distance, with no more queries to come.
    pub fn new(count: usize) -> Self {
        Self { count, radius: f64::INFINITY, queries_to_come: 0, excluded: None, progress: None }
    }

    /// Whether the radius can leave a query with fewer rows than its count.
    pub fn is_bounded(&self) -> bool {
        self.radius < f64::MAX
    }
}

/// The rows that top-k queries choose from, where those are not simply the caller's rows.
#[derive(Clone, Copy, Default)]
struct Eligible<'a> {
    /// What the search holds in place of the caller's rows.
    subset: Option<&'a Subset>,
    removed: Option<&'a RowSet>,
}

impl Index {
    /// `top.count` places for each query, which hold its nearest rows in order. Ties go to the
    /// lower row. [`Neighbor::found`] leaves out the places for which there is no row.
    pub fn nearest(&mut self, space: Space, queries: &Rows, top: TopK) -> Vec<Neighbor> {
        if queries.is_empty() || top.count == 0 {
            return Vec::new();
        }
        self.group_copies(space.rows, queries.len() + top.queries_to_come);
        let subset = self.subset.clone().flatten();
        // A query that ties with many rows is slow, and equal ones, such as zero rows, come often.
        let is_forced = self.settings.block.is_some();
        let distinct = match &subset {
            Some(own)
                if std::ptr::eq(queries, space.rows) && own.original_count() == queries.len() =>
            {
                subset.clone()
            }
            _ if space.rows.len() < MANY_ROWS && !is_forced => None,
            _ => Subset::of_distinct(queries, is_forced).map(Arc::new),
        };
        let job = NearestJob {
            space: Space { rows: subset.as_ref().map_or(space.rows, |own| &own.rows), ..space },
            queries: distinct.as_ref().map_or(queries, |own| &own.rows),
            top,
            eligible: Eligible { subset: subset.as_deref(), removed: top.excluded },
        };
        let mut places = self.answer(&job);
        if bucketed::applies(space.rows, queries) && !top.is_bounded() {
            self.fill_up(space, job.queries, top, &mut places);
        }
        let Some(distinct) = distinct else { return places };
        top.progress.inspect(|progress| progress.advance(queries.len() - distinct.rows.len()));
        distinct.spread(&places)
    }

    fn answer(&mut self, job: &NearestJob) -> Vec<Neighbor> {
        let count = job.top.count;
        let mut places = zeroed::<Neighbor>(job.queries.len().saturating_mul(count));
        if job.space.rows.is_empty() || job.top.radius < 0.0 {
            job.in_tasks(job.queries.len(), &mut places, |_, _| {});
            return places;
        }
        // These two searches know nothing of buckets.
        if !bucketed::applies(job.space.rows, job.queries) {
            if self.settings.search.is_none()
                && let Some(few) = FewRows::for_job(job)
            {
                few.nearest(job, self.settings.simd, &mut places);
                return places;
            }
            if self.far.is_none() {
                self.far = FarSearch::for_job(job, self.settings.block.is_some());
            }
        }
        let Some([far, others]) = self.far.as_ref().and_then(|search| search.split(job)) else {
            self.plan_and_search(job, &mut places);
            return places;
        };
        let far_search = self.far.as_ref().expect("it has found far queries");
        job.for_some(&far, &mut places, |job, places| far_search.nearest(job, places));
        job.for_some(&others, &mut places, |job, places| self.plan_and_search(job, places));
        places
    }

    fn plan_and_search(&mut self, job: &NearestJob, places: &mut [Neighbor]) {
        self.plan(job.space, job.queries, job.top.queries_to_come, Question::Nearest(job.top));
        self.search.nearest(job, places);
    }

    /// Like [`Index::nearest`], with a list for each query.
    ///
    /// A radius may leave most of a large count unfilled, and even an empty place takes time. So
    /// each query first gets a few places, and those that fill them are asked again with more.
    pub fn nearest_lists(&mut self, space: Space, queries: &Rows, top: TopK) -> Vec<Vec<Neighbor>> {
        let mut lists = vec![Vec::new(); queries.len()];
        let mut unfinished = Vec::from_iter(0..queries.len() as u32);
        let mut count =
            if top.is_bounded() { FEW_PLACES.max(4 * self.mean_found) } else { top.count };
        while !unfinished.is_empty() && top.count > 0 {
            count = count.min(top.count);
            for block in unfinished.chunks(hit_budget(space.rows).div_ceil(count)) {
                let places = self.nearest(space, &queries.take(block), TopK { count, ..top });
                let found = pool::map(places.chunks(count), |own| Neighbor::found(own).to_vec());
                block.iter().zip(found).for_each(|(&query, list)| lists[query as usize] = list);
            }
            unfinished.retain(|&query| count < top.count && lists[query as usize].len() == count);
            count *= 8;
        }
        if !lists.is_empty() {
            self.mean_found = lists.iter().map(Vec::len).sum::<usize>() / lists.len();
        }
        lists
    }

    /// An index for top-k queries that holds a copy of the rows that are not `excluded`.
    pub fn of_the_rest(all: &Rows, excluded: &RowSet, settings: Settings) -> Self {
        let rest = Vec::from_iter((0..all.len() as u32).filter(|&row| !excluded.contains(row)));
        let subset = Subset::new(all, &rest, settings.block.is_some() || has_many_copies(all));
        let mut index = Self::new(settings);
        index.subset = Some(Some(Arc::new(subset)));
        index
    }

    /// Moves the search to the distinct rows, if many rows are equal.
    fn group_copies(&mut self, all: &Rows, expected_queries: usize) {
        let is_forced = self.settings.block.is_some();
        // Grouping costs about as much as a few queries that meet every row.
        if self.subset.is_none() && (expected_queries > 16 || is_forced) {
            let distinct = Subset::of_distinct(all, is_forced);
            if distinct.is_some() {
                self.start_over();
            }
            self.subset = Some(distinct.map(Arc::new));
        }
    }
}
