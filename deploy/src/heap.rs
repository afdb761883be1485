//! Huge pages for a large simulation, which makes millions of small allocations and visits them in
//! no order. They save it about a quarter of its time.

/// A huge page costs more than it saves until the heap has grown to this size.
const SMALL: usize = 8 << 20;

/// How much of the heap is mapped at once. Only what is used takes memory.
const MAPPED: usize = 256 << 20;

/// Asks for huge pages for all but the start of the heap. Any step that fails changes nothing.
#[allow(unsafe_code)]
pub fn prefer_huge_pages() {
    // SAFETY: the calls only tune the allocator and give advice on pages that it has mapped.
    unsafe {
        let before = libc::sbrk(0);
        libc::mallopt(libc::M_TOP_PAD, MAPPED as _);
        // These are too small to get a mapping of their own, so the heap has to grow for them.
        drop(std::hint::black_box([(); 4].map(|()| Vec::<u8>::with_capacity(100 << 10))));
        let (start, end) =
            ((before.addr() + SMALL).next_multiple_of(2 << 20), libc::sbrk(0).addr());
        if start < end {
            libc::madvise(before.with_addr(start), end - start, libc::MADV_HUGEPAGE);
        }
    }
}
