//! The assignment step: what `Searcher::nearest` gives, for less.
//!
//! A row keeps its label while its bounds prove it (Hamerly, 2010). The others are grouped by
//! their old centroid, as a core is by its center, and meet only the centroids that the triangle
//! inequality cannot rule out.

use super::Table;
use super::centroids::{Centroids, Rounding};
use super::panel::Panel;
use super::tile::{self, Verdict};
use crate::metric::Metric;
use crate::pool;
use crate::refine::lists::Lists;
use crate::rows::{Dense, Float, Rows};
use crate::search::Searcher;
use crate::settings::Settings;
use crate::simd::{dispatch, zeroed};
use crate::space::Space;

/// Up to this many centroids, every doubtful row meets them all.
const FEW: usize = 24;
/// At the start, rows are first grouped around one centroid in so many.
const PIVOT_SHARE: usize = 16;
const ROWS_PER_TASK: usize = 1024;

pub struct Assignment {
    pub labels: Vec<u32>,
    /// `None` where measuring the centroids against each other would cost more than it saves.
    bounds: Option<Bounds>,
    settings: Settings,
}

struct Bounds {
    /// For each row, no less than the distance to its centroid.
    uppers: Vec<f64>,
    /// For each row, no more than the distance to any other centroid.
    lowers: Vec<f64>,
    /// For each cluster, about its rows' greatest upper bound. It decides only speed.
    radii: Vec<f64>,
}

/// What the rows of a cluster need to know of the centroids round theirs.
#[derive(Clone, Copy)]
struct Surroundings {
    drift: f64,
    /// No other centroid is nearer.
    gap: f64,
    /// Of the centroids nearer than `horizon`, none has moved more than `near_drift`.
    horizon: f64,
    near_drift: f64,
    /// A row farther out than this could rule out too few centroids for that to pay.
    core_radius: f64,
}

impl Assignment {
    pub fn new<T: Float>(table: Table<T>, centroids: &Centroids, settings: Settings) -> Self {
        let (len, k, width) = (table.len(), centroids.len(), table.width);
        let pays = 8 * k <= len && k * k / 32 <= len * width && width <= tile::WIDEST;
        let bounds = (pays && settings.search.is_none()).then(|| Bounds {
            uppers: zeroed(len),
            lowers: zeroed(len),
            radii: vec![0.0; k],
        });
        let mut assignment = Self { labels: zeroed(len), bounds, settings };
        if let Some(bounds) = assignment.bounds.as_mut() {
            bounds.uppers.fill(f64::INFINITY);
            if k > 4 * FEW {
                let pivots = centroids.values[..k / PIVOT_SHARE * width].to_vec();
                let pivots = Centroids::new(pivots, width, centroids.level);
                bounds.update(table, &mut assignment.labels, &pivots, &vec![0.0; pivots.len()]);
                bounds.lowers.fill(0.0);
                bounds.radii.resize(k, 0.0);
            }
        }
        assignment.update(table, centroids, &vec![0.0; k]);
        assignment
    }

    /// Follows the centroids, which have moved by the roots of `squared_shifts`. Tells for each
    /// cluster whether its rows have changed.
    pub fn update<T: Float>(
        &mut self,
        table: Table<T>,
        centroids: &Centroids,
        squared_shifts: &[f64],
    ) -> Vec<bool> {
        if let Some(bounds) = &mut self.bounds {
            return bounds.update(table, &mut self.labels, centroids, squared_shifts);
        }
        let targets = rows(Table { values: &centroids.values, width: table.width });
        let space = Space { metric: Metric::Euclidean, rows: &targets };
        let nearest = Searcher::new(self.settings).nearest(space, &rows(table), 1);
        let mut changed = vec![false; centroids.len()];
        for (label, near) in self.labels.iter_mut().zip(nearest) {
            relabel(label, near.row, &mut changed);
        }
        changed
    }
}

fn rows<T: Float>(table: Table<T>) -> Rows {
    let values = T::wrap(table.values.into());
    Rows::Dense(Dense { values, len: table.len(), width: table.width })
}

#[inline]
fn relabel(label: &mut u32, new: u32, changed: &mut [bool]) {
    if *label != new {
        (changed[*label as usize], changed[new as usize], *label) = (true, true, new);
    }
}

impl Bounds {
    fn update<T: Float>(
        &mut self,
        table: Table<T>,
        labels: &mut [u32],
        centroids: &Centroids,
        squared_shifts: &[f64],
    ) -> Vec<bool> {
        let (k, rounding) = (centroids.len(), centroids.rounding());
        let drifts: Vec<f64> = squared_shifts.iter().map(|s| rounding.up(s.sqrt())).collect();
        let everyone = Panel::of_all(centroids);
        let surroundings = pool::map(0..k, |cluster| {
            Surroundings::new(cluster, self.radii[cluster], centroids, &drifts, &everyone)
        });
        let step = Step { table, centroids, everyone, surroundings, rounding };
        // A stretch is long enough to hold a good many rows of each cluster.
        let size = labels.len().div_ceil(labels.len().div_ceil((256 * k).max(8192)));
        let bounds = self.uppers.chunks_mut(size).zip(self.lowers.chunks_mut(size));
        let stretches = labels.chunks_mut(size).zip(bounds).enumerate();
        let outcomes = pool::map(stretches, |(at, (labels, (uppers, lowers)))| {
            step.follow(Stretch { start: at * size, labels, uppers, lowers })
        });
        let radius = |at: usize| outcomes.iter().map(|part| part.radii[at]).fold(0.0, f64::max);
        self.radii = (0..k).map(radius).collect();
        (0..k).map(|at| outcomes.iter().any(|part| part.changed[at])).collect()
    }
}

impl Surroundings {
    fn new(
        cluster: usize,
        radius: f64,
        centroids: &Centroids,
        drifts: &[f64],
        everyone: &Panel,
    ) -> Self {
        let mut squares = centroids.squares_from(centroids.of(cluster as u32));
        squares[cluster] = f64::INFINITY;
        let near = (2.5 * (radius + drifts[cluster])).powi(2);
        // Floats that are not negative are ordered as their bits, whose loops become vectors.
        let [mut gap, mut horizon, mut near_drift] = [f64::MAX.to_bits(), f64::MAX.to_bits(), 0];
        dispatch!(centroids.level, |_simd| for (&square, drift) in squares.iter().zip(drifts) {
            gap = gap.min(square.to_bits());
            horizon = horizon.min(if square < near { u64::MAX } else { square.to_bits() });
            near_drift = near_drift.max(if square < near { drift.to_bits() } else { 0 });
        });
        let mut sample: Vec<f64> =
            squares.iter().copied().step_by(squares.len().div_ceil(64)).collect();
        let third = sample.len() / 3;
        let third = sample.select_nth_unstable_by(third, f64::total_cmp).1.sqrt();
        // The panel of all the centroids is too coarse for rows much nearer than its size.
        let core_radius = (third / 2.0).max(everyone.unit / 4.0);
        let root = |bits: u64| centroids.rounding().down(f64::from_bits(bits).sqrt());
        Self {
            drift: drifts[cluster],
            gap: root(gap),
            horizon: root(horizon),
            near_drift: f64::from_bits(near_drift),
            core_radius: if centroids.len() <= FEW { 0.0 } else { core_radius },
        }
    }
}

/// Consecutive rows.
struct Stretch<'a> {
    start: usize,
    labels: &'a mut [u32],
    uppers: &'a mut [f64],
    lowers: &'a mut [f64],
}

struct Outcome {
    changed: Vec<bool>,
    radii: Vec<f64>,
}

struct Step<'a, T> {
    table: Table<'a, T>,
    centroids: &'a Centroids,
    everyone: Panel,
    surroundings: Vec<Surroundings>,
    rounding: Rounding,
}

impl<T: Float> Step<'_, T> {
    fn follow(&self, mut stretch: Stretch) -> Outcome {
        let k = self.centroids.len();
        let doubtful = self.loosen(&mut stretch);
        let Stretch { start, labels, uppers, lowers } = stretch;
        let core_of = |&row: &u32| {
            let (label, upper) = (labels[row as usize - start], uppers[row as usize - start]);
            let inside = upper < self.surroundings[label as usize].core_radius;
            (if inside { label } else { k as u32 }, row)
        };
        let cores = (k > FEW).then(|| Lists::group(k + 1, doubtful.iter().map(core_of)));
        let inside =
            cores.iter().flat_map(|cores| (0..k).map(|at| (Some(at as u32), cores.of(at))));
        let outside = cores.as_ref().map_or(&doubtful[..], |cores| cores.of(k));
        let tasks: Vec<_> = (inside.chain([(None, outside)]))
            .flat_map(|(core, rows)| rows.chunks(ROWS_PER_TASK).map(move |rows| (core, rows)))
            .collect();
        let verdicts = pool::map(&tasks, |&(core, rows)| match core {
            None => tile::judge(self.table, rows, &self.everyone, self.centroids),
            Some(core) => {
                let radius =
                    rows.iter().map(|&row| uppers[row as usize - start]).fold(0.0, f64::max);
                self.judge_core(core, rows, radius)
            }
        });
        let mut outcome = Outcome { changed: vec![false; k], radii: vec![0.0; k] };
        for ((_, rows), verdicts) in tasks.iter().zip(verdicts) {
            for (&row, Verdict { label, upper, lower }) in rows.iter().zip(verdicts) {
                let at = row as usize - start;
                relabel(&mut labels[at], label, &mut outcome.changed);
                (uppers[at], lowers[at]) = (upper, lower);
            }
        }
        for (&label, &upper) in labels.iter().zip(&*uppers).step_by(4) {
            let radius = &mut outcome.radii[label as usize];
            *radius = if upper > *radius { upper } else { *radius };
        }
        outcome
    }

    /// Widens the bounds by the centroids' moves, and lists the rows whose label is now in doubt.
    fn loosen(&self, stretch: &mut Stretch) -> Vec<u32> {
        let (mut doubtful, mut len, rounding) = (vec![0; stretch.labels.len()], 0, self.rounding);
        let bounds = stretch.uppers.iter_mut().zip(&mut *stretch.lowers);
        for ((&label, (upper, lower)), row) in
            stretch.labels.iter().zip(bounds).zip(stretch.start..)
        {
            let around = &self.surroundings[label as usize];
            *upper = rounding.up(*upper + around.drift);
            let (near, far) = (*lower - around.near_drift, around.horizon - *upper);
            let (tracked, any) = (if near < far { near } else { far }, around.gap - *upper);
            *lower = rounding.down(if tracked > any { tracked } else { any });
            doubtful[len] = row as u32;
            len += usize::from(*upper >= *lower);
        }
        doubtful.truncate(len);
        doubtful
    }

    /// For rows within `radius` of centroid `core`.
    fn judge_core(&self, core: u32, rows: &[u32], radius: f64) -> Vec<Verdict> {
        let origin = self.centroids.of(core);
        // Twice the radius would do for the labels. More gives lower bounds that last.
        let reach = 2.1 * radius;
        let squares = self.centroids.squares_from(origin);
        let (mut near, mut horizon) = (Vec::new(), f64::MAX);
        for (at, square) in (0..).zip(squares) {
            if square <= reach * reach {
                near.push(at);
            } else if square < horizon {
                horizon = square;
            }
        }
        let panel = Panel::new(self.centroids, near, origin.to_vec());
        let mut verdicts = tile::judge(self.table, rows, &panel, self.centroids);
        let beyond = self.rounding.down(self.rounding.down(horizon.sqrt()) - radius);
        verdicts.iter_mut().for_each(|verdict| verdict.lower = verdict.lower.min(beyond));
        verdicts
    }
}
