//! Items grouped by a small key, in one allocation.

use bytemuck::Pod;

use crate::base::memory::zeroed;
use crate::base::pool;

pub struct Lists<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Pod> Lists<T> {
    /// Lists of zeros.
    pub fn with_sizes(sizes: impl Iterator<Item = usize>) -> Self {
        let (mut starts, mut end) = (vec![0], 0);
        starts.extend(sizes.map(|size| {
            end += size;
            end
        }));
        Self { starts, items: zeroed(end) }
    }

    /// A stable counting sort of `(key, item)`, for keys under `keys`.
    pub fn group(keys: usize, mut entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        // Counts go two places on, so that filling moves each list's start into its place.
        let mut starts = zeroed::<usize>(keys + 2);
        for (at, (key, _)) in entries.clone().enumerate() {
            starts[key as usize + 2] += 1;
            if at % (1 << 16) == 0 {
                pool::checkpoint();
            }
        }
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = zeroed(starts[keys + 1]);
        // Slots are drawn a batch ahead, so that no store waits for its address.
        let mut batch = [(0, T::zeroed()); 256];
        loop {
            pool::checkpoint();
            let mut len = 0;
            for (placed, (key, item)) in batch.iter_mut().zip(&mut entries) {
                *placed = (starts[key as usize + 1], item);
                starts[key as usize + 1] += 1;
                len += 1;
            }
            if len == 0 {
                break;
            }
            batch[..len].iter().for_each(|&(slot, item)| items[slot] = item);
        }
        starts.pop();
        Self { starts, items }
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }

    #[inline]
    pub fn of_mut(&mut self, key: usize) -> &mut [T] {
        &mut self.items[self.starts[key]..self.starts[key + 1]]
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The items of `lists` lists at a time.
    pub fn chunks_mut(&mut self, lists: usize) -> impl Iterator<Item = &mut [T]> {
        let (keys, starts, mut rest) = (0..self.len(), &self.starts, &mut self.items[..]);
        pool::ranges(keys, lists)
            .filter_map(move |keys| rest.split_off_mut(..starts[keys.end] - starts[keys.start]))
    }
}

impl Lists<u32> {
    /// For each item under `items`, the lists that hold it. No list may be empty.
    pub fn transposed(&self, items: usize) -> Self {
        // Counting the lists' ends spares a loop for each list, whose exit would be mispredicted.
        let entries = self.items.iter().enumerate().scan(0, |key, (at, &item)| {
            *key += usize::from(at == self.starts[*key + 1]);
            Some((item, *key as u32))
        });
        Self::group(items, entries)
    }
}
