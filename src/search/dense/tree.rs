//! A k-d tree for few coordinates. A node tests the boxes of up to 16 children at once, and a leaf
//! is one tile.

use bytemuck::Zeroable;

use super::dense;
use super::norm::{Norm, with_norm};
use super::points::{Column, Points, STRIPS, TILE};
use super::tile::write_column;
use super::tree_build::build;
use super::verify::{Limits, TileRows, Verifier};
use super::view::{Queries, View};
use crate::base::pool;
use crate::base::row_set::ones;
use crate::rows::Dense;
use crate::search::{Collector, Radii, Search, Task};
use crate::simd::{LANES, Lanes, Simd, dispatch, lanes_under, prefetch, window};

pub const WIDEST: usize = 12;

pub struct Node {
    /// For each axis, the low and the high ends of the children's boxes.
    pub boxes: Box<[[Lanes; 2]]>,
    pub children: Box<[Child]>,
}

pub enum Child {
    Node(Node),
    Leaf { start: usize, len: usize },
}

pub struct Tree {
    view: View,
    root: Child,
    blocks: Vec<u32>,
}

/// With a fixed reach, this many queries go down the tree together, level by level, so that their
/// cache misses overlap.
const TOGETHER: usize = 16;
/// How many visits ahead a subtree is fetched.
const AHEAD: usize = 8;

#[derive(Clone, Copy)]
struct Visit<'a> {
    child: &'a Child,
    query: u32,
    /// Of the distance from the query to the child's box.
    power: f32,
}

impl Tree {
    pub fn build(view: View, rows: &Dense) -> Self {
        let (root, blocks) = build(&view, rows);
        Self { view, root: Child::Node(root), blocks }
    }

    /// The mean number of nodes and leaves that the first of `queries` visit.
    pub fn mean_visits(&self, queries: &Dense, radii: Radii) -> f64 {
        let count = queries.len.min(TILE);
        let queries = Queries::new(&self.view, queries, 0..count, false);
        let (limits, norm) =
            (Limits::new(&self.view, &queries, Some(radii)), self.view.embedding.norm);
        let mut visits = 0;
        dispatch!(self.view.embedding.level, |simd| for (query, &reach) in
            limits.reaches.iter().enumerate()
        {
            let mut stack = vec![self.start(query)];
            while let Some(visit) = stack.pop() {
                visits += 1;
                if let Child::Node(node) = visit.child {
                    open(
                        simd,
                        norm,
                        node,
                        (visit.query, queries.in_view().point(query)),
                        reach,
                        &mut stack,
                    );
                }
            }
        });
        f64::from(visits) / count as f64
    }

    fn start(&self, query: usize) -> Visit<'_> {
        Visit { child: &self.root, query: query as u32, power: 0.0 }
    }

    /// Makes the `visits` and all that follow from them.
    #[inline(always)]
    fn descend<'a, S: Simd>(
        &'a self,
        simd: S,
        points: &Points,
        visits: &mut Vec<Visit<'a>>,
        verifier: &mut Verifier,
    ) {
        let (norm, mut next, mut fetched, mut last_query) = (self.view.embedding.norm, 0, 0, 0);
        loop {
            let visit = if verifier.seeks_nearest() {
                visits.pop()
            } else {
                while fetched < visits.len().min(next + AHEAD) {
                    self.prefetch(visits[fetched].child);
                    fetched += 1;
                }
                next += 1;
                visits.get(next - 1).copied()
            };
            let Some(visit) = visit else { break };
            let query = visit.query as usize;
            if query != last_query {
                verifier.hand_over(std::mem::replace(&mut last_query, query));
            }
            let (point, reach) = (points.point(query), verifier.limits.reaches[query]);
            match *visit.child {
                _ if visit.power > norm.power(reach) => {}
                Child::Node(ref node) => {
                    let first = visits.len();
                    open(simd, norm, node, (visit.query, point), reach, visits);
                    if verifier.seeks_nearest() {
                        move_nearest_to_top(&mut visits[first..]);
                    }
                }
                Child::Leaf { start, len } => {
                    let mut sums = [simd.splat(0.0); STRIPS];
                    with_norm!(norm, |NORM| for (axis, &value) in point.iter().enumerate() {
                        let column: &[f32] =
                            bytemuck::cast_slice(&self.blocks[start + axis * len..][..TILE]);
                        for (strip, sum) in sums.iter_mut().enumerate() {
                            *sum = NORM.step(
                                simd,
                                *sum,
                                simd.load(window(column, strip * LANES)),
                                simd.splat(value),
                            );
                        }
                    });
                    let mut powers = Column::zeroed();
                    write_column(simd, &sums, &mut powers);
                    let rows =
                        self.blocks[start + point.len() * len..].first_chunk().expect("padded");
                    verifier.classify(
                        simd,
                        query,
                        &powers,
                        TileRows { rows, count: len, errors: None },
                    );
                    verifier.resolve(rows);
                }
            }
        }
        visits.clear();
        verifier.hand_over(last_query);
    }

    #[inline(always)]
    fn prefetch(&self, child: &Child) {
        match *child {
            Child::Node(ref node) => {
                prefetch(node.boxes.as_flattened());
                prefetch(&node.children);
            }
            Child::Leaf { start, len } => {
                prefetch(&self.blocks[start..][..len * (self.view.width() + 1)])
            }
        }
    }
}

/// Pushes the children whose boxes are within `reach` of `point`.
#[inline(always)]
fn open<'a, S: Simd>(
    simd: S,
    norm: Norm,
    node: &'a Node,
    (query, point): (u32, &[f32]),
    reach: f32,
    visits: &mut Vec<Visit<'a>>,
) {
    let mut sum = simd.splat(0.0);
    with_norm!(norm, |NORM| for ([low, high], &value) in node.boxes.iter().zip(point) {
        let value = simd.splat(value);
        let nearest = simd.min(simd.max(value, simd.load(low.floats())), simd.load(high.floats()));
        sum = NORM.step(simd, sum, nearest, value);
    });
    let reached =
        simd.at_most(sum, simd.splat(norm.power(reach))) & lanes_under(node.children.len());
    let powers = simd.store(sum);
    for lane in ones(reached.into()) {
        visits.push(Visit { child: &node.children[lane], query, power: powers[lane % LANES] });
    }
}

#[inline(always)]
fn move_nearest_to_top(pushed: &mut [Visit]) {
    let keyed = pushed
        .iter()
        .enumerate()
        .map(|(at, entry)| u64::from(entry.power.to_bits()) << 32 | at as u64);
    if let Some(nearest) = keyed.min() {
        pushed.swap(nearest as u32 as usize, pushed.len() - 1);
    }
}

impl Search for Tree {
    fn name(&self) -> &'static str {
        "tree"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let queries = Queries::new(&self.view, dense(task.queries), task.range.clone(), false);
        let limits =
            Limits::new(&self.view, &queries, Some(out.radii()).filter(|radii| radii.outer >= 0.0));
        let (mut verifier, mut visits) =
            (Verifier::new(task, &self.view, &queries, limits, out), Vec::new());
        let together = if verifier.seeks_nearest() { 1 } else { TOGETHER };
        dispatch!(self.view.embedding.level, |simd| for some in
            pool::ranges(0..task.range.len(), together)
        {
            pool::checkpoint();
            visits.extend(some.map(|query| self.start(query)));
            self.descend(simd, queries.in_view(), &mut visits, &mut verifier);
        });
        verifier.finish();
    }

    fn queries_per_task(&self, queries: usize) -> usize {
        pool::task_size(queries, 16, 256)
    }
}
