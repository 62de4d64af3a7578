//! Numbers the columns in use from rare to common, with no memory for unused ones.

use crate::base::memory::zeroed;
use crate::base::pool;
use crate::rows::Sparse;
use crate::simd;
use crate::simd::Level;

const UNUSED: u32 = u32::MAX;
/// The entries in one task.
const PART: usize = 1 << 16;

pub struct Vocabulary {
    /// The columns in use, ascending. `None` if there are few enough to look up directly.
    columns: Option<Vec<u32>>,
    /// The term of each column.
    terms: Vec<u32>,
}

impl Vocabulary {
    /// Also returns the term of each entry of `rows`, and how many entries each term has.
    pub fn new(rows: &Sparse, level: Level) -> (Self, Vec<u32>, Vec<u32>) {
        let columns = (rows.width > rows.columns.len()).then(|| {
            let mut used = rows.columns.clone();
            simd::sort(level, &mut used);
            used.dedup();
            used.shrink_to_fit();
            used
        });
        let mut counts = vec![0u32; columns.as_ref().map_or(rows.width, Vec::len)];
        let mut vocabulary = Self { columns, terms: Vec::new() };
        let mut entries = zeroed(rows.columns.len());
        pool::map(entries.chunks_mut(PART).zip(rows.columns.chunks(PART)), |(slots, columns)| {
            for (slot, &column) in slots.iter_mut().zip(columns) {
                *slot = vocabulary.slot(column).expect("in use") as u32;
            }
        });
        for slots in entries.chunks(PART) {
            pool::checkpoint();
            slots.iter().for_each(|&slot| counts[slot as usize] += 1);
        }
        let mut by_count: Vec<u32> =
            (0..counts.len() as u32).filter(|&slot| counts[slot as usize] > 0).collect();
        by_count.sort_by_key(|&slot| counts[slot as usize]);
        vocabulary.terms = vec![UNUSED; counts.len()];
        for (term, slot) in by_count.iter_mut().enumerate() {
            vocabulary.terms[*slot as usize] = term as u32;
            *slot = counts[*slot as usize];
        }
        pool::map(entries.chunks_mut(PART), |slots| {
            slots.iter_mut().for_each(|slot| *slot = vocabulary.terms[*slot as usize])
        });
        (vocabulary, entries, by_count)
    }

    #[inline]
    fn slot(&self, column: u32) -> Option<usize> {
        self.columns.as_ref().map_or(Some(column as usize), |used| used.binary_search(&column).ok())
    }

    /// Returns the term that a column had.
    pub fn remove(&mut self, column: u32) -> Option<u32> {
        let slot = self.slot(column)?;
        Some(std::mem::replace(&mut self.terms[slot], UNUSED))
    }

    #[inline]
    pub fn term(&self, column: u32) -> Option<u32> {
        Some(self.terms[self.slot(column)?]).filter(|&term| term != UNUSED)
    }
}
