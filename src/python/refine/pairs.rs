//! The pairs of a result, and what is built on them.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::python::arrays::array;
use crate::python::iterator_lock::IteratorLock;
use crate::python::memberships::PyMemberships;
use crate::python::{Float64s, Int64s, Place, int64s};
use crate::refine::linkage::{Linkage, Rule, agglomerate};
use crate::refine::pairs::Pairs;
use crate::search::settings::Settings;

/// An iterator of batches ``(i, j)`` of the rows that share a canopy.
#[pyclass(frozen, name = "Pairs", module = "canopies._core")]
pub struct PyPairs {
    pairs: Pairs,
    batch_size: u64,
    threads: usize,
    handed_out: IteratorLock<u64>,
}

#[pymethods]
impl PyPairs {
    #[new]
    fn new(
        py: Python,
        memberships: &PyMemberships,
        batch_size: u64,
        threads: usize,
    ) -> PyResult<Self> {
        let stored = &memberships.stored;
        let level = Settings::from_env()?.simd;
        let build = || Pairs::new(stored, level);
        let pairs = Place::for_bytes(4 * stored.total(), threads).run(py, build)?;
        Ok(Self { pairs, batch_size, threads, handed_out: IteratorLock::new(0) })
    }

    #[getter]
    fn count(&self) -> u64 {
        self.pairs.count()
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<(Int64s<'py>, Int64s<'py>)>> {
        self.handed_out.with(py, |start| {
            let len = self.batch_size.min(self.count() - *start);
            if len == 0 {
                return Ok(None);
            }
            let place = Place::for_bytes(len as usize, self.threads);
            let [lower, higher] = place.run(py, || self.pairs.batch(*start..*start + len))?;
            *start += len;
            Ok(Some((array(py, lower)?, array(py, higher)?)))
        })
    }

    /// The cells of a linkage matrix, from a distance for every pair.
    fn agglomerate<'py>(
        &self,
        distances: PyReadonlyArray1<'py, f64>,
        missing: f64,
        linkage: &str,
    ) -> PyResult<Float64s<'py>> {
        let linkage = match linkage {
            "single" => Linkage::Single,
            "complete" => Linkage::Complete,
            "average" => Linkage::Average,
            _ => return Err(PyValueError::new_err(format!("unknown linkage {linkage:?}"))),
        };
        let py = distances.py();
        let distances = distances.as_slice()?;
        let place = Place::for_bytes(8 * (distances.len() + self.pairs.n_rows()), self.threads);
        let matrix =
            place.run(py, || agglomerate(&self.pairs, distances, Rule { linkage, missing }));
        array(py, matrix?.into_flattened())
    }
}

#[pyfunction]
pub fn components<'py>(py: Python<'py>, memberships: &PyMemberships) -> PyResult<Int64s<'py>> {
    let stored = &memberships.stored;
    let label = || crate::refine::components::label_rows(stored);
    int64s(py, &Place::for_bytes(stored.total(), 1).run(py, label)?)
}
