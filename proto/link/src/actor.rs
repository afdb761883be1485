//! Actors: state machines that own no socket, clock or thread.

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use sepset_model::{AgentId, Choices, Failure, Findings, Fired, Outcome, Party, Status};
use serde::{Deserialize, Serialize};

use crate::attempt::{AttemptId, Token};
use crate::event::EventKind;
use crate::fault::{Fault, LinkQuality};
use crate::incident::{Life, Openings};
use crate::protocol::{Envelope, Payload, Stamp, WaitLabel};

/// Time since the process, or the simulation, started.
pub type Time = Duration;

/// One of an actor's connections. An agent's are its ports and then its coordinator; the
/// coordinator's are its agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel(pub usize);

impl<T> Index<Channel> for Vec<T> {
    type Output = T;

    fn index(&self, channel: Channel) -> &T {
        &self[channel.0]
    }
}

impl<T> IndexMut<Channel> for Vec<T> {
    fn index_mut(&mut self, channel: Channel) -> &mut T {
        &mut self[channel.0]
    }
}

/// An agent or a coordinator.
pub trait Actor: Send {
    /// Takes one input, and appends what should be done about it.
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>);

    /// Whether a call may take long enough to starve the links, and so needs its own thread.
    fn is_slow(&self) -> bool;
}

/// Something that happened to an actor.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// The process has started, or restarted. It has a token unless it has a launcher.
    Start(Option<Token>),
    /// A connection has opened, and the far end showed this token. Nothing has come on it yet.
    Introduced(Channel, Token),
    /// The far end has answered since the last [`Effect::Confirm`].
    Confirmed(Channel),
    /// A payload arrived, in the order in which it was sent. A new connection may repeat it.
    Received(Channel, Payload),
    /// The far end gave its first sign of life, or its first since it fell silent.
    Heard(Channel),
    /// The far end has given no sign of life for as long as the run's patience.
    Silent(Channel),
    /// The connection closed. The far end may be back.
    Closed(Channel),
    /// Every message from the far end with a lower stamp in this attempt has arrived.
    Passed(Channel, AttemptId, Stamp),
    /// The far end shows this label, and all that it had sent by then has arrived.
    Label(Channel, WaitLabel),
    /// The time that it asked to be woken at has come.
    Alarm,
    /// The launcher has brought about this step's faults.
    Proceed(u32),
    /// The launcher wants the next step to wait for it.
    Hold,
    /// The agent is to stop between two turns, with a checkpoint from which another can go on.
    Drain,
    /// The launcher wants no further step to begin.
    Finish,
    /// The launcher has added faults, or ended some.
    Faults(LiveFaults),
    /// The process has a trace. This comes before [`Start`](Self::Start).
    Recorded(Recorded),
    /// In a replay, the coordinator is to open its turns like this. It comes first too.
    Replay(Arc<Openings>),
    /// In a replay, the agent is to take a checkpoint before its next turn.
    Checkpoint,
}

/// What an actor needs to know of its process's trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recorded {
    /// How many earlier lives the trace holds.
    pub life: Life,
    /// Whether observations, actions and rewards go on record.
    pub world: bool,
}

/// All the faults that have been added to a running fleet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveFaults {
    /// It rises with each change, as a restarted process may be told of old ones again.
    pub version: u32,
    /// The faults, in the order in which they were added.
    pub faults: Vec<Fault>,
}

/// Something that an actor wants done. Effects are carried out in order.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Deliver this, and deliver it again on each new connection until the next commit.
    Send(Channel, Payload),
    /// In a replay, record this as sent and lost, and tell its reader so.
    Lose(Channel, Envelope),
    /// The ways to these neighbours now have these qualities, and the others are perfect.
    Quality(Vec<(AgentId, LinkQuality)>),
    /// Nothing sent so far is needed any more.
    Commit,
    /// The agent has joined this attempt, in which every neighbour has its whole patience again.
    Attempt(AttemptId),
    /// Find out whether the far end is still there, by a round trip that begins now.
    Confirm(Channel),
    /// This step has begun, and with it the faults scripted for it.
    Step(u32),
    /// No more messages will be written with a lower stamp.
    Passed(Stamp),
    /// Show this label to the neighbours, until the next [`Passed`](Self::Passed).
    Label(WaitLabel),
    /// Tell the far end at once what has been [`Passed`](Self::Passed).
    Probe(Channel),
    /// Treat the far end as silent until its next sign of life.
    GiveUp(Channel),
    /// Give the far end its whole patience again.
    Expect(Channel),
    /// Set the actor's one alarm, or clear it.
    Alarm(Option<Time>),
    /// Add this to the trace.
    Record(EventKind),
    /// Something for the process that hosts the actor.
    Host(Request),
}

/// What an actor asks of its process, apart from its links.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Replace the checkpoint.
    Checkpoint(Vec<u8>),
    /// Append to the journal.
    Journal(Vec<u8>),
    /// Tell whoever started the process.
    Notify(Notice),
    /// End the process.
    Exit(Ending),
}

/// What a process tells whoever started it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// The coordinator waits for [`Order::Proceed`] before this step.
    Reached(u32),
    /// The coordinator's process is still running.
    Alive,
    /// This many steps are done, of this many.
    Progress(u32, u32),
    /// How the run stands now, in the world's words.
    Status(String),
    /// The agent's own choices, private ones included.
    Choices(Choices),
    /// What else the agent has found out. It comes before the choices that it goes with.
    Findings(Box<Findings>),
    /// What the agent's output folder is to keep of its policy, in place of any earlier one.
    Export(Vec<u8>),
    /// What the program behind its policy or world has printed, for its output folder.
    Printed(Vec<u8>),
    /// How often each fault has struck this process's transmissions since it last said.
    Fired(Fired),
    /// The coordinator's account of the whole run.
    Outcome(Box<Outcome>),
    /// The coordinator has begun an attempt.
    Attempt(AttemptId),
    /// This agent's model is not the one with which it took part before.
    ModelChanged(AgentId),
    /// The process is about to exit.
    Ended(Ending),
}

/// What a launcher tells a process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Go on with this step.
    Proceed(u32),
    /// Drop everything to and from this party.
    Cut(Party),
    /// End that, and any scripted cut of the same link that is not announced.
    Heal(Party),
    /// This party has failed and said so. Stop waiting for it, until it connects again.
    Gone(Party),
    /// Wait for [`Proceed`](Self::Proceed) before the next step.
    Hold,
    /// Stop between two turns, so that the agent's next process loses nothing.
    Drain,
    /// Begin no further step, and end the run.
    Finish,
    /// Inject these faults too.
    Faults(LiveFaults),
}

/// Why a process ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The run is over.
    Finished(Status),
    /// The launcher went away, or asked it to stop.
    Stopped,
    /// An agent waited in vain for its coordinator.
    Orphaned,
    /// Its policy or world failed. The rest of the fleet carries on as it can.
    Failed(String),
    /// Its machine failed it, as a full disk does, or the agents are deadlocked. That ends the run.
    Broken(String),
}

impl From<Failure> for Effect {
    fn from(failure: Failure) -> Self {
        Self::Host(Request::Exit(Ending::Failed(failure.to_string())))
    }
}

impl From<Notice> for Effect {
    fn from(notice: Notice) -> Self {
        Self::Host(Request::Notify(notice))
    }
}

/// How long a fleet waits for things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// The silence after which a peer is given up.
    pub patience: Duration,
    /// How long the coordinator waits for its agents to start, and they for it to come or return.
    pub gather: Duration,
    /// A hard cap on a step.
    pub deadline: Option<Duration>,
    /// The least time for a step.
    pub pace: Duration,
    /// Whether the first step waits for [`Order::Proceed`].
    pub hold: bool,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            patience: Duration::from_secs(10),
            gather: Duration::from_secs(60),
            deadline: None,
            pace: Duration::ZERO,
            hold: false,
        }
    }
}
