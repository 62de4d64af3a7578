//! One query's way through the index.

use super::index::{InvertedIndex, ONE, Posting, RowSize, unit_vector};
use super::sparse;
use crate::base::row_set::ones;
use crate::metric::OverlapRule;
use crate::rows::{Float, Sparse};
use crate::search::overlap::{Overlap, is_sufficient, weight};
use crate::search::{Collector, Hit, Task};
use crate::simd::{dispatch, prefetch};
use crate::with_floats;

/// A partial sum is of products of two fixed-point numbers, shifted down by this and rounded up.
const SHIFT: u32 = 17;
const SUM_OF_ONE: f64 = ONE * ONE / (1 << SHIFT) as f64;
/// Looking at one posting's row again costs as much as scanning the sums of this many rows.
const ROWS_PER_POSTING: usize = 24;
/// How many rows ahead of the one being checked are fetched.
const AHEAD: usize = 8;

pub struct Scratch {
    /// Each row's partial sum. They are all 0 between queries.
    sums: Vec<[u16; 32]>,
    /// The query's weight for each term.
    weights: Vec<f64>,
    unit: Vec<(u32, Posting)>,
    /// Rows with their partial sums.
    suspects: Vec<(u32, u16)>,
}

impl Scratch {
    pub fn new(index: &InvertedIndex) -> Self {
        let (sums, weights) =
            (vec![[0; 32]; index.sizes.len().div_ceil(32)], vec![0.0; index.term_count()]);
        Self { sums, weights, unit: Vec::new(), suspects: Vec::new() }
    }
}

pub struct Probe<'a> {
    index: &'a InvertedIndex,
    scratch: &'a mut Scratch,
    query: usize,
    width: usize,
    size: RowSize,
    rounding: f64,
    /// The most that the unread postings add to any row's cosine.
    unread: f64,
}

impl<'a> Probe<'a> {
    pub fn new(
        index: &'a InvertedIndex,
        queries: &Sparse,
        query: usize,
        scratch: &'a mut Scratch,
    ) -> Self {
        let (rule, span) = (index.rule, queries.span(query));
        let size = RowSize::of(rule, queries, query);
        scratch.unit.iter().for_each(|&(term, _)| scratch.weights[term as usize] = 0.0);
        let term_of = |entry: usize| index.vocabulary.term(queries.columns[entry]);
        unit_vector(rule, queries, query, size, term_of, &mut scratch.unit);
        with_floats!(&queries.values, |values| for entry in span.clone() {
            if let Some(term) = term_of(entry) {
                scratch.weights[term as usize] = weight(rule, values[entry].widen()) * size.scale;
            }
        });
        let rounding = (span.len() + index.longest_row + 16) as f64 * 4.0 * f64::EPSILON;
        Self { index, scratch, query, width: queries.width, size, rounding, unread: 0.0 }
    }

    /// The work, in postings, that a search with this cut would take.
    pub fn cost(mut self, radius: f64, cut: f64) -> usize {
        let overlap = self.overlap(radius);
        let read = self.add_up(overlap, cut);
        let checked = self
            .scratch
            .suspects
            .iter()
            .filter(|&&suspect| self.may_reach(overlap, suspect))
            .count();
        let mean_length = self.index.terms.len() / self.index.sizes.len();
        read + 8 * self.scratch.suspects.len() + checked * (40 + 2 * mean_length)
    }

    pub fn search(mut self, task: &Task, cut: f64, out: &mut dyn Collector) {
        let (rows, radii) = (sparse(task.space.rows), out.radii());
        let mut outer = self.overlap(out.reach(self.query));
        let inner = radii
            .filter(|_| is_sufficient(self.index.rule))
            .map(|r| (self.overlap(r.inner), r.inner >= 0.0));
        self.add_up(outer, cut);
        let mut suspects = std::mem::take(&mut self.scratch.suspects);
        // A light row can be near without sharing a term. Then every row that shares one is listed.
        let has_light_rows =
            self.index.lightest_first.first().is_some_and(|&row| self.needed(outer, row).0 <= 0.0);
        if radii.is_some() {
            crate::base::row_set::retain(&mut suspects, |suspect| self.may_reach(outer, suspect));
            suspects.iter().for_each(|&(row, _)| prefetch(&rows.starts[row as usize..][..1]));
            suspects.iter().take(AHEAD).for_each(|&(row, _)| self.fetch(rows, row));
        } else if let Some(best) = (0..suspects.len()).max_by_key(|&at| suspects[at].1) {
            suspects.swap(0, best);
        }
        for (at, &(row, sum)) in suspects.iter().enumerate() {
            if radii.is_some() || self.may_reach(outer, (row, sum)) {
                self.check(task, row, self.dot(rows, row), &mut outer, inner, out);
            }
            if let Some(&(next, _)) = suspects.get(at + AHEAD).filter(|_| radii.is_some()) {
                self.fetch(rows, next);
            }
        }
        if has_light_rows {
            self.mark(&suspects, 1);
            for &row in &self.index.lightest_first {
                if self.needed(outer, row).0 > 0.0 {
                    break;
                } else if self.scratch.sums.as_flattened()[row as usize] == 0 {
                    self.check(task, row, 0.0, &mut outer, inner, out);
                }
            }
            self.mark(&suspects, 0);
        }
        self.scratch.suspects = suspects;
    }

    fn mark(&mut self, suspects: &[(u32, u16)], mark: u16) {
        suspects
            .iter()
            .for_each(|&(row, _)| self.scratch.sums.as_flattened_mut()[row as usize] = mark);
    }

    #[inline(always)]
    fn fetch(&self, rows: &Sparse, row: u32) {
        let span = rows.span(row as usize);
        prefetch(&self.index.sizes[row as usize..][..1]);
        prefetch(&self.index.terms[span.clone()]);
        with_floats!(&rows.values, |values| prefetch(&values[span]));
    }

    fn overlap(&self, radius: f64) -> Overlap {
        Overlap::new(self.index.rule, radius, self.width)
    }

    #[inline(always)]
    fn needed(&self, overlap: Overlap, row: u32) -> (f64, f64) {
        overlap.needed(self.size.mass + self.mass(row), self.rounding)
    }

    /// Reads the postings down to the cut, and lists the rows whose sums may be enough.
    /// Returns how many it read.
    fn add_up(&mut self, overlap: Overlap, cut: f64) -> usize {
        let least = overlap.least_cosine(self.size.mass, self.index.masses, self.rounding);
        self.unread = least * cut;
        let Scratch { sums, unit, suspects, .. } = &mut *self.scratch;
        let enough = (((least - self.unread) * SUM_OF_ONE) as u16).max(1);
        let to_read = |&(term, own): &(u32, Posting)| {
            let shortest = (self.unread * ONE * ONE / f64::from(own.tail)).min(65_535.0) as u16;
            let postings = self.index.postings(term);
            // Steps that the hardware can prefetch, over what is about to be read anyway.
            let whole =
                postings.chunks_exact(64).take_while(|chunk| chunk[63].tail > shortest).count()
                    * 64;
            let last = &postings[whole..postings.len().min(whole + 64)];
            &postings[..whole + last.partition_point(|posting| posting.tail > shortest)]
        };
        unit.iter().for_each(|&(term, _)| {
            prefetch(self.index.postings(term).get(..32).unwrap_or_default())
        });
        let lists: Vec<&[Posting]> = unit.iter().map(to_read).collect();
        for (list, (_, own)) in lists.iter().zip(unit.iter()) {
            add_products(sums.as_flattened_mut(), list, own.weight);
        }
        let read: usize = lists.iter().map(|list| list.len()).sum();
        suspects.clear();
        if read * ROWS_PER_POSTING > self.index.sizes.len() {
            dispatch!(
                self.index.level,
                |_simd| for (first, chunk) in (0..).step_by(32).zip(sums) {
                    let mut reached = 0u32;
                    if chunk.iter().fold(false, |any, &sum| any | (sum >= enough)) {
                        chunk
                            .iter()
                            .enumerate()
                            .for_each(|(at, &sum)| reached |= u32::from(sum >= enough) << at);
                        suspects
                            .extend(ones(reached.into()).map(|at| (first + at as u32, chunk[at])));
                    }
                    *chunk = [0; 32];
                }
            );
        } else {
            for posting in lists.into_iter().flatten() {
                let sum = std::mem::take(&mut sums.as_flattened_mut()[posting.row as usize]);
                if sum >= enough {
                    suspects.push((posting.row, sum));
                }
            }
        }
        read
    }

    #[inline(always)]
    fn may_reach(&self, overlap: Overlap, (row, sum): (u32, u16)) -> bool {
        let cosine = f64::from(sum) * (1.0 / SUM_OF_ONE) + self.unread + 1e-6;
        let lengths = (self.size.mass * self.mass(row)).sqrt();
        cosine * lengths + 1e-150 >= self.needed(overlap, row).0
    }

    /// Under cosine this saves a cache miss.
    #[inline(always)]
    fn mass(&self, row: u32) -> f64 {
        if self.index.rule == OverlapRule::Cosine {
            1.0
        } else {
            self.index.sizes[row as usize].mass
        }
    }

    fn dot(&self, rows: &Sparse, row: u32) -> f64 {
        #[inline(always)]
        fn sum<T: Float>(rule: OverlapRule, weights: &[f64], terms: &[u32], values: &[T]) -> f64 {
            let product =
                |at: usize| weights[terms[at] as usize] * weight(rule, values[at].widen());
            let (len, mut sums) = (terms.len().min(values.len()), [0.0; 2]);
            for pair in 0..len / 2 {
                sums = [sums[0] + product(2 * pair), sums[1] + product(2 * pair + 1)];
            }
            sums[0] + sums[1] + if len % 2 == 1 { product(len - 1) } else { 0.0 }
        }
        let (span, weights) = (rows.span(row as usize), &self.scratch.weights);
        let terms = &self.index.terms[span.clone()];
        let dot = with_floats!(&rows.values, |values| match self.index.rule {
            OverlapRule::Cosine | OverlapRule::Euclidean =>
                sum(OverlapRule::Cosine, weights, terms, &values[span]),
            other => sum(other, weights, terms, &values[span]),
        });
        dot * self.index.sizes[row as usize].scale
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

#[inline(never)]
fn add_products(sums: &mut [u16], postings: &[Posting], weight: u16) {
    for posting in postings {
        let product = (u32::from(posting.weight) * u32::from(weight)) >> SHIFT;
        let sum = &mut sums[posting.row as usize];
        *sum = sum.saturating_add(product as u16 + 1);
    }
}
