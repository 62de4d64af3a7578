//! How the embedding reads the caller's rows: ahead of time, a vector at a time, and for their lengths.

use std::borrow::Cow;

use super::points::TILE;
use crate::base::pool;
use crate::rows::{Dense, Float};
use crate::simd::{LANES, prefetch};
use crate::with_floats;

/// Brings the `chosen` rows into the cache before their turn.
pub struct Fetcher<'a, T> {
    values: &'a [T],
    width: usize,
    chosen: &'a [u32],
    /// How many rows ahead to fetch, unless they are consecutive.
    ahead: Option<usize>,
}

impl<'a, T: Float> Fetcher<'a, T> {
    pub fn new(values: &'a [T], width: usize, chosen: &'a [u32]) -> Self {
        let is_run = chosen.len() > 1
            && chosen[chosen.len() - 1].wrapping_sub(chosen[0]) as usize + 1 == chosen.len();
        // Far enough ahead to hide a miss, and near enough for the requests to fit in the queue.
        let ahead = (!is_run).then(|| (4096 / (width * size_of::<T>())).clamp(1, 32));
        let fetcher = Self { values, width, chosen, ahead };
        chosen.iter().take(ahead.unwrap_or(0)).for_each(|&row| fetcher.fetch(row as usize));
        fetcher
    }

    #[inline(always)]
    fn fetch(&self, row: usize) {
        prefetch(self.values.get(row * self.width..(row + 1) * self.width).unwrap_or_default());
    }

    #[inline(always)]
    pub fn fetch_ahead(&self, at: usize) {
        match self.ahead {
            Some(ahead) => {
                self.chosen.get(at + ahead).into_iter().for_each(|&row| self.fetch(row as usize))
            }
            // In a pass over all the rows, the next tile arrives while this one is searched.
            None => self.fetch(self.chosen[at] as usize + TILE),
        }
    }

    #[inline(always)]
    pub fn row(&self, at: usize) -> &'a [T] {
        &self.values[self.chosen[at] as usize * self.width..][..self.width]
    }

    /// A row as `count` vectors. They may run on into the next row, which is harmless, as the
    /// padding's scale is 0.
    #[inline(always)]
    pub fn vectors(&self, at: usize, count: usize) -> Cow<'a, [[T; LANES]]> {
        let onward = &self.values[self.chosen[at] as usize * self.width..];
        onward.as_chunks().0.get(..count).map_or_else(|| padded(onward, count).into(), Cow::from)
    }
}

#[cold]
fn padded<T: Float>(cells: &[T], count: usize) -> Vec<[T; LANES]> {
    let mut vectors = vec![[T::zeroed(); LANES]; count];
    vectors.as_flattened_mut()[..cells.len()].copy_from_slice(cells);
    vectors
}

/// Of up to 16 rows, whose sums, roots and divisions are slow unless they are made together.
/// It is 0 for a zero row.
#[inline(always)]
pub fn inverse_lengths<'a, T: Float>(rows: impl Iterator<Item = &'a [T]>) -> [f64; LANES] {
    let mut parts = [[0.0; LANES]; LANES];
    let mut squares = [0.0; LANES];
    for ((row, parts), square) in rows.zip(&mut parts).zip(&mut squares) {
        let (vectors, rest) = row.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for cells in vectors {
            for lane in 0..LANES {
                sums[lane] += cells[lane].into() * cells[lane].into();
            }
        }
        *parts = sums;
        *square = rest.iter().map(|&cell| cell.into() * cell.into()).sum();
    }
    for (square, parts) in squares.iter_mut().zip(&parts) {
        *square += parts.iter().sum::<f64>();
        *square = if *square > 0.0 { 1.0 / square.sqrt() } else { 0.0 };
    }
    squares
}

pub fn is_zero<T: Float>(row: &[T]) -> bool {
    row.iter().all(|&cell| cell == T::zeroed())
}

pub fn has_zero_row(rows: &Dense) -> bool {
    let look = |some| {
        with_floats!(&rows.floats(some), |cells| cells.chunks_exact(rows.width).any(is_zero))
    };
    pool::map(pool::ranges(0..rows.len, (1 << 18) / rows.width + 1), look).contains(&true)
}
