//! The distance from every row to each of some points.
//!
//! Differences are squared, so nothing cancels, as it does in `x^2 + y^2 - 2xy`. Each sum runs from
//! the first column to the last with fused multiply-adds, so it is the same on every CPU.

use std::array::from_fn;
use std::ops::{Range, RangeInclusive};

use super::matrix::{Matrix, fast_square};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::row_set::ones;
use crate::rows::Float;
use crate::simd::{LANES, Level, Mask, Simd, dispatch, lanes_under, prefetch};

/// The sums of so many points and rows stay in registers.
pub const BLOCK: usize = 8;
const ROWS: usize = 4;
/// The cells of the rows that meet all the points together, and stay in the cache meanwhile.
const CELLS_AT_ONCE: usize = 1 << 14;

/// Float32 sums start anew after so many columns, which keeps their error to a few last places.
const COLUMNS_PER_SUM: usize = 64;
/// Between these, a float32 sum of squares has lost nothing to underflow or overflow.
const SOUND_SQUARES: RangeInclusive<f32> = 1e-30..=1e38;

/// One line for each row.
pub fn distances<T: Float>(matrix: Matrix<T>, points: Matrix<f64>, level: Level) -> Vec<f64> {
    rounded_distances(matrix, points, level, |distance| distance)
}

/// The same as float32. Where rows are float32, so must the values of the points be.
pub fn single_distances<T: Float>(
    matrix: Matrix<T>,
    points: Matrix<f64>,
    level: Level,
) -> Vec<f32> {
    if size_of::<T>() > size_of::<f32>() || points.len() <= BLOCK {
        return rounded_distances(matrix, points, level, |distance| distance as f32);
    }
    let matrix = Matrix::<f32> { values: bytemuck::cast_slice(matrix.values), width: matrix.width };
    let blocks = by_column::<_, _, LANES>(points, |value| value as f32);
    let count = points.len();
    in_tasks(matrix.len(), count, rows_at_once(matrix.width, count), |rows, lines| {
        dispatch!(level, |simd| for (block, columns) in blocks.chunks(matrix.width).enumerate() {
            pool::checkpoint();
            let [least, most] =
                [simd.splat(*SOUND_SQUARES.start()), simd.splat(*SOUND_SQUARES.end())];
            for some in pool::ranges(rows.clone(), ROWS) {
                let squares = single_squares(simd, matrix, some.clone(), columns);
                for (row, &squares) in some.zip(&squares) {
                    let sound = simd.at_most(least, squares) & simd.at_most(squares, most);
                    let mut found = simd.store(squares);
                    found.iter_mut().for_each(|square| *square = square.sqrt());
                    let line = &mut lines[(row - rows.start) * count..][block * LANES..count];
                    write(found, line);
                    if sound != Mask::MAX {
                        measure_again(matrix.row(row), points, block * LANES, !sound, line);
                    }
                }
            }
        });
    })
}

/// Measures some `lanes` of a `line` in float64. Both start at the `first` point.
#[cold]
fn measure_again(row: &[f32], points: Matrix<f64>, first: usize, lanes: Mask, line: &mut [f32]) {
    for lane in ones((lanes & lanes_under(line.len())).into()) {
        line[lane] = fast_square(row, points.row(first + lane)).sqrt() as f32;
    }
}

/// Float64 distances, each as `round` makes it.
fn rounded_distances<T: Float, Out: Float>(
    matrix: Matrix<T>,
    points: Matrix<f64>,
    level: Level,
    round: impl Fn(f64) -> Out + Sync,
) -> Vec<Out> {
    let count = points.len();
    let blocks = Blocks::new(points, level);
    in_tasks(matrix.len(), count, blocks.rows_at_once(), |rows, lines| {
        let start = rows.start;
        blocks.measure(
            matrix,
            rows,
            #[inline(always)]
            |row, block, squares| {
                let mut found = [Out::zeroed(); BLOCK];
                for (distance, square) in found.iter_mut().zip(squares) {
                    *distance = round(square.sqrt());
                }
                write(found, &mut lines[(row - start) * count..][block * BLOCK..count]);
            },
        );
    })
}

/// `len` lines of `count` cells, which `fill` is given `size` at a time.
fn in_tasks<Out: Float>(
    len: usize,
    count: usize,
    size: usize,
    fill: impl Fn(Range<usize>, &mut [Out]) + Sync,
) -> Vec<Out> {
    let mut lines = zeroed::<Out>(len.saturating_mul(count));
    let tasks = pool::ranges(0..len, size).zip(lines.chunks_mut(size * count));
    pool::map(tasks, |(rows, lines)| fill(rows, lines));
    lines
}

/// Writes as many of the `values` as fit.
#[inline(always)]
fn write<T, const N: usize>(values: [T; N], line: &mut [T]) {
    match line.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => line.iter_mut().zip(values).for_each(|(cell, value)| *cell = value),
    }
}

/// Blocks of `N` points, each column by column. The last is filled up with its last point.
fn by_column<T: Float, Out, const N: usize>(
    points: Matrix<T>,
    convert: impl Fn(f64) -> Out,
) -> Vec<[Out; N]> {
    let mut columns = Vec::with_capacity(points.len().div_ceil(N) * points.width);
    for block in pool::ranges(0..points.len(), N) {
        pool::checkpoint();
        let own: [_; N] = from_fn(|at| points.row((block.start + at).min(block.end - 1)));
        let column = |column: usize| from_fn(|at| convert(own[at][column].widen()));
        columns.extend((0..points.width).map(column));
    }
    columns
}

/// It does not depend on the threads.
fn rows_at_once(width: usize, points: usize) -> usize {
    (CELLS_AT_ONCE / width.max(points)).next_multiple_of(ROWS).max(8 * ROWS)
}

/// Points to be measured in float64.
pub struct Blocks {
    columns: Vec<[f64; BLOCK]>,
    width: usize,
    level: Level,
}

impl Blocks {
    pub fn new<T: Float>(points: Matrix<T>, level: Level) -> Self {
        Self { columns: by_column(points, |value| value), width: points.width, level }
    }

    fn len(&self) -> usize {
        self.columns.len() / self.width
    }

    /// The most rows for one call of [`Blocks::measure`].
    pub fn rows_at_once(&self) -> usize {
        rows_at_once(self.width, self.len() * BLOCK)
    }

    /// Shows `found` each row and the number of each block, with their squared distances.
    #[inline(always)]
    pub fn measure<T: Float>(
        &self,
        matrix: Matrix<T>,
        rows: Range<usize>,
        found: impl FnMut(usize, usize, [f64; BLOCK]),
    ) {
        self.measure_leading(self.len(), matrix, rows, found);
    }

    /// The same for the first `count` blocks.
    #[inline(always)]
    pub fn measure_leading<T: Float>(
        &self,
        count: usize,
        matrix: Matrix<T>,
        rows: Range<usize>,
        mut found: impl FnMut(usize, usize, [f64; BLOCK]),
    ) {
        let width = self.width;
        // Rows are widened as the first block comes to them, and kept only for other blocks.
        let kept = if count == 1 { ROWS } else { rows.len().next_multiple_of(ROWS) };
        let mut cells = vec![0.0; kept * width];
        dispatch!(self.level, |_simd| {
            for (block, columns) in self.columns.chunks(width).take(count).enumerate() {
                pool::checkpoint();
                for some in pool::ranges(rows.clone(), ROWS) {
                    let place = if count == 1 { 0 } else { some.start - rows.start };
                    let cells = &mut cells[place * width..][..ROWS * width];
                    if block == 0 {
                        let (own, later) =
                            matrix.values[some.start * width..].split_at(some.len() * width);
                        prefetch(later.get(own.len()..2 * own.len()).unwrap_or_default());
                        for (cell, value) in cells.iter_mut().zip(own) {
                            *cell = value.widen();
                        }
                    }
                    for (row, &squares) in some.zip(&squares(cells, columns)) {
                        found(row, block, squares);
                    }
                }
            }
        });
    }
}

#[inline(always)]
fn squares(cells: &[f64], columns: &[[f64; BLOCK]]) -> [[f64; BLOCK]; ROWS] {
    let mut rows: [&[f64]; ROWS] = [&[]; ROWS];
    for (at, row) in rows.iter_mut().enumerate() {
        *row = &cells[at * columns.len()..][..columns.len()];
    }
    let mut sums = [[0.0; BLOCK]; ROWS];
    for (at, column) in columns.iter().enumerate() {
        for (sums, row) in sums.iter_mut().zip(rows) {
            for (sum, coordinate) in sums.iter_mut().zip(column) {
                let difference = coordinate - row[at];
                *sum = difference.mul_add(difference, *sum);
            }
        }
    }
    sums
}

/// The last of `some` rows stands in for any that are missing.
#[inline(always)]
fn single_squares<S: Simd>(
    simd: S,
    matrix: Matrix<f32>,
    some: Range<usize>,
    columns: &[[f32; LANES]],
) -> [S::Floats; ROWS] {
    let mut totals = [simd.splat(0.0); ROWS];
    for (part, columns) in columns.chunks(COLUMNS_PER_SUM).enumerate() {
        let mut rows: [&[f32]; ROWS] = [&[]; ROWS];
        for (at, row) in rows.iter_mut().enumerate() {
            let whole = matrix.row((some.start + at).min(some.end - 1));
            *row = &whole[part * COLUMNS_PER_SUM..][..columns.len()];
        }
        let mut sums = [simd.splat(0.0); ROWS];
        for (at, column) in columns.iter().enumerate() {
            let column = simd.load(column);
            for (sum, row) in sums.iter_mut().zip(rows) {
                let difference = simd.sub(column, simd.splat(row[at]));
                *sum = simd.fused_mul_add(difference, difference, *sum);
            }
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total = simd.add(*total, sum);
        }
    }
    totals
}
