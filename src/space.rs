//! Rows together with their metric.

use crate::error::Result;
use crate::metric::{Metric, reference};
use crate::rows::Rows;
use crate::{pool, refuse, with_floats};

#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub metric: Metric,
    pub rows: &'a Rows<'a>,
}

impl Space<'_> {
    /// Checks that `queries` can be measured against these rows.
    pub fn check_queries(self, queries: &Rows) -> Result<()> {
        let same_kind = std::mem::discriminant(self.rows) == std::mem::discriminant(queries);
        if !same_kind || self.rows.width() != queries.width() {
            refuse!("both sets of rows must be of one kind, with the same number of columns");
        }
        Ok(())
    }

    /// The reference distance from a row of `queries` to one of these rows.
    pub fn distance(self, queries: &Rows, query: usize, row: usize) -> f64 {
        let metric = self.metric;
        match (queries, self.rows) {
            (Rows::Dense(a), Rows::Dense(b)) => with_floats!(&a.values, |x| {
                with_floats!(&b.values, |y| {
                    reference::dense(metric, &x[a.span(query)], &y[b.span(row)])
                })
            }),
            (Rows::Sparse(a), Rows::Sparse(b)) => with_floats!(&a.values, |x| {
                with_floats!(&b.values, |y| {
                    let first = (&a.columns[a.span(query)], &x[a.span(query)]);
                    let second = (&b.columns[b.span(row)], &y[b.span(row)]);
                    reference::sparse(metric, b.width, first, second)
                })
            }),
            (Rows::Bits(a), Rows::Bits(b)) => {
                reference::bits(metric, b.width, a.row(query), b.row(row))
            }
            (Rows::Text(a), Rows::Text(b)) => reference::levenshtein(a.row(query), b.row(row)),
            (Rows::Objects(a), Rows::Objects(b)) => b.distance(&**a, query, row),
            _ => unreachable!("check_queries refuses rows of another kind"),
        }
    }

    /// The distance between two of these rows. A row's own is 0, and is not measured.
    pub fn between(self, first: u32, second: u32) -> f64 {
        if first == second {
            0.0
        } else {
            self.distance(self.rows, first as usize, second as usize)
        }
    }

    /// The distances of `count` pairs of these rows, in parallel.
    pub fn paired(self, count: usize, pair: impl Fn(usize) -> (u32, u32) + Sync) -> Vec<f64> {
        let mut distances = vec![0.0; count];
        let size = pool::share(count, 64, 4096);
        pool::map(distances.chunks_mut(size).enumerate(), |(task, distances)| {
            for (at, distance) in (task * size..).zip(distances) {
                pool::checkpoint();
                let (first, second) = pair(at);
                *distance = self.between(first, second);
            }
        });
        distances
    }
}
