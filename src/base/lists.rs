//! Items grouped by a small key in one allocation, and the counting sort that groups them.

use std::ops::AddAssign;

use bytemuck::Pod;

use super::memory::zeroed;
use super::pool;

/// A position among the items. `u32` halves the memory of lists that are mostly short.
pub trait Offset: Pod + AddAssign {
    fn new(position: usize) -> Self;
    fn get(self) -> usize;
}

impl Offset for usize {
    fn new(position: usize) -> Self {
        position
    }

    fn get(self) -> usize {
        self
    }
}

impl Offset for u32 {
    fn new(position: usize) -> Self {
        position as u32
    }

    fn get(self) -> usize {
        self as usize
    }
}

pub struct Lists<T, O = usize> {
    starts: Vec<O>,
    items: Vec<T>,
}

/// The second pass of a counting sort: the size of each list is known, and its items arrive.
pub struct CountingSort<T, O = usize> {
    /// Entry `key + 1` is the next free slot of list `key`, and so ends as the next list's start.
    starts: Vec<O>,
    items: Vec<T>,
}

impl<T: Pod, O: Offset> CountingSort<T, O> {
    pub fn with_sizes(sizes: impl ExactSizeIterator<Item = usize>) -> Self {
        let mut counts = zeroed::<O>(sizes.len() + 1);
        counts[1..].iter_mut().zip(sizes).for_each(|(count, size)| *count = O::new(size));
        Self::from_counts(counts)
    }

    /// The first pass. `show_keys` passes every key, each under `len`, to the counter it is given.
    pub fn count(len: usize, show_keys: impl FnOnce(&mut KeyCounter<O>)) -> Self {
        let mut counter = KeyCounter { counts: zeroed(len + 1) };
        show_keys(&mut counter);
        Self::from_counts(counter.counts)
    }

    /// The size of list `key` is at `key + 1`.
    fn from_counts(mut counts: Vec<O>) -> Self {
        let mut total = O::new(0);
        for count in &mut counts {
            let size = std::mem::replace(count, total);
            total += size;
        }
        Self { starts: counts, items: zeroed(total.get()) }
    }

    /// Puts each `(key, item)` after the earlier items of its key.
    #[inline]
    pub fn extend(&mut self, mut entries: impl Iterator<Item = (u32, T)>) {
        // Slots are drawn a batch ahead, so that no store waits for its address.
        let mut batch = [(0, T::zeroed()); 256];
        loop {
            pool::checkpoint();
            let mut len = 0;
            for (placed, (key, item)) in batch.iter_mut().zip(&mut entries) {
                let slot = &mut self.starts[key as usize + 1];
                *placed = (slot.get(), item);
                *slot += O::new(1);
                len += 1;
            }
            if len == 0 {
                return;
            }
            batch[..len].iter().for_each(|&(slot, item)| self.items[slot] = item);
        }
    }

    pub fn finish(self) -> Lists<T, O> {
        debug_assert_eq!(self.starts[self.starts.len() - 1].get(), self.items.len());
        Lists { starts: self.starts, items: self.items }
    }
}

pub struct KeyCounter<O> {
    counts: Vec<O>,
}

impl<O: Offset> KeyCounter<O> {
    #[inline]
    pub fn extend(&mut self, keys: impl Iterator<Item = u32>) {
        for (at, key) in keys.enumerate() {
            if at % (1 << 16) == 0 {
                pool::checkpoint();
            }
            self.counts[key as usize + 1] += O::new(1);
        }
    }
}

impl<T: Pod, O: Offset> Lists<T, O> {
    /// Lists of zeros.
    pub fn with_sizes(sizes: impl ExactSizeIterator<Item = usize>) -> Self {
        let mut starts = zeroed::<O>(sizes.len() + 1);
        let mut total = 0;
        for (end, size) in starts[1..].iter_mut().zip(sizes) {
            total += size;
            *end = O::new(total);
        }
        Self { starts, items: zeroed(total) }
    }

    /// A stable counting sort of `(key, item)`, for keys under `len`.
    pub fn group(len: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let keys = entries.clone().map(|entry| entry.0);
        let mut sort = CountingSort::count(len, |counter| counter.extend(keys));
        sort.extend(entries);
        sort.finish()
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key].get()..self.starts[key + 1].get()]
    }

    #[inline]
    pub fn of_mut(&mut self, key: usize) -> &mut [T] {
        &mut self.items[self.starts[key].get()..self.starts[key + 1].get()]
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// All the lists, one after another.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn nbytes(&self) -> usize {
        size_of_val(&*self.starts) + size_of_val(&*self.items)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        (0..self.len()).map(|key| self.of(key))
    }

    /// The items of `lists` lists at a time.
    pub fn chunks_mut(&mut self, lists: usize) -> impl Iterator<Item = &mut [T]> {
        let all = 0..self.len();
        let Self { starts, items } = self;
        let mut rest = &mut items[..];
        pool::ranges(all, lists).filter_map(move |keys| {
            rest.split_off_mut(..starts[keys.end].get() - starts[keys.start].get())
        })
    }

    /// Drops the other items from every list.
    pub fn retain(&mut self, wanted: impl Fn(T) -> bool) {
        let mut start = 0;
        let mut kept = 0;
        for end in &mut self.starts[1..] {
            for at in start..end.get() {
                self.items[kept] = self.items[at];
                kept += usize::from(wanted(self.items[at]));
            }
            start = end.get();
            *end = O::new(kept);
        }
        self.items.truncate(kept);
    }

    /// The reverse of [`Lists::into_parts`].
    pub fn from_parts(starts: Vec<O>, items: Vec<T>) -> Self {
        debug_assert_eq!(starts[starts.len() - 1].get(), items.len());
        Self { starts, items }
    }

    /// Where each list starts and where the last ends, and the items.
    pub fn into_parts(self) -> (Vec<O>, Vec<T>) {
        (self.starts, self.items)
    }
}

impl Lists<u32> {
    /// For each item under `items`, the lists that hold it. No list may be empty.
    pub fn transposed(&self, items: usize) -> Self {
        debug_assert!(self.iter().all(|list| !list.is_empty()));
        // Counting the lists' ends spares a loop for each list, whose exit would be mispredicted.
        let entries = self.items.iter().enumerate().scan(0, |key, (at, &item)| {
            *key += usize::from(at == self.starts[*key + 1]);
            Some((item, *key as u32))
        });
        Self::group(items, entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grouping_is_stable_and_keeps_empty_lists() {
        let entries = (0..1000u32).map(|item| (item * item % 7, item));
        let mut lists = Lists::<u32, u32>::group(9, entries.clone());
        lists.retain(|item| item % 5 != 0);
        for key in 0..9 {
            let own = entries.clone().filter(|entry| entry.0 == key && entry.1 % 5 != 0);
            assert_eq!(lists.of(key as usize), Vec::from_iter(own.map(|entry| entry.1)));
        }
    }
}
