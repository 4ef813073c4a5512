//! Keeps track of what unfinished uploads have put into the stores, so that an exit can take it out again.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};

use super::wait;

/// The store may be the very reason for the failure, and the user is waiting.
const PATIENCE: Duration = Duration::from_secs(10);

/// Shared, since an exit must wait for a removal that another thread began.
type Removal = Shared<BoxFuture<'static, ()>>;

struct Registry {
    removals: BTreeMap<u64, Removal>,
    next_id: u64,
    is_closed: bool,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry { removals: BTreeMap::new(), next_id: 0, is_closed: false });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Parts or a temporary file. Dropping it removes them.
pub(crate) struct Leftover(u64);

impl Leftover {
    pub(crate) fn new(removal: impl Future<Output = ()> + Send + 'static) -> io::Result<Leftover> {
        let mut registry = registry();
        if registry.is_closed {
            return Err(io::Error::other("the program is exiting"));
        }
        let id = registry.next_id;
        registry.next_id += 1;
        registry.removals.insert(id, removal.boxed().shared());
        Ok(Leftover(id))
    }

    /// There is nothing to remove any more.
    pub(crate) fn published(self) {
        registry().removals.remove(&self.0);
    }
}

impl Drop for Leftover {
    fn drop(&mut self) {
        let removal = registry().removals.get(&self.0).cloned();
        run(removal.into_iter().collect());
        registry().removals.remove(&self.0);
    }
}

pub(crate) fn remove_all_leftovers() {
    let mut registry = registry();
    registry.is_closed = true;
    let removals = registry.removals.values().cloned().collect();
    drop(registry);
    run(removals);
}

fn run(removals: Vec<Removal>) {
    if !removals.is_empty() {
        // What cannot be removed stays invisible, and the failure that led here is the one to report.
        let _ = wait(async { Ok(tokio::time::timeout(PATIENCE, join_all(removals)).await?) });
    }
}
