//! Text as words, and as sparse rows. Each module calls only those above it.
//!
//! ```text
//! fold       drops case and accents, and evens out white space
//! words      splits folded text into words and numbers
//! shingles   hashes runs of words
//! trigrams   weighs runs of three letters by TF-IDF
//! ```

pub mod fold;
pub mod shingles;
pub mod trigrams;
pub mod words;
