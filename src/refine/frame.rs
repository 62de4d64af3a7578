//! Float32 coordinates for one neighbourhood: offsets from an origin in it, in a unit of its size.
//! So rounding errors follow the neighbourhood, however the data is shifted or scaled.

use std::array::from_fn;

use super::matrix::{Matrix, fast_square};
use crate::base::median::median;
use crate::rows::{Float, sample};
use crate::simd::{LANES, Simd, as_floats, as_ints, prefetch, window};

/// Keeps the scale finite when all the points lie at the origin.
const LEAST_UNIT: f64 = 1e-100;
const SAMPLE_ROWS: usize = 127;

/// One coordinate of 16 points.
pub type Column = [f32; LANES];

#[derive(Clone)]
pub struct Frame {
    /// With zeros up to a whole vector.
    pub origin: Vec<f64>,
    pub unit: f64,
    /// For each vector of the origin, the nearest float32s, and what is left of it in units. It is
    /// empty if float32 cannot hold those.
    split_origin: Vec<[Column; 2]>,
}

impl Frame {
    pub fn new(origin: &[f64], unit: f64) -> Self {
        let mut origin = origin.to_vec();
        origin.resize(origin.len().next_multiple_of(LANES), 0.0);
        let unit = unit.max(LEAST_UNIT);
        let split = |part: &[f64; LANES]| {
            let rest = |value: f64| (value - f64::from(value as f32)) / unit;
            [part.map(|value| value as f32), part.map(|value| rest(value) as f32)]
        };
        let fits = (1e-12..1e12).contains(&unit) && origin.iter().all(|value| value.abs() < 1e24);
        let split_origin =
            if fits { origin.as_chunks().0.iter().map(split).collect() } else { Vec::new() };
        Self { origin, unit, split_origin }
    }

    /// Round the middle of the rows, so that a typical one has length 1.
    pub fn around<T: Float>(matrix: Matrix<T>) -> Self {
        let drawn = sample(matrix.len(), SAMPLE_ROWS);
        let rows = Vec::from_iter(drawn.iter().map(|&row| matrix.row(row as usize)));
        let middle =
            |column: usize| median(rows.iter().map(|row| row[column].widen())).unwrap_or(0.0);
        let origin = Vec::from_iter((0..matrix.width).map(middle));
        let lengths = rows.iter().map(|row| fast_square(row, &origin).sqrt());
        Self::new(&origin, median(lengths).unwrap_or(0.0))
    }

    /// A point's distance from the origin, in units.
    pub fn length<T: Float>(&self, point: &[T]) -> f64 {
        fast_square(point, &self.origin[..point.len()]).sqrt() / self.unit
    }

    /// Writes the coordinates of the 16 `rows` from `start` on, and returns their squared lengths.
    /// The last row stands in for any that are past the end.
    #[inline(always)]
    pub fn load<S: Simd, T: Float>(
        &self,
        simd: S,
        matrix: Matrix<T>,
        rows: &[u32],
        start: usize,
        columns: &mut [Column],
    ) -> [f32; LANES] {
        debug_assert_eq!(columns.len(), matrix.width);
        let own = sixteen(rows, start);
        let next = sixteen(rows, start + LANES);
        match matrix.width {
            ..=4 => self.transpose::<S, T, 4>(simd, matrix, &own, &next, columns),
            5..=8 => self.transpose::<S, T, 8>(simd, matrix, &own, &next, columns),
            _ => self.transpose::<S, T, LANES>(simd, matrix, &own, &next, columns),
        }
        let mut squares = simd.splat(0.0);
        for column in &*columns {
            squares = simd.mul_add(simd.load(column), simd.load(column), squares);
        }
        simd.store(squares)
    }

    /// Fills `columns`, `N` at a time, while the `next` rows are fetched.
    #[inline(always)]
    fn transpose<S: Simd, T: Float, const N: usize>(
        &self,
        simd: S,
        matrix: Matrix<T>,
        rows: &[usize; LANES],
        next: &[usize; LANES],
        columns: &mut [Column],
    ) {
        let Matrix { values, width } = matrix;
        let scale = self.unit.recip();
        for start in (0..width).step_by(N) {
            let origin = *window(&self.origin, start);
            let split_origin = self.split_origin.get(start / LANES);
            let mut square = [simd.splat_int(0); LANES];
            for lane in 0..LANES {
                prefetch(&values[next[lane] * width + start..][..1]);
                // What lies past the end of a row goes to columns that are dropped.
                let onward = &values[rows[lane] * width + start..];
                let spare;
                let cells = match onward.first_chunk::<N>() {
                    Some(cells) => cells,
                    None => {
                        spare = padded(onward);
                        &spare
                    }
                };
                let mut offsets = [0.0; LANES];
                let offsets = match split_origin {
                    // No float32 is nearer to the origin than `near` is. So the difference is at
                    // most twice the offset, `rest` at most once, and the offset errs by at most
                    // 8 roundings of 2^-24.
                    Some([near, rest]) if size_of::<T>() == size_of::<f32>() => {
                        offsets[..N].copy_from_slice(bytemuck::cast_slice(cells));
                        let differences = simd.sub(simd.load(&offsets), simd.load(near));
                        simd.sub(simd.mul(differences, simd.splat(scale as f32)), simd.load(rest))
                    }
                    _ => {
                        for at in 0..N {
                            offsets[at] = ((cells[at].into() - origin[at]) * scale) as f32;
                        }
                        simd.load(&offsets)
                    }
                };
                square[lane] = as_ints(simd, offsets);
            }
            let columns = &mut columns[start..];
            for (at, &offsets) in simd.transpose(square)[..N].iter().enumerate() {
                if let Some(column) = columns.get_mut(at) {
                    *column = simd.store(as_floats(simd, offsets));
                }
            }
        }
    }
}

#[inline(always)]
fn sixteen(rows: &[u32], start: usize) -> [usize; LANES] {
    match rows.get(start..).and_then(<[u32]>::first_chunk::<LANES>) {
        Some(rows) => rows.map(|row| row as usize),
        None => from_fn(|lane| rows[(start + lane).min(rows.len() - 1)] as usize),
    }
}

#[cold]
fn padded<T: Float, const N: usize>(values: &[T]) -> [T; N] {
    from_fn(|at| values.get(at).copied().unwrap_or(T::zeroed()))
}
