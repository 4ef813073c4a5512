//! Runs the stores' futures for threads that block.

use std::io;
use std::sync::{LazyLock, mpsc};

use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

/// One of its own, so that a caller may block on any thread, even that of its own runtime.
pub(crate) fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().thread_name("stores").enable_all().build().expect("threads can be started")
    });
    &RUNTIME
}

/// Work in the background. Dropping it cancels the work.
pub(crate) struct Task<T> {
    result: mpsc::Receiver<io::Result<T>>,
    handle: AbortHandle,
}

impl<T: Send + 'static> Task<T> {
    pub(crate) fn spawn(work: impl Future<Output = io::Result<T>> + Send + 'static) -> Task<T> {
        let (sender, result) = mpsc::sync_channel(1);
        Task { result, handle: runtime().spawn(async move { _ = sender.send(work.await) }).abort_handle() }
    }

    pub(crate) fn wait(self) -> io::Result<T> {
        self.result.recv().unwrap_or_else(|_| Err(io::Error::other("the store's client stopped unexpectedly")))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

pub(crate) fn wait<T: Send + 'static>(work: impl Future<Output = io::Result<T>> + Send + 'static) -> io::Result<T> {
    Task::spawn(work).wait()
}
