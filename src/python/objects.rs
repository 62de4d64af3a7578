//! Python objects under a Python function.

use std::any::Any;
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::{PyTraverseError, PyVisit};

use super::callback::call;
use crate::base::error::raise;
use crate::rows::Objects;

/// An object with its row number in the caller's data, for messages.
type Item = (usize, Py<PyAny>);

pub struct PyObjects {
    pub function: Py<PyAny>,
    /// `call_each(function, a, many)`, written in Python, whose calls to Python are the quickest.
    pub call_each: Py<PyAny>,
    pub items: Vec<Item>,
    /// The function's first argument is a center. Queries are the centers unless this is set.
    pub are_centers: bool,
}

impl PyObjects {
    fn with_items<'a>(&self, items: impl Iterator<Item = &'a Item>) -> Self {
        Python::attach(|py| Self {
            function: self.function.clone_ref(py),
            call_each: self.call_each.clone_ref(py),
            items: items.map(|(number, item)| (*number, item.clone_ref(py))).collect(),
            are_centers: self.are_centers,
        })
    }

    pub fn of(objects: &dyn Objects) -> &Self {
        (objects as &dyn Any).downcast_ref().expect("the only kind of objects")
    }

    /// Shows the garbage collector all that this holds.
    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.function)?;
        visit.call(&self.call_each)?;
        self.items.iter().try_for_each(|item| visit.call(&item.1))
    }

    fn call_one(&self, py: Python, a: &Item, b: &Item) -> PyResult<f64> {
        // A function written in C does not look for Ctrl-C itself.
        py.check_signals()?;
        as_distance(&call(py, &self.function, (&a.1, &b.1))?, a, b)
    }

    fn call_many(&self, py: Python, a: &Item, rows: &[u32]) -> PyResult<Vec<f64>> {
        let others = rows.iter().map(|&row| &self.items[row as usize]);
        let listed = PyList::new(py, others.clone().map(|b| &b.1))?;
        let values = call(py, &self.call_each, (&self.function, &a.1, listed))?;
        let mut distances = Vec::with_capacity(rows.len());
        for (value, b) in values.cast::<PyList>()?.iter().zip(others) {
            distances.push(as_distance(&value, a, b)?);
        }
        Ok(distances)
    }
}

#[inline]
fn as_distance(value: &Bound<PyAny>, a: &Item, b: &Item) -> PyResult<f64> {
    let complaint = || {
        let shown = value.repr().map_or_else(|_| "an object".to_owned(), |r| r.to_string());
        let (a, b) = (a.0, b.0);
        format!(
            "the metric returned {shown} for rows {a} and {b}; a distance is a number, 0 or more"
        )
    };
    match value.extract::<f64>() {
        Ok(distance) if distance >= 0.0 => Ok(distance),
        Ok(_) => Err(PyValueError::new_err(complaint())),
        Err(_) => Err(PyTypeError::new_err(complaint())),
    }
}

impl Objects for PyObjects {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn take(&self, rows: &[u32]) -> Arc<dyn Objects> {
        Arc::new(self.with_items(rows.iter().map(|&row| &self.items[row as usize])))
    }

    fn as_centers(&self) -> Arc<dyn Objects> {
        Arc::new(Self { are_centers: true, ..self.with_items(self.items.iter()) })
    }

    fn distance(&self, queries: &dyn Objects, query: usize, row: usize) -> f64 {
        let queries = Self::of(queries);
        let (query, row) = (&queries.items[query], &self.items[row]);
        let (center, other) = if self.are_centers { (row, query) } else { (query, row) };
        Python::attach(|py| self.call_one(py, center, other))
            .unwrap_or_else(|why| raise(why.into()))
    }

    fn distances(&self, center: u32, rows: &[u32]) -> Vec<f64> {
        let center = &self.items[center as usize];
        Python::attach(|py| self.call_many(py, center, rows))
            .unwrap_or_else(|why| raise(why.into()))
    }
}
