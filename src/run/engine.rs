//! The greedy loop's state: which rows are still candidates. It knows no metric and no index.
//!
//! A block takes three steps. [`Engine::offer`] gives the earliest candidates, `run::settle` picks
//! those that become centers, and [`Engine::apply`] takes the rows found near each.

use crate::base::row_set::{RowSet, retain};
use crate::run::Order;
use crate::search::Hit;
use crate::simd::Level;

/// Which rows can join a canopy.
#[derive(Clone, Copy, PartialEq)]
pub enum Members {
    All,
    /// Only those that are still candidates.
    Remaining,
}

/// The rows of one canopy, ascending. Until it is applied, it may list rows that an earlier canopy
/// of its block takes.
#[derive(Clone, Default)]
pub struct CanopyRows {
    pub members: Vec<u32>,
    pub core: Vec<u32>,
    /// Beside `members`.
    pub distances: Option<Vec<f64>>,
}

pub struct Engine {
    pub order: Order,
    rule: Members,
    level: Level,
    len: usize,
    /// The ranks before this one are in `queue`, or are no longer candidates.
    next_rank: usize,
    queue: Vec<u32>,
    taken: RowSet,
    candidates_left: usize,
}

impl Engine {
    pub fn new(len: usize, order: Order, rule: Members, level: Level) -> Self {
        let taken = RowSet::empty(len);
        Self {
            order,
            rule,
            level,
            len,
            next_rank: 0,
            queue: Vec::new(),
            taken,
            candidates_left: len,
        }
    }

    pub fn candidates_left(&self) -> usize {
        self.candidates_left
    }

    /// The rows that are no longer candidates.
    pub fn taken(&self) -> &RowSet {
        &self.taken
    }

    pub fn is_candidate(&self, row: u32) -> bool {
        !self.taken.contains(row)
    }

    pub fn can_join(&self, row: u32) -> bool {
        self.rule == Members::All || self.is_candidate(row)
    }

    /// The earliest `limit` candidates, or all that are left.
    pub fn offer(&mut self, limit: usize) -> &[u32] {
        let limit = limit.min(self.candidates_left);
        retain(&mut self.queue, |row| !self.taken.contains(row));
        while self.queue.len() < limit {
            let end = self.len.min(self.next_rank + limit.max(256));
            let mut drawn = self.order.rows(self.next_rank..end);
            retain(&mut drawn, |row| !self.taken.contains(row));
            self.queue.append(&mut drawn);
            self.next_rank = end;
        }
        &self.queue[..limit]
    }

    /// Does the part of applying `hits` that can run in parallel. `center` is the center's row
    /// number, if it is one of this engine's rows.
    pub fn draft(&self, center: Option<u32>, mut hits: Vec<Hit>) -> CanopyRows {
        debug_assert!(hits.is_sorted_by(|a, b| a.row() < b.row()), "a search reports a row once");
        if let Some(center) = center {
            match hits.binary_search_by_key(&center, |hit| hit.row()) {
                Ok(at) => hits[at] = Hit::new(center, true),
                Err(at) => hits.insert(at, Hit::new(center, true)),
            }
        }
        if self.rule == Members::Remaining {
            retain(&mut hits, |hit| self.is_candidate(hit.row()));
        }
        let mut core = Hit::inner_rows(self.level, &hits);
        retain(&mut core, |row| self.is_candidate(row));
        CanopyRows { members: Hit::into_rows(hits), core, distances: None }
    }

    /// Takes some candidates out.
    pub fn take(&mut self, rows: impl Iterator<Item = u32>) {
        self.candidates_left -= rows.filter(|&row| self.taken.insert(row)).count();
    }

    /// Makes a drafted canopy final, and takes its core out of the candidates.
    pub fn apply(&mut self, rows: &mut CanopyRows) {
        if self.rule == Members::Remaining {
            if let Some(distances) = &mut rows.distances {
                let mut members = rows.members.iter();
                retain(distances, |_| members.next().is_some_and(|&row| self.is_candidate(row)));
            }
            retain(&mut rows.members, |row| self.is_candidate(row));
        }
        retain(&mut rows.core, |row| self.taken.insert(row));
        self.candidates_left -= rows.core.len();
    }
}
