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
use crate::content::Key;
use crate::{Hop, StoredEventKind, StoredMessage, StoredPayload};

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
}

/// Sender, addressee, when it was sent, when it arrived, its sort, its size, and its detail.
#[derive(Serialize)]
struct Arrow(i64, i64, u64, Option<u64>, u8, u64, SmallVec<[i64; 10]>);

/// Added to the sort of a message whose sender lacked something.
const PARTIAL: u8 = 8;

#[derive(Serialize)]
pub struct Trip {
    pub turn: u32,
    /// Every other time here counts from this one.
    start: u64,
    /// When the coordinator last heard or did something that could close the turn.
    closed: u64,
    arrows: Vec<Arrow>,
    /// For an arrow: a time, and the cause of a drop, or nothing for a resend.
    mishaps: Vec<(usize, u64, Option<Cause>)>,
    /// For a process: a time, what happened there, and whom it concerned.
    marks: Vec<(i64, u64, &'static str, i64)>,
    /// The links that were announced as down, each with the step.
    down: Vec<(i64, usize, u32)>,
    #[serde(skip)]
    step: u32,
    #[serde(skip)]
    feedback: Option<u32>,
    /// Whether messages followed the feedback.
    #[serde(skip)]
    pub learns: bool,
    #[serde(skip)]
    places: HashMap<([Party; 2], Key), usize>,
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

impl Trip {
    pub fn new(turn: u32, step: u32, feedback: Option<u32>, start: u64) -> Self {
        Self {
            turn,
            start,
            closed: 0,
            arrows: vec![],
            mishaps: vec![],
            marks: vec![],
            down: vec![],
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

    pub fn is_troubled(&self) -> bool {
        !self.mishaps.is_empty() || self.arrows.iter().any(|arrow| arrow.3.is_none())
    }

    /// Takes an event, and returns by how much its time was earlier than its cause's.
    pub fn take(
        &mut self,
        near: Party,
        time: u64,
        step: u32,
        deed: &StoredEventKind,
        scopes: &mut Scopes,
    ) -> u64 {
        let since = time.saturating_sub(self.start);
        let mut mark = |what, far| self.marks.push((lane(near), since, what, lane(far)));
        match *deed {
            StoredEventKind::Message(_, _, StoredPayload::Finish(_)) => {}
            StoredEventKind::Message(hop, far, ref content) => {
                let place = self.place(hop, hop.ends(near, far), since, content, scopes);
                return place.map_or(0, |place| self.hop(place, hop, near, time));
            }
            StoredEventKind::Exchanged(Phase::Plan, _) => mark("decides", near),
            StoredEventKind::Start(_) => mark("starts", near),
            StoredEventKind::Link(far, LinkChange::Back) => mark("hears again from", far),
            StoredEventKind::Link(far, LinkChange::Silent) => {
                mark("gives up on", far);
                let asked = self.places.get(&([near, far], Key(self.turn, 0)));
                let answered = self.places.get(&([far, near], Key(self.turn, 0)));
                let awaited = answered.is_none_or(|&report| self.arrows[report].3.is_none());
                if near == Party::Coordinator && asked.is_some() && awaited {
                    (self.closed, self.last) = (since, asked.copied());
                }
            }
            StoredEventKind::Down(ref agents) => {
                self.down.extend(agents.iter().map(|&far| (lane(near), far, step)))
            }
            StoredEventKind::Played { .. } => self.closed = since,
            _ => {}
        }
        0
    }

    /// The arrow of a message, unless it is a straggler from an earlier turn.
    fn place(
        &mut self,
        hop: Hop,
        ends: [Party; 2],
        time: u64,
        content: &StoredPayload,
        scopes: &mut Scopes,
    ) -> Option<usize> {
        let known = self.places.get(&(ends, content.key())).copied();
        // A party that has only its own trace sees arrivals with no departure.
        let arrives = matches!(hop, Hop::Receive(_)) && known.is_none();
        if hop != Hop::Send && !arrives {
            return known;
        }
        let (sort, partial, detail) = match content {
            &StoredPayload::Turn { feedback, observation, .. } => {
                (0, false, smallvec![feedback.is_some().into(), observation.into()])
            }
            StoredPayload::Report { partial, unheard, .. } => {
                (1, *partial, unheard.iter().map(|&agent| agent as i64).collect())
            }
            StoredPayload::Envelope { said: StoredMessage::Tables(tables), partial, .. } => {
                (2, *partial, tables.iter().map(|(scope, _)| scopes.number(scope)).collect())
            }
            StoredPayload::Envelope {
                said: said @ StoredMessage::Values(values), partial, ..
            } => {
                let scope = std::iter::once(scopes.number(&said.variables()));
                (3, *partial, scope.chain(values.iter().map(|&(_, x)| x.into())).collect())
            }
            &StoredPayload::Absent { agent, .. } => (4, false, smallvec![agent as i64]),
            StoredPayload::Envelope { said: StoredMessage::Withheld, .. }
            | StoredPayload::Finish(_) => return None,
        };
        self.learns |=
            matches!(content, StoredPayload::Envelope { stamp, .. } if stamp.phase == Phase::Learn);
        let ([from, to], sort) = (ends.map(lane), sort + PARTIAL * u8::from(partial));
        let opens = matches!(content, StoredPayload::Turn { .. });
        self.causes.push(self.heard.get(&ends[0]).copied().filter(|_| !opens && !arrives));
        self.places.insert((ends, content.key()), self.arrows.len());
        self.arrows.push(Arrow(from, to, time, None, sort, content.bytes(), detail));
        Some(self.arrows.len() - 1)
    }

    fn hop(&mut self, place: usize, hop: Hop, near: Party, time: u64) -> u64 {
        let Arrow(_, _, sent, arrived, ..) = &mut self.arrows[place];
        let early = self.start.saturating_add(*sent).saturating_sub(time);
        let time = time.saturating_sub(self.start).max(*sent);
        match hop {
            Hop::Send => return 0,
            Hop::Receive(_) if arrived.is_none() => {
                *arrived = Some(time);
                self.heard.insert(near, place);
                if near == Party::Coordinator {
                    (self.closed, self.last) = (time, Some(place));
                }
            }
            Hop::Receive(_) => {}
            Hop::Resend | Hop::Lose(_) | Hop::Discard(..) => {
                self.mishaps.push((place, time, hop.cause()));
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
            trip: &'a Trip,
            path: Vec<usize>,
        }
        serde_json::to_string(&Whole { trip: self, path: self.path() }).expect("a trip is JSON")
    }
}
