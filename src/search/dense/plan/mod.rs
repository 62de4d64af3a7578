//! Chooses a dense search, from measurements on a sample. No choice changes a result.

mod cost;
mod doubts;
mod forced;
mod layouts;

use layouts::Layout;

use super::cells::Pivots;
use super::embedding::Embedding;
use super::norm::Norm;
use super::scan::{Scan, Storage};
use super::tree::Tree;
use super::{dense, tree};
use crate::metric::Metric;
use crate::rows::Dense;
use crate::search::Search;
use crate::search::index::{Outlook, Planner};
use crate::search::settings::Settings;

/// Past this many columns float32 sums have no useful error bound.
const WIDEST: usize = 1 << 20;

pub fn planner(metric: &Metric, rows: &Dense, settings: Settings) -> Option<Box<dyn Planner>> {
    let geometry = metric.dense_filter?;
    if rows.width > WIDEST
        || (cost::is_quicker_to_measure(metric, rows) && settings.search.is_none())
    {
        return None;
    }
    let embedding = Embedding::new(geometry, rows, settings.simd);
    Some(Box::new(DensePlanner { embedding, query_cost: None, replan_at: 0, tree_width: None }))
}

struct DensePlanner {
    embedding: Embedding,
    /// What a query costs with the index, once there is one.
    query_cost: Option<f64>,
    /// How many queries must be expected before the choice is made again.
    replan_at: usize,
    /// The width of the tree that has been built, which is no better the second time.
    tree_width: Option<usize>,
}

impl Planner for DensePlanner {
    fn upgrade(&mut self, outlook: &Outlook, search: &mut Box<dyn Search>) {
        let (rows, expected) = (dense(outlook.space.rows), outlook.expected_queries);
        let (len, queries) = (rows.len as f64, expected as f64);
        let job = Job { embedding: &self.embedding, rows, outlook, len, queries };
        if self.replan_at == 0 {
            (*search, self.replan_at) = match outlook.settings.search {
                Some(forced) => (job.forced(forced), usize::MAX),
                None => (job.scan(), 1),
            };
        }
        if expected >= self.replan_at {
            let current = self.query_cost.unwrap_or_else(|| job.scan_cost(&job.scan_layout(), 1.0));
            let improved = job.improve(current, search, &mut self.tree_width);
            self.query_cost = improved.or(self.query_cost);
            self.replan_at = expected * if self.query_cost.is_some() { 5 } else { 2 };
        }
    }
}

struct Job<'a> {
    embedding: &'a Embedding,
    rows: &'a Dense<'a>,
    outlook: &'a Outlook<'a>,
    len: f64,
    queries: f64,
}

/// A scan that has not been built yet.
struct Proposal<'a> {
    layout: &'a Layout,
    pivots: Option<Pivots>,
    /// The share of the tiles that a query visits.
    visited: f64,
}

impl Job<'_> {
    /// Replaces `search`, whose queries cost `current`, if building and using another costs less.
    /// Returns what a query then costs.
    fn improve(
        &self,
        current: f64,
        search: &mut Box<dyn Search>,
        tree_width: &mut Option<usize>,
    ) -> Option<f64> {
        let mut to_beat = current * self.queries * 0.8;
        if to_beat < self.embedding_cost(&self.full_view()) * 2.0 {
            return None;
        }
        let layouts = self.layouts(to_beat);
        let (total, layout) = self.cheapest(&layouts, 1.0);
        let (mut tree, mut scan, width) = (None, None, layout.view.width());
        if layout.storage != Storage::Nothing && total < to_beat {
            (to_beat, scan) = (total, Some(Proposal { layout, pivots: None, visited: 1.0 }));
        }
        let suits_a_tree = width <= tree::WIDEST && self.len > 256.0 && *tree_width != Some(width);
        if suits_a_tree && self.tree_trial_cost(layout) < to_beat {
            *tree_width = Some(width);
            let built = Tree::build(layout.view.clone(), self.rows);
            let cost = self.tree_cost(&built, layout);
            if cost * self.queries < to_beat {
                (to_beat, scan, tree) = (cost * self.queries, None, Some((built, cost)));
            }
        }
        let Some(Proposal { layout, pivots, visited }) =
            self.cells(&layouts, layout, to_beat).or(scan)
        else {
            let (tree, cost) = tree?;
            *search = Box::new(tree);
            return Some(cost);
        };
        // Two indexes at once would take too much memory.
        drop(tree);
        *search = self.scan();
        *search =
            Box::new(Scan::build(layout.view.clone(), self.rows, layout.storage, pivots.as_ref()));
        Some(self.scan_cost(layout, visited))
    }

    /// A scan in cells, if a trial in the view of `plain` shows that it costs less than `to_beat`.
    fn cells<'a>(
        &self,
        layouts: &'a [Layout],
        plain: &Layout,
        to_beat: f64,
    ) -> Option<Proposal<'a>> {
        let radii = self.outlook.radii.filter(|_| self.embedding.norm != Norm::Count)?;
        if self.cheapest(layouts, 0.0).0 + self.cells_trial_cost(plain) >= to_beat {
            return None;
        }
        let pivots = Pivots::choose(&plain.view, self.rows);
        let visited =
            pivots.fraction_visited(self.embedding.band(radii.outer).maybe as f32).min(0.99);
        let (total, layout) = self.cheapest(layouts, visited);
        (total < to_beat).then(|| {
            let is_same_view = layout.view.width() == plain.view.width();
            let pivots =
                if is_same_view { pivots } else { Pivots::choose(&layout.view, self.rows) };
            Proposal { layout, pivots: Some(pivots), visited }
        })
    }

    fn scan(&self) -> Box<dyn Search> {
        let Layout { view, storage, .. } = self.scan_layout();
        Box::new(match storage {
            Storage::Nothing => Scan::unstored(view, self.rows.len),
            stored => Scan::build(view, self.rows, stored, None),
        })
    }
}
