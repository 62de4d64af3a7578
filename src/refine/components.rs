//! Connected groups of canopies.

use crate::base::pool;
use crate::base::union_find::UnionFind;
use crate::memberships::Memberships;

/// Each row's group. Groups are numbered in the order of their first rows.
pub fn components(memberships: &Memberships) -> Vec<u32> {
    let (canopies, cores) = (memberships.centers().len(), memberships.core_labels());
    let (mut sets, mut members) = (UnionFind::new(canopies), Vec::new());
    for canopy in 0..canopies {
        pool::checkpoint();
        members.clear();
        memberships.members_into(canopy, &mut members);
        members.iter().for_each(|&row| sets.unite(canopy as u32, cores[row as usize]));
    }
    let (mut numbers, mut unused) = (vec![None; canopies], 0..);
    let number = |&core: &u32| {
        let number = &mut numbers[sets.root(core) as usize];
        *number.get_or_insert_with(|| unused.next().unwrap_or_default())
    };
    cores.iter().map(number).collect()
}
