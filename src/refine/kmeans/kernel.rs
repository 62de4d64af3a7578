//! The nearest member of a packed, for 16 rows at a time.
//!
//! With `y` a row and `v` a member, the score `|v|^2 - 2 y.v` orders the members as the distance
//! does. It is estimated with a known error, and float64 decides among those too close to call.

use std::array::from_fn;

use super::Matrix;
use super::centroids::{Centroids, fast_square};
use super::packed::{BYTE_LIMIT, PackedCentroids, ROUNDER, block};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::metric::{EUCLIDEAN, reference};
use crate::rows::Float;
use crate::simd::{
    LANES, Lanes, Mask, Simd, as_floats, as_ints, dispatch, prefetch, transpose, window,
};

/// Past this many columns, sums of bytes could overflow.
pub const WIDEST: usize = 1 << 16;
/// A row with a greater squared length may have overflowed float32, so no estimate counts.
const LONGEST: f32 = 1e30;
const ZERO: Lanes = Lanes([0; LANES]);

/// A row's nearest member, with bounds on the distance to it and to any other member.
#[derive(Clone, Copy)]
pub struct Nearest {
    pub label: u32,
    pub upper: f64,
    pub lower: f64,
}

pub fn label<T: Float>(
    matrix: Matrix<T>,
    rows: &[u32],
    packed: &PackedCentroids,
    centroids: &Centroids,
) -> Vec<Nearest> {
    dispatch!(centroids.level, |simd| {
        match (block(simd), packed.bytes.is_some()) {
            (8, true) => Tile::<_, 8, true>::new(simd, packed).label(matrix, rows, centroids),
            (8, false) => Tile::<_, 8, false>::new(simd, packed).label(matrix, rows, centroids),
            _ => Tile::<_, 4, false>::new(simd, packed).label(matrix, rows, centroids),
        }
    })
}

/// Members that may be the nearest to some of the rows.
struct Contest {
    first_member: usize,
    /// A [`Mask`] of those rows for each member of a block.
    rows: u128,
}

struct Tile<'a, S, const BLOCK: usize, const BYTES: bool> {
    simd: S,
    packed: &'a PackedCentroids,
    /// The packed's origin, with zeros up to a whole vector.
    origin: Vec<f64>,
    /// The rows' offsets from the packed's origin, column by column.
    columns: Vec<Lanes>,
    /// The same, rounded to bytes, four columns at a time.
    bytes: Vec<Lanes>,
    /// For each block of members. Empty if computing a few again is quicker than storing all.
    scores: Vec<[Lanes; BLOCK]>,
    /// The least score in each block.
    least: Vec<Lanes>,
    contests: Vec<Contest>,
    /// The members that may be the nearest to one row.
    rivals: Vec<u32>,
}

impl<'a, S: Simd, const BLOCK: usize, const BYTES: bool> Tile<'a, S, BLOCK, BYTES> {
    #[inline(always)]
    fn new(simd: S, packed: &'a PackedCentroids) -> Self {
        let (width, blocks) = (packed.origin.len(), packed.squares.len() / BLOCK);
        let stores = blocks <= 40 || packed.cells.len() >= 12 * packed.squares.len();
        let mut origin = packed.origin.clone();
        origin.resize(width.next_multiple_of(LANES), 0.0);
        Self {
            simd,
            packed,
            origin,
            columns: vec![ZERO; width.next_multiple_of(4)],
            bytes: vec![ZERO; width.div_ceil(4)],
            scores: vec![[ZERO; BLOCK]; if stores { blocks } else { 0 }],
            least: vec![ZERO; blocks],
            contests: Vec::new(),
            rivals: Vec::new(),
        }
    }

    #[inline(always)]
    fn label<T: Float>(
        &mut self,
        matrix: Matrix<T>,
        rows: &[u32],
        centroids: &Centroids,
    ) -> Vec<Nearest> {
        let mut labeled = Vec::with_capacity(rows.len() + LANES);
        let mut next = sixteen(rows, 0);
        for start in (0..rows.len()).step_by(LANES) {
            pool::checkpoint();
            let own = std::mem::replace(&mut next, sixteen(rows, start + LANES));
            let squares = match matrix.width {
                ..=4 => self.load::<T, 4>(matrix, &own, &next),
                5..=8 => self.load::<T, 8>(matrix, &own, &next),
                _ => self.load::<T, LANES>(matrix, &own, &next),
            };
            let (estimates, doubtful) = self.estimate(squares);
            labeled.extend_from_slice(&estimates);
            for lane in ones(doubtful.into()) {
                self.list_rivals(lane, squares[lane]);
                decide(matrix.row(own[lane]), &self.rivals, centroids, &mut labeled[start + lane]);
            }
        }
        labeled.truncate(rows.len());
        labeled
    }

    /// The labeled, and the rows for which only the lower bound stands, and that only for the
    /// members outside the contests.
    #[inline(always)]
    fn estimate(&mut self, squares: [f32; LANES]) -> ([Nearest; LANES], Mask) {
        let (simd, PackedCentroids { unit, members, .. }) = (self.simd, self.packed);
        let lengths = squares.map(f32::sqrt);
        // Each float32 operation errs by at most half of EPSILON times (|y| + |v|)^2, and |v| <= 1.
        let relative = (self.columns.len() + 16) as f32 * f32::EPSILON;
        let mut errors: [f32; LANES] =
            from_fn(|lane| relative * (lengths[lane] + 1.0) * (lengths[lane] + 1.0));
        let mut factors = [-2.0; LANES];
        if let Some(bytes) = self.packed.bytes.as_ref().filter(|_| BYTES) {
            let (steps, lost) = self.round_to_bytes();
            for lane in 0..LANES {
                let of_product = lost[lane] + (lengths[lane] + lost[lane]) * bytes.error;
                errors[lane] += 2.05 * of_product;
                factors[lane] *= steps[lane] * bytes.step;
            }
        }
        let best = self.score_all(simd.load(&factors));
        let wild = !simd.at_most(simd.load(&squares), simd.splat(LONGEST));
        // Twice the error would do. More keeps the bounds of a clear winner apart.
        let cutoff = simd.mul_add(simd.load(&errors), simd.splat(2.2), best);
        let (winners, rest, tied) = self.contest(cutoff, simd.load(&factors));
        let best = simd.store(best);
        let uppers: [f32; LANES] =
            from_fn(|lane| (squares[lane] + best[lane] + errors[lane]).sqrt());
        let lowers: [f32; LANES] =
            from_fn(|lane| (squares[lane] + rest[lane] - errors[lane]).max(0.0).sqrt());
        let mut labeled = [Nearest { label: 0, upper: 0.0, lower: 0.0 }; LANES];
        for lane in 0..LANES {
            let (upper, lower) = (f64::from(uppers[lane]) * unit, f64::from(lowers[lane]) * unit);
            labeled[lane] = Nearest {
                label: members[(winners[lane] as usize).min(members.len() - 1)],
                upper,
                lower,
            };
        }
        ones(wild.into()).for_each(|lane| labeled[lane].lower = f64::INFINITY);
        (labeled, tied | wild)
    }

    /// Fills `columns`, `N` at a time, and returns the rows' squared lengths.
    #[inline(always)]
    fn load<T: Float, const N: usize>(
        &mut self,
        matrix: Matrix<T>,
        rows: &[usize; LANES],
        next: &[usize; LANES],
    ) -> [f32; LANES] {
        let (simd, width, scale) = (self.simd, matrix.width, self.packed.unit.recip());
        for start in (0..width).step_by(N) {
            let (mut square, origin) = ([simd.splat_int(0); LANES], *window(&self.origin, start));
            for lane in 0..LANES {
                prefetch(&matrix.values[next[lane] * width + start..][..1]);
                // What lies past the end of a row goes to columns that are dropped.
                let rest = &matrix.values[rows[lane] * width + start..];
                let values = rest.first_chunk::<N>().copied().unwrap_or_else(|| padded(rest));
                let mut offsets = [0.0; LANES];
                for at in 0..N {
                    offsets[at] = ((values[at].into() - origin[at]) * scale) as f32;
                }
                square[lane] = as_ints(simd, simd.load(&offsets));
            }
            let (turned, columns) = (transpose(simd, square), &mut self.columns[start..width]);
            for (at, &offsets) in turned[..N].iter().enumerate() {
                if let Some(column) = columns.get_mut(at) {
                    column.0 = simd.store_ints(offsets);
                }
            }
        }
        let mut squares = simd.splat(0.0);
        for column in &self.columns[..width] {
            squares = simd.mul_add(simd.load(column.floats()), simd.load(column.floats()), squares);
        }
        simd.store(squares)
    }

    /// Fills `bytes`. Returns, for each row, the length that a 1 stands for and the length lost.
    #[inline(always)]
    fn round_to_bytes(&mut self) -> ([f32; LANES], [f32; LANES]) {
        let (simd, mut largest) = (self.simd, self.simd.splat(f32::EPSILON));
        for column in &self.columns {
            largest = simd.max(largest, simd.abs(simd.load(column.floats())));
        }
        let steps = simd.mul(largest, simd.splat(BYTE_LIMIT.recip()));
        let scales = simd.load(&simd.store(steps).map(f32::recip));
        let (rounder, mut lost) = (simd.splat(ROUNDER + S::ROW_BIAS as f32), simd.splat(0.0));
        for (word, columns) in self.bytes.iter_mut().zip(self.columns.as_chunks::<4>().0) {
            let mut words = [0; LANES];
            for (byte, column) in columns.iter().enumerate() {
                let values = simd.load(column.floats());
                let rounded = simd.mul_add(values, scales, rounder);
                let loss = simd.mul_add(simd.sub(rounder, rounded), steps, values);
                lost = simd.mul_add(loss, loss, lost);
                for (word, rounded) in words.iter_mut().zip(simd.store(rounded)) {
                    *word |= (rounded.to_bits() & 0xff) << (8 * byte);
                }
            }
            word.0 = words;
        }
        (simd.store(steps), simd.store(lost).map(f32::sqrt))
    }

    /// The scores of a block of members.
    #[inline(always)]
    fn score(&self, block: usize, factors: S::Floats) -> [S::Floats; BLOCK] {
        let (simd, packed) = (self.simd, self.packed);
        let steps = if BYTES { &self.bytes[..] } else { &self.columns[..packed.origin.len()] };
        let cells = &packed.cells.as_chunks::<BLOCK>().0[block * steps.len()..][..steps.len()];
        let mut sums = [simd.splat_int(0); BLOCK];
        if let Some(bytes) = packed.bytes.as_ref().filter(|_| BYTES) {
            for (sum, &offset) in sums.iter_mut().zip(&bytes.offsets.as_chunks::<BLOCK>().0[block])
            {
                *sum = simd.splat_int(offset);
            }
        }
        for (step, cells) in steps.iter().zip(cells) {
            let rows = simd.load_ints(&step.0);
            for (sum, &cell) in sums.iter_mut().zip(cells) {
                *sum = if BYTES {
                    simd.dot_bytes(*sum, rows, simd.splat_int(cell))
                } else {
                    let (rows, cell) = (as_floats(simd, rows), simd.splat(f32::from_bits(cell)));
                    as_ints(simd, simd.mul_add(rows, cell, as_floats(simd, *sum)))
                };
            }
        }
        let (mut scores, squares) =
            ([factors; BLOCK], &packed.squares.as_chunks::<BLOCK>().0[block]);
        for at in 0..BLOCK {
            let sum = if BYTES { simd.to_floats(sums[at]) } else { as_floats(simd, sums[at]) };
            scores[at] = simd.mul_add(sum, factors, simd.splat(squares[at]));
        }
        scores
    }

    /// Fills `scores` and `least`, and returns each row's least score.
    #[inline(always)]
    fn score_all(&mut self, factors: S::Floats) -> S::Floats {
        let (simd, mut best) = (self.simd, self.simd.splat(f32::MAX));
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

    /// Lists the members that score at most `cutoff`. Returns one such member for each row, the
    /// least of the other scores, and the rows that have more than one.
    #[inline(always)]
    fn contest(
        &mut self,
        cutoff: S::Floats,
        factors: S::Floats,
    ) -> ([u32; LANES], [f32; LANES], Mask) {
        let simd = self.simd;
        let (mut winners, mut rest) = (simd.splat_int(0), simd.splat(f32::MAX));
        let (mut seen, mut tied) = (0, 0);
        self.contests.clear();
        for (start, least) in (0..).step_by(64).zip(self.least.chunks(64)) {
            let mut contested = 0;
            for (at, least) in least.iter().enumerate() {
                let least = simd.load(least.floats());
                let any = simd.at_most(least, cutoff) != 0;
                contested |= u64::from(any) << at;
                rest = min_except(simd, Mask::from(any).wrapping_neg(), rest, least);
            }
            for block in ones(contested).map(|at| start + at) {
                let scores = match self.scores.get(block) {
                    Some(stored) => from_fn(
                        #[inline(always)]
                        |at| simd.load(stored[at].floats()),
                    ),
                    None => self.score(block, factors),
                };
                let mut contest = Contest { first_member: block * BLOCK, rows: 0 };
                for (at, score) in scores.into_iter().enumerate() {
                    let rows = simd.at_most(score, cutoff);
                    winners =
                        simd.select(rows, simd.splat_int((block * BLOCK + at) as u32), winners);
                    rest = min_except(simd, rows, rest, score);
                    (tied, seen) = (tied | seen & rows, seen | rows);
                    contest.rows |= u128::from(rows) << (LANES * at);
                }
                self.contests.push(contest);
            }
        }
        (simd.store_ints(winners), simd.store(rest), tied)
    }

    #[inline(always)]
    fn list_rivals(&mut self, lane: usize, square: f32) {
        self.rivals.clear();
        if square > LONGEST {
            return self.rivals.extend_from_slice(&self.packed.members);
        }
        let own = (u128::MAX / u128::from(Mask::MAX)) << lane;
        for contests in self.contests.chunks(64) {
            let entered =
                contests.iter().rev().fold(0, |all, c| all << 1 | u64::from(c.rows & own != 0));
            for contest in ones(entered).map(|at| &contests[at]) {
                let mut members = contest.rows & own;
                while members != 0 {
                    let at = contest.first_member + members.trailing_zeros() as usize / LANES;
                    self.rivals.push(self.packed.members[at]);
                    members &= members - 1;
                }
            }
        }
    }
}

/// The rows from `start` on. The last one stands in for any that are past the end.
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

/// The lesser of each pair of lanes, but `kept` in the lanes of `mask`.
#[inline(always)]
fn min_except<S: Simd>(simd: S, mask: Mask, kept: S::Floats, other: S::Floats) -> S::Floats {
    as_floats(simd, simd.select(mask, as_ints(simd, kept), as_ints(simd, simd.min(kept, other))))
}

/// Decides among `rivals`, which are ascending.
#[inline(always)]
fn decide<T: Float>(row: &[T], rivals: &[u32], centroids: &Centroids, nearest: &mut Nearest) {
    let rounding = centroids.rounding();
    // Squares are ordered as their bits are, which compare without a branch.
    let (mut best, mut second) = (u64::MAX, f64::MAX.to_bits());
    for &rival in rivals {
        let square = fast_square(row, centroids.of(rival)).to_bits();
        nearest.label = if square < best { rival } else { nearest.label };
        (best, second) = (best.min(square), second.min(best.max(square)));
    }
    let [best, second] = [best, second].map(f64::from_bits);
    nearest.upper = rounding.up(best.sqrt());
    nearest.lower = nearest.lower.min(rounding.down(second.sqrt()));
    if rounding.down(second.sqrt()) <= nearest.upper {
        let distance =
            |&rival: &u32| (reference::dense(EUCLIDEAN.formula, row, centroids.of(rival)), rival);
        let best = rivals.iter().map(distance).min_by(|a, b| a.0.total_cmp(&b.0));
        *nearest = Nearest {
            label: best.map_or(0, |near| near.1),
            upper: rounding.up(nearest.upper),
            lower: 0.0,
        };
    }
}
