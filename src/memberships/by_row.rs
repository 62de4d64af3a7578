//! The memberships turned round: each row's canopies.

use super::Memberships;
use crate::base::lists::{CountingSort, Lists};

impl Memberships {
    /// For each row, the canopies that hold it, ascending.
    pub fn by_row(&self) -> Lists<u32> {
        let mut sort = CountingSort::count(self.labels.len(), |counter| {
            self.in_batches(|rows, _| counter.extend(rows.iter().copied()));
        });
        self.in_batches(|rows, canopies| {
            sort.extend(rows.iter().copied().zip(canopies.iter().copied()));
        });
        sort.finish()
    }

    /// Shows every member beside its canopy. Canopies come many at a time, so that the cache misses
    /// of small ones overlap.
    fn in_batches(&self, mut visit: impl FnMut(&[u32], &[u32])) {
        let mut rows = Vec::new();
        let mut canopies = Vec::new();
        for canopy in 0..self.centers.len() {
            self.members_into(canopy, &mut rows);
            canopies.resize(rows.len(), canopy as u32);
            if rows.len() >= 1024 {
                visit(&rows, &canopies);
                rows.clear();
                canopies.clear();
            }
        }
        visit(&rows, &canopies);
    }
}
