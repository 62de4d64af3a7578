//! The memberships turned round: each row's canopies.

use super::Memberships;
use crate::base::memory::zeroed;
use crate::base::pool;

pub struct ByRow {
    pub starts: Vec<usize>,
    pub canopies: Vec<u32>,
}

impl ByRow {
    pub fn new(memberships: &Memberships) -> Self {
        // Canopies come many at a time, so that the cache misses of small ones overlap.
        let each_batch = |visit: &mut dyn FnMut(&[u32], &[u32])| {
            let (mut rows, mut canopies, len) =
                (Vec::new(), Vec::new(), memberships.centers().len());
            for canopy in 0..len {
                memberships.members_into(canopy, &mut rows);
                canopies.resize(rows.len(), canopy as u32);
                if rows.len() >= 1024 || canopy + 1 == len {
                    pool::checkpoint();
                    visit(&rows, &canopies);
                    rows.clear();
                    canopies.clear();
                }
            }
        };
        // Counts go two places on, so that filling moves each row's start into its place.
        let mut starts = zeroed::<usize>(memberships.core_labels().len() + 2);
        each_batch(&mut |rows, _| rows.iter().for_each(|&row| starts[row as usize + 2] += 1));
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let (mut canopies, mut slots) = (zeroed(memberships.total()), Vec::new());
        each_batch(&mut |rows, owners| {
            slots.clear();
            slots.extend(rows.iter().map(|&row| {
                starts[row as usize + 1] += 1;
                starts[row as usize + 1] - 1
            }));
            slots.iter().zip(owners).for_each(|(&slot, &canopy)| canopies[slot] = canopy);
        });
        starts.pop();
        Self { starts, canopies }
    }

    /// Ascending.
    #[inline]
    pub fn of(&self, row: usize) -> &[u32] {
        &self.canopies[self.starts[row]..self.starts[row + 1]]
    }

    pub fn nbytes(&self) -> usize {
        size_of::<usize>() * self.starts.capacity() + 4 * self.canopies.capacity()
    }
}
