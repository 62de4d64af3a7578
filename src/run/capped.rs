//! Canopies of bounded size.
//!
//! A core is its center's nearest candidates, and those change with every canopy. So the earliest
//! candidates wait in a queue, each with a list of the candidates nearest to it, somewhat longer
//! than a core. Cores are made from the front of the queue until a list has lost too many rows to
//! earlier cores. Then the lists that are too short are searched for again, and the queue is
//! topped up. Under `members="all"`, a second search, of all the rows, then fills the canopies.

use std::collections::VecDeque;

use super::block_size::GROWTH;
use super::engine::{CanopyRows, Engine, Members};
use super::{Canopy, Rules};
use crate::base::pool;
use crate::base::row_set::retain;
use crate::metric::Space;
use crate::search::settings::Settings;
use crate::search::{Index, Neighbor, TopK, hit_budget};

/// The cores of a full queue hold about one in so many of the candidates. That share of its last
/// searches is wasted, on rows that an earlier core takes.
const CANDIDATES_PER_QUEUED_ROW: usize = 8;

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
    pub(super) fn canopy(self, core: Vec<Neighbor>, near: &[Neighbor], distances: bool) -> Canopy {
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
struct Waiting {
    row: u32,
    /// Its nearest other candidates, in order.
    near: Vec<Neighbor>,
    /// Whether `near` holds every candidate that is near enough.
    is_complete: bool,
}

/// A core that has left the candidates.
struct Taken {
    core: Vec<Neighbor>,
    /// The rows that may join it, nearest first, once they are known.
    near: Option<Vec<Neighbor>>,
}

pub struct Capped {
    caps: Caps,
    rules: Rules,
    candidates: Index,
    all_rows: Index,
    queue: VecDeque<Waiting>,
    queue_size: usize,
    taken: Vec<Taken>,
    centers_so_far: usize,
    /// Of the latest cores.
    mean_core_size: usize,
}

impl Capped {
    pub fn new(caps: Caps, rules: Rules, settings: Settings) -> Self {
        Self {
            caps,
            rules,
            candidates: Index::new(settings),
            all_rows: Index::new(settings),
            queue: VecDeque::new(),
            queue_size: 1,
            taken: Vec::new(),
            centers_so_far: 0,
            mean_core_size: caps.core,
        }
    }

    pub fn awaits_members(&self) -> bool {
        !self.taken.is_empty()
    }

    /// The next canopies. Their cores are out of the candidates.
    pub fn step(&mut self, space: Space, engine: &mut Engine) -> Vec<Canopy> {
        let finished = self.centers_so_far - self.taken.len();
        let that_fit = hit_budget(space.rows) / self.caps.size.min(16 * self.mean_core_size);
        let block = (finished * GROWTH).min(self.all_rows.block_size()).min(that_fit).max(1);
        while self.taken.len() < block && engine.candidates_left() > 0 {
            self.refresh_queue(space, engine);
            self.take_cores(space.rows.len(), engine);
        }
        self.find_members(space, engine);
        let canopies = pool::map(&self.taken, |Taken { core, near }| {
            let near = near.as_deref().expect("found above");
            self.caps.canopy(core.clone(), near, self.rules.distances)
        });
        self.taken.clear();
        canopies
    }

    /// How many other candidates a center can need, and within which radius.
    fn need(&self) -> (usize, f64) {
        match self.rules.members {
            Members::All => (self.caps.core - 1, self.rules.radii.inner),
            Members::Remaining => (self.caps.size - 1, self.rules.radii.outer),
        }
    }

    /// Drops the rows that have left from a list, and returns whether enough remain.
    fn prune(waiting: &mut Waiting, needed: usize, engine: &Engine) -> bool {
        retain(&mut waiting.near, |near| near.row != waiting.row && engine.is_candidate(near.row));
        waiting.is_complete || waiting.near.len() >= needed
    }

    fn refresh_queue(&mut self, space: Space, engine: &mut Engine) {
        self.queue.retain(|waiting| engine.is_candidate(waiting.row));
        let newcomers = engine.offer(self.queue_size).iter().skip(self.queue.len());
        let unsearched = |&row: &u32| Waiting { row, near: Vec::new(), is_complete: false };
        self.queue.extend(newcomers.map(unsearched));

        let (needed, radius) = self.need();
        // With a core to spare, no one earlier core can leave a list too short.
        let count = (needed + self.caps.core).min(engine.candidates_left());
        let top =
            TopK { radius, queries_to_come: self.centers_to_come(engine), ..TopK::new(count) };
        let mut short = Vec::from_iter(&mut self.queue);
        short.retain_mut(|waiting| !Self::prune(waiting, needed, engine));
        let queries = space.rows.take(&Vec::from_iter(short.iter().map(|waiting| waiting.row)));
        let lists = self.candidates.nearest_lists(space, &queries, top);
        for (waiting, near) in short.into_iter().zip(lists) {
            waiting.is_complete = near.len() < count || count == engine.candidates_left();
            waiting.near = near;
        }
    }

    fn take_cores(&mut self, len: usize, engine: &mut Engine) {
        let (needed, _) = self.need();
        let centers_before = self.centers_so_far;
        let candidates_before = engine.candidates_left();
        while let Some(mut waiting) = self.queue.pop_front() {
            if !engine.is_candidate(waiting.row) {
                continue;
            }
            if !Self::prune(&mut waiting, needed, engine) {
                self.queue.push_front(waiting);
                break;
            }
            let core =
                self.caps.core_of(waiting.row, &waiting.near, self.rules.radii.inner, engine);
            engine.take(core.iter().map(|member| member.row));
            self.candidates.remove(len, core.iter().map(|member| member.row));
            let knows_members =
                self.rules.members == Members::Remaining || core.len() == self.caps.size;
            self.taken.push(Taken { core, near: knows_members.then_some(waiting.near) });
            self.centers_so_far += 1;
        }
        let centers = self.centers_so_far - centers_before;
        debug_assert!(centers > 0, "the first list had just been refreshed");
        self.mean_core_size = (candidates_before - engine.candidates_left()) / centers;
        let little_waste =
            engine.candidates_left() / (CANDIDATES_PER_QUEUED_ROW * self.mean_core_size);
        self.queue_size = (2 * centers).min(little_waste).min(self.candidates.block_size()).max(1);
    }

    fn find_members(&mut self, space: Space, engine: &Engine) {
        let top = TopK {
            radius: self.rules.radii.outer,
            queries_to_come: self.centers_to_come(engine),
            ..TopK::new(self.caps.size.min(space.rows.len()))
        };
        let open = Vec::from_iter(self.taken.iter_mut().filter(|taken| taken.near.is_none()));
        let centers = Vec::from_iter(open.iter().map(|taken| taken.core[0].row));
        let lists = self.all_rows.nearest_lists(space, &space.rows.take(&centers), top);
        open.into_iter().zip(lists).for_each(|(taken, near)| taken.near = Some(near));
    }

    fn centers_to_come(&self, engine: &Engine) -> usize {
        // An index is not built for the first canopy, which should be immediate.
        if self.centers_so_far <= 1 { 0 } else { engine.candidates_left() / self.mean_core_size }
    }
}
