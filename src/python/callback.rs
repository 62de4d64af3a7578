//! Calling the user's Python code from a thread that may be a daemon.
//!
//! Up to Python 3.13, a daemon thread that wakes while the interpreter shuts down is ended by
//! `pthread_exit`. That unwinds through our frames, which Rust answers by aborting the process.
//! Python 3.14 leaves such a thread asleep for good, and so does this.
#![allow(unsafe_code)]

use pyo3::ffi::{PyObject, PyObject_CallObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

type Call = unsafe extern "C" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;
type CallThatMayUnwind = unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;

struct SleepIfDropped;

impl Drop for SleepIfDropped {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

pub fn call<'py, A>(
    py: Python<'py>,
    function: &Py<PyAny>,
    arguments: A,
) -> PyResult<Bound<'py, PyAny>>
where
    A: IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error = PyErr>,
{
    let arguments = arguments.into_pyobject(py)?;
    // SAFETY: the two types differ only in that the second may unwind.
    let call = unsafe { std::mem::transmute::<Call, CallThatMayUnwind>(PyObject_CallObject) };
    // Hidden from the optimiser, which would otherwise trust the declaration that it cannot.
    let call = std::hint::black_box(call);
    let guard = SleepIfDropped;
    // SAFETY: the thread is attached, and both objects are alive.
    let result = unsafe { call(function.as_ptr(), arguments.as_ptr()) };
    std::mem::forget(guard);
    // SAFETY: the call returns a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(py, result) }
}
