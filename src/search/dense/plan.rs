//! Chooses a dense search. Costs are rough counts of cycles with 16 lanes; they decide only speed.

use super::cells::{self, Pivots};
use super::lens::Lens;
use super::norm::Norm;
use super::points::{Points, TILE};
use super::projection::Projection;
use super::survey::{self, Doubts};
use super::sweep::{Storage, Sweep};
use super::tree::{self, Tree};
use super::view::View;
use super::{bytes, dense};
use crate::metric::Metric;
use crate::order::sample;
use crate::rows::{Dense, Floats};
use crate::search::choose::{Outlook, Planner};
use crate::search::{Radii, Search};
use crate::settings::{Forced, Settings};
use crate::simd::LANES;

/// Past this many columns float32 sums have no useful error bound.
const WIDEST: usize = 1 << 20;
const PROJECTED_WIDTHS: [usize; 13] = [2, 4, 8, 16, 24, 32, 48, 64, 80, 96, 128, 192, 256];
/// A nearest sweep meets several tiles that improve on its best row so far.
const NARROWING_COST: f64 = 500.0;
const SURVEYED_ROWS: usize = 17 * TILE;
const FITTED_ROWS: usize = 4096;

pub fn planner(metric: Metric, rows: &Dense, settings: Settings) -> Option<Box<dyn Planner>> {
    // Python hands dense jaccard rows over as bits.
    if metric == Metric::Jaccard || rows.width > WIDEST {
        return None;
    }
    // Preparing a query would cost more than measuring it against so few rows.
    let pair_cost = if metric == Metric::HaversineKm { 200 } else { 6 + rows.width };
    if rows.len * pair_cost < 250 + 3 * rows.width && settings.search.is_none() {
        return None;
    }
    let lens = Lens::new(metric, rows, settings.simd);
    Some(Box::new(DensePlanner { lens, query_cost: None, replan_at: 0, tree_width: None }))
}

struct DensePlanner {
    lens: Lens,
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
        let job =
            Job { lens: &self.lens, rows, outlook, len: rows.len as f64, queries: expected as f64 };
        if self.replan_at == 0 {
            *search = outlook
                .settings
                .search
                .and_then(|forced| job.forced(forced))
                .unwrap_or_else(|| job.scan());
            self.replan_at = if outlook.settings.search.is_some() { usize::MAX } else { 1 };
        }
        if expected >= self.replan_at {
            let scan = Layout { view: job.full_view(), storage: job.scan_storage(), doubts: 0.0 };
            let current = self.query_cost.unwrap_or_else(|| job.sweep_cost(&scan, 1.0));
            self.query_cost =
                job.improve(current, search, &mut self.tree_width).or(self.query_cost);
            self.replan_at = expected * if self.query_cost.is_some() { 5 } else { 2 };
        }
    }
}

/// What the tiles of a sweep hold.
struct Layout {
    view: View,
    storage: Storage,
    /// The share of pairs that they leave in doubt.
    doubts: f64,
}

struct Job<'a> {
    lens: &'a Lens,
    rows: &'a Dense<'a>,
    outlook: &'a Outlook<'a>,
    len: f64,
    queries: f64,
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
        let (mut tree, mut sweep) = (None, None);
        let (total, layout) = self.cheapest(&layouts, 1.0);
        if layout.storage != Storage::Nothing && total < to_beat {
            (to_beat, sweep) = (total, Some((layout, None, 1.0)));
        }
        let width = layout.view.width();
        let tree_build =
            self.embedding_cost(&layout.view) + self.len * (10 + 9 * width) as f64 + 3e4;
        if width <= tree::WIDEST
            && *tree_width != Some(width)
            && self.len > 256.0
            && tree_build * 2f64.powf(width as f64 - 3.0).max(1.0) < to_beat
        {
            *tree_width = Some(width);
            let built = Tree::build(layout.view.clone(), self.rows);
            let cost = self.tree_cost(&built, layout);
            if cost * self.queries < to_beat {
                (to_beat, sweep) = (cost * self.queries, None);
                tree = Some((Box::new(built) as Box<dyn Search>, cost));
            }
        }
        let trial =
            cells::pivot_count(self.rows.len) * cells::sample_size(self.rows.len) * (width + 16)
                / LANES;
        let promising = self.cheapest(&layouts, 0.0).0 + 8.0 * (trial as f64) < to_beat
            && self.lens.norm != Norm::Count;
        if let Some(radii) = self.outlook.radii.filter(|_| promising) {
            let reach = self.lens.band(radii.outer).maybe as f32;
            let pivots = Pivots::choose(&layout.view, self.rows);
            let visited = pivots.share_visited(reach).min(0.99);
            let (total, in_cells) = self.cheapest(&layouts, visited);
            if total < to_beat {
                let same = in_cells.view.width() == width;
                let pivots = if same { pivots } else { Pivots::choose(&in_cells.view, self.rows) };
                sweep = Some((in_cells, Some(pivots), visited));
            }
        }
        let Some((layout, pivots, visited)) = sweep else {
            let cost;
            (*search, cost) = tree?;
            return Some(cost);
        };
        // Two indexes at once would take too much memory.
        drop(tree);
        *search = self.scan();
        *search =
            Box::new(Sweep::build(layout.view.clone(), self.rows, layout.storage, pivots.as_ref()));
        Some(self.sweep_cost(layout, visited))
    }

    fn scan(&self) -> Box<dyn Search> {
        Box::new(match self.scan_storage() {
            Storage::Nothing => Sweep::scan(self.full_view(), self.rows.len),
            stored => Sweep::build(self.full_view(), self.rows, stored, None),
        })
    }

    /// Tiles that stay in the cache cost no more to keep than to make for one pass.
    fn scan_storage(&self) -> Storage {
        let is_small = self.rows.len * self.lens.width <= 1 << 15;
        if is_small && self.outlook.settings.search.is_none() {
            Storage::Floats
        } else {
            Storage::Nothing
        }
    }

    /// The layout that costs least to build and use, in cells if `visited` is under 1.
    fn cheapest<'a>(&self, layouts: &'a [Layout], visited: f64) -> (f64, &'a Layout) {
        let total = |layout: &'a Layout| {
            let (width, pivots) =
                (layout.view.width() as f64, cells::pivot_count(self.rows.len) as f64);
            let mut build = self.embedding_cost(&layout.view) + self.len * (10.0 + width * 2.0);
            if visited < 1.0 {
                build = 2.0 * build + self.len * (80.0 + pivots * (pair_cost(layout) + 0.2));
            }
            (build + self.sweep_cost(layout, visited) * self.queries, layout)
        };
        layouts.iter().map(total).min_by(|a, b| a.0.total_cmp(&b.0)).expect("floats always suit")
    }

    /// Looks at bytes and at projections, as far as a job that would cost `stake` pays for it.
    fn layouts(&self, stake: f64) -> Vec<Layout> {
        let (width, full) = (self.lens.width, self.full_view());
        let mut layouts =
            vec![Layout { view: full.clone(), storage: self.float_storage(width), doubts: 0.0 }];
        if !self.can_sketch() || width < 8 {
            return layouts;
        }
        let survey_cost = (SURVEYED_ROWS * TILE * (width + 32) / 8) as f64;
        let Some(radii) = self
            .outlook
            .radii
            .or_else(|| self.typical_radii(stake / 16.0))
            .filter(|_| stake > 8.0 * survey_cost)
        else {
            return layouts;
        };
        let drawn = sample(self.rows.len, SURVEYED_ROWS + FITTED_ROWS);
        let surveyed = &drawn[..drawn.len().min(SURVEYED_ROWS)];
        let doubts = survey::doubts(&full, self.rows, surveyed, &[width], radii)[0].bytes;
        layouts.push(Layout { view: full, storage: Storage::Bytes, doubts });
        let stake = self.cheapest(&layouts, 1.0).0.min(stake);
        let fitted =
            &drawn[surveyed.len()..][..(drawn.len() - surveyed.len()).min(self.rows.len / 28)];
        let affordable = |&count: &usize| {
            let fit_cost = (fitted.len() / 2 + 4 * count) * count * width;
            count * 3 <= width * 2 && count * 2 <= fitted.len() && fit_cost as f64 * 12.0 < stake
        };
        let widths: Vec<_> = PROJECTED_WIDTHS.into_iter().filter(affordable).collect();
        if let Some(&widest) =
            widths.last().filter(|_| self.outlook.radii.is_some() && width > tree::WIDEST)
        {
            let view = self.projected_view(fitted, widest);
            for (&count, Doubts { floats, bytes }) in
                widths.iter().zip(survey::doubts(&view, self.rows, surveyed, &widths, radii))
            {
                let projection = view.projection.clone().map(|all| all.keep_leading(count));
                let view = View { lens: self.lens.clone(), projection };
                layouts.push(Layout {
                    view: view.clone(),
                    storage: self.float_storage(count),
                    doubts: floats,
                });
                layouts.push(Layout { view, storage: Storage::Bytes, doubts: bytes });
            }
            layouts.retain(|layout| {
                layout.storage != Storage::Nothing || layout.view.projection.is_none()
            });
        }
        layouts
    }

    /// For a nearest search, the distance at which a query finds its neighbour among some rows.
    fn typical_radii(&self, budget: f64) -> Option<Radii> {
        let (space, queries) = (self.outlook.space, self.outlook.queries);
        let (rows, probes) = (sample(self.rows.len, 256), sample(queries.len(), 5));
        if ((rows.len() * probes.len() * self.rows.width * 4) as f64) > budget {
            return None;
        }
        let nearest = |&query: &u32| {
            let distances =
                rows.iter().map(|&row| space.distance(queries, query as usize, row as usize));
            distances.filter(|&distance| distance > 0.0).fold(f64::INFINITY, f64::min)
        };
        let mut distances: Vec<_> = probes.iter().map(nearest).collect();
        distances.sort_unstable_by(f64::total_cmp);
        Some(Radii::single(distances[distances.len() / 2]))
    }

    fn forced(&self, forced: Forced) -> Option<Box<dyn Search>> {
        let (rows, can_sketch) = (self.rows, self.can_sketch());
        let view = match forced {
            Forced::ProjectedSketch | Forced::ProjectedTree if can_sketch => {
                let fitted = sample(rows.len, FITTED_ROWS);
                self.projected_view(
                    &fitted,
                    self.lens.width.div_ceil(2).min(fitted.len()).min(tree::WIDEST),
                )
            }
            _ => self.full_view(),
        };
        let cells = |storage: Storage| {
            let pivots = (self.lens.norm != Norm::Count).then(|| Pivots::choose(&view, rows));
            Sweep::build(view.clone(), rows, storage, pivots.as_ref())
        };
        Some(match forced {
            Forced::Scan | Forced::Pairwise => return None,
            Forced::Index | Forced::Tree | Forced::ProjectedTree
                if view.width() <= tree::WIDEST =>
            {
                Box::new(Tree::build(view, rows))
            }
            Forced::Sketch | Forced::ProjectedSketch if can_sketch => {
                Box::new(Sweep::build(view, rows, Storage::Bytes, None))
            }
            Forced::SketchCells if can_sketch => Box::new(cells(Storage::Bytes)),
            _ => Box::new(cells(self.float_storage(view.width()))),
        })
    }

    fn full_view(&self) -> View {
        View { lens: self.lens.clone(), projection: None }
    }

    fn projected_view(&self, fitted: &[u32], count: usize) -> View {
        let mut points = Points::new(self.lens.width, 0);
        self.lens.embed(self.rows, fitted, false, &mut points);
        View {
            lens: self.lens.clone(),
            projection: Some(Projection::fit(self.lens.level, points, count)),
        }
    }

    fn can_sketch(&self) -> bool {
        self.lens.norm == Norm::L2 && self.lens.width <= bytes::WIDEST
    }

    /// From 64 columns up, an index may take no more than about a third of the input.
    fn float_storage(&self, width: usize) -> Storage {
        let cell = if matches!(self.rows.values, Floats::F32(_)) { 4 } else { 8 };
        let fits = self.rows.width < 64 || 4 * width * 4 <= cell * self.rows.width;
        if fits { Storage::Floats } else { Storage::Nothing }
    }

    fn embedding_cost(&self, view: &View) -> f64 {
        let projected = view.projection.as_ref().map_or(0, Projection::width);
        self.len * (self.lens.width.div_ceil(LANES) * (16 + projected)) as f64
    }

    /// The cost of a query that visits a share of the tiles; under 1, it tests their balls too.
    fn sweep_cost(&self, layout: &Layout, visited: f64) -> f64 {
        let balls = if visited < 1.0 { (pair_cost(layout) + 0.3) / TILE as f64 } else { 0.0 };
        let unstored = if layout.storage == Storage::Nothing {
            self.embedding_cost(&layout.view)
        } else {
            0.0
        };
        let crowding = if visited < 1.0 { 1.25 } else { 1.0 };
        self.len * (balls + visited * crowding * pair_cost(layout))
            + unstored / self.queries.min(256.0)
            + self.doubt_cost(layout)
            + if self.outlook.radii.is_none() { NARROWING_COST } else { 0.0 }
    }

    fn tree_cost(&self, tree: &Tree, layout: &Layout) -> f64 {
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
        let vectors = self.lens.width.div_ceil(LANES) as f64;
        let fetches = 1.0 / (1.0 + layout.doubts * 2048.0);
        self.len * layout.doubts * (50.0 + 2.5 * vectors + fetches * (100.0 + 24.0 * vectors))
    }
}

/// The cost of one pair in a tile.
fn pair_cost(layout: &Layout) -> f64 {
    let width = layout.view.width();
    let steps = match layout.storage {
        Storage::Bytes => width.div_ceil(4) * bytes::dot_cost(layout.view.lens.level) + 5,
        _ if layout.view.lens.norm == Norm::L2 => width + 2,
        _ => width * 3 / 2 + 2,
    };
    steps as f64 / LANES as f64
}
