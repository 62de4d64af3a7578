//! The stored canopies behind `Canopies`.

use std::sync::OnceLock;

use numpy::PyArray1;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::array;
use super::canopy::PyCanopy;
use super::place::guarded;
use super::{Int64s, Place, int64s};
use crate::base::lists::Lists;
use crate::memberships::Memberships;

#[pyclass(frozen, name = "Memberships", module = "canopies._core")]
pub struct PyMemberships {
    pub stored: Memberships,
    by_row: OnceLock<Lists<u32>>,
}

impl From<Memberships> for PyMemberships {
    fn from(stored: Memberships) -> Self {
        Self { stored, by_row: OnceLock::new() }
    }
}

impl PyMemberships {
    fn place(&self) -> Place {
        Place::for_bytes(self.stored.total(), 1)
    }

    fn by_row(&self, py: Python) -> PyResult<&Lists<u32>> {
        if let Some(built) = self.by_row.get() {
            return Ok(built);
        }
        let built = self.place().run(py, || self.stored.by_row())?;
        Ok(self.by_row.get_or_init(|| built))
    }
}

fn check_index(what: &str, index: usize, len: usize) -> PyResult<()> {
    let missing = || PyIndexError::new_err(format!("there is no {what} {index} among {len}"));
    (index < len).then_some(()).ok_or_else(missing)
}

#[pymethods]
impl PyMemberships {
    #[new]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        Ok(Place::for_bytes(bytes.len(), 1).run(py, || Memberships::from_bytes(bytes))??.into())
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        self.stored.with_bytes(|pieces| {
            PyBytes::new_with(py, pieces.iter().map(|piece| piece.len()).sum(), |mut free| {
                Ok(pieces
                    .iter()
                    .try_for_each(|piece| std::io::Write::write_all(&mut free, piece))?)
            })
        })
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((self.to_bytes(py)?,))
    }

    fn __len__(&self) -> usize {
        self.stored.centers().len()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.stored.same_canopies(&other.stored)
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.stored.core_labels().len()
    }

    #[getter]
    fn total(&self) -> usize {
        self.stored.total()
    }

    #[getter]
    fn nbytes(&self) -> usize {
        self.stored.nbytes() + self.by_row.get().map_or(0, Lists::nbytes)
    }

    fn centers<'py>(&self, py: Python<'py>) -> PyResult<Int64s<'py>> {
        int64s(py, self.stored.centers())
    }

    fn sizes<'py>(&self, py: Python<'py>) -> PyResult<Int64s<'py>> {
        int64s(py, self.stored.sizes())
    }

    fn core_labels<'py>(&self, py: Python<'py>) -> PyResult<Int64s<'py>> {
        int64s(py, self.stored.core_labels())
    }

    fn canopy(&self, index: usize) -> PyResult<PyCanopy> {
        check_index("canopy", index, self.__len__())?;
        Ok(guarded(|| self.stored.canopy(index))?.into())
    }

    fn canopies_of<'py>(&self, py: Python<'py>, row: usize) -> PyResult<Int64s<'py>> {
        check_index("row", row, self.n_rows())?;
        int64s(py, self.by_row(py)?.of(row))
    }

    /// See [`Memberships::flattened`].
    fn flattened<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Int64s<'py>, Bound<'py, PyArray1<bool>>)> {
        let (members, in_core) = self.place().run(py, || self.stored.flattened())?;
        Ok((array(py, members)?, array(py, in_core)?))
    }

    /// The `indptr` and `indices` of the matrix of rows by canopies.
    fn csr<'py>(
        &self,
        py: Python<'py>,
        threads: usize,
    ) -> PyResult<(Int64s<'py>, Bound<'py, PyArray1<i32>>)> {
        let place = Place::for_bytes(self.stored.total(), threads);
        let (starts, canopies) = place.run(py, || self.stored.by_row())?.into_parts();
        let starts = array(py, starts.into_iter().map(|start| start as i64).collect())?;
        Ok((starts, array(py, bytemuck::cast_vec(canopies))?))
    }
}
