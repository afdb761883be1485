//! Which messages hold which value, as sets of bits, so that a tally need not visit each message.

use multiversion::multiversion;
use sepset_model::Message;

/// The values that an index has a set for.
const MOST_VALUES: usize = 64;

/// An index of messages that each hold one small value.
#[derive(Clone, Debug)]
pub struct ValueIndex {
    /// For each 64 slots and each value, a bit for each slot that holds it.
    words: Vec<[u64; MOST_VALUES]>,
    /// One more than the highest value seen.
    values: usize,
    /// Whether some message was of another sort, so that all have to be read.
    unusable: bool,
}

impl ValueIndex {
    /// An empty index of this many slots.
    pub fn new(slots: usize) -> Self {
        Self { words: vec![[0; MOST_VALUES]; slots.div_ceil(64)], values: 0, unusable: false }
    }

    /// Forgets every message.
    #[inline]
    pub fn clear(&mut self) {
        self.words.iter_mut().for_each(|sets| sets[..self.values].fill(0));
        (self.values, self.unusable) = (0, false);
    }

    /// Adds the message in a slot that has none in the index.
    #[inline(always)]
    pub fn insert(&mut self, slot: usize, message: &Message) {
        let Some(value) = sole_value(message).filter(|&value| value < MOST_VALUES) else {
            self.unusable = true;
            return;
        };
        self.values = self.values.max(value + 1);
        self.words[slot / 64][value] |= 1 << (slot % 64);
    }

    /// Counts each value in the `heard` slots, unless the messages have to be read for that.
    #[inline]
    pub(crate) fn count(&self, heard: &[u64], counts: &mut [u32]) -> bool {
        let usable =
            !self.unusable && self.values <= counts.len() && heard.len() == self.words.len();
        if usable {
            counts.fill(0);
            add_overlaps(&self.words, heard, &mut counts[..self.values]);
        }
        usable
    }
}

#[multiversion(targets("x86_64+popcnt"))]
fn add_overlaps(words: &[[u64; MOST_VALUES]], heard: &[u64], counts: &mut [u32]) {
    for (sets, heard) in words.iter().zip(heard) {
        for (count, set) in counts.iter_mut().zip(sets) {
            *count += (set & heard).count_ones();
        }
    }
}

/// The value of a message that holds just one, unless it is negative.
#[inline(always)]
pub(crate) fn sole_value(message: &Message) -> Option<usize> {
    match *message.values()?.values {
        [value] => value.try_into().ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use sepset_model::{Stream, Var};

    use super::*;
    use crate::Heard;

    fn says(values: &[i32]) -> Option<Message> {
        Some(Message::Values((0..).map(Var).zip(values.iter().copied()).collect()))
    }

    /// The tally of the even slots, which must be the same with an index and without.
    fn tally(slots: &[Option<Message>], values: usize) -> Option<Vec<u32>> {
        let awaited: Vec<_> = (0..slots.len() as u32).step_by(2).map(|slot| (slot, slot)).collect();
        let even = vec![u64::MAX / 3; slots.len().div_ceil(64)];
        let mut index = ValueIndex::new(slots.len());
        for (slot, message) in slots.iter().enumerate() {
            message.iter().for_each(|message| index.insert(slot, message));
        }
        let plain = Heard::new(&awaited, slots);
        let [slow, quick] = [plain, plain.with_index(&index, &even)].map(|heard| {
            let mut counts = vec![9; values];
            heard.tally(&mut counts).ok().map(|()| counts)
        });
        assert_eq!(slow, quick);
        quick
    }

    #[test]
    fn counts_the_messages_heard_and_no_others() {
        let mut draws = Stream::new(0);
        for values in 1..=70 {
            let mut draw = |_| Some(draws.below(values) as i32).filter(|_| draws.chance(0.8));
            let sent: Vec<_> = (0..values * values % 300).map(&mut draw).collect();
            let slots: Vec<_> = sent.iter().map(|&value| says(&[value?])).collect();
            let times =
                |value| sent.iter().step_by(2).filter(|&&x| x == Some(value)).count() as u32;
            assert_eq!(tally(&slots, values), Some((0..values as i32).map(times).collect()));
        }
    }

    #[test]
    fn refuses_a_message_that_is_not_one_of_the_values_if_it_was_heard() {
        let tables = Some(Message::Tables(vec![]));
        for odd in [says(&[]), says(&[1, 1]), says(&[-1]), says(&[3]), tables] {
            assert_eq!(tally(&[odd.clone(), says(&[1])], 3), None);
            assert_eq!(tally(&[says(&[1]), odd], 3), Some(vec![0, 1, 0]));
        }
    }
}
