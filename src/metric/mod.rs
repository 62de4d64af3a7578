//! The table of metrics. All that the rest of the core, and Python, know of a metric is its entry.
//!
//! To add one, write its formula in [`reference`] and its entry here. With no filter, every search
//! measures every pair, which is right but slow.

pub mod domain;
pub mod reference;
mod short_edits;
mod space;

pub use domain::Domain;
pub use reference::{ColumnSum, Formula};
pub use space::Space;

use crate::base::error::Result;
use crate::refuse;

pub struct Metric {
    /// The first is our own.
    pub spellings: &'static [&'static str],
    /// The kinds of data that it takes.
    pub kinds: &'static [&'static str],
    pub domain: Domain,
    /// No distance is larger.
    pub largest: f64,
    pub cells: Cells,
    /// The `p` of the norm, if the distance is the p-norm of the difference of two rows.
    pub norm: Option<f64>,
    pub formula: Formula,
    /// The cycles that the formula takes for a pair of dense rows, beside one for each column.
    pub cost: usize,
    pub dense_filter: Option<Geometry>,
    /// For sparse rows and for bits.
    pub overlap_filter: Option<OverlapRule>,
    pub string_filter: Option<StringFilter>,
}

/// What a distance depends on, in the cells of numeric rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Cells {
    Values,
    /// Only which cells are not zero.
    Presence,
    /// Only which cells of the two rows are equal.
    Equality,
}

/// How dense rows become points whose plain distance grows with the metric's.
#[derive(Clone, Copy, PartialEq)]
pub enum Geometry {
    L1,
    L2,
    Max,
    /// The number of coordinates that differ.
    Count,
    /// Rows scaled to length 1, under L2.
    Direction,
    /// Latitude and longitude as a unit vector, under L2.
    Globe,
}

impl Geometry {
    /// Whether the metric is a norm of the difference between the rows themselves.
    pub fn is_plain_norm(self) -> bool {
        match self {
            Self::L1 | Self::L2 | Self::Max => true,
            Self::Count | Self::Direction | Self::Globe => false,
        }
    }
}

/// How a dot product over the columns that two rows share bounds their distance.
#[derive(Clone, Copy, PartialEq)]
pub enum OverlapRule {
    Euclidean,
    Manhattan,
    Cosine,
    Jaccard,
    Hamming,
}

#[derive(Clone, Copy)]
pub enum StringFilter {
    /// The distance is the number of edits.
    Edits,
    /// No distance is under what this gives, and it does not rise as the resemblance does.
    CommonCharacters(fn(Resemblance) -> f64),
}

/// The most that two strings can have in common.
#[derive(Clone, Copy)]
pub struct Resemblance {
    pub lengths: [usize; 2],
    /// Characters, in any order.
    pub common: usize,
    /// Characters at the start.
    pub prefix: usize,
}

const NUMBERS: &[&str] = &["dense", "sparse"];
const NUMBERS_OR_FLAGS: &[&str] = &["dense", "sparse", "bits", "sets"];

/// The caller's own function. It has no limits and no filters, so the other entries start from it.
pub const CALLABLE: Metric = Metric {
    spellings: &["callable"],
    kinds: &[],
    domain: Domain::Finite,
    largest: f64::INFINITY,
    cells: Cells::Values,
    norm: None,
    formula: Formula::Callable,
    cost: 6,
    dense_filter: None,
    overlap_filter: None,
    string_filter: None,
};

pub const EUCLIDEAN: Metric = Metric {
    spellings: &["euclidean", "l2"],
    kinds: NUMBERS,
    norm: Some(2.0),
    formula: Formula::Columns(ColumnSum::Euclidean),
    dense_filter: Some(Geometry::L2),
    overlap_filter: Some(OverlapRule::Euclidean),
    ..CALLABLE
};

pub static METRICS: &[Metric] = &[
    EUCLIDEAN,
    Metric {
        spellings: &["manhattan", "cityblock", "l1"],
        kinds: NUMBERS_OR_FLAGS,
        norm: Some(1.0),
        formula: Formula::Columns(ColumnSum::Manhattan),
        dense_filter: Some(Geometry::L1),
        overlap_filter: Some(OverlapRule::Manhattan),
        ..CALLABLE
    },
    Metric {
        spellings: &["chebyshev", "chebychev", "infinity"],
        kinds: NUMBERS,
        norm: Some(f64::INFINITY),
        formula: Formula::Columns(ColumnSum::Chebyshev),
        dense_filter: Some(Geometry::Max),
        ..CALLABLE
    },
    Metric {
        spellings: &["cosine"],
        kinds: NUMBERS,
        domain: Domain::Directions,
        largest: 2.0,
        formula: Formula::Columns(ColumnSum::Cosine),
        dense_filter: Some(Geometry::Direction),
        overlap_filter: Some(OverlapRule::Cosine),
        ..CALLABLE
    },
    Metric {
        spellings: &["haversine_km"],
        kinds: &["dense"],
        domain: Domain::LatitudeLongitude,
        largest: std::f64::consts::PI * reference::EARTH_RADIUS_KM,
        formula: Formula::Haversine,
        cost: 198,
        dense_filter: Some(Geometry::Globe),
        ..CALLABLE
    },
    // It needs no dense filter, as Python hands such rows over as bits.
    Metric {
        spellings: &["jaccard"],
        kinds: NUMBERS_OR_FLAGS,
        largest: 1.0,
        cells: Cells::Presence,
        formula: Formula::Columns(ColumnSum::Jaccard),
        overlap_filter: Some(OverlapRule::Jaccard),
        ..CALLABLE
    },
    // It divides by the width, which sets lack: counting their elements would let other rows matter.
    Metric {
        spellings: &["hamming"],
        kinds: &["dense", "sparse", "bits"],
        largest: 1.0,
        cells: Cells::Equality,
        formula: Formula::Columns(ColumnSum::Hamming),
        dense_filter: Some(Geometry::Count),
        overlap_filter: Some(OverlapRule::Hamming),
        ..CALLABLE
    },
    Metric {
        spellings: &["levenshtein"],
        kinds: &["strings"],
        formula: Formula::Strings(reference::levenshtein),
        string_filter: Some(StringFilter::Edits),
        ..CALLABLE
    },
    Metric {
        spellings: &["jaro_winkler"],
        kinds: &["strings"],
        largest: 1.0,
        formula: Formula::Strings(reference::jaro_winkler),
        string_filter: Some(StringFilter::CommonCharacters(reference::least_jaro_winkler)),
        ..CALLABLE
    },
];

impl Metric {
    pub fn name(&self) -> &'static str {
        self.spellings[0]
    }
}

/// `argument` names the parameter that `name` was given for.
pub fn look_up(argument: &str, name: &str) -> Result<&'static Metric> {
    let lower = name.to_lowercase();
    if let Some(found) = METRICS.iter().find(|metric| metric.spellings.contains(&lower.as_str())) {
        return Ok(found);
    }
    match lower.as_str() {
        "haversine" => refuse!(
            "{argument}='{name}' takes radians in scikit-learn; use 'haversine_km', with \
             (latitude, longitude) in degrees and thresholds in kilometres"
        ),
        "tanimoto" => refuse!(
            "{argument}='{name}' is a similarity, not a distance; use 'jaccard', with \
             1 - cutoff + 1e-9 as the threshold (the 1e-9 keeps the pairs at exactly the cutoff)"
        ),
        _ => {
            let names: Vec<_> = METRICS.iter().map(Metric::name).collect();
            refuse!("{argument}='{name}' is unknown; use a callable or one of {}", names.join(", "))
        }
    }
}
