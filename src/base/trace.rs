//! A record of the paths that calls take: searches, SIMD levels and retries.
//!
//! No path changes a result, so without this a test could not tell that the one it asked for ran.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

static IS_ON: AtomicBool = AtomicBool::new(false);
static EVENTS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());

/// Starts to record the events of the whole process.
pub fn start() {
    events().clear();
    IS_ON.store(true, Relaxed);
}

/// Ends the record, and returns each event that came up.
pub fn stop() -> BTreeSet<&'static str> {
    IS_ON.store(false, Relaxed);
    std::mem::take(&mut events())
}

#[inline(always)]
pub fn record(event: impl FnOnce() -> &'static str) {
    if IS_ON.load(Relaxed) {
        insert(event());
    }
}

#[cold]
fn insert(event: &'static str) {
    events().insert(event);
}

fn events() -> MutexGuard<'static, BTreeSet<&'static str>> {
    EVENTS.lock().unwrap_or_else(PoisonError::into_inner)
}
