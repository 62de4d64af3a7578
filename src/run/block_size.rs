//! How large the next block is. No choice here changes the result.
//!
//! The search for a candidate is wasted if an earlier center of the same block takes it. Settling
//! the candidates among themselves first avoids that, at the cost of a small run.

/// The share of a block's searches that may be wasted before settling is the cheaper way.
const TOLERABLE_WASTE: f64 = 0.1;
const MOST_TO_SETTLE: usize = 1 << 14;
/// A block has at most this many times the centers before it, so that early canopies come soon.
pub const GROWTH: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct BlockOutcome {
    /// The candidates up to the last one that was searched for.
    pub drawn: usize,
    /// Those of them that became centers.
    pub centers: usize,
    /// The sum of 1 / size over their cores.
    pub inverse_core_sizes: f64,
}

pub struct BlockSize {
    /// The most rows to search for.
    pub centers: usize,
    /// How many candidates to settle first, if any.
    pub settle_among: Option<usize>,
}

#[derive(Default)]
pub struct BlockSizer {
    pub last: BlockOutcome,
    centers_so_far: usize,
}

impl BlockSizer {
    pub fn add_center(&mut self, core_size: usize) {
        self.last.centers += 1;
        self.last.inverse_core_sizes += 1.0 / core_size as f64;
        self.centers_so_far += 1;
    }

    /// The first block is one center, so that the first canopy is immediate. Later ones grow to
    /// `most` centers.
    pub fn next(&self, rows: usize, most: usize, can_settle: bool) -> BlockSize {
        let BlockOutcome { drawn, centers: found, .. } = self.last;
        if found == 0 {
            return BlockSize { centers: 1, settle_among: None };
        }
        let centers = most.min(self.centers_so_far * GROWTH).max(1);
        // One loss is added, as a small block that lost nothing is weak evidence of a low rate.
        let waste = (drawn - found + 1) as f64 / drawn as f64;
        if !can_settle {
            // Waste grows in proportion to the block, so this aims at wasting a quarter.
            let growth = (0.25 / waste).clamp(0.5, 4.0);
            let size = ((drawn as f64 * growth) as usize).max(2 * found.min(4));
            return BlockSize { centers: centers.min(size), settle_among: None };
        }
        if centers == 1 || waste * (centers as f64 / drawn as f64) <= TOLERABLE_WASTE {
            return BlockSize { centers, settle_among: None };
        }
        // Enough candidates to yield the centers at the last block's rate, with a margin that is
        // wide while the rate rests on few centers.
        let expected = centers * drawn / found;
        let with_margin = match found {
            0..16 => 16 * expected,
            16..256 => 3 * expected / 2,
            _ => 9 * expected / 8,
        };
        let among = with_margin.min(rows / 16).min(MOST_TO_SETTLE).max(centers);
        BlockSize { centers, settle_among: Some(among) }
    }

    /// For a search whose blocks cost so much, however small, that waste is the lesser evil.
    pub fn next_despite_waste(&self, most: usize) -> BlockSize {
        BlockSize { centers: most.min(self.last.drawn * GROWTH).max(1), settle_among: None }
    }

    /// A guess at the centers still to come, which tells whether an index would pay.
    pub fn centers_to_come(&self, candidates_left: usize) -> usize {
        // A center with a core of s rows stands for candidates that need 1 / s of a center each.
        let per_candidate = self.last.inverse_core_sizes / self.last.centers.max(1) as f64;
        // Cores shrink as a run goes on, so more centers come than that.
        let guess = (2.5 * per_candidate * candidates_left as f64) as usize;
        // The first few centers may all be outliers, so they cannot vouch for very many more.
        let so_far = self.centers_so_far;
        let credible = so_far.saturating_mul(so_far).saturating_mul(32);
        guess.min(credible).max(so_far / 2).min(candidates_left)
    }
}
