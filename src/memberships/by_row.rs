//! The memberships turned round: each row's canopies.

use std::ops::Range;

use super::Memberships;
use super::elias_fano::Cursor;
use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;

/// A counting sort of this many memberships stays in the second-level cache.
const BLOCK: usize = 1 << 15;
/// A canopy must have about so many members in each block, to pay for coming back to it.
const LEAST_PER_VISIT: usize = 48;
/// The words of a canopy are fetched this many visits early.
const AHEAD: usize = 4;
/// So many slots are taken before any is written, so that no store waits for its address.
const TOGETHER: usize = 8;

/// The memberships of some rows, canopy by canopy.
#[derive(Default)]
struct Block {
    span: Range<usize>,
    rows: Vec<u32>,
    canopies: Vec<u32>,
}

impl Memberships {
    /// For each row, the canopies that hold it, ascending. It is a counting sort for each block of
    /// rows, while the next is decoded.
    pub fn by_row(&self) -> Lists<u32> {
        let len = self.labels.len();
        let blocks = self.total / BLOCK.max(LEAST_PER_VISIT * self.centers.len());
        let mut cursors = vec![Cursor::default(); self.centers.len()];
        let mut starts = zeroed::<usize>(len + 1);
        let mut items = zeroed::<u32>(self.total);
        let mut decoded = Block::default();
        let mut next = Block::default();
        for span in pool::ranges(0..len, len / blocks.max(1) + 1) {
            next.span = span;
            pool::join(
                || decoded.sort(&mut starts, &mut items),
                || self.decode(&mut cursors, &mut next),
            );
            std::mem::swap(&mut decoded, &mut next);
        }
        decoded.sort(&mut starts, &mut items);
        Lists::from_parts(starts, items)
    }

    /// Fills a block whose span starts at the `cursors`.
    fn decode(&self, cursors: &mut [Cursor], block: &mut Block) {
        let Block { span, rows, canopies } = block;
        rows.clear();
        canopies.clear();
        // Whole canopies lie one after another, and need no fetching.
        let skips = span.len() < self.labels.len();
        for canopy in 0..cursors.len() {
            pool::checkpoint();
            if skips && canopy + AHEAD < cursors.len() {
                let (code, words) = self.coded(canopy + AHEAD);
                code.fetch(words, cursors[canopy + AHEAD]);
            }
            let (code, words) = self.coded(canopy);
            code.decode_under(words, span.end, &mut cursors[canopy], rows);
            canopies.resize(rows.len(), canopy as u32);
        }
    }
}

impl Block {
    /// Writes the lists of its rows, after those of the earlier rows.
    fn sort(&self, starts: &mut [usize], items: &mut [u32]) {
        let mut start = starts[self.span.start];
        // A row's entry is first its count, then its next free slot, and so at last its end.
        let slots = &mut starts[1..];
        count(&self.rows, slots);
        for slot in &mut slots[self.span.clone()] {
            start += std::mem::replace(slot, start);
        }
        scatter(&self.rows, &self.canopies, slots, items);
    }
}

fn count(rows: &[u32], counts: &mut [usize]) {
    let (groups, rest) = rows.as_chunks::<TOGETHER>();
    for &group in groups {
        pool::checkpoint();
        group.into_iter().for_each(|row| counts[row as usize] += 1);
    }
    rest.iter().for_each(|&row| counts[row as usize] += 1);
}

/// Puts each of the `canopies` in the next slot of the row beside it.
fn scatter(rows: &[u32], canopies: &[u32], slots: &mut [usize], items: &mut [u32]) {
    let mut take_slot = |row: u32| {
        slots[row as usize] += 1;
        slots[row as usize] - 1
    };
    let (groups, rest) = rows.as_chunks::<TOGETHER>();
    let (their_canopies, last_canopies) = canopies.as_chunks::<TOGETHER>();
    for (&group, &canopies) in groups.iter().zip(their_canopies) {
        pool::checkpoint();
        let mut taken = [0; TOGETHER];
        taken.iter_mut().zip(group).for_each(|(slot, row)| *slot = take_slot(row));
        taken.into_iter().zip(canopies).for_each(|(slot, canopy)| items[slot] = canopy);
    }
    rest.iter().zip(last_canopies).for_each(|(&row, &canopy)| items[take_slot(row)] = canopy);
}
