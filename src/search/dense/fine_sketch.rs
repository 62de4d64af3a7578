//! The fine sketch, for `L2`: a point `p` is kept as `p' = step * code`, with 16 bits a coordinate.
//!
//! It measures single pairs, as `Norm::between` does, but reads half the memory, which is what that
//! waits for. The step is a fixed part of the point's length, so by Cauchy-Schwarz every dot product
//! of codes fits in 32 bits.

use super::norm::Norm;
use super::points::Points;
use crate::simd::{LANES, Lanes, Level, ROUNDER, Simd, dispatch};

/// The length of a point's codes before rounding. The float32 length that sets the step errs by
/// under 0.3% at `sketch::WIDEST` coordinates, and rounding adds at most 128, so codes are shorter
/// than 2^15.
const CODE_LENGTH: f32 = 32_000.0;
/// Keeps the step of a point at the origin among the normal floats, and is more than what the
/// squares that underflow take from a length.
const LEAST_LENGTH: f32 = 1e-12;
/// A coordinate errs by half a step, and by `2^15 u = 0.002` of one for the product. The rest
/// covers the float64 sums of `distance`, whose root errs by under 2^-25 of the lengths, or 0.001
/// steps, and its two roundings to float32, which take 0.003.
const STEPS_OF_ERROR: f32 = 0.51;

#[derive(Clone, Copy)]
struct Header {
    step: f64,
    /// `|p'|^2`.
    square: f64,
    /// At least `|p - p'|`.
    error: f32,
}

pub struct FineSketches {
    /// Two codes to a word.
    words: Points,
    headers: Vec<Header>,
}

impl FineSketches {
    pub fn empty(width: usize) -> Self {
        Self { words: Points::new(width.div_ceil(2), 0), headers: Vec::new() }
    }

    /// Replaces these with the sketches of `points`.
    pub fn encode(&mut self, level: Level, points: &Points) {
        self.words.resize(points.count());
        self.headers.clear();
        let steps_of_error = STEPS_OF_ERROR * (points.width as f32).sqrt();
        dispatch!(level, |simd| for at in 0..points.count() {
            let point = points.vectors(at);
            let length = Norm::Dot.between(simd, point, point).sqrt();
            let inverse = CODE_LENGTH / length.max(LEAST_LENGTH);
            let words = self.words.vectors_mut(at);
            for (word, two) in words.iter_mut().zip(point.chunks(2)) {
                let high = two.get(1).map_or(&[0.0; LANES], Lanes::floats);
                *word = quantize(two[0].floats(), high, inverse);
            }
            let step = f64::from(inverse).recip();
            let square = f64::from(dot(simd, words, words)) * step * step;
            self.headers.push(Header { step, square, error: steps_of_error * step as f32 });
        });
    }

    /// The distance between one of these and one of the `others`, given the [`dot`] of their codes,
    /// and how far it may be from that between their points.
    #[inline(always)]
    pub fn distance(&self, at: usize, others: &Self, other: usize, dot: i32) -> [f32; 2] {
        let [a, b] = [self.headers[at], others.headers[other]];
        let power = a.square + b.square - 2.0 * a.step * b.step * f64::from(dot);
        [(power.abs() as f32).sqrt(), a.error + b.error]
    }

    #[inline(always)]
    pub fn codes(&self, at: usize) -> &[Lanes] {
        self.words.vectors(at)
    }
}

#[inline(always)]
fn quantize(low: &[f32; LANES], high: &[f32; LANES], inverse: f32) -> Lanes {
    let mut words = [0; LANES];
    for lane in 0..LANES {
        let code = |value: f32| (value * inverse + ROUNDER).to_bits();
        words[lane] = code(low[lane]) & 0xffff | code(high[lane]) << 16;
    }
    Lanes(words)
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[Lanes], b: &[Lanes]) -> i32 {
    let mut sums = simd.splat_int(0);
    for (a, b) in a.iter().zip(b) {
        sums = simd.add_ints(sums, simd.dot_shorts(simd.load_ints(&a.0), simd.load_ints(&b.0)));
    }
    simd.store_ints(sums).into_iter().fold(0, u32::wrapping_add) as i32
}
