//! Finding centers, and each row's nearest.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::array;
use super::neighbors::unzip;
use super::options::Options;
use super::place::with_progress;
use super::space::PySpace;
use super::{Float64s, Int64s, Place, row_numbers};
use crate::rows::Rows;
use crate::search::settings::Settings;
use crate::search::{GrowingIndex, TopK};
use crate::{run, search};

/// The centers of a run at `t2` without the rows `left_out`, and the center of each row's core.
#[pyfunction]
pub fn cores<'py>(
    py: Python<'py>,
    space: &PySpace,
    options: Options,
    left_out: PyReadonlyArray1<i64>,
    report: Py<PyAny>,
) -> PyResult<(Int64s<'py>, Int64s<'py>)> {
    let settings = Settings::from_env()?;
    let left_out = row_numbers(&left_out, space.len)?;
    let order = options.order(py, space.len, space.threads)?;
    let radius = options.rules(false).radii.inner;
    let found = with_progress(&report, |progress| {
        space.compute_showing(py, space, progress, |space, _| {
            run::cores(space, radius, order, &left_out, settings, progress)
        })
    })?;
    Ok((array(py, found.centers)?, array(py, found.center_of)?))
}

/// For each of `rows`, or each that is `asked` about, its nearest center and their distance. The
/// center is -1 if all are farther than `radius`. A callable metric gets the center first.
#[pyfunction]
pub fn assign<'py>(
    py: Python<'py>,
    centers: &PySpace,
    rows: &PySpace,
    asked: Option<PyReadonlyArray1<i64>>,
    radius: f64,
    report: Py<PyAny>,
) -> PyResult<(Int64s<'py>, Float64s<'py>)> {
    let settings = Settings::from_env()?;
    let asked = asked.map(|asked| row_numbers(&asked, rows.len)).transpose()?;
    let (labels, distances) = with_progress(&report, |progress| {
        let top = TopK { radius, progress: Some(progress), ..TopK::new(1) };
        centers.compute_showing(py, rows, progress, |centers, rows| {
            unzip(&search::assign(centers, rows, asked.as_deref(), top, settings))
        })
    })?;
    Ok((array(py, labels)?, array(py, distances)?))
}

/// Rows under a built-in metric, indexed between calls. One thread at a time may use it.
#[pyclass(name = "GrowingIndex", module = "canopies._core")]
pub struct PyGrowingIndex(GrowingIndex);

impl PyGrowingIndex {
    /// Runs `work` on the index and the rows of `other`.
    fn compute_with<R: Send>(
        &mut self,
        py: Python,
        other: &PySpace,
        work: impl FnOnce(&mut GrowingIndex, &Rows) -> R + Send,
    ) -> PyResult<R> {
        let place = Place::for_bytes(self.0.nbytes(), other.threads).and(other.place);
        other.view(py, |other| {
            self.0.first_segment().check_queries(other.rows)?;
            place.run(py, || work(&mut self.0, other.rows))
        })
    }
}

#[pymethods]
impl PyGrowingIndex {
    #[new]
    fn new(py: Python, first: &PySpace) -> PyResult<Self> {
        let settings = Settings::from_env()?;
        first.compute(py, |first| Self(GrowingIndex::new(first, settings)))
    }

    /// Whether `rows` are of the kind and the width of those in the index.
    fn takes(&self, py: Python, rows: &PySpace) -> PyResult<bool> {
        rows.view(py, |other| Ok(self.0.first_segment().check_queries(other.rows).is_ok()))
    }

    fn add(&mut self, py: Python, rows: &PySpace) -> PyResult<()> {
        self.compute_with(py, rows, GrowingIndex::add)
    }

    /// As `assign`.
    fn nearest<'py>(
        &mut self,
        py: Python<'py>,
        queries: &PySpace,
        radius: f64,
    ) -> PyResult<(Int64s<'py>, Float64s<'py>)> {
        let (labels, distances) =
            self.compute_with(py, queries, |index, rows| unzip(&index.nearest(rows, radius)))?;
        Ok((array(py, labels)?, array(py, distances)?))
    }
}
