//! Checked rows with their metric, as Python holds them.

use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use pyo3::{PyTraverseError, PyVisit};

use super::arrays::array;
use super::objects::PyObjects;
use super::place::guarded;
use super::storage::{Borrowed, Storage};
use super::{Float64s, Int64s, Place, neighbors, row_numbers};
use crate::base::progress::Progress;
use crate::metric;
use crate::metric::{Metric, Space, domain};
use crate::rows::{Bits, Buckets, MAX_ROWS, Rows, Sparse, Str, Text};
use crate::search::settings::Settings;

#[pyclass(frozen, name = "Space", module = "canopies._core")]
pub struct PySpace {
    metric: &'static Metric,
    storage: Storage,
    pub len: usize,
    /// Where work on these rows runs.
    pub place: Place,
    pub threads: usize,
}

#[derive(FromPyObject)]
enum Columns<'py> {
    I32(PyReadonlyArray1<'py, i32>),
    I64(PyReadonlyArray1<'py, i64>),
}

#[derive(FromPyObject)]
enum Values<'py> {
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
}

/// What every constructor is told.
#[derive(FromPyObject)]
struct Label {
    /// The argument that the rows came from.
    name: String,
    /// Empty for a callable.
    metric: String,
    threads: usize,
    /// The number of the first row, for messages.
    first_row: usize,
}

impl PySpace {
    fn new(
        py: Python,
        metric: &'static Metric,
        storage: Storage,
        threads: usize,
    ) -> PyResult<Self> {
        let (len, place) = storage.view(py, |rows| match rows {
            Rows::Objects(_) => Ok((rows.len(), Place::Interpreter)),
            _ => Ok((rows.len(), Place::for_bytes(rows.nbytes(), threads))),
        })?;
        Ok(Self { metric, storage, len, place, threads })
    }

    fn checked(py: Python, storage: Storage, label: &Label) -> PyResult<Self> {
        let metric = match storage {
            Storage::Owned(Rows::Objects(_)) => &metric::CALLABLE,
            _ => metric::look_up("metric", &label.metric)?,
        };
        let made = Self::new(py, metric, storage, label.threads)?;
        if made.len > MAX_ROWS {
            let message = format!("{} has {} rows; the limit is {MAX_ROWS}", label.name, made.len);
            return Err(PyValueError::new_err(message));
        }
        let level = Settings::from_env()?.simd;
        let check =
            |space: Space| domain::check(&label.name, label.first_row, metric, space.rows, level);
        made.compute(py, check)??;
        Ok(made)
    }

    pub fn in_buckets(&self, py: Python, buckets: Buckets) -> PyResult<Self> {
        Self::new(py, self.metric, self.storage.in_buckets(py, buckets)?, self.threads)
    }

    pub fn view<R>(&self, py: Python, action: impl FnOnce(Space) -> PyResult<R>) -> PyResult<R> {
        self.storage.view(py, |rows| action(Space { metric: self.metric, rows }))
    }

    /// Runs `work` on the rows, with the interpreter released if it can be.
    pub fn compute<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(Space) -> R + Send,
    ) -> PyResult<R> {
        self.view(py, |space| self.place.run(py, || work(space)))
    }

    /// Like `compute`, with the rows of `queries` too.
    pub fn compute_with<R: Send>(
        &self,
        py: Python,
        queries: &Self,
        work: impl FnOnce(Space, &Rows) -> R + Send,
    ) -> PyResult<R> {
        self.compute_showing(py, queries, &Progress::hidden(), work)
    }

    /// Like `compute_with`, and shows `progress` meanwhile.
    pub fn compute_showing<R: Send>(
        &self,
        py: Python,
        queries: &Self,
        progress: &Progress,
        work: impl FnOnce(Space, &Rows) -> R + Send,
    ) -> PyResult<R> {
        self.compute_at(self.place.and(queries.place), py, queries, progress, work)
    }

    /// Like `compute_showing`, for work that is more than the size of the rows suggests.
    pub fn compute_at<R: Send>(
        &self,
        place: Place,
        py: Python,
        queries: &Self,
        progress: &Progress,
        work: impl FnOnce(Space, &Rows) -> R + Send,
    ) -> PyResult<R> {
        self.view(py, |space| {
            queries.view(py, |other| {
                space.check_queries(other.rows)?;
                place.run_showing(py, progress, || work(space, other.rows))
            })
        })
    }
}

#[pymethods]
impl PySpace {
    #[staticmethod]
    fn dense(array: &Bound<PyUntypedArray>, label: Label) -> PyResult<Self> {
        Self::checked(array.py(), Storage::Borrowed(Borrowed::new(array)?), &label)
    }

    #[staticmethod]
    fn sparse(
        starts: PyReadonlyArray1<i64>,
        columns: Columns,
        values: Values,
        width: usize,
        label: Label,
    ) -> PyResult<Self> {
        let py = starts.py();
        let starts = starts.as_slice()?;
        let name = (&*label.name, label.first_row);
        macro_rules! copy {
            ($columns:expr, $values:expr) => {{
                let parts = (starts, $columns.as_slice()?, $values.as_slice()?);
                let place = Place::for_bytes(8 * (starts.len() + parts.1.len()), label.threads);
                place.run(py, || Sparse::from_csr(name, parts, width))??
            }};
        }
        let rows = match (columns, values) {
            (Columns::I32(columns), Values::F32(values)) => copy!(columns, values),
            (Columns::I32(columns), Values::F64(values)) => copy!(columns, values),
            (Columns::I64(columns), Values::F32(values)) => copy!(columns, values),
            (Columns::I64(columns), Values::F64(values)) => copy!(columns, values),
        };
        Self::checked(py, Storage::Owned(Rows::Sparse(rows)), &label)
    }

    #[staticmethod]
    fn bits(packed: PyReadonlyArray2<u8>, width: usize, label: Label) -> PyResult<Self> {
        let py = packed.py();
        let bytes = packed.as_slice()?;
        let len = packed.shape()[0];
        let rows = Place::Inline.run(py, || Bits::from_bytes(bytes, len, width))?;
        Self::checked(py, Storage::Owned(Rows::Bits(rows)), &label)
    }

    #[staticmethod]
    fn strings(strings: &Bound<PyList>, label: Label) -> PyResult<Self> {
        let text = guarded(|| copy_strings(strings, &label))??;
        Self::checked(strings.py(), Storage::Owned(Rows::Text(text)), &label)
    }

    #[staticmethod]
    fn objects(
        items: &Bound<PyList>,
        function: Py<PyAny>,
        call_each: Py<PyAny>,
        are_centers: bool,
        label: Label,
    ) -> PyResult<Self> {
        let py = items.py();
        let items = guarded(|| items.iter().map(Bound::unbind).enumerate().collect())?;
        let rows = Rows::Objects(Arc::new(PyObjects { function, call_each, items, are_centers }));
        Self::checked(py, Storage::Owned(rows), &label)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        match &self.storage {
            Storage::Owned(Rows::Objects(objects)) => PyObjects::of(&**objects).traverse(&visit),
            _ => Ok(()),
        }
    }

    fn __len__(&self) -> usize {
        self.len
    }

    fn count_nonzero(&self, py: Python) -> PyResult<usize> {
        self.compute(py, |space| space.rows.count_nonzero())
    }

    /// A copy of some rows.
    fn take(&self, py: Python, rows: PyReadonlyArray1<i64>) -> PyResult<Self> {
        let rows = row_numbers(&rows, self.len)?;
        let taken = self.compute(py, |space| space.rows.take(&rows))?;
        Self::new(py, self.metric, Storage::Owned(taken), self.threads)
    }

    /// Each row's distance from an equal row. Under cosine that is not 0 for a zero row.
    fn own_distances<'py>(&self, py: Python<'py>) -> PyResult<Float64s<'py>> {
        let measure = |space: Space| {
            Space::measure_all(space.rows.len(), |row| space.distance(space.rows, row, row))
        };
        array(py, self.compute(py, measure)?)
    }

    /// The distance from each row in `first` to the row beside it in `second`.
    fn paired<'py>(
        &self,
        first: PyReadonlyArray1<'py, i64>,
        second: PyReadonlyArray1<'py, i64>,
    ) -> PyResult<Float64s<'py>> {
        let py = first.py();
        let (first, second) = (row_numbers(&first, self.len)?, row_numbers(&second, self.len)?);
        let count = first.len().min(second.len());
        let distances = self.view(py, |space| {
            let bytes = space.rows.nbytes().div_ceil(self.len.max(1)) * count;
            let place = match self.place {
                Place::Interpreter => Place::Interpreter,
                _ => Place::for_bytes(bytes, self.threads),
            };
            place.run(py, || space.paired(count, |at| (first[at], second[at])))
        })?;
        array(py, distances)
    }

    /// These rows within `radius` of each query, as the `indptr` and `indices` of a CSR matrix.
    fn within<'py>(
        &self,
        py: Python<'py>,
        queries: &Self,
        radius: f64,
        inclusive: bool,
    ) -> PyResult<(Int64s<'py>, Int64s<'py>)> {
        neighbors::within(py, self, queries, radius, inclusive)
    }

    /// The `count` nearest of these rows to each query, and their distances, as flat arrays.
    fn nearest<'py>(
        &self,
        py: Python<'py>,
        queries: &Self,
        count: usize,
    ) -> PyResult<(Int64s<'py>, Float64s<'py>)> {
        neighbors::nearest(py, self, queries, count)
    }
}

fn copy_strings(strings: &Bound<PyList>, label: &Label) -> PyResult<Text> {
    let mut text = Text::default();
    let mut points = Vec::new();
    // Taking many items at once lets their cache misses overlap.
    let mut items = strings.iter();
    let batches = (0..strings.len().div_ceil(64)).map(|_| Vec::from_iter(items.by_ref().take(64)));
    for (row, item) in (label.first_row..).zip(batches.flatten()) {
        let Ok(string) = item.cast::<PyString>() else {
            let message = format!("row {row} of {} is {}, not a str", label.name, item.repr()?);
            return Err(PyTypeError::new_err(message));
        };
        points.clear();
        match string.to_str() {
            Ok(valid) => points.extend(valid.chars().map(u32::from)),
            // Python allows lone surrogates, which Rust's strings do not.
            Err(_) => {
                let bytes = string.call_method1("encode", ("utf-32-le", "surrogatepass"))?;
                points = bytemuck::pod_collect_to_vec(bytes.extract::<&[u8]>()?);
            }
        }
        text.push(Str::Wide(&points));
        if row % 4096 == 0 {
            strings.py().check_signals()?;
        }
    }
    Ok(text)
}
