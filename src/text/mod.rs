//! Text as words, and as sparse rows.

pub mod shingles;
pub mod trigrams;
pub mod words;
