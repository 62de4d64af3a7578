//! Ward's method (1963) on weighted points.
//!
//! Its time is quadratic, so many points are cut into patches, and only the cheapest of the merges
//! within patches are made. Each round cuts afresh, which lets points meet across an old border.

use super::centroids::{Centroids, fast_square};
use crate::base::pool;
use crate::base::union_find::UnionFind;
use crate::refine::linkage::{Clusters, Merge, chain};
use crate::rows::Shuffle;
use crate::simd::dispatch;

const PATCH: usize = 2048;

/// The clusters that are left, packed at the front.
struct Ward {
    points: Centroids,
    inverse_weights: Vec<f64>,
    names: Vec<u32>,
    /// Where each name stands in the others.
    slots: Vec<Option<usize>>,
}

/// Merges `points` down to `count`, and returns the number of each one's cluster.
pub fn reduce(mut points: Centroids, mut weights: Vec<f64>, count: usize) -> Vec<u32> {
    let mut labels = Vec::from_iter(0..points.len() as u32);
    while points.len() > count {
        let len = points.len();
        let excess = len - count;
        let mut order = Shuffle::new(len, 0, points.level).rows(0..len);
        let patches = cut(&points, &mut order);
        let mut merges =
            pool::map(patches, |patch| merges_within(patch, &points, &weights)).concat();
        merges.sort_by(|a, b| a.height.total_cmp(&b.height));
        merges.truncate(if len <= PATCH { excess } else { excess - excess / 4 });
        (points, weights) = apply(&merges, &points, &weights, &mut labels);
    }
    labels
}

/// Halves some points, across the line through the first and the last, until the parts are small.
fn cut<'a>(points: &Centroids, some: &'a mut [u32]) -> Vec<&'a [u32]> {
    if some.len() <= PATCH {
        return vec![some];
    }
    pool::checkpoint();
    let [first, last] = [some[0], some[some.len() - 1]].map(|end| points.of(end));
    let along =
        |&at: &u32| (fast_square(points.of(at), first) - fast_square(points.of(at), last), at);
    let mut keyed: Vec<_> = some.iter().map(along).collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    some.iter_mut().zip(keyed).for_each(|(slot, (_, at))| *slot = at);
    let (lower, upper) = some.split_at_mut(some.len() / 2);
    [cut(points, lower), cut(points, upper)].concat()
}

fn merges_within(patch: &[u32], points: &Centroids, weights: &[f64]) -> Vec<Merge> {
    let values = patch.iter().flat_map(|&at| points.of(at)).copied().collect();
    let mut ward = Ward {
        points: Centroids::new(values, points.width, points.level),
        inverse_weights: patch.iter().map(|&at| weights[at as usize].recip()).collect(),
        names: (0..patch.len() as u32).collect(),
        slots: (0..patch.len()).map(Some).collect(),
    };
    let rename = |merge: Merge| Merge { items: merge.items.map(|at| patch[at as usize]), ..merge };
    chain(patch.len(), &mut ward).into_iter().map(rename).collect()
}

/// The merged points and their weights. `labels`, which name points, follow them.
fn apply(
    merges: &[Merge],
    points: &Centroids,
    weights: &[f64],
    labels: &mut [u32],
) -> (Centroids, Vec<f64>) {
    let width = points.width;
    let mut sets = UnionFind::new(points.len());
    merges.iter().for_each(|merge| sets.unite(merge.items[0], merge.items[1]));
    let (mut means, mut totals) = (Vec::new(), Vec::new());
    let mut slots = vec![0; points.len()];
    for (at, &weight) in (0..).zip(weights) {
        // A root is the lowest of its set, so it has been met.
        let root = sets.root(at);
        if root == at {
            slots[at as usize] = totals.len();
            means.extend_from_slice(points.of(at));
            totals.push(weight);
        } else {
            let slot = slots[root as usize];
            totals[slot] += weight;
            move_toward(&mut means[slot * width..][..width], points.of(at), weight / totals[slot]);
        }
    }
    labels.iter_mut().for_each(|label| *label = slots[sets.root(*label) as usize] as u32);
    (Centroids::new(means, width, points.level), totals)
}

fn move_toward(point: &mut [f64], other: &[f64], fraction: f64) {
    point.iter_mut().zip(other).for_each(|(x, other)| *x += (other - *x) * fraction);
}

impl Ward {
    fn slot(&self, cluster: u32) -> usize {
        self.slots[cluster as usize].expect("the chain holds only clusters that exist")
    }
}

impl Clusters for Ward {
    fn exists(&self, cluster: u32) -> bool {
        self.slots[cluster as usize].is_some()
    }

    fn nearest(&mut self, cluster: u32) -> Option<(u32, f64)> {
        let slot = self.slot(cluster);
        let mut costs = self.points.squares_from(self.points.of(slot as u32));
        costs[slot] = f64::INFINITY;
        // Floats that are not negative are ordered as their bits, whose loops become vectors.
        let mut least = f64::MAX.to_bits();
        let own = self.inverse_weights[slot];
        dispatch!(self.points.level, |_simd| for (cost, other) in
            costs.iter_mut().zip(&self.inverse_weights)
        {
            *cost /= own + other;
            least = least.min(cost.to_bits());
        });
        let nearest = costs.iter().position(|cost| cost.to_bits() == least)?;
        Some((self.names[nearest], costs[nearest]))
    }

    fn merge(&mut self, first: u32, second: u32) -> u32 {
        let (kept, gone) = (self.slot(first), self.slot(second));
        let fraction =
            self.inverse_weights[kept] / (self.inverse_weights[kept] + self.inverse_weights[gone]);
        let mut mean = self.points.of(kept as u32).to_vec();
        move_toward(&mut mean, self.points.of(gone as u32), fraction);
        self.points.set(kept, &mean);
        self.inverse_weights[kept] = self.inverse_weights[gone] * fraction;
        self.slots[self.names[self.names.len() - 1] as usize] = Some(gone);
        self.slots[second as usize] = None;
        self.points.swap_remove(gone);
        self.inverse_weights.swap_remove(gone);
        self.names.swap_remove(gone);
        first
    }
}
