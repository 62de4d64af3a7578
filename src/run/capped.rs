//! Canopies of bounded size.
//!
//! A core is its center's nearest candidates, and those change with every canopy. So the earliest
//! candidates wait in a queue, each with a list of the candidates nearest to it, somewhat longer
//! than a core. Cores are made from the front of the queue until a list has lost too many rows to
//! earlier cores. Then the lists that are short are searched for again, and the queue is topped up.
//!
//! Under `members="all"`, a canopy is filled from its center's nearest rows of any kind. Early in a
//! run, most of those are candidates, and that one search serves for the core too.

use std::collections::VecDeque;

use super::block_size::GROWTH;
use super::engine::{CanopyRows, Engine, Members};
use super::{Canopy, Rules};
use crate::base::pool;
use crate::base::row_set::retain;
use crate::metric::Space;
use crate::search::settings::Settings;
use crate::search::{Index, Neighbor, Radii, TopK, hit_budget};

/// The cores of a full queue hold about one in so many of the candidates. That share of its last
/// searches is wasted, on rows that an earlier core takes.
const CANDIDATES_PER_QUEUED_ROW: usize = 12;

/// An index is made anew when only one in so many of its rows is still a candidate.
const ROWS_PER_INDEXED_CANDIDATE: usize = 2;

/// The most rows in a canopy and in its core, the center among them.
#[derive(Clone, Copy)]
pub struct Caps {
    pub size: usize,
    pub core: usize,
}

impl Caps {
    /// The center, and then the candidates among `near`, which is sorted and may hold the center.
    pub(super) fn core_of(
        self,
        center: u32,
        near: &[Neighbor],
        inner: f64,
        engine: &Engine,
    ) -> Vec<Neighbor> {
        let inside = near.iter().copied().take_while(|near| near.distance <= inner);
        let others = inside.filter(|near| near.row != center && engine.is_candidate(near.row));
        std::iter::once(Neighbor::itself(center)).chain(others).take(self.core).collect()
    }

    /// A core, filled up with the first of the other rows in `near`. Both are sorted, but for the
    /// center, which comes first in the core.
    pub(super) fn canopy(self, core: &[Neighbor], near: &[Neighbor], distances: bool) -> Canopy {
        let center = core[0].row;
        let mut in_core = core[1..].iter().peekable();
        let is_other = |near: &&Neighbor| {
            near.row != center && in_core.next_if(|next| next.row == near.row).is_none()
        };
        let others = near.iter().filter(is_other).take(self.size - core.len());
        let mut members = Vec::from_iter(core.iter().chain(others).copied());
        members.sort_unstable_by_key(|member| member.row);
        let mut rows = CanopyRows {
            members: members.iter().map(|member| member.row).collect(),
            core: core.iter().map(|member| member.row).collect(),
            distances: distances.then(|| members.iter().map(|member| member.distance).collect()),
        };
        rows.core.sort_unstable();
        Canopy { center, rows }
    }
}

/// A candidate in the queue.
#[derive(Default)]
struct Waiting {
    row: u32,
    /// Its nearest other candidates, in order.
    candidates: Vec<Neighbor>,
    /// Whether `candidates` holds every one that is near enough.
    is_complete: bool,
    /// Its nearest rows of any kind, under `members="all"`.
    rows: Vec<Neighbor>,
}

impl Waiting {
    /// Drops the rows that have left the candidates, and returns whether `needed` remain.
    fn has(&mut self, needed: usize, engine: &Engine) -> bool {
        retain(&mut self.candidates, |near| near.row != self.row && engine.is_candidate(near.row));
        self.is_complete || self.candidates.len() >= needed
    }
}

pub struct Capped {
    caps: Caps,
    rules: Rules,
    settings: Settings,
    all_rows: Index,
    /// Once most rows have left, an index of those that had not, and their number.
    candidates: Option<(Index, usize)>,
    queue: VecDeque<Waiting>,
    /// How many lists at the front of the queue are likely to be used before one is too short.
    horizon: usize,
    /// Cores that have left the candidates, each with the rows that may join it, nearest first.
    cores: Vec<[Vec<Neighbor>; 2]>,
    centers_so_far: usize,
    /// Of the latest cores.
    mean_core_size: usize,
}

impl Capped {
    pub fn new(caps: Caps, rules: Rules, settings: Settings) -> Self {
        Self {
            caps,
            rules,
            settings,
            all_rows: Index::new(settings),
            candidates: None,
            queue: VecDeque::new(),
            horizon: 1,
            cores: Vec::new(),
            centers_so_far: 0,
            mean_core_size: caps.core,
        }
    }

    pub fn has_cores(&self) -> bool {
        !self.cores.is_empty()
    }

    /// Adds the next canopies to `ready`, and takes their cores out of the candidates.
    pub fn step(&mut self, space: Space, engine: &mut Engine, ready: &mut VecDeque<Canopy>) {
        let block = self.block_size(space);
        while self.cores.len() < block && engine.candidates_left() > 0 {
            self.top_up_queue(space, engine);
            self.refresh_lists(space, engine);
            self.take_cores(engine);
        }
        let canopy =
            |[core, near]: &[Vec<Neighbor>; 2]| self.caps.canopy(core, near, self.rules.distances);
        ready.extend(pool::map(&self.cores, canopy));
        self.cores.clear();
    }

    /// The most centers that are worked on at once.
    fn block_size(&self, space: Space) -> usize {
        let that_fit = hit_budget(space.rows) / 2 / self.caps.size.min(16 * self.mean_core_size);
        (self.centers_so_far * GROWTH).min(self.all_rows.block_size()).min(that_fit).max(1)
    }

    /// How many other candidates a center can need, and within which radius.
    fn need(&self) -> (usize, f64) {
        match self.rules.members {
            Members::All => (self.caps.core - 1, self.rules.radii.inner),
            Members::Remaining => (self.caps.size - 1, self.rules.radii.outer),
        }
    }

    fn top_up_queue(&mut self, space: Space, engine: &mut Engine) {
        let little_waste =
            engine.candidates_left() / (CANDIDATES_PER_QUEUED_ROW * self.mean_core_size);
        let size = self.block_size(space).min(little_waste).max(1);
        if self.queue.len() > size / 2 {
            return;
        }
        self.queue.retain(|waiting| engine.is_candidate(waiting.row));
        let rows = engine.offer(size)[self.queue.len()..].to_vec();
        let mut newcomers =
            Vec::from_iter(rows.iter().map(|&row| Waiting { row, ..Waiting::default() }));
        if self.rules.members == Members::All {
            let Radii { outer, inner } = self.rules.radii;
            let count = self.caps.size.min(space.rows.len());
            let top = TopK {
                radius: outer,
                queries_to_come: self.centers_to_come(engine),
                ..TopK::new(count)
            };
            let lists = self.all_rows.nearest_lists(space, &space.rows.take(&rows), top);
            for (waiting, near) in newcomers.iter_mut().zip(lists) {
                let inside = near.partition_point(|near| near.distance <= inner);
                waiting.candidates = near[..inside].to_vec();
                waiting.is_complete = inside < count || count == space.rows.len();
                waiting.rows = near;
            }
        }
        self.queue.extend(newcomers);
    }

    /// Searches again for the lists within the horizon that are short, or soon may be.
    fn refresh_lists(&mut self, space: Space, engine: &Engine) {
        let (needed, radius) = self.need();
        let left = engine.candidates_left();
        // With a core to spare, no one earlier core can leave a list too short.
        let count = (needed + self.caps.core).min(left);
        let queries_to_come = self.centers_to_come(engine);
        let top =
            TopK { radius, queries_to_come, excluded: Some(engine.taken()), ..TopK::new(count) };
        let still_waiting =
            self.queue.iter_mut().filter(|waiting| engine.is_candidate(waiting.row));
        let mut short = Vec::from_iter(still_waiting.take(self.horizon));
        short.retain_mut(|waiting| !waiting.has(needed + needed.min(self.caps.core) / 4, engine));
        if short.is_empty() {
            return;
        }
        let indexed = self.candidates.as_ref().map_or(space.rows.len(), |(_, len)| *len);
        if left * ROWS_PER_INDEXED_CANDIDATE <= indexed {
            // Two such indexes at once would take too much memory.
            self.candidates = None;
            self.candidates =
                Some((Index::of_the_rest(space.rows, engine.taken(), self.settings), left));
        }
        let index = self.candidates.as_mut().map_or(&mut self.all_rows, |(index, _)| index);
        let queries = space.rows.take(&Vec::from_iter(short.iter().map(|waiting| waiting.row)));
        for (waiting, near) in short.into_iter().zip(index.nearest_lists(space, &queries, top)) {
            waiting.is_complete = near.len() < count || count == left;
            waiting.candidates = near;
        }
    }

    fn take_cores(&mut self, engine: &mut Engine) {
        let (needed, _) = self.need();
        let cores_before = self.cores.len();
        let candidates_before = engine.candidates_left();
        self.cores.reserve(self.queue.len());
        while let Some(waiting) = self.queue.front_mut() {
            if engine.is_candidate(waiting.row) {
                if !waiting.has(needed, engine) {
                    break;
                }
                let inner = self.rules.radii.inner;
                let core = self.caps.core_of(waiting.row, &waiting.candidates, inner, engine);
                engine.take(core.iter().map(|member| member.row));
                let may_join = match self.rules.members {
                    Members::All => &mut waiting.rows,
                    Members::Remaining => &mut waiting.candidates,
                };
                self.cores.push([core, std::mem::take(may_join)]);
            }
            self.queue.pop_front();
        }
        let centers = self.cores.len() - cores_before;
        if let Some(mean) = (candidates_before - engine.candidates_left()).checked_div(centers) {
            self.mean_core_size = mean;
        }
        self.centers_so_far += centers;
        self.horizon = (2 * centers).max(self.horizon * 3 / 4).max(1);
    }

    fn centers_to_come(&self, engine: &Engine) -> usize {
        // An index is not built for the first canopy, which should be immediate.
        if self.centers_so_far == 0 { 0 } else { engine.candidates_left() / self.mean_core_size }
    }
}
