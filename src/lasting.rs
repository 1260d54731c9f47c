//! What a command does differently if it serves others for as long as it runs.

use std::time::Duration;

use hostward_sandbox::allocator;

const RELEASE_EVERY: Duration = Duration::from_secs(1);

/// From now on, a stderr that nobody reads stops nothing, and the memory of a burst is given back after it.
pub(crate) fn begin() {
    crate::terminal::backlog::start();
    allocator::keep_no_large_blocks();
    // Now, because freed memory can no longer be given back once a lasting buffer has been allocated in it.
    allocator::release_freed();
    tokio::spawn(async {
        loop {
            tokio::time::sleep(RELEASE_EVERY).await;
            hostward_load::offload::stop_idle_workers();
            allocator::release_freed();
        }
    });
}
