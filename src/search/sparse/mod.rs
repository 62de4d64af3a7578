//! An inverted index over sparse rows.
//!
//! Terms are ranked from rare to common, and a row's *tail* at a term is the length of its unit
//! vector from that term on. What two rows gain from a term and all later ones is at most the
//! product of their tails (Cauchy-Schwarz; Anastasiu and Karypis use it in L2AP, 2014). Postings are
//! sorted by tail, so a query stops reading each where that product falls to a chosen *cut*: common
//! terms are hardly read at all. Rows whose partial sum plus the cut is enough are then checked.
//!
//! `index` holds the postings, and a `probe` adds them into partial `sums`. `heavy` picks columns to
//! leave out. The largest difference is no sum, so `chebyshev` has an index of its own.

mod chebyshev;
mod heavy;
mod index;
mod probe;
mod sums;
mod vocabulary;

use chebyshev::ChebyshevIndex;
use index::InvertedIndex;
use probe::{Probe, Scratch};

use super::index::{Once, Outlook, Planner};
use super::{Collector, Search, Task};
use crate::base::pool;
use crate::base::row_set::RowSet;
use crate::base::spares::Spares;
use crate::metric::{Metric, Space};
use crate::rows::{Rows, Sparse, sample};

/// The cuts to try, as shares of the cosine that a hit needs.
const CUTS: [f64; 7] = [0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9];
/// The cut where there is no trial. It was the best for top-10 on names and on sentences.
const USUAL_CUT: f64 = 0.4;
/// Building costs about as much as measuring this many queries against every row.
const WORTH_AN_INDEX: usize = 4;
/// In queries. Even one that reads few postings has work to do.
const DEAREST_FORGETTING: f64 = 1500.0;

pub fn planner(metric: &Metric) -> Option<Box<dyn Planner>> {
    if metric.norm == Some(f64::INFINITY) {
        return Some(Once::boxed(WORTH_AN_INDEX, |outlook| {
            Some(Box::new(ChebyshevIndex::new(sparse(outlook.space.rows), outlook.settings.simd)))
        }));
    }
    metric.overlap_filter.map(|_| Once::boxed(WORTH_AN_INDEX, build))
}

fn sparse<'a>(rows: &'a Rows) -> &'a Sparse {
    let Rows::Sparse(sparse) = rows else { unreachable!("planned for sparse rows") };
    sparse
}

fn build(outlook: &Outlook) -> Option<Box<dyn Search>> {
    let rows = sparse(outlook.space.rows);
    let radius = outlook.radii.map(|radii| radii.outer);
    let index = InvertedIndex::new(
        outlook.space.metric.overlap_filter?,
        outlook.settings.simd,
        rows,
        radius,
    )?;
    let is_large = outlook.expected_queries >= 64 && rows.count() >= 4096;
    let (cut, query_cost) = match radius {
        Some(radius) if is_large => cheapest_cut(&index, sparse(outlook.queries), radius),
        _ => (USUAL_CUT, 0),
    };
    // Forgetting passes over every posting and every row, while the other threads wait.
    let forgetting = 3 * (rows.columns.len() + rows.count());
    let cost_of_forgetting = (forgetting as f64 / query_cost as f64).min(DEAREST_FORGETTING);
    Some(Box::new(InvertedSearch { index, cut, cost_of_forgetting, scratch: Spares::new() }))
}

/// Tries each cut on a sample of the queries. Also returns the cost of a query, in postings.
fn cheapest_cut(index: &InvertedIndex, queries: &Sparse, radius: f64) -> (f64, usize) {
    let drawn = sample(queries.count(), 24);
    let trials = pool::map(CUTS, |cut| {
        let mut scratch = Scratch::new(index);
        let cost = |&query: &u32| {
            Probe::new(index, queries, query as usize, &mut scratch).cost(radius, cut)
        };
        (cut, drawn.iter().map(cost).sum::<usize>() / drawn.len().max(1))
    });
    trials.into_iter().min_by_key(|trial| trial.1).expect("there are cuts")
}

struct InvertedSearch {
    index: InvertedIndex,
    cut: f64,
    cost_of_forgetting: f64,
    scratch: Spares<Scratch>,
}

impl Search for InvertedSearch {
    fn name(&self) -> &'static str {
        "inverted"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        self.scratch.with(
            || Scratch::new(&self.index),
            |scratch| {
                for query in task.range.clone() {
                    pool::checkpoint();
                    Probe::new(&self.index, sparse(task.queries), query, scratch)
                        .search(task, self.cut, out);
                }
            },
        );
    }

    fn can_forget(&self) -> bool {
        true
    }

    fn cost_of_forgetting(&self) -> f64 {
        self.cost_of_forgetting
    }

    fn forget(&mut self, _: Space, gone: &RowSet) {
        self.index.forget(gone);
    }
}
