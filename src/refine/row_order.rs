//! An order of the rows in which those in the same canopies are neighbours.

use std::ops::Range;

use super::components::Components;
use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::row_set::retain;
use crate::memberships::Memberships;

const UNSEEN: u32 = u32::MAX;
/// Fewer rows than this gain less from a sort than it costs.
const LEAST_TO_SORT: usize = 128;

/// Canopies of one row, and rows that are in no others, take no part.
pub struct RowOrder {
    /// The row at each place.
    pub rows: Vec<u32>,
    /// The first place of each connected group of canopies; then the end.
    pub group_starts: Vec<u32>,
    pub n_canopies: usize,
    /// For each place, the list in `canopies` of its row.
    lists: Vec<u32>,
    canopies: Lists<u32>,
}

impl RowOrder {
    /// Goes through the canopies group by group, and gives each new row the next place.
    pub fn new(memberships: &Memberships) -> Self {
        let n_rows = memberships.core_labels().len();
        let mut shared = Vec::from_iter(0..memberships.centers().len() as u32);
        retain(&mut shared, |canopy| memberships.sizes()[canopy as usize] > 1);
        let n_canopies = shared.len();
        let mut members = decode(memberships, &shared);
        let groups = groups(memberships, &shared, &members);
        let mut seen = zeroed::<u32>(n_rows);
        seen.fill(UNSEEN);
        let mut rows = zeroed::<u32>(n_rows + 1);
        let mut len = 0;
        let mut group_starts = vec![0];
        let mut unsorted = Vec::new();
        for group in groups.iter().filter(|group| !group.is_empty()) {
            for &canopy in group {
                pool::checkpoint();
                let start = len;
                for member in members.of_mut(canopy as usize) {
                    // With no branch: a row that has a place writes to a slot that is still free.
                    let row = *member;
                    let place = seen[row as usize];
                    *member = place.min(len as u32);
                    seen[row as usize] = *member;
                    rows[len] = row;
                    len += usize::from(place == UNSEEN);
                }
                if len - start >= LEAST_TO_SORT {
                    unsorted.push(start..len);
                }
            }
            group_starts.push(len as u32);
        }
        rows.truncate(len);
        let canopies = members.transposed(len);
        let mut order =
            Self { rows, group_starts, n_canopies, lists: (0..len as u32).collect(), canopies };
        order.sort_by_canopies(unsorted);
        order
    }

    /// Ascending.
    #[inline]
    pub fn canopies_at(&self, place: u32) -> &[u32] {
        self.canopies.of(self.lists[place as usize] as usize)
    }

    fn sort_by_canopies(&mut self, stretches: Vec<Range<usize>>) {
        let sorted = pool::map(stretches.clone(), |places| {
            let mut lists = self.lists[places].to_vec();
            lists.sort_by_key(|&list| {
                pool::checkpoint();
                self.canopies.of(list as usize)
            });
            let rows: Vec<u32> = lists.iter().map(|&list| self.rows[list as usize]).collect();
            (lists, rows)
        });
        for (places, (lists, rows)) in stretches.into_iter().zip(sorted) {
            self.lists[places.clone()].copy_from_slice(&lists);
            self.rows[places].copy_from_slice(&rows);
        }
    }
}

/// The members of each of the canopies `shared`.
fn decode(memberships: &Memberships, shared: &[u32]) -> Lists<u32> {
    let sizes = shared.iter().map(|&canopy| memberships.sizes()[canopy as usize] as usize);
    let mut members = Lists::with_sizes(sizes);
    let size = pool::task_size(shared.len(), 1, 4096);
    pool::map(shared.chunks(size).zip(members.chunks_mut(size)), |(canopies, mut free)| {
        let mut rows = Vec::new();
        for &canopy in canopies {
            pool::checkpoint();
            rows.clear();
            memberships.members_into(canopy as usize, &mut rows);
            free.split_off_mut(..rows.len()).expect("sized above").copy_from_slice(&rows);
        }
    });
    members
}

/// The lists of `members` in each connected group, under the group's first canopy.
fn groups(memberships: &Memberships, canopies: &[u32], members: &Lists<u32>) -> Lists<u32> {
    let mut components = Components::new(memberships);
    for (&canopy, members) in canopies.iter().zip(members.iter()) {
        components.add(canopy, members);
    }
    let groups = Vec::from_iter(canopies.iter().map(|&canopy| components.group_of(canopy)));
    Lists::group(memberships.centers().len(), groups.iter().copied().zip(0..))
}
