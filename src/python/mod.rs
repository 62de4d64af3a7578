//! The bindings: convert, release the interpreter, call, map errors. The API itself is in Python.

mod arrays;
mod assign;
mod callback;
mod canopy;
mod codebook;
mod iterator_lock;
mod memberships;
mod metric;
mod neighbors;
mod objects;
mod options;
mod partition;
mod place;
mod records;
mod refine;
mod space;
mod storage;
mod stream;
mod text;

use std::collections::BTreeSet;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use arrays::{Float64s, Int64s, array, int64s, row_numbers};
use place::Place;

use crate::base::error::Error;
use crate::base::{checkpoint, pool, trace};
use crate::rows::Shuffle;
use crate::search::settings::Settings;
use crate::simd::Level;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::OutOfMemory(message) => PyMemoryError::new_err(message),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            Error::Foreign(error) => match error.downcast::<Self>() {
                Ok(original) => *original,
                Err(other) => PyRuntimeError::new_err(other.to_string()),
            },
            bug @ (Error::Internal(_) | Error::OverBudget) => {
                PyRuntimeError::new_err(format!("a bug in canopies; please report it: {bug:?}"))
            }
        }
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Foreign(Box::new(error))
    }
}

/// The rows at the ranks from `start` to `end` in the random order.
#[pyfunction]
fn draw_order(
    py: Python<'_>,
    len: usize,
    seed: u64,
    start: usize,
    end: usize,
) -> PyResult<Int64s<'_>> {
    let shuffle = Shuffle::new(len, seed, Settings::from_env()?.simd);
    assert!(start <= end && end <= len);
    let count = end - start;
    let draw = || {
        let mut order = crate::base::memory::zeroed::<i64>(count);
        pool::map(
            pool::ranges(start..end, 1 << 16).zip(order.chunks_mut(1 << 16)),
            |(ranks, slots)| {
                slots
                    .iter_mut()
                    .zip(shuffle.rows(ranks))
                    .for_each(|(slot, row)| *slot = row.into());
            },
        );
        order
    };
    array(py, Place::for_bytes(count, 1).run(py, draw)?)
}

/// The cores that this process may use, by its affinity and its quota.
#[pyfunction]
fn usable_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    Level::available().iter().map(|level| level.name()).collect()
}

#[pyfunction]
fn start_trace() {
    trace::start();
}

/// The searches, SIMD levels and retries that calls have used since `start_trace`.
#[pyfunction]
fn stop_trace() -> BTreeSet<&'static str> {
    trace::stop()
}

/// See [`checkpoint::interrupt_at`].
#[pyfunction]
fn interrupt_at(count: usize) -> bool {
    checkpoint::interrupt_at(count)
}

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        crate::base::allocator::install_hook();
        crate::base::allocator::fill_reserve()?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        super::codebook::register(module)?;
        super::partition::register(module)?;
        super::records::register(module)?;
        super::refine::register(module)?;
        super::text::register(module)
    }

    #[pymodule_export]
    use super::arrays::Memory;
    #[pymodule_export]
    use super::assign::{PyGrowingIndex, assign, cores};
    #[pymodule_export]
    use super::canopy::PyCanopy;
    #[pymodule_export]
    use super::memberships::PyMemberships;
    #[pymodule_export]
    use super::metric::{describe_metric, metric_names};
    #[pymodule_export]
    use super::neighbors::neighbors;
    #[pymodule_export]
    use super::space::PySpace;
    #[pymodule_export]
    use super::stream::Stream;
    #[pymodule_export]
    use super::{draw_order, interrupt_at, simd_levels, start_trace, stop_trace, usable_cores};

    #[pymodule_export]
    const MAX_ROWS: usize = crate::rows::MAX_ROWS;
    #[pymodule_export]
    const SMALLEST: f64 = crate::metric::domain::SMALLEST;
}
