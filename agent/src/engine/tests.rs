//! Two agents, with their messages carried by hand.

use sepset_model::{Link, Moment, Seat, Topology, Variable};

use super::*;
use crate::Outbox;

const PLAN: Var = Var(0);
const OWN: Var = Var::local(0);

/// Agent 0 is the parent of agent 1.
struct Party {
    engine: Engine,
    seat: Seat,
    outbox: Outbox,
    up: bool,
}

impl Party {
    fn new(id: AgentId) -> Self {
        let link = Link::between(0, 1, Interface::new([Variable::integer(PLAN, "plan", 5..=6)]));
        let seat =
            Topology { agents: Topology::numbered(2), links: vec![link] }.seats(0).remove(id);
        Self { engine: Engine::new(), seat, outbox: Outbox::default(), up: true }
    }

    /// Starts with a utility of the shared plan, slowest, and its own.
    fn start(&mut self, cells: [f64; 4]) -> Progress<Solution> {
        let place = &sepset_model::hypertree::rooted_at(2, &[[0, 1]], &[0])[self.seat.id];
        let (tables, up) = (vec![Table::new([(PLAN, 2), (OWN, 2)], cells.into())], [self.up]);
        let mut exchange = Exchange::new(&self.seat, Moment::default(), &up, &mut self.outbox);
        self.engine.start(tables, place, 4, &mut exchange)
    }

    fn resume(&mut self, message: Option<Message>) -> Progress<Solution> {
        let mut exchange = Exchange::new(&self.seat, Moment::default(), &[true], &mut self.outbox);
        self.engine.resume(Heard::new(&[(0, 0)], &[message]), &mut exchange)
    }

    fn sent(&mut self, wave: Wave) -> Option<Message> {
        self.outbox.sent.pop().filter(|sent| sent.wave == wave).map(|sent| sent.message)
    }
}

fn done(progress: Progress<Solution>) -> Solution {
    match progress.unwrap() {
        Next::Done(solution) => solution,
        waiting => panic!("still {waiting:?}"),
    }
}

/// Xiang and Hanshar: with two optimal joint plans, agents that each pick one may not match.
#[test]
fn passing_values_down_keeps_tied_optima_from_splitting_the_team() {
    let (above, below) = ([0.0, 0.0, 1.0, 0.0], [2.0, 0.0, 0.0, 1.0]);
    let (mut parent, mut child) = (Party::new(0), Party::new(1));
    parent.start(above).unwrap();
    child.start(below).unwrap();
    let collected = child.sent(4);
    assert_eq!(collected, Some(Message::Tables(vec![Table::new([(PLAN, 2)], vec![2.0, 1.0])])));
    let decided = done(parent.resume(collected));
    assert_eq!(decided.total(), Some(2.0));

    // Either plan is worth 2, so the child's best answer depends on which the parent took.
    for (value, position) in [(5, 0), (6, 1)] {
        child.start(below).unwrap();
        let told = Message::Values([(PLAN, value)].into_iter().collect());
        let followed = done(child.resume(Some(told)));
        assert_eq!((followed.position(PLAN), followed.position(OWN)), (position, position));
    }
    child.start(below).unwrap();
    let followed = done(child.resume(parent.sent(5)));
    assert_eq!(followed.position(PLAN), decided.position(PLAN));
    assert!(followed.is_whole() && decided.is_whole() && followed.total().is_none());
}

#[test]
fn a_child_without_its_parent_does_its_own_best() {
    let cells = [1.0, 0.0, 0.0, 3.0];
    let mut unanswered = Party::new(1);
    unanswered.start(cells).unwrap();
    let mut cut = Party { up: false, ..Party::new(1) };
    for alone in [done(unanswered.resume(None)), done(cut.start(cells))] {
        assert_eq!((alone.total(), alone.position(PLAN), alone.position(OWN)), (Some(3.0), 1, 1));
        assert!(!alone.is_whole());
    }
}

#[test]
fn a_parent_that_lacks_a_table_still_sends_values() {
    let mut parent = Party::new(0);
    parent.start([0.0, 0.0, 1.0, 0.0]).unwrap();
    assert!(!done(parent.resume(None)).is_whole());
    assert_eq!(parent.sent(5), Some(Message::Values([(PLAN, 6)].into_iter().collect())));
}

#[test]
fn both_abstain_when_each_forbids_what_the_other_allows() {
    const NO: f64 = f64::NEG_INFINITY;
    let (mut parent, mut child) = (Party::new(0), Party::new(1));
    parent.start([NO, NO, 0.0, 0.0]).unwrap();
    child.start([0.0, 0.0, NO, NO]).unwrap();
    assert!(!done(parent.resume(child.sent(4))).is_legal());
    assert!(!done(child.resume(parent.sent(5))).is_legal());
    assert!(parent.outbox.abstained && child.outbox.abstained);
}

#[test]
fn the_wrong_message_is_a_failure_that_names_the_sender() {
    let no_values = || Message::Values([].into_iter().collect());
    for (id, message, expected) in [
        (0, no_values(), "a1 did not send tables"),
        (1, Message::Tables(vec![]), "a0 did not send values"),
        (1, no_values(), "a0 did not send a value for each variable of the interface"),
    ] {
        let mut party = Party::new(id);
        party.start([0.0; 4]).unwrap();
        assert_eq!(party.resume(Some(message)).unwrap_err().to_string(), expected);
    }
}
