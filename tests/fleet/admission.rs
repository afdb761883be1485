//! Who gets a link to an agent, and what may cross it. The caller here speaks `sepset.v1` by hand.

use sepset_link::actor::Timing;
use sepset_link::event::{Cause, EventKind, LinkChange};
use sepset_model::Party;
use sepset_wire::v1::link_client::LinkClient;
use sepset_wire::{Authority, Credentials, v1};
use tokio_stream::StreamExt;
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::support::{chain, fleet};
use crate::wired::{RUN, Report, Wired, runtime};

/// The chain's first agent, whose one neighbour is `a1`.
const TARGET: Party = Party::Agent(0);

fn target() -> Wired {
    let mut wired = Wired::new(fleet(&chain()), Timing::default());
    wired.start(TARGET);
    wired
}

fn shared(wired: &Wired) -> v1::Variable {
    let variable = &wired.fleet.topology().links[0].says[0].as_ref().unwrap().variables()[0];
    let (name, states) = (variable.name.to_string(), vec!["lo".into(), "hi".into()]);
    v1::Variable { id: variable.id.0, name, states, least: 0, most: 1, real: false }
}

fn hello(name: &str, variables: Vec<v1::Variable>) -> v1::Hello {
    let interface = Some(v1::Interface { variables });
    v1::Hello {
        protocol: 1,
        run: RUN.into(),
        name: name.into(),
        says: interface.clone(),
        hears: interface,
        ..v1::Hello::default()
    }
}

/// Calls the target and sends it `payloads`. With none, the call ends at the answering hello;
/// otherwise it lasts until the target hangs up.
fn call(
    wired: &Wired,
    credentials: &Credentials,
    hello: v1::Hello,
    payloads: Vec<v1::data::Payload>,
) -> Result<(), Status> {
    let listens = !payloads.is_empty();
    let data = payloads.into_iter().zip(0..).map(|(payload, number)| v1::Data {
        number,
        payload: Some(payload),
        ..v1::Data::default()
    });
    let bodies =
        std::iter::once(v1::frame::Body::Hello(hello)).chain(data.map(v1::frame::Body::Data));
    let frames: Vec<_> =
        bodies.map(|body| v1::Frame { body: Some(body), ..v1::Frame::default() }).collect();
    runtime().block_on(async {
        let channel = sepset_wire::connect(&wired.address(TARGET), "a0", credentials).await;
        let mut client =
            LinkClient::new(channel.map_err(|error| Status::from_error(error.into()))?);
        let mut answer = client
            .open(tokio_stream::iter(frames).chain(tokio_stream::pending()))
            .await?
            .into_inner();
        let greeting = answer.message().await?.and_then(|frame| frame.body);
        assert!(matches!(greeting, Some(v1::frame::Body::Hello(hello)) if hello.name == "a0"));
        let hang_up = async { while listens && matches!(answer.message().await, Ok(Some(_))) {} };
        tokio::time::timeout(crate::support::PATIENCE, hang_up)
            .await
            .expect("the link stayed open");
        Ok(())
    })
}

#[test]
fn only_a_neighbour_of_the_same_run_is_admitted() {
    let wired = target();
    let as_ = |holder: &str, claim: &str| {
        call(
            &wired,
            &wired.authority.issue(holder).unwrap(),
            hello(claim, vec![shared(&wired)]),
            vec![],
        )
    };
    as_("a1", "a1").unwrap();

    let stranger = as_("a3", "a3").unwrap_err();
    assert_eq!(
        (stranger.code(), stranger.message()),
        (Code::PermissionDenied, "a0 has no link on which a3 may call")
    );
    assert_eq!(as_("a3", "a1").unwrap_err().code(), Code::PermissionDenied);

    let mut foreign = Authority::new().unwrap().issue("a1").unwrap();
    foreign.authority = wired.authority.issue("a1").unwrap().authority;
    call(&wired, &foreign, hello("a1", vec![shared(&wired)]), vec![]).unwrap_err();
}

#[test]
fn a_disagreement_about_the_interface_is_named() {
    let wired = target();
    let states = vec!["lo".into(), "mid".into(), "hi".into()];
    let hello = hello("a1", vec![v1::Variable { states, most: 2, ..shared(&wired) }]);
    let refusal = call(&wired, &wired.authority.issue("a1").unwrap(), hello, vec![]).unwrap_err();
    assert_eq!(refusal.code(), Code::FailedPrecondition);
    assert!(
        refusal.message().ends_with("`x1` is [lo, hi] at a0, and [lo, mid, hi] at a1"),
        "{refusal}"
    );
}

#[test]
fn a_message_outside_the_interface_closes_the_link_undelivered() {
    let envelope = |message| {
        v1::data::Payload::Envelope(v1::Envelope {
            stamp: Some(v1::Stamp::default()),
            message: Some(message),
            ..v1::Envelope::default()
        })
    };
    let values = |id| {
        envelope(v1::envelope::Message::Values(v1::Values { variables: vec![id], values: vec![1] }))
    };
    let table = |id| {
        let tables = vec![v1::Axes { variables: vec![id], sizes: vec![2] }];
        envelope(v1::envelope::Message::Tables(v1::Tables { tables, cells: vec![0; 16].into() }))
    };
    let order = |_| v1::data::Payload::Finish(v1::Status::Optimal.into());
    for violation in [&values as &dyn Fn(u32) -> _, &table, &order] {
        let wired = target();
        let (inside, neighbour) = (shared(&wired), wired.authority.issue("a1").unwrap());
        let payloads = vec![table(inside.id), violation(inside.id + 1), values(inside.id)];
        call(&wired, &neighbour, hello("a1", vec![inside]), payloads).unwrap();
        let mut delivered = 0;
        wired.until(|report| {
            let Report::Event(_, event) = report else { return None };
            delivered += usize::from(matches!(event.kind, EventKind::Receive(..)));
            matches!(
                event.kind,
                EventKind::DropIncoming(.., Cause::Refused)
                    | EventKind::Link(_, LinkChange::Silent)
            )
            .then_some(())
        });
        assert_eq!(delivered, 1, "only the message before the violation");
    }
}

#[test]
fn an_agent_answers_health_checks() {
    let wired = target();
    let status = runtime().block_on(async {
        let channel = sepset_wire::connect(
            &wired.address(TARGET),
            "a0",
            &wired.authority.issue("a0").unwrap(),
        )
        .await;
        HealthClient::new(channel.unwrap())
            .check(HealthCheckRequest::default())
            .await
            .unwrap()
            .into_inner()
            .status()
    });
    assert_eq!(status, ServingStatus::Serving);
}
