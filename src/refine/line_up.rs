//! An order of the rows in which those in the same canopies are neighbours.

use std::ops::Range;

use crate::base::lists::Lists;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::base::union_find::UnionFind;
use crate::memberships::Memberships;

const UNSEEN: u32 = u32::MAX;
/// Fewer rows than this gain less from a sort than it costs.
const LEAST_TO_SORT: usize = 128;

/// Canopies of one row, and rows that are in no others, take no part.
pub struct LineUp {
    /// The row at each place.
    pub rows: Vec<u32>,
    /// The first place of each connected group of canopies; then the end.
    pub group_starts: Vec<u32>,
    pub n_canopies: usize,
    /// For each place, the list in `canopies` of its row.
    lists: Vec<u32>,
    canopies: Lists<u32>,
}

impl LineUp {
    /// Goes through the canopies group by group, and gives each new row the next place.
    pub fn new(memberships: &Memberships) -> Self {
        let (mut members, n_rows) = (decode(memberships), memberships.core_labels().len());
        let n_canopies = members.len();
        let mut seen = zeroed::<u32>(n_rows);
        let groups = groups(&members, &mut seen);
        seen.fill(UNSEEN);
        let (mut rows, mut len) = (zeroed::<u32>(n_rows + 1), 0);
        let (mut group_starts, mut unsorted) = (vec![0], Vec::new());
        for group in (0..n_canopies).map(|at| groups.of(at)).filter(|group| !group.is_empty()) {
            for &canopy in group {
                pool::checkpoint();
                let start = len;
                for member in members.of_mut(canopy as usize) {
                    let (row, place) = (*member, seen[*member as usize]);
                    *member = place.min(len as u32);
                    (seen[row as usize], rows[len]) = (*member, row);
                    len += usize::from(place == UNSEEN);
                }
                unsorted.extend((len - start >= LEAST_TO_SORT).then_some(start..len));
            }
            group_starts.push(len as u32);
        }
        rows.truncate(len);
        let canopies = members.transposed(len);
        let mut line =
            Self { rows, group_starts, n_canopies, lists: (0..len as u32).collect(), canopies };
        line.sort_by_canopies(unsorted);
        line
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

/// The members of each canopy that has more than one.
fn decode(memberships: &Memberships) -> Lists<u32> {
    let sizes = memberships.sizes();
    let mut shared: Vec<usize> = (0..sizes.len()).collect();
    crate::base::row_set::retain(&mut shared, |canopy| sizes[canopy] > 1);
    let mut members = Lists::with_sizes(shared.iter().map(|&canopy| sizes[canopy] as usize));
    let size = pool::task_size(shared.len(), 1, 4096);
    pool::map(shared.chunks(size).zip(members.chunks_mut(size)), |(canopies, mut free)| {
        let mut rows = Vec::new();
        for &canopy in canopies {
            pool::checkpoint();
            rows.clear();
            memberships.members_into(canopy, &mut rows);
            free.split_off_mut(..rows.len()).expect("sized above").copy_from_slice(&rows);
        }
    });
    members
}

/// The canopies of each connected group, listed under its first. `last_seen` is room for each row.
fn groups(members: &Lists<u32>, last_seen: &mut [u32]) -> Lists<u32> {
    let (len, mut sets) = (members.len() as u32, UnionFind::new(members.len()));
    let mut earlier = Vec::new();
    last_seen.fill(UNSEEN);
    for canopy in 0..len {
        pool::checkpoint();
        let see = |&row: &u32| std::mem::replace(&mut last_seen[row as usize], canopy);
        earlier.extend(members.of(canopy as usize).iter().map(see));
        crate::base::row_set::retain(&mut earlier, |other| other != UNSEEN);
        earlier.drain(..).for_each(|other| sets.unite(canopy, other));
    }
    let roots: Vec<u32> = (0..len).map(|canopy| sets.root(canopy)).collect();
    Lists::group(members.len(), roots.iter().copied().zip(0..len))
}
