//! The values that the metrics accept. Inside these limits no square overflows, or vanishes so as
//! to matter, which the searches' error bounds rely on.

use std::ops::Range;

use super::Metric;
use crate::base::error::Result;
use crate::base::pool;
use crate::rows::{Float, Rows};
use crate::simd::{Level, dispatch};
use crate::{refuse, with_floats};

pub const LARGEST: f64 = 1e60;
pub const SMALLEST: f64 = 1e-60;

/// What a metric asks of numeric rows, beyond finite values under [`LARGEST`].
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Finite,
    /// A row is zero, or is long enough to have a direction.
    Directions,
    /// Two columns, in degrees.
    LatitudeLongitude,
}

/// Names the first bad row, counting from `first_row`.
pub fn check(
    name: &str,
    first_row: usize,
    metric: &Metric,
    rows: &Rows,
    level: Level,
) -> Result<()> {
    let domain = metric.domain;
    let fault = match rows {
        Rows::Dense(dense) if domain == Domain::LatitudeLongitude && dense.width != 2 => refuse!(
            "{} needs two columns, latitude and longitude, but {name} has {}",
            metric.name(),
            dense.width
        ),
        Rows::Dense(dense) => in_tasks(rows, |some| {
            let start = |row: usize| (row - some.start) * dense.width;
            with_floats!(&dense.floats(some.clone()), |values| {
                first_fault(domain, level, values, some.clone(), start)
            })
        }),
        Rows::Sparse(sparse) => in_tasks(rows, |some| {
            with_floats!(&sparse.values, |values| {
                first_fault(domain, level, values, some, |row| sparse.starts[row])
            })
        }),
        Rows::Bits(_) | Rows::Text(_) | Rows::Objects(_) => None,
    };
    match fault {
        Some((row, fault)) => refuse!("row {} of {name} {fault}", first_row + row),
        None => Ok(()),
    }
}

/// A row, and what is wrong with it.
type Fault = Option<(usize, String)>;

fn in_tasks(rows: &Rows, look: impl Fn(Range<usize>) -> Fault + Sync) -> Fault {
    let rows_per_task = ((1 << 20) * rows.len() / rows.nbytes().max(1)).max(1);
    pool::map(pool::ranges(0..rows.len(), rows_per_task), look).into_iter().flatten().next()
}

/// `start` tells where a row starts in `values`.
fn first_fault<T: Float>(
    domain: Domain,
    level: Level,
    values: &[T],
    mut rows: Range<usize>,
    start: impl Fn(usize) -> usize,
) -> Fault {
    let sound = all_within_limits(level, &values[start(rows.start)..start(rows.end)]);
    if sound && domain == Domain::Finite {
        return None;
    }
    rows.find_map(|row| {
        let cells = &values[start(row)..start(row + 1)];
        let fault = if sound { None } else { bad_value(cells) };
        Some((row, fault.or_else(|| bad_row(domain, cells))?))
    })
}

fn all_within_limits<T: Float>(level: Level, values: &[T]) -> bool {
    dispatch!(level, |_simd| {
        // A count is as wide as a comparison, whose results a flag would have to pack.
        let mut sound = 0;
        for &value in values {
            sound += usize::from(value.into().abs() <= LARGEST);
        }
        sound == values.len()
    })
}

fn bad_value<T: Float>(row: &[T]) -> Option<String> {
    let value = row.iter().map(|&v| v.into()).find(|v: &f64| v.is_nan() || v.abs() > LARGEST)?;
    Some(if value.is_finite() {
        format!("holds {value:e}; values must lie within {LARGEST:e} of zero")
    } else {
        format!("holds {value}; values must be finite")
    })
}

#[inline]
fn bad_row<T: Float>(domain: Domain, row: &[T]) -> Option<String> {
    let mut values = row.iter().map(|&value| -> f64 { value.into() });
    match domain {
        Domain::LatitudeLongitude => values.next().filter(|v| v.abs() > 90.0).map(|latitude| {
            format!("has latitude {latitude}, past 90 degrees; the columns are latitude, longitude")
        }),
        Domain::Directions if values.clone().all(|v| v.abs() < SMALLEST) => {
            values.find(|&v| v != 0.0).map(|value| {
                format!(
                    "holds {value:e} and nothing as large as {SMALLEST:e}, too small for cosine"
                )
            })
        }
        Domain::Directions | Domain::Finite => None,
    }
}
