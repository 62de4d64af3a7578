//! The reference distances from one query to many rows.
//!
//! The reference adds a pair's columns in turn, so each step waits for the last. Here a lane is a
//! row: 16 rows are transposed, and their sums advance together. Each is the reference's own sum.

use bytemuck::{cast, cast_slice};

use crate::base::pool;
use crate::metric::{ColumnSum, Formula, reference};
use crate::rows::{Dense, Float};
use crate::search::Neighbor;
use crate::simd::{LANES, Level, Simd, dispatch, prefetch, transpose};
use crate::with_floats;

/// With fewer rows than this, most lanes would be idle.
const LEAST_ROWS: usize = 3;

/// Appends the `chosen` rows, with their distances from `query`, to `out`.
pub fn measure(
    level: Level,
    formula: Formula,
    query: &[f64],
    rows: &Dense,
    chosen: &[u32],
    out: &mut Vec<Neighbor>,
) {
    with_floats!(&rows.values, |values| measure_in(level, formula, query, values, chosen, out))
}

fn measure_in<T: Float>(
    level: Level,
    formula: Formula,
    query: &[f64],
    values: &[T],
    chosen: &[u32],
    out: &mut Vec<Neighbor>,
) {
    let cells = |row: u32| &values[row as usize * query.len()..][..query.len()];
    for some in chosen.chunks(LANES) {
        if let Formula::Columns(sum) = formula
            && query.len() >= LANES
            && some.len() >= LEAST_ROWS
        {
            pool::checkpoint();
            let rows = std::array::from_fn(|lane| cells(some[lane.min(some.len() - 1)]));
            let distances = dispatch!(level, |simd| in_lanes(simd, sum, query, &rows));
            out.extend(
                some.iter().zip(distances).map(|(&row, distance)| Neighbor { distance, row }),
            );
        } else {
            let distance = |row| reference::dense(formula, query, cells(row));
            out.extend(some.iter().map(|&row| Neighbor { distance: distance(row), row }));
        }
    }
}

#[inline(always)]
fn in_lanes<S: Simd, T: Float>(
    simd: S,
    sum: ColumnSum,
    query: &[f64],
    rows: &[&[T]; LANES],
) -> [f64; LANES] {
    let per_vector = LANES * size_of::<u32>() / size_of::<T>();
    let mut totals = [[0.0; LANES]; 3];
    for (start, own) in (0..).step_by(per_vector).zip(query.chunks(per_vector)) {
        let mut square = [simd.splat_int(0); LANES];
        for lane in 0..LANES {
            square[lane] = simd.load_some(cast_slice(&rows[lane][start..]));
            if let Some(ahead) = rows[lane].get(start + 3 * per_vector) {
                prefetch(std::slice::from_ref(ahead));
            }
        }
        let words = transpose(simd, square);
        // One loop for each formula, so that none has a branch.
        macro_rules! add_columns {
            ($($variant:ident)*) => {
                match sum {$(
                    ColumnSum::$variant => for (at, &a) in own.iter().enumerate() {
                        let column = column::<S, T>(simd, &words, at);
                        for lane in 0..LANES {
                            let before = [totals[0][lane], totals[1][lane], totals[2][lane]];
                            [totals[0][lane], totals[1][lane], totals[2][lane]] =
                                ColumnSum::$variant.add(before, a, column[lane]);
                        }
                    }
                )*}
            };
        }
        add_columns!(Euclidean Manhattan Chebyshev Cosine Jaccard Hamming);
    }
    let mut distances = [0.0; LANES];
    for lane in 0..LANES {
        distances[lane] =
            sum.finish([totals[0][lane], totals[1][lane], totals[2][lane]], query.len());
    }
    distances
}

/// Column `at` of 16 rows whose 32-bit `words` have been transposed. A float64 is two words.
#[inline(always)]
fn column<S: Simd, T: Float>(simd: S, words: &[S::Ints; LANES], at: usize) -> [f64; LANES] {
    if size_of::<T>() == size_of::<u32>() {
        let singles: [f32; LANES] = cast(simd.store_ints(words[at % LANES]));
        let mut doubles = [0.0; LANES];
        for lane in 0..LANES {
            doubles[lane] = singles[lane].into();
        }
        doubles
    } else {
        let [low, high] = simd.zip(words[2 * at % LANES], words[(2 * at + 1) % LANES]);
        cast([simd.store_ints(low), simd.store_ints(high)])
    }
}
