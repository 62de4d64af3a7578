//! The lazy match of two tables.

use pyo3::prelude::*;

use super::{Batch, batch};
use crate::python::iterator_lock::IteratorLock;
use crate::python::space::PySpace;
use crate::python::stream::Options;
use crate::refine::link::Link;
use crate::search::settings::Settings;

/// An iterator of batches ``(i, j)``: rows of the left table, and rows of the right.
#[pyclass(frozen, name = "Link", module = "canopies._core")]
pub struct PyLink {
    /// With the left and the right rows. `None` once it is over, which frees them and the index.
    live: IteratorLock<Option<(Link, [Py<PySpace>; 2])>>,
}

#[pymethods]
impl PyLink {
    #[new]
    fn new(
        py: Python,
        left: Py<PySpace>,
        right: Py<PySpace>,
        options: Options,
        batch_size: usize,
    ) -> PyResult<Self> {
        let (len, radii) = (left.get().len, options.rules(false).radii);
        let order = Some(options.order(py, len, left.get().threads)?).filter(|_| radii.inner > 0.0);
        let link = Link::new(len, radii, order, batch_size, Settings::from_env()?);
        Ok(Self { live: IteratorLock::new(Some((link, [left, right]))) })
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Batch<'py>>> {
        self.live.take(py, |live| {
            let Some((link, [left, right])) = live else { return Ok(None) };
            let (left, right) = (left.get(), right.get());
            let next = right.compute_with(py, left, |right, left| link.next_batch(left, right))?;
            if next.is_none() {
                *live = None;
            }
            Ok(next.map(|rows| batch(py, rows)))
        })
    }
}
