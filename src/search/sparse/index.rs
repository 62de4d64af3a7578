//! The postings, and what is kept about each row.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::heavy;
use super::vocabulary::Vocabulary;
use crate::base::lists::{CountingSort, Lists};
use crate::base::row_set::RowSet;
use crate::base::{memory, pool};
use crate::metric::OverlapRule;
use crate::rows::{Float, Sparse};
use crate::search::overlap::weight;
use crate::simd::Level;
use crate::with_floats;

/// A cosine of 1, in the fixed point of postings and partial sums.
pub const ONE: f64 = 65_534.0;

/// One entry of a unit vector. Both numbers are magnitudes, rounded up.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Posting {
    pub row: u32,
    pub weight: u16,
    pub tail: u16,
}

/// The same, as its row holds it.
#[derive(Clone, Copy)]
pub struct Entry {
    pub term: u32,
    pub weight: u16,
    pub tail: u16,
}

#[derive(Clone, Copy, Default)]
pub struct RowSize {
    pub mass: f64,
    /// What `overlap::weight` is multiplied by.
    pub scale: f64,
}

pub struct InvertedIndex {
    pub rule: OverlapRule,
    pub level: Level,
    pub vocabulary: Vocabulary,
    /// Those that the index leaves out, ascending.
    pub heavy_columns: Vec<u32>,
    /// The term of each entry of the rows.
    pub terms: Vec<u32>,
    postings: Lists<Posting>,
    pub sizes: Vec<RowSize>,
    /// The rows by [`InvertedIndex::lightness`], and then by number.
    pub lightest_first: Vec<u32>,
    has_small_integers: bool,
    /// The least and the greatest mass of rows that have entries.
    pub masses: (f64, f64),
    pub longest_row: usize,
}

impl InvertedIndex {
    pub fn new(
        rule: OverlapRule,
        level: Level,
        rows: &Sparse,
        radius: Option<f64>,
    ) -> Option<Self> {
        let longest_row = (0..rows.count()).map(|row| rows.span(row).len()).max()?;
        let (mut vocabulary, terms, mut counts) = Vocabulary::new(rows, level);
        let heavy_columns = heavy::columns(rule, rows, radius);
        for &column in &heavy_columns {
            counts[vocabulary.remove(column)? as usize] = 0;
        }
        let term_of = |entry: usize| Some(terms[entry]).filter(|&term| counts[term as usize] > 0);
        let mut postings = CountingSort::with_sizes(counts.iter().map(|&count| count as usize));
        let mut sizes = memory::with_capacity(rows.count());
        let prepare = |part: Range<usize>| {
            let (mut entries, mut unit) = (Vec::new(), Vec::new());
            let each = |row: usize| {
                let size = RowSize::of(rule, rows, row, &heavy_columns);
                unit_vector(rule, rows, row, size, term_of, &mut unit);
                add_tails(&mut unit);
                entries.extend(unit.iter().map(|&Entry { term, weight, tail }| {
                    (term, Posting { row: row as u32, weight, tail })
                }));
                size
            };
            (part.map(each).collect::<Vec<_>>(), entries)
        };
        let rows_per_task = ((1 << 14) * rows.count() / terms.len().max(1)).clamp(1, 1 << 14);
        for batch in pool::ranges(0..rows.count(), 8 * rows_per_task) {
            for (part_sizes, entries) in pool::map(pool::ranges(batch, rows_per_task), prepare) {
                sizes.extend(part_sizes);
                postings.extend(entries.into_iter());
            }
        }
        let mut postings = postings.finish();
        sort_by_tail(&mut postings);
        let mut lightest_first = Vec::from_iter(0..rows.count() as u32);
        lightest_first.sort_by_key(|&row| lightness(rule, sizes[row as usize]));
        let filled =
            (0..rows.count()).filter(|&row| !rows.span(row).is_empty()).map(|row| sizes[row].mass);
        let masses = filled.fold((f64::INFINITY, 0.0), |(low, high): (f64, f64), mass| {
            (low.min(mass), high.max(mass))
        });
        Some(Self {
            rule,
            level,
            vocabulary,
            heavy_columns,
            terms,
            postings,
            sizes,
            lightest_first,
            has_small_integers: has_small_integers(rows, 0..rows.columns.len()),
            masses,
            longest_row,
        })
    }

    pub fn forget(&mut self, gone: &RowSet) {
        self.postings.retain(|posting| !gone.contains(posting.row));
        // A row without postings must not pass for one that shares no term.
        self.lightest_first.retain(|&row| !gone.contains(row));
    }

    /// The rows that share no term with a query are in this order by their distance from it.
    pub fn lightness(&self, row: u32) -> u64 {
        lightness(self.rule, self.sizes[row as usize])
    }

    /// Whether rows of equal lightness that share no term with a query are equally far from it, to
    /// the last bit.
    pub fn are_ties_exact_for(&self, queries: &Sparse, query: usize) -> bool {
        match self.rule {
            OverlapRule::Cosine | OverlapRule::Jaccard | OverlapRule::Hamming => true,
            OverlapRule::Euclidean | OverlapRule::Manhattan => {
                self.heavy_columns.is_empty()
                    && self.has_small_integers
                    && has_small_integers(queries, queries.span(query))
            }
        }
    }

    pub fn term_count(&self) -> usize {
        self.postings.len()
    }

    /// Longest tail first.
    #[inline]
    pub fn postings(&self, term: u32) -> &[Posting] {
        self.postings.of(term as usize)
    }
}

fn lightness(rule: OverlapRule, size: RowSize) -> u64 {
    match rule {
        OverlapRule::Jaccard => u64::from(size.mass > 0.0),
        OverlapRule::Cosine
        | OverlapRule::Euclidean
        | OverlapRule::Manhattan
        | OverlapRule::Hamming => size.mass.to_bits(),
    }
}

/// The squares of such values have 20 bits, so that sums over 2^33 entries are exact in any order.
fn has_small_integers(rows: &Sparse, entries: Range<usize>) -> bool {
    let is_small_integer = |value: f64| value.abs() <= 1024.0 && f64::from(value as i32) == value;
    with_floats!(&rows.values, |values| values[entries].iter().all(|v| is_small_integer(v.widen())))
}

fn sort_by_tail(postings: &mut Lists<Posting>) {
    pool::map(postings.chunks_mut(1).filter(|list| list.len() > 1), |list| {
        bytemuck::cast_slice_mut::<_, [u32; 2]>(list)
            .sort_unstable_by_key(|&[row, rest]| u64::from(!(rest >> 16)) << 32 | u64::from(row));
    });
}

impl RowSize {
    pub fn of(rule: OverlapRule, rows: &Sparse, row: usize, left_out: &[u32]) -> Self {
        let square = |weight: f64| weight * weight;
        let entries =
            rows.span(row).filter(|&at| left_out.binary_search(&rows.columns[at]).is_err());
        let mass = with_floats!(&rows.values, |values| {
            entries.fold(0.0, |sum, at| sum + square(weight(rule, values[at].widen())))
        });
        match rule {
            OverlapRule::Cosine => {
                Self { mass: 1.0, scale: if mass > 0.0 { 1.0 / mass.sqrt() } else { 0.0 } }
            }
            OverlapRule::Euclidean
            | OverlapRule::Manhattan
            | OverlapRule::Jaccard
            | OverlapRule::Hamming => Self { mass, scale: 1.0 },
        }
    }
}

/// Replaces `out` with a row's entries, which have no tails yet. Those that have no term meet no
/// row, and are left out.
pub fn unit_vector(
    rule: OverlapRule,
    rows: &Sparse,
    row: usize,
    size: RowSize,
    term_of: impl Fn(usize) -> Option<u32>,
    out: &mut Vec<Entry>,
) {
    // If the mass has underflowed, every weight becomes 1, which is still an upper bound.
    let factor =
        if size.mass > 1e-280 { size.scale * ONE / size.mass.sqrt() } else { f64::INFINITY };
    out.clear();
    with_floats!(&rows.values, |values| for (at, value) in
        rows.span(row).zip(&values[rows.span(row)])
    {
        if let Some(term) = term_of(at) {
            let weight = round_up(weight(rule, value.widen()).abs() * factor);
            out.push(Entry { term, weight, tail: 0 });
        }
    });
}

/// Puts the commonest term first, and gives each entry its tail.
pub fn add_tails(unit: &mut [Entry]) {
    unit.sort_unstable_by_key(|entry| !entry.term);
    let mut square = 0.0;
    for entry in unit {
        square += f64::from(entry.weight) * f64::from(entry.weight);
        entry.tail = round_up(square.sqrt());
    }
}

#[inline(always)]
fn round_up(value: f64) -> u16 {
    value.min(ONE) as u16 + 1
}
