//! Rough counts of cycles, with 16 lanes.

use super::Job;
use super::layouts::Layout;
use crate::metric::Metric;
use crate::rows::Dense;
use crate::search::dense::norm::Norm;
use crate::search::dense::points::TILE;
use crate::search::dense::projection::Projection;
use crate::search::dense::scan::Storage;
use crate::search::dense::tree::Tree;
use crate::search::dense::view::View;
use crate::search::dense::{cells, dense, sketch};
use crate::simd::LANES;

/// A nearest scan meets several tiles that improve on its best row so far.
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
            let storing = self.len * (10.0 + 2.0 * layout.view.width() as f64);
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

    /// The cost of a query that visits a share of the tiles; under 1, it tests their balls too.
    pub fn scan_cost(&self, layout: &Layout, visited: f64) -> f64 {
        let pair = pair_cost(layout);
        let per_row =
            if visited < 1.0 { (pair + 0.3) / TILE as f64 + visited * 1.25 * pair } else { pair };
        let mut cost = self.len * per_row + self.doubt_cost(layout);
        if layout.storage == Storage::Nothing {
            cost += self.embedding_cost(&layout.view) / self.queries.min(256.0);
        }
        cost + if self.outlook.radii.is_none() { NARROWING } else { 0.0 }
    }

    /// How costly a job must be to risk building a tree, which helps less with each coordinate.
    pub fn tree_trial_cost(&self, layout: &Layout) -> f64 {
        let width = layout.view.width() as f64;
        let build = self.embedding_cost(&layout.view) + self.len * (10.0 + 9.0 * width) + 3e4;
        build * 2f64.powf(width - 3.0).max(1.0)
    }

    /// How much cells must be able to save to risk choosing pivots.
    pub fn cells_trial_cost(&self, layout: &Layout) -> f64 {
        let pairs = cells::pivot_count(self.rows.len) * cells::sample_size(self.rows.len);
        (8 * pairs * (layout.view.width() + 16) / LANES) as f64
    }

    pub fn tree_cost(&self, tree: &Tree, layout: &Layout) -> f64 {
        let width = layout.view.width() as f64;
        let visits = match self.outlook.radii {
            Some(radii) => tree.mean_visits(dense(self.outlook.queries), radii),
            None => (1.8f64.powf(width) + 2.0).min(self.len / 40.0),
        };
        let doubts = if layout.view.projection.is_some() { self.doubt_cost(layout) } else { 0.0 };
        visits * (40.0 + 14.0 * width) + doubts
    }

    /// A doubtful row is fetched once a pass, however many queries doubt it.
    fn doubt_cost(&self, layout: &Layout) -> f64 {
        let vectors = self.embedding.width.div_ceil(LANES) as f64;
        let fetches = 1.0 / (1.0 + layout.doubts * 2048.0);
        self.len * layout.doubts * (50.0 + 2.5 * vectors + fetches * (100.0 + 24.0 * vectors))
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
