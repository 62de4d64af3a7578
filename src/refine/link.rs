//! Record linkage: the rows of each core on the left, with the right rows near its center.

use std::collections::VecDeque;

use crate::base::memory::zeroed;
use crate::metric::Space;
use crate::rows::Rows;
use crate::run::{Order, Rules, Run};
use crate::search::settings::Settings;
use crate::search::{Hit, Index, Neighbor, Neighborhood, RadiusQuery, TopK, hit_budget};

/// A batch stops short once it covers this many times the centers before it, so that the first
/// pairs come at once however few there are in all.
const GROWTH: usize = 8;

#[derive(Clone, Copy)]
pub struct LinkRules {
    /// The right rows of a center.
    pub neighborhood: Neighborhood,
    pub distances: bool,
    pub batch_size: usize,
}

/// Pairs of a left and a right row.
pub struct Batch {
    pub lefts: Vec<i64>,
    pub rights: Vec<i64>,
    pub distances: Option<Vec<f64>>,
}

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

/// A core whose center has some right rows.
struct Found {
    /// How many centers came before its own.
    number: usize,
    core: Core,
    rights: Vec<u32>,
}

/// Holds no borrow of the rows. A step that raises loses nothing, and can be tried again.
pub struct Link {
    rules: LinkRules,
    /// Finds the cores. Without it every left row is a center.
    run: Option<Run>,
    index: Index,
    centers_searched: usize,
    rows_searched: usize,
    found: VecDeque<Found>,
    /// How many pairs of the first core in `found` are in earlier batches.
    pairs_done: usize,
    /// The next batch, for the caller to take once [`Link::prepare_batch`] has returned.
    pub ready: Option<Batch>,
}

impl Link {
    /// Cores of radius `inner` are drawn in `order`. If no row can be that near another, this is
    /// the radius join.
    pub fn new(len: usize, order: Order, inner: f64, rules: LinkRules, settings: Settings) -> Self {
        Self {
            rules,
            run: (inner > 0.0).then(|| Run::new(len, order, Rules::cores_only(inner), settings)),
            index: Index::new(settings),
            centers_searched: 0,
            rows_searched: 0,
            found: VecDeque::new(),
            pairs_done: 0,
            ready: None,
        }
    }

    /// Fills `ready`, unless there are no more pairs.
    pub fn prepare_batch(&mut self, left: &Rows, right: Space) {
        if self.ready.is_none() {
            let len = self.search_for_batch(left, right);
            self.ready = (len > 0).then(|| self.take_pairs(len));
        }
        if let Some(Batch { lefts, rights, distances: distances @ None }) = &mut self.ready
            && self.rules.distances
        {
            let measure = |at: usize| right.distance(left, lefts[at] as usize, rights[at] as usize);
            *distances = Some(Space::measure_all(lefts.len(), measure));
        }
    }

    /// Returns the length of the next batch, which does not depend on the search's blocks.
    fn search_for_batch(&mut self, left: &Rows, right: Space) -> usize {
        let mut pairs = 0;
        let mut cores = 0;
        while pairs < self.pairs_done.saturating_add(self.rules.batch_size) {
            let last_center = self.found.front().map_or(usize::MAX, |first| first.number * GROWTH);
            match self.found.get(cores) {
                Some(found) if found.number <= last_center => {
                    pairs += found.core.rows().len() * found.rights.len();
                    cores += 1;
                }
                None if self.rows_searched < left.len() && self.centers_searched <= last_center => {
                    self.search_block(left, right);
                }
                _ => break,
            }
        }
        (pairs - self.pairs_done).min(self.rules.batch_size)
    }

    fn take_pairs(&mut self, len: usize) -> Batch {
        let mut batch = Batch { lefts: zeroed(len), rights: zeroed(len), distances: None };
        let mut at = 0;
        while at < len {
            let Found { core, rights, .. } = &self.found[0];
            let left = core.rows()[self.pairs_done / rights.len()];
            let rest = &rights[self.pairs_done % rights.len()..];
            let count = rest.len().min(len - at);
            batch.lefts[at..at + count].fill(left.into());
            batch.rights[at..].iter_mut().zip(rest).for_each(|(slot, &row)| *slot = row.into());
            at += count;
            self.pairs_done += count;
            if self.pairs_done == core.rows().len() * rights.len() {
                self.found.pop_front();
                self.pairs_done = 0;
            }
        }
        batch
    }

    fn search_block(&mut self, left: &Rows, right: Space) {
        let Neighborhood { count, radius } = self.rules.neighborhood;
        let is_top_k = count < right.rows.len();
        let that_fit = if is_top_k { hit_budget(right.rows) / count } else { usize::MAX };
        let most = self.index.block_size().min(that_fit).min(self.centers_searched * GROWTH).max(1);
        let (centers, queries_to_come) = self.next_centers(Space { rows: left, ..right }, most);
        let queries = left.take(&centers);
        let near = if is_top_k {
            let top = TopK { radius, queries_to_come, ..TopK::new(count) };
            let lists = self.index.nearest_lists(right, &queries, top);
            lists.iter().map(|list| ascending_rows(list)).collect()
        } else {
            let query = RadiusQuery { queries_to_come, ..RadiusQuery::new(radius) };
            self.index.within(right, &queries, query, |_, hits| Hit::into_rows(hits))
        };
        for (center, rights) in centers.into_iter().zip(near) {
            let canopy = self.run.as_mut().and_then(|run| run.ready.pop_front());
            let core = canopy.map_or(Core::Alone(center), |canopy| Core::Shared(canopy.rows.core));
            self.rows_searched += core.rows().len();
            if !rights.is_empty() {
                self.found.push_back(Found { number: self.centers_searched, core, rights });
            }
            self.centers_searched += 1;
        }
    }

    /// Up to `most` centers, and a guess at how many will follow.
    fn next_centers(&mut self, left: Space, most: usize) -> (Vec<u32>, usize) {
        let Some(run) = &mut self.run else {
            let end = left.rows.len().min(self.rows_searched + most);
            return ((self.rows_searched as u32..end as u32).collect(), left.rows.len() - end);
        };
        while run.ready.len() < most && run.next_side().is_some() {
            run.step(left);
        }
        let centers = run.ready.iter().take(most).map(|canopy| canopy.center);
        (centers.collect(), run.ready.len().saturating_sub(most) + run.centers_to_come())
    }
}

fn ascending_rows(neighbors: &[Neighbor]) -> Vec<u32> {
    let mut rows = Vec::from_iter(neighbors.iter().map(|near| near.row));
    rows.sort_unstable();
    rows
}
