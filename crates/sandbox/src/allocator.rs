//! Giving freed memory back to the system. It is in this crate because it calls C.

#![expect(unsafe_code, reason = "neither allocator has a safe binding for this")]

use libmimalloc_sys as _;

// SAFETY: this is its signature in mimalloc.h, and any thread may call it at any time.
unsafe extern "C" {
    safe fn mi_collect(force: bool);
}

/// Gives back what has been freed. By itself mimalloc does so only during a later allocation, which an idle process
/// never makes.
pub fn release_freed() {
    mi_collect(true);
}

/// Makes the C library's allocator, which SQLite uses, give back each large block when it is freed. By itself glibc
/// raises the size that counts as large, up to 32 MiB, and then keeps twice that for each thread.
pub fn keep_no_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes two integers, and sets a parameter under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}
