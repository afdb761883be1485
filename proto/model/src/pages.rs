//! Huge pages for large tables. Filling fresh small pages takes longer than the arithmetic.

/// The bytes of a huge page.
pub const HUGE: usize = 2 << 20;

/// Asks for huge pages wherever a whole one fits in `memory`, which is yet to be touched.
#[inline]
#[allow(unsafe_code)]
pub fn prefer_huge<T>(memory: &mut [T]) {
    let (start, bytes) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let skipped = start.align_offset(HUGE);
    let whole = bytes.saturating_sub(skipped) / HUGE * HUGE;
    if whole > 0 {
        // SAFETY: the range lies within `memory`, and this advice leaves its contents as they are.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE)
        };
    }
}
