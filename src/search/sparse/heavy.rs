//! Columns that would blind the filter.
//!
//! Beside a column of years, the ones of a one-hot code are nothing: all rows point the same way,
//! and no partial sum tells them apart. Where a distance is a sum of differences, leaving a column
//! out can only shorten it. So the filter stays safe without such columns, though it can then no
//! longer prove that a row is near.

use super::index::RowSize;
use crate::metric::OverlapRule;
use crate::rows::{Float, Sparse, sample};
use crate::search::overlap::{Overlap, weight};
use crate::with_floats;

const SAMPLE: usize = 256;
/// An entry is heavy at so many times the weight of a light one.
const HEAVY: f64 = 4.0;
/// With no radius there is no telling whether the other columns are enough, so it takes more.
const HEAVY_FOR_TOP_K: f64 = 16.0;
/// A column is left out if it is heavy in one in so many rows.
const COMMON: usize = 16;
/// The other columns are enough if a near row must still have this cosine in them.
const SELECTIVE_COSINE: f64 = 0.25;

/// The columns to leave out, ascending. There is no `radius` for top-k queries.
pub fn columns(rule: OverlapRule, rows: &Sparse, radius: Option<f64>) -> Vec<u32> {
    match rule {
        OverlapRule::Euclidean | OverlapRule::Manhattan => {}
        OverlapRule::Cosine | OverlapRule::Jaccard | OverlapRule::Hamming => return Vec::new(),
    }
    let drawn = sample(rows.count(), SAMPLE);
    let Some(radius) = radius else { return commonly_heavy(rule, rows, &drawn, HEAVY_FOR_TOP_K) };
    let heavy = commonly_heavy(rule, rows, &drawn, HEAVY);
    let masses = drawn.iter().map(|&row| RowSize::of(rule, rows, row as usize, &heavy).mass);
    let mass = masses.sum::<f64>() / drawn.len() as f64;
    let (needed, _) = Overlap::new(rule, radius, rows.width).needed(2.0 * mass, 0.0);
    if needed > SELECTIVE_COSINE * mass { heavy } else { Vec::new() }
}

fn commonly_heavy(rule: OverlapRule, rows: &Sparse, drawn: &[u32], ratio: f64) -> Vec<u32> {
    let weight_at =
        |at: usize| with_floats!(&rows.values, |all| weight(rule, all[at].widen()).abs());
    let entries = drawn.iter().flat_map(|&row| rows.span(row as usize));
    let mut weights = Vec::from_iter(entries.clone().map(weight_at));
    if weights.is_empty() {
        return Vec::new();
    }
    let lower_quartile = weights.len() / 4;
    let light = *weights.select_nth_unstable_by(lower_quartile, f64::total_cmp).1;
    let heavy_entries = entries.filter(|&at| weight_at(at) >= ratio * light);
    let mut heavy = Vec::from_iter(heavy_entries.map(|at| rows.columns[at]));
    heavy.sort_unstable();
    let common = heavy.chunk_by(u32::eq).filter(|same| same.len() * COMMON > drawn.len());
    common.map(|same| same[0]).collect()
}
