//! A second look at finished clusters: which members are unsure, and which clusters might be one.

use rustc_hash::FxHashSet;

use super::clusters::Clusters;
use super::model::Model;
use super::scorer::{MOST_VOTERS, Scored, Scorer, probability};
use crate::base::lists::Lists;
use crate::base::pool;

/// A pair over these log odds, about 1 in 20, is worth a person's look.
const DOUBTFUL: f32 = -4.25;
/// A record stays only in a cluster that fits it this many bits better than any other.
const CLEAR_LEAD: f32 = 2.0;

pub enum Membership {
    /// With this probability.
    Stays(f64),
    /// It fits two clusters, and is doubtful with a record of each.
    Leaves([Scored; 2]),
}

pub struct Review<'a> {
    pub model: &'a Model<'a>,
    pub clusters: &'a Clusters<'a>,
    /// For each record, the root of its cluster.
    pub roots: &'a [u32],
    /// The pairs between clusters that are not hopeless, the likeliest first.
    pub links: &'a [[u32; 2]],
}

impl Review<'_> {
    pub fn memberships(&self) -> impl Iterator<Item = Membership> {
        let ends = self.links.iter().flat_map(|&[a, b]| [(a, b), (b, a)]);
        let linked = Lists::<u32>::group(self.roots.len(), ends);
        let parts = pool::map(pool::ranges(0..self.roots.len(), 1024), |records| {
            let mut scorer = Scorer::new(self.model);
            Vec::from_iter(
                records
                    .map(|record| self.membership(&mut scorer, record as u32, linked.of(record))),
            )
        });
        parts.into_iter().flatten()
    }

    fn membership(&self, scorer: &mut Scorer, record: u32, linked: &[u32]) -> Membership {
        pool::checkpoint();
        let members = self.cluster_of(record);
        if members.len() == 1 || self.clusters.is_settled[record as usize] {
            return Membership::Stays(1.0);
        }
        let spread = members.iter().step_by(members.len().div_ceil(MOST_VOTERS));
        let rest = Vec::from_iter(spread.copied().filter(|&other| other != record));
        let own = scorer.compare_clusters(&[record], &rest).against_strangers();
        let score = probability(scorer.log_odds());
        let mut seen = FxHashSet::default();
        for &other in linked.iter().filter(|&&other| seen.insert(self.roots[other as usize])) {
            let rival =
                scorer.compare_clusters(&[record], self.cluster_of(other)).against_strangers();
            if rival > own - CLEAR_LEAD
                && scorer.log_odds() > 0.0
                && self.clusters.may_join(record, self.roots[other as usize])
            {
                let share = probability(own - rival);
                return Membership::Leaves([
                    ([record, rest[0]], share),
                    ([record, other], 1.0 - share),
                ]);
            }
        }
        Membership::Stays(score)
    }

    /// The best link between each two clusters that might be one.
    pub fn doubtful_links(&self) -> Vec<Scored> {
        let mut seen = FxHashSet::default();
        let is_first = |pair: &[u32; 2]| {
            let [a, b] = pair.map(|record| self.roots[record as usize]);
            self.clusters.may_merge([a, b]) && seen.insert([a.min(b), a.max(b)])
        };
        let best = Vec::from_iter(self.links.iter().copied().filter(is_first));
        let parts = pool::map(best.chunks(1024), |pairs| {
            let mut scorer = Scorer::new(self.model);
            Vec::from_iter(pairs.iter().filter_map(|&pair| {
                pool::checkpoint();
                let [first, second] = pair.map(|record| self.cluster_of(record));
                let log_odds = scorer.compare_clusters(first, second).log_odds();
                (log_odds > DOUBTFUL).then(|| (pair, probability(log_odds)))
            }))
        });
        parts.concat()
    }

    fn cluster_of(&self, record: u32) -> &[u32] {
        self.clusters.members(self.roots[record as usize])
    }
}
