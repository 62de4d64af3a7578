//! Top-k queries in the tree.
//!
//! The plain algorithm (Friedman, Bentley and Finkel, 1977): go down depth first, nearest box
//! first, and skip each box that is out of reach when its turn comes.
//!
//! The trick: queries are taken in the order of a tree's leaves, so each finds its nodes, its leaves
//! and the rows that it measures in the cache, and takes the branches of the one before.

use super::{Child, Node, Tree};
use crate::base::pool;
use crate::search::dense::dense;
use crate::search::dense::queries::Queries;
use crate::search::dense::shortlist::Shortlists;
use crate::search::dense::view::listed;
use crate::search::nearest::{Nearest, NearestJob};
use crate::search::{Neighbor, Search};
use crate::simd::{LANES, Mask, Simd, as_floats, as_ints, dispatch, lanes_under, reduce};

/// Sorting the queries pays if there are this many, and as many rows.
const WORTH_SORTING: usize = 1 << 13;

/// A node on the way down.
struct Step<'a, S: Simd> {
    /// Of the distances to the boxes of its children.
    powers: S::Floats,
    node: &'a Node,
    /// The children that have not had their turn.
    waiting: Mask,
}

impl Tree {
    pub(super) fn nearest_depth_first(&self, job: &NearestJob, places: &mut [Neighbor]) {
        let queries = dense(job.queries);
        let size = self.queries_per_task(queries.len);
        let order = if job.queries_are_the_rows() {
            self.rows_by_leaf()
        } else if queries.len.min(self.len) >= WORTH_SORTING {
            Self::build(self.view.clone(), queries).rows_by_leaf()
        } else {
            return job
                .in_tasks(size, places, |range, out| self.search_for(job, &listed(range), out));
        };
        job.in_order(&order, size, places, |range, out| self.search_for(job, &order[range], out));
    }

    fn rows_by_leaf(&self) -> Vec<u32> {
        let mut rows = Vec::with_capacity(self.len);
        let mut waiting = vec![&self.root];
        while let Some(child) = waiting.pop() {
            match child {
                Child::Node(node) => waiting.extend(node.children.iter().rev()),
                Child::Leaf(leaf) => {
                    rows.extend(&self.column(*leaf, self.view.width())[..leaf.len])
                }
            }
        }
        rows
    }

    fn search_for(&self, job: &NearestJob, chosen: &[u32], out: &mut Nearest) {
        let queries = Queries::new(&self.view, dense(job.queries), chosen, false);
        let mut shortlists = Shortlists::new(job, &self.view, &queries, out);
        dispatch!(self.view.embedding.level, |simd| {
            let mut path = Vec::new();
            for query in 0..queries.len() {
                pool::checkpoint();
                self.walk(simd, query, queries.in_view().point(query), &mut path, &mut shortlists);
                shortlists.finish(query..query + 1);
            }
        });
    }

    #[inline(always)]
    fn walk<'a, S: Simd>(
        &'a self,
        simd: S,
        query: usize,
        point: &[f32],
        path: &mut Vec<Step<'a, S>>,
        shortlists: &mut Shortlists,
    ) {
        let norm = self.view.embedding.norm;
        let mut child = &self.root;
        loop {
            match child {
                Child::Node(node) => {
                    let waiting = lanes_under(node.children.len());
                    path.push(Step { powers: node.powers(simd, norm, point), node, waiting });
                }
                Child::Leaf(leaf) => self.visit_leaf(simd, *leaf, query, point, shortlists),
            }
            let reach = simd.splat(norm.power(shortlists.reach(query)));
            child = loop {
                let Some(step) = path.last_mut() else { return };
                step.waiting &= simd.at_most(step.powers, reach);
                if step.waiting != 0 {
                    let lane = least(simd, step.powers, step.waiting);
                    step.waiting &= !(1 << lane);
                    break &step.node.children[lane];
                }
                path.pop();
            };
        }
    }
}

/// The lane among `lanes`, which must not be empty, with the least power.
#[inline(always)]
fn least<S: Simd>(simd: S, powers: S::Floats, lanes: Mask) -> usize {
    let mut found = lanes & simd.at_most(powers, simd.splat(0.0));
    if found == 0 && !lanes.is_power_of_two() {
        let far = simd.splat_int(f32::INFINITY.to_bits());
        let own = as_floats(simd, simd.select(lanes, as_ints(simd, powers), far));
        found = lanes & simd.at_most(own, simd.splat(reduce!(simd.min(own))));
    }
    if found == 0 { lanes } else { found }.trailing_zeros() as usize % LANES
}
