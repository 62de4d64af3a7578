//! Ward's method (1963) on weighted points.

use super::centroids::Centroids;
use crate::refine::forest::Forest;
use crate::refine::linkage::{Clusters, chain};
use crate::simd::dispatch;

/// The clusters that are left, packed at the front.
struct Ward {
    points: Centroids,
    /// The reciprocal of each one's weight.
    lightness: Vec<f64>,
    names: Vec<u32>,
    /// Where each name stands in the others.
    slots: Vec<Option<usize>>,
}

/// Merges `points` down to `count`, and returns the weighted means.
pub fn reduce(points: Centroids, weights: &[f64], count: usize) -> Vec<f64> {
    let (len, width, values) = (points.len(), points.width, points.values.clone());
    let mut ward = Ward {
        points,
        lightness: weights.iter().map(|weight| weight.recip()).collect(),
        names: (0..len as u32).collect(),
        slots: (0..len).map(Some).collect(),
    };
    let mut merges = chain(len, &mut ward);
    merges.sort_by(|a, b| a.height.total_cmp(&b.height));
    let mut forest = Forest::new(len);
    merges[..len - count].iter().for_each(|merge| forest.unite(merge.items[0], merge.items[1]));
    let mut merged: Vec<_> =
        values.chunks(width).map(<[f64]>::to_vec).zip(weights.to_vec()).collect();
    for at in 0..len {
        let root = forest.root(at as u32) as usize;
        if let Ok([(mean, weight), (point, more)]) = merged.get_disjoint_mut([root, at]) {
            *weight += *more;
            move_toward(mean, point, *more / *weight);
        }
    }
    (0..)
        .zip(merged)
        .filter(|(at, _)| forest.is_root(*at))
        .flat_map(|(_, (mean, _))| mean)
        .collect()
}

fn move_toward(point: &mut [f64], other: &[f64], share: f64) {
    point.iter_mut().zip(other).for_each(|(x, other)| *x += (other - *x) * share);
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
        let (own, mut least) = (self.lightness[slot], f64::MAX.to_bits());
        dispatch!(self.points.level, |_simd| for (cost, other) in
            costs.iter_mut().zip(&self.lightness)
        {
            *cost /= own + other;
            least = least.min(cost.to_bits());
        });
        let nearest = costs.iter().position(|cost| cost.to_bits() == least)?;
        Some((self.names[nearest], costs[nearest]))
    }

    fn merge(&mut self, first: u32, second: u32) -> u32 {
        let (kept, gone) = (self.slot(first), self.slot(second));
        let share = self.lightness[kept] / (self.lightness[kept] + self.lightness[gone]);
        let mut mean = self.points.of(kept as u32).to_vec();
        move_toward(&mut mean, self.points.of(gone as u32), share);
        self.points.set(kept, &mean);
        self.lightness[kept] = self.lightness[gone] * share;
        self.slots[self.names[self.names.len() - 1] as usize] = Some(gone);
        self.slots[second as usize] = None;
        self.points.swap_remove(gone);
        self.lightness.swap_remove(gone);
        self.names.swap_remove(gone);
        first
    }
}
