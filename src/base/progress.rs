//! How far a long call has come.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use super::error::{Result, raise};

type Show<'a> = dyn Fn(usize) -> Result<()> + Sync + 'a;

/// Any thread may advance it, but only the thread that made it shows it.
pub struct Progress<'a> {
    done: AtomicUsize,
    display: Option<(ThreadId, &'a Show<'a>)>,
}

impl<'a> Progress<'a> {
    pub fn new(show: &'a Show<'a>) -> Self {
        Self { done: AtomicUsize::new(0), display: Some((thread::current().id(), show)) }
    }

    pub fn hidden() -> Self {
        Self { done: AtomicUsize::new(0), display: None }
    }

    /// Raises if showing it fails.
    pub fn advance(&self, rows: usize) {
        self.done.fetch_add(rows, Relaxed);
        self.show().unwrap_or_else(|error| raise(error));
    }

    pub fn show(&self) -> Result<()> {
        match self.display {
            Some((owner, show)) if owner == thread::current().id() => show(self.done.load(Relaxed)),
            _ => Ok(()),
        }
    }
}
