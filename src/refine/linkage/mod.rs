//! Hierarchical clustering where only some distances are known, by the nearest-neighbour chain
//! (Murtagh, 1983). Connected groups of canopies are clustered apart, in parallel.

mod graph;
mod hub;
mod rule;

use std::collections::VecDeque;
use std::ops::Range;

use graph::{Edge, Graph};
use rule::Known;
pub use rule::{Linkage, Rule};

use super::pairs::Pairs;
use crate::base::error::with_advice;
use crate::base::pool;
use crate::base::union_find::UnionFind;

/// Counts of known distances are 32 bits wide, and this many pairs already take 40 GB.
pub const MOST_PAIRS: u64 = 1_000_000_000;

/// Two clusters, each named by one of its items, that join at `height`.
#[derive(Clone, Copy)]
pub struct Merge {
    pub items: [u32; 2],
    pub height: f64,
}

/// SciPy's linkage matrix, from a distance for each of `pairs`.
pub fn agglomerate(pairs: &Pairs, distances: &[f64], rule: Rule) -> Vec<[f64; 4]> {
    let rows = pairs.rows();
    let names = pairs.places();
    let cluster_part = |(places, numbers)| {
        let edges = edges(pairs, &names, &places, numbers, distances, rule.missing);
        let mut merges = chain(places.len(), &mut Graph::new(edges, rule));
        for merge in &mut merges {
            merge.items = merge.items.map(|item| rows[places.start + item as usize]);
        }
        merges
    };
    let advice = "the pairs do not fit in memory; use a smaller t1";
    let merges = with_advice(advice, || pool::map(parts(pairs), cluster_part));
    matrix(pairs.n_rows(), merges.concat(), rule.missing)
}

/// The connected groups, with small ones joined until each part is worth a task.
fn parts(pairs: &Pairs) -> Vec<(Range<usize>, Range<u64>)> {
    let least = (pairs.rows().len() as u64 / 64).max(1 << 14);
    let mut parts: Vec<(Range<usize>, Range<u64>)> = Vec::new();
    for (places, numbers) in pairs.groups() {
        match parts.last_mut().filter(|last| last.1.end - last.1.start < least) {
            Some(last) => (last.0.end, last.1.end) = (places.end, numbers.end),
            None => parts.push((places, numbers)),
        }
    }
    parts
}

/// The edges of each of `places`, which are numbered from 0 in them.
fn edges(
    pairs: &Pairs,
    names: &[u32],
    places: &Range<usize>,
    numbers: Range<u64>,
    distances: &[f64],
    missing: f64,
) -> Vec<Vec<Edge>> {
    let local = |place: u32| place as usize - places.start;
    let mut degrees = vec![0; places.len()];
    pairs.visit(numbers.clone(), names, |place, partners| {
        degrees[local(place)] += partners.len();
        partners.iter().for_each(|&partner| degrees[local(partner)] += 1);
    });
    let mut edges: Vec<Vec<Edge>> = degrees.into_iter().map(Vec::with_capacity).collect();
    let mut distances = distances[numbers.start as usize..].iter();
    pairs.visit(numbers, names, |place, partners| {
        for (&partner, &distance) in partners.iter().zip(&mut distances) {
            if distance < missing {
                let (a, b) = (local(place), local(partner));
                let known = Known::one(distance);
                edges[a].push(Edge { to: b as u32, known });
                edges[b].push(Edge { to: a as u32, known });
            }
        }
    });
    edges
}

/// Clusters under a linkage by which no merge brings a third cluster nearer.
pub trait Clusters {
    /// Whether a union starts no chain until the others have, which keeps a tree of ties shallow.
    const TAKE_TURNS: bool = false;

    fn exists(&self, cluster: u32) -> bool;
    /// The nearest other cluster and its distance, unless there is none to merge with.
    fn nearest(&mut self, cluster: u32) -> Option<(u32, f64)>;
    /// The union takes the name of one of the two, which is returned.
    fn merge(&mut self, first: u32, second: u32) -> u32;
}

/// Merges clusters `0..len` for as long as any has a neighbour. The merges are not sorted, but
/// none comes before, or is lower than, those that it builds on.
pub fn chain<C: Clusters>(len: usize, clusters: &mut C) -> Vec<Merge> {
    let mut merges = Vec::new();
    let mut heights = vec![0.0; len];
    let mut chained = vec![false; len];
    // Each cluster is the nearest to the one before it, and has its distance from that one.
    let mut chain: Vec<(u32, f64)> = Vec::new();
    let mut starts = VecDeque::from_iter(0..len as u32);
    while let Some(start) = starts.pop_front() {
        if clusters.exists(start) {
            chain.push((start, f64::INFINITY));
        }
        while let Some(&(tip, distance)) = chain.last() {
            pool::checkpoint();
            chained[tip as usize] = true;
            // Only rounding can make a cluster that is already in the chain seem nearer.
            let nearer = |&(next, gap): &(u32, f64)| gap < distance && !chained[next as usize];
            if let Some(link) = clusters.nearest(tip).filter(nearer) {
                chain.push(link);
                continue;
            }
            chain.pop();
            let Some((previous, _)) = chain.pop() else { break };
            let height = distance.max(heights[tip as usize]).max(heights[previous as usize]);
            let union = clusters.merge(tip, previous);
            heights[union as usize] = height;
            chained[union as usize] = false;
            merges.push(Merge { items: [tip, previous], height });
            if union == start && C::TAKE_TURNS {
                starts.push_back(union);
            } else if union == start {
                starts.push_front(union);
            }
        }
    }
    merges
}

/// SciPy's linkage matrix of `len` rows. What the `merges` leave apart joins at `missing`.
pub fn matrix(len: usize, mut merges: Vec<Merge>, missing: f64) -> Vec<[f64; 4]> {
    merges.sort_by(|a, b| a.height.total_cmp(&b.height));
    let mut sets = UnionFind::new(len);
    let mut matrix = Vec::with_capacity(len);
    // For the root of each set, its cluster's number and size.
    let mut nodes: Vec<[f64; 2]> = (0..len).map(|row| [row as f64, 1.0]).collect();
    let mut join = |sets: &mut UnionFind, items: [u32; 2], height: f64| {
        pool::checkpoint();
        let [first, second] = items.map(|item| sets.root(item));
        let ([a, a_size], [b, b_size]) = (nodes[first as usize], nodes[second as usize]);
        nodes[first as usize] = [(len + matrix.len()) as f64, a_size + b_size];
        matrix.push([a.min(b), a.max(b), height, a_size + b_size]);
        sets.attach(second, first);
    };
    merges.iter().for_each(|merge| join(&mut sets, merge.items, merge.height));
    // What is left joins in a balanced tree, since SciPy's `dendrogram` recurses.
    let mut roots: VecDeque<u32> = (0..len as u32).filter(|&row| sets.is_root(row)).collect();
    while let (Some(first), Some(second)) = (roots.pop_front(), roots.pop_front()) {
        join(&mut sets, [first, second], missing);
        roots.push_back(first);
    }
    matrix
}
