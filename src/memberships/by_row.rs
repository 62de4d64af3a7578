//! The memberships turned round: each row's canopies.

use super::Memberships;
use super::elias_fano::Cursor;
use crate::base::lists::Lists;
use crate::base::memory::with_capacity;
use crate::base::pool;

/// A counting sort of this many memberships stays in the second-level cache.
const BLOCK: usize = 1 << 15;
/// A canopy must have about so many members in each block, to pay for coming back to it.
const LEAST_PER_VISIT: usize = 24;

impl Memberships {
    /// For each row, the canopies that hold it, ascending. The rows are taken a block at a time.
    pub fn by_row(&self) -> Lists<u32> {
        let len = self.labels.len();
        let blocks = self.total / BLOCK.max(LEAST_PER_VISIT * self.centers.len());
        let mut cursors = vec![Cursor::default(); self.centers.len()];
        let mut starts = with_capacity(len + 1);
        let mut items = with_capacity(self.total);
        let mut rows = Vec::new();
        let mut canopies = Vec::new();
        starts.push(0);
        for block in pool::ranges(0..len, len / blocks.max(1) + 1) {
            rows.clear();
            canopies.clear();
            for (canopy, cursor) in cursors.iter_mut().enumerate() {
                pool::checkpoint();
                let (code, words) = self.coded(canopy);
                code.decode_under(words, block.end, cursor, &mut rows);
                canopies.resize(rows.len(), canopy as u32);
            }
            let keys = rows.iter().map(|row| row - block.start as u32);
            let sorted = Lists::<u32>::group(block.len(), keys.zip(canopies.iter().copied()));
            let (own_starts, own_items) = sorted.into_parts();
            starts.extend(own_starts[1..].iter().map(|start| items.len() + start));
            items.extend_from_slice(&own_items);
        }
        Lists::from_parts(starts, items)
    }
}
