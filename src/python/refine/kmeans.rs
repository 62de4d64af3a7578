//! k-means and its seeds. Python has checked the arguments.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::with_matrix;
use crate::metric::Space;
use crate::python::arrays::array;
use crate::python::place::guarded;
use crate::python::space::PySpace;
use crate::python::{Float64s, Int64s, Place, int64s};
use crate::refine::distances::{distances, single_distances};
use crate::refine::kmeans::{self as algorithm, Options, Weights};
use crate::refine::matrix::Matrix;
use crate::rows::Float;
use crate::search::settings::Settings;

type WeightsArray<'py> = Option<PyReadonlyArray1<'py, f64>>;

/// The cells of `count` seeds, from canopies.
#[pyfunction]
pub fn kmeans_seeds<'py>(
    py: Python<'py>,
    space: &PySpace,
    weights: WeightsArray,
    count: usize,
    seed: u64,
) -> PyResult<Float64s<'py>> {
    let settings = Settings::from_env()?;
    let weights = borrow(&weights)?;
    array(
        py,
        run(py, space, count, |space| algorithm::seeds(space, weights, count, seed, settings))?,
    )
}

/// The cells of `count` seeds, from k-means++.
#[pyfunction]
pub fn kmeans_plus_plus<'py>(
    py: Python<'py>,
    space: &PySpace,
    weights: WeightsArray,
    count: usize,
    seed: u64,
) -> PyResult<Float64s<'py>> {
    let level = Settings::from_env()?.simd;
    let weights = borrow(&weights)?;
    let cells = run(py, space, count, |space| {
        with_matrix!(space.rows, |matrix| algorithm::plus_plus(matrix, weights, count, seed, level))
    })?;
    array(py, cells)
}

/// The cells of the centers, the labels, the inertia and the number of iterations.
#[pyfunction]
pub fn kmeans<'py>(
    py: Python<'py>,
    space: &PySpace,
    weights: WeightsArray,
    start: &PySpace,
    options: (usize, f64, bool, bool),
) -> PyResult<(Float64s<'py>, Int64s<'py>, f64, usize)> {
    let settings = Settings::from_env()?;
    let weights = borrow(&weights)?;
    let (max_iter, tol, spherical, float32) = options;
    let options = Options { max_iter, tol, spherical, float32 };
    let cells = widen(py, start)?;
    let fit = run(py, space, start.len, |space| {
        with_matrix!(space.rows, |matrix| algorithm::lloyd(
            matrix, weights, cells, options, settings
        ))
    })?;
    Ok((array(py, fit.centers)?, int64s(py, &fit.labels)?, fit.inertia, fit.iterations))
}

/// The labels that `centers` give.
#[pyfunction]
pub fn kmeans_labels<'py>(
    py: Python<'py>,
    space: &PySpace,
    centers: &PySpace,
) -> PyResult<Int64s<'py>> {
    let settings = Settings::from_env()?;
    let cells = widen(py, centers)?;
    let labels = run(py, space, centers.len, |space| {
        with_matrix!(space.rows, |matrix| algorithm::labels(matrix, cells, settings))
    })?;
    int64s(py, &labels)
}

/// The labels and the inertia that `centers` give.
#[pyfunction]
pub fn kmeans_evaluate<'py>(
    py: Python<'py>,
    space: &PySpace,
    weights: WeightsArray,
    centers: &PySpace,
) -> PyResult<(Int64s<'py>, f64)> {
    let settings = Settings::from_env()?;
    let weights = borrow(&weights)?;
    let cells = widen(py, centers)?;
    let (labels, inertia) = run(py, space, centers.len, |space| {
        with_matrix!(space.rows, |matrix| algorithm::evaluate(matrix, weights, cells, settings))
    })?;
    Ok((int64s(py, &labels)?, inertia))
}

/// The distances from each row to each center, line by line.
#[pyfunction]
pub fn kmeans_distances<'py>(
    py: Python<'py>,
    space: &PySpace,
    centers: &PySpace,
    float32: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let level = Settings::from_env()?.simd;
    let cells = widen(py, centers)?;
    let points = Matrix { values: &cells, width: cells.len() / centers.len };
    if float32 {
        let measure =
            |space: Space| with_matrix!(space.rows, |rows| single_distances(rows, points, level));
        Ok(array(py, run(py, space, centers.len, measure)?)?.into_any())
    } else {
        let measure =
            |space: Space| with_matrix!(space.rows, |rows| distances(rows, points, level));
        Ok(array(py, run(py, space, centers.len, measure)?)?.into_any())
    }
}

/// The cells of the rows, each scaled to unit length.
#[pyfunction]
pub fn unit_rows<'py>(py: Python<'py>, space: &PySpace) -> PyResult<Float64s<'py>> {
    array(
        py,
        run(py, space, 1, |space| with_matrix!(space.rows, |rows| algorithm::unit_rows(rows)))?,
    )
}

/// Runs `work` that takes about so many `passes` over the rows.
fn run<T: Send>(
    py: Python,
    space: &PySpace,
    passes: usize,
    work: impl FnOnce(Space) -> T + Send,
) -> PyResult<T> {
    let threads = space.threads;
    space.view(py, |space| {
        let place = Place::for_bytes(space.rows.nbytes().saturating_mul(passes) / 4, threads);
        place.run(py, || work(space))
    })
}

fn borrow<'a>(weights: &'a WeightsArray) -> PyResult<Weights<'a>> {
    Ok(Weights(weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?))
}

fn widen(py: Python, space: &PySpace) -> PyResult<Vec<f64>> {
    space.view(py, |space| {
        guarded(|| with_matrix!(space.rows, |all| all.values.iter().map(|x| x.widen()).collect()))
    })
}
