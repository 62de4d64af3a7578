//! The bindings of `crate::text::trigrams`.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::arrays::array;
use super::space::PySpace;
use super::{Int64s, int64s};
use crate::rows::Rows;
use crate::text::duplicates;
use crate::text::trigrams::tf_idf;

type Parts<'py> =
    (Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<i32>>, Int64s<'py>, Bound<'py, PyArray1<u64>>);

/// The `data`, `indices`, `indptr` and flattened vocabulary of the TF-IDF matrix of some strings.
#[pyfunction]
fn trigrams<'py>(py: Python<'py>, texts: &PySpace) -> PyResult<Parts<'py>> {
    let matrix = texts.compute(py, |space| match space.rows {
        Rows::Text(texts) => Some(tf_idf(texts)),
        _ => None,
    })?;
    let matrix = matrix.ok_or_else(|| PyTypeError::new_err("expected strings"))?;
    Ok((
        array(py, matrix.values)?,
        array(py, matrix.columns)?,
        array(py, matrix.starts)?,
        array(py, matrix.vocabulary.into_flattened())?,
    ))
}

/// For each sparse row, a row that names its cluster under average linkage, as far as `cut`.
#[pyfunction]
fn cosine_linkage<'py>(
    rows: &PySpace,
    copies: PyReadonlyArray1<'py, u32>,
    first: PyReadonlyArray1<'py, u32>,
    second: PyReadonlyArray1<'py, u32>,
    cut: f64,
) -> PyResult<Int64s<'py>> {
    let (py, copies, near) =
        (copies.py(), copies.as_slice()?, [first.as_slice()?, second.as_slice()?]);
    let roots = rows.compute(py, |space| match space.rows {
        Rows::Sparse(rows) => Some(duplicates::cluster(rows, copies, near, cut)),
        _ => None,
    })?;
    int64s(py, &roots.ok_or_else(|| PyTypeError::new_err("expected sparse rows"))?)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cosine_linkage, module)?)?;
    module.add_function(wrap_pyfunction!(trigrams, module)?)
}
