//! Runs of words, or shingles (Broder, 1997).

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use super::words::Splitter;
use crate::base::lists::Lists;
use crate::base::pool;
use crate::rows::Text;

pub const COLUMNS: u32 = i32::MAX as u32;

/// The hashes of each run of `n` words, ascending and distinct. Fewer words make one run.
pub fn hashes(words: &[impl Hash], n: usize) -> Vec<u32> {
    let runs = words.windows(n.min(words.len()).max(1));
    let mut hashes = Vec::from_iter(runs.map(hash));
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// Under 2³¹ - 1, so that SciPy can hold it as a column. The second round mixes the first's bits.
pub fn hash(value: impl Hash) -> u32 {
    (FxBuildHasher.hash_one(FxBuildHasher.hash_one(value)) % u64::from(COLUMNS)) as u32
}

/// A row for each text, with the hashes of its runs of `n` words.
pub fn of_texts(texts: &Text, n: usize) -> Lists<u32> {
    let tasks = pool::ranges(0..texts.count(), pool::task_size(texts.count(), 16, 1 << 12));
    let parts = pool::map(tasks, |rows| {
        let mut splitter = Splitter::default();
        let mut words = Vec::new();
        Vec::from_iter(rows.map(|row| {
            pool::checkpoint();
            words.clear();
            splitter.split(texts.row(row), |word| words.push(FxBuildHasher.hash_one(word)));
            hashes(&words, n)
        }))
    });
    let rows = parts.iter().flatten().zip(0..);
    Lists::group(
        texts.count(),
        rows.flat_map(|(all, row)| all.iter().map(move |&hash| (row, hash))),
    )
}
