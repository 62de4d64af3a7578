use std::ops::Range;

use super::{Float, Floats, gather};
use crate::with_floats;

/// A C-ordered matrix.
pub struct Dense<'a> {
    pub values: Floats<'a>,
    pub len: usize,
    pub width: usize,
}

impl Dense<'_> {
    /// Where a row lies in `values`.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        row * self.width..(row + 1) * self.width
    }

    pub fn slice(&self, rows: Range<usize>) -> Dense<'_> {
        let span = rows.start * self.width..rows.end * self.width;
        let values = with_floats!(&self.values, |all| Float::wrap(all[span].into()));
        Dense { values, len: rows.len(), width: self.width }
    }

    pub fn take(&self, rows: &[u32]) -> Dense<'static> {
        let spans = rows.iter().map(|&row| self.span(row as usize));
        let values = with_floats!(&self.values, |all| Float::wrap(gather(all, spans).into()));
        Dense { values, len: rows.len(), width: self.width }
    }
}
