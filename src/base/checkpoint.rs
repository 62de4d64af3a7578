//! The points at which work may be stopped: by Ctrl-C, by a lack of memory, or by a test.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::error::{Error, raise};

/// How many of the reasons to stop hold, on any thread. While it is 0, a checkpoint is one load.
static ALARMS: AtomicUsize = AtomicUsize::new(0);
static IS_MEMORY_LOW: AtomicBool = AtomicBool::new(false);
/// The checkpoints up to one that a test wants interrupted, or 0.
static COUNTDOWN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Set on worker threads only.
    static STOP: OnceCell<Stop> = const { OnceCell::new() };
}

/// Tells the workers of one pool to stop.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Makes the current thread one of those workers.
    pub fn watch(&self) {
        STOP.with(|stop| _ = stop.set(self.clone()));
    }

    pub fn set(&self, value: bool) {
        count_alarm(self.0.swap(value, Relaxed), value);
    }
}

pub fn is_worker() -> bool {
    STOP.with(|stop| stop.get().is_some())
}

pub fn set_memory_low(value: bool) {
    count_alarm(IS_MEMORY_LOW.swap(value, Relaxed), value);
}

/// Interrupts the process at its `count`th checkpoint from now, or at none if `count` is 0.
/// Returns whether an earlier such interrupt was still to come.
pub fn interrupt_at(count: usize) -> bool {
    let was_pending = COUNTDOWN.swap(count, Relaxed) > 0;
    count_alarm(was_pending, count > 0);
    was_pending
}

fn count_alarm(before: bool, after: bool) {
    ALARMS.fetch_add(usize::from(after).wrapping_sub(before.into()), Relaxed);
}

/// Raises if the work is to stop. Every task starts with one; a task that can take more than about
/// 50 ms needs more.
#[inline]
pub fn checkpoint() {
    if ALARMS.load(Relaxed) != 0 {
        raise_if_alarmed();
    }
}

#[cold]
fn raise_if_alarmed() {
    if IS_MEMORY_LOW.load(Relaxed) {
        raise(Error::OutOfMemory("the memory has run out".to_owned()));
    }
    if COUNTDOWN.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)) == Ok(1) {
        count_alarm(true, false);
        raise(Error::Interrupted);
    }
    if STOP.with(|stop| stop.get().is_some_and(|stop| stop.0.load(Relaxed))) {
        raise(Error::Interrupted);
    }
}
