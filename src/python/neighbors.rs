//! Questions about the rows near some queries.

use pyo3::prelude::*;

use super::arrays::array;
use super::place::with_progress;
use super::space::PySpace;
use super::{Float64s, Int64s, Place, int64s};
use crate::base::memory::zeroed;
use crate::base::pool;
use crate::search::settings::Settings;
use crate::search::{Hit, Index, Neighbor, Neighborhood, Radii, RadiusQuery, TopK};

/// The rows of `space` within `radius` of each query, as the `indptr` and `indices` of a CSR matrix.
pub fn within<'py>(
    py: Python<'py>,
    space: &PySpace,
    queries: &PySpace,
    radius: f64,
    inclusive: bool,
) -> PyResult<(Int64s<'py>, Int64s<'py>)> {
    let mut index = Index::new(Settings::from_env()?);
    let query = RadiusQuery::new(Radii::new(radius, radius, inclusive).outer);
    let (starts, rows) = space.compute_with(py, queries, |space, queries| {
        let mut starts = vec![0];
        let mut rows = Vec::new();
        let append = |block: Vec<Vec<u32>>| {
            for near in block {
                rows.extend(near);
                starts.push(rows.len() as i64);
            }
        };
        index.for_each_within(space, queries, query, |_, hits| Hit::into_rows(hits), append);
        (starts, rows)
    })?;
    Ok((array(py, starts)?, int64s(py, &rows)?))
}

/// The `count` nearest rows of `space` to each query, and their distances, as flat arrays.
pub fn nearest<'py>(
    py: Python<'py>,
    space: &PySpace,
    queries: &PySpace,
    count: usize,
) -> PyResult<(Int64s<'py>, Float64s<'py>)> {
    let mut index = Index::new(Settings::from_env()?);
    let top = TopK::new(count.min(space.len));
    let (rows, distances) = space
        .compute_with(py, queries, |space, queries| unzip(&index.nearest(space, queries, top)))?;
    Ok((array(py, rows)?, array(py, distances)?))
}

/// An empty place gives the row -1.
pub fn unzip(neighbors: &[Neighbor]) -> (Vec<i64>, Vec<f64>) {
    let mut rows = zeroed(neighbors.len());
    let mut distances = zeroed(neighbors.len());
    let size = pool::task_size(neighbors.len(), 1 << 16, usize::MAX);
    let parts = rows.chunks_mut(size).zip(distances.chunks_mut(size)).zip(neighbors.chunks(size));
    pool::map(parts, |((rows, distances), neighbors)| {
        for ((row, distance), near) in rows.iter_mut().zip(distances).zip(neighbors) {
            *row = if near.is_filled() { near.row.into() } else { -1 };
            *distance = near.distance;
        }
    });
    (rows, distances)
}

/// The `starts`, `indices` and `distances` of `canopies.Neighbors`. `report` is told, now and then,
/// how many queries are done.
#[pyfunction]
pub fn neighbors<'py>(
    py: Python<'py>,
    space: &PySpace,
    queries: Option<&PySpace>,
    count: Option<usize>,
    radius: Option<f64>,
    inclusive: bool,
    report: Py<PyAny>,
) -> PyResult<(Int64s<'py>, Int64s<'py>, Float64s<'py>)> {
    let mut index = Index::new(Settings::from_env()?);
    let wanted = Neighborhood {
        count: count.unwrap_or(usize::MAX),
        radius: radius.map_or(f64::INFINITY, |radius| Radii::new(radius, radius, inclusive).outer),
    };
    let asked = queries.unwrap_or(space);
    // A neighbour takes about as long to find as 64 bytes of data do to search.
    let bytes = 64 * asked.len.saturating_mul(count.unwrap_or(0).min(space.len)).min(1 << 20);
    let place = space.place.and(asked.place).and(Place::for_bytes(bytes, space.threads));
    let found = with_progress(&report, |progress| {
        space.compute_at(place, py, asked, progress, |space, rows| {
            index.neighbors(space, queries.map(|_| rows), wanted, progress)
        })
    })?;
    Ok((array(py, found.starts)?, array(py, found.rows)?, array(py, found.distances)?))
}
