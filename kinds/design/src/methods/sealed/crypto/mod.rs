//! All the cryptography of sealed tables: two-party computation with a dealer.
//!
//! A number is shared by addition modulo 2¹²⁸, and a bit by exclusive or. Both parties are assumed
//! to follow the protocol. Nothing here branches on a share, or knows of tables and links.

mod masks;
mod matches;
pub mod transfer;

use bytes::Bytes;
pub use masks::{Key, Masks, random};
pub use matches::{Matches, Triples};

/// One of the two holders of a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The agent whose variables are being maximised out. It alone adds public constants.
    Owner,
    /// The neighbour that holds the other share.
    Partner,
}

// Numbers travel as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// Numbers as they travel.
pub fn to_bytes<T: bytemuck::Pod>(numbers: &[T]) -> Bytes {
    Bytes::copy_from_slice(bytemuck::cast_slice(numbers))
}

/// The shares of numbers in some bytes.
pub fn numbers(bytes: &[u8]) -> impl Iterator<Item = u128> {
    bytes.as_chunks().0.iter().copied().map(u128::from_le_bytes)
}

/// The bits in some bytes, 64 to a word.
fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

/// One bit of a string of words.
pub fn bit(words: &[u64], index: usize) -> u64 {
    words[index / 64] >> (index % 64) & 1
}
