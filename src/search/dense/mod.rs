//! Searches over dense rows.

use super::choose::Planner;
use crate::metric::Metric;
use crate::rows::Dense;

pub fn planner(_: Metric, _: &Dense) -> Option<Box<dyn Planner>> {
    None
}
