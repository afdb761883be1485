//! What each role sees of a sealed run, from the actors on virtual time.
//!
//! The masks are the system's, so each statistical bound is one that chance breaks less than once
//! in 10⁹ runs. Each check is also given a subject with the flaw that it looks for.

use std::collections::{BTreeMap, HashSet};
use std::iter::zip;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use sepset_api::{
    AgentId, Dealer, Document, Failure, Kind, Limits, Message, Party, Plan, Refusal, Status,
    Timing, Verdict, Wave, World,
};
use sepset_link::attempt::AttemptId;
use sepset_link::event::{Event, EventKind};
use sepset_link::protocol::{Envelope, Payload};
use sepset_sim::timed::{Cluster, Observer, Simulation};
use sepset_supervisor::Command;

use super::super::crypto::{Masks, Triples, numbers, random, to_bytes};
use super::super::dealer::SealedDealer;
use super::super::fixed::to_terms;
use super::super::schedule::Schedule;
use super::super::{SealedPolicy, SealedWorld};
use crate::Design;
use crate::model::{Claim, Decision, Rules};
use crate::tests::read;

/// How many runs a sample has.
const RUNS: usize = 100;

const MILL: AgentId = 0;
const PRESS: AgentId = 1;
const PLANT: AgentId = 2;

const PRICES: [f64; 3] = [41.17, 38.52, 44.09];

/// A chain of five firms, with the plant at the root and the press as its partner.
///
/// The mill's prices are `prices`, and `rules` are the constraints of the press.
fn chain(tables: &str, prices: [f64; 3], rules: &str) -> Design {
    let scenario = format!(
        "
tables: {tables}
objective: min
links: [[mill, press], [press, plant], [plant, depot], [depot, shop]]
agents:
  mill:
    design: {{steel: [a, b, c], ore: [near, far]}}
    utilities: {{price: {{parents: [steel], table: {prices:?}}}, haul: {{parents: [ore], table: [0, 2]}}}}
  press:
    design: {{steel: [a, b, c], panel: [thin, thick]}}
    utilities: {{work: {{parents: [steel, panel], table: [3, 5, 4, 7, 1, 2]}}}}
    constraints: [{rules}]
  plant:
    design: {{panel: [thin, thick], box: [s, l]}}
    utilities: {{work: {{parents: [panel, box], table: [1, 2, 4, 3]}}}}
  depot:
    design: {{box: [s, l], van: [x, y]}}
  shop:
    design: {{van: [x, y]}}
    utilities: {{fuel: {{parents: [van], table: [2, 1]}}}}
"
    );
    read(&scenario, &Limits::default()).unwrap()
}

/// Two models with the same shapes and the same answer, and little else in common.
fn twins() -> [Design; 2] {
    let rule = "{over: [steel, panel], forbid: [[c, thin], [a, thick]]}";
    [chain("sealed", PRICES, ""), chain("sealed", [900.0, 38.52, 40.0], rule)]
}

#[derive(Clone)]
struct Sent {
    time: Duration,
    from: Party,
    to: Party,
    payload: Payload,
}

/// All that was sent in one run, in order.
#[derive(Clone, Default)]
struct Transcript(Vec<Sent>);

impl Observer for Transcript {
    fn is_recording(&self) -> bool {
        true
    }

    fn event(&mut self, from: Party, Event { time, kind, .. }: Event) -> Result<(), Failure> {
        if let EventKind::Send(to, payload) = kind {
            self.0.push(Sent { time, from, to, payload });
        }
        Ok(())
    }
}

/// Runs a fleet, in which one party may be killed and restarted at a given time.
fn play<K: Kind>(kind: &K, restart: Option<(Party, Duration)>) -> (Verdict, Transcript) {
    let (plan, mut transcript) = (kind.plan(0), Transcript::default());
    let cluster = Cluster::new(&plan.topology, &[], 0, &Timing::default(), &mut transcript);
    let mut simulation = Simulation::start(&plan, cluster).unwrap();
    if let Some((party, time)) = restart {
        simulation.run_until(Some(time)).unwrap();
        simulation.command(Command::Kill(party)).unwrap();
        simulation.command(Command::Restart(party)).unwrap();
    }
    simulation.run_until(None).unwrap();
    let verdict = simulation.conclude().unwrap().outcome.verdict;
    (verdict, transcript)
}

fn sample<K: Kind>(kind: &K) -> Vec<Transcript> {
    (0..RUNS).map(|_| play(kind, None).1).collect()
}

impl Transcript {
    /// The masked numbers, by attempt, sender, receiver and wave.
    fn masked(&self) -> BTreeMap<(AttemptId, Party, Party, Wave), Bytes> {
        let masked = self.0.iter().filter_map(|Sent { from, to, payload, .. }| match payload {
            Payload::Envelope(Envelope {
                attempt, stamp, message: Message::Sealed(bytes), ..
            }) => Some(((*attempt, *from, *to, stamp.wave), bytes.clone())),
            _ => None,
        });
        masked.collect()
    }

    fn deals(&self, agent: AgentId) -> impl Iterator<Item = &Bytes> {
        self.0.iter().filter_map(move |sent| match &sent.payload {
            Payload::Deal(_, deal) if sent.to == Party::Agent(agent) => Some(deal),
            _ => None,
        })
    }

    /// The masked numbers that an agent is sent.
    fn received(&self, agent: AgentId) -> Vec<u8> {
        let own = self.masked().into_iter().filter(|((_, _, to, _), _)| *to == Party::Agent(agent));
        own.flat_map(|(_, bytes)| bytes).collect()
    }

    /// What it opens, by joining each message to its own of the same wave: as bits, and as numbers.
    fn opened(&self, agent: AgentId) -> [Vec<u8>; 2] {
        let (masked, mut bits, mut sums) = (self.masked(), vec![], vec![]);
        for (&(attempt, from, to, wave), theirs) in &masked {
            let own = masked.get(&(attempt, to, from, wave)).filter(|_| to == Party::Agent(agent));
            let Some(own) = own else { continue };
            bits.extend(zip(own, theirs).map(|(x, y)| x ^ y));
            // The numbers of a message come last.
            let [x, y] = [own, theirs].map(|bytes| numbers(&bytes[bytes.len() % 16..]));
            sums.extend(zip(x, y).flat_map(|(x, y)| x.wrapping_add(y).to_le_bytes()));
        }
        [bits, sums]
    }

    fn decisions(&self) -> impl Iterator<Item = (Party, Decision)> {
        self.0.iter().filter_map(|sent| match &sent.payload {
            Payload::Report(report) => {
                Some((sent.from, postcard::from_bytes(report.action.as_ref()?).unwrap()))
            }
            _ => None,
        })
    }

    fn share_of_total(&self, agent: AgentId) -> u128 {
        match self.decisions().find(|(from, _)| *from == Party::Agent(agent)).unwrap().1.claim {
            Claim::Share(bytes) => u128::from_le_bytes(bytes),
            claim => panic!("it claims {claim:?}"),
        }
    }

    /// Everything but the random bytes: when, between whom, how much, and all that is in the clear.
    fn outline(&self) -> Vec<String> {
        let line = |Sent { time, from, to, payload }: &Sent| {
            let clear = match payload {
                Payload::Envelope(Envelope { stamp, message: Message::Sealed(_), .. }) => {
                    format!("{stamp:?}")
                }
                Payload::Envelope(Envelope { stamp, message, .. }) => {
                    format!("{stamp:?} {message:?}")
                }
                Payload::Report(report) => format!("{:?} {:?}", report.partial, report.traffic),
                other => format!("{:?}", std::mem::discriminant(other)),
            };
            format!("{time:?} {from:?} {to:?} {} {clear}", payload.bytes())
        };
        let decisions =
            self.decisions().map(|(from, Decision { public, whole, legality, claim })| {
                format!("{from:?} {public:?} {whole} {legality:?} {}", claim == Claim::Nothing)
            });
        self.0.iter().map(line).chain(decisions).collect()
    }

    /// The run as it would have been had the mill left its pad out.
    fn without_the_mills_pad(&self) -> Self {
        let key = self.deals(MILL).next().unwrap()[33..65].try_into().unwrap();
        let mut run = self.clone();
        let mut own = run.0.iter_mut().filter(|sent| sent.from == Party::Agent(MILL));
        let table = own.find_map(|sent| match &mut sent.payload {
            Payload::Envelope(Envelope { message: Message::Sealed(bytes), .. }) => Some(bytes),
            _ => None,
        });
        let (table, pad) = (table.unwrap(), Masks::new(key).take::<u128>(PRICES.len()));
        *table =
            to_bytes(&Vec::from_iter(zip(numbers(table), pad).map(|(x, pad)| x.wrapping_sub(pad))));
        run
    }
}

/// Whether strings of one length pass for uniform: each bit alone, and all of them together.
fn is_uniform(strings: impl Iterator<Item = Vec<u8>>) -> bool {
    let strings: Vec<_> = strings.collect();
    assert!(strings.len() == RUNS && strings.iter().all(|bytes| bytes.len() == strings[0].len()));
    let (bits, half) = (8 * strings[0].len(), RUNS as f64 / 2.0);
    let deviations = (0..bits).map(|bit| {
        let ones = strings.iter().filter(|bytes| bytes[bit / 8] >> (bit % 8) & 1 == 1).count();
        (ones as f64 - half).powi(2) / (half / 2.0)
    });
    let (worst, chi_squared) =
        deviations.fold((0.0, 0.0), |(worst, sum), x| (x.max(worst), sum + x));
    worst <= 64.0 && chi_squared <= bits as f64 + 10.0 * (2.0 * bits as f64).sqrt()
}

fn is_hidden_from(agent: AgentId, runs: &[Transcript]) -> bool {
    is_uniform(runs.iter().map(|run| run.received(agent)))
        && [0, 1]
            .iter()
            .all(|&way| is_uniform(runs.iter().map(|run| run.opened(agent)[way].clone())))
}

#[test]
fn two_models_with_one_answer_give_the_same_messages_but_for_their_random_bytes() {
    let [(verdict, run), (twins_verdict, twins_run)] = twins().map(|design| play(&design, None));
    assert_eq!((verdict.status, verdict.value), (Status::Optimal, Some(44.52)));
    assert_eq!(verdict, twins_verdict);
    assert_eq!(run.outline(), twins_run.outline());
    assert_ne!(run.outline(), play(&chain("sealed", [1.0, 50.0, 50.0], ""), None).1.outline());
}

#[test]
fn what_an_agent_is_sent_and_opens_passes_for_uniform_unless_a_pad_is_left_out() {
    for design in twins() {
        let runs = sample(&design);
        assert!(!runs[0].opened(PRESS)[1].is_empty());
        assert!((0..5).all(|agent| is_hidden_from(agent, &runs)));
        let unpadded: Vec<_> = runs.iter().map(Transcript::without_the_mills_pad).collect();
        assert!(!is_hidden_from(PRESS, &unpadded));
    }
}

/// A sealed fleet whose dealer has the same secret in every attempt, and so reuses its masks.
struct Reusing(Design);

struct ReusingWorld(SealedWorld, Arc<Rules>);

struct ReusingDealer(SealedDealer, u64);

impl Kind for Reusing {
    const NAME: &'static str = "reusing";
    type World = ReusingWorld;
    type Policy = SealedPolicy;

    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal> {
        Design::read(document, limits).map(Self)
    }

    fn plan(&self, seed: u64) -> Plan<Self> {
        let Plan { topology, rules, parts } = self.0.plan(seed);
        Plan { topology, rules, parts }
    }
}

impl World for ReusingWorld {
    type Rules = Arc<Rules>;
    type Observation = ();
    type Action = Decision;

    fn new(rules: Arc<Rules>, seed: u64) -> Result<Self, Failure> {
        Ok(Self(SealedWorld::new(rules.clone(), seed)?, rules))
    }

    fn steps(&self) -> u32 {
        1
    }

    fn observe(&self, _agent: AgentId) {}

    fn dealer(&self) -> Result<Option<Box<dyn Dealer>>, Failure> {
        let dealer = SealedDealer::new(&self.1.sealed.as_ref().unwrap().circuits, [7; 32]);
        Ok(Some(Box::new(ReusingDealer(dealer, u64::from_le_bytes(random()?)))))
    }

    fn act(&mut self, actions: &[Option<Decision>], rewards: &mut [f64]) -> Result<f64, Failure> {
        self.0.act(actions, rewards)
    }

    fn gives_feedback(&self) -> bool {
        false
    }

    fn verdict(&self, history: &[f64], whole: bool) -> Verdict {
        self.0.verdict(history, whole)
    }
}

impl Dealer for ReusingDealer {
    fn id(&self) -> u64 {
        self.1
    }

    fn deal(&mut self, agent: AgentId) -> Vec<u8> {
        self.0.deal(agent)
    }
}

/// Whether any 16 bytes were dealt or sent twice, in one attempt or in two.
fn reuses_a_mask(run: &Transcript) -> bool {
    let sealed = run.0.iter().filter_map(|sent| match &sent.payload {
        Payload::Envelope(envelope) => envelope.message.sealed().map(|bytes| &bytes[..]),
        // A pad's key is dealt to two agents, so only an agent's own keys count.
        Payload::Deal(id, deal) if id.number == 0 => Some(&deal[1..65]),
        _ => None,
    });
    let mut seen = HashSet::new();
    !sealed.flat_map(numbers).all(|block| seen.insert(block))
}

#[test]
fn a_restart_of_anybody_at_any_time_begins_an_attempt_with_new_masks() {
    let [design, _] = twins();
    let (verdict, calm) = play(&design, None);
    let is_report = |sent: &&Sent| matches!(sent.payload, Payload::Report(_));
    let is_masked = |sent: &&Sent| matches!(sent.payload, Payload::Envelope(_));
    let first = calm.0.iter().find(is_masked).unwrap().time;
    let last = calm.0.iter().rfind(is_report).unwrap().time;
    let mut second_attempts = 0;
    for party in (0..5).map(Party::Agent).chain([Party::Coordinator]) {
        for time in (0..20).map(|part| last * part / 20) {
            let (found, run) = play(&design, Some((party, time)));
            assert_eq!(found, verdict, "{party:?} at {time:?}");
            assert!(!reuses_a_mask(&run), "{party:?} at {time:?}");
            let attempts: HashSet<_> = run.masked().into_keys().map(|key| key.0).collect();
            second_attempts += usize::from(attempts.len() == 2);
        }
        let reusing = Reusing(chain("sealed", PRICES, ""));
        assert!(!reuses_a_mask(&play(&reusing, None).1));
        assert!(reuses_a_mask(&play(&reusing, Some((party, first))).1), "{party:?}");
    }
    assert!(second_attempts > 80, "only {second_attempts} restarts came in mid-solve");
}

#[test]
fn the_dealer_is_sent_a_share_of_the_total_that_its_own_masks_do_not_explain() {
    // With the masks held fixed, whatever still varies is unknown to the dealer.
    let runs = sample(&Reusing(chain("sealed", PRICES, "")));
    let bytes = |share: u128| share.to_le_bytes().to_vec();
    for agent in [PLANT, PRESS] {
        assert!(is_uniform(runs.iter().map(|run| bytes(run.share_of_total(agent)))));
    }
    let unblinded = runs.iter().map(|run| {
        let mut from_root =
            run.masked().into_iter().filter(|(key, _)| key.1 == Party::Agent(PLANT));
        let (_, blinding) = from_root.find(|(_, message)| message.len() == 16).unwrap();
        bytes(run.share_of_total(PLANT).wrapping_sub(numbers(&blinding).sum()))
    });
    assert!(!is_uniform(unblinded));

    let is_for_dealer = |sent: &&Sent| sent.to == Party::Coordinator;
    let mut received = runs[0].0.iter().filter(is_for_dealer).map(|sent| &sent.payload);
    assert!(
        received.all(|payload| matches!(payload, Payload::DealRequest(_) | Payload::Report(_)))
    );
    let claims = runs[0].decisions().filter(|(_, decision)| decision.claim != Claim::Nothing);
    assert_eq!(claims.count(), 2);
}

#[test]
fn an_infeasible_run_tells_nobody_how_near_it_came() {
    let none = "{over: [steel], forbid: [[a], [b], [c]]}";
    let more = format!("{none}, {{over: [panel], forbid: [[thin], [thick]]}}");
    let [(verdict, run), (_, other)] = [(PRICES, none), ([9.0, 1.0, 5.0], &more)]
        .map(|(prices, rules)| play(&chain("sealed", prices, rules), None));
    assert_eq!((verdict.status, verdict.detail.get("conflict")), (Status::Infeasible, None));
    assert_eq!(run.outline(), other.outline());
    let total =
        |run: &Transcript| run.share_of_total(PLANT).wrapping_add(run.share_of_total(PRESS));
    assert_eq!(total(&run), total(&other));
    assert!(run.decisions().all(|(_, decision)| decision.public.is_empty()));
}

#[test]
fn a_winner_that_had_a_bye_opens_no_match_of_the_others() {
    // The last of three kinds of steel wins, so the press must not learn how the other two compare.
    let design = chain("sealed", [50.0, 60.0, 1.0], "");
    let (_, run) = play(&design, None);
    let schedule = Schedule::new(&design.rules.sealed.as_ref().unwrap().circuits[PRESS]);
    let mut masks = Masks::new(run.deals(PRESS).next().unwrap()[1..33].try_into().unwrap());
    for batch in &schedule.batches {
        Triples::draw(&mut masks, batch.matches());
    }
    let own = run.masked().into_iter().filter(|(key, _)| key.1 == Party::Agent(PRESS));
    let queries = own.filter_map(|(_, bytes)| Some(u64::from_le_bytes(bytes[..].try_into().ok()?)));
    let asked: Vec<_> = zip(queries, masks.take::<u64>(2)).map(|(query, r)| query ^ r).collect();
    assert_eq!(asked, [0, schedule.openings[1].blank() as u64]);
}

#[test]
fn a_child_is_allowed_what_it_uses_whatever_the_others_leave() {
    let agent = |name: &str, mass: u32| {
        format!(
            "{name}: {{design: {{{name}x: [a]}}, uses: {{mass: {{parents: [{name}x], table: [{mass}]}}}}}}"
        )
    };
    let agents = [("left", 3), ("middle", 11), ("right", 5)].map(|(name, mass)| agent(name, mass));
    let scenario = format!(
        "{{tables: sealed, limits: {{mass: {{max: 40}}}}, links: [[left, middle], [middle, right]],
          agents: {{{}}}}}",
        agents.join(", ")
    );
    let (_, run) = play(&read(&scenario, &Limits::default()).unwrap(), None);
    let allowances = run.0.iter().filter_map(|sent| match &sent.payload {
        Payload::Envelope(envelope) => Some(envelope.message.values()?.values[0]),
        _ => None,
    });
    assert_eq!(Vec::from_iter(allowances), [3, 5]);
}

/// The press's attack: it reads the first thing that the mill sends as a price list, in cents.
fn recovered_prices(run: &Transcript) -> Vec<i64> {
    let message = run.0.iter().find_map(|sent| match &sent.payload {
        Payload::Envelope(envelope) if sent.from == Party::Agent(MILL) => Some(&envelope.message),
        _ => None,
    });
    let utilities: Vec<f64> = match message.unwrap() {
        Message::Sealed(bytes) => {
            numbers(bytes).map(|units| to_terms(units as i128 >> 1)[0] * 2.0).collect()
        }
        open => open.tables().unwrap()[0].cells().into(),
    };
    utilities.iter().map(|utility| (-100.0 * utility).round() as i64).collect()
}

#[test]
fn a_parent_recovers_a_leafs_prices_from_open_tables_and_not_from_sealed_ones() {
    let cents = [4117, 3852, 4409];
    assert_eq!(recovered_prices(&play(&chain("open", PRICES, ""), None).1), cents);
    let (_, run) = play(&chain("sealed", PRICES, ""), None);
    assert!(zip(recovered_prices(&run), cents).all(|(found, price)| found != price));
    // It takes the pad too, which only the dealer and the press's own partner have.
    assert_eq!(recovered_prices(&run.without_the_mills_pad()), cents);
}
