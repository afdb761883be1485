//! Changes to an input's bytes, tokens and lines. They know of no format.

use std::ops::Range;

use sepset_model::Stream;

/// The marks of the text formats, and characters that are wide, invisible or not in NFC.
const MARKS: &str = "<>/=\"'&;:|()[]{},.-+*#!?%\\_~e019 \n\r\t\0é€😀\u{301}\u{a0}\u{2028}\u{feff}";

/// Numbers at the ends of the usual types and limits, and words that stand in for numbers.
const NUMBERS: &str = "0 1 -1 2 -0 0.5 64 255 256 1000 65535 65536 100000 4000000 2147483647 \
    -2147483648 4294967295 4294967296 9007199254740993 9223372036854775807 -9223372036854775808 \
    18446744073709551615 170141183460469231731687303715884105727 \
    -170141183460469231731687303715884105728 1e308 -1e308 1e999 5e-324 1e-9 0.99999999999999999 \
    inf -inf .inf nan .nan null true '' [] {} 0..40000 0x7f 1_0";

/// The same as varints, and as floats.
const BINARY: [&[u8]; 9] = [
    b"\x00",
    b"\x01",
    b"\x7f",
    b"\xff\xff\x03",
    b"\xff\xff\xff\xff\x07",
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    &f64::NAN.to_le_bytes(),
    &f64::INFINITY.to_le_bytes(),
];

const BRACKETS: [[&str; 2]; 6] =
    [["[", "]"], ["(", ")"], ["{a: ", "}"], ["<a>", "</a>"], ["- ", ""], ["neg(", ")"]];

/// The most bytes that one repetition adds.
const MOST_REPEATED: usize = 64 << 10;

/// A sample with a few changes, some of which bring in parts of the `others`.
pub fn mutate(sample: &[u8], others: &[&[u8]], random: &mut Stream) -> Vec<u8> {
    let mut input = sample.to_vec();
    for _ in 0..pick(&[1, 1, 1, 2, 2, 3, 6], random) {
        let other = if random.chance(0.5) { sample } else { pick(others, random) };
        let (old, new) = change(&input, other, random);
        input.splice(old, new);
    }
    input
}

/// A part of the input, and what to put in its place.
fn change(input: &[u8], other: &[u8], random: &mut Stream) -> (Range<usize>, Vec<u8>) {
    let part = pick(&[bytes, token, token, tokens, line], random);
    let (old, theirs) = (part(input, random), &other[part(other, random)]);
    let (own, before) = (&input[old.clone()], old.start..old.start);
    match random.below(20) {
        0 => (old, vec![]),
        1 => (old, own.iter().map(|byte| byte ^ 1 << random.below(8)).collect()),
        2 | 3 => {
            let mark = pick(&Vec::from_iter(MARKS.chars()), random).to_string();
            (if random.chance(0.5) { old } else { before }, mark.into())
        }
        4..=6 => (old, theirs.into()),
        7 => (before, theirs.into()),
        8..=10 => {
            let number = pick(&Vec::from_iter(NUMBERS.split(' ')), random);
            (next_number(input, old.start).unwrap_or(old), number.into())
        }
        11 | 12 => (old.start..input.len().min(old.start + 1), pick(&BINARY, random).into()),
        13 => (before, own.repeat(times(own.len(), random))),
        14 => {
            let [open, close] = pick(&BRACKETS, random).map(str::as_bytes);
            let depth = times(open.len() + close.len(), random);
            (old, [&open.repeat(depth), own, &close.repeat(depth)].concat())
        }
        // Most other changes break the syntax, and so never reach what checks the meaning.
        15..=18 => (word(input, random), other[word(other, random)].into()),
        _ if random.chance(0.5) => (old.start..input.len(), vec![]),
        _ => (old.start..input.len(), other[random.below(other.len())..].into()),
    }
}

fn pick<T: Copy>(choices: &[T], random: &mut Stream) -> T {
    choices[random.below(choices.len())]
}

/// How often to repeat something: mostly a little, or about as much as the limits on depth allow.
fn times(size: usize, random: &mut Stream) -> usize {
    let times = pick(&[1, 1, 1, 1, 2, 2, 3, 10, 55, 65, 95, 195, 205, usize::MAX], random);
    times.min(MOST_REPEATED / size.max(1))
}

fn bytes(input: &[u8], random: &mut Stream) -> Range<usize> {
    let start = random.below(input.len());
    start..input.len().min(start + pick(&[1, 1, 2, 4], random))
}

/// A word, a number, or any other one byte.
fn token(input: &[u8], random: &mut Stream) -> Range<usize> {
    let at = random.below(input.len());
    match input.get(at) {
        Some(&byte) if !is_in_word(byte) => at..at + 1,
        _ => run_around(input, at, is_in_word),
    }
}

fn word(input: &[u8], random: &mut Stream) -> Range<usize> {
    let from = random.below(input.len());
    let gap = input[from..].iter().take_while(|&&byte| !is_in_word(byte)).count();
    run_around(input, from + gap, is_in_word)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

/// Neighbouring tokens, such as an item with its comma.
fn tokens(input: &[u8], random: &mut Stream) -> Range<usize> {
    let first = token(input, random);
    let near = &input[first.end..input.len().min(first.end + 24)];
    first.start..first.end + token(near, random).end
}

fn line(input: &[u8], random: &mut Stream) -> Range<usize> {
    let line = run_around(input, random.below(input.len()), |byte| byte != b'\n');
    line.start..input.len().min(line.end + 1)
}

fn next_number(input: &[u8], from: usize) -> Option<Range<usize>> {
    let at = from + input[from..].iter().position(u8::is_ascii_digit)?;
    Some(run_around(input, at, |byte| byte.is_ascii_digit() || byte == b'.'))
}

fn run_around(input: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let before = input[..at].iter().rev().take_while(|&&byte| belongs(byte)).count();
    at - before..at + input[at..].iter().take_while(|&&byte| belongs(byte)).count()
}
