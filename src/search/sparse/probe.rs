//! One query's way through the index.

use super::index::{Index, ONE, Posting, RowSize, unit_vector};
use super::sparse;
use crate::rows::{Float, Sparse};
use crate::search::overlap::{Overlap, is_sufficient, weight};
use crate::search::{Collector, Hit, Task};
use crate::simd::prefetch;
use crate::with_floats;

/// A partial sum is of products of two fixed-point numbers, shifted down by 16 bits.
const SUM_OF_ONE: f64 = ONE * ONE / 65_536.0;
/// How many rows ahead of the one being checked are fetched.
const AHEAD: usize = 8;

pub struct Scratch {
    /// Each row's partial sum, on top of `floor`; one under it marks a checked row. Raising the
    /// floor past `ceiling` clears them all.
    sums: Vec<u32>,
    floor: u32,
    ceiling: u32,
    /// The query's weight for each term.
    weights: Vec<f64>,
    unit: Vec<(u32, Posting)>,
    suspects: Vec<u32>,
}

impl Scratch {
    pub fn new(index: &Index) -> Self {
        let (sums, weights) = (vec![0; index.sizes.len()], vec![0.0; index.term_count()]);
        Self { sums, floor: 0, ceiling: 0, weights, unit: Vec::new(), suspects: Vec::new() }
    }
}

pub struct Probe<'a> {
    index: &'a Index,
    scratch: &'a mut Scratch,
    query: usize,
    width: usize,
    size: RowSize,
    rounding: f64,
    /// The most that the unread postings add to any row's cosine.
    unread: f64,
}

impl<'a> Probe<'a> {
    pub fn new(index: &'a Index, queries: &Sparse, query: usize, scratch: &'a mut Scratch) -> Self {
        let (metric, span) = (index.metric, queries.span(query));
        let size = RowSize::of(metric, queries, query);
        scratch.unit.iter().for_each(|&(term, _)| scratch.weights[term as usize] = 0.0);
        let term_of = |entry: usize| index.vocabulary.term(queries.columns[entry]);
        unit_vector(metric, queries, query, size, term_of, &mut scratch.unit);
        with_floats!(&queries.values, |values| for entry in span.clone() {
            if let Some(term) = term_of(entry) {
                scratch.weights[term as usize] = weight(metric, values[entry].widen()) * size.scale;
            }
        });
        let rounding = (span.len() + index.longest_row + 16) as f64 * 4.0 * f64::EPSILON;
        Self { index, scratch, query, width: queries.width, size, rounding, unread: 0.0 }
    }

    /// The work, in postings, that a search with this cut would take.
    pub fn cost(mut self, radius: f64, cut: f64) -> usize {
        let overlap = self.overlap(radius);
        let read = self.add_up(overlap, cut);
        let checked =
            self.scratch.suspects.iter().filter(|&&row| self.may_reach(overlap, row)).count();
        let mean_length = self.index.terms.len() / self.index.sizes.len();
        read + 4 * self.scratch.suspects.len() + checked * (16 + mean_length * 3 / 4)
    }

    pub fn search(mut self, task: &Task, cut: f64, out: &mut dyn Collector) {
        let (rows, radii) = (sparse(task.space.rows), out.radii());
        let mut outer = self.overlap(out.reach(self.query));
        let inner = radii
            .filter(|_| is_sufficient(self.index.metric))
            .map(|r| (self.overlap(r.inner), r.inner >= 0.0));
        self.add_up(outer, cut);
        let mut suspects = std::mem::take(&mut self.scratch.suspects);
        if radii.is_some() {
            // Rows that drop out here keep their sums, which rule them out again below.
            crate::row_set::keep(&mut suspects, |row| self.may_reach(outer, row));
        } else if let Some(best) =
            (0..suspects.len()).max_by_key(|&at| self.scratch.sums[suspects[at] as usize])
        {
            suspects.swap(0, best);
        }
        for (at, &row) in suspects.iter().enumerate() {
            if let Some(&next) = suspects.get(at + AHEAD).filter(|_| radii.is_some()) {
                let span = rows.span(next as usize);
                prefetch(&self.index.terms[span.clone()]);
                with_floats!(&rows.values, |values| prefetch(&values[span]));
            }
            if self.may_reach(outer, row) {
                self.check(task, row, self.dot(rows, row), &mut outer, inner, out);
            }
            self.scratch.sums[row as usize] = self.scratch.floor - 1;
        }
        self.scratch.suspects = suspects;
        // A light row can be near without sharing a term. Then no posting was left unread.
        for &row in &self.index.lightest_first {
            if self.needed(outer, row).0 > 0.0 {
                break;
            }
            if self.scratch.sums[row as usize] < self.scratch.floor - 1 {
                self.check(task, row, 0.0, &mut outer, inner, out);
            }
        }
    }

    fn overlap(&self, radius: f64) -> Overlap {
        Overlap::new(self.index.metric, radius, self.width)
    }

    #[inline(always)]
    fn needed(&self, overlap: Overlap, row: u32) -> (f64, f64) {
        overlap.needed(self.size.mass + self.index.sizes[row as usize].mass, self.rounding)
    }

    /// Reads the postings down to the cut, and lists the rows whose sums may be enough.
    /// Returns how many it read.
    fn add_up(&mut self, overlap: Overlap, cut: f64) -> usize {
        let least = overlap.least_cosine(self.size.mass, self.index.masses, self.rounding);
        self.unread = least * cut;
        let Scratch { sums, floor, ceiling, unit, suspects, .. } = &mut *self.scratch;
        let room: u64 = unit.iter().map(|(_, own)| u64::from(own.weight) + 1).sum::<u64>() + 4;
        if u64::from(*ceiling) + room + (1 << 17) > u64::from(u32::MAX) {
            sums.fill(0);
            *ceiling = 0;
        }
        (*floor, *ceiling) =
            (*ceiling + 2, ceiling.saturating_add(room.min(u32::MAX.into()) as u32));
        let (floor, enough) =
            (*floor, *floor + (((least - self.unread) * SUM_OF_ONE) as u32).max(1));
        let (sums, mut read) = (&mut sums[..], 0);
        suspects.clear();
        for &(term, own) in unit.iter() {
            let shortest = (self.unread * ONE * ONE / f64::from(own.tail)).min(65_535.0) as u16;
            for posting in self.index.postings(term) {
                if posting.tail <= shortest {
                    break;
                }
                let sum = &mut sums[posting.row as usize];
                let before = floor.max(*sum);
                *sum = before.saturating_add(
                    ((u32::from(posting.weight) * u32::from(own.weight)) >> 16) + 1,
                );
                if enough.wrapping_sub(before).wrapping_sub(1) < *sum - before {
                    suspects.push(posting.row);
                }
                read += 1;
            }
        }
        read
    }

    #[inline(always)]
    fn may_reach(&self, overlap: Overlap, row: u32) -> bool {
        let sum = self.scratch.sums[row as usize] - self.scratch.floor;
        let cosine = f64::from(sum) * (1.0 / SUM_OF_ONE) + self.unread + 1e-6;
        let lengths = (self.size.mass * self.index.sizes[row as usize].mass).sqrt();
        cosine * lengths + 1e-150 >= self.needed(overlap, row).0
    }

    fn dot(&self, rows: &Sparse, row: u32) -> f64 {
        let (span, metric, weights) =
            (rows.span(row as usize), self.index.metric, &self.scratch.weights);
        let product = |term: &u32, value: f64| weights[*term as usize] * weight(metric, value);
        with_floats!(&rows.values, |values| {
            let (terms, values) =
                (self.index.terms[span.clone()].as_chunks::<2>(), values[span].as_chunks::<2>());
            let mut sums =
                [terms.1.iter().zip(values.1).map(|(t, v)| product(t, v.widen())).sum(), 0.0];
            for (terms, values) in terms.0.iter().zip(values.0) {
                sums[0] += product(&terms[0], values[0].widen());
                sums[1] += product(&terms[1], values[1].widen());
            }
            (sums[0] + sums[1]) * self.index.sizes[row as usize].scale
        })
    }

    /// `inner` is given if a dot product can prove a hit, with whether any row can be inside it.
    #[inline]
    fn check(
        &self,
        task: &Task,
        row: u32,
        dot: f64,
        outer: &mut Overlap,
        inner: Option<(Overlap, bool)>,
        out: &mut dyn Collector,
    ) {
        let (too_small, enough) = self.needed(*outer, row);
        if dot < too_small {
            return;
        }
        if let Some((inner, is_open)) = inner.filter(|_| dot > enough) {
            let (too_small, enough) = self.needed(inner, row);
            if !is_open || dot < too_small || dot > enough {
                return out.accept(self.query, &[Hit::new(row, is_open && dot > enough)]);
            }
        }
        task.measure(self.query, row, out);
        *outer = self.overlap(out.reach(self.query));
    }
}
