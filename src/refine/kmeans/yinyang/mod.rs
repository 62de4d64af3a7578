//! The assignment step where all distances are alike, as among embeddings. The triangle inequality
//! between centroids then rules out none, and a single lower bound does not outlast one step.
//!
//! So the centroids form [`groups`] of 16, and each row has a lower bound for each group (Ding and
//! others, 2015). A row meets only the groups whose bound has sunk to its upper bound. It meets them
//! as a sketch, and float64 decides among the *candidates* that the sketch cannot tell apart.
//!
//! Bounds are float32, in the unit of one frame.

mod groups;
mod step;

use step::{Step, Task, at_least, floats_mut};

use super::Matrix;
use super::centroids::Centroids;
use crate::base::median::median;
use crate::base::memory::zeroed;
use crate::base::{pool, trace};
use crate::refine::frame::Frame;
use crate::refine::sketch::{FARTHEST, Group, SketchedRows, fit_in};
use crate::rows::{Float, sample};
use crate::simd::{LANES, Lanes, Level, dispatch_dot};

/// The codes of a task's rows stay in the cache while they meet the groups.
const CELLS_PER_TASK: usize = 160_000;

/// With fewer columns, or fewer cells in all the centroids, floats measure them all as quickly.
const LEAST_WIDTH: usize = 32;
const LEAST_CELLS: usize = 16_000;
/// From this width on, the bytes also pay by being less to read than the rows.
const WIDE: usize = 256;
const LEAST_ROWS: usize = 256;
const PROBES: usize = 15;

/// A frame for these bounds, if they are likely to be quicker than Hamerly's.
pub fn frame_if_suited<T: Float>(matrix: Matrix<T>, centroids: &Centroids) -> Option<Frame> {
    let is_wide = matrix.width >= WIDE;
    let has_many =
        if is_wide { centroids.len() >= LANES } else { centroids.values.len() >= LEAST_CELLS };
    let is_large = has_many && matrix.width >= LEAST_WIDTH && matrix.len() >= LEAST_ROWS;
    if !is_large || matches!(centroids.level, Level::Portable(_)) {
        return None;
    }
    let frame = Frame::around(matrix);
    let gaps = pool::map(sample(matrix.len(), PROBES), |row| {
        let point = Vec::from_iter(matrix.row(row as usize).iter().map(|cell| cell.widen()));
        centroids.squares_from(&point).into_iter().fold(f64::MAX, f64::min).sqrt()
    });
    // Rows that are so many times nearer to a centroid than to the origin are clearly clustered.
    let clustered = if is_wide { 6.0 } else { 3.0 };
    (clustered * median(gaps)? > frame.unit).then_some(frame)
}

pub struct Bounds {
    frame: Frame,
    rows: SketchedRows,
    /// The centroids, group by group.
    members: Vec<u32>,
    group_of: Vec<u32>,
    /// For each row, no less than the distance to its nearest centroid.
    uppers: Vec<f32>,
    /// For each row and group, no more than the distance to any centroid but the row's own. Each row
    /// has whole vectors, whose spare lanes are infinite.
    lowers: Vec<Lanes>,
}

impl Bounds {
    /// They prove nothing yet. `None` if they would be larger than the rows, or a point too far out.
    pub fn new<T: Float>(matrix: Matrix<T>, centroids: &Centroids, frame: Frame) -> Option<Self> {
        let groups = centroids.len().div_ceil(LANES);
        // Later centroids are means of rows, and so are no farther out than those.
        if groups > matrix.width.max(4 * LANES) || !fit_in(&frame, centroids.matrix()) {
            return None;
        }
        let rows = SketchedRows::new(matrix, &frame, centroids.level)?;
        trace::record(|| "yinyang");
        let mut members = Vec::from_iter(0..centroids.len() as u32);
        groups::arrange(centroids, &mut members);
        let mut group_of = vec![0; members.len()];
        (0..).zip(&members).for_each(|(at, &member)| group_of[member as usize] = at / LANES as u32);

        let stride = groups.div_ceil(LANES);
        let mut lowers = zeroed::<Lanes>(matrix.len() * stride);
        for own in lowers.chunks_mut(stride) {
            floats_mut(own)[groups..].fill(f32::INFINITY);
        }
        let uppers = vec![FARTHEST; matrix.len()];
        Some(Self { frame, rows, members, group_of, uppers, lowers })
    }

    /// No row is farther from its centroid.
    pub fn farthest(&self) -> f64 {
        f64::from(self.uppers.iter().copied().fold(0.0, f32::max)) * self.frame.unit
    }

    /// See [`Assignment::update`](super::assign::Assignment::update).
    pub fn update<T: Float>(
        &mut self,
        matrix: Matrix<T>,
        labels: &mut [u32],
        centroids: &Centroids,
        drifts: &[f64],
        margin: f64,
    ) -> bool {
        let Self { frame, rows, members, group_of, uppers, lowers } = self;
        let drifts = Vec::from_iter(drifts.iter().map(|&drift| at_least(drift, frame)));
        let stride = lowers.len() / labels.len();
        let mut group_drifts = vec![Lanes::from_floats([0.0; LANES]); stride];
        for (drift, members) in floats_mut(&mut group_drifts).iter_mut().zip(members.chunks(LANES))
        {
            *drift = members.iter().map(|&at| drifts[at as usize]).fold(0.0, f32::max);
        }
        let groups = pool::map(members.chunks(LANES), |some| {
            Group::new(centroids.matrix(), some, frame, centroids.level)
        });
        let step = Step {
            frame,
            rows,
            members,
            group_of,
            groups,
            drifts,
            group_drifts,
            margin: at_least(margin, frame),
        };
        let size = pool::task_size(labels.len(), 64, (CELLS_PER_TASK / matrix.width).min(1024));
        let bounds = uppers.chunks_mut(size).zip(lowers.chunks_mut(size * stride));
        let parts = labels.chunks_mut(size).zip(bounds).zip((0..).step_by(size));
        let are_clear = pool::map(parts, |((labels, (uppers, lowers)), start)| {
            let candidates = Vec::new();
            let mut task = Task { step: &step, start, stride, labels, uppers, lowers, candidates };
            dispatch_dot!(centroids.level, |simd| task.find_candidates(simd));
            task.choose(matrix, centroids, margin)
        });
        !are_clear.contains(&false)
    }
}
