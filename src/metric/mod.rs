//! The metrics: their names, the data that they take, and their reference definitions.

pub mod domain;
pub mod reference;

use crate::error::Result;
use crate::refuse;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    Euclidean,
    Manhattan,
    Chebyshev,
    Cosine,
    HaversineKm,
    Jaccard,
    Hamming,
    Levenshtein,
    Callable,
}

pub struct Description {
    pub metric: Metric,
    /// The first is our own.
    pub spellings: &'static [&'static str],
    pub kinds: &'static [&'static str],
    /// No distance is larger.
    pub largest: f64,
}

const fn describe(
    metric: Metric,
    spellings: &'static [&'static str],
    kinds: &'static [&'static str],
    largest: f64,
) -> Description {
    Description { metric, spellings, kinds, largest }
}

const ANY: f64 = f64::INFINITY;
const HALF_THE_GLOBE: f64 = std::f64::consts::PI * reference::EARTH_RADIUS_KM;
const NUMBERS: &[&str] = &["dense", "sparse"];
const NUMBERS_OR_FLAGS: &[&str] = &["dense", "sparse", "bits", "sets"];

static TABLE: [Description; 8] = [
    describe(Metric::Euclidean, &["euclidean", "l2"], NUMBERS, ANY),
    describe(Metric::Manhattan, &["manhattan", "cityblock", "l1"], NUMBERS_OR_FLAGS, ANY),
    describe(Metric::Chebyshev, &["chebyshev", "chebychev", "infinity"], NUMBERS, ANY),
    describe(Metric::Cosine, &["cosine"], NUMBERS, 2.0),
    describe(Metric::HaversineKm, &["haversine_km"], &["dense"], HALF_THE_GLOBE),
    describe(Metric::Jaccard, &["jaccard"], NUMBERS_OR_FLAGS, 1.0),
    describe(Metric::Hamming, &["hamming"], NUMBERS_OR_FLAGS, 1.0),
    describe(Metric::Levenshtein, &["levenshtein"], &["strings"], ANY),
];

pub fn look_up(argument: &str, name: &str) -> Result<&'static Description> {
    let lower = name.to_lowercase();
    if let Some(found) = TABLE.iter().find(|entry| entry.spellings.contains(&lower.as_str())) {
        return Ok(found);
    }
    match lower.as_str() {
        "haversine" => refuse!(
            "{argument}='{name}' takes radians in scikit-learn; use 'haversine_km', with \
             (latitude, longitude) in degrees and thresholds in kilometres"
        ),
        "tanimoto" => refuse!(
            "{argument}='{name}' is a similarity, not a distance; use 'jaccard', with 1 minus \
             your cutoff as the threshold"
        ),
        _ => {
            let names: Vec<_> = TABLE.iter().map(|entry| entry.spellings[0]).collect();
            refuse!("{argument}='{name}' is unknown; use a callable or one of {}", names.join(", "))
        }
    }
}
