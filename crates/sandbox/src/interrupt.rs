//! Stopping a statement from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// How often anything that waits looks for an interrupt.
pub(crate) const POLL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct Interrupt {
    cancelled: AtomicBool,
    stopped: AtomicBool,
}

impl Interrupt {
    /// Fails the running statement.
    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Forgets a cancel request that came while nothing was running.
    pub(crate) fn clear(&self) {
        self.cancelled.store(false, Ordering::Relaxed);
    }

    /// Ends the session.
    pub(crate) fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    /// Reports a cancel request only once, so that the clean-up after it can run.
    pub(crate) fn check(&self) -> Result<()> {
        if self.stopped.load(Ordering::Relaxed) {
            Err(Error::Disconnected)
        } else if self.cancelled.swap(false, Ordering::Relaxed) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    pub(crate) fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(POLL));
        }
        Ok(())
    }
}
