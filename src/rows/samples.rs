//! Dense rows for the tests of error bounds.

use super::sample;

/// Matrices that are hard on float32 sums and on bytes, each of `len` rows.
pub fn awkward_rows(len: usize, width: usize) -> Vec<Vec<f64>> {
    let uniform = |&draw: &u32| f64::from(draw) / f64::from(1 << 29) - 1.0;
    let noise = Vec::from_iter(sample(1 << 30, len * width).iter().map(uniform));
    let kinds: [&dyn Fn(usize, usize, f64) -> f64; 8] = [
        &|_, _, noise| noise,
        // Ties.
        &|_, _, noise| (2.0 * noise).round(),
        // Every term of a sum has the same size and sign, so errors add up and sums overflow.
        &|row, _, _| (row % 7) as f64 * 0.1 - 0.3,
        // Two groups far apart, which no one origin suits.
        &|row, _, noise| noise + (row % 2) as f64 * 3e6,
        // Columns of uneven size.
        &|_, column, noise| noise * 10f64.powi(column as i32 % 9 - 4),
        // Outliers, up to those that overflow float32.
        &|row, _, noise| noise * if row % 8 == 3 { 10f64.powi(row as i32 % 50) } else { 1.0 },
        // Squares that underflow, and zero rows.
        &|row, _, noise| noise * [1.0, 1.0, 1e-25, 0.0][row % 4],
        // Close to a plane, which a projection keeps.
        &|row, column, noise| (row * (column % 3) + row % 5 * (column % 2)) as f64 + 1e-7 * noise,
    ];
    let matrix = |kind: &dyn Fn(usize, usize, f64) -> f64| {
        noise.iter().enumerate().map(|(at, &noise)| kind(at / width, at % width, noise)).collect()
    };
    kinds.map(matrix).into()
}
