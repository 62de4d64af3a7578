//! Rows together with their metric.

use crate::base::error::Result;
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::metric::{Formula, Metric, reference};
use crate::rows::Rows;
use crate::simd::prefetch;
use crate::{refuse, with_chars, with_floats};

const PAIRS_FETCHED: usize = 16;

#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub metric: &'static Metric,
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
        match (self.metric.formula, queries, self.rows) {
            (formula, Rows::Dense(a), Rows::Dense(b)) => with_floats!(&a.row(query), |x| {
                with_floats!(&b.row(row), |y| reference::dense(formula, x, y))
            }),
            (Formula::Columns(sum), Rows::Sparse(a), Rows::Sparse(b)) => {
                with_floats!(&a.values, |x| {
                    with_floats!(&b.values, |y| {
                        let first = (&a.columns[a.span(query)], &x[a.span(query)]);
                        let second = (&b.columns[b.span(row)], &y[b.span(row)]);
                        reference::sparse(sum, b.width, first, second)
                    })
                })
            }
            (Formula::Columns(sum), Rows::Bits(a), Rows::Bits(b)) => {
                reference::bits(sum, b.width, a.row(query), b.row(row))
            }
            (Formula::Strings(distance), Rows::Text(a), Rows::Text(b)) => {
                distance(a.row(query), b.row(row))
            }
            (Formula::Callable, Rows::Objects(a), Rows::Objects(b)) => b.distance(&**a, query, row),
            _ => unreachable!("the rows and the queries are of one kind, which the metric takes"),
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
        if let Rows::Dense(all) = self.rows
            && let Some(floats) = all.as_floats()
        {
            // A short pair takes less time to measure than to find the kind of its rows.
            return with_floats!(floats, |cells| Self::measure_all(count, |at| {
                let (first, second) = pair(at);
                let [a, b] = [first, second].map(|row| &cells[all.span(row as usize)]);
                if first == second { 0.0 } else { reference::dense(self.metric.formula, a, b) }
            }));
        }
        Self::measure_all(count, |at| {
            if at % PAIRS_FETCHED == 0 {
                self.fetch((at..count.min(at + PAIRS_FETCHED)).map(&pair));
            }
            let (first, second) = pair(at);
            self.between(first, second)
        })
    }

    /// Starts to load rows of uneven length. Their loops end unforeseen, so that the processor
    /// would meet each cache miss alone.
    fn fetch(self, pairs: impl Iterator<Item = (u32, u32)>) {
        let rows = pairs.flat_map(|pair| [pair.0 as usize, pair.1 as usize]);
        match self.rows {
            Rows::Sparse(all) => with_floats!(&all.values, |values| rows.for_each(|row| {
                prefetch_front(&all.columns[all.starts[row]..]);
                prefetch_front(&values[all.starts[row]..]);
            })),
            Rows::Text(all) => {
                rows.for_each(|row| with_chars!(all.row(row), |own| prefetch_front(own)))
            }
            Rows::Dense(_) | Rows::Bits(_) | Rows::Objects(_) => {}
        }
    }

    /// Calls `measure` for `0..count`, in parallel.
    pub fn measure_all(count: usize, measure: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
        let mut distances = zeroed(count);
        let size = pool::task_size(count, 64, 4096);
        pool::map(distances.chunks_mut(size).enumerate(), |(task, distances)| {
            for (at, distance) in (task * size..).zip(distances) {
                pool::checkpoint();
                *distance = measure(at);
            }
        });
        distances
    }
}

#[inline(always)]
fn prefetch_front<T>(items: &[T]) {
    prefetch(items.get(..1).unwrap_or_default());
}
