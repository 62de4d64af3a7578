//! The nearest of some packed centroids, for 16 rows at a time.
//!
//! The plain algorithm: with `y` a row and `v` a member, the *score* `|v|^2 - 2 y.v` orders the
//! members as the distance does, so the member with the least score is the nearest.
//!
//! The tricks:
//! - Scores are estimated in float32, or from bytes, with a known error. The members that score
//!   within twice that error of the least are a row's *candidates*. Most rows have one. Among more,
//!   float64 decides, and then the reference.
//! - A lane is a row, and a block of members is scored at once, so no step reduces across lanes.
//! - The first pass keeps the least score of each block. The second, which finds the candidates and
//!   the least of the other scores, opens only the blocks that hold a candidate.

use std::array::from_fn;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::Matrix;
use super::centroids::Centroids;
use super::packed::{LARGEST_CODE, PackedCentroids, block};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::metric::{EUCLIDEAN, reference};
use crate::refine::matrix::fast_square;
use crate::refine::sketch::WIDEST;
use crate::rows::Float;
use crate::simd::{
    ByteDot, LANES, Lanes, Mask, Simd, as_floats, as_ints, dispatch_dot, lanes_under,
    quantization_steps, quantize,
};

/// A row with a greater squared length may have overflowed float32, so no estimate counts.
const LONGEST: f32 = 1e30;

/// A row's nearest member, with bounds on the distance to it and to any other member.
#[derive(Clone, Copy)]
pub struct Nearest {
    pub label: u32,
    pub upper: f64,
    pub lower: f64,
}

impl Nearest {
    /// For [`decide`] to fill.
    pub const UNKNOWN: Self = Self { label: 0, upper: 0.0, lower: f64::INFINITY };
}

pub fn nearest<T: Float>(
    matrix: Matrix<T>,
    rows: &[u32],
    packed: &PackedCentroids,
    centroids: &Centroids,
) -> Vec<Nearest> {
    debug_assert!(matrix.width <= WIDEST && packed.members.is_sorted());
    dispatch_dot!(centroids.level, |simd| {
        match (block(simd), packed.quantization.is_some()) {
            (8, true) => {
                Kernel::<_, 8, true>::new(simd, packed, matrix.width).run(matrix, rows, centroids)
            }
            (8, false) => {
                Kernel::<_, 8, false>::new(simd, packed, matrix.width).run(matrix, rows, centroids)
            }
            _ => {
                Kernel::<_, 4, false>::new(simd, packed, matrix.width).run(matrix, rows, centroids)
            }
        }
    })
}

/// A block of members that holds a candidate of some row.
struct OpenBlock {
    first_member: usize,
    /// For each member, the [`Mask`] of the rows whose candidate it is.
    rows: u128,
}

/// What the second pass finds for each row.
struct Ranking {
    /// One of its candidates, by its position among the members.
    candidates: [u32; LANES],
    /// The least score of a member that is no candidate.
    other_scores: [f32; LANES],
    /// The rows that have more than one candidate.
    tied: Mask,
}

struct Kernel<'a, S, const BLOCK: usize, const BYTES: bool> {
    simd: S,
    packed: &'a PackedCentroids,
    /// The current rows in the members' frame, column by column.
    columns: Vec<Lanes>,
    /// The same, quantized, four columns at a time.
    words: Vec<Lanes>,
    /// For each block of members. Empty if computing a few again is quicker than storing all.
    scores: Vec<[Lanes; BLOCK]>,
    /// The least score in each block.
    least: Vec<Lanes>,
    open_blocks: Vec<OpenBlock>,
    /// Those of one row.
    candidates: Vec<u32>,
}

impl<'a, S: ByteDot, const BLOCK: usize, const BYTES: bool> Kernel<'a, S, BLOCK, BYTES> {
    #[inline(always)]
    fn new(simd: S, packed: &'a PackedCentroids, width: usize) -> Self {
        let blocks = packed.squares.len() / BLOCK;
        let stores_scores = blocks <= 40 || packed.cells.len() >= 12 * packed.squares.len();
        Self {
            simd,
            packed,
            columns: vec![Lanes::zeroed(); width],
            words: vec![Lanes::zeroed(); width.div_ceil(4)],
            scores: vec![[Lanes::zeroed(); BLOCK]; if stores_scores { blocks } else { 0 }],
            least: vec![Lanes::zeroed(); blocks],
            open_blocks: Vec::new(),
            candidates: Vec::new(),
        }
    }

    #[inline(always)]
    fn run<T: Float>(
        &mut self,
        matrix: Matrix<T>,
        rows: &[u32],
        centroids: &Centroids,
    ) -> Vec<Nearest> {
        let mut found = Vec::with_capacity(rows.len() + LANES);
        for start in (0..rows.len()).step_by(LANES) {
            pool::checkpoint();
            let columns = cast_slice_mut(&mut self.columns);
            let squares = self.packed.frame.load(self.simd, matrix, rows, start, columns);
            let (estimates, unsure) = self.estimate(squares);
            found.extend_from_slice(&estimates);
            for lane in ones((unsure & lanes_under(rows.len() - start)).into()) {
                self.list_candidates(lane, squares[lane]);
                let row = matrix.row(rows[start + lane] as usize);
                decide(row, &self.candidates, centroids, &mut found[start + lane]);
            }
        }
        found.truncate(rows.len());
        found
    }

    /// Also returns the unsure rows. For those only the lower bound stands, and that only for the
    /// members that are not candidates.
    #[inline(always)]
    fn estimate(&mut self, squares: [f32; LANES]) -> ([Nearest; LANES], Mask) {
        let simd = self.simd;
        let PackedCentroids { frame, members, quantization, .. } = self.packed;
        let lengths = squares.map(f32::sqrt);
        // In units of 2^-24 (|y| + |v|)^2, with |v| <= 1: rounding the coordinates moves a squared
        // distance by 16, the three sums over the columns by their number, and the steps from those
        // sums to a bound by 7. EPSILON is two such units.
        let relative = (self.columns.len() + 16) as f32 * f32::EPSILON;
        let mut errors: [f32; LANES] =
            from_fn(|lane| relative * (lengths[lane] + 1.0) * (lengths[lane] + 1.0));
        let mut factors = [-2.0; LANES];
        if BYTES && let Some(members) = quantization {
            let columns = cast_slice(&self.columns);
            let steps = quantization_steps::<LANES>(columns, LARGEST_CODE);
            let words = cast_slice_mut(&mut self.words);
            let residuals = quantize(columns, &steps, S::ROW_BIAS, words).residuals;
            for lane in 0..LANES {
                // |y.v - y'.v'| <= |y - y'| |v| + |y'| |v - v'|. A score has twice that. The
                // hundredth more covers `lengths`, which err by under 2^-8 at the widest.
                let of_product =
                    residuals[lane] + (lengths[lane] + residuals[lane]) * members.residual;
                errors[lane] += 2.02 * of_product;
                factors[lane] *= steps[lane] * members.step;
            }
        }
        let best = self.score_all(simd.load(&factors));
        let overflowed = !simd.at_most(simd.load(&squares), simd.splat(LONGEST));
        // Twice the error would do. More keeps the bounds of a clear winner apart.
        let cutoff = simd.mul_add(simd.load(&errors), simd.splat(2.2), best);
        let Ranking { candidates, other_scores, tied } = self.rank(cutoff, simd.load(&factors));
        let best = simd.store(best);
        let uppers: [f32; LANES] =
            from_fn(|lane| (squares[lane] + best[lane] + errors[lane]).sqrt());
        let lowers: [f32; LANES] =
            from_fn(|lane| (squares[lane] + other_scores[lane] - errors[lane]).max(0.0).sqrt());
        let mut found = [Nearest { label: 0, upper: 0.0, lower: 0.0 }; LANES];
        for lane in 0..LANES {
            found[lane] = Nearest {
                label: members[(candidates[lane] as usize).min(members.len() - 1)],
                upper: f64::from(uppers[lane]) * frame.unit,
                lower: f64::from(lowers[lane]) * frame.unit,
            };
        }
        ones(overflowed.into()).for_each(|lane| found[lane].lower = f64::INFINITY);
        (found, tied | overflowed)
    }

    /// The scores of a block of members. `factors` turn each row's sums into `-2 y.v`.
    #[inline(always)]
    fn score(&self, block: usize, factors: S::Floats) -> [S::Floats; BLOCK] {
        let Self { simd, packed, .. } = *self;
        let columns = if BYTES { &self.words } else { &self.columns };
        let cells = &packed.cells.as_chunks::<BLOCK>().0[block * columns.len()..][..columns.len()];
        let mut sums = [simd.splat_int(0); BLOCK];
        if BYTES && let Some(members) = &packed.quantization {
            let first_sums = &members.first_sums.as_chunks::<BLOCK>().0[block];
            for (sum, &first) in sums.iter_mut().zip(first_sums) {
                *sum = simd.splat_int(first);
            }
        }
        for (column, cells) in columns.iter().zip(cells) {
            let rows = simd.load_ints(&column.0);
            for (sum, &cell) in sums.iter_mut().zip(cells) {
                *sum = if BYTES {
                    simd.dot_bytes(*sum, rows, simd.splat_int(cell))
                } else {
                    let cell = simd.splat(f32::from_bits(cell));
                    as_ints(simd, simd.mul_add(as_floats(simd, rows), cell, as_floats(simd, *sum)))
                };
            }
        }
        let squares = &packed.squares.as_chunks::<BLOCK>().0[block];
        let mut scores = [factors; BLOCK];
        for at in 0..BLOCK {
            let sum = if BYTES { simd.to_floats(sums[at]) } else { as_floats(simd, sums[at]) };
            scores[at] = simd.mul_add(sum, factors, simd.splat(squares[at]));
        }
        scores
    }

    /// The first pass. Fills `scores` and `least`, and returns each row's least score.
    #[inline(always)]
    fn score_all(&mut self, factors: S::Floats) -> S::Floats {
        let simd = self.simd;
        let mut best = simd.splat(f32::MAX);
        for block in 0..self.least.len() {
            let scores = self.score(block, factors);
            if let Some(stored) = self.scores.get_mut(block) {
                for (stored, score) in stored.iter_mut().zip(scores) {
                    *stored = Lanes::from_floats(simd.store(score));
                }
            }
            let mut least = scores[0];
            for &score in &scores[1..] {
                least = simd.min(least, score);
            }
            self.least[block] = Lanes::from_floats(simd.store(least));
            best = simd.min(best, least);
        }
        best
    }

    /// The second pass. The candidates are the members that score at most `cutoff`.
    #[inline(always)]
    fn rank(&mut self, cutoff: S::Floats, factors: S::Floats) -> Ranking {
        let simd = self.simd;
        let mut candidates = simd.splat_int(0);
        let mut others = simd.splat(f32::MAX);
        let mut seen = 0;
        let mut tied = 0;
        self.open_blocks.clear();
        for (start, least) in (0..).step_by(64).zip(self.least.chunks(64)) {
            let mut to_open = 0;
            for (at, least) in least.iter().enumerate() {
                let least = simd.load(least.floats());
                let any = simd.at_most(least, cutoff) != 0;
                to_open |= u64::from(any) << at;
                others = min_except(simd, Mask::from(any).wrapping_neg(), others, least);
            }
            for block in ones(to_open).map(|at| start + at) {
                let scores = match self.scores.get(block) {
                    Some(stored) => from_fn(
                        #[inline(always)]
                        |at| simd.load(stored[at].floats()),
                    ),
                    None => self.score(block, factors),
                };
                let mut open = OpenBlock { first_member: block * BLOCK, rows: 0 };
                for (at, score) in scores.into_iter().enumerate() {
                    let rows = simd.at_most(score, cutoff);
                    let member = simd.splat_int((block * BLOCK + at) as u32);
                    candidates = simd.select(rows, member, candidates);
                    others = min_except(simd, rows, others, score);
                    tied |= seen & rows;
                    seen |= rows;
                    open.rows |= u128::from(rows) << (LANES * at);
                }
                self.open_blocks.push(open);
            }
        }
        Ranking { candidates: simd.store_ints(candidates), other_scores: simd.store(others), tied }
    }

    #[inline(always)]
    fn list_candidates(&mut self, lane: usize, square: f32) {
        self.candidates.clear();
        if square > LONGEST {
            return self.candidates.extend_from_slice(&self.packed.members);
        }
        // The bit of this lane in each member's mask.
        let own = (u128::MAX / u128::from(Mask::MAX)) << lane;
        for blocks in self.open_blocks.chunks(64) {
            let with_candidates =
                blocks.iter().rev().fold(0, |all, open| all << 1 | u64::from(open.rows & own != 0));
            for open in ones(with_candidates).map(|at| &blocks[at]) {
                let mut members = open.rows & own;
                while members != 0 {
                    let at = open.first_member + members.trailing_zeros() as usize / LANES;
                    self.candidates.push(self.packed.members[at]);
                    members &= members - 1;
                }
            }
        }
    }
}

/// The lesser of each pair of lanes, but `kept` in the lanes of `mask`.
#[inline(always)]
fn min_except<S: Simd>(simd: S, mask: Mask, kept: S::Floats, other: S::Floats) -> S::Floats {
    as_floats(simd, simd.select(mask, as_ints(simd, kept), as_ints(simd, simd.min(kept, other))))
}

/// Decides among `candidates`, which are ascending.
#[inline(always)]
pub fn decide<T: Float>(
    row: &[T],
    candidates: &[u32],
    centroids: &Centroids,
    nearest: &mut Nearest,
) {
    let rounding = centroids.rounding();
    // Squares are ordered as their bits are, which compare without a branch.
    let mut best = u64::MAX;
    let mut second = f64::MAX.to_bits();
    for &candidate in candidates {
        let square = fast_square(row, centroids.of(candidate)).to_bits();
        nearest.label = if square < best { candidate } else { nearest.label };
        second = second.min(best.max(square));
        best = best.min(square);
    }
    let [best, second] = [best, second].map(f64::from_bits);
    nearest.upper = rounding.up(best.sqrt());
    nearest.lower = nearest.lower.min(rounding.down(second.sqrt()));
    if rounding.down(second.sqrt()) <= nearest.upper {
        let measure = |&at: &u32| (reference::dense(EUCLIDEAN.formula, row, centroids.of(at)), at);
        let by_reference = candidates.iter().map(measure).min_by(|a, b| a.0.total_cmp(&b.0));
        *nearest = Nearest {
            label: by_reference.map_or(0, |(_, label)| label),
            upper: rounding.up(nearest.upper),
            lower: 0.0,
        };
    }
}
