//! Sparse rows under the largest difference.
//!
//! An entry that one row has and the other lacks is a difference. So if a query has an entry
//! beyond its reach, every near row has a near value in that column, and only those are measured.
//! If it has none, a near row either has no such entry, or has its largest in one of the query's
//! columns.

use bytemuck::{Pod, Zeroable};

use super::sparse;
use super::vocabulary::Vocabulary;
use crate::base::lists::Lists;
use crate::base::pool;
use crate::base::row_set::RowMarks;
use crate::base::spares::Spares;
use crate::rows::{Float, Sparse};
use crate::search::{Collector, Search, Task};
use crate::simd::Level;
use crate::with_floats;

/// The rows that are measured before the reach is looked at again. Each later round doubles it.
const FIRST_ROUND: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Entry {
    value: f64,
    row: u32,
}

pub struct ChebyshevIndex {
    vocabulary: Vocabulary,
    /// Each term's entries, by value.
    by_value: Lists<Entry>,
    /// For each term, the rows whose largest entry it is.
    by_peak_term: Lists<u32>,
    /// The magnitude of each row's largest entry.
    peaks: Vec<f64>,
    /// The rows by peak, and then by number.
    lowest_first: Vec<u32>,
    marks: Spares<RowMarks>,
}

fn value_at(rows: &Sparse, entry: usize) -> f64 {
    with_floats!(&rows.values, |values| values[entry].widen())
}

/// The position of a row's largest entry.
fn peak_entry(rows: &Sparse, row: usize) -> Option<usize> {
    rows.span(row).max_by_key(|&entry| value_at(rows, entry).abs().to_bits())
}

fn peak(rows: &Sparse, row: usize) -> f64 {
    peak_entry(rows, row).map_or(0.0, |entry| value_at(rows, entry).abs())
}

impl ChebyshevIndex {
    pub fn new(rows: &Sparse, level: Level) -> Self {
        let (vocabulary, terms, counts) = Vocabulary::new(rows, level);
        let all = || 0..rows.count();
        let entries_of = |row: usize| {
            let terms = &terms;
            rows.span(row)
                .map(move |at| (terms[at], Entry { value: value_at(rows, at), row: row as u32 }))
        };
        let mut by_value = Lists::group(counts.len(), all().flat_map(entries_of));
        pool::map(by_value.chunks_mut(1).filter(|list| list.len() > 1), |list| {
            list.sort_unstable_by(|a, b| { a.value }.total_cmp(&{ b.value }));
        });
        let peak_terms = all().filter_map(|row| Some((terms[peak_entry(rows, row)?], row as u32)));
        let by_peak_term = Lists::group(counts.len(), peak_terms);
        let peaks = Vec::from_iter(all().map(|row| peak(rows, row)));
        let mut lowest_first = Vec::from_iter(0..rows.count() as u32);
        lowest_first.sort_by_key(|&row| peaks[row as usize].to_bits());
        Self { vocabulary, by_value, by_peak_term, peaks, lowest_first, marks: Spares::new() }
    }

    fn term_of(&self, queries: &Sparse, entry: usize) -> Option<usize> {
        self.vocabulary.term(queries.columns[entry]).map(|term| term as usize)
    }

    /// The entries in the same column as one of a query's, that are within `reach` of it.
    fn near_entries(&self, queries: &Sparse, entry: usize, reach: f64) -> &[Entry] {
        let own = value_at(queries, entry);
        let all = self.term_of(queries, entry).map_or(&[][..], |term| self.by_value.of(term));
        let all = &all[all.partition_point(|other| own - other.value > reach)..];
        &all[..all.partition_point(|other| other.value - own <= reach)]
    }

    /// Measures the rows that are near in one column: the most selective of those beyond the reach,
    /// or else the largest. Returns whether no other row can be in reach.
    fn search_columns(&self, probe: &mut Probe) -> bool {
        let (queries, query) = (sparse(probe.task.queries), probe.query);
        let Some(largest) = peak_entry(queries, query) else { return false };
        let mut round = FIRST_ROUND;
        loop {
            let reach = probe.out.reach(query);
            let beyond = queries.span(query).filter(|&at| value_at(queries, at).abs() > reach);
            let lists = beyond.map(|at| (at, self.near_entries(queries, at, reach)));
            let selective = lists.min_by_key(|(_, near)| near.len());
            let (entry, near) =
                selective.unwrap_or_else(|| (largest, self.near_entries(queries, largest, reach)));
            if near.len() <= 2 * round {
                near.iter().for_each(|other| probe.measure(other.row));
                return value_at(queries, entry).abs() > probe.out.reach(query);
            }
            let middle = near.partition_point(|other| other.value < value_at(queries, entry));
            let nearest = &near[middle.saturating_sub(round)..near.len().min(middle + round)];
            nearest.iter().for_each(|other| probe.measure(other.row));
            round *= 2;
        }
    }

    /// Measures the rows that lack the query's largest entry, and so are at least that far.
    fn search_others(&self, probe: &mut Probe) {
        let (queries, query) = (sparse(probe.task.queries), probe.query);
        for term in queries.span(query).filter_map(|entry| self.term_of(queries, entry)) {
            self.by_peak_term.of(term).iter().for_each(|&row| probe.measure(row));
        }
        // Any other row is at least as far as the greater of the two peaks.
        let own = peak(queries, query);
        let peak_of = |row: u32| self.peaks[row as usize];
        let lower = self.lowest_first.partition_point(|&row| peak_of(row) <= own);
        let (lower, higher) = self.lowest_first.split_at(lower);
        // The lower ones tend to tie, and ties go to the lower row. If they are many, the first
        // few of them are soon found among all the rows.
        if lower.len() > self.peaks.len().isqrt() {
            let in_order = (0..self.peaks.len() as u32).filter(|&row| peak_of(row) <= own);
            probe.measure_while_wanted(in_order.map(|row| (row, own)));
        } else {
            lower.iter().for_each(|&row| probe.measure(row));
        }
        probe.measure_while_wanted(higher.iter().map(|&row| (row, peak_of(row))));
    }
}

struct Probe<'a> {
    task: &'a Task<'a>,
    query: usize,
    measured: &'a mut RowMarks,
    out: &'a mut dyn Collector,
}

impl Probe<'_> {
    fn measure(&mut self, row: u32) {
        if self.measured.insert(row) {
            pool::checkpoint();
            self.task.measure(self.query, row, self.out);
        }
    }

    /// The rows come with their least distances, in the order of those and then of number.
    fn measure_while_wanted(&mut self, rows: impl Iterator<Item = (u32, f64)>) {
        for (row, least) in rows {
            if !self.out.wants(self.query, row, least) {
                return;
            }
            self.measure(row);
        }
    }
}

impl Search for ChebyshevIndex {
    fn name(&self) -> &'static str {
        "by-value"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        self.marks.with(
            || RowMarks::empty(self.peaks.len()),
            |measured| {
                for query in task.range.clone() {
                    pool::checkpoint();
                    measured.clear();
                    let mut probe = Probe { task, query, measured, out };
                    if !self.search_columns(&mut probe) {
                        self.search_others(&mut probe);
                    }
                }
            },
        );
    }
}
