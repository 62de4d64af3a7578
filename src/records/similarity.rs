//! The cosine of two records' sets of trigrams. Punctuation is dropped, so `KX-TS208` is `KXTS208`.

use super::sorted::visit_union;
use super::table::Table;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::text::fold::fold;
use crate::text::shingles::hash;
use crate::text::trigrams::trigrams_in;

/// Trigrams are hashed to so many numbers.
const BUCKETS: u32 = 1 << 20;

pub struct Trigrams {
    sets: Vec<Vec<u32>>,
    /// For each trigram, its share of a squared length.
    weights: Vec<f32>,
}

impl Trigrams {
    pub fn new(table: &Table) -> Self {
        let sets = pool::map(table.records(), |record| {
            let mut letters = Vec::new();
            let mut set = Vec::new();
            for (column, _) in table.filled(record) {
                fold(table.as_typed(record, column), &mut letters);
                letters.retain(|letter| !letter.is_ascii_punctuation());
                set.extend(trigrams_in(&letters).map(|three| hash(three) % BUCKETS));
            }
            set.sort_unstable();
            set.dedup();
            set
        });
        let mut holders = zeroed::<u32>(BUCKETS as usize);
        sets.iter().flatten().for_each(|&trigram| holders[trigram as usize] += 1);
        // TF-IDF would square it. The cube lets a model number outweigh a description.
        let weight = |holders: u32| match holders {
            0 => 0.0,
            _ => (((table.len() + 1) as f32 / (holders + 1) as f32).ln() + 1.0).powi(3),
        };
        Self { sets, weights: holders.into_iter().map(weight).collect() }
    }

    pub fn cosine(&self, records: [u32; 2]) -> f32 {
        let mut sums = [0.0; 3];
        visit_union(records.map(|record| &self.sets[record as usize][..]), |trigram, side| {
            sums[side.unwrap_or(2)] += self.weights[trigram as usize];
        });
        let [first, second, shared] = sums;
        if shared == 0.0 {
            0.0
        } else {
            (shared / ((first + shared) * (second + shared)).sqrt()).min(1.0)
        }
    }
}
