//! Memberships as little-endian bytes: three 64-bit counts (rows, canopies, and 1 if there are
//! distances), then centers, sizes, core labels, Elias-Fano words and distances.

use bytemuck::{Pod, cast_slice};

use super::{Code, Memberships};
use crate::base::error::{Error, Result};
use crate::base::pool;
use crate::rows::MAX_ROWS;

const _: () = assert!(cfg!(target_endian = "little"), "the stored form is little-endian");

impl Memberships {
    /// Hands the stored form to `take`, as pieces to be joined.
    pub fn with_bytes<T>(&self, take: impl FnOnce(&[&[u8]]) -> T) -> T {
        let counts = [self.labels.len(), self.centers.len(), self.distances.is_some().into()];
        take(&[
            cast_slice(&counts.map(|count| count as u64)),
            cast_slice(&self.centers),
            cast_slice(&self.sizes),
            cast_slice(&self.labels),
            cast_slice(&self.words),
            cast_slice(self.distances.as_deref().unwrap_or_default()),
        ])
    }

    /// Accepts only bytes that describe a possible result.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes)
            .filter(Self::is_consistent)
            .ok_or_else(|| Error::Invalid("the stored canopies are damaged".to_owned()))
    }

    fn parse(mut bytes: &[u8]) -> Option<Self> {
        let [rows, count, with_distances @ 0..=1] = read::<u64>(&mut bytes, 3)?[..] else {
            return None;
        };
        let rows = usize::try_from(rows).ok().filter(|&rows| rows <= MAX_ROWS)?;
        let centers = read(&mut bytes, count.try_into().ok()?)?;
        let sizes: Vec<u32> = read(&mut bytes, centers.len())?;
        let labels = read(&mut bytes, rows)?;
        let (starts, words) = offsets(&sizes, |size| Code::new(size, rows).words());
        let (mut distance_starts, total) = offsets(&sizes, |size| size);
        if with_distances == 0 {
            distance_starts = Vec::new();
        }
        let words = read(&mut bytes, words)?;
        let distances = if with_distances == 1 { Some(read(&mut bytes, total)?) } else { None };
        bytes.is_empty().then_some(Self {
            centers,
            sizes,
            starts,
            words,
            distances,
            distance_starts,
            labels,
            total,
        })
    }

    fn is_consistent(&self) -> bool {
        let mut members = Vec::new();
        let mut core_rows = 0;
        for (canopy, (&center, &size)) in self.centers.iter().zip(&self.sizes).enumerate() {
            pool::checkpoint();
            members.clear();
            self.members_into(canopy, &mut members);
            let in_core = |row: u32| self.labels.get(row as usize) == Some(&(canopy as u32));
            let sound = members.len() == size as usize
                && members.windows(2).fold(true, |ascend, pair| ascend & (pair[0] < pair[1]))
                && members.last().is_some_and(|&last| (last as usize) < self.labels.len())
                && members.binary_search(&center).is_ok()
                && in_core(center);
            if !sound {
                return false;
            }
            core_rows += members.iter().filter(|&&row| in_core(row)).count();
        }
        core_rows == self.labels.len() && self.distances.iter().flatten().all(|&d| d >= 0.0)
    }
}

/// Where each canopy starts, and where the last ends, if each takes `length(size)`.
fn offsets(sizes: &[u32], length: impl Fn(usize) -> usize) -> (Vec<usize>, usize) {
    let mut end = 0;
    let start = |&size: &u32| {
        let start = end;
        end += length(size as usize);
        start
    };
    (sizes.iter().map(start).collect(), end)
}

fn read<T: Pod>(bytes: &mut &[u8], count: usize) -> Option<Vec<T>> {
    let taken = bytes.split_off(..count.checked_mul(size_of::<T>())?)?;
    Some(bytemuck::pod_collect_to_vec(taken))
}
