//! The reference distances from one row to many.

use super::dense;
use crate::base::pool;
use crate::metric::Space;
use crate::rows::Rows;
use crate::simd::Level;

/// From `center` to each of the `chosen` rows, in parallel. Its own is 0.
pub fn distances_from(level: Level, space: Space, center: u32, chosen: &[u32]) -> Vec<f64> {
    let Rows::Dense(rows) = space.rows else {
        return space.paired(chosen.len(), |at| (center, chosen[at]));
    };
    let mut distances = vec![0.0; chosen.len()];
    let size = pool::task_size(chosen.len(), 256, 4096);
    pool::map(chosen.chunks(size).zip(distances.chunks_mut(size)), |(chosen, distances)| {
        let mut measured = Vec::new();
        dense::measure(level, space, rows, center as usize, chosen, &mut measured);
        for (distance, other) in distances.iter_mut().zip(measured) {
            *distance = if other.row == center { 0.0 } else { other.distance };
        }
    });
    distances
}
