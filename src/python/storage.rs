//! Rows that are our own copy, or the caller's array.

use numpy::{Element, PyArray2, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;

use crate::rows::{Dense, Float, Rows};

pub enum Storage {
    Borrowed(Borrowed),
    Owned(Rows<'static>),
}

/// The caller's own array. Each use takes a fresh view of it.
pub struct Borrowed {
    array: Py<PyUntypedArray>,
    address: usize,
    shape: [usize; 2],
    is_f32: bool,
    /// NumPy refuses to resize an array that has a weak reference, even with `refcheck=False`.
    _pins: Vec<Py<PyWeakrefReference>>,
}

impl Borrowed {
    pub fn new<T: Element>(array: &Bound<PyArray2<T>>) -> PyResult<Self> {
        let (mut pins, mut owner) = (Vec::new(), array.as_any().clone());
        while owner.is_instance_of::<PyUntypedArray>() {
            pins.push(PyWeakrefReference::new(&owner)?.unbind());
            owner = owner.getattr("base")?;
        }
        Ok(Self {
            array: array.as_untyped().clone().unbind(),
            address: array.data().addr(),
            shape: [array.shape()[0], array.shape()[1]],
            is_f32: size_of::<T>() == 4,
            _pins: pins,
        })
    }

    fn view<T: Element + Float, R>(
        &self,
        py: Python,
        action: impl FnOnce(&Rows) -> PyResult<R>,
    ) -> PyResult<R> {
        let changed =
            || PyRuntimeError::new_err("the data's shape or memory changed during the run");
        let array = self.array.bind(py).cast::<PyArray2<T>>().map_err(|_| changed())?;
        if array.data().addr() != self.address || array.shape() != self.shape {
            return Err(changed());
        }
        let (borrow, [len, width]) = (array.try_readonly()?, self.shape);
        action(&Rows::Dense(Dense { values: T::wrap(borrow.as_slice()?.into()), len, width }))
    }
}

impl Storage {
    pub fn view<R>(&self, py: Python, action: impl FnOnce(&Rows) -> PyResult<R>) -> PyResult<R> {
        match self {
            Self::Borrowed(lent) if lent.is_f32 => lent.view::<f32, R>(py, action),
            Self::Borrowed(lent) => lent.view::<f64, R>(py, action),
            Self::Owned(rows) => action(rows),
        }
    }
}
