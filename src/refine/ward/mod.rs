//! Ward's method (1963), in memory that is linear in the rows.
//!
//! The plain algorithm merges the two [`clusters`] whose union adds least to the sum of squares,
//! which is the *cost* of the pair. No merge brings a third cluster nearer, so two clusters that are
//! each other's nearest may merge at any time, and a cluster's nearest stands until that one merges.
//!
//! The tricks:
//! - Many clusters look for their nearest at once: in a [`tree`], or where that would rule out none,
//!   by a [`scan`] of bytes.
//! - After a merge, only the union and the clusters that others wait for must look again. The rest
//!   do so as fast as merges pay for it. So where few pairs can merge at a time, as along a chain or
//!   round a hub, this turns into the nearest-neighbour chain (Murtagh, 1983).
//! - Among many columns a search is costly, so each leaves a [`shortlist`] that spares the next few.
//! - Rows that are few beside their columns get no search, but a [`table`] of all the costs.
//!
//! All sums are float64 in a fixed order, and no batch depends on the threads.

mod clusters;
mod layout;
mod scale;
mod scan;
mod search;
mod shortlist;
mod table;
mod tree;

use std::collections::VecDeque;
use std::mem::take;

use clusters::Clusters;
use search::Search;
use shortlist::{Candidate, Shortlist};

use super::linkage::Merge;
use super::matrix::Matrix;
use crate::base::progress::Progress;
use crate::base::{pool, trace};
use crate::rows::Float;
use crate::search::settings::Settings;

/// Each merge lets this many clusters look again that need not.
const SEARCHES_PER_MERGE: usize = 12;

/// The merges of all the rows, at SciPy's heights. They are not sorted, but none comes before, or is
/// lower than, those that it builds on. The weights are positive.
pub fn merges<T: Float>(
    matrix: Matrix<T>,
    weights: Vec<f64>,
    settings: Settings,
    progress: &Progress,
) -> Vec<Merge> {
    let len = matrix.len();
    if len < 2 {
        return Vec::new();
    }
    if table::suits(len, matrix.width) && settings.block.is_none() {
        trace::record(|| "ward table");
        return table::merges(matrix, weights, settings.simd, progress);
    }
    let mut ward = Ward::new(Clusters::new(matrix, weights, settings.simd), settings);
    let mut allowance = len;
    while ward.merges.len() < len - 1 {
        let before = ward.merges.len();
        ward.step(allowance);
        allowance = 1 + SEARCHES_PER_MERGE * (ward.merges.len() - before);
        progress.advance(ward.merges.len() - before);
    }
    ward.merges
}

#[derive(Clone, Copy, PartialEq)]
enum Nearest {
    Unknown,
    /// It is in the batch that is being searched for.
    Sought,
    Known {
        cluster: u32,
        cost: f64,
    },
    /// The cluster is part of another.
    Gone,
}

/// A cluster goes by the name of one of its rows.
struct Ward<'a, T> {
    clusters: Clusters<'a, T>,
    search: Search,
    nearest: Vec<Nearest>,
    /// For each cluster, those that have found it their nearest since its last merge.
    suitors: Vec<Vec<u32>>,
    shortlists: Vec<Shortlist>,
    /// How many clusters a search finds.
    count: usize,
    /// Clusters whose nearest may be unknown. Those that are urgent stand in the way of a merge.
    urgent: Vec<u32>,
    queue: VecDeque<u32>,
    heights: Vec<f64>,
    merges: Vec<Merge>,
}

impl<'a, T: Float> Ward<'a, T> {
    fn new(clusters: Clusters<'a, T>, settings: Settings) -> Self {
        let len = clusters.matrix.len();
        let count =
            settings.block.unwrap_or(shortlist::length_for(len, clusters.matrix.width)).min(len);
        let (search, shortlists) = Search::start(&clusters, count, settings);
        Self {
            search,
            clusters,
            nearest: vec![Nearest::Unknown; len],
            suitors: vec![Vec::new(); len],
            shortlists,
            count,
            urgent: Vec::new(),
            queue: (0..len as u32).collect(),
            heights: vec![0.0; len],
            merges: Vec::with_capacity(len),
        }
    }

    /// Finds the nearest of the urgent clusters and of `allowance` others, and makes the merges that
    /// follow.
    fn step(&mut self, allowance: usize) {
        pool::checkpoint();
        if 5 * (self.nearest.len() - self.merges.len()) < 3 * self.search.layout().order.len() {
            self.search.rebuild(&self.clusters, self.remaining());
        }
        let mut batch = self.next_batch(allowance);
        if batch.is_empty() {
            // Rounding has made a ring of clusters, each waiting for the next. Its cheapest merges.
            trace::record(|| "ring");
            batch = self.remaining();
        } else {
            self.find_nearest(&batch);
        }
        batch.into_iter().for_each(|cluster| self.try_to_merge(cluster));
    }

    fn remaining(&self) -> Vec<u32> {
        self.search
            .layout()
            .order
            .iter()
            .copied()
            .filter(|&at| self.nearest[at as usize] != Nearest::Gone)
            .collect()
    }

    /// In the order of the search.
    fn next_batch(&mut self, allowance: usize) -> Vec<u32> {
        let mut seek = |&cluster: &u32| {
            let nearest = &mut self.nearest[cluster as usize];
            let is_unknown = *nearest == Nearest::Unknown;
            if is_unknown {
                *nearest = Nearest::Sought;
            }
            is_unknown
        };
        let mut batch = take(&mut self.urgent);
        batch.retain(&mut seek);
        batch.extend(std::iter::from_fn(|| self.queue.pop_front()).filter(seek).take(allowance));
        self.search.layout().sort(&mut batch);
        batch
    }

    fn find_nearest(&mut self, batch: &[u32]) {
        let mut unanswered = Vec::new();
        let mut lists =
            Vec::from_iter(batch.iter().map(|&at| take(&mut self.shortlists[at as usize])));
        if self.count > 1 {
            pool::map(batch.chunks(32).zip(lists.chunks_mut(32)), |(batch, lists)| {
                for (&cluster, list) in batch.iter().zip(lists) {
                    list.refresh(cluster, &self.clusters, self.count);
                }
            });
        }
        for (&cluster, list) in batch.iter().zip(lists) {
            match list.nearest() {
                Some(nearest) => self.record(cluster, nearest, list),
                None => unanswered.push(cluster),
            }
        }
        let found = self.search.nearest(&self.clusters, &unanswered, self.count);
        for (&cluster, found) in unanswered.iter().zip(found.chunks(self.count)) {
            self.record(cluster, found[0], Shortlist::new(found, &self.clusters));
        }
    }

    fn record(&mut self, cluster: u32, nearest: Candidate, shortlist: Shortlist) {
        let Candidate { cluster: other, cost, .. } = nearest;
        self.nearest[cluster as usize] = Nearest::Known { cluster: other, cost };
        self.suitors[other as usize].push(cluster);
        self.shortlists[cluster as usize] = shortlist;
    }

    /// Merges a cluster with its nearest, if that has none nearer.
    fn try_to_merge(&mut self, own: u32) {
        let Nearest::Known { cluster: other, cost } = self.nearest[own as usize] else { return };
        match self.nearest[other as usize] {
            Nearest::Known { cluster, cost: least } if cluster == own || cost <= least => {
                self.merge([own, other]);
            }
            Nearest::Unknown => self.urgent.push(other),
            _ => {}
        }
    }

    fn merge(&mut self, pair: [u32; 2]) {
        pool::checkpoint();
        let places = pair.map(|cluster| cluster as usize);
        let shortlists = places.map(|at| take(&mut self.shortlists[at]));
        let shortlist = Shortlist::of_union(shortlists, pair.map(|at| self.clusters.weight(at)));
        let ([kept, gone], cost) = self.clusters.merge(pair);
        // Rounding must not put a merge below those that it builds on.
        let height =
            places.iter().fold((2.0 * cost).sqrt(), |most, &at| most.max(self.heights[at]));
        self.merges.push(Merge { items: pair, height });
        self.heights[kept as usize] = height;
        self.shortlists[kept as usize] = shortlist;
        self.search.follow_merge(&self.clusters, kept, gone);
        self.nearest[kept as usize] = Nearest::Unknown;
        self.nearest[gone as usize] = Nearest::Gone;
        self.urgent.push(kept);
        for suitor in places.into_iter().flat_map(|at| take(&mut self.suitors[at])) {
            let nearest = &mut self.nearest[suitor as usize];
            if matches!(nearest, Nearest::Known { cluster, .. } if pair.contains(cluster)) {
                *nearest = Nearest::Unknown;
                self.queue.push_back(suitor);
            }
        }
    }
}
