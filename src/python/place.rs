//! Releasing the interpreter for a piece of work, and watching over it meanwhile.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use super::callback::call;
use crate::base::allocator::fill_reserve;
use crate::base::error::catch;
use crate::base::pool;
use crate::base::progress::Progress;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Where a piece of work runs.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Place {
    /// It is over sooner than a thread would wake.
    Inline,
    Pool {
        threads: usize,
    },
    /// It calls a Python function, so it stays on this thread, attached.
    Interpreter,
}

impl Place {
    /// For work on so many bytes of data.
    pub fn for_bytes(bytes: usize, threads: usize) -> Self {
        if bytes <= 1 << 16 { Self::Inline } else { Self::Pool { threads } }
    }

    /// For work that needs both.
    pub fn and(self, other: Self) -> Self {
        if self < other { other } else { self }
    }

    pub fn run<T: Send>(self, py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
        self.run_showing(py, &Progress::hidden(), work)
    }

    /// Like `run`, and shows `progress` while other threads advance it.
    pub fn run_showing<T: Send>(
        self,
        py: Python,
        progress: &Progress,
        work: impl FnOnce() -> T + Send,
    ) -> PyResult<T> {
        let poll = || {
            Python::attach(|py| py.check_signals())?;
            progress.show()
        };
        guarded(|| match self {
            Self::Inline => Ok(py.detach(work)),
            Self::Pool { threads } => py.detach(|| pool::run(threads, work, poll)),
            Self::Interpreter => Ok(work()),
        })?
        .map_err(PyErr::from)
    }
}

/// Runs `work` here, and turns what it raises into an exception. Any allocation may raise, so all
/// that follows the size of the input is done under this, or in a [`Place`].
pub fn guarded<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    fill_reserve()?;
    Ok(catch(work)?)
}

/// Gives `action` a [`Progress`] that tells `report`, now and then, how many rows are done.
pub fn with_progress<T>(report: &Py<PyAny>, action: impl FnOnce(&Progress) -> T) -> T {
    let due = Mutex::new(Instant::now() + PROGRESS_INTERVAL);
    let show = |done: usize| {
        let mut due = due.lock().expect("only one thread shows progress");
        if Instant::now() >= *due {
            Python::attach(|py| call(py, report, (done,)).map(drop))?;
            *due = Instant::now() + PROGRESS_INTERVAL;
        }
        Ok(())
    };
    action(&Progress::new(&show))
}
