//! The forms in which an index could hold the rows.

use super::Job;
use crate::rows::sample;
use crate::search::dense::norm::Norm;
use crate::search::dense::points::{Points, TILE};
use crate::search::dense::projection::Projection;
use crate::search::dense::scan::Storage;
use crate::search::dense::view::View;
use crate::search::dense::{sketch, tree};

const PROJECTED_WIDTHS: [usize; 16] =
    [2, 4, 8, 16, 24, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256];
/// The first tile of them stands for the queries.
const TRIAL_ROWS: [usize; 2] = [2 * TILE, 17 * TILE];
pub const FITTED_ROWS: usize = 4096;

#[derive(Clone)]
pub struct Layout {
    pub view: View,
    pub storage: Storage,
    /// The fraction of the pairs that its tiles leave unsure.
    pub unsure: f64,
}

impl Job<'_> {
    /// Tiles that stay in the cache cost no more to keep than to make for one pass.
    pub fn scan_layout(&self) -> Layout {
        let is_small = self.rows.len * self.embedding.width <= 1 << 15;
        let is_kept = is_small && self.outlook.settings.search.is_none();
        let storage = if is_kept { Storage::Floats } else { Storage::Nothing };
        Layout { view: self.full_view(), storage, unsure: 0.0 }
    }

    /// Looks at bytes and at projections, as far as a job that would cost `to_beat` pays for it.
    pub fn layouts(&self, to_beat: f64) -> Vec<Layout> {
        let width = self.embedding.width;
        let full = self.full_view();
        let floats = Layout { view: full.clone(), storage: self.float_storage(width), unsure: 0.0 };
        if let Some(inherited) = self.inherited {
            return vec![floats, inherited.clone()];
        }
        let [fewest, most] = TRIAL_ROWS;
        let trial_rows = (self.rows.len / 8).next_multiple_of(TILE).clamp(fewest, most);
        let trial_cost = (trial_rows * TILE * (width + 32) / 8) as f64;
        if !self.can_sketch() || width < 8 || to_beat <= 8.0 * trial_cost + self.radii_cost() {
            return vec![floats];
        }
        let drawn = sample(self.rows.len, trial_rows + FITTED_ROWS);
        let (tried, others) = drawn.split_at(drawn.len().min(trial_rows));
        let unsure = self.unsure(&full, tried, &[width])[0].bytes;
        let mut layouts = vec![floats, Layout { view: full, storage: Storage::Bytes, unsure }];
        if width > tree::WIDEST {
            // Fitting holds three copies of its rows.
            let fitted = &others[..others.len().min(self.rows.len / 28)];
            let to_beat = self.cheapest(&layouts, 1.0).0.min(to_beat);
            layouts.extend(self.projections(fitted, tried, to_beat));
        }
        layouts
    }

    fn projections(&self, fitted: &[u32], tried: &[u32], to_beat: f64) -> Vec<Layout> {
        // Top-k queries pay more for each unsure row, so they need a projection to save more.
        let width = self.embedding.width;
        let most = if self.outlook.top.is_some() { width / 2 } else { width * 2 / 3 };
        let is_affordable = |&count: &usize| {
            let fit_cost = (fitted.len() / 2 + 4 * count) * count * width;
            count <= most && count * 2 <= fitted.len() && fit_cost as f64 * 12.0 < to_beat
        };
        let widths: Vec<_> = PROJECTED_WIDTHS.into_iter().filter(is_affordable).collect();
        let Some(&widest) = widths.last() else { return Vec::new() };
        let all = self.projected_view(fitted, widest);
        let fractions = self.unsure(&all, tried, &widths);
        let mut layouts = Vec::new();
        for (&count, unsure) in widths.iter().zip(fractions) {
            let leading = all.projection.clone().map(|axes| axes.keep_leading(count));
            // A tree does best along the components themselves.
            let projection =
                if count > tree::WIDEST { leading.map(Projection::evened_out) } else { leading };
            let view = View { embedding: self.embedding.clone(), projection };
            if self.float_storage(count) == Storage::Floats {
                let view = view.clone();
                layouts.push(Layout { view, storage: Storage::Floats, unsure: unsure.floats });
            }
            layouts.push(Layout { view, storage: Storage::Bytes, unsure: unsure.bytes });
        }
        layouts
    }

    pub fn full_view(&self) -> View {
        View { embedding: self.embedding.clone(), projection: None }
    }

    pub fn projected_view(&self, fitted: &[u32], count: usize) -> View {
        let mut points = Points::new(self.embedding.width, 0);
        self.embedding.embed(self.rows, fitted, false, &mut points);
        let projection = Some(Projection::fit(self.embedding.level, points, count));
        View { embedding: self.embedding.clone(), projection }
    }

    pub fn can_sketch(&self) -> bool {
        self.embedding.norm == Norm::L2 && self.embedding.width <= sketch::WIDEST
    }

    /// From 64 columns up, floats may take no more than a quarter of the input.
    pub fn float_storage(&self, width: usize) -> Storage {
        let cell = self.rows.float_size();
        let fits = self.rows.width < 64 || 4 * width * 4 <= cell * self.rows.width;
        if fits { Storage::Floats } else { Storage::Nothing }
    }
}
