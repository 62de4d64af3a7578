//! An inverted index over sparse rows.
//!
//! Terms are ranked from rare to common, and a row's *tail* at a term is the length of its unit
//! vector from that term on. What two rows gain from a term and all later ones is at most the
//! product of their tails (Cauchy-Schwarz; Anastasiu and Karypis use it in L2AP, 2014). Postings are
//! sorted by tail, so a query stops reading each where that product falls to a chosen *cut*: common
//! terms are hardly read at all. Rows whose partial sum plus the cut is enough are then checked.

mod index;
mod probe;
mod sums;
mod vocabulary;

use std::sync::Mutex;

use index::InvertedIndex;
use probe::{Probe, Scratch};

use super::index::{Once, Outlook, Planner};
use super::{Collector, Search, Task};
use crate::base::pool;
use crate::base::row_set::RowSet;
use crate::metric::{Metric, Space};
use crate::rows::{Rows, Sparse, sample};

/// The cuts to try, as shares of the cosine that a hit needs.
const CUTS: [f64; 7] = [0.05, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9];
/// Building costs about as much as measuring this many queries against every row.
const WORTH_AN_INDEX: usize = 4;

pub fn planner(metric: &Metric) -> Option<Box<dyn Planner>> {
    metric.overlap_filter.map(|_| Once::boxed(WORTH_AN_INDEX, build))
}

fn sparse<'a>(rows: &'a Rows) -> &'a Sparse {
    let Rows::Sparse(sparse) = rows else { unreachable!("planned for sparse rows") };
    sparse
}

fn build(outlook: &Outlook) -> Option<Box<dyn Search>> {
    let rows = sparse(outlook.space.rows);
    let index =
        InvertedIndex::new(outlook.space.metric.overlap_filter?, outlook.settings.simd, rows)?;
    let mut cut = 0.5;
    if let Some(radii) =
        outlook.radii.filter(|_| outlook.expected_queries >= 64 && rows.count() >= 4096)
    {
        let queries = sparse(outlook.queries);
        let cost = |cut: f64| {
            let mut scratch = Scratch::new(&index);
            let each = |&query: &u32| {
                Probe::new(&index, queries, query as usize, &mut scratch).cost(radii.outer, cut)
            };
            (sample(queries.count(), 24).iter().map(each).sum::<usize>(), cut)
        };
        cut = pool::map(CUTS, cost).into_iter().min_by_key(|trial| trial.0)?.1;
    }
    Some(Box::new(InvertedSearch { index, cut, idle: Mutex::default() }))
}

struct InvertedSearch {
    index: InvertedIndex,
    cut: f64,
    /// Too large to make for each task.
    idle: Mutex<Vec<Scratch>>,
}

impl Search for InvertedSearch {
    fn name(&self) -> &'static str {
        "inverted"
    }

    fn search(&self, task: &Task, out: &mut dyn Collector) {
        let idle = || self.idle.lock().expect("nothing raises under this lock");
        let spare = idle().pop();
        let mut scratch = spare.unwrap_or_else(|| Scratch::new(&self.index));
        for query in task.range.clone() {
            pool::checkpoint();
            Probe::new(&self.index, sparse(task.queries), query, &mut scratch)
                .search(task, self.cut, out);
        }
        idle().push(scratch);
    }

    fn can_forget(&self) -> bool {
        true
    }

    fn forget(&mut self, _: Space, gone: &RowSet) {
        self.index.forget(gone);
    }
}
