//! Measures, on a sample, how many pairs each kind of tile would leave unsure.

use super::Job;
use crate::base::pool;
use crate::search::Radii;
use crate::search::dense::points::{Column, TILE, floats};
use crate::search::dense::view::{Tiler, View, listed};
use crate::search::dense::{dense, sketch};
use crate::simd::dispatch;

/// The fractions of all pairs that are left unsure.
#[derive(Clone, Copy, Default)]
pub struct Unsure {
    pub floats: f64,
    pub bytes: f64,
}

impl Job<'_> {
    /// The unsure pairs when only the leading `widths` (ascending) coordinates of an `L2` view are
    /// kept, among the rows `drawn`.
    pub fn unsure(&self, view: &View, drawn: &[u32], widths: &[usize]) -> Vec<Unsure> {
        let tile = |rows, chosen: &[u32]| Tiler::new(view).tile(rows, chosen).to_vec();
        let mut tiles = pool::map(drawn.chunks(TILE), |chosen| tile(self.rows, chosen));
        // The first rows stand for the queries of a radius search, and may be the trial queries.
        let mut queries = tiles.remove(0);
        let trial;
        let radii = match self.outlook.radii {
            Some(radii) => vec![radii; TILE],
            None => {
                trial = self.trial_queries();
                queries = tile(dense(&trial), &listed(0..trial.len()));
                self.kth_distances().iter().map(|&distance| Radii::single(distance)).collect()
            }
        };
        let mut counts = pool::map(radii.into_iter().enumerate(), |(lane, radii)| {
            let query = Vec::from_iter(queries.iter().map(|column| floats(column)[lane]));
            count(view, &tiles, &query, widths, radii)
        });
        if view.projection.is_some() && self.outlook.radii.is_some() {
            // A run draws few centers from where rows are dense, since each removes many
            // candidates.
            counts.sort_unstable_by_key(|by_width| by_width[widths.len() - 1][0]);
            counts.truncate(TILE / 2);
        }
        let pairs = (counts.len() * TILE * tiles.len().max(1)) as f64;
        let fraction = |at: usize, kind: usize| {
            counts.iter().map(|c| f64::from(c[at][kind])).sum::<f64>() / pairs
        };
        (0..widths.len())
            .map(|at| Unsure { floats: fraction(at, 0), bytes: fraction(at, 1) })
            .collect()
    }
}

/// For each width, one query's unsure pairs in floats and in bytes.
fn count(
    view: &View,
    tiles: &[Vec<Column>],
    query: &[f32],
    widths: &[usize],
    radii: Radii,
) -> Vec<[u32; 2]> {
    let embedding = &view.embedding;
    let [outer, inner] =
        [radii.outer, radii.inner].map(|radius| embedding.band(radius).maybe as f32);
    let [row_error, query_error] = sketch::typical_errors(embedding.level);
    let mut counts = vec![[0; 2]; widths.len()];
    dispatch!(embedding.level, |_simd| for tile in tiles {
        let mut powers = [0f32; TILE];
        let mut squares = [0f32; TILE];
        let mut query_square = 0.0;
        let mut done = 0;
        for (&width, [in_floats, in_bytes]) in widths.iter().zip(&mut counts) {
            for axis in done..width {
                let value = query[axis];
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
