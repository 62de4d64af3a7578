//! Vectors as NumPy arrays, and back.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use numpy::npyffi::{NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, get_type_object, npy_intp};
use numpy::{Element, PyArray1, PyArrayDescrMethods, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use super::place::guarded;

pub type Int64s<'py> = Bound<'py, PyArray1<i64>>;
pub type Float64s<'py> = Bound<'py, PyArray1<f64>>;

/// Owns the memory of an array. The module exports it, so that its class is made at import.
#[pyclass(frozen, module = "canopies._core")]
pub struct Memory {
    _values: Box<dyn Send + Sync>,
}

/// Like `PyArray1::from_vec`, which panics where Python has no memory left for the array itself.
pub fn array<T: Element + 'static>(py: Python, mut values: Vec<T>) -> PyResult<Bound<PyArray1<T>>> {
    let mut len = values.len() as npy_intp;
    let data = values.as_mut_ptr();
    let memory = Bound::new(py, Memory { _values: Box::new(values) })?;
    // SAFETY: `data` has `len` values of the dtype, and stays in place for as long as `memory`
    // lives, which the array sees to. Each call takes over the reference that it is given last.
    unsafe {
        let class = get_type_object(py, NpyTypes::PyArray_Type);
        let dtype = T::get_dtype(py).into_dtype_ptr();
        let made = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            class,
            dtype,
            1,
            &raw mut len,
            null_mut(),
            data.cast(),
            NPY_ARRAY_WRITEABLE,
            null_mut(),
        );
        let made = Bound::from_owned_ptr_or_err(py, made)?;
        PY_ARRAY_API.PyArray_SetBaseObject(py, made.as_ptr().cast(), memory.into_ptr());
        Ok(made.cast_into_unchecked())
    }
}

pub fn int64s<'py>(py: Python<'py>, values: &[u32]) -> PyResult<Int64s<'py>> {
    array(py, guarded(|| values.iter().map(|&value| value.into()).collect())?)
}

/// Checks that `rows` are row numbers under `len`.
pub fn row_numbers(rows: &PyReadonlyArray1<i64>, len: usize) -> PyResult<Vec<u32>> {
    let rows = rows.as_slice()?;
    match rows.iter().find(|&&row| row as u64 >= len as u64) {
        Some(row) => Err(PyIndexError::new_err(format!("there is no row {row} among {len} rows"))),
        None => guarded(|| rows.iter().map(|&row| row as u32).collect()),
    }
}
