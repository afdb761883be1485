//! Matches: finding the greater of two shared numbers, for many pairs at once.
//!
//! The sign of a difference is the top bit of the sum of its two shares. A parallel-prefix adder
//! finds the carry into that bit, with a Beaver triple for each AND gate, as in GMW. One more
//! exchange multiplies the difference by its sign bit.

use std::iter::zip;

use bytes::Bytes;

use super::{Masks, Side, bit, numbers, to_bytes, words};

/// The adder's layers of gates: one for the carries that single bits generate, and then one for
/// each halving of 128 bits.
const LAYERS: usize = 8;

/// The words of gates in one layer. A match has 128 gates in the first, and two for each pair of
/// blocks of bits that a later one joins.
fn gates(count: usize, layer: usize) -> usize {
    if layer == 0 { 2 * count } else { 2 * (2 * count).div_ceil(1 << layer) }
}

fn all_gates(count: usize) -> usize {
    (0..LAYERS).map(|layer| gates(count, layer)).sum()
}

/// One side's shares of the correlated randomness for some matches.
///
/// Each side draws all its shares from its own stream. The dealer, who has both streams, sends the
/// owner a correction that makes them fit together.
pub struct Triples {
    /// For each gate, random bits with `c = a & b`.
    a: Vec<u64>,
    b: Vec<u64>,
    c: Vec<u64>,
    /// For each match, a random bit `r`, shared as a bit and as a number.
    r_bits: Vec<u64>,
    r: Vec<u128>,
    /// For each match, a random number `m`, and `r * m`.
    m: Vec<u128>,
    rm: Vec<u128>,
}

impl Triples {
    pub fn draw(masks: &mut Masks, count: usize) -> Self {
        let [a, b, c] = [(); 3].map(|()| masks.take(all_gates(count)));
        let r_bits = masks.take(count.div_ceil(64));
        let [r, m, rm] = [(); 3].map(|()| masks.take(count));
        Self { a, b, c, r_bits, r, m, rm }
    }

    pub fn correction_size(count: usize) -> usize {
        8 * all_gates(count) + 32 * count
    }

    /// The dealer's part: appends what the owner must add to its `c`, `r` and `rm`.
    pub fn write_correction(x: &Self, y: &Self, deal: &mut Vec<u8>) {
        let and = |i: usize| (x.a[i] ^ y.a[i]) & (x.b[i] ^ y.b[i]) ^ x.c[i] ^ y.c[i];
        deal.reserve(Self::correction_size(x.r.len()));
        deal.extend_from_slice(bytemuck::cast_slice(&Vec::from_iter((0..x.c.len()).map(and))));
        for i in 0..x.r.len() {
            let r = u128::from(bit(&x.r_bits, i) ^ bit(&y.r_bits, i));
            let rm = r.wrapping_mul(x.m[i].wrapping_add(y.m[i]));
            deal.extend(r.wrapping_sub(x.r[i]).wrapping_sub(y.r[i]).to_le_bytes());
            deal.extend(rm.wrapping_sub(x.rm[i]).wrapping_sub(y.rm[i]).to_le_bytes());
        }
    }

    /// The owner's part.
    pub fn correct(&mut self, correction: &[u8]) {
        let (of_gates, of_matches) = correction.split_at(8 * self.c.len());
        zip(&mut self.c, words(of_gates)).for_each(|(c, change)| *c ^= change);
        let shares = zip(&mut self.r, &mut self.rm).flat_map(|(r, rm)| [r, rm]);
        for (share, change) in zip(shares, numbers(of_matches)) {
            *share = share.wrapping_add(change);
        }
    }
}

/// One side of some matches. In each exchange both sides send a message of the same size.
pub struct Matches {
    side: Side,
    triples: Triples,
    /// Shares of each left number less its right one.
    differences: Vec<u128>,
    exchange: usize,
    /// The words of triples that earlier layers have used up.
    used: usize,
    /// For each block of bits, shares of whether it generates a carry and whether it passes one on.
    generates: Vec<u64>,
    propagates: Vec<u64>,
    /// This side's message in the open exchange.
    message: Bytes,
}

/// One side's shares of how some matches ended.
pub struct Results {
    /// A bit for each, which is set if the right number was greater. The left wins a tie.
    pub right_won: Vec<u64>,
    /// What to take from the left number to get the greater: the difference if it is negative.
    pub shortfalls: Vec<u128>,
}

impl Matches {
    pub const EXCHANGES: usize = LAYERS + 1;

    pub fn message_size(count: usize, exchange: usize) -> usize {
        match exchange {
            LAYERS => 8 * count.div_ceil(64) + 16 * count,
            layer => 16 * gates(count, layer),
        }
    }

    /// Each difference must be less than 2¹²⁷ in size.
    pub fn new(side: Side, triples: Triples, differences: Vec<u128>) -> Self {
        // Without its top bit, the carry into that bit is the carry out of all 128.
        let low_bits = differences.iter().map(|share| share << 1);
        let own: Vec<u64> = low_bits.flat_map(|bits| [bits as u64, (bits >> 64) as u64]).collect();
        let none = vec![0; own.len()];
        let (generates, propagates, message) = Default::default();
        let mut matches = Self {
            side,
            triples,
            differences,
            exchange: 0,
            used: 0,
            generates,
            propagates,
            message,
        };
        match side {
            Side::Owner => matches.open_gates(&[&own], &[&none]),
            Side::Partner => matches.open_gates(&[&none], &[&own]),
        }
        matches.propagates = own;
        matches
    }

    /// What this side sends in the open exchange.
    pub fn message(&self) -> Bytes {
        self.message.clone()
    }

    /// Takes the other side's message, which has the size of this side's, and opens the next
    /// exchange. After the last it returns the results.
    pub fn receive(&mut self, theirs: &[u8]) -> Option<Results> {
        if self.exchange == LAYERS {
            return Some(self.close_selection(theirs));
        }
        let mut outputs = self.close_gates(theirs);
        if self.exchange == 0 {
            self.generates = outputs;
        } else {
            self.propagates = outputs.split_off(self.generates.len());
            zip(&mut self.generates, outputs).for_each(|(high, from_low)| *high ^= from_low);
        }
        self.exchange += 1;
        if self.exchange == LAYERS {
            self.open_selection();
        } else {
            // Two blocks generate a carry if the high one does, or passes on that of the low one.
            let [low_generates, high_generates] = deinterleave(&self.generates);
            let [low, high] = deinterleave(&self.propagates);
            self.open_gates(&[&high, &high], &[&low_generates, &low]);
            self.generates = high_generates;
        }
        None
    }

    /// Begins `x & y` by opening `x ^ a` and `y ^ b`. Each input is given in parts.
    fn open_gates(&mut self, x: &[&[u64]], y: &[&[u64]]) {
        let mut masked = [x, y].concat().concat();
        let (x, y) = masked.split_at_mut(gates(self.differences.len(), self.exchange));
        zip(x, &self.triples.a[self.used..]).for_each(|(x, a)| *x ^= a);
        zip(y, &self.triples.b[self.used..]).for_each(|(y, b)| *y ^= b);
        self.message = to_bytes(&masked);
    }

    fn close_gates(&mut self, theirs: &[u8]) -> Vec<u64> {
        let opened = xor(&self.message, theirs);
        let (d, e) = opened.split_at(opened.len() / 2);
        let Triples { a, b, c, .. } = &self.triples;
        let [a, b, c] = [a, b, c].map(|shares| &shares[self.used..][..d.len()]);
        let public = if self.side == Side::Owner { u64::MAX } else { 0 };
        self.used += d.len();
        (0..d.len()).map(|i| c[i] ^ d[i] & b[i] ^ e[i] & a[i] ^ d[i] & e[i] & public).collect()
    }

    /// Begins `sign * difference` by opening `sign ^ r` and `difference - m`.
    fn open_selection(&mut self) {
        let mut signs = std::mem::take(&mut self.generates);
        for (i, share) in self.differences.iter().enumerate() {
            signs[i / 64] ^= ((share >> 127) as u64) << (i % 64);
        }
        let masked_signs = zip(&signs, &self.triples.r_bits).map(|(sign, r)| sign ^ r);
        let masked = zip(&self.differences, &self.triples.m).map(|(d, &m)| d.wrapping_sub(m));
        let mut message: Vec<u8> = masked_signs.flat_map(u64::to_le_bytes).collect();
        message.extend_from_slice(bytemuck::cast_slice(&Vec::from_iter(masked)));
        (self.message, self.generates) = (message.into(), signs);
    }

    fn close_selection(&mut self, theirs: &[u8]) -> Results {
        let right_won = std::mem::take(&mut self.generates);
        let [own, theirs] = [&self.message, theirs].map(|all| all.split_at(8 * right_won.len()));
        let sign_is_not_r = xor(own.0, theirs.0);
        let opened = zip(numbers(own.1), numbers(theirs.1)).map(|(x, y)| x.wrapping_add(y));
        let shortfall = |(i, opened): (usize, u128)| {
            let times_r = opened.wrapping_mul(self.triples.r[i]).wrapping_add(self.triples.rm[i]);
            let times_not_r = self.differences[i].wrapping_sub(times_r);
            if bit(&sign_is_not_r, i) == 1 { times_not_r } else { times_r }
        };
        Results { right_won, shortfalls: opened.enumerate().map(shortfall).collect() }
    }
}

fn xor(x: &[u8], y: &[u8]) -> Vec<u64> {
    zip(words(x), words(y)).map(|(x, y)| x ^ y).collect()
}

/// The bits at even places, and those at odd ones.
fn deinterleave(words: &[u64]) -> [Vec<u64>; 2] {
    let (pairs, last) = words.as_chunks::<2>();
    [0, 1].map(|odd| {
        let joined = pairs.iter().map(|[x, y]| even_bits(x >> odd) | even_bits(y >> odd) << 32);
        joined.chain(last.iter().map(|word| even_bits(word >> odd))).collect()
    })
}

#[inline(always)]
fn even_bits(word: u64) -> u64 {
    let mut x = word & 0x5555_5555_5555_5555;
    x = (x | x >> 1) & 0x3333_3333_3333_3333;
    x = (x | x >> 2) & 0x0f0f_0f0f_0f0f_0f0f;
    x = (x | x >> 4) & 0x00ff_00ff_00ff_00ff;
    x = (x | x >> 8) & 0x0000_ffff_0000_ffff;
    (x | x >> 16) & 0x0000_0000_ffff_ffff
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays matches on these differences, split so that the owner's shares are `shares`.
    fn play(differences: &[i128], shares: &[u128]) {
        let count = differences.len();
        let [mut x, y] = [1, 2].map(|key| Triples::draw(&mut Masks::new([key; 32]), count));
        let mut correction = vec![];
        Triples::write_correction(&x, &y, &mut correction);
        assert_eq!(correction.len(), Triples::correction_size(count));
        x.correct(&correction);
        let rest = zip(differences, shares).map(|(&d, &share)| (d as u128).wrapping_sub(share));
        let mut partner = Matches::new(Side::Partner, y, rest.collect());
        let mut owner = Matches::new(Side::Owner, x, shares.to_vec());
        let results = (0..Matches::EXCHANGES).find_map(|exchange| {
            let (there, back) = (owner.message(), partner.message());
            assert_eq!([there.len(), back.len()], [Matches::message_size(count, exchange); 2]);
            owner.receive(&back).zip(partner.receive(&there))
        });
        let (x, y) = results.expect("the last exchange ends them");
        for (i, &difference) in differences.iter().enumerate() {
            assert_eq!(bit(&x.right_won, i) ^ bit(&y.right_won, i), u64::from(difference < 0));
            assert_eq!(x.shortfalls[i].wrapping_add(y.shortfalls[i]) as i128, difference.min(0));
        }
    }

    #[test]
    fn a_match_is_right_for_a_carry_of_any_length() {
        let around = |bit: u32| [1 << bit, (1 << bit) - 1, -(1 << bit), 1 - (1_i128 << bit)];
        let differences: Vec<i128> = (0..127).flat_map(around).collect();
        for share in [0, 1, 1 << 126, 1 << 127, u128::MAX >> 1, u128::MAX] {
            play(&differences, &vec![share; differences.len()]);
        }
    }

    #[test]
    fn any_number_of_matches_can_be_played_together() {
        let mut random = Masks::new([3; 32]);
        for count in (1..=70).chain([127, 128, 129, 1000]) {
            play(&random.take(count), &random.take(count));
        }
    }
}
