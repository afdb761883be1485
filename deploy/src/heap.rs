//! Huge pages for a large simulation, which makes millions of small allocations and visits them in
//! no order.

use rustix::process::{Resource, getrlimit};

const HUGE_PAGE: usize = 2 << 20;

/// A huge page costs more than it saves until the heap has grown to this size.
const SMALL: usize = 8 << 20;

/// How far the heap is grown at once. Only what is used takes memory.
const MAPPED: usize = 256 << 20;

/// glibc's usual limit on blocks that have a mapping of their own.
const MOST_MAPPINGS: i32 = 65_536;

/// Grows the heap, and asks for huge pages for all but its start. A refusal changes nothing.
#[allow(unsafe_code)]
pub fn prefer_huge_pages() {
    // Under these limits even unused addresses count.
    if [Resource::As, Resource::Data].into_iter().any(|it| getrlimit(it).current.is_some()) {
        return;
    }
    // SAFETY: the advice is for pages within the block, which is freed once and never read.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * MAPPED as i32);
        libc::mallopt(libc::M_MMAP_MAX, 0);
        let block = libc::malloc(MAPPED);
        libc::mallopt(libc::M_MMAP_MAX, MOST_MAPPINGS);
        if !block.is_null() {
            let start = block.map_addr(|at| (at + SMALL).next_multiple_of(HUGE_PAGE));
            libc::madvise(start, MAPPED - SMALL - HUGE_PAGE, libc::MADV_HUGEPAGE);
            libc::free(block);
        }
    }
}
