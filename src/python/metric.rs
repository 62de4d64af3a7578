//! The table of metrics, as Python sees it.

use pyo3::prelude::*;

use crate::metric::{self, Cells, Domain, METRICS};

/// The fields of `Metric` in `_util/arguments.py`, which describes them.
#[derive(IntoPyObject)]
pub struct Description {
    name: &'static str,
    kinds: &'static [&'static str],
    largest: f64,
    norm: Option<f64>,
    presence_only: bool,
    equality_only: bool,
    direction_only: bool,
    takes_latitude_longitude: bool,
}

/// `argument` names the parameter that `name` was given for.
#[pyfunction]
pub fn describe_metric(argument: &str, name: &str) -> PyResult<Description> {
    let metric = metric::look_up(argument, name)?;
    Ok(Description {
        name: metric.name(),
        kinds: metric.kinds,
        largest: metric.largest,
        norm: metric.norm,
        presence_only: metric.cells == Cells::Presence,
        equality_only: metric.cells == Cells::Equality,
        direction_only: matches!(metric.domain, Domain::Directions),
        takes_latitude_longitude: matches!(metric.domain, Domain::LatitudeLongitude),
    })
}

#[pyfunction]
pub fn metric_names() -> Vec<&'static str> {
    METRICS.iter().map(metric::Metric::name).collect()
}
