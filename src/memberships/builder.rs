//! Stores canopies as they are found.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Memberships;
use super::elias_fano::Code;
use crate::base::error::with_advice;
use crate::base::memory::{reserve, zeroed};
use crate::base::pool;
use crate::base::progress::Progress;
use crate::metric::Space;
use crate::run::{Canopy, Run};

pub struct Builder {
    done: Memberships,
    /// Cores do not overlap, so threads can fill these in side by side.
    labels: Vec<AtomicU32>,
}

impl Builder {
    pub fn new(rows: usize, with_distances: bool) -> Self {
        let labels = zeroed(rows).into_iter().map(AtomicU32::new).collect();
        let distances = with_distances.then(Vec::new);
        Self { done: Memberships { distances, ..Memberships::default() }, labels }
    }

    /// Takes a run on for as long as it works on the rows of `space`, and stores its canopies.
    /// `progress` counts the rows that leave the candidates, after any that an order has counted.
    pub fn follow(&mut self, run: &mut Run, space: Space, progress: &Progress) {
        let advice = "the canopies do not fit in memory; use canopies.stream, which does not keep \
                      them, or a smaller t1";
        with_advice(advice, || self.follow_side(run, space, progress));
    }

    fn follow_side(&mut self, run: &mut Run, space: Space, progress: &Progress) {
        run.fix_order(space, progress);
        let side = run.next_side();
        while run.next_side() == side {
            let candidates = run.candidates_left();
            // Storing the last block fills the gaps where the next has work for one thread.
            let last_block = std::mem::take(&mut run.ready);
            pool::join(|| run.step(space), || self.extend(last_block.into()));
            progress.advance(candidates - run.candidates_left());
        }
        self.extend(std::mem::take(&mut run.ready).into());
    }

    /// Appends canopies. After a raise, the builder is of no further use.
    pub fn extend(&mut self, canopies: Vec<Canopy>) {
        let done = &mut self.done;
        let universe = self.labels.len();
        let code = |canopy: &Canopy| Code::new(canopy.rows.members.len(), universe);
        let first_label = done.centers.len() as u32;
        let first_word = done.words.len();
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
