//! The allocator of the extension module.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

/// Each canopy is a few small lists, made on one thread and freed on another, which makes threads
/// queue for the C library's locks. Large blocks stay with the C library, which grows them without
/// a copy and gives them back at once.
struct BySize;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

const LARGEST_SMALL: usize = 1 << 13;

fn allocator_for(size: usize) -> &'static dyn GlobalAlloc {
    if size <= LARGEST_SMALL { &MiMalloc } else { &System }
}

// SAFETY: a block's size picks its allocator, and callers give the size with which it was made, so
// every call goes to the allocator that owns the block, with the caller's own guarantees.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocator_for(layout.size()).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { allocator_for(layout.size()).alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { allocator_for(layout.size()).dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. The caller promises that `size` is valid with the alignment, and a
        // new block does not overlap the old one.
        unsafe {
            if (layout.size() <= LARGEST_SMALL) == (size <= LARGEST_SMALL) {
                return allocator_for(size).realloc(block, layout, size);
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
