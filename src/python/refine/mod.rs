//! The bindings of the second stage.

mod kmeans;
mod link;
mod pairs;

use numpy::PyArray1;
use pyo3::prelude::*;

use super::Int64s;

/// Two arrays of row numbers, side by side.
type Batch<'py> = (Int64s<'py>, Int64s<'py>);

fn batch(py: Python, [first, second]: [Vec<i64>; 2]) -> Batch {
    (PyArray1::from_vec(py, first), PyArray1::from_vec(py, second))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MOST_PAIRS", crate::refine::linkage::MOST_PAIRS)?;
    module.add_class::<link::PyLink>()?;
    module.add_class::<pairs::PyPairs>()?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans_seeds, module)?)?;
    module.add_function(wrap_pyfunction!(pairs::components, module)?)
}
