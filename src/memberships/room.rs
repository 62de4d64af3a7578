//! Growing a result without running out of memory, which would kill the process.

use sysinfo::System;

use crate::error::{Error, raise};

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
