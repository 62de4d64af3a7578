//! Errors, and the way out of a computation that cannot go on.

use std::panic::{self, AssertUnwindSafe};

#[cfg(panic = "abort")]
compile_error!("errors and interrupts unwind, so with panic=abort they would end the process");

#[derive(Debug)]
pub enum Error {
    /// Bad input. The text is for the user.
    Invalid(String),
    OutOfMemory(String),
    Interrupted,
    /// A search found more rows than its caller has room for.
    OverBudget,
    /// Raised by the caller's own distance function.
    Foreign(Box<dyn std::error::Error + Send + Sync>),
    /// A bug of ours.
    Internal(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::base::error::Error::Invalid(format!($($message)*)))
    };
}

/// Unwinds, across pool threads too, to the nearest [`catch`].
///
/// Any inner loop can be interrupted, so this spares every search and kernel a `Result`.
/// In return, long-lived state changes only after the work that may raise.
pub fn raise(error: Error) -> ! {
    panic::resume_unwind(Box::new(error))
}

/// Runs `work`. If it runs out of memory, the user is told `advice`.
pub fn with_advice<T>(advice: &str, work: impl FnOnce() -> T) -> T {
    catch(work).unwrap_or_else(|error| match error {
        Error::OutOfMemory(_) => raise(Error::OutOfMemory(advice.to_owned())),
        other => raise(other),
    })
}

/// Runs `work`, and turns a [`raise`] or a panic inside it into an error.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast() {
        Ok(error) => *error,
        Err(other) => {
            let text = other.downcast_ref::<String>().map(String::as_str);
            let text = text.or(other.downcast_ref::<&str>().copied());
            Error::Internal(text.unwrap_or("unknown cause").to_owned())
        }
    })
}
