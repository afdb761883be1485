//! OpenTelemetry: a step as one trace across a fleet's processes.
//!
//! The coordinator opens a `step` span. Each agent's `turn` is its child, and each message's
//! `receive` is a child of the sender's turn, by the context that the frame carried.

mod export;

use std::collections::HashMap;
use std::sync::Arc;

use export::Export;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use sepset_link::Wiring;
use sepset_link::actor::Channel;
use sepset_link::event::{Cause, Event, EventKind};
use sepset_link::protocol::Payload;
use sepset_model::Party;
use tracing::field::Empty;
use tracing::{Dispatch, Span, info, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::layer::SubscriberExt;

use crate::StoredPayload;

/// The key of a W3C trace context.
const TRACEPARENT: &str = "traceparent";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The standard variables that an export heeds, which a container has to be handed.
pub const VARIABLES: &[&str] = &[
    "OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
    "OTEL_BSP_MAX_QUEUE_SIZE",
    "OTEL_BSP_SCHEDULE_DELAY",
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_PROTOCOL",
    "OTEL_EXPORTER_OTLP_TIMEOUT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL",
    "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT",
    "OTEL_RESOURCE_ATTRIBUTES",
    "OTEL_SDK_DISABLED",
    "OTEL_SERVICE_NAME",
    "OTEL_TRACES_EXPORTER",
    "OTEL_TRACES_SAMPLER",
    "OTEL_TRACES_SAMPLER_ARG",
];

/// The variable that names a collector, and its value.
fn endpoint() -> Option<(&'static str, String)> {
    let names = ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"];
    names.into_iter().find_map(|name| Some((name, variable(name)?)))
}

/// If spans are to be exported, the variable that says where, and its value or its default.
pub fn collector() -> Option<(&'static str, String)> {
    let protocol = variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
        .or_else(|| variable("OTEL_EXPORTER_OTLP_PROTOCOL"));
    let port =
        if protocol.is_some_and(|name| name.eq_ignore_ascii_case("grpc")) { 4317 } else { 4318 };
    let default = ("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://localhost:{port}"));
    is_wanted().then(|| endpoint().unwrap_or(default))
}

/// Whether the standard variables ask for spans to be exported.
fn is_wanted() -> bool {
    let disabled = variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    !disabled
        && match variable("OTEL_TRACES_EXPORTER") {
            Some(exporters) => {
                exporters.split(',').any(|exporter| exporter.trim().eq_ignore_ascii_case("otlp"))
            }
            None => endpoint().is_some(),
        }
}

/// Turns one process's events into spans.
pub struct Telemetry {
    /// A subscriber of its own, so that nothing that a policy logs is exported.
    dispatch: Dispatch,
    spans: Spans,
    export: Export,
}

impl Telemetry {
    /// Starts exporting, if that is wanted. A run is never lost to its telemetry.
    pub fn start(run: &str, wiring: &Wiring) -> Option<Self> {
        if !is_wanted() {
            return None;
        }
        let started = Export::start(resource(run, &wiring.name));
        let export =
            started.inspect_err(|e| tracing::warn!("no spans are exported: {e:#}")).ok()?;
        let provider = SdkTracerProvider::builder().with_span_processor(export.queue()).build();
        let layer = tracing_opentelemetry::layer()
            .with_tracer(provider.tracer("sepset"))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false);
        let spans = Spans {
            heard: vec![None; wiring.peers.len()],
            wiring: wiring.clone(),
            open: Span::none(),
            step: None,
            context: None,
        };
        Some(Self { dispatch: tracing_subscriber::registry().with(layer).into(), spans, export })
    }

    /// The context that frames should carry now.
    pub fn context(&self) -> Option<Arc<str>> {
        self.spans.context.clone()
    }

    /// Notes the context of the frame that has just arrived on a channel.
    pub fn hear(&mut self, channel: Channel, context: Arc<str>) {
        self.spans.heard[channel] = Some(context);
    }

    /// Adds an event to the spans.
    pub fn record(&mut self, event: &Event) {
        tracing::dispatcher::with_default(&self.dispatch, || self.spans.record(event));
    }

    /// Exports what is left, and says how many spans did not get through.
    pub fn stop(self) {
        drop(self.spans);
        self.export.stop();
    }
}

/// Each process is a service of its own, unless the variables name one.
fn resource(run: &str, name: &str) -> Resource {
    let attributes = [("service.instance.id", name), ("sepset.run", run)];
    let attributes =
        attributes.map(|(key, value)| opentelemetry::KeyValue::new(key, value.to_owned()));
    let resource = Resource::builder().with_attributes(attributes);
    let named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
    if named { resource.build() } else { resource.with_service_name(name.to_owned()).build() }
}

struct Spans {
    wiring: Wiring,
    /// For each channel, the context of its latest payload.
    heard: Vec<Option<Arc<str>>>,
    /// The coordinator's step, or the agent's turn.
    open: Span,
    step: Option<u32>,
    /// That span's context. It outlasts the span, for the report and for resends.
    context: Option<Arc<str>>,
}

impl Spans {
    fn record(&mut self, Event { step, kind, .. }: &Event) {
        // OpenTelemetry's integers are signed, and any other would be exported as text.
        let number = i64::from(*step);
        match kind {
            EventKind::Send(_, Payload::Turn(_)) if self.step.replace(*step) != Some(*step) => {
                let span = info_span!(parent: None, "step", step = number, world_utility = Empty);
                self.begin(span);
            }
            EventKind::Send(_, Payload::Turn(_)) => {}
            EventKind::Send(_, Payload::Report(_) | Payload::Finish(..)) => {
                self.open = Span::none()
            }
            EventKind::Receive(peer, Payload::Turn(turn)) => {
                let input = turn.observation.as_ref().or(turn.feedback.as_ref());
                let step = input.map(|input| i64::from(input.moment.step));
                let span = info_span!(parent: None, "turn", step, turn = i64::from(turn.number));
                self.begin(self.adopt(span, *peer));
            }
            EventKind::Receive(peer, payload @ Payload::Envelope(envelope)) => {
                let span = info_span!(
                    parent: None,
                    "receive",
                    step = i64::from(envelope.step),
                    from = self.name(*peer),
                    variables = self.variables(*peer, payload),
                    bytes = envelope.message.bytes() as i64,
                );
                drop(self.adopt(span, *peer));
            }
            EventKind::Receive(..)
            | EventKind::Tree { .. }
            | EventKind::OffTree
            | EventKind::Incident(_)
            | EventKind::LiveFaults(_)
            | EventKind::World(..)
            | EventKind::Retried(_) => {}
            EventKind::Send(peer, payload) => self.message("send", *peer, payload, None),
            EventKind::Resend(peer, payload) => self.message("resend", *peer, payload, None),
            EventKind::DropOutgoing(peer, payload, cause)
            | EventKind::DropIncoming(peer, payload, cause) => {
                self.message("drop", *peer, payload, Some(*cause));
            }
            EventKind::Link(peer, change) => {
                self.open.in_scope(|| info!(peer = self.name(*peer), ?change, "link"))
            }
            EventKind::Exchanged { phase, partial, .. } => {
                self.open.in_scope(|| info!(?phase, partial, "exchanged"));
            }
            EventKind::Played { utility, .. } => _ = self.open.record("world_utility", utility),
            EventKind::Degraded(step) => {
                self.open.in_scope(|| info!(step = i64::from(*step), "degraded"))
            }
        }
    }

    fn begin(&mut self, span: Span) {
        let mut carrier = HashMap::new();
        TraceContextPropagator::new().inject_context(&span.context(), &mut carrier);
        (self.open, self.context) = (span, carrier.remove(TRACEPARENT).map(Into::into));
    }

    /// Makes a span the child of whichever one `peer` last sent from.
    fn adopt(&self, span: Span, peer: Party) -> Span {
        if let Some(context) = &self.heard[self.channel(peer)] {
            let carrier = HashMap::from([(TRACEPARENT.to_owned(), context.to_string())]);
            let parent = TraceContextPropagator::new().extract(&carrier);
            span.set_parent(parent).expect("the span has not started");
        }
        span
    }

    fn message(&self, what: &str, peer: Party, payload: &Payload, cause: Option<Cause>) {
        let stored = StoredPayload::of(payload, false);
        self.open.in_scope(|| {
            info!(
                peer = self.name(peer),
                sort = stored.name(),
                variables = self.variables(peer, payload),
                bytes = stored.bytes() as i64,
                cause = cause.map(tracing::field::debug),
                "{what}"
            );
        });
    }

    /// The interface variables that a message names. Any others in a refused one are left out.
    fn variables(&self, peer: Party, payload: &Payload) -> Option<String> {
        let (Payload::Envelope(envelope), link) = (payload, &self.wiring.peers[self.channel(peer)])
        else {
            return None;
        };
        let named = |id| [&link.says, &link.hears].into_iter().flatten().find_map(|i| i.get(id));
        let variables = envelope.message.variables().into_iter().filter_map(named);
        Some(variables.map(|variable| &*variable.name).collect::<Vec<_>>().join(", "))
    }

    fn channel(&self, peer: Party) -> Channel {
        self.wiring.channel(peer).expect("events are about a process's own links")
    }

    fn name(&self, peer: Party) -> &str {
        &self.wiring.peers[self.channel(peer)].name
    }
}
