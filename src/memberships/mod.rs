//! The canopies of a finished run, stored compactly.

mod by_row;
mod bytes;
mod elias_fano;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub use by_row::ByRow;
use elias_fano::Code;

use crate::base::memory::reserve;
use crate::base::pool;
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
        let code = Code::new(self.sizes[canopy] as usize, self.labels.len());
        code.decode(&self.words[self.starts[canopy]..][..code.words()], rows);
    }

    pub fn canopy(&self, canopy: usize) -> Canopy {
        let mut members = Vec::new();
        self.members_into(canopy, &mut members);
        let mut core = members.clone();
        crate::base::row_set::retain(&mut core, |row| self.labels[row as usize] as usize == canopy);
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

pub struct Builder {
    done: Memberships,
    /// Cores do not overlap, so threads can fill these in side by side.
    labels: Vec<AtomicU32>,
}

impl Builder {
    pub fn new(rows: usize, with_distances: bool) -> Self {
        let labels = crate::base::memory::zeroed(rows).into_iter().map(AtomicU32::new).collect();
        let distances = with_distances.then(Vec::new);
        Self { done: Memberships { distances, ..Memberships::default() }, labels }
    }

    /// Appends canopies. After a raise, the builder is of no further use.
    pub fn extend(&mut self, canopies: Vec<Canopy>) {
        let (done, universe) = (&mut self.done, self.labels.len());
        let code = |canopy: &Canopy| Code::new(canopy.rows.members.len(), universe);
        let (first_label, first_word) = (done.centers.len() as u32, done.words.len());
        let mut end = first_word;
        reserve(&mut done.centers, canopies.len());
        reserve(&mut done.sizes, canopies.len());
        reserve(&mut done.starts, canopies.len());
        for canopy in &canopies {
            done.centers.push(canopy.center);
            done.sizes.push(canopy.rows.members.len() as u32);
            done.starts.push(end);
            end += code(canopy).words();
            done.total += canopy.rows.members.len();
            if let Some((all, new)) = done.distances.as_mut().zip(canopy.rows.distances.as_ref()) {
                done.distance_starts.push(all.len());
                reserve(all, new.len());
                all.extend_from_slice(new);
            }
        }
        reserve(&mut done.words, end - first_word);
        done.words.resize(end, 0);
        let mut free = &mut done.words[first_word..];
        let tasks = (first_label..).zip(canopies).map(|(label, canopy)| {
            let words = free.split_off_mut(..code(&canopy).words()).expect("sized above");
            (label, canopy, words)
        });
        pool::map(tasks, |(label, canopy, words)| {
            code(&canopy).encode(&canopy.rows.members, words);
            canopy
                .rows
                .core
                .iter()
                .for_each(|&row| self.labels[row as usize].store(label, Relaxed));
        });
    }

    pub fn finish(self) -> Memberships {
        let mut done = self.done;
        done.labels = self.labels.into_iter().map(AtomicU32::into_inner).collect();
        done.centers.shrink_to_fit();
        done.sizes.shrink_to_fit();
        done.starts.shrink_to_fit();
        done.distance_starts.shrink_to_fit();
        done.words.shrink_to_fit();
        done.distances.iter_mut().for_each(Vec::shrink_to_fit);
        done
    }
}
