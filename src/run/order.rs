//! The order in which rows are drawn.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::pool;
use crate::base::row_set::RowSet;
use crate::refuse;
use crate::rows::Shuffle;

pub enum Order {
    Input,
    Random(Shuffle),
    Given(Vec<u32>),
}

impl Order {
    /// Checks that `rows` is a permutation of `0..len`.
    pub fn given(rows: &[i64], len: usize) -> Result<Self> {
        if rows.len() != len {
            refuse!("order must list each of the {len} rows once, but has {} entries", rows.len());
        }
        let mut order = crate::base::memory::zeroed(len);
        let size = len.div_ceil(pool::threads().min(4)).max(1);
        let seen = pool::map(rows.chunks(size).zip(order.chunks_mut(size)), |(rows, slots)| {
            let mut seen = RowSet::empty(len + 1);
            for (&row, slot) in rows.iter().zip(slots) {
                *slot = (row as u64).min(len as u64) as u32;
                seen.insert(*slot);
            }
            seen
        });
        let seen = seen.into_iter().fold(RowSet::empty(len + 1), RowSet::union);
        if seen.contains(len as u32) || seen.count() < len {
            let mut seen = RowSet::empty(len);
            for (rank, &row) in rows.iter().enumerate() {
                if row as u64 >= len as u64 {
                    refuse!("order[{rank}] is {row}, but the rows are numbered 0 to {}", len - 1);
                } else if !seen.insert(row as u32) {
                    refuse!("order must list each row once, but order[{rank}] repeats row {row}");
                }
            }
        }
        Ok(Self::Given(order))
    }

    /// The rows that are drawn at `ranks`.
    pub fn rows(&self, ranks: Range<usize>) -> Vec<u32> {
        match self {
            Self::Input => (ranks.start as u32..ranks.end as u32).collect(),
            Self::Random(shuffle) => shuffle.rows(ranks),
            Self::Given(rows) => rows[ranks].to_vec(),
        }
    }
}
