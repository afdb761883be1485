//! Frames on their way in.

use std::sync::Arc;
use std::time::Duration;

use sepset_link::actor::Channel;
use sepset_link::attempt::{AttemptId, Token};
use sepset_link::fault::LinkQuality;
use sepset_link::protocol::{
    Body, DealId, Envelope, ExchangeInput, Frame, Loss, Mark, Payload, Phase, Report, Stamp, Turn,
    WaitLabel,
};
use sepset_model::InterfaceViolation::Malformed;
use sepset_model::{
    AgentId, Interface, InterfaceViolation, Message, Moment, Status, Table, Traffic, Values, Var,
};

use super::Budget;
use super::decode_token;
use super::rows::Arriving;
use super::trees;
use crate::v1;

/// The length of a `traceparent` of the W3C's version 00. Any other is ignored.
const TRACEPARENT: usize = 55;

const INCOMPLETE: InterfaceViolation = Malformed("a frame lacks a part that it must have");

/// Reads one connection's frames, and joins up the chunks of large tables.
pub struct Decoder {
    channel: Channel,
    hears: Option<Interface>,
    budget: Arc<Budget>,
    assembly: Option<Incomplete>,
}

/// A message whose chunks are still arriving.
enum Incomplete {
    Tables(Assembly),
    Rows(Frame, Arriving),
}

/// Tables whose cells are still arriving.
struct Assembly {
    /// Its tables are moved in as they fill.
    frame: Frame,
    /// The tables to come and their sizes, the next one last.
    unfilled: Vec<(v1::Axes, usize)>,
    cells: Vec<f64>,
}

impl Decoder {
    pub fn new(channel: Channel, hears: Option<Interface>, budget: Arc<Budget>) -> Self {
        Self { channel, hears, budget, assembly: None }
    }

    /// Takes the next piece of the stream, and returns the frame that it completes.
    pub fn take(&mut self, piece: v1::Frame) -> Result<Option<Frame>, InterfaceViolation> {
        let v1::Frame { acknowledged, floor, clock, traceparent, body } = piece;
        let context = (traceparent.len() == TRACEPARENT).then(|| traceparent.into());
        let frame = |body| Frame { acknowledged, floor, clock, context: context.clone(), body };
        let body = match (body.ok_or(INCOMPLETE)?, self.assembly.take()) {
            (v1::frame::Body::Chunk(cells), Some(Incomplete::Tables(assembly))) => {
                return self.fill(assembly, &cells);
            }
            (v1::frame::Body::Chunk(numbers), Some(Incomplete::Rows(frame, rows))) => {
                return self.fill_rows(frame, rows, &numbers);
            }
            (v1::frame::Body::Data(v1::Data { number, attempt, token, payload }), None) => {
                let (attempt, token) = (AttemptId(attempt), decode_token(&token)?);
                let payload = match payload.ok_or(INCOMPLETE)? {
                    v1::data::Payload::Envelope(envelope) => {
                        return self.envelope(attempt, envelope, |envelope| {
                            frame(Body::Data(number, Payload::Envelope(envelope)))
                        });
                    }
                    v1::data::Payload::Turn(turn) => {
                        Payload::Turn(Arc::new(self::turn(attempt, token, turn)))
                    }
                    v1::data::Payload::Absent(v1::Absent { turn, agent }) => {
                        Payload::Absent { turn, agent: agent as AgentId }
                    }
                    v1::data::Payload::Finish(status) => {
                        Payload::Finish(self::status(status), token)
                    }
                    v1::data::Payload::DealRequest(v1::Deal { ticket, number, .. }) => {
                        Payload::DealRequest(DealId { attempt, ticket, number })
                    }
                    v1::data::Payload::Deal(v1::Deal { ticket, number, data }) => {
                        Payload::Deal(DealId { attempt, ticket, number }, data)
                    }
                    v1::data::Payload::Report(report) => {
                        Payload::Report(Arc::new(self::report(attempt, report)))
                    }
                };
                Body::Data(number, payload)
            }
            (v1::frame::Body::Probe(probe), None) => Body::Probe(mark(probe)?),
            (v1::frame::Body::Receipt(receipt), None) => {
                Body::Receipt(mark(receipt.mark.ok_or(INCOMPLETE)?)?, receipt.missing)
            }
            _ => return Err(Malformed("a frame came out of turn")),
        };
        Ok(Some(frame(body)))
    }

    fn envelope(
        &mut self,
        attempt: AttemptId,
        envelope: v1::Envelope,
        frame: impl Fn(Envelope) -> Frame,
    ) -> Result<Option<Frame>, InterfaceViolation> {
        let hears = self.hears.as_ref().ok_or(InterfaceViolation::NoLink)?;
        let (step, stamp, partial) = (envelope.step, stamp(envelope.stamp)?, envelope.partial);
        let lost = match envelope.lost() {
            v1::Loss::None => None,
            v1::Loss::Fault => Some(Loss::Fault),
            v1::Loss::Quality => Some(Loss::Quality),
        };
        let life = envelope.life;
        let frame =
            |message| frame(Envelope { attempt, step, stamp, partial, message, life, lost });
        match envelope.message.ok_or(INCOMPLETE)? {
            v1::envelope::Message::Values(v1::Values { variables, values }) => {
                let scope = match variables.is_empty() && !values.is_empty() {
                    true => hears.scope().clone(),
                    false => variables.into_iter().map(Var).collect(),
                };
                Ok(Some(frame(Message::Values(Values { scope, values: values.into() }))))
            }
            v1::envelope::Message::Reals(v1::Reals { variables, values }) => {
                if variables.len() != values.len() {
                    return Err(Malformed("its values do not pair up with its variables"));
                }
                let reals = variables.into_iter().map(Var).zip(values).collect();
                Ok(Some(frame(Message::Reals(reals))))
            }
            v1::envelope::Message::Rows(mut header) => {
                let numbers = std::mem::take(&mut header.numbers);
                let rows = Arriving::new(header, hears)?;
                self.budget.admit(self.channel, (attempt, stamp), rows.bytes())?;
                self.fill_rows(frame(Message::Tables(vec![])), rows, &numbers)
            }
            v1::envelope::Message::Sealed(masked) => {
                self.budget.admit(self.channel, (attempt, stamp), masked.len() as u64)?;
                Ok(Some(frame(Message::Sealed(masked))))
            }
            v1::envelope::Message::Variables(list) => {
                Ok(Some(frame(Message::Variables(trees::decode_list(list)))))
            }
            v1::envelope::Message::Tables(v1::Tables { tables, cells }) => {
                let mut total = 0_u64;
                let mut unfilled = Vec::with_capacity(tables.len());
                for table in tables.into_iter().rev() {
                    // Sizes are checked before any room is made for what they promise.
                    hears.admit_axes(axes(&table))?;
                    let size =
                        axes(&table).fold(1_u64, |size, (_, n)| size.saturating_mul(n as u64));
                    total = total.saturating_add(size);
                    unfilled.push((table, size as usize));
                }
                self.budget.admit(self.channel, (attempt, stamp), total.saturating_mul(8))?;
                self.fill(
                    Assembly { frame: frame(Message::Tables(vec![])), unfilled, cells: vec![] },
                    &cells,
                )
            }
        }
    }

    /// Puts the rows in place of the frame's message, once all their numbers have come.
    fn fill_rows(
        &mut self,
        mut frame: Frame,
        mut arriving: Arriving,
        bytes: &[u8],
    ) -> Result<Option<Frame>, InterfaceViolation> {
        let Some(rows) = arriving.take(bytes)? else {
            self.assembly = Some(Incomplete::Rows(frame, arriving));
            return Ok(None);
        };
        if let Body::Data(_, Payload::Envelope(envelope)) = &mut frame.body {
            envelope.message = Message::Rows(rows);
        }
        Ok(Some(frame))
    }

    fn fill(
        &mut self,
        mut assembly: Assembly,
        bytes: &[u8],
    ) -> Result<Option<Frame>, InterfaceViolation> {
        let Assembly { frame, unfilled, cells } = &mut assembly;
        let Body::Data(_, Payload::Envelope(Envelope { message: Message::Tables(tables), .. })) =
            &mut frame.body
        else {
            unreachable!("only messages of tables are assembled");
        };
        let (mut numbers, odd) = bytes.as_chunks();
        while let Some((table, size)) = unfilled.last().filter(|_| !numbers.is_empty()) {
            let lacking = size - cells.len();
            let these;
            (these, numbers) = numbers.split_at(lacking.min(numbers.len()));
            cells.reserve_exact(lacking);
            cells.extend(these.iter().copied().map(f64::from_le_bytes));
            if cells.len() == *size {
                tables.push(Table::new(axes(table), std::mem::take(cells)));
                unfilled.pop();
            }
        }
        if !numbers.is_empty() || !odd.is_empty() {
            return Err(Malformed("its cells do not match its tables"));
        }
        if unfilled.is_empty() {
            return Ok(Some(assembly.frame));
        }
        self.assembly = Some(Incomplete::Tables(assembly));
        Ok(None)
    }
}

fn axes(table: &v1::Axes) -> impl Iterator<Item = (Var, usize)> {
    // A variable without a size gets one that no domain has.
    let sizes = table.sizes.iter().copied().chain(std::iter::repeat(0));
    table.variables.iter().zip(sizes).map(|(&v, size)| (Var(v), size as usize))
}

fn turn(attempt: AttemptId, token: Option<Token>, turn: v1::Turn) -> Turn {
    let input =
        |v1::ExchangeInput { step, round, down, quality, partial, tree, data }| ExchangeInput {
            tree: tree.map(trees::decode_view),
            moment: Moment { step, round },
            down: agents(down),
            quality: quality.into_iter().filter_map(self::quality).collect(),
            partial,
            data,
        };
    Turn {
        attempt,
        token,
        number: turn.number,
        life: turn.life,
        feedback: turn.feedback.map(input),
        observation: turn.observation.map(input),
        back: agents(turn.back),
        deadline: turn.deadline_nanos.map(Duration::from_nanos),
    }
}

/// A quality that makes no sense is ignored.
fn quality(
    v1::Quality { neighbour, loss, delay_nanos, rate }: v1::Quality,
) -> Option<(AgentId, LinkQuality)> {
    let quality = LinkQuality { loss, delay: Duration::from_nanos(delay_nanos), rate };
    quality.check().is_ok().then_some((neighbour as AgentId, quality))
}

fn report(attempt: AttemptId, report: v1::Report) -> Report {
    Report {
        attempt,
        turn: report.turn,
        life: report.life,
        partial: report.partial().map(phase).collect(),
        action: report.action,
        unheard: agents(report.unheard),
        trees: report.trees.into_iter().map(trees::decode_report).collect(),
        traffic: Traffic { messages: report.messages, bytes: report.bytes },
    }
}

fn agents(ids: Vec<u32>) -> Vec<AgentId> {
    ids.into_iter().map(|id| id as AgentId).collect()
}

fn mark(mark: v1::Mark) -> Result<Mark, InterfaceViolation> {
    let label = mark.label.map(|label| WaitLabel {
        generation: label.generation,
        waiter: label.waiter as usize,
        awaited: label.awaited as usize,
    });
    Ok(Mark {
        numbered: mark.numbered,
        attempt: AttemptId(mark.attempt),
        passed: stamp(mark.passed)?,
        confirmation: mark.confirmation,
        label,
    })
}

fn stamp(stamp: Option<v1::Stamp>) -> Result<Stamp, InterfaceViolation> {
    let stamp = stamp.ok_or(INCOMPLETE)?;
    Ok(Stamp { round: stamp.round, phase: phase(stamp.phase()), wave: stamp.wave })
}

fn phase(phase: v1::Phase) -> Phase {
    match phase {
        v1::Phase::Plan => Phase::Plan,
        v1::Phase::Learn => Phase::Learn,
    }
}

fn status(status: i32) -> Status {
    match status.try_into().unwrap_or_default() {
        v1::Status::Optimal => Status::Optimal,
        v1::Status::Bounded => Status::Bounded,
        v1::Status::Infeasible => Status::Infeasible,
        v1::Status::Finished => Status::Finished,
        v1::Status::Incomplete => Status::Incomplete,
    }
}
