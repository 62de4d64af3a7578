//! The state of an iterator, which several Python threads may share.

use std::process;
use std::sync::{Mutex, PoisonError, TryLockError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;

/// A lock that never hangs the interpreter: a wait is detached and answers Ctrl-C, and a wait that
/// could never end is an error.
pub struct IteratorLock<T> {
    state: Mutex<T>,
    /// The process and the thread that have the state.
    holder: Mutex<Option<(u32, ThreadId)>>,
}

impl<T: Send> IteratorLock<T> {
    pub fn new(state: T) -> Self {
        Self { state: Mutex::new(state), holder: Mutex::new(None) }
    }

    pub fn with<R>(&self, py: Python, action: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        let holder = || self.holder.lock().unwrap_or_else(PoisonError::into_inner);
        let me = thread::current().id();
        let mut state = loop {
            match self.state.try_lock() {
                Ok(state) => break state,
                Err(TryLockError::Poisoned(_)) => return fail("this iterator has failed"),
                Err(TryLockError::WouldBlock) => {}
            }
            let other = *holder();
            if other.is_some_and(|(_, thread)| thread == me) {
                return fail("this iterator is already running");
            }
            if other.is_some_and(|(process, _)| process != process::id()) {
                return fail("another thread was using this iterator when the process forked");
            }
            py.detach(|| thread::sleep(Duration::from_micros(200)));
            py.check_signals()?;
        };
        *holder() = Some((process::id(), me));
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

    /// Like `with`, for an action that never lets another thread run. That spares a system call,
    /// which would be much of the cost of a small canopy. `None` if the state is in use.
    pub fn at_once<R>(&self, action: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        action(&mut *self.state.try_lock().ok()?)
    }

    /// For the garbage collector. An iterator that is running is alive, so it has nothing to show.
    pub fn if_idle<E>(&self, visit: impl FnOnce(&T) -> Result<(), E>) -> Result<(), E> {
        self.state.try_lock().map_or(Ok(()), |state| visit(&state))
    }
}

fn fail<R>(why: &'static str) -> PyResult<R> {
    Err(PyRuntimeError::new_err(why))
}
