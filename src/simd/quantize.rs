//! Scalar quantization: a point `p` becomes `step * code`, with one signed byte for each
//! coordinate.
//!
//! The functions take `N` points at once, column by column. They are plain loops, which become
//! vectors inside [`dispatch!`](super::dispatch).

/// Keeps the step of a point at the origin, and its reciprocal, among the normal floats.
const LEAST_MAGNITUDE: f32 = 1e-12;
/// Floats from 2^23 to 2^24 are whole numbers, so adding this to a small one rounds it, and leaves
/// the result in the low bits.
pub const ROUNDER: f32 = (3 << 22) as f32;

/// What quantizing did to each point.
pub struct Quantized<const N: usize> {
    /// The sum of the squares of its codes.
    pub code_squares: [i32; N],
    /// At least the euclidean distance from the point to `step * code`.
    pub residuals: [f32; N],
}

/// For each point, the least step at which no code is larger than `largest_code`.
#[inline(always)]
pub fn quantization_steps<const N: usize>(columns: &[[f32; N]], largest_code: i32) -> [f32; N] {
    let mut steps = [LEAST_MAGNITUDE; N];
    let zeros = [0.0; N];
    for four in columns.chunks(4) {
        let four = filled_up(four, &zeros);
        for (lane, largest) in steps.iter_mut().enumerate() {
            // As integers, since the floats would get a masked store, which is slow on AMD's AVX2.
            let mut bits = largest.to_bits();
            for column in four {
                bits = bits.max(column[lane].abs().to_bits());
            }
            *largest = f32::from_bits(bits);
        }
    }
    for step in &mut steps {
        *step /= largest_code as f32;
    }
    steps
}

/// Writes the codes to `words`, four coordinates to a word, with `bias` (0 or 128) added to each.
/// The last word is filled with codes of 0.
#[inline(always)]
pub fn quantize<const N: usize>(
    columns: &[[f32; N]],
    steps: &[f32; N],
    bias: i32,
    words: &mut [[u32; N]],
) -> Quantized<N> {
    debug_assert!(bias == 0 || bias == 128);
    debug_assert_eq!(words.len(), columns.len().div_ceil(4));
    let mut inverses = *steps;
    for inverse in &mut inverses {
        *inverse = inverse.recip();
    }
    let mut code_squares = [0i32; N];
    let mut residuals = [0f32; N];
    let zeros = [0.0; N];
    for (four, word) in columns.chunks(4).zip(words) {
        let four = filled_up(four, &zeros);
        let mut packed = [0; N];
        for lane in 0..N {
            // Adding 128 to a byte flips its top bit.
            let mut bytes = bias as u32 * 0x0101_0101;
            // Four squares of bytes are exact in float32.
            let mut squares = 0.0;
            for (byte, column) in four.into_iter().enumerate() {
                let rounded = column[lane] * inverses[lane] + ROUNDER;
                let code = rounded - ROUNDER;
                let lost = column[lane] - code * steps[lane];
                squares += code * code;
                residuals[lane] += lost * lost;
                bytes ^= (rounded.to_bits() & 0xff) << (8 * byte);
            }
            let squares = (squares + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
            code_squares[lane] = code_squares[lane].wrapping_add(squares as i32);
            packed[lane] = bytes;
        }
        *word = packed;
    }
    // With u = 2^-24 and w columns: the product in `lost` errs by u of itself, which comes to
    // u |step * code| in all. The subtraction, the square, the sum and the root err by under
    // (w + 4) u of the result. Both are doubled here, as EPSILON is 2 u. The squares that underflow
    // lose under 2^-126 each, and LEAST_MAGNITUDE is more than the root of 2^20 of those.
    let relative = 1.0 + (columns.len() + 4) as f32 * f32::EPSILON;
    for lane in 0..N {
        let length = (code_squares[lane] as f32).sqrt() * steps[lane];
        residuals[lane] =
            residuals[lane].sqrt() * relative + length * f32::EPSILON + LEAST_MAGNITUDE;
    }
    Quantized { code_squares, residuals }
}

/// Up to four columns, and then `zeros`. A loop over four at once stores its sums less often.
#[inline(always)]
pub(super) fn filled_up<'a, T>(columns: &'a [T], zeros: &'a T) -> [&'a T; 4] {
    [0, 1, 2, 3].map(|at| columns.get(at).unwrap_or(zeros))
}

/// For some `words` of codes without a bias, the sums from which their dot products with codes that
/// have `bias` must start. They are in the form of [`dot_bytes`](super::ByteDot::dot_bytes).
#[inline(always)]
pub fn sums_that_cancel<const N: usize>(
    words: &[[u32; N]],
    bias: i32,
    short_sums: bool,
) -> [u32; N] {
    let mut lows = [0i32; N];
    let mut highs = [0i32; N];
    for word in words {
        for lane in 0..N {
            let code = |byte: u32| i32::from((word[lane] >> (8 * byte)) as i8);
            lows[lane] -= bias * (code(0) + code(1));
            highs[lane] -= bias * (code(2) + code(3));
        }
    }
    let mut sums = [0; N];
    for lane in 0..N {
        let (low, high) = (lows[lane], highs[lane]);
        sums[lane] = if short_sums { low & 0xffff | high << 16 } else { low + high } as u32;
    }
    sums
}
