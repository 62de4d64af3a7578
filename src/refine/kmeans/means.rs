//! The update step.
//!
//! A cluster's rows are summed in row order by one thread, so the sums are those of a plain loop.

use super::Table;
use super::centroids::{Centroids, fast_square};
use crate::pool;
use crate::row_set::keep;
use crate::rows::Float;
use crate::simd::{Level, dispatch, prefetch};

const NO_SLOT: u32 = u32::MAX;
const ROWS_AT_ONCE: usize = 2048;
const PREFETCH_AHEAD: usize = 12;

/// The sum and the number of each cluster's rows.
#[derive(Clone)]
pub struct Means {
    sums: Vec<f64>,
    counts: Vec<usize>,
}

impl Means {
    pub fn new(centroids: &Centroids) -> Self {
        Self { sums: vec![0.0; centroids.values.len()], counts: vec![0; centroids.len()] }
    }

    /// The next centroids. Only the clusters whose rows have `changed` are summed again.
    pub fn update<T: Float>(
        &mut self,
        table: Table<T>,
        labels: &[u32],
        changed: &[bool],
        old: &Centroids,
    ) -> Centroids {
        let (width, stale) = (table.width, (0..changed.len()).filter(|&at| changed[at]));
        // Every task reads all the labels, which must not outweigh its share of the rows.
        let tasks = pool::threads().min(2 + width).min(stale.clone().count());
        let mut shares = vec![(0, Vec::new()); tasks];
        let mut stale: Vec<usize> = stale.collect();
        stale.sort_unstable_by_key(|&cluster| std::cmp::Reverse(self.counts[cluster]));
        for cluster in stale {
            let (load, clusters) = shares.iter_mut().min_by_key(|share| share.0).expect("a task");
            *load += self.counts[cluster] + 1;
            clusters.push(cluster);
        }
        let totals = pool::map(&shares, |(_, clusters)| {
            let mut slots = vec![NO_SLOT; changed.len()];
            (0..).zip(clusters).for_each(|(slot, &cluster)| slots[cluster] = slot);
            Self::of_some(table, labels, &slots, clusters.len(), old.level)
        });
        for ((_, clusters), part) in shares.iter().zip(totals) {
            for (slot, &cluster) in clusters.iter().enumerate() {
                self.counts[cluster] = part.counts[slot];
                self.sum_mut(cluster, width).copy_from_slice(&part.sums[slot * width..][..width]);
            }
        }
        let mut filled = self.clone();
        filled.fill_empty(table, labels, old);
        Centroids::new(filled.divide(width), width, old.level)
    }

    fn sum_mut(&mut self, cluster: usize, width: usize) -> &mut [f64] {
        &mut self.sums[cluster * width..][..width]
    }

    /// The totals of the `len` clusters that have a slot.
    fn of_some<T: Float>(
        table: Table<T>,
        labels: &[u32],
        slots: &[u32],
        len: usize,
        level: Level,
    ) -> Self {
        // The spare cells keep the sums of two threads out of one cache line.
        let mut totals =
            Self { sums: vec![0.0; len * table.width + 16], counts: vec![0; len + 16] };
        let mut chosen = Vec::new();
        for rows in pool::ranges(0..labels.len(), ROWS_AT_ONCE) {
            pool::checkpoint();
            chosen.clear();
            chosen.extend(
                labels[rows.clone()]
                    .iter()
                    .zip(rows)
                    .map(|(&label, row)| (row as u32, slots[label as usize])),
            );
            keep(&mut chosen, |(_, slot)| slot != NO_SLOT);
            // A loop over a few columns is slow unless their number is a constant.
            dispatch!(level, |_simd| match table.width {
                1 => totals.add(Table { width: 1, ..table }, &chosen),
                2 => totals.add(Table { width: 2, ..table }, &chosen),
                3 => totals.add(Table { width: 3, ..table }, &chosen),
                _ => totals.add(table, &chosen),
            });
        }
        totals
    }

    #[inline(always)]
    fn add<T: Float>(&mut self, table: Table<T>, chosen: &[(u32, u32)]) {
        for (at, &(row, slot)) in chosen.iter().enumerate() {
            if let Some(&(ahead, _)) = chosen.get(at + PREFETCH_AHEAD).filter(|_| table.width > 8) {
                prefetch(table.row(ahead as usize));
            }
            self.counts[slot as usize] += 1;
            let sum = &mut self.sums[slot as usize * table.width..][..table.width];
            let (sum, row) = add_in_runs::<T, 16>(sum, table.row(row as usize));
            let (sum, row) = add_in_runs::<T, 4>(sum, row);
            add_in_runs::<T, 1>(sum, row);
        }
    }

    /// As in scikit-learn, each empty cluster takes one of the rows farthest from their centroids.
    fn fill_empty<T: Float>(&mut self, table: Table<T>, labels: &[u32], old: &Centroids) {
        let empty: Vec<usize> = (0..old.len()).filter(|&at| self.counts[at] == 0).collect();
        if empty.is_empty() || rows_are_equal_in_each_cluster(table, labels, old.len()) {
            return;
        }
        let keep_farthest = |mut rows: Vec<(f64, usize)>| {
            let farther =
                |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
            if rows.len() > empty.len() {
                rows.select_nth_unstable_by(empty.len(), farther);
                rows.truncate(empty.len());
                rows.shrink_to_fit();
            }
            rows.sort_unstable_by(farther);
            rows
        };
        let square = |row: usize| (fast_square(table.row(row), old.of(labels[row])), row);
        let parts = pool::map(table.parts(), |rows| keep_farthest(rows.map(square).collect()));
        for (&cluster, (_, row)) in empty.iter().zip(keep_farthest(parts.concat())) {
            let (donor, values) = (labels[row] as usize, table.row(row));
            let taken = self.sum_mut(donor, table.width).iter_mut().zip(values);
            taken.for_each(|(sum, &value)| *sum -= value.into());
            add_in_runs::<T, 1>(self.sum_mut(cluster, table.width), values);
            self.counts[donor] -= 1;
            self.counts[cluster] = 1;
        }
    }

    /// A cluster that is still empty goes to the centroid of the largest.
    fn divide(self, width: usize) -> Vec<f64> {
        let clusters = 0..self.counts.len();
        let largest = clusters.clone().rev().max_by_key(|&at| self.counts[at]).unwrap_or(0);
        let mean = |cluster: usize| {
            let source = if self.counts[cluster] > 0 { cluster } else { largest };
            let count = self.counts[source] as f64;
            self.sums[source * width..][..width].iter().map(move |sum| sum / count)
        };
        clusters.flat_map(mean).collect()
    }
}

/// Adds as many runs of `N` values as there are, and returns what is left of both.
#[inline(always)]
fn add_in_runs<'a, T: Float, const N: usize>(
    sums: &'a mut [f64],
    values: &'a [T],
) -> (&'a mut [f64], &'a [T]) {
    let ((sums, sums_left), (values, values_left)) =
        (sums.as_chunks_mut::<N>(), values.as_chunks::<N>());
    for (sums, values) in sums.iter_mut().zip(values) {
        *sums = std::array::from_fn(|lane| sums[lane] + values[lane].into());
    }
    (sums_left, values_left)
}

/// If so, there are fewer distinct rows than clusters. Moving rows to the empty ones would never
/// end, as the mean of equal rows can differ from them by rounding.
fn rows_are_equal_in_each_cluster<T: Float>(table: Table<T>, labels: &[u32], len: usize) -> bool {
    let mut firsts = vec![None; len];
    labels.iter().enumerate().all(|(row, &label)| {
        pool::checkpoint();
        *firsts[label as usize].get_or_insert(table.row(row)) == table.row(row)
    })
}
