//! Oblivious transfer of one bit out of many, from dealt randomness.
//!
//! The partner must open its share of one match's winner without learning which match. It has a
//! random pad, and the owner a random offset `r` and the pad's bit at `r`. The owner sends
//! `index ^ r`. The partner sends all its bits, each masked by the pad's at its own index XOR that
//! query. Only the mask of the wanted bit is the one that the owner knows.

use bytes::Bytes;

use super::{Masks, bit, to_bytes, words};

/// The size of a query.
pub const QUERY: usize = 8;

/// The pad for a transfer out of `length` words. Its length is a power of two, for XOR to stay in it.
fn pad(partner: &mut Masks, length: usize) -> Vec<u64> {
    partner.take(length.next_power_of_two())
}

fn offset(owner: &mut Masks) -> u64 {
    owner.take(1)[0]
}

/// The dealer's part: the one bit of the pad that the owner may know.
pub fn deal(owner: &mut Masks, partner: &mut Masks, length: usize) -> u8 {
    let pad = pad(partner, length);
    bit(&pad, (offset(owner) % (64 * pad.len() as u64)) as usize) as u8
}

/// The owner's query for the bit at `index`.
pub fn query(owner: &mut Masks, index: usize) -> Bytes {
    to_bytes(&[index as u64 ^ offset(owner)])
}

/// The partner's reply, which has the size of its `bits`.
pub fn reply(partner: &mut Masks, bits: &[u64], query: &[u8]) -> Bytes {
    let pad = pad(partner, bits.len());
    let query = (words(query).sum::<u64>() % (64 * pad.len() as u64)) as usize;
    let mask =
        |word: usize| (0..64).fold(0, |all, i| all | bit(&pad, (64 * word + i) ^ query) << i);
    to_bytes(&Vec::from_iter(bits.iter().enumerate().map(|(word, bits)| bits ^ mask(word))))
}

/// The bit that the owner asked for.
pub fn open(reply: &[u8], index: usize, dealt: u8) -> u64 {
    u64::from((reply[index / 8] >> (index % 8) ^ dealt) & 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_owner_knows_opens_no_other_bit() {
        const WANTED: usize = 77;
        let (mut source, bits) = (Masks::new([4; 32]), [0, u64::MAX, 0x5555]);
        let mut right_guesses = [0; 192];
        for _ in 0..400 {
            let keys = [source.key(), source.key()];
            let ([mut owner, mut partner], [mut x, mut y]) =
                (keys.map(Masks::new), keys.map(Masks::new));
            let dealt = deal(&mut x, &mut y, bits.len());
            let reply = reply(&mut partner, &bits, &query(&mut owner, WANTED));
            for (index, right) in right_guesses.iter_mut().enumerate() {
                *right += usize::from(open(&reply, index, dealt) == bit(&bits, index));
            }
        }
        assert_eq!(std::mem::replace(&mut right_guesses[WANTED], 200), 400);
        assert!(right_guesses.iter().all(|right| (150..250).contains(right)), "{right_guesses:?}");
    }

    #[test]
    fn the_owner_gets_the_bit_that_it_asks_for() {
        let streams = || [1, 2].map(|key| Masks::new([key; 32]));
        let ([mut owner, mut partner], [mut x, mut y]) = (streams(), streams());
        for length in [1, 2, 3, 5] {
            let bits = Masks::new([3; 32]).take(length);
            for index in 0..64 * length {
                let dealt = deal(&mut x, &mut y, length);
                let reply = reply(&mut partner, &bits, &query(&mut owner, index));
                assert_eq!(open(&reply, index, dealt), bit(&bits, index));
            }
        }
    }
}
