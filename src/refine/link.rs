//! Record linkage: the rows of each core on the left, with the right rows near its center.

use std::collections::VecDeque;

use crate::base::memory::zeroed;
use crate::metric::Space;
use crate::rows::Rows;
use crate::run::pace::{Pace, Tally};
use crate::run::{Members, Order, Rules, Run};
use crate::search::settings::Settings;
use crate::search::{Demand, Hit, Index, Radii};

/// A batch stops short once it covers this many times the centers before it, so that the first
/// pairs come at once however few there are in all.
const GROWTH: usize = 8;
const LEAST_HIT_BUDGET: usize = 1 << 22;

/// The left rows of one center.
enum Core {
    Alone(u32),
    Shared(Vec<u32>),
}

impl Core {
    fn rows(&self) -> &[u32] {
        match self {
            Self::Alone(row) => std::slice::from_ref(row),
            Self::Shared(rows) => rows,
        }
    }
}

/// Holds no borrow of the rows. A step that raises loses nothing, and can be tried again.
pub struct Link {
    radius: f64,
    batch_size: usize,
    /// Finds the cores. Without it every left row is a center.
    run: Option<Run>,
    index: Index,
    pace: Pace,
    centers_searched: usize,
    rows_searched: usize,
    /// The cores that have hits, each with the number of its center.
    found: VecDeque<(usize, Core, Vec<Hit>)>,
    /// How many pairs of the first core in `found` have been handed out.
    handed_out: usize,
}

impl Link {
    /// Cores are drawn in `order`; with none, this is the radius join.
    pub fn new(
        left_len: usize,
        radii: Radii,
        order: Option<Order>,
        batch_size: usize,
        settings: Settings,
    ) -> Self {
        let rules = Rules {
            radii: Radii::single(radii.inner),
            members: Members::Remaining,
            distances: false,
            two_metrics: false,
        };
        Self {
            radius: radii.outer,
            batch_size,
            run: order.map(|order| Run::new(left_len, order, rules, settings)),
            index: Index::new(settings),
            pace: Pace::default(),
            centers_searched: 0,
            rows_searched: 0,
            found: VecDeque::new(),
            handed_out: 0,
        }
    }

    /// The left and the right rows of the next pairs. Batches do not depend on the search's blocks.
    pub fn next_batch(&mut self, left: &Rows, right: Space) -> Option<[Vec<i64>; 2]> {
        let (mut len, mut cores) = (0, 0);
        while len < self.handed_out.saturating_add(self.batch_size) {
            let last_center = self.found.front().map_or(usize::MAX, |first| first.0 * GROWTH);
            match self.found.get(cores) {
                Some((center, core, hits)) if *center <= last_center => {
                    len += core.rows().len() * hits.len();
                    cores += 1;
                }
                None if self.rows_searched < left.len() && self.centers_searched <= last_center => {
                    self.search_block(left, right);
                }
                _ => break,
            }
        }
        (cores > 0).then(|| self.hand_out((len - self.handed_out).min(self.batch_size)))
    }

    fn hand_out(&mut self, len: usize) -> [Vec<i64>; 2] {
        let (mut lefts, mut rights, mut at) = (zeroed::<i64>(len), zeroed::<i64>(len), 0);
        while let Some((_, core, hits)) = self.found.front().filter(|_| at < len) {
            let (row, first) = (self.handed_out / hits.len(), self.handed_out % hits.len());
            let count = (hits.len() - first).min(len - at);
            lefts[at..at + count].fill(core.rows()[row].into());
            let slots = rights[at..].iter_mut().zip(&hits[first..]);
            slots.for_each(|(slot, hit)| *slot = hit.row().into());
            at += count;
            self.handed_out += count;
            if self.handed_out == core.rows().len() * hits.len() {
                self.found.pop_front();
                self.handed_out = 0;
            }
        }
        [lefts, rights]
    }

    fn search_block(&mut self, left: &Rows, right: Space) {
        let hit_budget = right.rows.len().max(LEAST_HIT_BUDGET);
        let most = self.pace.plan(left.len(), self.index.block_size(), hit_budget, false).centers;
        let rows_left = left.len() - self.rows_searched;
        let (centers, queries_to_come): (Vec<u32>, _) = match &mut self.run {
            None => ((self.rows_searched as u32..).take(most.min(rows_left)).collect(), rows_left),
            Some(run) => {
                while run.ready.len() < most && run.candidates_left() > 0 {
                    run.step(Space { rows: left, ..right }, None);
                }
                let centers = run.ready.iter().take(most).map(|canopy| canopy.center);
                (centers.collect(), self.pace.centers_to_come(rows_left))
            }
        };
        let demand = Demand { radii: Radii::single(self.radius), queries_to_come, hit_budget };
        let Some(found) = self.index.within(right, &left.take(&centers), demand) else {
            return self.pace.overran(centers.len());
        };
        let mut block = Tally { drawn: centers.len(), centers: centers.len(), ..Tally::default() };
        for (center, hits) in centers.into_iter().zip(found) {
            let canopy = self.run.as_mut().and_then(|run| run.ready.pop_front());
            let core = canopy.map_or(Core::Alone(center), |canopy| Core::Shared(canopy.rows.core));
            block.hits += hits.len();
            block.core_shares += 1.0 / core.rows().len() as f64;
            self.rows_searched += core.rows().len();
            if !hits.is_empty() {
                self.found.push_back((self.centers_searched, core, hits));
            }
            self.centers_searched += 1;
        }
        self.pace.record(block);
    }
}
