//! For one query, an upper bound on what each row has gained from the postings read so far.

use super::index::{ONE, Posting};
use crate::base::row_set::ones;
use crate::simd::{Level, dispatch};

/// A product of two fixed-point weights is shifted down by this, and rounded up. A cosine of 1 is
/// then half of the range, and the rest is room for the rounding.
const SHIFT: u32 = 17;
pub const SUM_OF_ONE: f64 = ONE * ONE / (1 << SHIFT) as f64;
/// Looking at one posting's row again costs as much as scanning the sums of this many rows.
const ROWS_PER_POSTING: usize = 24;
const CHUNK: usize = 32;

#[derive(Clone, Copy)]
pub struct Suspect {
    pub row: u32,
    pub sum: u16,
}

/// The sum of a row that shares a term, and has gained this cosine, is no less.
pub fn least_sum(cosine: f64) -> u16 {
    ((cosine * SUM_OF_ONE) as u16).max(1)
}

pub struct PartialSums {
    level: Level,
    /// All are 0 between queries.
    sums: Vec<[u16; CHUNK]>,
}

impl PartialSums {
    pub fn new(rows: usize, level: Level) -> Self {
        Self { level, sums: vec![[0; CHUNK]; rows.div_ceil(CHUNK)] }
    }

    #[inline(never)]
    pub fn add(&mut self, postings: &[Posting], weight: u16) {
        let sums = self.sums.as_flattened_mut();
        for posting in postings {
            let product = (u32::from(posting.weight) * u32::from(weight)) >> SHIFT;
            let sum = &mut sums[posting.row as usize];
            *sum = sum.saturating_add(product as u16 + 1);
        }
    }

    /// Replaces `out` with the rows of the postings `read` whose sums reach `cosine`.
    pub fn peek(&mut self, read: &[&[Posting]], cosine: f64, out: &mut Vec<Suspect>) {
        self.list::<false>(read, cosine, out);
        let sums = self.sums.as_flattened_mut();
        out.iter().for_each(|suspect| sums[suspect.row as usize] = suspect.sum);
    }

    /// Replaces `out` with up to `count` rows that have large sums. `count` is under 32.
    pub fn peek_at_best(&mut self, count: usize, out: &mut Vec<Suspect>) {
        // The best row of each lane: its sum, above the number of its chunk.
        let mut best = [0; CHUNK];
        let chunks = &self.sums[..self.sums.len().min(1 << 16)];
        dispatch!(self.level, |_simd| for (at, chunk) in chunks.iter().enumerate() {
            for (best, &sum) in best.iter_mut().zip(chunk) {
                *best = (u32::from(sum) << 16 | at as u32).max(*best);
            }
        });
        let suspect = |(lane, best): (u32, u32)| Suspect {
            row: (best & 0xffff) * CHUNK as u32 + lane,
            sum: (best >> 16) as u16,
        };
        out.clear();
        out.extend((0..).zip(best).map(suspect));
        out.select_nth_unstable_by_key(count, |suspect| !suspect.sum);
        out.truncate(count);
        out.retain(|suspect| suspect.sum > 0);
    }

    /// Whether to scan all the sums is quicker than to look at the rows of so many postings.
    pub fn are_quick_to_scan(&self, postings: usize) -> bool {
        postings * ROWS_PER_POSTING > self.sums.len() * CHUNK
    }

    /// Like `peek`, and clears the sums.
    pub fn drain(&mut self, read: &[&[Posting]], cosine: f64, out: &mut Vec<Suspect>) {
        self.list::<true>(read, cosine, out);
    }

    /// It may clear the sum of any row that it lists, so as not to list it twice.
    fn list<const CLEARS_ALL: bool>(
        &mut self,
        read: &[&[Posting]],
        cosine: f64,
        out: &mut Vec<Suspect>,
    ) {
        let enough = least_sum(cosine);
        let postings: usize = read.iter().map(|list| list.len()).sum();
        out.clear();
        if self.are_quick_to_scan(postings) {
            return self.scan::<CLEARS_ALL>(enough, out);
        }
        let sums = self.sums.as_flattened_mut();
        for list in read {
            for &Posting { row, .. } in *list {
                let sum = sums[row as usize];
                if sum >= enough {
                    out.push(Suspect { row, sum });
                }
                if CLEARS_ALL || sum >= enough {
                    sums[row as usize] = 0;
                }
            }
        }
    }

    fn scan<const CLEARS_ALL: bool>(&mut self, enough: u16, out: &mut Vec<Suspect>) {
        dispatch!(
            self.level,
            |_simd| for (first, chunk) in (0..).step_by(CHUNK).zip(&mut self.sums) {
                if chunk.iter().fold(false, |any, &sum| any | (sum >= enough)) {
                    let mut reached = 0u32;
                    for (at, &sum) in chunk.iter().enumerate() {
                        reached |= u32::from(sum >= enough) << at;
                    }
                    let suspect = |at: usize| Suspect { row: first + at as u32, sum: chunk[at] };
                    out.extend(ones(reached.into()).map(suspect));
                }
                if CLEARS_ALL {
                    *chunk = [0; CHUNK];
                }
            }
        );
    }
}
