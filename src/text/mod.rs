//! Text as sparse rows.

pub mod duplicates;
pub mod trigrams;
