//! Lloyd's algorithm (1982). Every shortcut is exact: each iteration gives the labels of the
//! reference distance, and the means of float64 sums in row order.
//!
//! ```text
//! seeds, plus_plus   choose the start
//! lloyd              alternates these two steps:
//!   means            the update
//!   assign           the assignment, by one of these:
//!     hamerly        two bounds a row; the kernel measures the unsure rows against packed centroids
//!     yinyang        a bound for each group of centroids, for many columns and no clear clusters
//! evaluate           the labels and the inertia that given centers have
//! centroids          points in float64, and the rounding of their distances
//! sphere             rows of unit length, for cosine
//! ```

mod assign;
mod centroids;
mod evaluate;
mod hamerly;
mod kernel;
mod means;
mod packed;
mod plus_plus;
mod seeds;
mod sphere;
#[cfg(test)]
mod tests;
mod yinyang;

use std::ops::Range;

use assign::Assignment;
use centroids::Centroids;
use evaluate::inertia;
pub use evaluate::{evaluate, labels};
use means::Means;
pub use plus_plus::plus_plus;
pub use seeds::seeds;
pub use sphere::unit_rows;

use super::matrix::Matrix;
use crate::base::pool;
use crate::rows::Float;
use crate::search::settings::Settings;
use crate::simd::{LANES, Level, Simd, dispatch};

/// Sums over all the rows are taken in parts of this many cells, whatever the number of threads.
const CELLS_PER_PART: usize = 1 << 16;

impl<T: Float> Matrix<'_, T> {
    fn rows_per_part(self) -> usize {
        CELLS_PER_PART.div_ceil(self.width)
    }

    fn parts(self) -> impl Iterator<Item = Range<usize>> {
        pool::ranges(0..self.len(), self.rows_per_part())
    }
}

pub struct Fit {
    pub centers: Vec<f64>,
    pub labels: Vec<u32>,
    pub inertia: f64,
    pub iterations: usize,
}

/// A positive number for each row. `None` if all are 1.
#[derive(Clone, Copy)]
pub struct Weights<'a>(pub Option<&'a [f64]>);

impl Weights<'_> {
    #[inline(always)]
    fn of(self, row: usize) -> f64 {
        self.0.map_or(1.0, |all| all[row])
    }
}

#[derive(Clone, Copy)]
pub struct Options {
    /// As in scikit-learn, as is `tol`.
    pub max_iter: usize,
    pub tol: f64,
    /// The rows have unit length, and so must the centers.
    pub spherical: bool,
    /// The last centers are rounded to float32, before the rows are given to them.
    pub float32: bool,
}

pub fn lloyd<T: Float>(
    matrix: Matrix<T>,
    weights: Weights,
    start: Vec<f64>,
    options: Options,
    settings: Settings,
) -> Fit {
    let Options { max_iter, tol, spherical, float32 } = options;
    let least_shift = if tol > 0.0 { tol * mean_variance(matrix, settings) } else { 0.0 };
    let as_centroids = |mut values: Vec<f64>| {
        if spherical {
            sphere::normalize(&mut values, matrix.width);
        }
        Centroids::new(values, matrix.width, settings.simd)
    };
    let mut assignment = Assignment::new(matrix, as_centroids(start), settings);
    let mut means = Means::new(matrix, weights, &assignment.centroids);
    // The error of rough means is known only for plain ones.
    let longest_row = assignment.longest_row().filter(|_| weights.0.is_none() && !spherical);
    let mut iterations = 0;
    loop {
        iterations += 1;
        let labels_changed = means.follow(&assignment.labels, longest_row.is_some());
        means.fill_empty(&assignment.centroids);
        let mut moved = as_centroids(means.values());
        let shift: f64 = moved.squared_shifts(&assignment.centroids).iter().sum();
        let is_last = !labels_changed || shift <= least_shift || iterations == max_iter;
        // Rough means will do if no row is so near a border that their error could matter.
        let error = longest_row.map_or(0.0, |longest| means.error(longest));
        if error > 0.0 {
            if !is_last && assignment.update(moved, 2.0 * error) {
                continue;
            }
            means.sum_again();
            moved = as_centroids(means.values());
        }
        if is_last && float32 {
            let rounded = moved.values.iter().map(|&value| f64::from(value as f32));
            moved = Centroids::new(rounded.collect(), matrix.width, settings.simd);
        }
        assignment.update(moved, 0.0);
        if is_last {
            let Assignment { labels, centroids, .. } = assignment;
            let inertia = inertia(matrix, weights, &labels, &centroids);
            return Fit { centers: centroids.values, labels, inertia, iterations };
        }
    }
}

/// The numbers in `range` that are `wanted`, which is asked about each in turn. It does not branch.
#[inline(always)]
fn select(level: Level, range: Range<usize>, mut wanted: impl FnMut(usize) -> bool) -> Vec<u32> {
    let mut chosen = Vec::with_capacity(range.len() + LANES);
    dispatch!(level, |simd| for part in pool::ranges(range, LANES) {
        let numbers = simd.load_ints(&std::array::from_fn(|lane| (part.start + lane) as u32));
        let mut mask = 0;
        for (lane, number) in part.enumerate() {
            mask |= u16::from(wanted(number)) << lane;
        }
        let len = chosen.len() + mask.count_ones() as usize;
        chosen.extend_from_slice(&simd.store_ints(simd.compress(mask, numbers)));
        chosen.truncate(len);
    });
    chosen
}

/// The mean of the columns' variances. Sums are of offsets from the first row, as those of the
/// values themselves would cancel on shifted data.
fn mean_variance<T: Float>(matrix: Matrix<T>, settings: Settings) -> f64 {
    // Short rows are taken several at a time, to fill the vectors.
    let origin: Vec<f64> = matrix.row(0).iter().map(|&value| value.into()).collect();
    let origin = origin.repeat(64usize.div_ceil(matrix.width));
    let parts = pool::map(matrix.parts(), |rows| {
        let (mut sums, mut squares) = (vec![0.0; origin.len()], vec![0.0; origin.len()]);
        let cells = &matrix.values[rows.start * matrix.width..rows.end * matrix.width];
        dispatch!(settings.simd, |_simd| for cells in cells.chunks(origin.len()) {
            let totals = sums.iter_mut().zip(&mut squares);
            for ((sum, square), (&value, origin)) in totals.zip(cells.iter().zip(&origin)) {
                let offset = value.into() - origin;
                *sum += offset;
                *square += offset * offset;
            }
        });
        (sums, squares.iter().sum::<f64>())
    });
    let len = matrix.len() as f64;
    let mut sums = vec![0.0; matrix.width];
    for part in parts.iter().flat_map(|part| part.0.chunks(matrix.width)) {
        sums.iter_mut().zip(part).for_each(|(sum, more)| *sum += more);
    }
    let squares: f64 = parts.iter().map(|part| part.1).sum();
    let of_means: f64 = sums.iter().map(|sum| sum * sum / len).sum();
    (squares - of_means).max(0.0) / matrix.values.len() as f64
}
