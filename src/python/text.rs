//! The bindings of `crate::text`.

use numpy::PyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::arrays::{Int64s, array};
use super::space::PySpace;
use crate::base::progress::Progress;
use crate::rows::{Rows, Text};
use crate::text::shingles::{COLUMNS, of_texts};
use crate::text::trigrams::tf_idf;

type Parts<'py> =
    (Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<i32>>, Int64s<'py>, Bound<'py, PyArray1<u64>>);
type Sets<'py> = (Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<usize>>, u32);

/// The `data`, `indices`, `indptr` and flattened vocabulary of the TF-IDF matrix of some strings.
#[pyfunction]
fn trigrams<'py>(py: Python<'py>, texts: &PySpace) -> PyResult<Parts<'py>> {
    let matrix = on_texts(py, texts, &Progress::hidden(), tf_idf)?;
    Ok((
        array(py, matrix.values)?,
        array(py, matrix.columns)?,
        array(py, matrix.starts)?,
        array(py, matrix.vocabulary.into_flattened())?,
    ))
}

/// The `indices`, `indptr` and width of the matrix of some strings' runs of `n` words.
#[pyfunction]
fn shingles<'py>(py: Python<'py>, texts: &PySpace, n: usize) -> PyResult<Sets<'py>> {
    let sets = on_texts(py, texts, &Progress::hidden(), |texts| of_texts(texts, n))?;
    let (starts, columns) = sets.into_parts();
    Ok((array(py, columns)?, array(py, starts)?, COLUMNS))
}

/// Like [`PySpace::compute`] for strings, and shows `progress` meanwhile.
pub fn on_texts<R: Send>(
    py: Python,
    texts: &PySpace,
    progress: &Progress,
    work: impl FnOnce(&Text) -> R + Send,
) -> PyResult<R> {
    texts.view(py, |space| match space.rows {
        Rows::Text(strings) => texts.place.run_showing(py, progress, || work(strings)),
        _ => Err(PyTypeError::new_err("expected strings")),
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(shingles, module)?)?;
    module.add_function(wrap_pyfunction!(trigrams, module)?)
}
