//! The one place that chooses among the searches. `within`, `nearest` and `count` ask the questions.

use std::sync::Arc;

use super::pairwise::Pairwise;
use super::settings::{Forced, Settings};
use super::subset::Subset;
use super::{Radii, Search, TopK, bits, bucketed, dense, sparse, strings};
use crate::base::row_set::RowSet;
use crate::base::trace;
use crate::metric::Space;
use crate::rows::Rows;

pub enum Question<'a> {
    Within(Radii),
    Nearest(TopK<'a>),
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
    /// `None` in a radius search.
    pub top: Option<TopK<'a>>,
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

    /// A planner for some of the same rows and no wider radii, if it has learnt what would help.
    fn for_fewer_rows(&self) -> Option<Box<dyn Planner>> {
        None
    }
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

fn planner_for(space: Space, queries: &Rows, settings: Settings) -> Option<Box<dyn Planner>> {
    match space.rows {
        _ if bucketed::applies(space.rows, queries) => Some(bucketed::planner()),
        _ if settings.search == Some(Forced::Pairwise) => None,
        Rows::Dense(rows) => dense::planner(space.metric, rows, settings),
        _ if settings.search == Some(Forced::Scan) => None,
        Rows::Sparse(_) => sparse::planner(space.metric),
        Rows::Bits(_) => space.metric.overlap_filter.map(|_| bits::planner()),
        Rows::Text(rows) => space.metric.string_filter.map(|_| strings::planner(rows)),
        Rows::Objects(_) => None,
    }
}

/// Searches one set of rows, which it is given again at each call. It starts with a scan, and
/// builds something better once that pays.
///
/// What it builds may suit only one kind of question, so an index is for top-k queries, or for
/// radius queries with one pair of radii.
pub struct Index {
    pub(super) settings: Settings,
    planner: Option<Box<dyn Planner>>,
    pub(super) search: Box<dyn Search>,
    /// As in [`Outlook`], once a question has been asked.
    planned_for: Option<Option<Radii>>,
    /// The radius queries whose hits are likely to fit the budget.
    pub(super) queries_that_fit: usize,
    /// How many rows the latest top-k queries found, on average.
    pub(super) mean_found: usize,
    /// Once it has been decided, the rows that top-k queries search in place of the caller's, if any.
    pub(super) subset: Option<Option<Arc<Subset>>>,
    /// Once there have been enough top-k queries to look for far ones.
    pub(super) far: Option<dense::FarSearch>,
}

impl Index {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            planner: None,
            search: Box::new(Pairwise),
            planned_for: None,
            queries_that_fit: usize::MAX,
            mean_found: 0,
            subset: None,
            far: None,
        }
    }

    /// An index for some of the same rows and no wider radii, which need not study them again.
    pub fn for_fewer_rows(&self) -> Self {
        let planner = self.planner.as_ref().and_then(|planner| planner.for_fewer_rows());
        Self { planner, ..Self::new(self.settings) }
    }

    /// How many queries the next call should bring.
    pub fn block_size(&self) -> usize {
        self.settings.block.unwrap_or(self.search.block_size()).min(self.queries_that_fit)
    }

    pub fn can_forget(&self) -> bool {
        self.search.can_forget()
    }

    /// In queries.
    pub fn cost_of_forgetting(&self) -> f64 {
        self.search.cost_of_forgetting()
    }

    /// Later searches may or may not report the rows `gone`.
    pub fn forget(&mut self, space: Space, gone: &RowSet) {
        trace::record(|| "forget");
        // Taken out meanwhile, so that a raise leaves a fresh index and not a half-changed one.
        let planner = self.planner.take();
        let mut search = std::mem::replace(&mut self.search, Box::new(Pairwise));
        search.forget(space, gone);
        self.search = search;
        self.planner = planner;
    }

    /// Chooses the search for `queries`, and for as many as are still to come.
    pub(super) fn plan(
        &mut self,
        space: Space,
        queries: &Rows,
        queries_to_come: usize,
        question: Question,
    ) {
        let (radii, top) = match question {
            Question::Within(radii) => (Some(radii), None),
            Question::Nearest(top) => (None, Some(top)),
        };
        assert!(*self.planned_for.get_or_insert(radii) == radii, "one index, one kind of question");
        let settings = self.settings;
        // Taken out meanwhile, so that an interrupted build leaves no half-updated plan.
        if let Some(mut planner) =
            self.planner.take().or_else(|| planner_for(space, queries, settings))
        {
            let expected_queries = queries.len() + queries_to_come;
            let outlook = Outlook { space, queries, expected_queries, radii, top, settings };
            planner.upgrade(&outlook, &mut self.search);
            self.planner = Some(planner);
        }
        trace::record(|| self.search.name());
    }

    /// Drops all that has been built, since the rows have changed.
    pub(super) fn start_over(&mut self) {
        self.planner = None;
        self.search = Box::new(Pairwise);
        self.far = None;
    }
}
