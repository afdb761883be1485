//! One turn, from the coordinator and back, as the sequence diagram draws it.
//!
//! A page holds hundreds of thousands of arrows, so they are arrays; `page/data.js` names the parts.

use foldhash::HashMap;
use sepset_link::event::{Cause, LinkChange};
use sepset_link::protocol::Phase;
use sepset_model::{Party, Var};
use serde::Serialize;
use smallvec::{SmallVec, smallvec};

use super::lane;
use crate::payload::MessageKey;
use crate::{MessageOp, StoredEventKind, StoredMessage, StoredPayload};

/// Numbers the lists of variables that messages name, so that each is written once.
#[derive(Default)]
pub struct Scopes {
    pub listed: Vec<Vec<Var>>,
    numbers: HashMap<Vec<Var>, i64>,
}

impl Scopes {
    fn number(&mut self, scope: &[Var]) -> i64 {
        self.numbers.get(scope).copied().unwrap_or_else(|| {
            let number = self.listed.len() as i64;
            self.listed.push(scope.to_vec());
            self.numbers.insert(scope.to_vec(), number);
            number
        })
    }

    /// The number of the variables' list, and then their values.
    fn values(&mut self, values: &[(Var, i32)]) -> Detail {
        let scope: SmallVec<[Var; 16]> = values.iter().map(|&(variable, _)| variable).collect();
        let values = values.iter().map(|&(_, value)| value.into());
        std::iter::once(self.number(&scope)).chain(values).collect()
    }
}

/// Sender, addressee, when it was sent, when it arrived, its type, its size, and its detail.
#[derive(Serialize)]
struct Arrow(i64, i64, u64, Option<u64>, u8, u64, Detail);

type Detail = SmallVec<[i64; 10]>;

/// Added to the type of a partial message.
const PARTIAL: u8 = 16;

#[derive(Serialize)]
pub struct TurnDiagram {
    pub turn: u32,
    /// Every other time here counts from this one.
    start: u64,
    /// When the coordinator last heard or did something that could close the turn.
    closed: u64,
    arrows: Vec<Arrow>,
    /// For an arrow: a time, and the cause of a drop, or nothing for a resend.
    retries: Vec<(usize, u64, Option<Cause>)>,
    /// For a process: a time, what happened there, and whom it concerned.
    marks: Vec<(i64, u64, &'static str, i64)>,
    /// The links that were announced as down, each with the step. Only the first release's traces
    /// lack the coordinator's own list of them.
    down: Vec<(i64, usize, u32)>,
    /// For an agent that lacked a neighbour: what it chose, as the detail of a message of values.
    choices: Vec<(i64, Detail)>,
    #[serde(skip)]
    step: u32,
    #[serde(skip)]
    feedback: Option<u32>,
    /// Whether messages followed the feedback.
    #[serde(skip)]
    pub learns: bool,
    #[serde(skip)]
    places: HashMap<([Party; 2], MessageKey), usize>,
    /// The arrow that each process received last.
    #[serde(skip)]
    heard: HashMap<Party, usize>,
    /// For each arrow, the one that its sender had received last.
    #[serde(skip)]
    causes: Vec<Option<usize>>,
    /// The arrow that the coordinator was last waiting on.
    #[serde(skip)]
    last: Option<usize>,
}

impl TurnDiagram {
    pub fn new(turn: u32, step: u32, feedback: Option<u32>, start: u64) -> Self {
        Self {
            turn,
            start,
            closed: 0,
            arrows: vec![],
            retries: vec![],
            marks: vec![],
            down: vec![],
            choices: vec![],
            step,
            feedback,
            learns: false,
            places: HashMap::default(),
            heard: HashMap::default(),
            causes: vec![],
            last: None,
        }
    }

    /// The step that it is shown in. One step's feedback travels with the next one's observation,
    /// so where `learners` talk after their feedback, a turn's messages are about the earlier step.
    pub fn step(&self, learners: bool) -> u32 {
        self.feedback.filter(|_| learners).unwrap_or(self.step)
    }

    pub fn micros(&self) -> u64 {
        self.closed
    }

    pub fn is_faulty(&self) -> bool {
        !self.retries.is_empty() || self.arrows.iter().any(|arrow| arrow.3.is_none())
    }

    /// Takes an event, and returns by how much its time was earlier than its cause's.
    pub fn take(
        &mut self,
        local: Party,
        time: u64,
        step: u32,
        kind: &StoredEventKind,
        scopes: &mut Scopes,
    ) -> u64 {
        let since = time.saturating_sub(self.start);
        let mut mark = |what, peer| self.marks.push((lane(local), since, what, lane(peer)));
        match *kind {
            StoredEventKind::Message(_, _, StoredPayload::Finish(_)) => {}
            StoredEventKind::Message(op, peer, ref payload) => {
                let place = self.place(op, op.ends(local, peer), since, payload, scopes);
                return place.map_or(0, |place| self.op(place, op, local, time));
            }
            StoredEventKind::Exchanged(Phase::Plan, _) => mark("decides", local),
            StoredEventKind::Start(_) => mark("starts", local),
            StoredEventKind::Link(peer, LinkChange::Back) => mark("hears again from", peer),
            StoredEventKind::Link(peer, LinkChange::Silent) => {
                mark("gives up on", peer);
                let asked = self.places.get(&([local, peer], MessageKey(self.turn, 0)));
                let answered = self.places.get(&([peer, local], MessageKey(self.turn, 0)));
                let awaited = answered.is_none_or(|&report| self.arrows[report].3.is_none());
                if local == Party::Coordinator && asked.is_some() && awaited {
                    (self.closed, self.last) = (since, asked.copied());
                }
            }
            StoredEventKind::Down(ref agents) => {
                self.down.extend(agents.iter().map(|&peer| (lane(local), peer, step)))
            }
            StoredEventKind::Chose(ref values) => {
                self.choices.push((lane(local), scopes.values(values)))
            }
            StoredEventKind::Played { .. } => self.closed = since,
            _ => {}
        }
        0
    }

    /// The arrow of a message, unless it is a straggler from an earlier turn.
    fn place(
        &mut self,
        op: MessageOp,
        ends: [Party; 2],
        time: u64,
        payload: &StoredPayload,
        scopes: &mut Scopes,
    ) -> Option<usize> {
        let known = self.places.get(&(ends, payload.key())).copied();
        // A party that has only its own trace sees arrivals with no departure.
        let arrives = matches!(op, MessageOp::Receive(_)) && known.is_none();
        if op != MessageOp::Send && !arrives {
            return known;
        }
        let (message_type, partial, detail) = match payload {
            &StoredPayload::Turn { feedback, observation, .. } => {
                (0, false, smallvec![feedback.is_some().into(), observation.into()])
            }
            StoredPayload::Report { partial, unheard, .. } => {
                (1, *partial, unheard.iter().map(|&agent| agent as i64).collect())
            }
            StoredPayload::Envelope { message: StoredMessage::Tables(tables), partial, .. } => {
                (2, *partial, tables.iter().map(|(scope, _)| scopes.number(scope)).collect())
            }
            StoredPayload::Envelope { message: StoredMessage::Values(values), partial, .. } => {
                (3, *partial, scopes.values(values))
            }
            StoredPayload::Envelope {
                message: message @ StoredMessage::Reals(reals),
                partial,
                ..
            } => {
                // A detail is an integer, so a number travels as the two halves of its bits.
                let halves = |bits: u64| [(bits >> 32) as i64, i64::from(bits as u32)];
                let numbers = reals.iter().flat_map(|(_, number)| halves(number.to_bits()));
                let scope = std::iter::once(scopes.number(&message.variables()));
                (5, *partial, scope.chain(numbers).collect())
            }
            // Rows are a sparse table, and are drawn as one.
            StoredPayload::Envelope {
                message: StoredMessage::Rows { variables, .. },
                partial,
                ..
            } => (2, *partial, smallvec![scopes.number(variables)]),
            StoredPayload::Envelope {
                message: StoredMessage::Variables { named, .. },
                partial,
                ..
            } => (8, *partial, smallvec![scopes.number(named)]),
            StoredPayload::Envelope { message: StoredMessage::Sealed, partial, .. } => {
                (6, *partial, smallvec![])
            }
            StoredPayload::DealRequest(_) | StoredPayload::Deal { .. } => (7, false, smallvec![]),
            &StoredPayload::Absent { agent, .. } => (4, false, smallvec![agent as i64]),
            StoredPayload::Envelope { message: StoredMessage::Withheld, .. }
            | StoredPayload::Finish(_) => return None,
        };
        self.learns |=
            matches!(payload, StoredPayload::Envelope { stamp, .. } if stamp.phase == Phase::Learn);
        let ([from, to], message_type) =
            (ends.map(lane), message_type + PARTIAL * u8::from(partial));
        let opens = matches!(payload, StoredPayload::Turn { .. });
        self.causes.push(self.heard.get(&ends[0]).copied().filter(|_| !opens && !arrives));
        self.places.insert((ends, payload.key()), self.arrows.len());
        self.arrows.push(Arrow(from, to, time, None, message_type, payload.bytes(), detail));
        Some(self.arrows.len() - 1)
    }

    fn op(&mut self, place: usize, op: MessageOp, local: Party, time: u64) -> u64 {
        let Arrow(_, _, sent, arrived, ..) = &mut self.arrows[place];
        let early = self.start.saturating_add(*sent).saturating_sub(time);
        let time = time.saturating_sub(self.start).max(*sent);
        match op {
            MessageOp::Send => return 0,
            MessageOp::Receive(_) if arrived.is_none() => {
                *arrived = Some(time);
                self.heard.insert(local, place);
                if local == Party::Coordinator {
                    (self.closed, self.last) = (time, Some(place));
                }
            }
            MessageOp::Receive(_) => {}
            MessageOp::Resend | MessageOp::DropOutgoing(_) | MessageOp::DropIncoming(..) => {
                self.retries.push((place, time, op.cause()));
            }
        }
        early
    }

    /// The chain of arrows that the turn waited for: its critical path.
    fn path(&self) -> Vec<usize> {
        let mut path: Vec<_> = std::iter::successors(self.last, |&at| self.causes[at]).collect();
        path.reverse();
        path
    }

    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            diagram: &'a TurnDiagram,
            path: Vec<usize>,
        }
        serde_json::to_string(&Whole { diagram: self, path: self.path() })
            .expect("a diagram is JSON")
    }
}
