//! Memory that is quick to touch.

use bytemuck::{Pod, Zeroable};

use super::LANES;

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
    let Ok(mut items) = bytemuck::try_zeroed_vec::<T>(len) else {
        let message = format!("cannot allocate {} bytes", len.saturating_mul(size_of::<T>()));
        crate::error::raise(crate::error::Error::OutOfMemory(message));
    };
    advise_huge_pages(bytemuck::cast_slice_mut(&mut items));
    items
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = bytes.as_ptr().align_offset(HUGE_PAGE).min(bytes.len());
    let whole = (bytes.len() - skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies inside `bytes`, and this advice does not change its contents.
        unsafe { libc::madvise(bytes[skipped..].as_mut_ptr().cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: &mut [u8]) {}

/// Starts to load `items` into the cache.
#[inline(always)]
pub fn prefetch<T>(items: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for item in items.iter().step_by((64 / size_of::<T>()).max(1)) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: SSE is part of x86-64, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(item).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = items;
}
