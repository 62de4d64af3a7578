//! Overrides from the environment. None of them changes a result; tests use them to reach each path.

use crate::base::error::Result;
use crate::refuse;
use crate::simd::Level;

/// The searches that `CANOPIES_SEARCH` can force. One that does not suit the data is not forced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forced {
    /// The reference distance of every pair.
    Pairwise,
    /// The search that needs no index.
    Scan,
    /// Any index, at once.
    Index,
    Tree,
    Sketch,
    /// Float tiles, in cells.
    Cells,
    /// Byte tiles, in cells.
    SketchCells,
    /// Byte tiles of the leading principal components.
    ProjectedSketch,
    ProjectedTree,
    /// Multi-index hashing of bits.
    Hashed,
}

pub const SEARCHES: [(&str, Forced); 10] = [
    ("pairwise", Forced::Pairwise),
    ("scan", Forced::Scan),
    ("index", Forced::Index),
    ("tree", Forced::Tree),
    ("sketch", Forced::Sketch),
    ("cells", Forced::Cells),
    ("sketch-cells", Forced::SketchCells),
    ("projected-sketch", Forced::ProjectedSketch),
    ("projected-tree", Forced::ProjectedTree),
    ("hashed", Forced::Hashed),
];

#[derive(Clone, Copy)]
pub struct Settings {
    pub simd: Level,
    pub search: Option<Forced>,
    /// A fixed number of centers for each block.
    pub block: Option<usize>,
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        let levels = Level::available().iter().map(|&level| (level.name(), level));
        let fastest = Level::available()[Level::available().len() - 1];
        let simd = choice("CANOPIES_SIMD", levels)?.unwrap_or(fastest);
        let search = choice("CANOPIES_SEARCH", SEARCHES.into_iter())?;
        let block = match variable("CANOPIES_BLOCK").map(|text| (text.parse(), text)) {
            None => None,
            Some((Ok(block @ 1..), _)) => Some(block),
            Some((_, text)) => refuse!("CANOPIES_BLOCK must be a positive integer, got {text:?}"),
        };
        Ok(Self { simd, search, block })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}

fn choice<T>(
    name: &str,
    options: impl Iterator<Item = (&'static str, T)> + Clone,
) -> Result<Option<T>> {
    let Some(text) = variable(name) else { return Ok(None) };
    if let Some((_, value)) = options.clone().find(|(option, _)| text.eq_ignore_ascii_case(option))
    {
        return Ok(Some(value));
    }
    let names: Vec<_> = options.map(|(option, _)| option).collect();
    refuse!("{name}={text:?} is not available here; choose from {}", names.join(", "))
}
