//! The state of an iterator, which several Python threads may share.

use std::sync::{Mutex, PoisonError, TryLockError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;

/// A lock that never hangs the interpreter: a wait is detached and answers Ctrl-C, and a thread
/// that asks for it twice gets an error.
pub struct IteratorLock<T> {
    state: Mutex<T>,
    holder: Mutex<Option<ThreadId>>,
}

impl<T: Send> IteratorLock<T> {
    pub fn new(state: T) -> Self {
        Self { state: Mutex::new(state), holder: Mutex::new(None) }
    }

    pub fn take<R>(&self, py: Python, action: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        let holder = || self.holder.lock().unwrap_or_else(PoisonError::into_inner);
        let me = Some(thread::current().id());
        let mut state = loop {
            match self.state.try_lock() {
                Ok(state) => break state,
                Err(TryLockError::WouldBlock) if *holder() != me => {
                    py.detach(|| thread::sleep(Duration::from_micros(200)));
                    py.check_signals()?;
                }
                Err(_) => return Err(PyRuntimeError::new_err("this iterator is already running")),
            }
        };
        *holder() = me;
        let outcome = action(&mut state);
        *holder() = None;
        // From `__next__` it would pass for the end, so it is changed as a generator changes it.
        outcome.map_err(|error| {
            if !error.is_instance_of::<PyStopIteration>(py) {
                return error;
            }
            let changed = PyRuntimeError::new_err("the metric raised StopIteration");
            changed.set_cause(py, Some(error));
            changed
        })
    }
}
