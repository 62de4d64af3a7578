//! Python objects under a Python function.

use std::any::Any;
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::error::raise;
use crate::rows::Objects;

pub struct PyObjects {
    pub function: Py<PyAny>,
    /// Each with its row number in the caller's data, for messages.
    pub items: Vec<(usize, Py<PyAny>)>,
    /// The function's first argument is a center. Queries are the centers unless this is set.
    pub are_centers: bool,
}

impl PyObjects {
    fn call(&self, py: Python, a: &(usize, Py<PyAny>), b: &(usize, Py<PyAny>)) -> PyResult<f64> {
        // A function written in C does not look for Ctrl-C itself.
        py.check_signals()?;
        let value = self.function.bind(py).call1((&a.1, &b.1))?;
        let complaint = || {
            let shown = value.repr().map_or_else(|_| "an object".to_owned(), |r| r.to_string());
            format!(
                "the metric returned {shown} for rows {} and {}; a distance must be a number, 0 or more",
                a.0, b.0
            )
        };
        match value.extract::<f64>() {
            Ok(distance) if distance >= 0.0 => Ok(distance),
            Ok(_) => Err(PyValueError::new_err(complaint())),
            Err(_) => Err(PyTypeError::new_err(complaint())),
        }
    }
}

impl Objects for PyObjects {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn take(&self, rows: &[u32]) -> Arc<dyn Objects> {
        Python::attach(|py| {
            let taken = rows.iter().map(|&row| &self.items[row as usize]);
            let items = taken.map(|(number, item)| (*number, item.clone_ref(py))).collect();
            Arc::new(Self { function: self.function.clone_ref(py), items, ..*self })
        })
    }

    fn distance(&self, queries: &dyn Objects, query: usize, row: usize) -> f64 {
        let queries: &Self =
            (queries as &dyn Any).downcast_ref().expect("the only kind of objects");
        let (query, row) = (&queries.items[query], &self.items[row]);
        let (center, other) = if self.are_centers { (row, query) } else { (query, row) };
        Python::attach(|py| self.call(py, center, other)).unwrap_or_else(|why| raise(why.into()))
    }
}
