//! Greedy k-means++ (Arthur and Vassilvitskii, 2007), with as many trials as scikit-learn makes.
//!
//! A row's *cost* is its weight times its squared distance from the nearest seed so far. Each step
//! draws some rows in proportion to their costs, and takes the one that leaves the least in all.

use super::{Matrix, Weights};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::refine::distances::{BLOCK, Blocks};
use crate::rows::{Float, uniforms};
use crate::simd::Level;

/// The cells of `count` rows. They repeat if the distinct rows are fewer.
pub fn plus_plus<T: Float>(
    matrix: Matrix<T>,
    weights: Weights,
    count: usize,
    seed: u64,
    level: Level,
) -> Vec<f64> {
    let len = matrix.len();
    let trials = 2 + (count as f64).ln() as usize;
    let mut uniform = uniforms(seed);
    // The first seed is drawn by weight alone.
    let mut costs = Costs::new(Vec::from_iter((0..len).map(|row| weights.of(row))));
    let mut trial_costs = zeroed::<[f64; BLOCK]>(len * trials.div_ceil(BLOCK));
    let mut seeds = Vec::with_capacity(count * matrix.width);
    for step in 0..count {
        let drawn = (0..if step == 0 { 1 } else { trials }).map(|_| costs.draw(uniform()));
        let cells = Vec::from_iter(drawn.flat_map(|row| matrix.row(row)).map(|cell| cell.widen()));
        let tried = Matrix { values: &cells, width: matrix.width };
        if step == 0 {
            costs.each.fill(f64::INFINITY);
        }
        let best = costs.take_best(matrix, weights, tried, &mut trial_costs, level);
        seeds.extend_from_slice(tried.row(best));
    }
    seeds
}

struct Costs {
    each: Vec<f64>,
    /// The sum for each part of `part_size` rows.
    parts: Vec<f64>,
    part_size: usize,
}

impl Costs {
    fn new(each: Vec<f64>) -> Self {
        Self { parts: vec![each.iter().sum()], part_size: each.len(), each }
    }

    /// The row at this `share` of the way through all the costs.
    fn draw(&self, share: f64) -> usize {
        let mut left = share * self.parts.iter().sum::<f64>();
        let start = pass_over(&self.parts, &mut left) * self.part_size;
        start + pass_over(&self.each[start..self.each.len().min(start + self.part_size)], &mut left)
    }

    /// Makes a seed of the best of the points that are `tried`, and returns its number.
    fn take_best<T: Float>(
        &mut self,
        matrix: Matrix<T>,
        weights: Weights,
        tried: Matrix<f64>,
        trial_costs: &mut [[f64; BLOCK]],
        level: Level,
    ) -> usize {
        let blocks = Blocks::new(tried, level);
        let (size, stride) = (blocks.rows_at_once(), tried.len().div_ceil(BLOCK));
        let tasks = pool::ranges(0..matrix.len(), size).zip(trial_costs.chunks_mut(size * stride));
        let parts = pool::map(tasks, |(rows, trial_costs)| {
            let start = rows.start;
            let mut sums = vec![[0.0; BLOCK]; stride];
            blocks.measure(
                matrix,
                rows,
                #[inline(always)]
                |row, block, mut costs| {
                    let (weight, old) = (weights.of(row), self.each[row]);
                    let mut added = sums[block];
                    for (cost, sum) in costs.iter_mut().zip(&mut added) {
                        *cost = if weight * *cost < old { weight * *cost } else { old };
                        *sum += *cost;
                    }
                    sums[block] = added;
                    trial_costs[(row - start) * stride + block] = costs;
                },
            );
            sums.into_flattened()
        });
        let total = |trial: usize| parts.iter().map(|part| part[trial]).sum::<f64>().to_bits();
        let best = (0..tried.len()).min_by_key(|&trial| total(trial)).expect("a trial");
        let tasks = self.each.chunks_mut(size).zip(trial_costs.chunks(size * stride));
        pool::map(tasks, |(costs, trial_costs)| {
            for (cost, trials) in costs.iter_mut().zip(trial_costs.chunks(stride)) {
                *cost = trials.as_flattened()[best];
            }
        });
        self.parts = parts.iter().map(|part| part[best]).collect();
        self.part_size = size;
        best
    }
}

/// Takes costs from what is `left` until one is greater, and returns that one's position. If rounding
/// lets all pass, it is that of the last that is not 0.
fn pass_over(costs: &[f64], left: &mut f64) -> usize {
    for (at, &cost) in costs.iter().enumerate() {
        if cost > *left {
            return at;
        }
        *left -= cost;
    }
    costs.iter().rposition(|&cost| cost > 0.0).unwrap_or(0)
}
