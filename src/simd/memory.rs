//! Memory that is quick to touch.

use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable};

use super::LANES;
use crate::error::{Error, raise};
use crate::pool;

const HUGE_PAGE: usize = 2 << 20;

/// One vector of 32-bit values, aligned to a cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn floats(&self) -> &[f32; LANES] {
        bytemuck::cast_ref(&self.0)
    }

    #[inline(always)]
    pub fn from_floats(floats: [f32; LANES]) -> Self {
        Self(bytemuck::cast(floats))
    }
}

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

/// Starts to load `items` into the cache.
#[inline(always)]
pub fn prefetch<T>(items: &[T]) {
    for item in items.iter().step_by((64 / size_of::<T>()).max(1)).chain(items.last()) {
        let _address = std::ptr::from_ref(item);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of x86-64, and a prefetch never faults.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(_address.cast());
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: the instruction is part of AArch64, and a prefetch never faults.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, preserves_flags, readonly));
        }
    }
}
