//! Sets up the heap of a command that holds a whole scenario. Agents keep the small default.

/// Has the heap begin with huge pages. Touching small ones for the first time is a quarter of a
/// run that lasts some milliseconds.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn prepare() {
    use rustix::process::{Resource, getrlimit};
    use sepset_model::pages::{HUGE, prefer_huge};

    // It is only address space until it is used, but a limit would count it all.
    const BYTES: usize = 256 << 20;
    if [Resource::As, Resource::Data].into_iter().any(|limit| getrlimit(limit).current.is_some()) {
        return;
    }
    // SAFETY: each of these parameters takes any count.
    let set = |parameter, count: usize| unsafe { libc::mallopt(parameter, count as i32) };

    // To advise the heap, take it as one block and give it back, with glibc told to keep it.
    let mut ahead = Vec::<u8>::new();
    set(libc::M_TRIM_THRESHOLD, 2 * BYTES);
    set(libc::M_MMAP_MAX, 0);
    let _ = ahead.try_reserve_exact(BYTES);
    set(libc::M_MMAP_MAX, 1 << 16);
    // Setting anything stops glibc from raising this by itself, to as much.
    set(libc::M_MMAP_THRESHOLD, 32 << 20);
    prefer_huge(ahead.spare_capacity_mut());
    // What lies before the first huge page is kept, untouched, so that the next block begins there.
    ahead.shrink_to(ahead.as_ptr().align_offset(HUGE));
    std::mem::forget(std::hint::black_box(ahead));
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare() {}
