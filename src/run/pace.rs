//! How large the next block is. No choice here changes the result.

/// What happened in one block.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The candidates up to the last one that was searched for.
    pub drawn: usize,
    pub centers: usize,
    /// What the search found, whether or not it could join.
    pub hits: usize,
    /// The sum of 1 / size over the cores.
    pub core_shares: f64,
}

pub struct Plan {
    /// The most rows to search for.
    pub centers: usize,
    /// How many candidates to settle first. If `None`, the search is for the candidates as they
    /// come, and is wasted on any that an earlier one takes.
    pub settle_among: Option<usize>,
}

/// The share of a block's searches that may be wasted before settling is the cheaper way.
const TOLERABLE_WASTE: f64 = 0.1;
const MOST_TO_SETTLE: usize = 1 << 14;

#[derive(Default)]
pub struct Pace {
    last: Tally,
    centers_so_far: usize,
    /// Set when a block has found more rows than there was room for.
    retry_with: Option<usize>,
}

impl Pace {
    /// The first block is one center, so that the first canopy is immediate. Later ones grow to
    /// `most` centers, as long as their hits are expected to fill at most half of `hit_budget`.
    pub fn plan(&self, rows: usize, most: usize, hit_budget: usize, can_settle: bool) -> Plan {
        let Tally { drawn, centers: found, hits, .. } = self.last;
        if found == 0 {
            return Plan { centers: 1, settle_among: None };
        }
        let fits = hit_budget / 2 / hits.div_ceil(found).max(1);
        let centers =
            self.retry_with.unwrap_or(fits.min(most).min(self.centers_so_far * 64)).max(1);
        // One loss is assumed, as a small block that lost nothing proves little.
        let waste = (drawn - found + 1) as f64 / drawn as f64;
        if !can_settle {
            let growth = (0.25 / waste).clamp(0.5, 4.0);
            let paced = ((drawn as f64 * growth) as usize).max(2 * found.min(4));
            return Plan { centers: centers.min(paced), settle_among: None };
        }
        if centers == 1 || waste * (centers as f64 / drawn as f64) <= TOLERABLE_WASTE {
            return Plan { centers, settle_among: None };
        }
        let generous = centers * drawn / found * if found < 16 { 32 } else { 3 } / 2;
        let among = generous.min(rows / 16).min(MOST_TO_SETTLE).max(centers);
        Plan { centers, settle_among: Some(among) }
    }

    pub fn record(&mut self, block: Tally) {
        self.last = block;
        self.centers_so_far += block.centers;
        self.retry_with = None;
    }

    pub fn overran(&mut self, centers: usize) {
        self.retry_with = Some(centers / 2);
    }

    /// A guess at the centers still to come, which tells whether an index would pay.
    ///
    /// A center stands for the candidates like it, which need one center for each core's worth of
    /// them. Cores shrink as a run goes on, and a few centers are little evidence.
    pub fn centers_to_come(&self, candidates_left: usize) -> usize {
        let (share, so_far) =
            (self.last.core_shares / self.last.centers.max(1) as f64, self.centers_so_far);
        let guess = (2.5 * share * candidates_left as f64) as usize;
        guess
            .min(so_far.saturating_mul(so_far).saturating_mul(32))
            .max(so_far / 2)
            .min(candidates_left)
    }
}
