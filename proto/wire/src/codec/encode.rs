//! Frames on their way out.

use bytes::Bytes;
use sepset_link::fault::LinkQuality;
use sepset_link::protocol::{
    Body, DealId, Envelope, ExchangeInput, Frame, Loss, Mark, Payload, Phase, Report, Stamp, Turn,
};
use sepset_model::{AgentId, Interface, Message, Status, Table};

use super::trees;
use super::{CHUNK, encode_token};
use crate::v1;

/// A frame as the protocol carries it: itself, and then any chunks of its tables.
pub fn encode(frame: Frame, says: Option<&Interface>) -> impl Iterator<Item = v1::Frame> + use<> {
    let mut chunks = vec![];
    let body = match frame.body {
        Body::Data(number, payload) => {
            let attempt = payload.attempt().unwrap_or_default().0;
            let token = encode_token(match &payload {
                Payload::Turn(turn) => turn.token,
                Payload::Finish(_, token) => *token,
                _ => None,
            });
            let payload = match payload {
                Payload::Envelope(envelope) => {
                    v1::data::Payload::Envelope(self::envelope(envelope, says, &mut chunks))
                }
                Payload::Turn(turn) => v1::data::Payload::Turn(self::turn(&turn)),
                Payload::Absent { turn, agent } => {
                    v1::data::Payload::Absent(v1::Absent { turn, agent: agent as u32 })
                }
                Payload::Finish(status, _) => {
                    v1::data::Payload::Finish(self::status(status).into())
                }
                Payload::Report(report) => v1::data::Payload::Report(self::report(&report)),
                Payload::DealRequest(id) => v1::data::Payload::DealRequest(deal(id, Bytes::new())),
                Payload::Deal(id, data) => v1::data::Payload::Deal(deal(id, data)),
            };
            v1::frame::Body::Data(v1::Data { number, attempt, token, payload: Some(payload) })
        }
        Body::Probe(probe) => v1::frame::Body::Probe(mark(probe)),
        Body::Receipt(own, missing) => {
            v1::frame::Body::Receipt(v1::Receipt { mark: Some(mark(own)), missing })
        }
    };
    let Frame { acknowledged, floor, clock, context, .. } = frame;
    let traceparent = context.as_deref().unwrap_or_default().into();
    let chunk =
        |cells| v1::Frame { body: Some(v1::frame::Body::Chunk(cells)), ..v1::Frame::default() };
    std::iter::once(v1::Frame { acknowledged, floor, clock, traceparent, body: Some(body) })
        .chain(chunks.into_iter().map(chunk))
}

fn envelope(envelope: Envelope, says: Option<&Interface>, chunks: &mut Vec<Bytes>) -> v1::Envelope {
    let inline = envelope.message.bytes() <= CHUNK as u64;
    let message = match envelope.message {
        Message::Values(values) => {
            let whole = says.is_some_and(|interface| *interface.scope() == values.scope);
            let variables = if whole { vec![] } else { values.scope.iter().map(|v| v.0).collect() };
            v1::envelope::Message::Values(v1::Values {
                variables,
                values: values.values.into_vec(),
            })
        }
        Message::Reals(reals) => {
            let (variables, values) = reals.iter().map(|(id, number)| (id.0, number)).unzip();
            v1::envelope::Message::Reals(v1::Reals { variables, values })
        }
        Message::Rows(rows) => {
            let (mut header, numbers) = super::rows::encode(&rows);
            match inline {
                true => header.numbers = numbers,
                false => chunks.extend(pieces(numbers)),
            }
            v1::envelope::Message::Rows(header)
        }
        Message::Sealed(masked) => v1::envelope::Message::Sealed(masked),
        Message::Variables(list) => v1::envelope::Message::Variables(trees::encode_list(&list)),
        Message::Tables(tables) => {
            let axes = |table: &Table| {
                let (variables, sizes) = table.axes().map(|(v, size)| (v.0, size as u32)).unzip();
                v1::Axes { variables, sizes }
            };
            let headers = tables.iter().map(axes).collect();
            let mut cells = vec![];
            for table in tables.into_iter().map(Cells) {
                match inline {
                    true => cells.extend_from_slice(table.as_ref()),
                    false => chunks.extend(pieces(Bytes::from_owner(table))),
                }
            }
            v1::envelope::Message::Tables(v1::Tables { tables: headers, cells: cells.into() })
        }
    };
    v1::Envelope {
        step: envelope.step,
        stamp: Some(stamp(envelope.stamp)),
        partial: envelope.partial,
        life: envelope.life,
        lost: match envelope.lost {
            None => v1::Loss::None,
            Some(Loss::Fault) => v1::Loss::Fault,
            Some(Loss::Quality) => v1::Loss::Quality,
        }
        .into(),
        message: Some(message),
    }
}

/// Lends a table's memory to the stream, which saves a copy of a large one.
struct Cells(Table);

impl AsRef<[u8]> for Cells {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(self.0.cells())
    }
}

fn pieces(mut rest: Bytes) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || (!rest.is_empty()).then(|| rest.split_to(rest.len().min(CHUNK))))
}

fn deal(DealId { ticket, number, .. }: DealId, data: Bytes) -> v1::Deal {
    v1::Deal { ticket, number, data }
}

fn turn(turn: &Turn) -> v1::Turn {
    let input = |input: &ExchangeInput| v1::ExchangeInput {
        tree: input.tree.clone().map(trees::encode_view),
        step: input.moment.step,
        round: input.moment.round,
        down: agents(&input.down),
        quality: input.quality.iter().map(quality).collect(),
        partial: input.partial,
        data: input.data.clone(),
    };
    v1::Turn {
        number: turn.number,
        life: turn.life,
        feedback: turn.feedback.as_ref().map(input),
        observation: turn.observation.as_ref().map(input),
        back: agents(&turn.back),
        deadline_nanos: turn.deadline.map(|deadline| deadline.as_nanos() as u64),
    }
}

fn quality(
    &(neighbour, LinkQuality { loss, delay, rate }): &(AgentId, LinkQuality),
) -> v1::Quality {
    v1::Quality { neighbour: neighbour as u32, loss, delay_nanos: delay.as_nanos() as u64, rate }
}

fn report(report: &Report) -> v1::Report {
    v1::Report {
        turn: report.turn,
        life: report.life,
        action: report.action.clone(),
        partial: report.partial.iter().copied().map(phase).collect(),
        unheard: agents(&report.unheard),
        trees: report.trees.iter().cloned().map(trees::encode_report).collect(),
        messages: report.traffic.messages,
        bytes: report.traffic.bytes,
    }
}

fn agents(ids: &[AgentId]) -> Vec<u32> {
    ids.iter().map(|&id| id as u32).collect()
}

fn mark(mark: Mark) -> v1::Mark {
    let label = mark.label.map(|label| v1::WaitLabel {
        generation: label.generation,
        waiter: label.waiter as u32,
        awaited: label.awaited as u32,
    });
    v1::Mark {
        numbered: mark.numbered,
        attempt: mark.attempt.0,
        passed: Some(stamp(mark.passed)),
        confirmation: mark.confirmation,
        label,
    }
}

fn stamp(stamp: Stamp) -> v1::Stamp {
    v1::Stamp { round: stamp.round, phase: phase(stamp.phase), wave: stamp.wave }
}

fn phase(phase: Phase) -> i32 {
    match phase {
        Phase::Plan => v1::Phase::Plan.into(),
        Phase::Learn => v1::Phase::Learn.into(),
    }
}

fn status(status: Status) -> v1::Status {
    match status {
        Status::Optimal => v1::Status::Optimal,
        Status::Bounded => v1::Status::Bounded,
        Status::Infeasible => v1::Status::Infeasible,
        Status::Finished => v1::Status::Finished,
        Status::Incomplete | Status::Failed => v1::Status::Incomplete,
    }
}
