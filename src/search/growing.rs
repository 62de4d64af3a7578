//! An index that rows can be added to, for nearest queries.
//!
//! No search supports insertion. So the rows lie in segments, each with an [`Index`] of its own and
//! under half as long as the one before. New rows are joined with the segments that would break
//! that rule, so a row is indexed again about log n times (Bentley and Saxe, 1980).

use super::settings::Settings;
use super::{Index, Neighbor, TopK};
use crate::base::error::with_advice;
use crate::metric::{Metric, Space};
use crate::rows::Rows;

/// Indexing so few rows again costs less than searching one more segment.
const SHORTEST_SEGMENT: usize = 256;
/// A query with no radius must search each segment widely, which costs about as much as indexing
/// this many rows again.
const ROWS_PER_UNBOUNDED_QUERY: usize = 16;

struct Segment {
    first_row: usize,
    rows: Rows<'static>,
    index: Index,
}

/// Holds its own copy of the rows, numbered in the order of their coming.
pub struct GrowingIndex {
    metric: &'static Metric,
    settings: Settings,
    segments: Vec<Segment>,
    queries_so_far: usize,
    /// The queries with no radius, since rows were last added.
    unbounded_queries: usize,
}

impl GrowingIndex {
    pub fn new(first: Space, settings: Settings) -> Self {
        let mut index = Self {
            metric: first.metric,
            settings,
            segments: Vec::new(),
            queries_so_far: 0,
            unbounded_queries: 0,
        };
        index.add(first.rows);
        index
    }

    fn len(&self) -> usize {
        self.segments.last().map_or(0, |last| last.first_row + last.rows.len())
    }

    pub fn nbytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.rows.nbytes()).sum()
    }

    /// Some of the rows. New rows and queries must pass its [`Space::check_queries`].
    pub fn first_segment(&self) -> Space<'_> {
        Space { metric: self.metric, rows: &self.segments[0].rows }
    }

    /// If this raises, the index is as it was.
    pub fn add(&mut self, new: &Rows) {
        let shortest = self.settings.block.unwrap_or(SHORTEST_SEGMENT);
        let mut staying = self.segments.len();
        let mut joined_len = new.len();
        while staying > 0 && self.segments[staying - 1].rows.len() <= shortest.max(2 * joined_len) {
            staying -= 1;
            joined_len += self.segments[staying].rows.len();
        }
        self.join_from(staying, Some(new));
        self.unbounded_queries = 0;
    }

    /// Makes one segment of those from `first` on, and of any `new` rows.
    fn join_from(&mut self, first: usize, new: Option<&Rows>) {
        let joined = &self.segments[first..];
        let first_row = joined.first().map_or(self.len(), |segment| segment.first_row);
        let parts = Vec::from_iter(joined.iter().map(|segment| &segment.rows).chain(new));
        let rows = with_advice("the rows to index do not fit in memory", || Rows::join(&parts));
        self.segments.truncate(first);
        self.segments.push(Segment { first_row, rows, index: Index::new(self.settings) });
    }

    /// One place for each query, as from [`Index::nearest`]: its nearest row within `radius`.
    pub fn nearest(&mut self, queries: &Rows, radius: f64) -> Vec<Neighbor> {
        let len = self.len().max(1);
        if radius == f64::INFINITY {
            self.unbounded_queries += queries.len();
        }
        if self.segments.len() > 1 && self.unbounded_queries * ROWS_PER_UNBOUNDED_QUERY > len {
            self.join_from(0, None);
        }
        let mut best: Vec<Neighbor> = Vec::new();
        for Segment { first_row, rows, index } in &mut self.segments {
            // A segment lasts until about as many rows again have come, and so meets about its
            // part of the queries so far.
            let queries_to_come = self.queries_so_far.saturating_mul(rows.len()) / len;
            let radius = best.iter().map(|near| near.distance).reduce(f64::max).unwrap_or(radius);
            let top = TopK { radius, queries_to_come, ..TopK::new(1) };
            let found = index.nearest(Space { metric: self.metric, rows }, queries, top);
            if best.is_empty() {
                best = found;
                continue;
            }
            for (best, near) in best.iter_mut().zip(found).filter(|(_, near)| near.is_filled()) {
                let near = Neighbor { row: near.row + *first_row as u32, ..near };
                if near < *best {
                    *best = near;
                }
            }
        }
        self.queries_so_far += queries.len();
        best
    }
}
