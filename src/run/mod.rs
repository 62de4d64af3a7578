//! One canopy run: the engine, fed block by block from a search.

pub mod engine;
mod order;
pub mod pace;
pub mod partition;
mod retired;

pub use engine::{CanopyRows, Members};
pub use order::Order;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::base::pool;
use crate::base::row_set::retain;
use crate::metric::Space;
use crate::rows::{Objects, Rows};
use crate::run::engine::Engine;
use crate::run::pace::{Pace, Tally};
use crate::run::retired::Retired;
use crate::search::settings::Settings;
use crate::search::{Demand, Hit, Index, Radii};

#[derive(Clone)]
pub struct Canopy {
    pub center: u32,
    pub rows: CanopyRows,
}

#[derive(Clone, Copy)]
pub struct Rules {
    /// With two metrics, `outer` is in the cheap one and `inner` in the precise one.
    pub radii: Radii,
    pub members: Members,
    pub distances: bool,
    pub two_metrics: bool,
}

/// Holds no borrow of the data: every step is given the rows again. A step that raises loses
/// nothing, and can be tried again.
pub struct Run {
    rules: Rules,
    settings: Settings,
    engine: Engine,
    index: Index,
    pace: Pace,
    /// Made once there is an index that can forget rows.
    retired: Option<Retired>,
    can_settle: bool,
    /// The caller wants no more canopies than this.
    most: usize,
    drafts: VecDeque<Canopy>,
    block: Tally,
    /// Finished canopies, for the caller to take.
    pub ready: VecDeque<Canopy>,
}

impl Run {
    pub fn new(len: usize, order: Order, rules: Rules, settings: Settings) -> Self {
        Self {
            rules,
            settings,
            engine: Engine::new(len, order, rules.members, settings.simd),
            index: Index::new(settings),
            pace: Pace::default(),
            retired: None,
            // Settling would show the precise metric pairs that it meets again later.
            can_settle: !rules.two_metrics,
            most: usize::MAX,
            drafts: VecDeque::new(),
            block: Tally::default(),
            ready: VecDeque::new(),
        }
    }

    pub fn candidates_left(&self) -> usize {
        self.engine.candidates_left()
    }

    pub fn has_drafts(&self) -> bool {
        !self.drafts.is_empty()
    }

    /// Adds a block of canopies to `ready`, unless the run is over.
    pub fn step(&mut self, space: Space, tight: Option<Space>) {
        self.draft_block(space);
        while self.has_drafts() {
            self.apply_draft(tight);
        }
    }

    /// Searches for the next block of centers, unless drafts are waiting or the run is over.
    pub fn draft_block(&mut self, space: Space) {
        while !self.has_drafts() && self.candidates_left() > 0 {
            if let Rows::Objects(objects) = space.rows {
                self.draft_one_by_measuring(&**objects);
            } else {
                self.try_block(space);
            }
        }
    }

    /// Finishes the next draft, or drops it if an earlier canopy has taken its center.
    pub fn apply_draft(&mut self, tight: Option<Space>) {
        let Some(Canopy { center, rows }) = self.drafts.front_mut() else { return };
        let stands = self.engine.is_candidate(*center);
        if let Some(tight) = tight.filter(|_| stands) {
            retain(&mut rows.core, |row| self.engine.is_candidate(row));
            let distances = tight.paired(rows.core.len(), |at| (*center, rows.core[at]));
            let mut near = distances.iter().map(|&distance| distance <= self.rules.radii.inner);
            retain(&mut rows.core, |row| near.next() == Some(true) || row == *center);
        }
        if let Some(mut canopy) = self.drafts.pop_front().filter(|_| stands) {
            self.engine.apply(&mut canopy.rows);
            match (&mut self.retired, self.rules.members) {
                (None, _) => {}
                (Some(retired), Members::Remaining) => retired.add(&canopy.rows.core),
                (Some(retired), Members::All) => {
                    retired.add_center(canopy.center, &canopy.rows.members, |row| {
                        self.engine.is_candidate(row)
                    });
                }
            }
            self.block.centers += 1;
            self.block.core_shares += 1.0 / canopy.rows.core.len() as f64;
            self.ready.push_back(canopy);
        }
        if self.drafts.is_empty() {
            self.pace.record(std::mem::take(&mut self.block));
        }
    }

    /// With two metrics every row that joins is a suspect for the core.
    fn search_radii(&self) -> Radii {
        let Rules { radii, two_metrics, .. } = self.rules;
        if two_metrics { Radii::single(radii.outer) } else { radii }
    }

    fn try_block(&mut self, space: Space) {
        let len = space.rows.len();
        let hit_budget = hit_budget(space.rows) / if self.rules.distances { 2 } else { 1 };
        let wanted = self.most - self.ready.len();
        let most = self.settings.block.unwrap_or(self.index.block_size()).min(wanted);
        let plan = self.pace.plan(len, most, hit_budget, self.can_settle);
        let mut centers = self.engine.offer(plan.settle_among.unwrap_or(plan.centers)).to_vec();
        let mut drawn = centers.len();
        if plan.settle_among.is_some() {
            let block = Space { rows: &space.rows.take(&centers), ..space };
            let winners = settle(block, self.rules.radii.inner, plan.centers, self.settings);
            drawn = winners.last().map_or(0, |&last| last as usize + 1);
            centers = winners.iter().map(|&winner| centers[winner as usize]).collect();
        }
        let demand = Demand {
            radii: self.search_radii(),
            queries_to_come: self.pace.centers_to_come(self.candidates_left()).min(wanted),
            hit_budget,
        };
        self.forget_retired(space, demand.queries_to_come);
        let found = AtomicUsize::new(0);
        let draft = |query: usize, mut hits: Vec<Hit>| {
            found.fetch_add(hits.len(), Relaxed);
            let center = centers[query];
            self.retired.iter().for_each(|retired| retired.complete(center, &mut hits));
            let mut rows = self.engine.draft(Some(center), hits);
            if self.rules.distances {
                let members = &rows.members;
                rows.distances = Some(space.paired(members.len(), |at| (center, members[at])));
            }
            Canopy { center, rows }
        };
        let Some(drafts) = self.index.map_within(space, &space.rows.take(&centers), demand, draft)
        else {
            return self.pace.overran(centers.len());
        };
        self.drafts = drafts.into();
        self.block = Tally { drawn, hits: found.into_inner(), ..Tally::default() };
    }

    fn forget_retired(&mut self, space: Space, queries_to_come: usize) {
        if self.index.can_forget() {
            let (len, at_once) = (space.rows.len(), self.settings.search.is_some());
            let most_notes = 2 * len + space.rows.nbytes() / 256;
            let retired = self.retired.get_or_insert_with(|| Retired::new(len, most_notes));
            if let Some(rows) = retired.due(queries_to_come, at_once) {
                self.index.forget(space, rows);
            }
        }
    }

    /// The caller's function is the whole cost of such a run, so no call is made twice or in vain.
    fn draft_one_by_measuring(&mut self, objects: &dyn Objects) {
        let (center, radii) = (self.engine.offer(1)[0], self.search_radii());
        let (mut hits, mut distances) = (Vec::new(), Vec::new());
        for part in pool::ranges(0..objects.count(), 4096) {
            let mut rows = Vec::from_iter(part.start as u32..part.end as u32);
            retain(&mut rows, |row| row != center && self.engine.can_join(row));
            for (&row, distance) in rows.iter().zip(objects.distances(center, &rows)) {
                if distance <= radii.outer {
                    hits.push(Hit::new(row, distance <= radii.inner));
                    distances.push(distance);
                }
            }
        }
        distances.insert(hits.partition_point(|hit| hit.row() < center), 0.0);
        let mut rows = self.engine.draft(Some(center), hits);
        rows.distances = self.rules.distances.then_some(distances);
        self.drafts.push_back(Canopy { center, rows });
    }
}

/// A hit takes about 16 bytes on its way to a canopy. From 64 columns up, a dense run's working
/// memory is held to half of the input, and its index may take most of that.
fn hit_budget(rows: &Rows) -> usize {
    match rows {
        Rows::Dense(dense) if dense.width >= 64 => (rows.nbytes() / 128 - dense.len).max(1 << 18),
        _ => (rows.len() + rows.nbytes() / 64).max(1 << 20),
    }
}

/// The first `most` centers of a run over `block` alone, in input order, as row numbers in it.
///
/// When `block` holds the earliest candidates of a larger run, these are that run's next centers.
pub fn settle(block: Space, inner: f64, most: usize, settings: Settings) -> Vec<u32> {
    let radii = Radii::single(inner);
    let rules = Rules { radii, members: Members::Remaining, distances: false, two_metrics: false };
    let mut run = Run::new(block.rows.len(), Order::Input, rules, settings);
    (run.can_settle, run.most) = (false, most);
    while run.ready.len() < most && run.candidates_left() > 0 {
        run.step(block, None);
    }
    run.ready.iter().map(|canopy| canopy.center).collect()
}
