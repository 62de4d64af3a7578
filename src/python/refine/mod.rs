//! The bindings of the second stage.

mod dbscan;
mod kmeans;
mod link;
mod pairs;
mod ward;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MOST_PAIRS", crate::refine::linkage::MOST_PAIRS)?;
    module.add_class::<link::PyLink>()?;
    module.add_class::<pairs::PyPairs>()?;
    module.add_function(wrap_pyfunction!(dbscan::dbscan, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans_seeds, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans_plus_plus, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans_labels, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans_evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::kmeans_distances, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans::unit_rows, module)?)?;
    module.add_function(wrap_pyfunction!(ward::ward, module)?)?;
    module.add_function(wrap_pyfunction!(pairs::components, module)?)
}

/// Evaluates `$body` with `$matrix` bound to rows that Python has seen to be dense.
macro_rules! with_matrix {
    ($rows:expr, |$matrix:ident| $body:expr) => {{
        let $crate::rows::Rows::Dense(dense) = $rows else { unreachable!("the rows are dense") };
        $crate::with_floats!(&dense.floats(0..dense.len), |values| {
            let $matrix = $crate::refine::matrix::Matrix { values, width: dense.width };
            $body
        })
    }};
}
use with_matrix;
