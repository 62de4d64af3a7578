//! What every other module builds on. Nothing here knows of rows' values or of distances.

#[cfg(feature = "python")]
pub mod allocator;
pub mod checkpoint;
pub mod error;
mod free_memory;
pub mod insertion;
pub mod lists;
pub mod median;
pub mod memory;
pub mod pool;
pub mod progress;
pub mod row_set;
pub mod spares;
pub mod trace;
pub mod union_find;
