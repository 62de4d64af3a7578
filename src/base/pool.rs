//! Threads. All parallel work goes through the functions here, which run serially outside [`run`].
//!
//! rayon's global pool hangs in a forked child, so it is never touched. Each calling thread keeps
//! a pool of its own, which also lets one call be interrupted while others go on.

use std::cell::Cell;
use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;

use rayon::prelude::*;

pub use super::checkpoint::checkpoint;
use super::checkpoint::{Stop, is_worker};
use super::error::{Error, Result, catch};
use super::memory::Watch;

const POLL_INTERVAL: Duration = Duration::from_millis(40);
/// Its stack of 2 MB, and its first allocations.
const BYTES_PER_THREAD: usize = 3 << 20;
/// Enough tasks that a slow one, or a thread that wakes late, leaves little imbalance.
const TASKS_PER_THREAD: usize = 8;

thread_local! {
    static IDLE_POOL: Cell<Option<Pool>> = const { Cell::new(None) };
}

struct Pool {
    process: u32,
    stop: Stop,
    workers: Option<rayon::ThreadPool>,
}

impl Pool {
    fn new(threads: usize) -> Result<Self> {
        let refusal =
            |why: String| Error::OutOfMemory(format!("cannot start {threads} threads: {why}"));
        // The C library ends the process if a new thread cannot allocate its thread-local data. So
        // the memory is first shown to be there, and no work takes it until every thread has started.
        let mut trial = Vec::<u8>::new();
        trial
            .try_reserve_exact(threads * BYTES_PER_THREAD)
            .map_err(|why| refusal(why.to_string()))?;
        drop(std::hint::black_box(trial));
        let stop = Stop::default();
        let shared = stop.clone();
        let workers = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|number| format!("canopies-{number}"))
            .start_handler(move |_| shared.watch())
            .build()
            .map_err(|why| refusal(why.to_string()))?;
        workers.broadcast(|_| ());
        Ok(Self { process: std::process::id(), stop, workers: Some(workers) })
    }

    fn workers(&self) -> Option<&rayon::ThreadPool> {
        if self.process == std::process::id() { self.workers.as_ref() } else { None }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A forked child has none of the threads, and their locks may be held for ever.
        if self.workers().is_none() {
            std::mem::forget(self.workers.take());
        }
    }
}

/// Runs `work` on `threads` threads, while the calling thread asks `poll` whether to go on.
/// After an error from `poll`, the work ends at its next [`checkpoint`]. What it returns is then
/// dropped, even if it finished, so an iterator keeps its next item in its own state.
pub fn run<T: Send>(
    threads: usize,
    work: impl FnOnce() -> T + Send,
    mut poll: impl FnMut() -> Result<()>,
) -> Result<T> {
    let fits = |pool: &Pool| pool.workers().is_some_and(|w| w.current_num_threads() == threads);
    let pool = IDLE_POOL.take().filter(fits).map_or_else(|| Pool::new(threads), Ok)?;
    let mut watch = Watch::default();
    let (sender, receiver) = mpsc::sync_channel(1);
    let outcome = pool.workers().expect("made in this process").in_place_scope(|scope| {
        scope.spawn(move |_| _ = sender.send(catch(work)));
        loop {
            if let Ok(outcome) = receiver.recv_timeout(POLL_INTERVAL) {
                return outcome;
            }
            poll().and_then(|()| watch.check()).inspect_err(|_| pool.stop.set(true))?;
        }
    });
    pool.stop.set(false);
    IDLE_POOL.set(Some(pool));
    outcome
}

/// How many threads the current work may use.
pub fn threads() -> usize {
    if is_worker() { rayon::current_num_threads() } else { 1 }
}

/// Maps `items` in parallel, one task each, and keeps their order.
pub fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    task: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let items: Vec<I> = items.into_iter().collect();
    let checked = |item| {
        checkpoint();
        task(item)
    };
    if threads() == 1 || items.len() < 2 {
        return items.into_iter().map(checked).collect();
    }
    let grain = items.len().div_ceil(4 * TASKS_PER_THREAD * threads());
    items.into_par_iter().with_max_len(grain).map(checked).collect()
}

pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    checkpoint();
    if threads() == 1 { (first(), second()) } else { rayon::join(first, second) }
}

pub fn sort<T: Ord + Send>(items: &mut [T]) {
    if items.len() <= 1 << 16 {
        return items.sort_unstable();
    }
    let (lower, _, upper) = items.select_nth_unstable(items.len() / 2);
    join(|| sort(lower), || sort(upper));
}

/// A task size, between `least` and `most`, that spreads `len` items well over the threads.
pub fn task_size(len: usize, least: usize, most: usize) -> usize {
    let tasks = if threads() == 1 { 1 } else { threads() * TASKS_PER_THREAD };
    len.div_ceil(tasks).min(most).max(least).max(1)
}

/// Cuts `whole` into ranges of `size`; the last may be shorter.
pub fn ranges(whole: Range<usize>, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let end = whole.end;
    whole.step_by(size).map(move |start| start..end.min(start + size))
}
