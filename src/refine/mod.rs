//! The second stage: the expensive algorithms that canopies make cheap.

pub mod components;
pub mod dbscan;
pub mod distances;
mod frame;
pub mod kmeans;
pub mod link;
pub mod linkage;
pub mod matrix;
pub mod pairs;
mod row_order;
mod sketch;
pub mod ward;
