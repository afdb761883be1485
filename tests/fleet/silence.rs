//! Silence that the product is not told of: a network that swallows everything, and a long thought.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use sepset_link::actor::{Effect, Input, Timing};
use sepset_link::event::{EventKind, LinkChange};
use sepset_link::protocol::Payload;
use sepset_model::{Party, Status};

use crate::support::{chain, chain_optimum, fleet};
use crate::tamper::Tampered;
use crate::wired::{Report, Wired};

/// A TCP proxy that can go silent. A connection that it has swallowed bytes of stays open and
/// dead for good, as one does behind a firewall that lost its state.
struct Proxy {
    address: String,
    silent: Arc<AtomicBool>,
    calls: Arc<AtomicUsize>,
}

impl Proxy {
    fn to(target: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap().to_string(),
            silent: Arc::default(),
            calls: Arc::default(),
        };
        let (silent, calls) = (proxy.silent.clone(), proxy.calls.clone());
        std::thread::spawn(move || {
            for near in listener.incoming().map_while(Result::ok).take(100) {
                calls.fetch_add(1, SeqCst);
                let Ok(far) = TcpStream::connect(&target) else { return };
                let dead = Arc::new(AtomicBool::new(false));
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let (silent, dead) = (silent.clone(), dead.clone());
                    std::thread::spawn(move || pipe(from, to, &silent, &dead));
                }
            }
        });
        proxy
    }
}

fn pipe(mut from: TcpStream, mut to: TcpStream, silent: &AtomicBool, dead: &AtomicBool) {
    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        dead.fetch_or(silent.load(SeqCst), SeqCst);
        if !dead.load(SeqCst) && to.write_all(&buffer[..count]).is_err() {
            return;
        }
    }
}

#[test]
fn a_partition_that_nobody_announces_heals_to_the_optimum() {
    let mut wired = Wired::new(fleet(&chain()), Timing::default());
    let (caller, called) = (Party::Agent(2), Party::Agent(1));
    let proxy = Proxy::to(wired.address(called));
    wired.start(called);
    wired.start_with(
        caller,
        |actor| actor,
        |party| (party == called).then(|| proxy.address.clone()),
    );
    wired.until(|report| match report {
        Report::Event(at, event) if at == caller => {
            (event.kind == EventKind::Link(called, LinkChange::Connected)).then_some(())
        }
        _ => None,
    });

    proxy.silent.store(true, SeqCst);
    for party in wired.parties().into_iter().filter(|party| ![caller, called].contains(party)) {
        wired.start(party);
    }
    wired.until(|report| match report {
        Report::Event(at, event) if at == called => {
            matches!(event.kind, EventKind::Send(to, _) if to == caller).then_some(())
        }
        _ => None,
    });
    std::thread::sleep(Duration::from_secs(1));
    proxy.silent.store(false, SeqCst);

    let verdict = wired.outcome().verdict;
    assert_eq!((verdict.status, verdict.value), (Status::Optimal, Some(chain_optimum())));
    assert!(proxy.calls.load(SeqCst) > 1, "the dead connection was replaced");
}

#[test]
fn an_agent_that_thinks_for_longer_than_the_patience_is_not_given_up() {
    let patience = Duration::from_secs(2);
    let mut wired = Wired::new(fleet(&chain()), Timing { patience, ..Timing::default() });
    let meddler = Arc::new(move |input: Input, actor: &mut dyn FnMut(Input) -> Vec<Effect>| {
        if matches!(input, Input::Received(_, Payload::Turn(_))) {
            std::thread::sleep(patience * 2);
        }
        actor(input)
    });
    wired.start_with(Party::Agent(0), |actor| Box::new(Tampered { actor, meddler }), |_| None);
    wired.parties().into_iter().skip(1).for_each(|party| wired.start(party));
    assert_eq!(wired.outcome().verdict.value, Some(chain_optimum()));
}
