//! The kinds of data. Dense rows are borrowed from the caller; the others are checked copies.
//!
//! ```text
//! dense, sparse, bits, text   one kind each, which `Rows` here puts behind one type
//! buckets                     what an approximate search adds to dense rows and bits
//! join                        several sets of rows as one
//! shuffle                     the random order, and samples
//! ```

mod bits;
mod buckets;
mod dense;
mod join;
#[cfg(test)]
pub mod samples;
mod shuffle;
mod sparse;
mod text;

use std::any::Any;
use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use rustc_hash::FxBuildHasher;

pub use bits::Bits;
pub use buckets::Buckets;
pub use dense::{Cells, Dense, Narrow};
pub use shuffle::{Shuffle, mix, sample, uniforms};
pub use sparse::Sparse;
pub use text::{Str, Text};

use crate::base::memory::with_capacity;

/// A row number and a flag share 32 bits.
pub const MAX_ROWS: usize = i32::MAX as usize;

pub enum Rows<'a> {
    Dense(Dense<'a>),
    Sparse(Sparse),
    Bits(Bits),
    Text(Text),
    Objects(Arc<dyn Objects>),
}

/// Rows that only the caller's own function can measure. They stay on the calling thread.
pub trait Objects: Any + Send + Sync {
    fn count(&self) -> usize;
    fn take(&self, rows: &[u32]) -> Arc<dyn Objects>;
    /// The same rows, which `distance` gives to the function before the query.
    fn as_centers(&self) -> Arc<dyn Objects>;
    /// Raises if the function fails.
    fn distance(&self, queries: &dyn Objects, query: usize, row: usize) -> f64;
    /// The same, from one of these rows to many, at less cost for each.
    fn distances(&self, center: u32, rows: &[u32]) -> Vec<f64>;
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Dense(rows) => rows.len,
            Self::Sparse(rows) => rows.count(),
            Self::Bits(rows) => rows.len,
            Self::Text(rows) => rows.count(),
            Self::Objects(rows) => rows.count(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of columns, for the kinds that have them.
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Dense(rows) => Some(rows.width),
            Self::Sparse(rows) => Some(rows.width),
            Self::Bits(rows) => Some(rows.width),
            Self::Text(_) | Self::Objects(_) => None,
        }
    }

    pub fn nbytes(&self) -> usize {
        match self {
            Self::Dense(rows) => rows.nbytes(),
            Self::Sparse(rows) => rows.nbytes(),
            Self::Bits(rows) => rows.nbytes(),
            Self::Text(rows) => rows.nbytes(),
            Self::Objects(rows) => rows.count() * size_of::<usize>(),
        }
    }

    /// The number of cells that are not zero, which is the same in every container of the same
    /// numbers. Text and objects have no cells.
    pub fn count_nonzero(&self) -> usize {
        match self {
            Self::Dense(rows) => {
                let count = |row| {
                    crate::with_floats!(&rows.row(row), |cells| {
                        cells.iter().filter(|&&cell| cell != 0.0).count()
                    })
                };
                (0..rows.len).map(count).sum()
            }
            Self::Sparse(rows) => rows.columns.len(),
            Self::Bits(rows) => {
                let words = (0..rows.len).flat_map(|row| rows.row(row));
                words.map(|word| word.count_ones() as usize).sum()
            }
            Self::Text(_) | Self::Objects(_) => 0,
        }
    }

    pub fn buckets(&self) -> Option<&Buckets> {
        match self {
            Self::Dense(Dense { buckets, .. }) | Self::Bits(Bits { buckets, .. }) => {
                buckets.as_ref()
            }
            Self::Sparse(_) | Self::Text(_) | Self::Objects(_) => None,
        }
    }

    /// Only dense rows and bits can be in buckets.
    pub fn in_buckets(mut self, new: Option<Buckets>) -> Self {
        if let Self::Dense(Dense { buckets, .. }) | Self::Bits(Bits { buckets, .. }) = &mut self {
            *buckets = new;
        }
        self
    }

    /// A copy of some rows.
    pub fn take(&self, rows: &[u32]) -> Rows<'static> {
        let taken = match self {
            Self::Dense(all) => Rows::Dense(all.take(rows)),
            Self::Sparse(all) => Rows::Sparse(all.take(rows)),
            Self::Bits(all) => Rows::Bits(all.take(rows)),
            Self::Text(all) => Rows::Text(all.take(rows)),
            Self::Objects(all) => Rows::Objects(all.take(rows)),
        };
        taken.in_buckets(self.buckets().map(|all| all.take(rows)))
    }

    /// Consecutive rows. Dense ones are not copied.
    pub fn take_range(&self, rows: Range<usize>) -> Rows<'_> {
        match self {
            Self::Dense(all) => {
                let buckets = self.buckets().map(|all| all.skip(rows.start));
                Rows::Dense(all.slice(rows)).in_buckets(buckets)
            }
            _ => self.take(&Vec::from_iter(rows.start as u32..rows.end as u32)),
        }
    }

    /// Equal rows have the same hash.
    pub fn hash(&self, row: u32) -> u64 {
        match self {
            Self::Objects(_) => row.into(),
            Self::Dense(all) => crate::with_floats!(&all.row(row as usize), |cells| {
                let mut hasher = FxBuildHasher.build_hasher();
                // Adding 0 makes -0 positive. Short floats differ only in their high bits.
                let bits = cells.iter().map(|cell| (cell.widen() + 0.0).to_bits());
                bits.for_each(|bits| hasher.write_u64(bits ^ bits >> 32));
                hasher.finish()
            }),
            _ => FxBuildHasher.hash_one(self.bytes(row as usize)),
        }
    }

    /// Whether two rows have the same values, and so the same distance from any other.
    pub fn are_equal(&self, first: u32, second: u32) -> bool {
        match self {
            Self::Objects(_) => first == second,
            Self::Dense(all) => all.row(first as usize) == all.row(second as usize),
            _ => self.bytes(first as usize) == self.bytes(second as usize),
        }
    }

    fn bytes(&self, row: usize) -> [&[u8]; 2] {
        match self {
            Self::Sparse(all) => {
                [all.values.bytes(all.span(row)), cast_slice(&all.columns[all.span(row)])]
            }
            Self::Bits(all) => [cast_slice(all.row(row)), &[]],
            Self::Text(all) => match all.row(row) {
                Str::Narrow(chars) => [chars, &[]],
                Str::Wide(chars) => [&[], cast_slice(chars)],
            },
            Self::Dense(_) | Self::Objects(_) => unreachable!("they are not compared as bytes"),
        }
    }
}

pub trait Float:
    bytemuck::Pod + Into<f64> + PartialOrd + std::ops::AddAssign + Send + Sync
{
    fn wrap(values: Cow<[Self]>) -> Floats;

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }
}

impl Float for f32 {
    fn wrap(values: Cow<[Self]>) -> Floats {
        Floats::F32(values)
    }
}

impl Float for f64 {
    fn wrap(values: Cow<[Self]>) -> Floats {
        Floats::F64(values)
    }
}

#[derive(PartialEq)]
pub enum Floats<'a> {
    F32(Cow<'a, [f32]>),
    F64(Cow<'a, [f64]>),
}

/// Evaluates `$body` with `$values` bound to the slice inside a [`Floats`].
#[macro_export]
macro_rules! with_floats {
    ($floats:expr, |$values:ident| $body:expr) => {
        match $floats {
            $crate::rows::Floats::F32($values) => $body,
            $crate::rows::Floats::F64($values) => $body,
        }
    };
}

impl Floats<'_> {
    fn bytes(&self, span: Range<usize>) -> &[u8] {
        with_floats!(self, |values| cast_slice(&values[span]))
    }

    pub fn nbytes(&self) -> usize {
        with_floats!(self, |values| size_of_val(&**values))
    }
}

/// Joins the `spans` of `values`.
fn gather<T: Copy>(values: &[T], spans: impl Iterator<Item = Range<usize>> + Clone) -> Vec<T> {
    let mut gathered = with_capacity(spans.clone().map(|span| span.len()).sum());
    spans.for_each(|span| gathered.extend_from_slice(&values[span]));
    gathered
}
