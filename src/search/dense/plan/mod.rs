//! Chooses a dense search, from measurements on a sample. No choice changes a result.
//!
//! [`layouts`] lists the forms in which the rows could be held, with the pairs that each would
//! leave [`unsure`], and [`cost`] prices them. A tree and cells cannot be priced unseen, so each is
//! tried only if the job is long enough to pay for a trial that fails. Far groups of rows would
//! leave their pairs unsure in any layout, so their gaps are closed first.

mod cost;
mod forced;
mod layouts;
mod unsure;

use std::cell::OnceCell;

use layouts::Layout;

use super::embedding::Embedding;
use super::gaps::{Gaps, Sampled};
use super::norm::Norm;
use super::scan::cells::Pivots;
use super::scan::{Scan, Storage};
use super::tree::Tree;
use super::{dense, tree};
use crate::base::median::median;
use crate::base::trace;
use crate::metric::Metric;
use crate::rows::{Dense, Rows, sample};
use crate::search::index::{Outlook, Planner};
use crate::search::nearest::NearestJob;
use crate::search::settings::Settings;
use crate::search::{Neighbor, Radii, Search, TopK};

/// Past this many columns float32 sums have no useful error bound.
const WIDEST: usize = 1 << 20;
/// With more coordinates than this, cells most often beat a tree.
const USUAL_TREE_WIDTH: usize = 6;
/// How many top-k queries are answered to learn how far their rows lie.
const TRIAL_QUERIES: usize = 24;

pub fn planner(metric: &Metric, rows: &Dense, settings: Settings) -> Option<Box<dyn Planner>> {
    let geometry = metric.dense_filter?;
    if rows.width > WIDEST
        || (cost::is_quicker_to_measure(metric, rows) && settings.search.is_none())
    {
        return None;
    }
    let embedding = Embedding::new(geometry, rows, settings.simd, None);
    Some(Box::new(DensePlanner::new(embedding, geometry.is_plain_norm())))
}

struct DensePlanner {
    embedding: Embedding,
    /// What a query costs with the index, once there is one.
    query_cost: Option<f64>,
    /// How many queries must be expected before the choice is made again.
    replan_at: usize,
    /// The width of the tree that has been built, which is no better the second time.
    tree_width: Option<usize>,
    may_have_gaps: bool,
    /// The layout of the index, once there is one.
    layout: Option<Layout>,
    /// The layout that was chosen for more rows, of which these are some.
    inherited: Option<Layout>,
}

impl DensePlanner {
    fn new(embedding: Embedding, may_have_gaps: bool) -> Self {
        Self {
            embedding,
            query_cost: None,
            replan_at: 0,
            tree_width: None,
            may_have_gaps,
            layout: None,
            inherited: None,
        }
    }
}

impl Planner for DensePlanner {
    fn upgrade(&mut self, outlook: &Outlook, search: &mut Box<dyn Search>) {
        let rows = dense(outlook.space.rows);
        let expected = outlook.expected_queries;
        let job = Job {
            embedding: &self.embedding,
            rows,
            outlook,
            inherited: self.inherited.as_ref(),
            len: rows.len as f64,
            queries: expected as f64,
            kth_distances: OnceCell::new(),
        };
        if self.may_have_gaps && job.pays_for_finding_gaps() {
            self.may_have_gaps = false;
            if let Some(gaps) = job.gaps() {
                trace::record(|| "gaps");
                let geometry = self.embedding.geometry;
                let embedding = Embedding::new(geometry, rows, outlook.settings.simd, Some(gaps));
                *self = Self::new(embedding, false);
                return self.upgrade(outlook, search);
            }
        }
        if self.replan_at == 0 {
            (*search, self.replan_at) = match outlook.settings.search {
                Some(forced) => (job.forced(forced), usize::MAX),
                None => (job.scan(), 1),
            };
        }
        if expected >= self.replan_at {
            let current = self.query_cost.unwrap_or_else(|| job.scan_cost(&job.scan_layout(), 1.0));
            if let Some((cost, layout)) = job.improve(current, search, &mut self.tree_width) {
                self.query_cost = Some(cost);
                self.layout = Some(layout);
            }
            self.replan_at = expected * if self.query_cost.is_some() { 5 } else { 2 };
        }
    }

    fn for_fewer_rows(&self) -> Option<Box<dyn Planner>> {
        let inherited = self.layout.clone().filter(|layout| layout.storage != Storage::Nothing);
        Some(Box::new(Self { inherited, ..Self::new(self.embedding.clone(), self.may_have_gaps) }))
    }
}

struct Job<'a> {
    embedding: &'a Embedding,
    rows: &'a Dense<'a>,
    outlook: &'a Outlook<'a>,
    inherited: Option<&'a Layout>,
    len: f64,
    queries: f64,
    /// For top-k queries, the distance from each trial query to its last row.
    kth_distances: OnceCell<Vec<f64>>,
}

/// A scan that has not been built yet.
struct Proposal<'a> {
    layout: &'a Layout,
    pivots: Option<Pivots>,
    /// The fraction of the tiles that a query visits.
    visited: f64,
    /// The cost of building it, and of all the queries.
    total: f64,
}

impl Job<'_> {
    /// Replaces `search`, whose queries cost `current`, if building and using another costs less.
    /// Returns what a query then costs, and the layout.
    fn improve(
        &self,
        current: f64,
        search: &mut Box<dyn Search>,
        tree_width: &mut Option<usize>,
    ) -> Option<(f64, Layout)> {
        let mut to_beat = current * self.queries * 0.8;
        if to_beat < self.embedding_cost(&self.full_view()) * 2.0 {
            return None;
        }
        let layouts = self.layouts(to_beat);
        let (total, layout) = self.cheapest(&layouts, 1.0);
        let mut scan = None;
        if layout.storage != Storage::Nothing && total < to_beat {
            to_beat = total;
            scan = Some(Proposal { layout, pivots: None, visited: 1.0, total });
        }
        // The likelier winner is tried first, as it may leave too little to pay for the other's trial.
        let width = layout.view.width();
        let cells_first = width > USUAL_TREE_WIDTH;
        if cells_first && let Some(cells) = self.cells(&layouts, layout, to_beat) {
            to_beat = cells.total;
            scan = Some(cells);
        }
        let mut tree = None;
        let suits_a_tree = width <= tree::WIDEST && self.len > 256.0 && *tree_width != Some(width);
        if suits_a_tree && self.tree_trial_cost(layout) < to_beat {
            *tree_width = Some(width);
            let built = Tree::build(layout.view.clone(), self.rows);
            let cost = self.tree_cost(&built, layout);
            if cost * self.queries < to_beat {
                to_beat = cost * self.queries;
                scan = None;
                tree = Some((built, cost));
            }
        }
        if !cells_first {
            scan = self.cells(&layouts, layout, to_beat).or(scan);
        }
        let Some(Proposal { layout, pivots, visited, .. }) = scan else {
            let (tree, cost) = tree?;
            *search = Box::new(tree);
            return Some((cost, layout.clone()));
        };
        // Two indexes at once would take too much memory.
        drop(tree);
        *search = self.scan();
        *search = Box::new(Scan::build(layout.view.clone(), self.rows, layout.storage, pivots));
        Some((self.scan_cost(layout, visited), layout.clone()))
    }

    /// A scan in cells, if a trial in the view of `plain` shows that it costs less than `to_beat`.
    fn cells<'a>(
        &self,
        layouts: &'a [Layout],
        plain: &Layout,
        to_beat: f64,
    ) -> Option<Proposal<'a>> {
        let at_best = self.cheapest(layouts, 0.0).0 + self.cells_trial_cost(plain);
        if self.embedding.norm == Norm::Count || at_best >= to_beat {
            return None;
        }
        let pivots = Pivots::choose(&plain.view, self.rows);
        let reach = self.embedding.band(self.radii().outer).maybe as f32;
        let visited = pivots.fraction_visited(reach).min(0.99);
        let (total, layout) = self.cheapest(layouts, visited);
        (total < to_beat).then(|| {
            let is_same_view = layout.view.width() == plain.view.width();
            let pivots =
                if is_same_view { pivots } else { Pivots::choose(&layout.view, self.rows) };
            Proposal { layout, pivots: Some(pivots), visited, total }
        })
    }

    fn gaps(&self) -> Option<Gaps> {
        if let Some(radii) = self.outlook.radii {
            return Sampled::new(self.rows, radii.outer)?.gaps(self.rows, radii.outer);
        }
        let sampled = Sampled::new(self.rows, 0.0)?;
        // This costs less than the trial queries, and seldom finds any.
        sampled.far_groups(0.0)?;
        // A query whose rows lie beyond a margin has to measure every row, so margins are wide.
        let farthest = self.kth_distances().iter().copied().fold(0.0, f64::max);
        sampled.gaps(self.rows, 64.0 * farthest)
    }

    fn scan(&self) -> Box<dyn Search> {
        let Layout { view, storage, .. } = self.scan_layout();
        Box::new(Scan::build(view, self.rows, storage, None))
    }

    /// The radii of a typical query. Top-k queries are priced as a radius search that finds k rows.
    fn radii(&self) -> Radii {
        self.outlook.radii.unwrap_or_else(|| {
            Radii::single(median(self.kth_distances().iter().copied()).expect("a job has a query"))
        })
    }

    fn trial_queries(&self) -> Rows<'static> {
        let queries = self.outlook.queries;
        queries.take(&sample(queries.len(), TRIAL_QUERIES))
    }

    /// The first call takes a scan.
    fn kth_distances(&self) -> &[f64] {
        self.kth_distances.get_or_init(|| {
            let top = self.outlook.top.expect("a search with no radii is for top-k");
            let top = TopK { progress: None, ..top };
            let queries = self.trial_queries();
            let mut places = vec![Neighbor::itself(0); queries.len() * top.count];
            self.scan().nearest(&NearestJob::new(self.outlook.space, &queries, top), &mut places);
            places.chunks(top.count).map(|own| own[top.count - 1].distance).collect()
        })
    }
}
