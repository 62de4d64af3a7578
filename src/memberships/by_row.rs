//! The memberships turned round: each row's canopies.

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
/// A load may wait until every earlier store has its address. So rows are read several at a time.
const TOGETHER: usize = 8;

impl Memberships {
    /// For each row, the canopies that hold it, ascending. It is a counting sort for each block of
    /// rows.
    pub fn by_row(&self) -> Lists<u32> {
        let len = self.labels.len();
        let blocks = self.total / BLOCK.max(LEAST_PER_VISIT * self.centers.len());
        let mut cursors = vec![Cursor::default(); self.centers.len()];
        let mut starts = zeroed::<usize>(len + 1);
        let mut items = zeroed::<u32>(self.total);
        let mut rows = Vec::new();
        let mut canopies = Vec::new();
        for block in pool::ranges(0..len, len / blocks.max(1) + 1) {
            rows.clear();
            canopies.clear();
            for canopy in 0..cursors.len() {
                pool::checkpoint();
                if blocks > 1 && canopy + AHEAD < cursors.len() {
                    let (code, words) = self.coded(canopy + AHEAD);
                    code.fetch(words, cursors[canopy + AHEAD]);
                }
                let (code, words) = self.coded(canopy);
                code.decode_under(words, block.end, &mut cursors[canopy], &mut rows);
                canopies.resize(rows.len(), canopy as u32);
            }
            // A row's entry is first its count, then its next free slot, and so at last its end.
            let mut start = starts[block.start];
            let slots = &mut starts[1..];
            count(&rows, slots);
            slots[block].iter_mut().for_each(|slot| start += std::mem::replace(slot, start));
            scatter(&rows, &canopies, slots, &mut items);
        }
        Lists::from_parts(starts, items)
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
