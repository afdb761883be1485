//! Version 1 of the trace format, in which a wave was one byte and totals had fewer counts.

use std::path::Path;
use std::{fs, io};

use postcard::take_from_bytes;
use sepset_link::protocol::Stamp;

use super::{Header, READ_SIZE, Reader, State, Writer, at};
use crate::{LinkCounts, StoredEvent, StoredEventKind, StoredPayload};

pub const MAGIC: &[u8] = b"sepset trace 1\n";

/// The numbers that postcard gives to `StoredEventKind::Message` and `StoredPayload::Envelope`.
const MESSAGE: u32 = 2;
const ENVELOPE: u32 = 0;
const TOTALS: u32 = 11;

/// Decodes the event at the start of `bytes`. Only envelopes and totals differ from today's.
pub fn take_event(bytes: &[u8]) -> postcard::Result<(StoredEvent, &[u8])> {
    let ((clock, time, step, variant), rest) = take_from_bytes::<(_, _, _, u32)>(bytes)?;
    if variant == TOTALS {
        let ((span, links), rest) = take_from_bytes::<(_, Vec<(_, [u64; 6])>)>(rest)?;
        let counts =
            |(peer, [sent, bytes, resent, dropped, received, discarded]): (_, [u64; 6])| {
                (
                    peer,
                    LinkCounts {
                        sent,
                        bytes,
                        resent,
                        dropped,
                        received,
                        discarded,
                        late: 0,
                        duplicate: 0,
                    },
                )
            };
        let kind = StoredEventKind::Totals(span, links.into_iter().map(counts).collect());
        return Ok((StoredEvent { clock, time, step, kind }, rest));
    }
    if variant != MESSAGE {
        return take_from_bytes(bytes);
    }
    let ((op, peer, variant), rest) = take_from_bytes::<(_, _, u32)>(rest)?;
    if variant != ENVELOPE {
        return take_from_bytes(bytes);
    }
    let ((round, phase, wave), rest) = take_from_bytes::<(_, _, u8)>(rest)?;
    let ((partial, bytes, message), rest) = take_from_bytes(rest)?;
    let stamp = Stamp { round, phase, wave: wave.into() };
    let payload = StoredPayload::Envelope { stamp, partial, bytes, message };
    Ok((StoredEvent { clock, time, step, kind: StoredEventKind::Message(op, peer, payload) }, rest))
}

/// Rewrites an intact version 1 trace with this header in today's version, so that a process that
/// restarts under a newer release can append to it. Any other file is left as it is.
pub fn upgrade(path: &Path, header: &Header) -> io::Result<()> {
    let mut reader = Reader::new(path.into());
    let mut next = reader.next()?;
    if !reader.is_version1 || reader.header.as_ref() != Some(header) {
        return Ok(());
    }
    let draft = path.with_added_extension("part");
    fs::write(&draft, []).map_err(at(&draft))?;
    let mut writer = Writer::resume(draft.clone(), header, drop)?;
    while let Some(event) = next {
        writer.push(&event);
        if writer.waiting() >= READ_SIZE {
            writer.flush()?;
        }
        next = reader.next()?;
    }
    writer.flush()?;
    match reader.state {
        State::Damaged(_) => fs::remove_file(&draft).map_err(at(&draft)),
        _ => fs::rename(&draft, path).map_err(at(path)),
    }
}

#[cfg(test)]
mod tests {
    use sepset_link::protocol::Phase;
    use sepset_model::{Party, Var, Wave};

    use super::*;
    use crate::{FILE, MessageOp, StoredMessage};

    fn send(wave: Wave) -> StoredEvent {
        let payload = StoredPayload::Envelope {
            stamp: Stamp { round: 3, phase: Phase::Learn, wave },
            partial: true,
            bytes: 4,
            message: StoredMessage::Values([(Var(9), 1)][..].into()),
        };
        let kind = StoredEventKind::Message(MessageOp::Send, Party::Agent(1), payload);
        StoredEvent { clock: 5, time: 6, step: 7, kind }
    }

    fn events(path: &Path) -> Vec<StoredEvent> {
        let mut reader = Reader::new(path.into());
        std::iter::from_fn(|| reader.next().unwrap()).collect()
    }

    #[test]
    fn totals_keep_their_counts() {
        let (event, _) = take_event(&[5, 6, 7, 11, 1, 1, 0, 9, 8, 7, 6, 5, 4]).unwrap();
        let counts = LinkCounts {
            sent: 9,
            bytes: 8,
            resent: 7,
            dropped: 6,
            received: 5,
            discarded: 4,
            late: 0,
            duplicate: 0,
        };
        assert_eq!(event.kind, StoredEventKind::Totals(1, vec![(Party::Coordinator, counts)]));
    }

    #[test]
    fn high_waves_are_read_whole_and_the_trace_can_be_carried_on() {
        let folder = tempfile::tempdir().unwrap();
        let (path, header) = (folder.path().join(FILE), Header { run: "run".into(), author: None });
        let mut writer = Writer::resume(path.clone(), &header, drop).unwrap();
        writer.pending[..MAGIC.len()].copy_from_slice(MAGIC);
        for wave in [127, 128, 255] {
            writer.pending.extend([5, 6, 7, 2, 0, 1, 1, 0, 3, 1, wave, 1, 4, 0, 1, 9, 2]);
        }
        drop(writer);
        assert_eq!(events(&path), [127, 128, 255].map(send));

        Writer::resume(path.clone(), &header, drop).unwrap().push(&send(Wave::MAX));
        assert_eq!(events(&path), [127, 128, 255, Wave::MAX].map(send));
    }
}
