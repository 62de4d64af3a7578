//! The labels and the inertia that some centers give.

use std::ops::Range;

use super::Weights;
use super::assign::{Assignment, search};
use super::centroids::Centroids;
use super::kernel::{self, Nearest};
use super::packed::PackedCentroids;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::refine::distances::{BLOCK, Blocks};
use crate::refine::matrix::{Matrix, fast_square};
use crate::refine::sketch::WIDEST;
use crate::rows::Float;
use crate::search::settings::Settings;
use crate::simd::{LANES, dispatch};

/// Up to this many centroids, a single step gains nothing from ruling some out.
const MOST_FOR_ONE_PASS: usize = 128;
/// Centroids with more cells do not stay in the cache as float64. An index settles ties in float32.
const MOST_CELLS_FOR_BOUNDS: usize = 1 << 18;

pub fn labels<T: Float>(matrix: Matrix<T>, centers: Vec<f64>, settings: Settings) -> Vec<u32> {
    label_and_sum(matrix, None, centers, settings).0
}

pub fn evaluate<T: Float>(
    matrix: Matrix<T>,
    weights: Weights,
    centers: Vec<f64>,
    settings: Settings,
) -> (Vec<u32>, f64) {
    label_and_sum(matrix, Some(weights), centers, settings)
}

/// The sum is the inertia, if there are `weights` for it.
fn label_and_sum<T: Float>(
    matrix: Matrix<T>,
    weights: Option<Weights>,
    centers: Vec<f64>,
    settings: Settings,
) -> (Vec<u32>, f64) {
    let centroids = Centroids::new(centers, matrix.width, settings.simd);
    if centroids.len() <= BLOCK {
        let blocks = Blocks::new(centroids.matrix(), centroids.level);
        return in_parts(matrix, blocks.rows_at_once(), |rows, labels| {
            among_few(matrix, weights.unwrap_or(Weights(None)), rows, labels, &blocks, &centroids)
        });
    }
    if centroids.len() > MOST_FOR_ONE_PASS || matrix.width > WIDEST {
        let labels = if centroids.values.len() > MOST_CELLS_FOR_BOUNDS {
            search(matrix, &centroids, settings)
        } else {
            Assignment::new(matrix, centroids.clone(), settings).labels
        };
        let inertia = weights.map_or(0.0, |weights| inertia(matrix, weights, &labels, &centroids));
        return (labels, inertia);
    }
    let packed = PackedCentroids::of_all(&centroids);
    let size = (matrix.rows_per_part() / 4).clamp(128, 2048).next_multiple_of(LANES);
    in_parts(matrix, size, |rows, labels| {
        let numbers = Vec::from_iter(rows.start as u32..rows.end as u32);
        let found = kernel::nearest(matrix, &numbers, &packed, &centroids);
        labels.iter_mut().zip(found).for_each(|(label, nearest)| *label = nearest.label);
        weights.map_or(0.0, |weights| inertia_of(matrix, weights, rows, labels, &centroids))
    })
}

/// Has `work` label each `size` rows, and adds up what it returns.
fn in_parts<T: Float>(
    matrix: Matrix<T>,
    size: usize,
    work: impl Fn(Range<usize>, &mut [u32]) -> f64 + Sync,
) -> (Vec<u32>, f64) {
    let mut labels = zeroed(matrix.len());
    let parts = pool::ranges(0..matrix.len(), size).zip(labels.chunks_mut(size));
    let sum = pool::map(parts, |(rows, labels)| work(rows, labels)).iter().sum();
    (labels, sum)
}

/// For centroids that fit in one block, every distance in float64 costs less than estimates would.
fn among_few<T: Float>(
    matrix: Matrix<T>,
    weights: Weights,
    rows: Range<usize>,
    labels: &mut [u32],
    blocks: &Blocks,
    centroids: &Centroids,
) -> f64 {
    let start = rows.start;
    let all = Vec::from_iter(0..centroids.len() as u32);
    let (rounding, filled) = (centroids.rounding(), (1u32 << all.len()) - 1);
    let mut squares = vec![[0.0; BLOCK]; rows.len()];
    blocks.measure(
        matrix,
        rows.clone(),
        #[inline(always)]
        |row, _, found| squares[row - start] = found,
    );
    dispatch!(centroids.level, |_simd| {
        let mut sum = 0.0;
        for ((row, label), squares) in rows.zip(labels).zip(&squares) {
            let lesser = |a: f64, b: f64| if a < b { a } else { b };
            let halves: [f64; 4] = std::array::from_fn(|at| lesser(squares[at], squares[at + 4]));
            let least = lesser(lesser(halves[0], halves[2]), lesser(halves[1], halves[3]));
            // A square has twice the relative error of its root.
            let cutoff = rounding.up(rounding.up(least));
            let mut near = 0;
            for (at, &square) in squares.iter().enumerate() {
                near |= u32::from(square <= cutoff) << at;
            }
            *label = near.trailing_zeros();
            if !(near & filled).is_power_of_two() {
                let mut nearest = Nearest::UNKNOWN;
                kernel::decide(matrix.row(row), &all, centroids, &mut nearest);
                *label = nearest.label;
            }
            sum += weights.of(row) * least;
        }
        sum
    })
}

pub fn inertia<T: Float>(
    matrix: Matrix<T>,
    weights: Weights,
    labels: &[u32],
    centroids: &Centroids,
) -> f64 {
    let of_part =
        |rows: Range<usize>| inertia_of(matrix, weights, rows.clone(), &labels[rows], centroids);
    pool::map(matrix.parts(), of_part).iter().sum()
}

/// The `labels` are those of the `rows` alone.
fn inertia_of<T: Float>(
    matrix: Matrix<T>,
    weights: Weights,
    rows: Range<usize>,
    labels: &[u32],
    centroids: &Centroids,
) -> f64 {
    dispatch!(centroids.level, |_simd| {
        let mut sum = 0.0;
        for (row, &label) in rows.zip(labels) {
            sum += weights.of(row) * fast_square(matrix.row(row), centroids.of(label));
        }
        sum
    })
}
