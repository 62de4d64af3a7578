//! One canopy run: the engine, fed block by block from a search.

use std::collections::VecDeque;

use crate::engine::{Engine, Group, Members};
use crate::order::Order;
use crate::pace::{Pace, Tally};
use crate::pool;
use crate::row_set::keep;
use crate::rows::Rows;
use crate::search::{Demand, Hit, Radii, Searcher};
use crate::settings::Settings;
use crate::space::Space;

#[derive(Clone)]
pub struct Canopy {
    pub center: u32,
    pub rows: Group,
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
    searcher: Searcher,
    pace: Pace,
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
            engine: Engine::new(len, order, rules.members),
            searcher: Searcher::new(settings),
            pace: Pace::default(),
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
            if let Rows::Objects(_) = space.rows {
                self.draft_one_by_measuring(space);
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
            keep(&mut rows.core, |row| self.engine.is_candidate(row));
            let distances = tight.paired(rows.core.len(), |at| (*center, rows.core[at]));
            let mut near = distances.iter().map(|&distance| distance <= self.rules.radii.inner);
            keep(&mut rows.core, |row| near.next() == Some(true) || row == *center);
        }
        if let Some(mut canopy) = self.drafts.pop_front().filter(|_| stands) {
            self.block.memberships += canopy.rows.members.len();
            self.engine.apply(&mut canopy.rows);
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
        let room = (len + space.rows.nbytes() / 128).max(1 << 20);
        let hit_budget = if self.rules.distances { room / 2 } else { room };
        let wanted = self.most - self.ready.len();
        let most = self.settings.block.unwrap_or(self.searcher.block_size()).min(wanted);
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
        let Some(hits) = self.searcher.within(space, &space.rows.take(&centers), demand) else {
            return self.pace.overran(centers.len());
        };
        let draft = |(&center, hits)| {
            let mut rows = self.engine.draft(Some(center), hits);
            if self.rules.distances {
                let members = &rows.members;
                rows.distances = Some(space.paired(members.len(), |at| (center, members[at])));
            }
            Canopy { center, rows }
        };
        self.drafts = pool::map(centers.iter().zip(hits), draft).into();
        self.block.drawn = drawn;
    }

    /// The caller's function is the whole cost of such a run, so no call is made twice or in vain.
    fn draft_one_by_measuring(&mut self, space: Space) {
        let (center, radii) = (self.engine.offer(1)[0], self.search_radii());
        let (mut hits, mut distances) = (Vec::new(), Vec::new());
        for row in (0..space.rows.len() as u32).filter(|&row| self.engine.can_join(row)) {
            let distance = space.between(center, row);
            if distance <= radii.outer || row == center {
                hits.push(Hit::new(row, distance <= radii.inner));
                distances.push(distance);
            }
        }
        let mut rows = self.engine.draft(Some(center), hits);
        rows.distances = self.rules.distances.then_some(distances);
        self.drafts.push_back(Canopy { center, rows });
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
