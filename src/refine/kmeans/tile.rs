//! The nearest member of a panel, for 16 rows at a time.
//!
//! With `y` a row and `v` a member, the score `|v|^2 - 2 y.v` orders the members as the distance
//! does. It is estimated with a known error, and float64 decides among those too close to call.

use std::array::from_fn;

use super::Table;
use super::centroids::{Centroids, fast_square};
use super::panel::{BYTE_LIMIT, Panel, ROUNDER};
use crate::metric::{Metric, reference};
use crate::pool;
use crate::row_set::ones;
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
pub struct Verdict {
    pub label: u32,
    pub upper: f64,
    pub lower: f64,
}

pub fn judge<T: Float>(
    table: Table<T>,
    rows: &[u32],
    panel: &Panel,
    centroids: &Centroids,
) -> Vec<Verdict> {
    let mut verdicts = Vec::with_capacity(rows.len() + LANES);
    dispatch!(centroids.level, |simd| {
        let mut tile = Tile::new(simd, panel, table.width);
        for start in (0..rows.len()).step_by(LANES) {
            pool::checkpoint();
            let own: [&[T]; LANES] =
                from_fn(|lane| table.row(rows[(start + lane).min(rows.len() - 1)] as usize));
            for &row in rows.iter().skip(start + LANES).take(LANES) {
                prefetch(table.row(row as usize));
            }
            let (estimates, doubtful) = tile.estimate(&own);
            verdicts.extend_from_slice(&estimates);
            for lane in ones(doubtful.into()) {
                tile.settle(lane, own[lane], centroids, &mut verdicts[start + lane]);
            }
        }
    });
    verdicts.truncate(rows.len());
    verdicts
}

struct Tile<'a, S> {
    simd: S,
    panel: &'a Panel,
    /// The rows' offsets from the panel's origin, column by column.
    columns: Vec<Lanes>,
    /// The same, rounded to bytes, four columns at a time.
    bytes: Vec<Lanes>,
    /// For each member.
    scores: Vec<Lanes>,
    /// The least score in each block of members.
    least: Vec<Lanes>,
    /// The first `contenders` are the members that may be the nearest, each with the rows.
    contests: Vec<(u32, Mask)>,
    contenders: usize,
    /// The contenders for one row.
    rivals: Vec<u32>,
}

impl<'a, S: Simd> Tile<'a, S> {
    #[inline(always)]
    fn new(simd: S, panel: &'a Panel, width: usize) -> Self {
        let padded = panel.squares.len();
        Self {
            simd,
            panel,
            columns: vec![ZERO; width.next_multiple_of(4)],
            bytes: vec![ZERO; width.div_ceil(4)],
            scores: vec![ZERO; padded],
            least: vec![ZERO; padded / super::panel::block(simd)],
            contests: vec![(0, 0); padded],
            contenders: 0,
            rivals: vec![0; padded],
        }
    }

    /// The verdicts, and the rows for which only the lower bound stands, and that only for the
    /// members that are not contenders.
    #[inline(always)]
    fn estimate<T: Float>(&mut self, rows: &[&[T]; LANES]) -> ([Verdict; LANES], Mask) {
        let (simd, unit) = (self.simd, self.panel.unit);
        let squares = self.load(rows);
        let lengths = squares.map(f32::sqrt);
        // Each float32 operation errs by at most half of EPSILON times (|y| + |v|)^2, and |v| <= 1.
        let relative = (rows[0].len() + 16) as f32 * f32::EPSILON;
        let mut errors: [f32; LANES] =
            from_fn(|lane| relative * (lengths[lane] + 1.0) * (lengths[lane] + 1.0));
        let mut factors = [-2.0; LANES];
        if let Some(bytes) = &self.panel.bytes {
            let (steps, lost) = self.round_to_bytes();
            for lane in 0..LANES {
                let of_product = lost[lane] + (lengths[lane] + lost[lane]) * bytes.error;
                errors[lane] += 2.05 * of_product;
                factors[lane] *= steps[lane] * bytes.step;
            }
        }
        let best = match (S::WIDE, self.panel.bytes.is_some()) {
            (true, true) => self.score::<8, true>(simd.load(&factors)),
            (true, false) => self.score::<8, false>(simd.load(&factors)),
            (false, _) => self.score::<4, false>(simd.load(&factors)),
        };
        let wild = !simd.at_most(simd.load(&squares), simd.splat(LONGEST));
        let cutoff = simd.mul_add(simd.load(&errors), simd.splat(2.0), best);
        let (winners, rest, tied) = self.contest(cutoff);
        let best = simd.store(best);
        let uppers: [f32; LANES] =
            from_fn(|lane| (squares[lane] + best[lane] + errors[lane]).sqrt());
        let lowers: [f32; LANES] =
            from_fn(|lane| (squares[lane] + rest[lane] - errors[lane]).max(0.0).sqrt());
        let mut verdicts = [Verdict { label: 0, upper: 0.0, lower: 0.0 }; LANES];
        for lane in 0..LANES {
            let (upper, lower) = (f64::from(uppers[lane]) * unit, f64::from(lowers[lane]) * unit);
            verdicts[lane] = Verdict { label: winners[lane], upper, lower };
        }
        if wild != 0 {
            self.contenders = self.panel.members.len();
            for (contest, &member) in self.contests.iter_mut().zip(&self.panel.members) {
                *contest = (member, Mask::MAX);
            }
            ones(wild.into()).for_each(|lane| verdicts[lane].lower = f64::INFINITY);
        }
        (verdicts, tied | wild)
    }

    /// Fills `columns`, and returns the rows' squared lengths.
    #[inline(always)]
    fn load<T: Float>(&mut self, rows: &[&[T]; LANES]) -> [f32; LANES] {
        let (simd, origin, scale) = (self.simd, &self.panel.origin[..], self.panel.unit.recip());
        let width = origin.len();
        if width >= LANES {
            // The last square overlaps the one before it.
            for start in (0..width).step_by(LANES).map(|start| start.min(width - LANES)) {
                let (mut square, origin) = ([simd.splat_int(0); LANES], window(origin, start));
                for (offsets, row) in square.iter_mut().zip(rows) {
                    let (row, mut cells) = (window(row, start), [0.0; LANES]);
                    for at in 0..LANES {
                        cells[at] = ((row[at].into() - origin[at]) * scale) as f32;
                    }
                    *offsets = as_ints(simd, simd.load(&cells));
                }
                let columns = &mut self.columns[start..start + LANES];
                for (column, offsets) in columns.iter_mut().zip(transpose(simd, square)) {
                    column.0 = simd.store_ints(offsets);
                }
            }
        } else {
            for (at, (column, origin)) in self.columns.iter_mut().zip(origin).enumerate() {
                let mut values = [T::zeroed(); LANES];
                for lane in 0..LANES {
                    values[lane] = rows[lane][at];
                }
                for (cell, value) in column.0.iter_mut().zip(values) {
                    *cell = (((value.into() - origin) * scale) as f32).to_bits();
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
            let mut packed = [0; LANES];
            for (byte, column) in columns.iter().enumerate() {
                let values = simd.load(column.floats());
                let rounded = simd.mul_add(values, scales, rounder);
                let loss = simd.mul_add(simd.sub(rounder, rounded), steps, values);
                lost = simd.mul_add(loss, loss, lost);
                for (packed, rounded) in packed.iter_mut().zip(simd.store(rounded)) {
                    *packed |= (rounded.to_bits() & 0xff) << (8 * byte);
                }
            }
            word.0 = packed;
        }
        (simd.store(steps), simd.store(lost).map(f32::sqrt))
    }

    /// Fills `scores` and `least`, and returns each row's least score.
    #[inline(always)]
    fn score<const BLOCK: usize, const BYTES: bool>(&mut self, factors: S::Floats) -> S::Floats {
        let (simd, panel) = (self.simd, self.panel);
        let steps = if BYTES { &self.bytes[..] } else { &self.columns[..panel.origin.len()] };
        let offsets =
            panel.bytes.as_ref().map_or(&[][..], |bytes| bytes.offsets.as_chunks::<BLOCK>().0);
        let cells = panel.cells.as_chunks::<BLOCK>().0.chunks_exact(steps.len());
        let blocks = cells.zip(panel.squares.as_chunks::<BLOCK>().0).enumerate();
        let outputs = self.scores.as_chunks_mut::<BLOCK>().0.iter_mut().zip(&mut self.least);
        let mut best = simd.splat(f32::MAX);
        for ((block, (cells, squares)), (scores, least)) in blocks.zip(outputs) {
            let mut sums = [simd.splat_int(0); BLOCK];
            if BYTES {
                for at in 0..BLOCK {
                    sums[at] = simd.splat_int(offsets[block][at]);
                }
            }
            for (step, cells) in steps.iter().zip(cells) {
                let rows = simd.load_ints(&step.0);
                for at in 0..BLOCK {
                    sums[at] = if BYTES {
                        simd.dot_bytes(sums[at], rows, simd.splat_int(cells[at]))
                    } else {
                        let (rows, sum) = (as_floats(simd, rows), as_floats(simd, sums[at]));
                        as_ints(
                            simd,
                            simd.mul_add(rows, simd.splat(f32::from_bits(cells[at])), sum),
                        )
                    };
                }
            }
            let mut lowest = simd.splat(f32::MAX);
            for at in 0..BLOCK {
                let sum = if BYTES { simd.to_floats(sums[at]) } else { as_floats(simd, sums[at]) };
                let score = simd.mul_add(sum, factors, simd.splat(squares[at]));
                scores[at] = Lanes::from_floats(simd.store(score));
                lowest = simd.min(lowest, score);
            }
            *least = Lanes::from_floats(simd.store(lowest));
            best = simd.min(best, lowest);
        }
        best
    }

    /// Lists the members that score at most `cutoff`. Returns one such member for each row, the
    /// least of the other scores, and the rows that have more than one.
    #[inline(always)]
    fn contest(&mut self, cutoff: S::Floats) -> ([u32; LANES], [f32; LANES], Mask) {
        let (simd, block) = (self.simd, super::panel::block(self.simd));
        let (mut winners, mut rest) = (simd.splat_int(0), simd.splat(f32::MAX));
        let (mut seen, mut tied, mut len) = (0, 0, 0);
        let blocks = self.scores.chunks(block).zip(self.panel.members.chunks(block));
        for (least, (scores, members)) in self.least.iter().zip(blocks) {
            let least = simd.load(least.floats());
            if simd.at_most(least, cutoff) == 0 {
                rest = simd.min(rest, least);
                continue;
            }
            for (score, &member) in scores.iter().zip(members) {
                let score = simd.load(score.floats());
                let rows = simd.at_most(score, cutoff);
                winners = simd.select(rows, simd.splat_int(member), winners);
                let lower = as_ints(simd, simd.min(rest, score));
                rest = as_floats(simd, simd.select(rows, as_ints(simd, rest), lower));
                (tied, seen) = (tied | seen & rows, seen | rows);
                self.contests[len] = (member, rows);
                len += usize::from(rows != 0);
            }
        }
        self.contenders = len;
        (simd.store_ints(winners), simd.store(rest), tied)
    }

    /// Decides among the contenders for one row.
    #[inline(always)]
    fn settle<T: Float>(
        &mut self,
        lane: usize,
        row: &[T],
        centroids: &Centroids,
        verdict: &mut Verdict,
    ) {
        let mut len = 0;
        for &(member, rows) in &self.contests[..self.contenders] {
            self.rivals[len] = member;
            len += usize::from(rows >> lane & 1);
        }
        let (rivals, rounding) = (&self.rivals[..len], centroids.rounding());
        let (mut best, mut second) = (f64::MAX, f64::MAX);
        for &rival in rivals {
            let square = fast_square(row, centroids.of(rival));
            verdict.label = if square < best { rival } else { verdict.label };
            (best, second) = (best.min(square), second.min(best.max(square)));
        }
        verdict.upper = rounding.up(best.sqrt());
        verdict.lower = verdict.lower.min(rounding.down(second.sqrt()));
        if rounding.down(second.sqrt()) <= verdict.upper {
            let distance = |&rival: &u32| {
                (reference::dense(Metric::Euclidean, row, centroids.of(rival)), rival)
            };
            let nearest = rivals.iter().map(distance).min_by(|a, b| a.0.total_cmp(&b.0));
            *verdict = Verdict {
                label: nearest.map_or(0, |near| near.1),
                upper: rounding.up(verdict.upper),
                lower: 0.0,
            };
        }
    }
}
