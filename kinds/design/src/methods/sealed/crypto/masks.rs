//! One-time masks, from the system's randomness through AES-256.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sepset_api::Failure;

/// What a stream of masks is made from. The dealer knows it, and so do those to whom it is dealt.
pub type Key = [u8; 32];

/// Bytes from the system's randomness. The run's seed has no part in them.
pub fn random<const N: usize>() -> Result<[u8; N], Failure> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Failure::new(format_args!("the system gave no randomness: {error}")))?;
    Ok(bytes)
}

/// The bytes of the stream for each nonce.
const BLOCK: usize = 4096;

/// The cipher's stream for one key. It only goes forwards, so it gives no mask twice.
///
/// It is AES-256 in counter mode. *ring* offers that only within GCM, so the stream is the
/// encryption of zeros, with the tags thrown away.
pub struct Masks {
    cipher: LessSafeKey,
    blocks: u64,
    /// The end of the last block.
    unused: Vec<u8>,
}

impl Masks {
    pub fn new(key: Key) -> Self {
        let key = UnboundKey::new(&AES_256_GCM, &key).expect("it has the size of a key");
        Self { cipher: LessSafeKey::new(key), blocks: 0, unused: vec![] }
    }

    /// The next `count` masks. They do not depend on how earlier ones were divided between calls.
    pub fn take<T: bytemuck::Pod>(&mut self, count: usize) -> Vec<T> {
        let mut masks = vec![T::zeroed(); count];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut masks);
        let (first, rest) = bytes.split_at_mut(self.unused.len().min(bytes.len()));
        first.copy_from_slice(self.unused.drain(..first.len()).as_slice());
        let (blocks, last) = rest.as_chunks_mut();
        blocks.iter_mut().for_each(|zeros| self.encrypt(zeros));
        if !last.is_empty() {
            let mut block = [0; BLOCK];
            self.encrypt(&mut block);
            last.copy_from_slice(&block[..last.len()]);
            self.unused = block[last.len()..].into();
        }
        masks
    }

    fn encrypt(&mut self, block: &mut [u8; BLOCK]) {
        let mut nonce = [0; NONCE_LEN];
        nonce[..8].copy_from_slice(&self.blocks.to_le_bytes());
        self.blocks += 1;
        let nonce = Nonce::assume_unique_for_key(nonce);
        let tag = self.cipher.seal_in_place_separate_tag(nonce, Aad::empty(), block);
        let _ = tag.expect("a block is far within the cipher's limit");
    }

    /// The next key, for a stream of its own.
    pub fn key(&mut self) -> Key {
        self.take(1)[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_is_that_of_the_cipher() {
        // What AES-256-GCM makes of zeros, with a key and a nonce of zeros.
        let expected = [0xce, 0xa7, 0x40, 0x3d, 0x4d, 0x60, 0x6b, 0x6e];
        assert_eq!(Masks::new([0; 32]).take::<u8>(8), expected);
    }

    #[test]
    fn the_stream_never_repeats_however_it_is_divided() {
        let mut masks = Masks::new([1; 32]);
        let parts = [1, 0, 255, 256, 3, 700, 1].map(|count| masks.take::<u128>(count)).concat();
        assert_eq!(parts, Masks::new([1; 32]).take::<u128>(parts.len()));
        assert_eq!(std::collections::BTreeSet::from_iter(&parts).len(), parts.len());
    }
}
