//! An allocator that fails, and so ends the process, when one case holds too much.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// A parser only estimates what it takes, so this is well above the limit that it is given.
const MOST_BYTES: isize = 8 * super::MEMORY as isize;

thread_local! {
    /// How much more this thread may take, while it runs a case.
    static LEFT: Cell<Option<isize>> = const { Cell::new(None) };
}

/// Runs one case within the limit.
pub fn limited<T>(case: impl FnOnce() -> T) -> T {
    LEFT.set(Some(MOST_BYTES));
    let result = case();
    LEFT.set(None);
    result
}

/// Counts bytes as taken, and says whether there was room. The limit ends with the first failure,
/// as reporting that takes memory too.
fn take(bytes: isize) -> bool {
    let Some(left) = LEFT.get() else { return true };
    LEFT.set(Some(left - bytes).filter(|&left| left >= 0));
    bytes <= left
}

struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

// SAFETY: each call is passed on to the system's allocator as it is, or fails with a null pointer.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match take(layout.size() as isize) {
            true => unsafe { System.alloc(layout) },
            false => std::ptr::null_mut(),
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match take(size as isize - layout.size() as isize) {
            true => unsafe { System.realloc(block, layout, size) },
            false => std::ptr::null_mut(),
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        take(-(layout.size() as isize));
        unsafe { System.dealloc(block, layout) }
    }
}
