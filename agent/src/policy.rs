//! What an agent decides with.

use sepset_model::{Choices, Data, Failure, Feedback, Findings, Message, PortId, Seat, Wave};
use smallvec::SmallVec;

use crate::{Exchange, Heard};

/// An agent's way of deciding. It is pure, and the same code runs on every back end.
///
/// A round has two exchanges. The first runs from [`observe`](Self::observe), through
/// [`plan`](Self::plan) as often as the policy waits, to an action. The second runs from
/// [`feedback`](Self::feedback) through [`learn`](Self::learn). A fault can end an exchange or
/// skip it, so `observe` and `feedback` must each start afresh.
///
/// # Waves
///
/// The messages of an exchange belong to numbered waves. These rules hold on every back end.
///
/// - On each link, the waves that an agent sends in must rise. It may send ahead of its waits.
/// - After a wait in one wave, it may neither send nor wait in a lower one.
/// - It may wait several times in one wave, but only once for each neighbour.
/// - [`Next::Share`] is a send on every link and a wait for every neighbour, in a wave above all
///   that the agent has used. Its neighbours may answer with a `Share`, or with a send and a wait.
///
/// | Mistake | What happens |
/// | --- | --- |
/// | It breaks one of these rules, or returns a [`Failure`]. | The agent exits. The others go on without it, in degraded steps, and the result's `missing` gives the cause. |
/// | It waits for a neighbour that goes on to a later wave without sending. | The wait ends without that message. The step is degraded, and `missing` names the link, unless it was a [`Wait::gossip`]. |
/// | Agents wait for each other in a cycle. | The run ends with an error. Under a deadline, the waits expire instead. |
pub trait Policy: Sized + Send + 'static {
    /// This agent's own part of the scenario. No other process is given it.
    type Part: Data;
    /// What the world shows it.
    type Observation: Data;
    /// What it answers.
    type Action: Data;

    /// Builds the policy at the start of a run, or when its process restarts.
    fn new(part: Self::Part, seat: &Seat) -> Result<Self, Failure>;

    /// Opens the exchange before acting.
    fn observe(
        &mut self,
        observation: Self::Observation,
        exchange: &mut Exchange,
    ) -> Progress<Self::Action>;

    /// Carries that exchange on, with what came of the last wait.
    fn plan(&mut self, _heard: Heard, _exchange: &mut Exchange) -> Progress<Self::Action> {
        Err(Failure::new("the policy waited before acting, but does not implement `plan`"))
    }

    /// Opens the exchange after acting.
    fn feedback(
        &mut self,
        _feedback: Feedback<Self::Action>,
        _exchange: &mut Exchange,
    ) -> Progress<()> {
        Ok(Next::Done(()))
    }

    /// Carries that exchange on, with what came of the last wait.
    fn learn(&mut self, _heard: Heard, _exchange: &mut Exchange) -> Progress<()> {
        Err(Failure::new("the policy waited after acting, but does not implement `learn`"))
    }

    /// What it plays after [`Exchange::abstain`].
    ///
    /// With `None` the world treats the agent as absent from the round, and gives it no feedback.
    fn default_action(&self) -> Option<Self::Action> {
        None
    }

    /// All that it remembers from one exchange to the next, for a checkpoint.
    ///
    /// `None` promises that it remembers nothing, so that a restart changes no decision.
    fn save(&self) -> Option<Vec<u8>> {
        None
    }

    /// Takes up what [`save`](Self::save) returned before a restart.
    fn restore(&mut self, _saved: &[u8]) -> Result<(), Failure> {
        Ok(())
    }

    /// Ends a run that has reached its last step. A failure here is the agent's, as at any step.
    fn finish(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// What the run folder is to keep as the agent's file `saved`, if that has changed.
    ///
    /// It is asked for after each [`save`](Self::save) and after [`finish`](Self::finish).
    fn take_export(&mut self) -> Option<Vec<u8>> {
        None
    }

    /// What a program behind it has printed since this was last asked, for the run folder.
    fn take_printed(&mut self) -> Option<Vec<u8>> {
        None
    }

    /// The choices behind its last action, private ones included, for the agent's own output.
    fn choices(&self) -> Option<Choices> {
        None
    }

    /// What else it has found out, for the same output. It is asked for with its choices.
    fn findings(&self) -> Option<Findings> {
        None
    }

    /// Whether one call may take more than some tens of milliseconds.
    ///
    /// A slow policy gets a thread of its own, so that its links stay alive while it thinks.
    fn is_slow(&self) -> bool {
        true
    }
}

/// What a policy answers to each call.
pub type Progress<T> = Result<Next<T>, Failure>;

/// How an exchange goes on.
///
/// [`Policy`] has the rules for waves.
#[derive(Debug)]
pub enum Next<T> {
    /// Waits for messages that were sent with [`Exchange::send`].
    Wait(Wait),
    /// Sends one message to every neighbour that hears this agent, and waits for all that it hears.
    Share(Wave, Message),
    /// The exchange is over.
    Done(T),
}

impl<T> Next<T> {
    /// Maps the result of a finished exchange.
    pub fn map<U>(self, finish: impl FnOnce(T) -> U) -> Next<U> {
        match self {
            Self::Wait(wait) => Next::Wait(wait),
            Self::Share(wave, message) => Next::Share(wave, message),
            Self::Done(result) => Next::Done(finish(result)),
        }
    }
}

/// A wait for one message from each of some neighbours. Those that are down are not waited for.
#[derive(Clone, Debug)]
pub struct Wait {
    /// The wave that the messages belong to.
    pub wave: Wave,
    /// Whom they come from.
    pub from: SmallVec<[PortId; 4]>,
    /// The share of the step's deadline, if it has one, after which to carry on without them.
    pub share: f32,
    /// Whether a neighbour may go on without sending, and not be missed.
    pub optional: bool,
    /// Whether it also waits for the deal that was [asked for](Exchange::ask_dealer).
    pub deal: bool,
}

impl Wait {
    /// The latest that a wait can end and still leave time to report.
    pub const LATEST: f32 = 0.8;

    /// The share of the time left that one of many waves may take.
    pub(crate) const SHARED: f32 = 0.4;

    /// A wait for these neighbours, for as long as the deadline allows.
    pub fn new(wave: Wave, from: impl IntoIterator<Item = PortId>) -> Self {
        let from = from.into_iter().collect();
        Self { wave, from, share: Self::LATEST, optional: false, deal: false }
    }

    /// A wait for the dealer alone. The agent may still send and wait in `wave` afterwards.
    pub fn deal(wave: Wave) -> Self {
        Self { deal: true, ..Self::new(wave, []) }
    }

    /// A wait for neighbours that may have stopped talking, in a wave in which the agent has sent
    /// to each of them. It shares the deadline with later waves, as [`Next::Share`] does.
    pub fn gossip(wave: Wave, from: impl IntoIterator<Item = PortId>) -> Self {
        Self { share: Self::SHARED, optional: true, ..Self::new(wave, from) }
    }

    /// A wait for children. The deeper give up first, so that their parents still hear from them.
    pub fn collect(wave: Wave, children: impl IntoIterator<Item = PortId>, depth: u32) -> Self {
        Self { share: 0.3 + 0.3 / (1.0 + depth as f32), ..Self::new(wave, children) }
    }

    /// A wait for a parent. The deeper give up last, for the same reason.
    pub fn distribute(wave: Wave, parent: PortId, depth: u32) -> Self {
        Self { share: Self::LATEST - 0.2 / (1.0 + depth as f32), ..Self::new(wave, [parent]) }
    }
}
