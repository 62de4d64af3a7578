//! Some centroids, laid out to be measured against 16 rows at once.
//!
//! Points are offsets from an origin near them, in units of the farthest centroid's. So the error
//! follows the size of the neighbourhood, however the data is shifted or scaled.

use super::centroids::{Centroids, fast_square};
use crate::simd::{Level, Simd, dispatch};

/// Keeps the scale finite when all the centroids lie at the origin.
const LEAST_UNIT: f64 = 1e-100;
/// Bytes are four times as quick as floats, but leave more doubts and looser bounds.
const LEAST_CELLS_FOR_BYTES: usize = 2048;
pub const BYTE_LIMIT: f32 = 127.0;
/// Added to a small float, it leaves the nearest integer in the low bits.
pub const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

pub struct PackedCentroids {
    /// Ascending.
    pub members: Vec<u32>,
    pub origin: Vec<f64>,
    pub unit: f64,
    /// Each member's squared length; then infinities, up to a whole block.
    pub squares: Vec<f32>,
    /// Block by block, then step by step, one for each member: a float, or four bytes.
    pub cells: Vec<u32>,
    pub bytes: Option<Bytes>,
}

pub struct Bytes {
    /// The length that a byte's 1 stands for.
    pub step: f32,
    /// No member is farther from its rounded self.
    pub error: f32,
    /// For each member, what cancels the bias of the rows' bytes.
    pub offsets: Vec<u32>,
}

/// How many members are measured at once.
pub const fn block<S: Simd>(_: S) -> usize {
    if S::WIDE { 8 } else { 4 }
}

/// The bias of the rows' bytes, if bytes are worth using on this CPU.
fn byte_bias<S: Simd>(_: S) -> Option<i32> {
    (S::WIDE && S::QUERY_LIMIT >= BYTE_LIMIT as i32).then_some(S::ROW_BIAS)
}

impl PackedCentroids {
    pub fn of_all(centroids: &Centroids) -> Self {
        let mut mean = vec![0.0; centroids.width];
        for point in centroids.values.chunks(centroids.width) {
            mean.iter_mut().zip(point).for_each(|(mean, x)| *mean += x / centroids.len() as f64);
        }
        Self::new(centroids, (0..centroids.len() as u32).collect(), mean)
    }

    pub fn new(centroids: &Centroids, members: Vec<u32>, origin: Vec<f64>) -> Self {
        let (width, level) = (centroids.width, centroids.level);
        let (block, bias) = dispatch!(level, |simd| (block(simd), byte_bias(simd)));
        let bias = bias.filter(|_| width >= 8 && members.len() >= 32);
        let bias = bias.filter(|_| width * members.len() >= LEAST_CELLS_FOR_BYTES);
        let stride = if bias.is_some() { width.next_multiple_of(4) } else { width };
        let padded = members.len().next_multiple_of(block);
        let (mut points, mut squares) = (vec![0.0; padded * stride], vec![f32::INFINITY; padded]);
        let unit = dispatch!(level, |_simd| {
            let mut lengths = vec![0.0; members.len()];
            for (length, &member) in lengths.iter_mut().zip(&members) {
                *length = fast_square(centroids.of(member), &origin);
            }
            let unit = lengths.iter().copied().fold(0.0, f64::max).sqrt().max(LEAST_UNIT);
            let scale = unit.recip();
            for (at, point) in points.chunks_mut(stride).take(members.len()).enumerate() {
                squares[at] = (lengths[at] * scale * scale) as f32;
                for ((cell, x), origin) in
                    point.iter_mut().zip(centroids.of(members[at])).zip(&origin)
                {
                    *cell = ((x - origin) * scale) as f32;
                }
            }
            unit
        });
        let (cells, bytes) = match bias {
            Some(bias) => round_to_bytes(&points, stride, bias, level),
            None => (bytemuck::cast_vec(points), None),
        };
        let steps = cells.len() / padded;
        let mut interleaved = vec![0; cells.len()];
        for (to, from) in interleaved.chunks_mut(block * steps).zip(cells.chunks(block * steps)) {
            for (step, to) in to.chunks_mut(block).enumerate() {
                to.iter_mut().enumerate().for_each(|(at, cell)| *cell = from[at * steps + step]);
            }
        }
        Self { members, origin, unit, squares, cells: interleaved, bytes }
    }
}

fn round_to_bytes(
    points: &[f32],
    stride: usize,
    bias: i32,
    level: Level,
) -> (Vec<u32>, Option<Bytes>) {
    dispatch!(level, |_simd| {
        let mut largest = f32::EPSILON.to_bits();
        for value in points {
            largest = largest.max(value.abs().to_bits());
        }
        let step = f32::from_bits(largest) / BYTE_LIMIT;
        let (mut cells, mut errors) = (vec![0u32; points.len() / 4], vec![0i32; points.len()]);
        let bytes: &mut [i8] = bytemuck::cast_slice_mut(&mut cells);
        // Errors are counted in 256ths of a step, rounded up, as sums of integers become vectors.
        for ((byte, error), value) in bytes.iter_mut().zip(&mut errors).zip(points) {
            let fine =
                (value * (256.0 / step) + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
            *byte = ((fine + 128) >> 8) as i8;
            *error = (fine - (i32::from(*byte) << 8)).abs() + 1;
        }
        let (mut offsets, mut worst) = (Vec::with_capacity(points.len() / stride), 0);
        for (bytes, errors) in bytes.chunks(stride).zip(errors.chunks(stride)) {
            let (mut sum, mut square) = (0, 0);
            for (&byte, error) in bytes.iter().zip(errors) {
                sum += i32::from(byte);
                square += error * error;
            }
            offsets.push((-bias * sum) as u32);
            worst = worst.max(square);
        }
        (cells, Some(Bytes { step, error: (worst as f32).sqrt() * step / 256.0, offsets }))
    })
}
