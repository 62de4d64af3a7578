//! The order in which rows are drawn.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::lists::Lists;
use crate::base::pool;
use crate::base::progress::Progress;
use crate::base::row_set::RowSet;
use crate::metric::Space;
use crate::refuse;
use crate::rows::Shuffle;
use crate::search::Index;
use crate::search::settings::Settings;

pub enum Order {
    Input,
    Random(Shuffle),
    Given(Vec<u32>),
    /// Stands for [`Order::by_density`] until the neighbours have been counted.
    Density,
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

    /// The rows with the most others within `radius` come first, and among ties the highest row,
    /// as in RDKit's Butina clustering.
    pub fn by_density(space: Space, radius: f64, settings: Settings, progress: &Progress) -> Self {
        let counts = Index::count(space, radius, settings, progress);
        let most = counts.iter().copied().max().unwrap_or(0);
        let entries = (0..counts.len() as u32).rev().map(|row| (most - counts[row as usize], row));
        Self::Given(Lists::<u32, u32>::group(most as usize + 1, entries).into_parts().1)
    }

    /// The rows that are drawn at `ranks`.
    pub fn rows(&self, ranks: Range<usize>) -> Vec<u32> {
        match self {
            Self::Input => (ranks.start as u32..ranks.end as u32).collect(),
            Self::Random(shuffle) => shuffle.rows(ranks),
            Self::Given(rows) => rows[ranks].to_vec(),
            Self::Density => unreachable!("a run counts before it draws"),
        }
    }
}
