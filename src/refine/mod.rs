//! The second stage: the expensive algorithms that canopies make cheap.

pub mod components;
pub mod kmeans;
mod line_up;
pub mod link;
pub mod linkage;
pub mod pairs;
