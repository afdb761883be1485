//! The format of a stored file: a header that names the format and the run, and then records.
//!
//! A record is its length, its bytes, and a CRC-32 of the whole file so far. So whatever a power
//! cut leaves, the records before the damage are read and none after it. Format 1 had no checksums.

use std::io;

/// The version that is written.
const FORMAT: u32 = 2;

/// Frames the records of one file.
#[derive(Clone, Default)]
pub struct Encoder {
    checksum: crc32fast::Hasher,
}

impl Encoder {
    /// The start of a file of `run` with these records, and the encoder of any further ones.
    pub fn begin(run: &str, records: &[impl AsRef<[u8]>]) -> (Self, Vec<u8>) {
        let mut encoder = Self::default();
        let mut bytes = encoder.encode(format!("sepset {FORMAT} {run}").as_bytes());
        bytes.extend(records.iter().flat_map(|record| encoder.encode(record.as_ref())));
        (encoder, bytes)
    }

    /// The bytes to append for the next record.
    pub fn encode(&mut self, record: &[u8]) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(record).expect("bytes can be encoded");
        self.checksum.update(&bytes);
        bytes.extend(self.checksum.clone().finalize().to_le_bytes());
        bytes
    }
}

/// What can be read of a file.
#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    /// The records before any damage.
    pub records: Vec<Vec<u8>>,
    /// How many bytes follow them.
    pub damaged: usize,
}

/// Reads a file of any format so far. It fails if the file holds records of another run.
pub fn decode(bytes: &[u8], run: &str) -> io::Result<Contents> {
    let Some((format, owner)) = header(bytes) else {
        return Ok(Contents { records: vec![], damaged: bytes.len() });
    };
    let (mut rest, mut encoder, mut records) = (bytes, Encoder::default(), vec![]);
    while let Ok((record, after)) = postcard::take_from_bytes::<&[u8]>(rest) {
        let after = match format {
            // No record is empty, but a block of zeros reads as many that are.
            1 => (!record.is_empty()).then_some(after),
            _ => rest.strip_prefix(&encoder.encode(record)[..]),
        };
        let Some(after) = after else { break };
        records.push(record.to_vec());
        rest = after;
    }
    if format > FORMAT && !records.is_empty() {
        let cause = format!("it has format {format}, and this release reads up to {FORMAT}");
        return Err(io::Error::other(cause));
    }
    let records = records.split_off(records.len().min(1));
    if owner != run && !records.is_empty() {
        return Err(io::Error::other("it belongs to another run; give this one a new folder"));
    }
    Ok(Contents { records, damaged: rest.len() })
}

/// The format and the run that a file's first record names.
fn header(bytes: &[u8]) -> Option<(u32, &str)> {
    let (text, _) = postcard::take_from_bytes::<&str>(bytes).ok()?;
    let (format, run) = text.strip_prefix("sepset ")?.split_once(' ')?;
    Some((format.parse().ok()?, run))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_damaged_at_any_byte_gives_exactly_the_records_before_it() {
        let records = [&b"one"[..], &[0; 200], b"three"];
        let file = |count: usize| Encoder::begin("run", &records[..count]).1;
        let whole = file(3);
        for at in 0..whole.len() {
            let mut zeroed = whole.clone();
            zeroed[at..].fill(0);
            let mut garbled = whole.clone();
            garbled[at] ^= 0x04;
            let repeated = [&whole[..at], &whole[..]].concat();
            for damaged in [whole[..at].to_vec(), zeroed, garbled, repeated] {
                let intact = (1..=3).filter(|&count| damaged.starts_with(&file(count))).count();
                assert_eq!(decode(&damaged, "run").unwrap().records, records[..intact], "at {at}");
            }
        }
    }

    #[test]
    fn format_1_is_read_up_to_a_block_of_zeros() {
        let contents = decode(b"\x0csepset 1 run\x03one\x03two\0\0\0\x05three", "run").unwrap();
        assert_eq!(contents, Contents { records: vec![b"one".into(), b"two".into()], damaged: 9 });
    }

    #[test]
    fn a_later_format_and_another_runs_records_are_refused() {
        let later = Encoder::default().encode(b"sepset 3 run");
        assert!(decode(&later, "run").unwrap_err().to_string().contains("format 3"));
        let foreign = |records: &[&[u8]]| decode(&Encoder::begin("other", records).1, "run");
        assert!(foreign(&[b"entry"]).unwrap_err().to_string().contains("another run"));
        assert_eq!(foreign(&[]).unwrap(), Contents::default());
    }
}
