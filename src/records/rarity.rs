//! How surprising it is that a stranger has the same word or value, in bits.
//!
//! Holders are counted by cluster, or a thing with many duplicates would make its own name common.

use std::mem::replace;

use super::spelling::Word;
use super::table::Table;
use crate::base::memory::zeroed;
use crate::base::pool;

/// A table counts as this much larger than it is, or nothing in a small one could be rare.
const UNSEEN_CLUSTERS: f32 = 200.0;
/// A word that no other cluster holds is at most this much rarer than one that another does.
const UNSEEN_BITS: f32 = 2.0;
/// A word that tells no more, as a quarter of the clusters hold it, is a matter of style.
pub const COMMON_BITS: f32 = 2.0;

pub struct Rarity {
    /// What it takes to tell one cluster from all the others.
    pub identifying_bits: f32,
    word_holders: Vec<u32>,
    word_bits: Vec<f32>,
    value_holders: Vec<u32>,
    /// For each column, how many clusters have a value in it.
    column_holders: Vec<u32>,
}

impl Rarity {
    pub fn count<'a>(table: &Table, clusters: impl Iterator<Item = &'a [u32]>) -> Self {
        let mut words = Tally::new(table.words.len());
        let mut values = Tally::new(table.value_count());
        let mut columns = Tally::new(table.width);
        let mut cluster = 0;
        for members in clusters {
            pool::checkpoint();
            cluster += 1;
            for (column, value) in members.iter().flat_map(|&record| table.filled(record)) {
                columns.add(column, cluster);
                values.add(value as usize, cluster);
                table.words_of(value).iter().for_each(|&word| words.add(word as usize, cluster));
            }
        }
        let identifying_bits = (cluster as f32 + UNSEEN_CLUSTERS).log2();
        let bits = |(word, &holders): (&Word, &u32)| {
            let unseen = word.spelling_bits().min(identifying_bits + UNSEEN_BITS);
            surprise(holders, cluster).unwrap_or(unseen)
        };
        Self {
            identifying_bits,
            word_bits: table.words.iter().zip(&words.holders).map(bits).collect(),
            word_holders: words.holders,
            value_holders: values.holders,
            column_holders: columns.holders,
        }
    }

    pub fn word_holders(&self, word: u32) -> u32 {
        self.word_holders[word as usize]
    }

    pub fn word_bits(&self, word: u32) -> f32 {
        self.word_bits[word as usize]
    }

    pub fn value_bits(&self, table: &Table, column: usize, value: u32) -> f32 {
        surprise(self.value_holders[value as usize], self.column_holders[column])
            .unwrap_or_else(|| table.words_of(value).iter().map(|&word| self.word_bits(word)).sum())
    }
}

/// Leaves out the two holders that are being compared, and is `None` if there are no others.
fn surprise(holders: u32, clusters: u32) -> Option<f32> {
    (holders > 2)
        .then(|| ((clusters as f32 + UNSEEN_CLUSTERS) / (holders - 2) as f32).log2().max(0.0))
}

/// For each item, how many clusters hold it, and the last of them.
struct Tally {
    holders: Vec<u32>,
    last: Vec<u32>,
}

impl Tally {
    fn new(items: usize) -> Self {
        Self { holders: zeroed(items), last: zeroed(items) }
    }

    fn add(&mut self, item: usize, cluster: u32) {
        self.holders[item] += u32::from(replace(&mut self.last[item], cluster) != cluster);
    }
}
