//! Exact canopy clustering (McCallum, Nigam and Ungar, 2000). `docs/architecture.md` is the map.

pub mod engine;
pub mod error;
pub mod memberships;
pub mod metric;
pub mod order;
pub mod pace;
pub mod pool;
#[cfg(feature = "python")]
mod python;
pub mod refine;
mod retired;
pub mod row_set;
pub mod rows;
pub mod run;
pub mod search;
pub mod settings;
pub mod simd;
pub mod space;
pub mod trigrams;
