//! A k-d tree for few coordinates.
//!
//! The plain algorithm: a query goes into each subtree whose bounding box is within its reach, and
//! estimates its distance to the points of the leaves.
//!
//! The tricks:
//! - A node has up to 16 children, whose boxes are tested at once, and a leaf is one tile.
//! - With a fixed reach, 16 queries go down together, level by level, so that their cache misses
//!   overlap. [`nearest`] and [`neighborhood`] serve top-k queries.

mod build;
mod nearest;
mod neighborhood;

use bytemuck::Zeroable;

use super::collector::{TileCollector, TileRows};
use super::dense;
use super::norm::{Norm, with_norm};
use super::points::{Column, Points, TILE};
use super::queries::Queries;
use super::radius::{Limits, RadiusFilter};
use super::tile::{tile_powers, write_column};
use super::view::{View, listed};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::rows::Dense;
use crate::search::nearest::NearestJob;
use crate::search::{Collector, Neighbor, Radii, Search, Task};
use crate::simd::{Lanes, Simd, dispatch, lanes_under, prefetch};

pub const WIDEST: usize = 12;
/// How many queries go down together.
const TOGETHER: usize = 16;
/// How many visits ahead a subtree is fetched.
const AHEAD: usize = 8;

struct Node {
    /// For each axis, the low and the high ends of the children's boxes.
    boxes: Box<[[Lanes; 2]]>,
    children: Box<[Child]>,
}

enum Child {
    Node(Node),
    Leaf(Leaf),
}

/// A block of the tree: each coordinate's column in turn, and then the row numbers.
#[derive(Clone, Copy)]
struct Leaf {
    start: usize,
    len: usize,
}

pub struct Tree {
    view: View,
    len: usize,
    root: Child,
    blocks: Vec<u32>,
}

/// A query, and a subtree within its reach.
type Visit<'a> = (u32, &'a Child);

impl Tree {
    pub fn build(view: View, rows: &Dense) -> Self {
        debug_assert!(view.width() <= WIDEST);
        let (root, blocks) = build::build(&view, rows);
        Self { view, len: rows.len, root: Child::Node(root), blocks }
    }

    /// The mean number of nodes and leaves that the first of `queries` visit.
    pub fn mean_visits(&self, queries: &Dense, radii: Radii) -> f64 {
        let queries = Queries::new(&self.view, queries, &listed(0..queries.len.min(TILE)), false);
        let reaches = Limits::new(&self.view, &queries, radii).reaches;
        let mut visits = Vec::from_iter((0..queries.len() as u32).map(|query| (query, &self.root)));
        let mut count = 0;
        dispatch!(
            self.view.embedding.level,
            |simd| while let Some((query, child)) = visits.pop() {
                count += 1;
                if let Child::Node(node) = child {
                    let point = queries.in_view().point(query as usize);
                    self.open(simd, node, query, point, reaches[query as usize], &mut visits);
                }
            }
        );
        f64::from(count) / queries.len() as f64
    }

    /// Makes the `visits` and all that follow from them, breadth first.
    #[inline(always)]
    fn descend<'a, S: Simd>(
        &'a self,
        simd: S,
        points: &Points,
        visits: &mut Vec<Visit<'a>>,
        out: &mut impl TileCollector,
    ) {
        let mut next = 0;
        let mut fetched = 0;
        while let Some(&(query, child)) = visits.get(next) {
            while fetched < visits.len().min(next + AHEAD) {
                self.prefetch(visits[fetched].1);
                fetched += 1;
            }
            next += 1;
            let point = points.point(query as usize);
            match child {
                Child::Node(node) => {
                    let reach = out.reaches().queries[query as usize];
                    self.open(simd, node, query, point, reach, visits);
                }
                Child::Leaf(leaf) => self.visit_leaf(simd, *leaf, query as usize, point, out),
            }
        }
        visits.clear();
    }

    /// Adds a visit for each child whose box is within `reach` of `point`.
    #[inline(always)]
    fn open<'a, S: Simd>(
        &self,
        simd: S,
        node: &'a Node,
        query: u32,
        point: &[f32],
        reach: f32,
        visits: &mut Vec<Visit<'a>>,
    ) {
        let norm = self.view.embedding.norm;
        let reached = simd.at_most(node.powers(simd, norm, point), simd.splat(norm.power(reach)));
        for lane in ones((reached & lanes_under(node.children.len())).into()) {
            visits.push((query, &node.children[lane]));
        }
    }

    #[inline(always)]
    fn visit_leaf<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf,
        query: usize,
        point: &[f32],
        out: &mut impl TileCollector,
    ) {
        let sums = tile_powers(
            simd,
            self.view.embedding.norm,
            point,
            &self.blocks[leaf.start..],
            leaf.len,
        );
        let mut powers = Column::zeroed();
        write_column(simd, &sums, &mut powers);
        let tile = TileRows { rows: self.column(leaf, point.len()), count: leaf.len, errors: None };
        out.collect(simd, query, &powers, tile);
        out.end_tile(tile);
    }

    /// A column of a leaf, and whatever follows it, up to a whole tile.
    #[inline(always)]
    fn column(&self, leaf: Leaf, at: usize) -> &[u32; TILE] {
        self.blocks[leaf.start + at * leaf.len..].first_chunk().expect("the blocks are padded")
    }

    #[inline(always)]
    fn prefetch(&self, child: &Child) {
        match child {
            Child::Node(node) => {
                prefetch(node.boxes.as_flattened());
                prefetch(&node.children);
            }
            Child::Leaf(Leaf { start, len }) => {
                prefetch(&self.blocks[*start..][..len * (self.view.width() + 1)])
            }
        }
    }
}

impl Node {
    /// Of the distances from `point` to the children's boxes. Rounding is monotone, so none is
    /// more than the kernel finds for a point in the box.
    #[inline(always)]
    fn powers<S: Simd>(&self, simd: S, norm: Norm, point: &[f32]) -> S::Floats {
        let mut sum = simd.splat(0.0);
        with_norm!(norm, |NORM| for ([low, high], &value) in self.boxes.iter().zip(point) {
            let value = simd.splat(value);
            let nearest =
                simd.min(simd.max(value, simd.load(low.floats())), simd.load(high.floats()));
            sum = NORM.step(simd, sum, nearest, value);
        });
        sum
    }
}

impl Search for Tree {
    fn name(&self) -> &'static str {
        if self.view.projection.is_some() { "projected-tree" } else { "tree" }
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let queries =
            Queries::new(&self.view, dense(task.queries), &listed(task.range.clone()), false);
        let limits = Limits::new(&self.view, &queries, out.radii());
        let mut filter = RadiusFilter::new(task, &self.view, &queries, &limits, out);
        let mut visits = Vec::new();
        dispatch!(self.view.embedding.level, |simd| for some in
            pool::ranges(0..queries.len(), TOGETHER)
        {
            pool::checkpoint();
            visits.extend(some.map(|query| (query as u32, &self.root)));
            self.descend(simd, queries.in_view(), &mut visits, &mut filter);
        });
        filter.finish();
    }

    fn nearest(&self, job: &NearestJob, places: &mut [Neighbor]) {
        self.nearest_depth_first(job, places);
    }

    fn own_order(&self) -> Option<Vec<u32>> {
        Some(self.leaf_order().rows)
    }

    fn queries_per_task(&self, queries: usize) -> usize {
        pool::task_size(queries, 16, 256)
    }
}
