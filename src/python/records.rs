//! The bindings of `crate::records`.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::{Float64s, Int64s, array, int64s};
use super::place::{guarded, with_progress};
use super::space::PySpace;
use super::text::on_texts;
use crate::base::progress::Progress;
use crate::records::table::{Columns, Table};
use crate::records::{self, matching};

/// Two arrays of rows, and their scores.
type Pairs<'py> = (Int64s<'py>, Int64s<'py>, Float64s<'py>);

/// The cells of a table, one column after another.
#[derive(FromPyObject)]
struct Cells<'py> {
    texts: PyRef<'py, PySpace>,
    width: usize,
    /// The columns that have the heading of a name.
    headed: Columns,
}

impl Cells<'_> {
    /// Rows of two `groups` are never one record. `report` is told about how many rows are done.
    fn compute<R: Send>(
        &self,
        groups: &[i64],
        report: &Py<PyAny>,
        work: impl FnOnce(&Table, &Progress) -> R + Send,
    ) -> PyResult<R> {
        let Self { width, headed, .. } = *self;
        with_progress(report, |progress| {
            on_texts(self.texts.py(), &self.texts, progress, |texts| {
                work(&Table::new(texts, width, headed, groups), progress)
            })
        })
    }
}

fn pairs<'py>(py: Python<'py>, scored: &[([u32; 2], f64)]) -> PyResult<Pairs<'py>> {
    let side = |side: usize| guarded(|| scored.iter().map(|(rows, _)| rows[side].into()).collect());
    let scores = guarded(|| scored.iter().map(|&(_, score)| score).collect())?;
    Ok((array(py, side(0)?)?, array(py, side(1)?)?, array(py, scores)?))
}

/// Each row's representative and score, and the doubtful pairs.
#[pyfunction]
fn dedupe<'py>(
    cells: Cells<'py>,
    must_agree: Columns,
    known: PyReadonlyArray1<'py, i64>,
    report: Py<PyAny>,
) -> PyResult<(Int64s<'py>, Float64s<'py>, Pairs<'py>)> {
    let (py, known) = (known.py(), known.as_slice()?);
    let found = cells.compute(known, &report, |table, progress| {
        records::dedupe::dedupe(table, must_agree, known, progress)
    })?;
    let scores = array(py, found.scores)?;
    Ok((int64s(py, &found.representatives)?, scores, pairs(py, &found.doubtful)?))
}

/// Each column holds the `left_rows` and then the right ones.
#[pyfunction]
fn matches<'py>(cells: Cells<'py>, left_rows: u32, report: Py<PyAny>) -> PyResult<Pairs<'py>> {
    let rows = 0..(cells.texts.len / cells.width) as u32;
    let sides = guarded(|| Vec::from_iter(rows.map(|row| i64::from(row >= left_rows))))?;
    let found = cells.compute(&sides, &report, |table, progress| {
        matching::matches(table, left_rows, progress)
    })?;
    pairs(cells.texts.py(), &found)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(dedupe, module)?)?;
    module.add_function(wrap_pyfunction!(matches, module)?)
}
