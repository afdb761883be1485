//! Between the link layer's frames and the protocol's.

mod budget;
mod decode;
mod encode;
mod rows;
mod trees;

pub use budget::Budget;
use bytes::Bytes;
pub use decode::Decoder;
pub use encode::encode;
use sepset_link::attempt::Token;
use sepset_model::InterfaceViolation;

/// Cells travel in pieces of at most this many bytes, well under gRPC's limit on a message.
const CHUNK: usize = 1 << 20;

// Cells are sent as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"));

pub fn encode_token(token: Option<Token>) -> Bytes {
    token.map_or_else(Bytes::new, |Token(bytes)| Bytes::copy_from_slice(&bytes))
}

pub fn decode_token(bytes: &[u8]) -> Result<Option<Token>, InterfaceViolation> {
    match bytes.try_into() {
        Ok(bytes) => Ok(Some(Token(bytes))),
        Err(_) if bytes.is_empty() => Ok(None),
        Err(_) => Err(InterfaceViolation::Malformed("a token must have 16 bytes")),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use prost::Message as _;
    use sepset_link::actor::Channel;
    use sepset_link::attempt::AttemptId;
    use sepset_link::protocol::*;
    use sepset_model::*;

    use super::*;
    use crate::v1;

    const ATTEMPT: AttemptId = AttemptId(u64::MAX - 1);
    const TOKEN: Option<Token> = Some(Token([7; 16]));

    fn interface() -> Interface {
        Interface::new([
            Variable::integer(Var(0), "x", 0..=599),
            Variable::integer(Var(3), "y", -1..=498),
        ])
    }

    fn envelope(message: Message) -> Body {
        let stamp = Stamp { round: 7, phase: Phase::Learn, wave: u32::MAX };
        Body::Data(
            4,
            Payload::Envelope(Envelope {
                life: 2,
                lost: Some(Loss::Quality),
                attempt: ATTEMPT,
                step: 3,
                stamp,
                partial: true,
                message,
            }),
        )
    }

    fn table(axes: &[(Var, usize)]) -> Table {
        let size = axes.iter().map(|axis| axis.1).product();
        Table::new(axes.iter().copied(), (0..size).map(|i: usize| i as f64 / 3.0).collect())
    }

    fn frame(body: Body) -> Frame {
        Frame { acknowledged: 1, floor: 2, clock: 3, context: Some("0".repeat(55).into()), body }
    }

    /// Sends a body through a decoder that allows `memory` bytes, and counts the pieces.
    fn cross(body: Body, memory: u64) -> Result<usize, InterfaceViolation> {
        let frame = frame(body);
        let mut decoder = Decoder::new(Channel(0), Some(interface()), Budget::new(memory).into());
        let pieces = encode(frame.clone(), Some(&interface())).map(|piece| decoder.take(piece));
        let mut decoded = pieces.collect::<Result<Vec<_>, _>>()?;
        assert_eq!(decoded.pop(), Some(Some(frame)));
        assert!(decoded.iter().all(Option::is_none));
        Ok(decoded.len() + 1)
    }

    fn every_kind_of_body() -> Vec<Body> {
        let input = ExchangeInput {
            quality: vec![(
                4,
                sepset_link::fault::LinkQuality {
                    loss: 0.5,
                    delay: Duration::from_millis(3),
                    rate: Some(8e4),
                },
            )],
            tree: Some(SpanningForest::of_links(6, &[[0, 1], [1, 2]]).view(1).clone()),
            moment: Moment { step: 1, round: 2 },
            down: vec![5],
            partial: true,
            data: "x".into(),
        };
        let deadline = Some(Duration::from_millis(5));
        let turn = Turn {
            life: 1,
            attempt: ATTEMPT,
            token: TOKEN,
            number: 9,
            feedback: None,
            observation: Some(input),
            back: vec![1],
            deadline,
        };
        let traffic = Traffic { messages: 2, bytes: 16 };
        let report = Report {
            life: 3,
            attempt: ATTEMPT,
            turn: 9,
            action: Some("".into()),
            partial: vec![Phase::Learn],
            unheard: vec![4],
            trees: vec![(
                Phase::Learn,
                TreeReport {
                    named: Some(vec![]),
                    decided: vec!["x".into()],
                    silent: vec![2],
                    approximate: true,
                    off_tree: true,
                },
            )],
            traffic,
        };
        let label = Some(WaitLabel { generation: 1, waiter: 2, awaited: 3 });
        let mark = Mark {
            numbered: 5,
            attempt: ATTEMPT,
            confirmation: 2,
            passed: Stamp::opening(1, Phase::Plan),
            label,
        };
        let deal = DealId { attempt: ATTEMPT, ticket: u64::MAX, number: 2 };
        vec![
            envelope(interface().fill(&[599, -1])),
            envelope(Message::Reals([(Var(3), 4.0), (Var(9), -0.1)].into_iter().collect())),
            envelope(Message::Variables(VariableList::new(vec![Var(1)], vec![Var(3)]))),
            envelope(Message::Values([(Var(3), 4)].into_iter().collect())),
            envelope(Message::Values([].into_iter().collect())),
            envelope(Message::Tables(vec![])),
            envelope(Message::Rows(Rows::default())),
            envelope(Message::Rows(Rows::new([], vec![1.5, f64::NEG_INFINITY]))),
            envelope(Message::Rows(Rows::new([(Var(3), [7, 499].into())], vec![]))),
            envelope(Message::Rows(Rows::new([(Var(3), [7, 256].into())], vec![]))),
            envelope(Message::Rows(Rows::new(
                [(Var(0), [255, 0].into()), (Var(3), [1, 2].into())],
                vec![0.5, -2.0],
            ))),
            envelope(Message::Tables(vec![
                table(&[(Var(3), 500)]),
                Table::constant(f64::NEG_INFINITY),
            ])),
            Body::Data(0, Payload::Turn(Arc::new(turn))),
            Body::Data(0, Payload::Report(Arc::new(report))),
            Body::Data(1, Payload::Absent { turn: 9, agent: 2 }),
            Body::Data(2, Payload::Finish(Status::Bounded, TOKEN)),
            envelope(Message::Sealed("masked".into())),
            Body::Data(3, Payload::DealRequest(deal)),
            Body::Data(3, Payload::Deal(deal, "masks".into())),
            Body::Probe(mark),
            Body::Receipt(mark, vec![1, 3]),
        ]
    }

    #[test]
    fn every_kind_of_frame_arrives_as_it_was_sent() {
        for body in every_kind_of_body() {
            assert_eq!(cross(body, 1 << 20), Ok(1));
        }
    }

    #[test]
    fn fuzzed_frames_are_decoded_or_refused() {
        let pieces = every_kind_of_body().into_iter().flat_map(|body| encode(frame(body), None));
        let samples: Vec<_> = pieces.map(|piece| ((), piece.encode_to_vec())).collect();
        sepset_fuzz::fuzz("wire", 2000, &samples, |(), bytes| {
            let Ok(piece) = v1::Frame::decode(bytes) else { return false };
            let budget = Budget::new(sepset_fuzz::MEMORY).into();
            let mut decoder = Decoder::new(Channel(0), Some(interface()), budget);
            // A frame that promises more numbers than it has is followed by some.
            let chunk = Some(v1::frame::Body::Chunk(vec![0; 8].into()));
            let chunks = std::iter::repeat_n(v1::Frame { body: chunk, ..Default::default() }, 600);
            let mut pieces = [piece].into_iter().chain(chunks);
            match pieces.find_map(|piece| decoder.take(piece).transpose()) {
                Some(Ok(Frame { body: Body::Data(_, Payload::Envelope(envelope)), .. })) => {
                    _ = interface().admit(&envelope.message);
                    true
                }
                decoded => matches!(decoded, Some(Ok(_))),
            }
        });
    }

    #[test]
    fn many_rows_travel_in_chunks_unless_they_pass_the_memory_limit() {
        let column = |id, size| (Var(id), (0..200_001).map(|row| (row % size) as u16).collect());
        let utilities = (0..200_001).map(f64::from).collect();
        let rows = Message::Rows(Rows::new([column(0, 600), column(3, 500)], utilities));
        assert_eq!(cross(envelope(rows.clone()), 4 << 20), Ok(4));
        assert!(matches!(cross(envelope(rows), 2 << 20), Err(InterfaceViolation::Malformed(_))));
    }

    #[test]
    fn large_tables_travel_in_chunks_unless_they_pass_the_memory_limit() {
        let tables = vec![table(&[(Var(0), 600), (Var(3), 500)]), table(&[(Var(0), 600)])];
        assert_eq!(cross(envelope(Message::Tables(tables.clone())), 4 << 20), Ok(5));
        assert!(matches!(
            cross(envelope(Message::Tables(tables)), 2 << 20),
            Err(InterfaceViolation::Malformed(_))
        ));
    }
}
