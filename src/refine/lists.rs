//! Items grouped by a small key, in one allocation.

use bytemuck::Pod;

use crate::simd::zeroed;

pub struct Lists<T> {
    starts: Vec<usize>,
    pub items: Vec<T>,
}

impl<T: Pod> Lists<T> {
    /// A stable counting sort of `(key, item)`, for keys under `keys`.
    pub fn group(keys: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        // Counts go two places on, so that filling moves each list's start into its place.
        let mut starts = zeroed::<usize>(keys + 2);
        entries.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = zeroed(starts[keys + 1]);
        entries.for_each(|(key, item)| {
            items[starts[key as usize + 1]] = item;
            starts[key as usize + 1] += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let mut rest = &mut self.items[..];
        self.starts.windows(2).filter_map(move |ends| rest.split_off_mut(..ends[1] - ends[0]))
    }
}
