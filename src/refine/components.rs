//! Connected groups of canopies. Two canopies that share a row are in one group.

use crate::base::pool;
use crate::base::union_find::UnionFind;
use crate::memberships::Memberships;

/// Joins canopies as their members are shown.
pub struct Components<'a> {
    core_labels: &'a [u32],
    canopies: UnionFind,
}

impl<'a> Components<'a> {
    pub fn new(memberships: &'a Memberships) -> Self {
        let canopies = UnionFind::new(memberships.centers().len());
        Self { core_labels: memberships.core_labels(), canopies }
    }

    /// All the canopies that hold a row meet in the one whose core holds it.
    pub fn add(&mut self, canopy: u32, members: &[u32]) {
        pool::checkpoint();
        for &row in members {
            self.canopies.unite(canopy, self.core_labels[row as usize]);
        }
    }

    /// The first canopy of a canopy's group.
    pub fn group_of(&mut self, canopy: u32) -> u32 {
        self.canopies.root(canopy)
    }
}

/// Each row's group. Groups are numbered in the order of their first rows.
pub fn label_rows(memberships: &Memberships) -> Vec<u32> {
    let mut components = Components::new(memberships);
    let mut members = Vec::new();
    for canopy in 0..memberships.centers().len() {
        members.clear();
        memberships.members_into(canopy, &mut members);
        components.add(canopy as u32, &members);
    }
    components.canopies.number_sets(memberships.core_labels().iter().copied())
}
