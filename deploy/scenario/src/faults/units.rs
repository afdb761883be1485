//! Spans of time, lengths and rates, as people write them.

use std::time::Duration;

use sepset_link::fault::{Length, LinkQuality};

use crate::Refusal;

/// Each unit of a rate, in bits.
const RATES: [(&str, f64); 12] = [
    ("bit", 1.0),
    ("kbit", 1e3),
    ("Kbit", 1e3),
    ("Mbit", 1e6),
    ("Gbit", 1e9),
    ("B", 8.0),
    ("kB", 8e3),
    ("KB", 8e3),
    ("MB", 8e6),
    ("GB", 8e9),
    ("KiB", 8.0 * 1024.0),
    ("MiB", 8.0 * 1024.0 * 1024.0),
];

/// Reads a span of time, such as `20ms` or `1.5s`.
pub fn duration(text: &str) -> Result<Duration, Refusal> {
    let is_too_long = |span: Duration| span > LinkQuality::LONGEST_DELAY;
    let too_long = || Refusal::new(format_args!("`{text}` is longer than the limit of a year"));
    // `humantime` panics on a sum of exactly 2^64 seconds, so each term is checked alone first.
    let terms =
        text.as_bytes().chunk_by(|a, b| !a.is_ascii_alphabetic() || b.is_ascii_alphabetic());
    if terms.flat_map(str::from_utf8).flat_map(humantime::parse_duration).any(is_too_long) {
        return Err(too_long());
    }
    match humantime::parse_duration(text) {
        Ok(span) if is_too_long(span) => Err(too_long()),
        Ok(span) => Ok(span),
        Err(_) => Err(Refusal::new(format_args!("`{text}` is not a span of time"))
            .hint("write it with a unit, as in 20ms or 2s")),
    }
}

/// Reads a number of steps, or a span of time.
pub fn length(text: &str) -> Result<Length, Refusal> {
    let length = match text.strip_suffix("steps").or_else(|| text.strip_suffix("step")) {
        Some(count) => count.trim().parse().ok().filter(|&steps| steps > 0).map(Length::Steps),
        None => duration(text).ok().map(Length::Time),
    };
    length.ok_or_else(|| {
        Refusal::new(format_args!("`{text}` is not a length"))
            .hint("write `5 steps`, or a time such as `2s`")
    })
}

/// Reads a rate, such as `80kbit` or `1.5 MB/s`, as bits a second.
pub fn rate(text: &str) -> Result<f64, Refusal> {
    let amount = text.strip_suffix("/s").unwrap_or(text);
    let number = amount.trim_end_matches(char::is_alphabetic);
    let bits = RATES.iter().find(|(unit, _)| *unit == &amount[number.len()..]);
    let rate = bits.zip(number.trim().parse::<f64>().ok()).map(|((_, bits), count)| bits * count);
    rate.filter(|&rate| rate.is_finite() && rate > 0.0).ok_or_else(|| {
        Refusal::new(format_args!("`{text}` is not a rate above 0"))
            .hint("write what a link carries in a second, in bit, kbit, Mbit, Gbit, B, kB or MB")
    })
}
