//! One query's way through the index.
//!
//! The plain algorithm adds up, for every row, the products in the terms that it shares with the
//! query, and reports the rows whose sums are enough. This one reads the postings only down to a
//! level, so that the sums are partial, and takes the full dot product of each row whose sum plus
//! the level is enough.
//!
//! The level follows from the query's reach. If that can shrink, the postings are read in stages,
//! and the most promising rows of each stage are reported first, so that it does.

use super::index::{Entry, InvertedIndex, ONE, Posting, RowSize, add_tails, unit_vector};
use super::sparse;
use super::sums::{PartialSums, SUM_OF_ONE, Suspect, least_sum};
use crate::base::row_set::{RowMarks, retain};
use crate::metric::OverlapRule;
use crate::rows::{Float, Sparse};
use crate::search::overlap::{Overlap, is_sufficient, weight};
use crate::search::{Collector, Hit, Task};
use crate::simd::prefetch;
use crate::with_floats;

/// How many rows ahead of the one being checked are fetched.
const AHEAD: usize = 8;
/// The first stage reads only the postings of rows that could be nearly equal to the query.
const FIRST_LEVEL: f64 = 0.75;
/// Each stage's level, as a share of the one before.
const NEXT_LEVEL: f64 = 0.5;
/// A stage at a lower level than this would read nearly all that is left.
const LOWEST_LEVEL: f64 = 0.04;
/// A row is promising if it would be in reach with this share of what is unread.
const LIKELY_SHARE: f64 = 0.1;
/// The rows that are checked before the reach is looked at again. Each later batch is twice as long.
const FIRST_BATCH: usize = 16;
/// Finding where to stop in a term's postings costs as much as reading this many.
const POSTINGS_PER_SEARCH: usize = 24;
/// So many postings for each term of a query cost less to read at once than in stages.
const FEW_POSTINGS: usize = 256;

pub struct Scratch {
    sums: PartialSums,
    /// The query's weight for each term.
    weights: Vec<f64>,
    unit: Vec<Entry>,
    suspects: Vec<Suspect>,
    dots: Vec<(u32, f64)>,
    /// The rows that have been checked for this query.
    checked: RowMarks,
}

impl Scratch {
    pub fn new(index: &InvertedIndex) -> Self {
        Self {
            sums: PartialSums::new(index.sizes.len(), index.level),
            weights: vec![0.0; index.term_count()],
            unit: Vec::new(),
            suspects: Vec::new(),
            dots: Vec::new(),
            checked: RowMarks::empty(index.sizes.len()),
        }
    }
}

pub struct Probe<'a> {
    index: &'a InvertedIndex,
    scratch: &'a mut Scratch,
    query: usize,
    width: usize,
    size: RowSize,
    /// The most by which a sum over two rows' entries can be off, as a share of their masses.
    rounding: f64,
    /// For each of the query's terms, the postings that have been read.
    read: Vec<&'a [Posting]>,
    /// The most that the other postings add to any row's cosine.
    unread: f64,
}

impl<'a> Probe<'a> {
    pub fn new(
        index: &'a InvertedIndex,
        queries: &Sparse,
        query: usize,
        scratch: &'a mut Scratch,
    ) -> Self {
        let span = queries.span(query);
        let size = RowSize::of(index.rule, queries, query, &index.heavy_columns);
        scratch.unit.iter().for_each(|entry| scratch.weights[entry.term as usize] = 0.0);
        scratch.checked.clear();
        let term_of = |entry: usize| index.vocabulary.term(queries.columns[entry]);
        unit_vector(index.rule, queries, query, size, term_of, &mut scratch.unit);
        with_floats!(&queries.values, |values| for entry in span.clone() {
            if let Some(term) = term_of(entry) {
                let own = weight(index.rule, values[entry].widen());
                scratch.weights[term as usize] = own * size.scale;
            }
        });
        // A sum of n terms is off by at most n/2 epsilons of the sum of their magnitudes, which is
        // at most twice the masses. Four such sums meet in a comparison: the two masses, the dot
        // product and the reference's. The 16 allow for the roots, products and quotients.
        let rounding = (span.len() + index.longest_row + 16) as f64 * 4.0 * f64::EPSILON;
        let read = vec![&[][..]; scratch.unit.len()];
        Self { index, scratch, query, width: queries.width, size, rounding, read, unread: 1.0 }
    }

    /// The work, in postings, that a search within `radius` would take with this `cut`.
    pub fn cost(mut self, radius: f64, cut: f64) -> usize {
        let overlap = self.overlap(radius);
        let least = self.least_cosine(overlap);
        self.read_down_to(cut * least);
        let mut suspects = Vec::new();
        self.scratch.sums.drain(&self.read, least - self.unread, &mut suspects);
        let to_check = suspects.iter().filter(|&&each| self.may_reach(overlap, each, self.unread));
        let mean_length = self.index.terms.len() / self.index.sizes.len();
        let postings: usize = self.read.iter().map(|list| list.len()).sum();
        let searching = if cut > 0.0 { POSTINGS_PER_SEARCH * self.read.len() } else { 0 };
        postings + searching + 8 * suspects.len() + to_check.count() * (40 + 2 * mean_length)
    }

    /// The last level is `cut` times the cosine that a row needs.
    pub fn search(mut self, task: &Task, cut: f64, out: &mut dyn Collector) {
        let mut suspects = std::mem::take(&mut self.scratch.suspects);
        let mut level = if self.can_shrink(out) { FIRST_LEVEL } else { 0.0 };
        if self.can_shrink(out) && self.is_quick_to_read() {
            level = 0.0;
            self.read_down_to(level);
            self.scratch.sums.peek_at_best(FIRST_BATCH, &mut suspects);
            self.check_batch(task, &suspects, out);
        }
        loop {
            let least = self.least_cosine(self.overlap(out.reach(self.query)));
            if level < LOWEST_LEVEL || level <= cut * least {
                self.read_down_to(cut * least);
                self.scratch.sums.drain(&self.read, least - self.unread, &mut suspects);
                self.check_suspects(task, &mut suspects, self.unread, out);
                break;
            }
            self.read_down_to(level);
            self.scratch.sums.peek(&self.read, least - LIKELY_SHARE * level, &mut suspects);
            self.check_suspects(task, &mut suspects, LIKELY_SHARE * level, out);
            level *= NEXT_LEVEL;
        }
        self.check_light_rows(task, &suspects, out);
        self.scratch.suspects = suspects;
    }

    /// Whether the query's postings are few, and the rows fewer.
    fn is_quick_to_read(&self) -> bool {
        let unit = &self.scratch.unit;
        let postings: usize = unit.iter().map(|own| self.index.postings(own.term).len()).sum();
        postings <= FEW_POSTINGS * unit.len() && self.scratch.sums.are_quick_to_scan(postings)
    }

    /// Reads on, until what is unread can add at most `level` to any row's cosine.
    fn read_down_to(&mut self, level: f64) {
        if level >= self.unread {
            return;
        }
        let Scratch { sums, unit, .. } = &mut *self.scratch;
        // A query that reads everything at once has no use for its tails.
        if self.unread == 1.0 && level > 0.0 {
            add_tails(unit);
        }
        self.unread = level;
        let unread =
            |(own, read): (&Entry, &&[Posting])| &self.index.postings(own.term)[read.len()..];
        let mut stretches = Vec::from_iter(unit.iter().zip(&self.read).map(unread));
        if level > 0.0 {
            // Finding every stretch before reading any lets their cache misses overlap.
            stretches.iter().for_each(|stretch| prefetch(stretch.get(..32).unwrap_or_default()));
            for (stretch, own) in stretches.iter_mut().zip(&*unit) {
                let shortest = (level * ONE * ONE / f64::from(own.tail)).min(65_535.0) as u16;
                *stretch = &stretch[..count_longer_tails(stretch, shortest)];
            }
        }
        for (at, own) in unit.iter().enumerate() {
            if let Some(next) = stretches.get(at + 1) {
                prefetch(&next[..next.len().min(256)]);
            }
            sums.add(stretches[at], own.weight);
            self.read[at] =
                &self.index.postings(own.term)[..self.read[at].len() + stretches[at].len()];
        }
    }

    /// Checks the suspects that would be in reach if their sums rose by `unread`.
    fn check_suspects(
        &mut self,
        task: &Task,
        suspects: &mut [Suspect],
        unread: f64,
        out: &mut dyn Collector,
    ) {
        let can_shrink = self.can_shrink(out);
        let mut batch_size = if can_shrink { FIRST_BATCH } else { usize::MAX };
        let mut rest = suspects;
        while !rest.is_empty() {
            let overlap = self.overlap(out.reach(self.query));
            let enough = least_sum(self.least_cosine(overlap) - unread);
            let mut left = 0;
            for at in 0..rest.len() {
                let suspect = rest[at];
                if suspect.sum >= enough && !self.scratch.checked.contains(suspect.row) {
                    rest.swap(left, at);
                    left += usize::from(self.may_reach(overlap, suspect, unread));
                }
            }
            rest = &mut rest[..left];
            if batch_size < left {
                rest.select_nth_unstable_by_key(batch_size, |suspect| !suspect.sum);
            }
            let (batch, later) = rest.split_at_mut(batch_size.min(left));
            self.check_batch(task, batch, out);
            rest = later;
            batch_size = batch_size.saturating_mul(2);
        }
    }

    fn check_batch(&mut self, task: &Task, batch: &[Suspect], out: &mut dyn Collector) {
        let rows = sparse(task.space.rows);
        let mut dots = std::mem::take(&mut self.scratch.dots);
        batch.iter().for_each(|suspect| prefetch(&rows.starts[suspect.row as usize..][..1]));
        batch.iter().take(AHEAD).for_each(|suspect| self.fetch(rows, suspect.row));
        for (at, suspect) in batch.iter().enumerate() {
            if let Some(next) = batch.get(at + AHEAD) {
                self.fetch(rows, next.row);
            }
            dots.push((suspect.row, self.dot(rows, suspect.row)));
        }
        let mut bounds = self.bounds(out);
        retain(&mut dots, |(row, dot)| dot >= self.needed(bounds.outer, row).0);
        if self.can_shrink(out) {
            batch.iter().for_each(|suspect| _ = self.scratch.checked.insert(suspect.row));
            dots.iter().for_each(|&(row, _)| prefetch(&rows.columns[rows.span(row as usize)]));
            dots.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        }
        for (row, dot) in dots.drain(..) {
            self.report(task, row, dot, &mut bounds, out);
        }
        self.scratch.dots = dots;
    }

    /// A light row can be near without sharing a term. If there is one, every posting has been
    /// read, and the rows that do share a term are the `suspects`.
    fn check_light_rows(&mut self, task: &Task, suspects: &[Suspect], out: &mut dyn Collector) {
        let mut bounds = self.bounds(out);
        let is_light =
            |probe: &Self, bounds: &Bounds, row| probe.needed(bounds.outer, row).0 <= 0.0;
        let mut rest = &self.index.lightest_first[..];
        if !rest.first().is_some_and(|&row| is_light(self, &bounds, row)) {
            return;
        }
        suspects.iter().for_each(|suspect| _ = self.scratch.checked.insert(suspect.row));
        let are_ties_exact = self.index.are_ties_exact_for(sparse(task.queries), self.query);
        while let Some(&row) = rest.split_off_first().filter(|&&row| is_light(self, &bounds, row)) {
            if self.scratch.checked.contains(row) {
                continue;
            }
            let distance = self.report(task, row, 0.0, &mut bounds, out);
            if are_ties_exact && distance.is_some_and(|tie| !out.wants(self.query, row, tie)) {
                let rank = self.index.lightness(row);
                rest = &rest[rest.partition_point(|&other| self.index.lightness(other) == rank)..];
            }
        }
    }

    /// Decides a row by its dot product if that is enough, and otherwise returns its distance.
    #[inline]
    fn report(
        &self,
        task: &Task,
        row: u32,
        dot: f64,
        bounds: &mut Bounds,
        out: &mut dyn Collector,
    ) -> Option<f64> {
        let (too_small, enough) = self.needed(bounds.outer, row);
        if dot < too_small {
            return None;
        }
        if bounds.can_accept && dot > enough {
            let is_inner = bounds.inner.map_or(Some(false), |inner| {
                let (too_small, enough) = self.needed(inner, row);
                (dot < too_small || dot > enough).then_some(dot > enough)
            });
            if let Some(is_inner) = is_inner {
                out.accept(self.query, &[Hit::new(row, is_inner)]);
                return None;
            }
        }
        let distance = task.space.distance(task.queries, self.query, row as usize);
        out.offer(self.query, row, distance);
        bounds.outer = self.overlap(out.reach(self.query));
        Some(distance)
    }

    fn can_shrink(&self, out: &dyn Collector) -> bool {
        out.reach(self.query) > out.radii().outer
    }

    fn bounds(&self, out: &dyn Collector) -> Bounds {
        let radii = out.radii();
        Bounds {
            outer: self.overlap(out.reach(self.query)),
            inner: (radii.inner >= 0.0).then(|| self.overlap(radii.inner)),
            can_accept: !self.can_shrink(out)
                && is_sufficient(self.index.rule)
                && self.index.heavy_columns.is_empty(),
        }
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

    fn least_cosine(&self, overlap: Overlap) -> f64 {
        overlap.least_cosine(self.size.mass, self.index.masses, self.rounding)
    }

    #[inline(always)]
    fn needed(&self, overlap: Overlap, row: u32) -> (f64, f64) {
        overlap.needed(self.size.mass + self.mass(row), self.rounding)
    }

    #[inline(always)]
    fn may_reach(&self, overlap: Overlap, suspect: Suspect, unread: f64) -> bool {
        // The 1e-6 is far above the rounding of these few steps. The 1e-150 is the root of the
        // least product of masses that does not underflow.
        let cosine = f64::from(suspect.sum) * (1.0 / SUM_OF_ONE) + unread + 1e-6;
        let lengths = (self.size.mass * self.mass(suspect.row)).sqrt();
        cosine * lengths + 1e-150 >= self.needed(overlap, suspect.row).0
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

    /// If it were inlined, its sums would not stay in registers.
    #[inline(never)]
    fn dot(&self, rows: &Sparse, row: u32) -> f64 {
        /// In two chains of additions, which overlap.
        #[inline(always)]
        fn sum<T: Float>(rule: OverlapRule, weights: &[f64], terms: &[u32], values: &[T]) -> f64 {
            let product =
                |at: usize| weights[terms[at] as usize] * weight(rule, values[at].widen());
            let len = terms.len().min(values.len());
            let mut sums = [0.0; 2];
            for pair in 0..len / 2 {
                sums = [sums[0] + product(2 * pair), sums[1] + product(2 * pair + 1)];
            }
            sums[0] + sums[1] + if len % 2 == 1 { product(len - 1) } else { 0.0 }
        }
        let span = rows.span(row as usize);
        let weights = &self.scratch.weights;
        let terms = &self.index.terms[span.clone()];
        // Each arm has a constant rule, so that its loop has no branch.
        let dot = with_floats!(&rows.values, |values| match self.index.rule {
            OverlapRule::Cosine | OverlapRule::Euclidean =>
                sum(OverlapRule::Cosine, weights, terms, &values[span]),
            OverlapRule::Manhattan => sum(OverlapRule::Manhattan, weights, terms, &values[span]),
            OverlapRule::Jaccard | OverlapRule::Hamming =>
                sum(OverlapRule::Jaccard, weights, terms, &values[span]),
        });
        dot * self.index.sizes[row as usize].scale
    }
}

/// A collector's bounds, as overlaps.
struct Bounds {
    outer: Overlap,
    /// `None` if no row can be inside the inner radius.
    inner: Option<Overlap>,
    /// Whether a row with enough overlap can be reported without its distance.
    can_accept: bool,
}

/// Steps through what is about to be read anyway, so that the hardware can prefetch it.
#[inline]
fn count_longer_tails(postings: &[Posting], tail: u16) -> usize {
    let whole = 64 * postings.chunks_exact(64).take_while(|chunk| chunk[63].tail > tail).count();
    let last = &postings[whole..postings.len().min(whole + 64)];
    whole + last.partition_point(|posting| posting.tail > tail)
}
