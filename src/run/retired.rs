//! Rows that a search need no longer look at.
//!
//! Distances are symmetric, so a center's own canopy already tells which later centers it is near.
//! Once that is noted, the index can forget it. When most rows are centers, this saves nearly half
//! of all comparisons. Under `members="remaining"`, every row that has left can be forgotten.

use crate::base::row_set::RowSet;
use crate::rows::Rows;
use crate::search::Hit;

/// Retiring any center saves the same work, so each may have only its share of the notes: a number
/// between these.
const NOTES_FOR_A_CENTER: [usize; 2] = [16, 128];
const NO_NOTE: u32 = 0;

pub struct Retired {
    rows: RowSet,
    len: usize,
    count: usize,
    /// How many of them the index still holds.
    fresh: usize,
    /// For each candidate, the latest note about it, counted from 1.
    latest: Vec<u32>,
    /// A retired center that is near some candidate, and the note before about that candidate.
    notes: Vec<[u32; 2]>,
    most_notes: usize,
    notes_for_a_center: usize,
}

impl Retired {
    pub fn new(all: &Rows) -> Self {
        let len = all.len();
        Self {
            rows: RowSet::empty(len),
            len,
            count: 0,
            fresh: 0,
            latest: Vec::new(),
            notes: Vec::new(),
            // At 8 bytes a note, this is 16 bytes a row and a thirty-second of the input.
            most_notes: (2 * len + all.nbytes() / 256).min(u32::MAX as usize),
            notes_for_a_center: NOTES_FOR_A_CENTER[0],
        }
    }

    /// Retires rows that can join no later canopy.
    pub fn add(&mut self, rows: &[u32]) {
        rows.iter().for_each(|&row| _ = self.rows.insert(row));
        self.count += rows.len();
        self.fresh += rows.len();
    }

    /// Retires a center, if there is room to note it for each candidate in its canopy.
    pub fn add_center(&mut self, center: u32, members: &[u32], is_candidate: impl Fn(u32) -> bool) {
        if members.len() > 8 * self.notes_for_a_center {
            return;
        }
        let candidates = || members.iter().filter(|&&row| is_candidate(row));
        if candidates().count() <= self.notes_for_a_center.min(self.most_notes - self.notes.len()) {
            self.latest.resize(self.len, NO_NOTE);
            for &row in candidates() {
                self.notes.push([center, self.latest[row as usize]]);
                self.latest[row as usize] = self.notes.len() as u32;
            }
            self.add(&[center]);
        }
    }

    /// The retired rows, if it now pays to have the index forget them, at a `cost` in queries.
    pub fn due(&mut self, queries_to_come: usize, cost: f64) -> Option<&RowSet> {
        let [least, most] = NOTES_FOR_A_CENTER;
        let notes_left = self.most_notes - self.notes.len();
        // Early centers have the most candidates, and save the most.
        self.notes_for_a_center = (2 * notes_left / queries_to_come.max(1)).clamp(least, most);
        let share = self.fresh as f64 / (self.len - self.count + self.fresh) as f64;
        // The share grows by about 1 / `queries_to_come` a query. So since the index last forgot,
        // retired rows have cost `share^2 queries_to_come / 2` queries. It is best to forget again
        // when that nears the cost of forgetting.
        let pays = share > 0.0 && share * share * queries_to_come as f64 >= 1.5 * cost;
        pays.then(|| {
            self.fresh = 0;
            &self.rows
        })
    }

    /// Adds the retired centers near `center` to its ascending `hits`, unless they are there.
    pub fn add_to_hits(&self, center: u32, hits: &mut Vec<Hit>) {
        let found = hits.len();
        let mut note = self.latest.get(center as usize).copied().unwrap_or(NO_NOTE);
        while note != NO_NOTE {
            let [row, before] = self.notes[note as usize - 1];
            if hits[..found].binary_search_by_key(&row, |hit| hit.row()).is_err() {
                hits.push(Hit::new(row, false));
            }
            note = before;
        }
        if hits.len() > found {
            hits.sort_by_key(|hit| hit.row());
        }
    }
}
