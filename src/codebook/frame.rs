//! Makes rows into float32 points, so that near rows give near points.
//!
//! Unlike a search's embedding, this needs no bound on its error, but it must not vary with the
//! instruction set or with the rows at hand.

use crate::base::median::median;
use crate::base::row_set::ones;
use crate::metric::{Geometry, OverlapRule, Space};
use crate::rows::{Float, Rows, mix};
use crate::simd::LANES;
use crate::with_floats;

/// Bits are hashed into so many coordinates, each with a sign. That keeps dot products, roughly.
const HASHED_WIDTH: usize = 512;
/// Narrower rows are searched exactly about as soon as they are put in buckets.
const NARROWEST: usize = 24;
/// Wider ones would be coded mostly as zeros.
const WIDEST: usize = 1 << 14;
/// No sum of squares of coordinates this large overflows.
const CLAMP: f32 = 1e15;
const FITTED_ROWS: usize = 255;

#[derive(Clone)]
pub struct Frame {
    /// Whether rows are scaled to length 1 first.
    pub is_direction: bool,
    pub origin: Vec<f64>,
    pub scale: f64,
    /// About how far apart the points of two rows are, if the rows are the search's radius apart.
    pub radius: f64,
}

impl Frame {
    /// `None` if such rows cannot be put in buckets.
    pub fn width_for(space: Space) -> Option<usize> {
        match space.rows {
            Rows::Dense(rows) => {
                let filter = space.metric.dense_filter;
                let is_l2 = matches!(filter, Some(Geometry::L2 | Geometry::Direction));
                (is_l2 && (NARROWEST..=WIDEST).contains(&rows.width)).then_some(rows.width)
            }
            Rows::Bits(rows) => {
                let is_jaccard = space.metric.overlap_filter == Some(OverlapRule::Jaccard);
                (is_jaccard && rows.width <= WIDEST).then_some(HASHED_WIDTH)
            }
            Rows::Sparse(_) | Rows::Text(_) | Rows::Objects(_) => None,
        }
    }

    /// Centred on the medians of the first rows of a random `sample`, which outliers do not move.
    pub fn fit(sample: Space, radius: f64) -> Self {
        let width = Self::width_for(sample).expect("the rows can be put in buckets");
        let is_direction = sample.metric.dense_filter != Some(Geometry::L2);
        let mut frame = Self { is_direction, origin: vec![0.0; width], scale: 1.0, radius };
        let read = |row| {
            let mut cells = vec![0.0; width];
            let factor = frame.read(sample.rows, row, &mut cells);
            Vec::from_iter(cells.iter().map(|cell| cell * factor))
        };
        let rows = Vec::from_iter((0..sample.rows.len().min(FITTED_ROWS)).map(read));
        let middle = |at: usize| median(rows.iter().map(|row| row[at])).unwrap_or(0.0);
        frame.origin = (0..width).map(middle).collect();
        let extent = |row: &Vec<f64>| {
            row.iter().zip(&frame.origin).fold(0.0, |most, (a, b)| (a - b).abs().max(most))
        };
        let typical = median(rows.iter().map(extent).filter(|&own| own > 0.0)).unwrap_or(1.0);
        frame.scale = 1.0 / typical.max(1e-100);
        frame.radius = frame.scale * if is_direction { (2.0 * radius).sqrt() } else { radius };
        frame
    }

    pub fn width(&self) -> usize {
        self.origin.len()
    }

    /// `cells` is working space, as wide as the point.
    #[inline(always)]
    pub fn write_point(&self, rows: &Rows, row: usize, cells: &mut [f64], point: &mut [f32]) {
        let factor = self.read(rows, row, cells);
        for ((to, cell), middle) in point.iter_mut().zip(cells).zip(&self.origin) {
            *to = (((*cell * factor - middle) * self.scale) as f32).clamp(-CLAMP, CLAMP);
        }
    }

    /// Fills `cells`, and returns what they are still to be multiplied by.
    #[inline(always)]
    fn read(&self, rows: &Rows, row: usize, cells: &mut [f64]) -> f64 {
        match rows {
            Rows::Dense(rows) => with_floats!(&rows.row(row), |own| {
                cells.iter_mut().zip(own.iter()).for_each(|(to, cell)| *to = Float::widen(*cell));
            }),
            Rows::Bits(rows) => {
                cells.fill(0.0);
                for (at, &word) in rows.row(row).iter().enumerate() {
                    for hash in ones(word).map(|bit| mix((64 * at + bit) as u32)) {
                        cells[hash as usize % HASHED_WIDTH] += f64::from(hash as i32 >> 31 | 1);
                    }
                }
            }
            _ => unreachable!("a frame is fitted to such rows"),
        }
        if !self.is_direction {
            return 1.0;
        }
        let mut sums = [0.0; LANES];
        let (vectors, rest) = cells.as_chunks::<LANES>();
        for vector in vectors {
            for lane in 0..LANES {
                sums[lane] += vector[lane] * vector[lane];
            }
        }
        let square = rest.iter().fold(sums.iter().sum(), |sum: f64, cell| sum + cell * cell);
        if square > 0.0 { 1.0 / square.sqrt() } else { 0.0 }
    }
}
