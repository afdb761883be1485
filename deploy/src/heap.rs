//! Sets up the heap of a command that holds a whole scenario. Agents keep the small default.

/// Has the first megabytes of the heap made of huge pages. Touching small ones for the first time
/// is a quarter of a run that lasts some milliseconds.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn prepare() {
    use sepset_model::pages::{HUGE, prefer_huge};

    // The most that glibc raises these to by itself. A smaller block comes from the heap, and stays.
    const FROM_HEAP: i32 = 32 << 20;
    // SAFETY: both parameters are plain sizes, and any value is sound.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, FROM_HEAP);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * FROM_HEAP);
    }
    let mut ahead = Vec::<u8>::with_capacity(FROM_HEAP as usize - HUGE);
    prefer_huge(ahead.spare_capacity_mut());
    // What lies before the first huge page is kept, untouched, so that the next block begins there.
    ahead.shrink_to(ahead.as_ptr().align_offset(HUGE));
    std::mem::forget(std::hint::black_box(ahead));
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare() {}
