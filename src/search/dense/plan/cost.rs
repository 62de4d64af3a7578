//! Rough counts of cycles, with 16 lanes.

use super::layouts::Layout;
use super::{Job, TRIAL_QUERIES};
use crate::metric::Metric;
use crate::rows::Dense;
use crate::search::dense::gaps::Sampled;
use crate::search::dense::norm::Norm;
use crate::search::dense::points::TILE;
use crate::search::dense::projection::Projection;
use crate::search::dense::scan::{Storage, can_use_symmetry, cells};
use crate::search::dense::tree::Tree;
use crate::search::dense::view::View;
use crate::search::dense::{dense, sketch};
use crate::search::index::Outlook;
use crate::search::nearest::NearestJob;
use crate::simd::LANES;

/// A top-k query meets several tiles that improve on its rows so far.
const NARROWING: f64 = 500.0;

/// Whether preparing a query costs more than measuring it against all the rows.
pub fn is_quicker_to_measure(metric: &Metric, rows: &Dense) -> bool {
    let pair = metric.cost + rows.width;
    rows.len * pair < 250 + 3 * rows.width
}

impl Job<'_> {
    /// The layout that costs least to build and use, in cells if `visited` is under 1.
    pub fn cheapest<'a>(&self, layouts: &'a [Layout], visited: f64) -> (f64, &'a Layout) {
        let pivots = cells::pivot_count(self.rows.len) as f64;
        let total = |layout: &'a Layout| {
            let storing = self.len * (10.0 + 1.5 * layout.view.width() as f64);
            let mut build = self.embedding_cost(&layout.view) + storing;
            if visited < 1.0 {
                build = 2.0 * build + self.len * (80.0 + pivots * (pair_cost(layout) + 0.2));
            }
            (build + self.scan_cost(layout, visited) * self.queries, layout)
        };
        layouts.iter().map(total).min_by(|a, b| a.0.total_cmp(&b.0)).expect("floats always suit")
    }

    pub fn embedding_cost(&self, view: &View) -> f64 {
        let projected = view.projection.as_ref().map_or(0, Projection::width);
        self.len * (self.embedding.width.div_ceil(LANES) * (16 + projected)) as f64
    }

    /// The cost of a query that visits a fraction of the tiles; under 1, it tests their balls too.
    pub fn scan_cost(&self, layout: &Layout, visited: f64) -> f64 {
        let pair = pair_cost(layout);
        let per_row = if visited < 1.0 {
            (pair + 0.3) / TILE as f64 + visited * 1.25 * pair
        } else if self.is_symmetric() {
            0.55 * pair
        } else {
            pair
        };
        let mut cost = self.len * per_row + self.unsure_cost(layout, visited < 1.0);
        if layout.storage == Storage::Nothing {
            cost += self.embedding_cost(&layout.view) / self.queries.min(256.0);
        }
        if self.outlook.top.is_some() {
            let embedding = self.embedding_cost(&layout.view) / self.len;
            cost += NARROWING + embedding;
            if visited < 1.0 {
                // A query is sorted into its cell, is fetched and embedded again, and meets the
                // whole of that cell.
                let pivots = cells::pivot_count(self.rows.len) as f64;
                cost += 200.0 + 6.0 * embedding + pivots * (pair + 0.2) + self.len / pivots * pair;
            }
        }
        cost
    }

    fn is_symmetric(&self) -> bool {
        let Outlook { space, queries, top, .. } = *self.outlook;
        top.is_some_and(|top| can_use_symmetry(&NearestJob::new(space, queries, top)))
    }

    /// Whether the job, by a plain scan, costs far more than sorting a sample's columns.
    pub fn pays_for_finding_gaps(&self) -> bool {
        let sorting = 60 * Sampled::size(self.rows) * self.rows.width;
        let scan = self.queries * self.len * (self.rows.width + 2) as f64 / LANES as f64;
        scan > 64.0 * sorting as f64 || self.outlook.settings.search.is_some()
    }

    /// How costly a job must be to pay for `radii`, which for top-k queries takes a scan.
    pub fn radii_cost(&self) -> f64 {
        let layout = self.scan_layout();
        let scan = self.embedding_cost(&layout.view)
            + TRIAL_QUERIES as f64 * self.len * pair_cost(&layout);
        if self.outlook.top.is_some() { 4.0 * scan } else { 0.0 }
    }

    /// How costly a job must be to pay for trying a tree, which helps less with each coordinate.
    pub fn tree_trial_cost(&self, layout: &Layout) -> f64 {
        let width = layout.view.width() as f64;
        let build = self.embedding_cost(&layout.view) + self.len * (10.0 + 9.0 * width) + 3e4;
        build * 2f64.powf(width - 3.0).max(1.0)
    }

    /// How much cells must be able to save to pay for choosing pivots.
    pub fn cells_trial_cost(&self, layout: &Layout) -> f64 {
        let pairs = cells::pivot_count(self.rows.len) * cells::sample_size(self.rows.len);
        (8 * pairs * (layout.view.width() + 16) / LANES) as f64
    }

    pub fn tree_cost(&self, tree: &Tree, layout: &Layout) -> f64 {
        let width = layout.view.width() as f64;
        let visits = tree.mean_visits(dense(self.outlook.queries), self.radii());
        let unsure =
            if layout.view.projection.is_some() { self.unsure_cost(layout, true) } else { 0.0 };
        // Top-k queries share their way down, in packets.
        let share = if self.outlook.top.is_some() { 0.5 } else { 1.0 };
        share * visits * (40.0 + 14.0 * width) + unsure
    }

    /// `starts_near` tells whether a query meets the rows around it first.
    fn unsure_cost(&self, layout: &Layout, starts_near: bool) -> f64 {
        let vectors = self.embedding.width.div_ceil(LANES) as f64;
        let each = if self.outlook.top.is_none() {
            // An unsure row is fetched once a pass, however many queries are unsure of it.
            let fetches = 1.0 / (1.0 + layout.unsure * 2048.0);
            50.0 + 2.5 * vectors + fetches * (100.0 + 24.0 * vectors)
        } else if layout.view.projection.is_none() && self.len <= (self.queries / 4.0).min(1024.0) {
            // The shortlists keep the points of so few rows.
            80.0 + 3.0 * vectors
        } else if layout.view.projection.is_none() {
            // Several rows are listed for each that stays unsure, and it is fetched for each query.
            250.0 + 24.0 * vectors
        } else {
            // With no upper bounds, rows are measured while the reach is still too long.
            let measured = if starts_near { 2.0 } else { 8.0 };
            measured * (100.0 + 24.0 * vectors)
        };
        self.len * layout.unsure * each
    }
}

/// The cost of one pair in a tile.
fn pair_cost(layout: &Layout) -> f64 {
    let width = layout.view.width() as f64;
    let steps = match layout.storage {
        Storage::Bytes => {
            (width / 4.0).ceil() * sketch::dot_cost(layout.view.embedding.level) + 5.0
        }
        _ if layout.view.embedding.norm == Norm::L2 => width + 2.0,
        _ => 1.5 * width + 2.0,
    };
    steps / LANES as f64
}
