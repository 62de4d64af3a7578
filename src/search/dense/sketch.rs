//! The byte sketch, for `L2`: a point `p` is kept as `p' = step * code`, a signed byte a
//! coordinate.
//!
//! The plain algorithm: `d(p', q')^2 = |p'|^2 + |q'|^2 - 2 p'q'`, where the dot product of the
//! codes is an exact integer. Each point has an error `e`, so that
//! `|d(p, q) - d(p', q')| <= e(p) + e(q)`.
//!
//! The tricks:
//! - Each point has its own step and its own error, so an outlier harms no other.
//! - x86 multiplies unsigned bytes by signed ones, so the rows' codes are biased. Each sum starts
//!   from the number that cancels the bias.
//! - Without VNNI, sums stay in 16 bits for a [`SEGMENT`] of the coordinates.
//! - Most tiles hold nothing within a query's reach. That is tested in the registers, and only
//!   then are distances worked out.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::points::{Column, Points, STRIPS, TILE, floats, floats_mut};
use super::tile::{Estimates, GROUP, Reaches, accumulate, accumulate_strip};
use crate::base::row_set::ones;
use crate::simd::{
    ByteDot, CodeFormat, LANES, Level, SEGMENT, Simd, as_ints, dispatch, dispatch_dot, quantize,
    sums_that_cancel, window,
};

/// Dot products of this many codes fit in 32 bits: 127^2 * 2^16 < 2^31.
pub const WIDEST: usize = 1 << 16;

/// A byte tile is these three columns, and then the codes, four coordinates to a column.
const STEPS: usize = 0;
const ERRORS: usize = 1;
/// `|p'|^2 - e^2`.
const OFFSETS: usize = 2;
const HEADER: usize = 3;

/// The part of a point's length that is added to its error, for the rounding in the formula above.
///
/// With u = 2^-24, each square is rounded six times on its way into the sum. The product is rounded
/// three times, and is at most `|p'|^2 + |q'|^2`. The result is at most twice that, and is rounded
/// once. So it errs by under `11 u (|p'|^2 + |q'|^2)`, and its root by under
/// `sqrt(11 u) (|p'| + |q'|)`. This is `sqrt(32 u)`.
const CANCELLATION: f32 = 0.0014;

/// Sketches a float tile.
fn encode_as(format: CodeFormat, level: Level, tile: &[Column], out: &mut [Column]) {
    debug_assert!(tile.len() <= WIDEST);
    let (header, codes) = out.split_at_mut(HEADER);
    let columns: &[[f32; TILE]] = cast_slice(tile);
    dispatch!(level, |_simd| {
        let steps = format.steps(columns);
        let quantized = quantize(columns, &steps, format.bias, cast_slice_mut(codes));
        for (lane, step) in steps.into_iter().enumerate() {
            let square = quantized.code_squares[lane] as f32 * step * step;
            let error = quantized.residuals[lane] + CANCELLATION * square.sqrt();
            floats_mut(&mut header[STEPS])[lane] = step;
            floats_mut(&mut header[ERRORS])[lane] = error;
            floats_mut(&mut header[OFFSETS])[lane] = square - error * error;
        }
    });
}

pub fn columns_for(width: usize) -> usize {
    HEADER + width.div_ceil(4)
}

pub fn errors(tile: &[Column]) -> &Column {
    &tile[ERRORS]
}

/// Sketches a float tile of rows.
pub fn encode(level: Level, tile: &[Column], out: &mut [Column]) {
    let [rows, _] = CodeFormat::both(level);
    encode_as(rows, level, tile, out);
}

/// Makes each point of a byte tile stand for a ball around it.
pub fn add_to_errors(tile: &mut [Column], radii: &Column) {
    for (lane, radius) in floats(radii).iter().enumerate() {
        let old = floats(&tile[ERRORS])[lane];
        // The new error's square enters the sum too, and is rounded as the other squares are.
        let new = old + radius * (1.0 + CANCELLATION);
        floats_mut(&mut tile[ERRORS])[lane] = new;
        floats_mut(&mut tile[OFFSETS])[lane] += old * old - new * new;
    }
}

/// About the error of a row and of a query, as parts of their lengths. It decides only speed.
pub fn typical_errors(level: Level) -> [f32; 2] {
    if CodeFormat::both(level)[0].has_short_sums() { [0.01, 0.016] } else { [0.008; 2] }
}

/// What a step of four bytes costs, in steps of one float.
pub fn dot_cost(level: Level) -> f64 {
    match level {
        Level::Portable(_) => 32.0,
        _ if CodeFormat::both(level)[0].has_short_sums() => 1.2,
        _ => 1.0,
    }
}

#[derive(Clone, Copy)]
struct QueryHeader {
    double_step: f32,
    error: f32,
    square: f32,
}

pub struct SketchedQueries {
    level: Level,
    /// For each query, its words of codes, and then the sum that each segment starts from.
    words: Points,
    headers: Vec<QueryHeader>,
}

impl SketchedQueries {
    /// Sketches the first `count` points of a float tile.
    pub fn new(level: Level, tile: &[Column], count: usize) -> Self {
        let [rows, queries] = CodeFormat::both(level);
        let mut sketch = vec![Column::zeroed(); columns_for(tile.len())];
        encode_as(queries, level, tile, &mut sketch);
        let first_sums = first_sums(level, &sketch[HEADER..], rows);
        sketch.extend(first_sums);
        let header = |query: usize| {
            let [step, error, offset] =
                [STEPS, ERRORS, OFFSETS].map(|at| floats(&sketch[at])[query]);
            QueryHeader { double_step: 2.0 * step, error, square: offset + error * error }
        };
        let words = Points::from_tile(&sketch[HEADER..], count);
        Self { level, words, headers: (0..count).map(header).collect() }
    }

    pub fn reserve(&mut self, more: usize) {
        self.words.reserve(more);
    }

    pub fn joined(mut self, mut more: Self) -> Self {
        self.words = self.words.joined(more.words);
        self.headers.append(&mut more.headers);
        self
    }

    #[inline(always)]
    pub fn error(&self, query: usize) -> f32 {
        self.headers[query].error
    }

    /// Replaces `out` with the squared distances between sketches, for those `chosen` queries that
    /// may reach a point of `tile`.
    pub fn estimate(&self, tile: &[Column], chosen: &[u32], reaches: Reaches, out: &mut Estimates) {
        out.reset(chosen.len());
        let (groups, rest) = chosen.as_chunks::<GROUP>();
        dispatch_dot!(self.level, |simd| {
            // Made here, so that it is not cleared for each group.
            let mut dots = [[simd.splat_int(0); STRIPS]; GROUP];
            for group in groups {
                self.estimate_group(simd, tile, group, reaches, &mut dots, out);
            }
            let mut dots = [[simd.splat_int(0); STRIPS]];
            for &query in rest {
                self.estimate_group(simd, tile, &[query], reaches, &mut dots, out);
            }
        });
    }

    /// Sets `dots` to the dot products of the codes of some queries with those of a tile.
    #[inline(always)]
    fn multiply<S: ByteDot, const Q: usize>(
        &self,
        simd: S,
        codes: &[Column],
        group: &[u32; Q],
        dots: &mut [[S::Ints; STRIPS]; Q],
    ) {
        macro_rules! step {
            ($sum:expr, $lanes:expr, $word:expr) => {
                simd.dot_bytes($sum, simd.load_ints(&$lanes.0), simd.splat_int($word))
            };
        }
        let mut words: [&[u32]; Q] = [&[]; Q];
        let mut first_sums = [simd.splat_int(0); Q];
        for slot in 0..Q {
            words[slot] = self.words.point(group[slot] as usize);
            first_sums[slot] = simd.splat_int(words[slot][codes.len()]);
        }
        if !S::SHORT_SUMS {
            *dots = accumulate!(S, codes, words, first_sums, |sum, lanes, word| step!(
                sum, lanes, word
            ));
            return;
        }
        for (number, segment) in codes.chunks(SEGMENT).enumerate() {
            let mut queries = words;
            for slot in 0..Q {
                queries[slot] = &words[slot][number * SEGMENT..][..segment.len()];
                first_sums[slot] = simd.splat_int(words[slot][codes.len() + number]);
            }
            // The first segment replaces what `dots` held. With a loop of its own, the compiler
            // would unroll the strips, and run out of registers.
            let kept = simd.splat_int(std::hint::black_box(if number == 0 { 0 } else { u32::MAX }));
            // Each strip goes to `dots` as it ends, which leaves the registers to the next.
            for strip in 0..STRIPS {
                let sums = accumulate_strip!(
                    segment,
                    strip,
                    queries,
                    first_sums,
                    |sum, lanes, word| step!(sum, lanes, word)
                );
                for slot in 0..Q {
                    let before = simd.and(dots[slot][strip], kept);
                    dots[slot][strip] = simd.add_ints(before, simd.widen_sums(sums[slot]));
                }
            }
        }
    }

    #[inline(always)]
    fn estimate_group<S: ByteDot, const Q: usize>(
        &self,
        simd: S,
        tile: &[Column],
        group: &[u32; Q],
        reaches: Reaches,
        dots: &mut [[S::Ints; STRIPS]; Q],
        out: &mut Estimates,
    ) {
        let (header, codes) = tile.split_first_chunk::<HEADER>().expect("a byte tile");
        self.multiply(simd, codes, group, dots);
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
        // A row is reached if d'^2 - (reach + e)^2 is negative; the errors have room for equality.
        // Signs are gathered by `or`, which takes no turn from the multiplications.
        let mut signs = [simd.splat_int(0); Q];
        macro_rules! note_sign {
            ($slot:expr, $strip:expr, $query:expr, $all_but_the_product:expr) => {
                let factor = simd.splat(-$query.double_step);
                let excess = simd.mul_add(product!($slot, $strip), factor, $all_but_the_product);
                signs[$slot] = simd.or(signs[$slot], as_ints(simd, excess));
            };
        }
        if let Some(rows) = reaches.rows {
            for slot in 0..Q {
                let query = self.headers[group[slot] as usize];
                let own_reach = simd.splat(reaches.queries[group[slot] as usize]);
                for strip in 0..STRIPS {
                    let longer = simd.max(own_reach, simd.load(window(rows, strip * LANES)));
                    let negated = simd.sub(simd.splat(-query.error), longer);
                    let factor =
                        simd.sub(simd.add(row!(ERRORS, strip), row!(ERRORS, strip)), negated);
                    let squares = simd.add(row!(OFFSETS, strip), simd.splat(query.square));
                    note_sign!(slot, strip, query, simd.mul_add(negated, factor, squares));
                }
            }
        } else {
            for slot in 0..Q {
                let query = self.headers[group[slot] as usize];
                let reach = reaches.queries[group[slot] as usize] + query.error;
                let own = simd.splat(query.square - reach * reach);
                let factor = simd.splat(-2.0 * reach);
                for strip in 0..STRIPS {
                    let squares = simd.add(row!(OFFSETS, strip), own);
                    note_sign!(
                        slot,
                        strip,
                        query,
                        simd.mul_add(row!(ERRORS, strip), factor, squares)
                    );
                }
            }
        }
        let mut all_signs = signs[0];
        for &more in &signs[1..] {
            all_signs = simd.or(all_signs, more);
        }
        let sign = simd.splat_int(1 << 31);
        if simd.is_zero(simd.and(all_signs, sign)) {
            return;
        }
        let mut wanted = 0;
        for (slot, &signs) in signs.iter().enumerate() {
            wanted |= u64::from(!simd.is_zero(simd.and(signs, sign))) << slot;
        }
        macro_rules! push {
            ($slot:expr) => {{
                let query = self.headers[group[$slot] as usize];
                let mut powers = [simd.splat(0.0); STRIPS];
                for (strip, power) in powers.iter_mut().enumerate() {
                    let error = row!(ERRORS, strip);
                    let square = simd.mul_add(error, error, row!(OFFSETS, strip));
                    let squares = simd.add(square, simd.splat(query.square));
                    let factor = simd.splat(-query.double_step);
                    let estimate = simd.mul_add(product!($slot, strip), factor, squares);
                    *power = simd.max(estimate, simd.splat(0.0));
                }
                out.push_if(simd, wanted >> $slot & 1 == 1, group[$slot], &powers);
            }};
        }
        if S::WIDE {
            // The dot products are in registers, which cannot be indexed.
            for slot in 0..Q {
                push!(slot);
            }
        } else {
            for slot in ones(wanted) {
                push!(slot);
            }
        }
    }
}

/// For each segment of a tile of queries' codes, the sums that cancel the bias of the `rows`.
fn first_sums(level: Level, codes: &[Column], rows: CodeFormat) -> Vec<Column> {
    let is_short = rows.has_short_sums();
    let of_segment = |segment: &[[u32; TILE]]| {
        bytemuck::cast(dispatch!(level, |_simd| sums_that_cancel(segment, rows.bias, is_short)))
    };
    cast_slice(codes).chunks(rows.segment(codes.len())).map(of_segment).collect()
}
