//! The byte sketch, for `L2`: a point `p` is kept as `step * code`, one signed byte a coordinate.
//!
//! Each point has its own step, so an outlier harms no other, and its own error `e`, so that
//! `|d(p, q) - d(p', q')| <= e(p) + e(q)`.

use bytemuck::Zeroable;

use super::points::{Column, Points, STRIPS, TILE, floats, floats_mut};
use super::tile::{Estimates, GROUP, accumulate};
use crate::simd::{Level, Simd, dispatch};

/// Dot products of this many bytes fit in 32 bits.
pub const WIDEST: usize = 1 << 16;

/// A byte tile is these three columns, and then the codes, four coordinates to a column.
const STEPS: usize = 0;
const ERRORS: usize = 1;
/// `|p'|^2 - e^2`.
const OFFSETS: usize = 2;
const HEADER: usize = 3;

/// `|p'|^2 + |q'|^2 - 2 p'q'` cancels. Its rounding error is under `32 * 2^-24` times the sum of
/// the two squares, which adding this share of each length to its point's error covers.
const CANCELLATION: f32 = 0.0014;

pub fn columns_for(width: usize) -> usize {
    HEADER + width.div_ceil(4)
}

pub fn errors(tile: &[Column]) -> &Column {
    &tile[ERRORS]
}

/// Sketches a float tile of rows.
pub fn encode(level: Level, tile: &[Column], out: &mut [Column]) {
    let (bias, _) = byte_rules(level);
    quantize(level, tile, 127.0, bias, out);
}

/// Makes each point of a byte tile stand for a ball around it.
pub fn add_to_errors(tile: &mut [Column], radii: &Column) {
    for (lane, radius) in floats(radii).iter().enumerate() {
        // The margin covers the rounding of the new error's square.
        let (old, offset) = (floats(&tile[ERRORS])[lane], floats(&tile[OFFSETS])[lane]);
        let new = old + radius * (1.0 + CANCELLATION);
        floats_mut(&mut tile[ERRORS])[lane] = new;
        floats_mut(&mut tile[OFFSETS])[lane] = offset + old * old - new * new;
    }
}

/// The bias of rows, and the largest code of queries.
pub fn byte_rules(level: Level) -> (i32, i32) {
    fn of<S: Simd>(_: S) -> (i32, i32) {
        (S::ROW_BIAS, S::QUERY_LIMIT)
    }
    dispatch!(level, |simd| of(simd))
}

/// What a step of four bytes costs, in steps of one float.
pub fn dot_cost(level: Level) -> usize {
    match level {
        Level::Portable(_) => 32,
        _ if byte_rules(level).1 < 127 => 2,
        _ => 1,
    }
}

fn quantize(level: Level, tile: &[Column], largest_code: f32, bias: i32, out: &mut [Column]) {
    /// Adding this rounds a small float to an integer, and leaves that in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let (header, codes) = out.split_at_mut(HEADER);
    let rounding = 1.0 + (tile.len() + 8) as f32 * f32::EPSILON;
    dispatch!(level, |_simd| {
        let mut largest = [1e-12f32; TILE];
        for column in tile {
            for (most, value) in largest.iter_mut().zip(floats(column)) {
                *most = if value.abs() > *most { value.abs() } else { *most };
            }
        }
        let (mut steps, mut inverses) = (largest, largest);
        for lane in 0..TILE {
            steps[lane] = largest[lane] / largest_code;
            inverses[lane] = largest_code / largest[lane];
        }
        let (mut squares, mut misses) = ([0i32; TILE], [0f32; TILE]);
        for (four, words) in tile.chunks(4).zip(codes) {
            let mut packed = [bias as u32 * 0x0101_0101; TILE];
            for (byte, column) in four.iter().enumerate() {
                for lane in 0..TILE {
                    let value = floats(column)[lane];
                    let rounded = value * inverses[lane] + ROUNDER;
                    let code = (rounded.to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32);
                    let miss = value - (rounded - ROUNDER) * steps[lane];
                    squares[lane] = squares[lane].wrapping_add(code.wrapping_mul(code));
                    misses[lane] += miss * miss;
                    packed[lane] ^= (code as u32 & 0xff) << (8 * byte);
                }
            }
            *words = bytemuck::cast(packed);
        }
        for lane in 0..TILE {
            let square = squares[lane] as f32 * steps[lane] * steps[lane];
            let error = misses[lane].sqrt() * rounding + CANCELLATION * square.sqrt() + 1e-12;
            floats_mut(&mut header[STEPS])[lane] = steps[lane];
            floats_mut(&mut header[ERRORS])[lane] = error;
            floats_mut(&mut header[OFFSETS])[lane] = square - error * error;
        }
    });
}

#[derive(Clone, Copy)]
struct Header {
    double_step: f32,
    error: f32,
    square: f32,
    /// Cancels the bias in the rows' bytes.
    first_sum: u32,
}

pub struct SketchedQueries {
    level: Level,
    codes: Points,
    headers: Vec<Header>,
}

impl SketchedQueries {
    /// Sketches the first `count` points of a float tile.
    pub fn new(level: Level, tile: &[Column], count: usize) -> Self {
        let (bias, largest_code) = byte_rules(level);
        let mut sketch = vec![Column::zeroed(); columns_for(tile.len())];
        quantize(level, tile, largest_code as f32, 0, &mut sketch);
        let codes = Points::from_tile(&sketch[HEADER..], count);
        let header = |query: usize| {
            let [step, error, offset] =
                [STEPS, ERRORS, OFFSETS].map(|at| floats(&sketch[at])[query]);
            let bytes: &[i8] = bytemuck::cast_slice(codes.vectors(query));
            let sum: i32 = bytes.iter().map(|&code| i32::from(code)).sum();
            let (square, first_sum) = (offset + error * error, (-bias * sum) as u32);
            Header { double_step: 2.0 * step, error, square, first_sum }
        };
        Self { level, headers: (0..count).map(header).collect(), codes }
    }

    pub fn joined(mut self, mut more: Self) -> Self {
        self.codes = self.codes.joined(more.codes);
        self.headers.append(&mut more.headers);
        self
    }

    #[inline(always)]
    pub fn error(&self, query: usize) -> f32 {
        self.headers[query].error
    }

    /// Replaces `out` with the squared distances between sketches, for those `chosen` queries that
    /// may reach a point of `tile`.
    pub fn estimate(&self, tile: &[Column], chosen: &[u32], reaches: &[f32], out: &mut Estimates) {
        out.reset(chosen.len());
        let (groups, rest) = chosen.as_chunks::<GROUP>();
        dispatch!(self.level, |simd| {
            for group in groups {
                self.estimate_group(simd, tile, group, reaches, out);
            }
            for &query in rest {
                self.estimate_group(simd, tile, &[query], reaches, out);
            }
        });
    }

    #[inline(always)]
    fn estimate_group<S: Simd, const Q: usize>(
        &self,
        simd: S,
        tile: &[Column],
        group: &[u32; Q],
        reaches: &[f32],
        out: &mut Estimates,
    ) {
        let (header, codes) = tile.split_first_chunk::<HEADER>().expect("a byte tile");
        let (mut queries, mut first_sums): ([&[u32]; Q], _) = ([&[]; Q], [simd.splat_int(0); Q]);
        for slot in 0..Q {
            queries[slot] = self.codes.point(group[slot] as usize);
            first_sums[slot] = simd.splat_int(self.headers[group[slot] as usize].first_sum);
        }
        let dots = accumulate!(S, codes, queries, first_sums, |sum, lanes, word| {
            simd.dot_bytes(sum, simd.load_ints(&lanes.0), simd.splat_int(word))
        });
        macro_rules! row {
            ($column:expr, $strip:expr) => {
                simd.load(header[$column][$strip].floats())
            };
        }
        macro_rules! product {
            ($slot:expr, $strip:expr) => {
                simd.mul(simd.to_floats(dots[$slot][$strip]), row!(STEPS, $strip))
            };
        }
        // d'^2 <= (reach + e)^2, with the terms that depend on the row gathered on the left.
        let mut wanted = 0;
        for slot in 0..Q {
            let query = self.headers[group[slot] as usize];
            let reach = reaches[group[slot] as usize] + query.error;
            let mut least = simd.splat(0.0);
            for strip in 0..STRIPS {
                let product = product!(slot, strip);
                let own = simd.mul_add(
                    row!(ERRORS, strip),
                    simd.splat(-2.0 * reach),
                    row!(OFFSETS, strip),
                );
                let left = simd.mul_add(product, simd.splat(-query.double_step), own);
                least = if strip == 0 { left } else { simd.min(least, left) };
            }
            let right = simd.splat(reach * reach - query.square);
            wanted |= u64::from(simd.at_most(least, right) != 0) << slot;
        }
        if wanted == 0 {
            return;
        }
        for slot in 0..Q {
            let query = self.headers[group[slot] as usize];
            let mut powers = [simd.splat(0.0); STRIPS];
            for (strip, power) in powers.iter_mut().enumerate() {
                let square =
                    simd.mul_add(row!(ERRORS, strip), row!(ERRORS, strip), row!(OFFSETS, strip));
                let squares = simd.add(square, simd.splat(query.square));
                let estimate =
                    simd.mul_add(product!(slot, strip), simd.splat(-query.double_step), squares);
                *power = simd.max(estimate, simd.splat(0.0));
            }
            out.push_if(simd, wanted >> slot & 1 == 1, group[slot], &powers);
        }
    }
}
