//! Matrices. Narrow cells are widened here, a few rows at a time, so all other code sees floats.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::cast_slice;
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::{Buckets, Float, Floats, gather};
use crate::base::memory::zeroed;
use crate::base::pool::checkpoint;
use crate::simd::prefetch;
use crate::with_floats;

/// A C-ordered matrix.
pub struct Dense<'a> {
    cells: Cells<'a>,
    pub len: usize,
    pub width: usize,
    pub(super) buckets: Option<Buckets>,
}

pub enum Cells<'a> {
    Floats(Floats<'a>),
    Narrow(Narrow<'a>),
}

/// The caller's cells, of a type whose every value is exact in float32.
#[derive(Clone, Copy)]
pub enum Narrow<'a> {
    F16(&'a [f16]),
    I8(&'a [i8]),
    U8(&'a [u8]),
}

impl<'a> Dense<'a> {
    pub fn new(cells: Cells<'a>, len: usize, width: usize) -> Self {
        Self { cells, len, width, buckets: None }
    }

    pub fn of_floats<T: Float>(values: impl Into<Cow<'a, [T]>>, len: usize, width: usize) -> Self {
        Self::new(Cells::Floats(T::wrap(values.into())), len, width)
    }

    /// Where a row lies among the cells.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        row * self.width..(row + 1) * self.width
    }

    /// All the cells, unless they are narrow.
    pub fn as_floats(&self) -> Option<&Floats<'a>> {
        match &self.cells {
            Cells::Floats(all) => Some(all),
            Cells::Narrow(_) => None,
        }
    }

    /// The cells of consecutive rows. Only narrow ones are copied.
    #[inline]
    pub fn floats(&self, rows: Range<usize>) -> Floats<'_> {
        let span = rows.start * self.width..rows.end * self.width;
        match &self.cells {
            Cells::Floats(all) => with_floats!(all, |all| Float::wrap(all[span].into())),
            Cells::Narrow(all) => all.widen(std::iter::once(span)),
        }
    }

    #[inline]
    pub fn row(&self, row: usize) -> Floats<'_> {
        self.floats(row..row + 1)
    }

    /// Cells that hold the `chosen` rows, and the number of each of those rows in them.
    #[inline]
    pub fn floats_of<'b>(&self, chosen: &'b [u32]) -> (Floats<'_>, Cow<'b, [u32]>) {
        match &self.cells {
            Cells::Floats(_) => (self.floats(0..self.len), chosen.into()),
            Cells::Narrow(_) => (self.gather(chosen), (0..chosen.len() as u32).collect()),
        }
    }

    pub fn slice(&self, rows: Range<usize>) -> Dense<'_> {
        let span = rows.start * self.width..rows.end * self.width;
        let cells = match self.cells {
            Cells::Floats(_) => Cells::Floats(self.floats(rows.clone())),
            Cells::Narrow(all) => Cells::Narrow(all.slice(span)),
        };
        Dense::new(cells, rows.len(), self.width)
    }

    pub fn take(&self, rows: &[u32]) -> Dense<'static> {
        Dense::new(Cells::Floats(self.gather(rows)), rows.len(), self.width)
    }

    fn gather(&self, rows: &[u32]) -> Floats<'static> {
        let spans = rows.iter().map(|&row| self.span(row as usize));
        match &self.cells {
            Cells::Floats(all) => with_floats!(all, |all| Float::wrap(gather(all, spans).into())),
            Cells::Narrow(all) => all.widen(spans),
        }
    }

    /// The least and the greatest value of each column, among some rows.
    pub fn bounds(&self, rows: impl Iterator<Item = u32>) -> Vec<[f64; 2]> {
        let mut bounds = vec![[f64::INFINITY, f64::NEG_INFINITY]; self.width];
        for row in rows {
            checkpoint();
            with_floats!(&self.row(row as usize), |cells| {
                for ([low, high], cell) in bounds.iter_mut().zip(cells.iter()) {
                    *low = low.min(cell.widen());
                    *high = high.max(cell.widen());
                }
            });
        }
        bounds
    }

    /// A row as it is stored.
    #[inline]
    pub fn bytes(&self, row: usize) -> &[u8] {
        match &self.cells {
            Cells::Floats(all) => all.bytes(self.span(row)),
            Cells::Narrow(all) => all.slice(self.span(row)).bytes(),
        }
    }

    /// The bytes of a cell as a float.
    pub fn float_size(&self) -> usize {
        if matches!(self.cells, Cells::Floats(Floats::F64(_))) { 8 } else { 4 }
    }

    /// The size of a copy. Budgets follow it, so narrow rows are searched as float32 ones are.
    pub fn nbytes(&self) -> usize {
        self.len * self.width * self.float_size()
    }
}

impl<'a> Narrow<'a> {
    fn slice(self, span: Range<usize>) -> Self {
        match self {
            Self::F16(all) => Self::F16(&all[span]),
            Self::I8(all) => Self::I8(&all[span]),
            Self::U8(all) => Self::U8(&all[span]),
        }
    }

    fn bytes(self) -> &'a [u8] {
        match self {
            Self::F16(all) => cast_slice(all),
            Self::I8(all) => cast_slice(all),
            Self::U8(all) => all,
        }
    }

    /// Joins the `spans`, as float32.
    #[inline(never)]
    fn widen(self, spans: impl Iterator<Item = Range<usize>> + Clone) -> Floats<'static> {
        let mut floats = zeroed::<f32>(spans.clone().map(|span| span.len()).sum());
        let mut free = &mut floats[..];
        let mut ahead = spans.clone().skip(4);
        for span in spans {
            ahead.next().inspect(|span| prefetch(self.slice(span.clone()).bytes()));
            let out = free.split_off_mut(..span.len()).expect("sized above");
            match self.slice(span) {
                Self::F16(cells) => cells.convert_to_f32_slice(out),
                Self::I8(cells) => out.iter_mut().zip(cells).for_each(|(to, &c)| *to = c.into()),
                Self::U8(cells) => out.iter_mut().zip(cells).for_each(|(to, &c)| *to = c.into()),
            }
        }
        Floats::F32(floats.into())
    }
}
