//! Finds the rows near a block of centers, in one parallel search.

use super::block_size::{BlockOutcome, BlockSizer};
use super::engine::{Engine, Members};
use super::retired::Retired;
use super::{Canopy, Rules, settle_with};
use crate::metric::Space;
use crate::rows::Rows;
use crate::search::settings::Settings;
use crate::search::{Hit, Index, RadiusQuery, distances_from};

/// Among fewer rows, noting a retired center costs about as much as it saves.
const FEW_ROWS: usize = 2048;
/// Starting a block costs about as much as searching so many bytes of rows for one query.
const BYTES_FOR_A_BLOCK: usize = 1 << 18;

pub struct Blocks {
    rules: Rules,
    settings: Settings,
    index: Index,
    sizer: BlockSizer,
    /// Made once there is an index that can forget rows.
    retired: Option<Retired>,
    can_settle: bool,
    /// How many more canopies the caller wants.
    wanted: usize,
    /// A block has at least so many candidates, even if most of their searches are wasted.
    least_block: usize,
}

impl Blocks {
    pub fn new(rules: Rules, settings: Settings) -> Self {
        Self {
            rules,
            settings,
            index: Index::new(settings),
            sizer: BlockSizer::default(),
            retired: None,
            // Settling would show the precise metric pairs that it meets again later.
            can_settle: !rules.two_metrics,
            wanted: usize::MAX,
            least_block: 1,
        }
    }

    /// For the small run that settles another's block, and needs only its first `most` canopies.
    pub fn serve_settling(&mut self, index: Index, most: usize, rows: &Rows) {
        self.index = index;
        self.least_block = (BYTES_FOR_A_BLOCK / rows.nbytes().max(1)).clamp(1, 64);
        self.can_settle = false;
        self.wanted = most;
    }

    pub fn centers_to_come(&self, candidates_left: usize) -> usize {
        self.sizer.centers_to_come(candidates_left).min(self.wanted)
    }

    /// The canopies of the next centers, each as if it were the next to be applied.
    pub fn draft(&mut self, space: Space, engine: &mut Engine) -> Vec<Canopy> {
        let (centers, ranks) = self.draw_centers(space, engine);
        let query = RadiusQuery {
            radii: self.rules.search_radii(),
            queries_to_come: self.centers_to_come(engine.candidates_left()),
            keeps_distances: self.rules.distances,
        };
        self.forget_retired(space, query.queries_to_come);
        let draft = |at: usize, mut hits: Vec<Hit>| {
            let center = centers[at];
            if let Some(retired) = &self.retired {
                retired.add_to_hits(center, &mut hits);
            }
            let mut rows = engine.draft(Some(center), hits);
            if self.rules.distances {
                let level = self.settings.simd;
                rows.distances = Some(distances_from(level, space, center, &rows.members));
            }
            Canopy { center, rows }
        };
        let drafts = self.index.within(space, &space.rows.take(&centers), query, draft);
        let drawn = ranks[drafts.len() - 1] as usize + 1;
        self.sizer.last = BlockOutcome { drawn, ..BlockOutcome::default() };
        drafts
    }

    /// Takes note of a canopy that has been applied.
    pub fn note(&mut self, canopy: &Canopy, engine: &Engine) {
        self.wanted -= 1;
        self.sizer.add_center(canopy.rows.core.len());
        match (&mut self.retired, self.rules.members) {
            (None, _) => {}
            (Some(retired), Members::Remaining) => retired.add(&canopy.rows.core),
            (Some(retired), Members::All) => {
                let is_candidate = |row| engine.is_candidate(row);
                retired.add_center(canopy.center, &canopy.rows.members, is_candidate);
            }
        }
    }

    /// The rows to search for, and the rank of each among the candidates.
    fn draw_centers(&self, space: Space, engine: &mut Engine) -> (Vec<u32>, Vec<u32>) {
        let most = self.index.block_size().min(self.wanted);
        let size = if space.rows.buckets().is_some() && !self.can_settle {
            self.sizer.next_despite_waste(most)
        } else {
            self.sizer.next(space.rows.len(), most, self.can_settle)
        };
        let offered =
            engine.offer(size.settle_among.unwrap_or(size.centers.max(self.least_block.min(most))));
        let ranks = if size.settle_among.is_some() {
            let block = Space { rows: &space.rows.take(offered), ..space };
            settle_with(
                self.index.for_fewer_rows(),
                block,
                self.rules.radii.inner,
                size.centers,
                self.settings,
            )
        } else {
            (0..offered.len() as u32).collect()
        };
        (ranks.iter().map(|&rank| offered[rank as usize]).collect(), ranks)
    }

    fn forget_retired(&mut self, space: Space, queries_to_come: usize) {
        let is_forced = self.settings.search.is_some();
        if !self.index.can_forget() || (space.rows.len() < FEW_ROWS && !is_forced) {
            return;
        }
        let retired = self.retired.get_or_insert_with(|| Retired::new(space.rows));
        let cost = if is_forced { 0.0 } else { self.index.cost_of_forgetting() };
        if let Some(rows) = retired.due(queries_to_come, cost) {
            self.index.forget(space, rows);
        }
    }
}
