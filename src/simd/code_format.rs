//! What [`ByteDot::dot_bytes`] asks of the codes that it multiplies.
//!
//! Without VNNI, sums stay in 16 bits for a *segment* of the coordinates. They may wrap on the way,
//! since the steps are chosen so that the totals fit.

use super::quantize::filled_up;
use super::{ByteDot, Level, dispatch_dot, quantization_steps};

/// The words of codes in a segment. Each of a lane's two 16-bit sums then has 48 terms.
pub const SEGMENT: usize = 24;
/// The greatest length of those 48 codes before rounding, in a row and in a query. Rounding adds at
/// most `sqrt(48) / 2 < 4`, and by Cauchy-Schwarz a sum is then at most `224 * 146 < 2^15`.
const ROW_HALF_LENGTH: f32 = 220.0;
const QUERY_HALF_LENGTH: f32 = 142.0;

#[derive(Clone, Copy)]
pub struct CodeFormat {
    largest_code: i32,
    pub bias: i32,
    /// With 16-bit sums.
    half_length: Option<f32>,
}

impl CodeFormat {
    /// Those of rows and of queries.
    pub fn both(level: Level) -> [Self; 2] {
        fn of<S: ByteDot>(_: S) -> [CodeFormat; 2] {
            let format = |largest_code, bias, half_length| CodeFormat {
                largest_code,
                bias,
                half_length: S::SHORT_SUMS.then_some(half_length),
            };
            [
                format(127, S::ROW_BIAS, ROW_HALF_LENGTH),
                format(S::QUERY_LIMIT, 0, QUERY_HALF_LENGTH),
            ]
        }
        dispatch_dot!(level, |simd| of(simd))
    }

    pub fn has_short_sums(self) -> bool {
        self.half_length.is_some()
    }

    /// How many of a point's `words` may go into one sum.
    pub fn segment(self, words: usize) -> usize {
        if self.has_short_sums() { SEGMENT } else { words }
    }

    /// For each of `N` points, the least step at which its codes fit.
    #[inline(always)]
    pub fn steps<const N: usize>(self, columns: &[[f32; N]]) -> [f32; N] {
        let mut steps = quantization_steps(columns, self.largest_code);
        if let Some(limit) = self.half_length {
            for (step, square) in steps.iter_mut().zip(longest_halves(columns)) {
                *step = step.max(square.sqrt() / limit);
            }
        }
        steps
    }
}

/// For each point, the greatest squared length of the coordinates that go into one 16-bit sum.
#[inline(always)]
fn longest_halves<const N: usize>(columns: &[[f32; N]]) -> [f32; N] {
    let mut longest = [0f32; N];
    let zeros = [0.0; N];
    for segment in columns.chunks(4 * SEGMENT) {
        let mut lows = [0f32; N];
        let mut highs = [0f32; N];
        for four in segment.chunks(4) {
            let [a, b, c, d] = filled_up(four, &zeros);
            for lane in 0..N {
                lows[lane] += a[lane] * a[lane] + b[lane] * b[lane];
                highs[lane] += c[lane] * c[lane] + d[lane] * d[lane];
            }
        }
        for lane in 0..N {
            longest[lane] = longest[lane].max(lows[lane].max(highs[lane]));
        }
    }
    longest
}
