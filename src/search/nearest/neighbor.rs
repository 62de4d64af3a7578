//! A row that has been found for a query, or an empty place for one.

use bytemuck::{Pod, Zeroable};

use crate::base::insertion::sort_within;

/// Ordered by distance, and then by row.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct Neighbor {
    pub distance: f64,
    pub row: u32,
}

impl Neighbor {
    /// The row of a place that no row has filled.
    pub(super) const NO_ROW: u32 = u32::MAX;

    /// A row as its own neighbour.
    pub fn itself(row: u32) -> Self {
        Self { distance: 0.0, row }
    }

    pub fn is_filled(&self) -> bool {
        self.row != Self::NO_ROW
    }

    /// One query's places, as far as rows have filled them.
    pub fn found(places: &[Self]) -> &[Self] {
        &places[..places.partition_point(Self::is_filled)]
    }

    pub fn sort(neighbors: &mut [Self]) {
        neighbors.sort_unstable_by_key(Self::key);
    }

    /// Like `sort`, and quicker if few neighbours are far from their places.
    pub(super) fn finish_sorting(neighbors: &mut [Self]) {
        if !sort_within(neighbors, 16 * neighbors.len()) {
            Self::sort(neighbors);
        }
    }

    /// Distances are not negative, so their bits order as they do. Adding 0 makes -0 positive.
    fn key(&self) -> (u64, u32) {
        ((self.distance + 0.0).to_bits(), self.row)
    }
}
