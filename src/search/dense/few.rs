//! The nearest of a few rows. Preparing a query for a filter would cost more than its distances,
//! so all of them are measured. A lane is a query, and each of its sums is the reference's own.

use super::dense;
use crate::base::{pool, trace};
use crate::metric::{ColumnSum, Formula};
use crate::rows::{Float, Rows};
use crate::search::nearest::NearestJob;
use crate::search::{Collector, Neighbor};
use crate::simd::{LANES, Level, dispatch};
use crate::with_floats;

pub struct FewRows {
    sum: ColumnSum,
    cells: Vec<f64>,
    width: usize,
}

impl FewRows {
    /// `None` if another search suits the job better.
    pub fn for_job(job: &NearestJob) -> Option<Self> {
        let Rows::Dense(rows) = job.space.rows else { return None };
        let Formula::Columns(sum) = job.space.metric.formula else { return None };
        let width = rows.width;
        // What a query costs here and in a scan, in the time that one column of one pair takes.
        let is_quicker = rows.len * (width + 8) <= 1100 + 20 * width;
        let wants_one = job.top.count == 1 && job.top.excluded.is_none();
        (is_quicker && wants_one && job.queries.len() >= LANES).then(|| {
            let cells = with_floats!(&rows.floats(0..rows.len), |cells| {
                cells.iter().map(|cell| cell.widen()).collect()
            });
            Self { sum, cells, width }
        })
    }

    pub fn nearest(&self, job: &NearestJob, level: Level, places: &mut [Neighbor]) {
        trace::record(|| "few rows");
        let queries = dense(job.queries);
        let size = pool::task_size(queries.len, LANES, 4096).next_multiple_of(LANES);
        job.in_tasks(size, places, |range, out| {
            let mut columns = vec![[0.0; LANES]; self.width];
            dispatch!(level, |_simd| for some in pool::ranges(range, LANES) {
                pool::checkpoint();
                with_floats!(&queries.floats(some.clone()), |cells| transpose(cells, &mut columns));
                // One loop for each formula, so that none has a branch.
                let (rows, distances) = match self.sum {
                    ColumnSum::Euclidean => self.search(ColumnSum::Euclidean, &columns),
                    ColumnSum::Manhattan => self.search(ColumnSum::Manhattan, &columns),
                    ColumnSum::Chebyshev => self.search(ColumnSum::Chebyshev, &columns),
                    ColumnSum::Cosine => self.search(ColumnSum::Cosine, &columns),
                    ColumnSum::Jaccard => self.search(ColumnSum::Jaccard, &columns),
                    ColumnSum::Hamming => self.search(ColumnSum::Hamming, &columns),
                };
                for (lane, query) in some.enumerate() {
                    out.offer(query, rows[lane] as u32, distances[lane]);
                }
            });
        });
    }

    /// For each lane of `columns`, the first of its nearest rows, and their distance.
    #[inline(always)]
    fn search(&self, sum: ColumnSum, columns: &[[f64; LANES]]) -> ([usize; LANES], [f64; LANES]) {
        let mut nearest = [0; LANES];
        let mut least = [f64::INFINITY; LANES];
        for (row, cells) in self.cells.chunks_exact(self.width).enumerate() {
            let [mut first, mut second, mut third] = [[0.0; LANES]; 3];
            for (column, &cell) in columns.iter().zip(cells) {
                for lane in 0..LANES {
                    [first[lane], second[lane], third[lane]] =
                        sum.add([first[lane], second[lane], third[lane]], column[lane], cell);
                }
            }
            for lane in 0..LANES {
                let distance = sum.finish([first[lane], second[lane], third[lane]], self.width);
                let is_nearer = distance < least[lane];
                let nearer = usize::from(is_nearer).wrapping_neg();
                nearest[lane] = row & nearer | nearest[lane] & !nearer;
                least[lane] = if is_nearer { distance } else { least[lane] };
            }
        }
        (nearest, least)
    }
}

/// Gives each of up to 16 rows a lane. The other lanes keep what they had.
#[inline(always)]
fn transpose<T: Float>(cells: &[T], columns: &mut [[f64; LANES]]) {
    for (lane, row) in cells.chunks_exact(columns.len()).enumerate() {
        for (column, cell) in columns.iter_mut().zip(row) {
            column[lane % LANES] = cell.widen();
        }
    }
}
