//! Large allocations, which raise when there is no room for them.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use bytemuck::Pod;
use sysinfo::System;

use crate::base::error::{Error, raise};
use crate::base::pool;

const HUGE_PAGE: usize = 2 << 20;

/// A zeroed vector. A large one asks for huge pages: faulting in small ones can cost more than
/// the work that fills them.
pub fn zeroed<T: Pod>(len: usize) -> Vec<T> {
    let fail = || -> ! {
        let message = format!("cannot allocate {} bytes", len.saturating_mul(size_of::<T>()));
        raise(Error::OutOfMemory(message))
    };
    if align_of::<T>() <= 16 {
        let mut items = bytemuck::try_zeroed_vec(len).unwrap_or_else(|()| fail());
        advise_huge_pages(&mut items);
        return items;
    }
    // The C library would clear such a block itself: on one thread, and before the advice.
    let mut items = Vec::new();
    items.try_reserve_exact(len).unwrap_or_else(|_| fail());
    let room = &mut items.spare_capacity_mut()[..len];
    advise_huge_pages(room);
    // SAFETY: these are the bytes of `room`, and may hold anything.
    let bytes: &mut [MaybeUninit<u8>] =
        unsafe { std::slice::from_raw_parts_mut(room.as_mut_ptr().cast(), size_of_val(room)) };
    pool::map(bytes.chunks_mut(HUGE_PAGE), |part| part.fill(MaybeUninit::new(0)));
    // SAFETY: `len` items have been filled with zeros, which are valid for a `Pod`.
    unsafe { items.set_len(len) };
    items
}

#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(items: &mut [T]) {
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

/// Left free for the search, whose own allocations cannot fail gently.
const HEADROOM: usize = 96 << 20;
/// The system is asked each time that a list passes a multiple of this.
const STEP: usize = 16 << 20;

/// Makes room for a part of the result, or raises.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    let (held, added) = (size_of_val(&**items), more.saturating_mul(size_of::<T>()));
    let must_grow = more > items.capacity() - items.len();
    let is_large = held.saturating_add(added) >= STEP;
    let passes_a_step = held.saturating_add(added) / STEP > held / STEP;
    // Doubling may not fit where the rest of the result would.
    let fits = (!must_grow
        || grow(items, more.max(items.len()), is_large)
        || grow(items, more.max(items.len() / 16), is_large))
        && (!passes_a_step || free_memory() >= added.saturating_add(HEADROOM) as u64);
    if !fits {
        let advice = "use canopies.stream, which does not keep them, or a smaller t1";
        raise(Error::OutOfMemory(format!("the canopies do not fit in memory; {advice}")));
    }
}

/// Checks that there is memory for a result that comes in many small allocations.
#[derive(Default)]
pub struct Allowance {
    /// Bytes that were free at the last check, and have not been spent.
    left: usize,
    spent: usize,
}

impl Allowance {
    /// Raises unless `bytes` more can be had.
    pub fn spend(&mut self, bytes: usize) {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent >= STEP && bytes > self.left {
            self.left = bytes.max(STEP);
            let needed = self.left.saturating_add(HEADROOM);
            if !grow(&mut Vec::<u8>::new(), needed, false) || free_memory() < needed as u64 {
                raise(Error::OutOfMemory(format!("cannot allocate {bytes} bytes")));
            }
        }
        self.left = self.left.saturating_sub(bytes);
    }
}

fn grow<T>(items: &mut Vec<T>, more: usize, leave_headroom: bool) -> bool {
    // Holding the headroom meanwhile proves that a limit on address space allows both.
    let mut headroom = Vec::<u8>::new();
    let has_headroom = !leave_headroom || headroom.try_reserve_exact(HEADROOM).is_ok();
    let grown = has_headroom && items.try_reserve_exact(more).is_ok();
    std::hint::black_box(&headroom);
    grown
}

/// Linux grants more than it has, and kills the process when the pages are used.
fn free_memory() -> u64 {
    if !cfg!(target_os = "linux") {
        return u64::MAX;
    }
    let mut system = System::new();
    system.refresh_memory();
    if system.total_memory() == 0 {
        return u64::MAX;
    }
    let in_container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container) + system.free_swap()
}
