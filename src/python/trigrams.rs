//! The binding of `crate::trigrams`.

use numpy::PyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::Int64s;
use super::space::PySpace;
use crate::rows::Rows;
use crate::trigrams::tf_idf;

type Parts<'py> = (Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<i32>>, Int64s<'py>, usize);

/// The `data`, `indices`, `indptr` and width of the TF-IDF matrix of some strings.
#[pyfunction]
fn trigrams<'py>(py: Python<'py>, texts: &PySpace) -> PyResult<Parts<'py>> {
    let matrix = texts.compute(py, |space| match space.rows {
        Rows::Text(texts) => Some(tf_idf(texts)),
        _ => None,
    })?;
    let matrix = matrix.ok_or_else(|| PyTypeError::new_err("expected strings"))?;
    Ok((
        PyArray1::from_vec(py, matrix.values),
        PyArray1::from_vec(py, matrix.columns),
        PyArray1::from_vec(py, matrix.starts),
        matrix.width,
    ))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(trigrams, module)?)
}
