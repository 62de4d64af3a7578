//! The second stage: the expensive algorithms that canopies make cheap.

pub mod components;
mod forest;
pub mod kmeans;
mod line_up;
pub mod link;
pub mod linkage;
mod lists;
pub mod pairs;
