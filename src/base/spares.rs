//! Working memory that is too large to make for each task.

use std::sync::{Mutex, PoisonError};

/// It grows to one value for each task that runs at once.
pub struct Spares<T>(Mutex<Vec<T>>);

impl<T> Spares<T> {
    pub fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Lends `work` an idle value, or else a new one. If `work` raises, the value is dropped.
    pub fn with<R>(&self, make: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut value = spare.unwrap_or_else(make);
        let outcome = work(&mut value);
        idle().push(value);
        outcome
    }

    pub fn into_all(self) -> Vec<T> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
