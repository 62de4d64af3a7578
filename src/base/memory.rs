//! Running out of memory without ending the process.
//!
//! There are two ways to run out. An allocation may be refused, as under `ulimit -v` or on Windows:
//! `allocator` turns that into an error, wherever it happens. Or Linux grants more than it has, and
//! kills the process when the pages are used: so large allocations are checked against the free
//! memory here, and a [`Watch`] stops work that grows by many small ones.
#![allow(unsafe_code)]

use bytemuck::Pod;

use super::error::{Error, Result, raise};
use super::free_memory::free_memory;

/// Asking the system takes a fraction of a millisecond, which is little beside filling this much.
const WORTH_ASKING: usize = 32 << 20;
/// Left free, for the error to reach the caller in.
const HEADROOM: u64 = 16 << 20;

/// Raises unless the system has so many bytes to spare.
pub fn require(bytes: usize) {
    if bytes >= WORTH_ASKING && free_memory() < (bytes as u64).saturating_add(HEADROOM) {
        refuse(bytes);
    }
}

/// Raises the error for `bytes` that cannot be had.
pub fn refuse(bytes: usize) -> ! {
    raise(Error::OutOfMemory(format!("cannot allocate {bytes} bytes")))
}

/// A zeroed vector. A large one asks for huge pages: faulting in small ones can cost more than
/// the work that fills them.
pub fn zeroed<T: Pod>(len: usize) -> Vec<T> {
    let bytes = len.saturating_mul(size_of::<T>());
    require(bytes);
    let mut items = bytemuck::try_zeroed_vec(len).unwrap_or_else(|()| refuse(bytes));
    advise_huge_pages(&mut items);
    items
}

/// An empty vector with space for `len` items, in huge pages if it is large. Those also make reads
/// at random places quicker.
pub fn with_capacity<T>(len: usize) -> Vec<T> {
    require(len.saturating_mul(size_of::<T>()));
    let mut items = Vec::with_capacity(len);
    advise_huge_pages(items.spare_capacity_mut());
    items
}

#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(items: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (items.as_mut_ptr().cast::<u8>(), size_of_val(items));
    let skipped = start.align_offset(HUGE_PAGE).min(bytes);
    let whole = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies inside `items`, and this advice does not change its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages<T>(_: &mut [T]) {}

/// Makes space in a list that may come to fill the memory, or raises.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    let bytes = more.saturating_mul(size_of::<T>());
    require(bytes);
    // Doubling may not fit where the rest of the result would.
    if items.try_reserve(more).is_err() {
        items.try_reserve_exact(more.max(items.len() / 16)).unwrap_or_else(|_| refuse(bytes));
    }
}

/// Looks at the free memory at even intervals.
#[derive(Default)]
pub struct Watch {
    last_free: u64,
}

impl Watch {
    pub fn check(&mut self) -> Result<()> {
        self.record(free_memory())
    }

    /// An error if three more intervals like the last would use up the memory.
    fn record(&mut self, free: u64) -> Result<()> {
        let growth = std::mem::replace(&mut self.last_free, free).saturating_sub(free);
        if growth > 1 << 18 && free < growth.saturating_mul(3).saturating_add(HEADROOM) {
            return Err(Error::OutOfMemory(format!("only {} MB of memory are left", free >> 20)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_watch_stops_growth_before_the_end_and_nothing_else() {
        let first_error = |readings: &[u64]| {
            let mut watch = Watch::default();
            readings.iter().position(|&megabytes| watch.record(megabytes << 20).is_err())
        };
        assert_eq!(first_error(&[500, 400, 300, 200, 100]), Some(2));
        assert_eq!(first_error(&[22, 21, 20, 19, 18, 17]), Some(4));
        assert_eq!(first_error(&[10, 10, 12, 12]), None);
    }
}
