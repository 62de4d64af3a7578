//! Ward's method. Python has checked the arguments.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::with_matrix;
use crate::python::arrays::array;
use crate::python::place::with_progress;
use crate::python::space::PySpace;
use crate::python::{Float64s, Place};
use crate::refine::{linkage, ward::merges};
use crate::search::settings::Settings;

/// The cells of SciPy's linkage matrix.
#[pyfunction]
pub fn ward<'py>(
    py: Python<'py>,
    space: &PySpace,
    weights: Option<PyReadonlyArray1<f64>>,
    report: Py<PyAny>,
) -> PyResult<Float64s<'py>> {
    let settings = Settings::from_env()?;
    let PySpace { len, threads, .. } = *space;
    let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
    let lines = space.view(py, |space| {
        let place = Place::for_bytes(space.rows.nbytes() * len.div_ceil(64), threads);
        with_progress(&report, |progress| {
            place.run_showing(py, progress, || {
                let weights = weights.map_or_else(|| vec![1.0; len], <[f64]>::to_vec);
                let found =
                    with_matrix!(space.rows, |matrix| merges(matrix, weights, settings, progress));
                linkage::matrix(len, found, f64::INFINITY)
            })
        })
    })?;
    array(py, lines.into_flattened())
}
