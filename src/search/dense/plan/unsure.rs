//! Measures, on a sample, how many pairs each kind of tile would leave unsure.

use crate::base::pool;
use crate::rows::Dense;
use crate::search::Radii;
use crate::search::dense::points::{Column, TILE, floats};
use crate::search::dense::sketch;
use crate::search::dense::view::{Tiler, View};
use crate::simd::dispatch;

/// The fractions of all pairs that are left unsure.
#[derive(Clone, Copy, Default)]
pub struct Unsure {
    pub floats: f64,
    pub bytes: f64,
}

/// The unsure pairs when only the leading `widths` (ascending) coordinates of an `L2` view are
/// kept. The first tile of `drawn` stands for the queries.
pub fn fractions(
    view: &View,
    rows: &Dense,
    drawn: &[u32],
    widths: &[usize],
    radii: Radii,
) -> Vec<Unsure> {
    let tile = |chosen| Tiler::new(view).tile(rows, chosen).to_vec();
    let tiles = pool::map(drawn.chunks(TILE), tile);
    let mut counts = pool::map(0..TILE, |query| count(view, &tiles, query, widths, radii));
    // A run draws few centers from where rows are dense, since each removes many candidates. So the
    // half of the queries with the most hits is left out.
    counts.sort_unstable_by_key(|by_width| by_width[widths.len() - 1][0]);
    let kept = &counts[..if view.projection.is_some() { TILE / 2 } else { TILE }];
    let pairs = (kept.len() * TILE * (tiles.len() - 1).max(1)) as f64;
    let fraction =
        |at: usize, kind: usize| kept.iter().map(|c| f64::from(c[at][kind])).sum::<f64>() / pairs;
    (0..widths.len()).map(|at| Unsure { floats: fraction(at, 0), bytes: fraction(at, 1) }).collect()
}

/// For each width, one query's unsure pairs in floats and in bytes.
fn count(
    view: &View,
    tiles: &[Vec<Column>],
    query: usize,
    widths: &[usize],
    radii: Radii,
) -> Vec<[u32; 2]> {
    let embedding = &view.embedding;
    let [outer, inner] =
        [radii.outer, radii.inner].map(|radius| embedding.band(radius).maybe as f32);
    let [row_error, query_error] = sketch::typical_errors(embedding.level);
    let mut counts = vec![[0; 2]; widths.len()];
    dispatch!(embedding.level, |_simd| for tile in &tiles[1..] {
        let mut powers = [0f32; TILE];
        let mut squares = [0f32; TILE];
        let mut query_square = 0.0;
        let mut done = 0;
        for (&width, [in_floats, in_bytes]) in widths.iter().zip(&mut counts) {
            for axis in done..width {
                let value = floats(&tiles[0][axis])[query];
                query_square += value * value;
                for (lane, &other) in floats(&tile[axis]).iter().enumerate() {
                    powers[lane] += (other - value) * (other - value);
                    squares[lane] += other * other;
                }
            }
            done = width;
            for lane in 0..TILE {
                let distance = powers[lane].sqrt();
                let error = row_error * squares[lane].sqrt() + query_error * query_square.sqrt();
                // A projection is sure of no hit. Full points are unsure only near a radius.
                if view.projection.is_some() {
                    *in_floats += u32::from(distance <= outer);
                    *in_bytes += u32::from(distance <= outer + error);
                } else {
                    let gap = (distance - outer).abs().min((distance - inner).abs());
                    *in_bytes += u32::from(gap <= error);
                }
            }
        }
    });
    counts
}
