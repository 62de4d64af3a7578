//! The lazy match of two tables.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};

use crate::python::arrays::array;
use crate::python::iterator_lock::IteratorLock;
use crate::python::options::Options;
use crate::python::place::guarded;
use crate::python::space::PySpace;
use crate::refine::link::{Batch, Link, LinkRules};
use crate::search::Neighborhood;
use crate::search::settings::Settings;

/// An iterator of batches ``(i, j)`` or ``(i, j, distance)``, of left and right rows.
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
        count: Option<usize>,
        batch_size: usize,
    ) -> PyResult<Self> {
        let len = left.get().len;
        let radii = options.rules(false).radii;
        let neighborhood = Neighborhood { count: count.unwrap_or(usize::MAX), radius: radii.outer };
        let rules = LinkRules { neighborhood, distances: options.distances, batch_size };
        let order = options.order(py, len, left.get().threads)?;
        let settings = Settings::from_env()?;
        let link = guarded(|| Link::new(len, order, radii.inner, rules, settings))?;
        Ok(Self { live: IteratorLock::new(Some((link, [left, right]))) })
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.live.if_idle(|live| {
            live.iter().flat_map(|live| &live.1).try_for_each(|rows| visit.call(rows))
        })
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.live.with(py, |live| {
            let Some((link, [left, right])) = live else { return Ok(None) };
            right
                .get()
                .compute_with(py, left.get(), |right, left| link.prepare_batch(left, right))?;
            let Some(Batch { lefts, rights, distances }) = link.ready.take() else {
                *live = None;
                return Ok(None);
            };
            let mut arrays = vec![array(py, lefts)?.into_any(), array(py, rights)?.into_any()];
            if let Some(distances) = distances {
                arrays.push(array(py, distances)?.into_any());
            }
            PyTuple::new(py, arrays).map(Some)
        })
    }
}
