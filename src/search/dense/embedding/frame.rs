//! Where the points' origin lies, and their unit. Any choice is sound, and a good one is precise.

use super::cells;
use crate::base::median::median;
use crate::metric::Geometry;
use crate::rows::{Dense, Float, sample};
use crate::search::dense::gaps::Gaps;
use crate::search::dense::reading::inverse_lengths;
use crate::with_floats;

/// A middle that outliers do not move, and a scale that makes a typical point about 1 long.
pub fn center_and_scale(geometry: Geometry, rows: &Dense, gaps: Option<&Gaps>) -> (Vec<f64>, f64) {
    if geometry == Geometry::Globe {
        return (vec![0.0; 3], 1.0);
    }
    let drawn = sample(rows.len, (rows.len / 128).clamp(7, 127));
    let (floats, drawn) = cells(rows, &drawn, gaps);
    let read = |&row: &u32| {
        with_floats!(&floats, |values| {
            let cells = &values[rows.span(row as usize)];
            let factor = if geometry == Geometry::Direction {
                inverse_lengths([cells].into_iter())[0]
            } else {
                1.0
            };
            cells.iter().map(|&cell| cell.widen() * factor).collect::<Vec<_>>()
        })
    };
    let drawn: Vec<_> = drawn.iter().map(read).collect();
    // The mean of the middle half is near the true mean, where points are shortest.
    let middle = |column: usize| {
        let mut values: Vec<_> = drawn.iter().map(|row| row[column]).collect();
        values.sort_unstable_by(f64::total_cmp);
        let inner = &values[values.len() / 4..values.len() - values.len() / 4];
        inner[0] + inner.iter().map(|value| value - inner[0]).sum::<f64>() / inner.len() as f64
    };
    let origin: Vec<_> = (0..rows.width).map(middle).collect();
    let extent =
        |row: &Vec<f64>| row.iter().zip(&origin).fold(0.0, |e, (a, b)| (a - b).abs().max(e));
    let typical = median(drawn.iter().map(extent).filter(|&extent| extent > 0.0)).unwrap_or(1.0);
    if geometry == Geometry::Direction {
        return (origin, 1.0);
    }
    (origin, 2f64.powi(-typical.max(1e-100).log2().round() as i32))
}
