//! Character-trigram TF-IDF, with scikit-learn's `char_wb` features and its default weights.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::fold::{append, fold};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::rows::Text;

/// Three code points of 21 bits each, so that trigrams sort as their text does.
type Trigram = u64;

/// Rows of unit length, compressed as SciPy holds them.
pub struct Matrix {
    pub starts: Vec<i64>,
    pub columns: Vec<i32>,
    pub values: Vec<f32>,
    /// For each column, its trigram and the number of rows that hold it.
    pub vocabulary: Vec<[u64; 2]>,
}

/// The columns are the trigrams in ascending order, however the rows are shared among threads.
pub fn tf_idf(texts: &Text) -> Matrix {
    let len = texts.count();
    let tasks = pool::ranges(0..len, pool::task_size(len, 256, 1 << 16));
    let parts = pool::map(tasks, |rows| Counts::new(texts, rows));
    let vocabulary = vocabulary(&parts);
    let terms = terms(&vocabulary, len);

    let mut starts = vec![0];
    for &entries in parts.iter().flat_map(|part| &part.row_lengths) {
        starts.push(starts[starts.len() - 1] + entries as i64);
    }
    let total = starts[len] as usize;
    let (mut columns, mut values) = (zeroed(total), zeroed(total));
    let (mut free_columns, mut free_values) = (&mut columns[..], &mut values[..]);
    let shares = parts.into_iter().map(|part| {
        let span = ..part.entries.len();
        let slots = free_columns.split_off_mut(span).zip(free_values.split_off_mut(span));
        (part, slots.expect("the parts add up to the total"))
    });
    pool::map(shares, |(part, (columns, values))| part.weigh(&terms, columns, values));
    Matrix { starts, columns, values, vocabulary }
}

fn vocabulary(parts: &[Counts]) -> Vec<[u64; 2]> {
    let mut rows_with = FxHashMap::<Trigram, u32>::default();
    for part in parts {
        pool::checkpoint();
        for &(trigram, rows) in &part.trigrams {
            *rows_with.entry(trigram).or_default() += rows;
        }
    }
    let entries = rows_with.into_iter().map(|(trigram, rows)| [trigram, rows.into()]);
    let mut sorted = Vec::from_iter(entries);
    sorted.sort_unstable();
    sorted
}

/// Each trigram's column and inverse document frequency.
type Terms = FxHashMap<Trigram, (i32, f64)>;

fn terms(vocabulary: &[[u64; 2]], len: usize) -> Terms {
    let rarity = |rows: u64| ((len as f64 + 1.0) / (rows as f64 + 1.0)).ln() + 1.0;
    let columns = (0..).zip(vocabulary);
    columns.map(|(column, &[trigram, rows])| (trigram, (column, rarity(rows)))).collect()
}

/// The trigrams of a run of rows.
#[derive(Default)]
struct Counts {
    /// Each distinct trigram, and the number of rows that hold it.
    trigrams: Vec<(Trigram, u32)>,
    /// Row by row, in trigram order: a place in `trigrams`, and how often the row holds it.
    entries: Vec<(u32, u32)>,
    row_lengths: Vec<usize>,
}

impl Counts {
    fn new(texts: &Text, rows: Range<usize>) -> Self {
        let mut counts = Self::default();
        let mut places = FxHashMap::default();
        let mut letters = Vec::new();
        let mut with_stops = Vec::new();
        let mut found = Vec::new();
        for row in rows {
            pool::checkpoint();
            fold(texts.row(row), &mut letters);
            if letters.contains(&'.') {
                std::mem::swap(&mut letters, &mut with_stops);
                drop_full_stops(&with_stops, &mut letters);
            }
            found.clear();
            found.extend(trigrams_in(&letters).map(pack));
            found.sort_unstable();
            let before = counts.entries.len();
            for repeats in found.chunk_by(|a, b| a == b) {
                let place = *places.entry(repeats[0]).or_insert_with(|| {
                    counts.trigrams.push((repeats[0], 0));
                    counts.trigrams.len() as u32 - 1
                });
                counts.trigrams[place as usize].1 += 1;
                counts.entries.push((place, repeats.len() as u32));
            }
            counts.row_lengths.push(counts.entries.len() - before);
        }
        counts
    }

    fn weigh(&self, all: &Terms, columns: &mut [i32], values: &mut [f32]) {
        let terms = Vec::from_iter(self.trigrams.iter().map(|(trigram, _)| all[trigram]));
        let weight = |&(place, count): &(u32, u32)| f64::from(count) * terms[place as usize].1;
        let mut start = 0;
        for length in &self.row_lengths {
            let row = &self.entries[start..start + length];
            let norm = row.iter().map(|entry| weight(entry).powi(2)).sum::<f64>().sqrt();
            for (at, entry) in (start..).zip(row) {
                columns[at] = terms[entry.0 as usize].0;
                values[at] = (weight(entry) / norm) as f32;
            }
            start += length;
        }
    }
}

/// Each word of folded text has a space on each side, and no trigram spans two words.
pub fn trigrams_in(letters: &[char]) -> impl Iterator<Item = &[char]> {
    letters.windows(3).filter(|three| three[1] != ' ')
}

fn pack(three: &[char]) -> Trigram {
    three.iter().fold(0, |packed, &letter| packed << 21 | u64::from(letter))
}

/// A full stop after a letter is a space, but between initials it is nothing: `q.r.t. ltd.` and
/// `q. r. t. ltd` become `qrt ltd`. Other full stops, as in `3.5`, are kept.
fn drop_full_stops(given: &[char], letters: &mut Vec<char>) {
    letters.clear();
    // `given` starts and ends with a space, so a letter has a neighbour on each side.
    let is_initial = |at: usize| {
        given.get(at).is_some_and(|letter| letter.is_alphabetic())
            && !given[at - 1].is_alphanumeric()
            && !given[at + 1].is_alphanumeric()
    };
    let mut at = 0;
    while let Some(&letter) = given.get(at) {
        if letter != '.' || !given[at - 1].is_alphabetic() {
            append(letters, letter);
            at += 1;
            continue;
        }
        let is_spaced = given[at + 1] == ' ';
        let next = at + 1 + usize::from(is_spaced);
        // After a space, only a full stop of its own marks the next letter as an initial.
        let joins =
            is_initial(at - 1) && is_initial(next) && (!is_spaced || given[next + 1] == '.');
        if !joins {
            append(letters, ' ');
        }
        at = next;
    }
}
