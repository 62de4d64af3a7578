//! The canopies of a finished run, stored compactly.

mod builder;
mod by_row;
mod bytes;
mod elias_fano;

pub use builder::Builder;
use elias_fano::Code;

use crate::base::memory::with_capacity;
use crate::base::pool;
use crate::base::row_set::retain;
use crate::run::{Canopy, CanopyRows};

#[derive(Default)]
pub struct Memberships {
    centers: Vec<u32>,
    sizes: Vec<u32>,
    /// Where each canopy starts in `words`.
    starts: Vec<usize>,
    words: Vec<u64>,
    distances: Option<Vec<f64>>,
    /// Where each canopy starts in `distances`, if there are any.
    distance_starts: Vec<usize>,
    /// For each row, the canopy whose core holds it.
    labels: Vec<u32>,
    total: usize,
}

impl Memberships {
    pub fn centers(&self) -> &[u32] {
        &self.centers
    }

    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    pub fn core_labels(&self) -> &[u32] {
        &self.labels
    }

    /// The sum of the sizes.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn nbytes(&self) -> usize {
        let distances = self.distances.as_ref().map_or(0, Vec::capacity);
        size_of::<Self>()
            + 4 * (self.centers.capacity() + self.sizes.capacity() + self.labels.capacity())
            + 8 * (self.words.capacity() + distances)
            + size_of::<usize>() * (self.starts.capacity() + self.distance_starts.capacity())
    }

    /// Appends a canopy's members to `rows`, ascending.
    pub fn members_into(&self, canopy: usize, rows: &mut Vec<u32>) {
        let (code, words) = self.coded(canopy);
        code.decode(words, rows);
    }

    fn coded(&self, canopy: usize) -> (Code, &[u64]) {
        let code = Code::new(self.sizes[canopy] as usize, self.labels.len());
        (code, &self.words[self.starts[canopy]..][..code.words()])
    }

    /// The members of one canopy after another, and whether each is in that canopy's core.
    pub fn flattened(&self) -> (Vec<i64>, Vec<bool>) {
        let mut members = with_capacity(self.total);
        let mut in_core = with_capacity(self.total);
        let mut rows = Vec::new();
        for canopy in 0..self.centers.len() {
            pool::checkpoint();
            rows.clear();
            self.members_into(canopy, &mut rows);
            members.extend(rows.iter().map(|&row| i64::from(row)));
            in_core.extend(rows.iter().map(|&row| self.labels[row as usize] as usize == canopy));
        }
        (members, in_core)
    }

    pub fn canopy(&self, canopy: usize) -> Canopy {
        let mut members = Vec::new();
        self.members_into(canopy, &mut members);
        let mut core = members.clone();
        retain(&mut core, |row| self.labels[row as usize] as usize == canopy);
        let own = |all: &Vec<f64>| all[self.distance_starts[canopy]..][..members.len()].to_vec();
        let distances = self.distances.as_ref().map(own);
        Canopy { center: self.centers[canopy], rows: CanopyRows { members, core, distances } }
    }

    /// Compares centers, members and cores.
    pub fn same_canopies(&self, other: &Self) -> bool {
        (&self.centers, &self.sizes, &self.labels, &self.words)
            == (&other.centers, &other.sizes, &other.labels, &other.words)
    }
}
