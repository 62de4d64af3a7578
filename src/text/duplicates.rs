//! Average linkage on the cosine distances of all pairs of rows, as far as a cut.
//!
//! The mean cosine between two clusters of unit rows is the dot product of their mean rows. It
//! reaches the cut only if some pair of their rows does, so only those few pairs are ever listed.

use std::mem::{replace, take};

use crate::base::pool;
use crate::refine::linkage::{Clusters, chain};
use crate::rows::{Float, Sparse};
use crate::simd::prefetch;
use crate::with_floats;

/// How many neighbours ahead a sum starts to load.
const LOOK_AHEAD: usize = 3;

/// For each row, a row that names its cluster. `near` holds each pair within `cut` once, and a row
/// counts as many times as it has `copies`.
pub fn cluster(rows: &Sparse, copies: &[u32], near: [&[u32]; 2], cut: f64) -> Vec<u32> {
    let len = rows.count();
    let group = |row: usize| Group {
        sum: with_floats!(&rows.values, |values| {
            let span = rows.span(row);
            scaled(&rows.columns[span.clone()], &values[span], copies[row].into())
        }),
        rows: vec![row as u32],
        size: copies[row].into(),
        neighbours: Vec::new(),
    };
    let mut groups: Vec<Group> = (0..len).map(group).collect();
    for (&first, &second) in near[0].iter().zip(near[1]) {
        pool::checkpoint();
        groups[first as usize].neighbours.push(second);
        groups[second as usize].neighbours.push(first);
    }
    let (group_of, spread) = (Vec::from_iter(0..len as u32), vec![0.0; rows.width]);
    let mut all = Groups { groups, group_of, cut, spread, seen: vec![0; len], searches: 0 };
    chain(len, &mut all);
    all.group_of
}

fn scaled<T: Float>(columns: &[u32], values: &[T], length: f64) -> Vec<(u32, f64)> {
    let norm = values.iter().map(|&value| value.into().powi(2)).sum::<f64>().sqrt();
    columns.iter().zip(values).map(|(&at, &value)| (at, value.into() / norm * length)).collect()
}

#[derive(Default)]
struct Group {
    /// The sum of its unit rows, by ascending column.
    sum: Vec<(u32, f64)>,
    /// Its rows, and their number with copies.
    rows: Vec<u32>,
    size: f64,
    /// Rows of the groups that may be within the cut.
    neighbours: Vec<u32>,
}

struct Groups {
    groups: Vec<Group>,
    group_of: Vec<u32>,
    cut: f64,
    /// One group's sum as a dense row; zero between searches.
    spread: Vec<f64>,
    /// For each group, the last of the `searches` that met it.
    seen: Vec<u64>,
    searches: u64,
}

impl Clusters for Groups {
    fn exists(&self, group: u32) -> bool {
        self.group_of[group as usize] == group
    }

    fn nearest(&mut self, group: u32) -> Option<(u32, f64)> {
        let mut neighbours = take(&mut self.groups[group as usize].neighbours);
        let (own, mut nearest) = (&self.groups[group as usize], None);
        own.sum.iter().for_each(|&(at, value)| self.spread[at as usize] = value);
        self.searches += 1;
        self.seen[group as usize] = self.searches;
        neighbours.retain_mut(|next| {
            *next = self.group_of[*next as usize];
            replace(&mut self.seen[*next as usize], self.searches) != self.searches
        });
        let mut ahead = neighbours.clone().into_iter().skip(LOOK_AHEAD);
        // A neighbour past the cut can be forgotten: if a merge brings it back, the partner in
        // that merge was within the cut, and still knows it.
        neighbours.retain(|next| {
            ahead.next().inspect(|&later| prefetch(&self.groups[later as usize].sum));
            let other = &self.groups[*next as usize];
            let dot: f64 = other.sum.iter().map(|&(at, v)| v * self.spread[at as usize]).sum();
            let distance = 1.0 - dot / (own.size * other.size);
            if distance <= self.cut && nearest.is_none_or(|(_, least)| distance < least) {
                nearest = Some((*next, distance));
            }
            distance <= self.cut
        });
        own.sum.iter().for_each(|&(at, _)| self.spread[at as usize] = 0.0);
        self.groups[group as usize].neighbours = neighbours;
        nearest
    }

    fn merge(&mut self, first: u32, second: u32) -> u32 {
        let mut both = [first, second];
        both.sort_by_key(|&group| self.groups[group as usize].rows.len());
        let [smaller, larger] = both;
        let absorbed = take(&mut self.groups[smaller as usize]);
        let union = &mut self.groups[larger as usize];
        union.size += absorbed.size;
        union.neighbours.extend(absorbed.neighbours);
        union.sum.extend(absorbed.sum);
        // The stable sort merges two sorted runs in linear time.
        union.sum.sort_by_key(|entry| entry.0);
        union
            .sum
            .dedup_by(|repeat, kept| (repeat.0 == kept.0).then(|| kept.1 += repeat.1).is_some());
        absorbed.rows.iter().for_each(|&row| self.group_of[row as usize] = larger);
        union.rows.extend(absorbed.rows);
        larger
    }
}
