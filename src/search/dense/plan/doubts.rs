//! Measures, on a sample, how many pairs each kind of tile would leave in doubt.

use crate::base::pool;
use crate::rows::Dense;
use crate::search::Radii;
use crate::search::dense::embedding::Embedding;
use crate::search::dense::points::{Column, TILE, floats};
use crate::search::dense::sketch;
use crate::search::dense::view::{Tiler, View};
use crate::simd::dispatch;

/// The shares of all pairs that are left in doubt.
#[derive(Clone, Copy, Default)]
pub struct Doubts {
    pub floats: f64,
    pub bytes: f64,
}

/// The doubts when only the leading `widths` (ascending) coordinates of an `L2` view are kept.
/// The first tile of `drawn` stands for the queries.
pub fn measure(
    view: &View,
    rows: &Dense,
    drawn: &[u32],
    widths: &[usize],
    radii: Radii,
) -> Vec<Doubts> {
    let tile = |chosen| Tiler::new(view).tile(rows, chosen).to_vec();
    let tiles = pool::map(drawn.chunks(TILE), tile);
    let count = |query: usize| count_doubts(view, &tiles, query, widths, radii);
    let mut counts = pool::map(0..TILE, count);
    // Most centers lie where rows are sparse, so the queries with the most hits mislead.
    counts.sort_unstable_by_key(|by_width| by_width[widths.len() - 1][0]);
    let kept = &counts[..if view.projection.is_some() { TILE / 2 } else { TILE }];
    let pairs = (kept.len() * TILE * (tiles.len() - 1).max(1)) as f64;
    let share =
        |at: usize, kind: usize| kept.iter().map(|c| f64::from(c[at][kind])).sum::<f64>() / pairs;
    (0..widths.len()).map(|at| Doubts { floats: share(at, 0), bytes: share(at, 1) }).collect()
}

fn count_doubts(
    view: &View,
    tiles: &[Vec<Column>],
    query: usize,
    widths: &[usize],
    radii: Radii,
) -> Vec<[u32; 2]> {
    let Embedding { level, .. } = view.embedding;
    let [outer, inner] =
        [radii.outer, radii.inner].map(|radius| view.embedding.band(radius).maybe as f32);
    let [row_error, query_error] = sketch::typical_errors(level);
    let mut counts = vec![[0; 2]; widths.len()];
    dispatch!(level, |_simd| for tile in &tiles[1..] {
        let (mut powers, mut squares, mut query_square, mut done) =
            ([0f32; TILE], [0f32; TILE], 0.0, 0);
        for (&width, [float_doubts, byte_doubts]) in widths.iter().zip(&mut counts) {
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
                // A projection is sure of no hit; full points doubt only those near a radius.
                if view.projection.is_some() {
                    *float_doubts += u32::from(distance <= outer);
                    *byte_doubts += u32::from(distance <= outer + error);
                } else {
                    *byte_doubts +=
                        u32::from((distance - outer).abs().min((distance - inner).abs()) <= error);
                }
            }
        }
    });
    counts
}
