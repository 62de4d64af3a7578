//! Clusters and the known distances between them.
//!
//! A merge leaves the neighbours' edges alone. They go on naming the old clusters, and are
//! renamed and combined when their owner next looks for its nearest.

use std::mem::take;

use super::Clusters;
use super::hub::Hub;
use super::rule::{Known, Rule};
use crate::base::union_find::UnionFind;

/// A scan is wasteful if it reads this many times the edges of the neighbour that it finds.
const LOPSIDED: usize = 64;
/// A cluster becomes a hub after so many wasteful scans, which cost about what the change does.
const PATIENCE: u8 = 16;

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: u32,
    pub known: Known,
}

pub struct Graph {
    rule: Rule,
    merged: UnionFind,
    /// 0 for a cluster that has been absorbed.
    sizes: Vec<u32>,
    /// Empty for a hub.
    edges: Vec<Vec<Edge>>,
    hubs: Vec<Option<Box<Hub>>>,
    has_hubs: bool,
    wasteful_scans: Vec<u8>,
    /// Where the edge to each cluster stood in the last list that had one.
    slots: Vec<u32>,
}

impl Graph {
    /// Every edge must be listed from both ends.
    pub fn new(edges: Vec<Vec<Edge>>, rule: Rule) -> Self {
        let len = edges.len();
        Self {
            rule,
            merged: UnionFind::new(len),
            sizes: vec![1; len],
            edges,
            hubs: (0..len).map(|_| None).collect(),
            has_hubs: false,
            wasteful_scans: vec![0; len],
            slots: vec![0; len],
        }
    }

    fn degree(&self, cluster: u32) -> usize {
        let hub = self.hubs[cluster as usize].as_ref();
        hub.map_or(self.edges[cluster as usize].len(), |hub| hub.degree())
    }

    /// Leaves one edge for each neighbour of `cluster`, under that neighbour's present name.
    fn tidy(&mut self, cluster: u32, edges: &mut Vec<Edge>) {
        let mut kept = 0;
        for at in 0..edges.len() {
            let to = self.merged.root(edges[at].to);
            let known = edges[at].known;
            let slot = &mut self.slots[to as usize];
            match edges[..kept].get_mut(*slot as usize).filter(|edge| edge.to == to) {
                Some(edge) => edge.known = self.rule.combine(edge.known, known),
                None => {
                    edges[kept] = Edge { to, known };
                    *slot = kept as u32;
                    kept += usize::from(to != cluster);
                }
            }
        }
        edges.truncate(kept);
    }

    fn scan(&mut self, cluster: u32) -> Option<(u32, f64)> {
        let mut edges = take(&mut self.edges[cluster as usize]);
        self.tidy(cluster, &mut edges);
        let size = self.sizes[cluster as usize];
        let mut best = (cluster, f64::INFINITY);
        edges.retain(|edge| {
            let distance = self.rule.distance(edge.known, [size, self.sizes[edge.to as usize]]);
            if let Some(distance) = distance.filter(|&distance| distance < best.1) {
                best = (edge.to, distance);
            }
            distance.is_some()
        });
        if edges.len() < edges.capacity() / 4 {
            edges.shrink_to_fit();
        }
        self.edges[cluster as usize] = edges;
        (best.0 != cluster).then_some(best)
    }

    fn promote(&mut self, cluster: u32) {
        let mut hub = Box::<Hub>::default();
        for edge in take(&mut self.edges[cluster as usize]) {
            hub.add(edge, &self.sizes, self.rule);
        }
        self.hubs[cluster as usize] = Some(hub);
        self.has_hubs = true;
    }

    /// Hubs do not tidy their edges, so they are told of each merge next to them.
    fn tell_hubs(&mut self, edges: &[Edge], absorbed: u32, survivor: u32) {
        for edge in edges {
            if let Some(hub) = &mut self.hubs[edge.to as usize]
                && let Some(known) = hub.remove(absorbed)
            {
                hub.add(Edge { to: survivor, known }, &self.sizes, self.rule);
            }
        }
    }
}

impl Clusters for Graph {
    fn exists(&self, cluster: u32) -> bool {
        self.sizes[cluster as usize] > 0
    }

    fn nearest(&mut self, cluster: u32) -> Option<(u32, f64)> {
        let at = cluster as usize;
        if let Some(hub) = &mut self.hubs[at] {
            return hub.nearest(self.sizes[at], &self.sizes, self.rule);
        }
        let nearest = self.scan(cluster)?;
        if self.degree(cluster) > LOPSIDED * self.degree(nearest.0) {
            self.wasteful_scans[at] += 1;
            if self.wasteful_scans[at] == PATIENCE {
                self.promote(cluster);
            }
        }
        Some(nearest)
    }

    fn merge(&mut self, first: u32, second: u32) -> u32 {
        let first_survives = self.degree(first) > self.degree(second);
        let (survivor, absorbed) = if first_survives { (first, second) } else { (second, first) };
        let (kept, gone) = (survivor as usize, absorbed as usize);
        self.merged.attach(absorbed, survivor);
        self.sizes[kept] += take(&mut self.sizes[gone]);
        let hub = self.hubs[gone].take();
        let mut edges = hub.map_or_else(|| take(&mut self.edges[gone]), |hub| hub.into_edges());
        if self.has_hubs {
            self.tidy(survivor, &mut edges);
            self.tell_hubs(&edges, absorbed, survivor);
        }
        if let Some(hub) = &mut self.hubs[kept] {
            hub.remove(absorbed);
            edges.into_iter().for_each(|edge| hub.add(edge, &self.sizes, self.rule));
        } else {
            self.edges[kept].extend(edges);
        }
        survivor
    }
}
