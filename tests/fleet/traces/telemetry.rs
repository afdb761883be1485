//! Real fleets export to a collector on loopback.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};

use crate::support::{Ran, Running, Sandbox};

/// Keeps each span with its service's name, unless it refuses them all.
#[derive(Clone, Default)]
struct Collector {
    spans: Arc<Mutex<Vec<(String, Span)>>>,
    refuses: bool,
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        if self.refuses {
            return Err(Status::permission_denied("no room"));
        }
        for batch in request.into_inner().resource_spans {
            let service = attribute(&batch.resource.unwrap().attributes, "service.name");
            let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.spans.lock().unwrap().extend(spans.map(|span| (service.clone(), span)));
        }
        Ok(Response::new(Default::default()))
    }
}

fn attribute(attributes: &[KeyValue], key: &str) -> String {
    let found = attributes.iter().find(|attribute| attribute.key == key).expect(key);
    match found.value.clone().unwrap().value.unwrap() {
        Value::StringValue(text) => text,
        Value::IntValue(number) => number.to_string(),
        other => panic!("{other:?}"),
    }
}

/// Runs three agents for four steps, with `collector` as their endpoint.
fn run(collector: &Collector, options: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("small.yaml", "{kind: congestion, agents: 3, steps: 4}");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let mut command = sandbox.command(&format!("run small.yaml {options}"));
        command
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
            .env(
                "OTEL_EXPORTER_OTLP_ENDPOINT",
                format!("http://{}", incoming.local_addr().unwrap()),
            )
            .env("OTEL_TRACES_EXPORTER", "OTLP")
            // Nothing is due before the end, so whatever arrives was flushed at exit.
            .env("OTEL_BSP_SCHEDULE_DELAY", "600000");
        let service = TraceServiceServer::new(collector.clone());
        tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
        tokio::task::spawn_blocking(|| Running::new(command).finish()).await.unwrap().exits(0)
    })
}

#[test]
fn a_step_is_one_trace_across_all_processes() {
    assert_one_trace_for_each_step("local");
}

#[test]
#[ignore = "needs Docker"]
fn either_compose_exports_from_its_containers_to_a_collector_on_loopback() {
    assert_one_trace_for_each_step("compose");
}

fn assert_one_trace_for_each_step(back_end: &str) {
    let collector = Collector::default();
    let ran = run(&collector, &format!("--on {back_end} --no-record --loss 0.5"));
    assert!(!ran.stderr.contains("dropped"), "{}", ran.stderr);
    let spans = collector.spans.lock().unwrap();
    let named = |name: &'static str| spans.iter().filter(move |(_, span)| span.name == name);
    let by_id: HashMap<_, _> = spans.iter().map(|found| (&found.1.span_id, found)).collect();

    assert_eq!(named("step").map(|(_, span)| &span.trace_id).collect::<BTreeSet<_>>().len(), 4);
    for (_, step) in named("step") {
        let joined = spans.iter().filter(|(_, span)| span.trace_id == step.trace_id);
        let services: BTreeSet<_> = joined.map(|(service, _)| &**service).collect();
        assert_eq!(services, ["a0", "a1", "a2", "coordinator"].into());
    }
    for (_, turn) in named("turn") {
        let (_, step) = by_id[&turn.parent_span_id];
        assert_eq!(attribute(&step.attributes, "step"), attribute(&turn.attributes, "step"));
    }
    // Each of two links carries a message each way in each step.
    assert_eq!(named("receive").count(), 16);
    for (_, receive) in named("receive") {
        let (sender, turn) = by_id[&receive.parent_span_id];
        assert_eq!((sender, &*turn.name), (&attribute(&receive.attributes, "from"), "turn"));
    }
    assert!(named("turn").any(|(_, turn)| turn.events.iter().any(|event| event.name == "drop")));
}

#[test]
fn spans_that_do_not_get_through_are_counted_and_the_run_goes_on() {
    let ran = run(&Collector { refuses: true, ..Collector::default() }, "");
    assert!(ran.stderr.contains("4 of 4 spans were dropped"), "{}", ran.stderr);
}
