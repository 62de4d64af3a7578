//! The memberships turned round: each row's canopies.

use super::{Memberships, reserve};
use crate::pool;

pub struct ByRow {
    pub starts: Vec<usize>,
    pub canopies: Vec<u32>,
}

impl ByRow {
    pub fn new(memberships: &Memberships) -> Self {
        let each_membership = |visit: &mut dyn FnMut(u32, &[u32])| {
            let mut members = Vec::new();
            for canopy in 0..memberships.centers().len() {
                pool::checkpoint();
                members.clear();
                memberships.members_into(canopy, &mut members);
                visit(canopy as u32, &members);
            }
        };
        // Counts go two places on, so that filling moves each row's start into its place.
        let mut starts = vec![0; memberships.core_labels().len() + 2];
        each_membership(&mut |_, rows| rows.iter().for_each(|&row| starts[row as usize + 2] += 1));
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut canopies = Vec::new();
        reserve(&mut canopies, memberships.total());
        canopies.resize(memberships.total(), 0);
        each_membership(&mut |canopy, rows| {
            for &row in rows {
                canopies[starts[row as usize + 1]] = canopy;
                starts[row as usize + 1] += 1;
            }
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
