//! Compressed sparse rows, and the cleaning of those that SciPy holds.

use std::ops::Range;

use super::{Float, Floats, gather};
use crate::base::error::Result;
use crate::base::{memory, pool};
use crate::{refuse, with_floats};

const MAX_WIDTH: u64 = 1 << 32;

/// Compressed sparse rows. Each row's columns ascend strictly, and no value is zero.
pub struct Sparse {
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Floats<'static>,
    pub width: usize,
}

impl Sparse {
    /// Copies a matrix as SciPy holds it, where entries may be unsorted, repeated, zero or out of
    /// range. Repeats are summed in their stored order and precision, as `toarray` does.
    pub fn from_csr<I: Copy + Into<i64>, T: Float>(
        (name, first_row): (&str, usize),
        (starts, columns, values): (&[i64], &[I], &[T]),
        width: usize,
    ) -> Result<Self> {
        if width as u64 > MAX_WIDTH {
            refuse!("{name} has {width} columns; the limit is {MAX_WIDTH}");
        }
        let mut clean_starts = memory::with_capacity(starts.len());
        let mut clean_columns = memory::with_capacity(columns.len());
        let mut clean_values = memory::with_capacity(columns.len());
        let mut entries: Vec<(i64, T)> = Vec::new();
        clean_starts.push(0);
        for (row, ends) in (first_row..).zip(starts.windows(2)) {
            pool::checkpoint();
            let span = ends[0] as usize..ends[1] as usize;
            let Some((columns, values)) = columns.get(span.clone()).zip(values.get(span)) else {
                refuse!("{name} is a broken sparse matrix: its indptr is wrong at row {row}");
            };
            entries.clear();
            entries.extend(columns.iter().map(|&c| c.into()).zip(values.iter().copied()));
            if !entries.is_sorted_by(|a, b| a.0 < b.0) {
                entries.sort_by_key(|entry| entry.0);
                entries.dedup_by(|repeat, first| {
                    (repeat.0 == first.0).then(|| first.1 += repeat.1).is_some()
                });
            }
            if let Some((column, _)) = entries.iter().find(|entry| entry.0 as u64 >= width as u64) {
                refuse!(
                    "{name} has {width} columns, but row {row} has an entry in column {column}"
                );
            }
            entries.retain(|entry| entry.1.into() != 0.0);
            clean_columns.extend(entries.iter().map(|entry| entry.0 as u32));
            clean_values.extend(entries.iter().map(|entry| entry.1));
            clean_starts.push(clean_columns.len());
        }
        let values = T::wrap(clean_values.into());
        Ok(Self { starts: clean_starts, columns: clean_columns, values, width })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a row lies in `columns` and `values`.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    pub fn nbytes(&self) -> usize {
        size_of_val(&*self.starts) + size_of_val(&*self.columns) + self.values.nbytes()
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let spans = rows.iter().map(|&row| self.span(row as usize));
        let mut starts = vec![0];
        spans.clone().for_each(|span| starts.push(starts[starts.len() - 1] + span.len()));
        let columns = gather(&self.columns, spans.clone());
        let values = with_floats!(&self.values, |all| Float::wrap(gather(all, spans).into()));
        Self { starts, columns, values, width: self.width }
    }
}
