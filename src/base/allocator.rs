//! The allocator of the extension module, and what happens when it fails.
//!
//! Rust ends the process when an allocation fails, unless a hook unwinds. Ours raises, so any vector
//! or map may outgrow the memory. Small allocations must not fail, though: rayon cannot unwind from
//! its own, and raising makes some. They draw on a reserve, and the next checkpoint then raises.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use libmimalloc_sys::mi_any_heap_contains;
use mimalloc::MiMalloc;

use super::error::{Error, Result};
use super::{checkpoint, memory};

/// Each canopy is a few small lists, made on one thread and freed on another, which makes threads
/// queue for the C library's locks. So small blocks come from mimalloc. Large ones stay with the C
/// library, which grows them without a copy and gives them back at once.
struct BySize;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

const LARGEST_SMALL: usize = 1 << 13;
/// Enough for the threads to reach their next checkpoints. It is never touched, so it takes address
/// space and no memory.
const RESERVE_LAYOUT: Layout = Layout::new::<[u8; 4 << 20]>();

static RESERVE: AtomicPtr<u8> = AtomicPtr::new(null_mut());
/// Whether the C library has ever stood in for mimalloc.
static HAS_FALLEN_BACK: AtomicBool = AtomicBool::new(false);

pub fn install_hook() {
    std::alloc::set_alloc_error_hook(|layout| memory::refuse(layout.size()));
}

/// Must come before any work, since the last piece of work may have used the reserve.
pub fn fill_reserve() -> Result<()> {
    if !RESERVE.load(Relaxed).is_null() {
        return Ok(());
    }
    // SAFETY: the layout is not empty.
    let block = unsafe { System.alloc(RESERVE_LAYOUT) };
    if block.is_null() {
        return Err(Error::OutOfMemory("there is no memory left to work in".to_owned()));
    }
    checkpoint::set_memory_low(false);
    replace_reserve(block);
    Ok(())
}

fn replace_reserve(block: *mut u8) {
    let old = RESERVE.swap(block, AcqRel);
    if !old.is_null() {
        // SAFETY: `fill_reserve` made it with this layout, and the swap gave it to this thread alone.
        unsafe { System.dealloc(old, RESERVE_LAYOUT) };
    }
}

/// Calls `make` on the allocator for `size`, and on the others if a small block is refused.
#[inline(always)]
fn allocate(size: usize, make: impl Fn(&dyn GlobalAlloc) -> *mut u8) -> *mut u8 {
    if size > LARGEST_SMALL {
        return make(&Large);
    }
    let block = make(&MiMalloc);
    if block.is_null() { fall_back(&make) } else { block }
}

/// mimalloc asks for address space by the megabyte, so the C library may succeed where it failed.
#[cold]
fn fall_back(make: &dyn Fn(&dyn GlobalAlloc) -> *mut u8) -> *mut u8 {
    HAS_FALLEN_BACK.store(true, Relaxed);
    let block = make(&System);
    if !block.is_null() {
        return block;
    }
    checkpoint::set_memory_low(true);
    replace_reserve(null_mut());
    make(&System)
}

/// The C library, which is not told of a wide alignment. It would then clear a zeroed block itself,
/// on one thread, though fresh pages are clear already. So such a block lies inside a longer one,
/// whose address stands just before it.
struct Large;

impl Large {
    /// The layout of the longer block, if there is one.
    fn padded(layout: Layout) -> Option<Layout> {
        let is_wide = layout.align() > align_of::<u128>();
        let padded = Layout::from_size_align(layout.size() + layout.align(), align_of::<usize>());
        padded.ok().filter(|_| is_wide)
    }

    /// # Safety
    /// `make` is a method of `System`.
    unsafe fn allocate(layout: Layout, make: impl Fn(Layout) -> *mut u8) -> *mut u8 {
        let Some(padded) = Self::padded(layout) else { return make(layout) };
        let outer = make(padded);
        if outer.is_null() {
            return outer;
        }
        // SAFETY: `outer` is aligned for an address, so the next multiple of the alignment after
        // it leaves room for one, and lies within the padding.
        unsafe {
            let block = outer.add(layout.align() - outer.addr() % layout.align());
            block.cast::<*mut u8>().sub(1).write(outer);
            block
        }
    }
}

// SAFETY: each block lies inside one of `System`, which is freed with the layout that made it.
unsafe impl GlobalAlloc for Large {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { Self::allocate(layout, |layout| System.alloc(layout)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { Self::allocate(layout, |layout| System.alloc_zeroed(layout)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above. `allocate` wrote the address.
        unsafe {
            match Self::padded(layout) {
                Some(padded) => System.dealloc(block.cast::<*mut u8>().sub(1).read(), padded),
                None => System.dealloc(block, layout),
            }
        }
    }
}

#[inline(always)]
fn is_from_mimalloc(block: *mut u8, layout: Layout) -> bool {
    // SAFETY: it takes any address, and does not read through it.
    let is_in_its_heap = || unsafe { mi_any_heap_contains(block.cast()) };
    layout.size() <= LARGEST_SMALL && (!HAS_FALLEN_BACK.load(Relaxed) || is_in_its_heap())
}

// SAFETY: callers give the layout with which a block was made, so `is_from_mimalloc` is right, and
// every call goes to the allocator that owns the block, with the caller's own guarantees.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        allocate(layout.size(), |allocator| unsafe { allocator.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        allocate(layout.size(), |allocator| unsafe { allocator.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            if is_from_mimalloc(block, layout) {
                MiMalloc.dealloc(block, layout);
            } else if layout.size() > LARGEST_SMALL {
                Large.dealloc(block, layout);
            } else {
                System.dealloc(block, layout);
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. The caller promises that `size` is valid with the alignment, and a
        // new block does not overlap the old one.
        unsafe {
            if layout.size().min(size) > LARGEST_SMALL && Large::padded(layout).is_none() {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                block.copy_to_nonoverlapping(moved, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
