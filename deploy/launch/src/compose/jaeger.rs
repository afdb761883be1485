//! Jaeger beside a Compose fleet.
//!
//! It meets each process on a network of their own, and forwards nothing. Its query service
//! listens on none of those, so that no agent can read what another has exported.

use std::fmt::{self, Write};
use std::net::Ipv4Addr;

use super::networks::Subnet;
use crate::containers::Deployment;

/// No agent's service has an underscore in its name, and nor has a link's network.
const SERVICE: &str = "jaeger_v2";
const VIEWER: &str = "jaeger__viewer";

pub(crate) const CONFIG: &str = "jaeger.yaml";
pub(crate) const URL: &str = "http://127.0.0.1:16686";

/// Jaeger's part of a Compose project.
pub(crate) struct Jaeger<'a> {
    pub deployment: &'a Deployment<'a>,
    /// The subnet of its own page, and then one for each party.
    pub subnets: &'a [Subnet],
}

impl Jaeger<'_> {
    fn networks(&self) -> impl Iterator<Item = (String, Subnet)> {
        let own = self.deployment.parties().map(|party| network(self.deployment.service(party)));
        std::iter::once(VIEWER.into()).chain(own).zip(self.subnets.iter().copied())
    }

    /// A service's network with Jaeger, as an entry of its `networks`, and the keys that make it
    /// export there.
    pub fn client(&self, service: &str) -> (String, String) {
        let found = self.networks().find(|(name, _)| *name == network(service));
        let (name, subnet) = found.expect("every party has a subnet");
        let keys = format!(
            r#"    depends_on: [{SERVICE}]
    environment:
      <<: *variables
      OTEL_EXPORTER_OTLP_PROTOCOL: grpc
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: grpc
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://{jaeger}:4317
"#,
            jaeger = address(subnet),
        );
        (format!("{name}: {{ipv4_address: {}}}", subnet.host(1)), keys)
    }

    pub fn write_service(&self, f: &mut impl Write) -> fmt::Result {
        write!(
            f,
            r#"
  {SERVICE}:
    image: "${{JAEGER_IMAGE:-jaegertracing/jaeger:2.14.0}}"
    command: [--config, /{CONFIG}]
    volumes: [{{type: bind, source: ./{CONFIG}, target: /{CONFIG}, read_only: true}}]
    ports: ["127.0.0.1:16686:16686"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # It is no way between containers, and on each network answers for that one address alone.
    sysctls: {{net.ipv4.ip_forward: 0, net.ipv4.conf.all.arp_ignore: 1}}
    networks:
"#
        )?;
        self.networks().try_for_each(|(name, subnet)| {
            writeln!(f, "      {name}: {{ipv4_address: {}}}", address(subnet))
        })
    }

    pub fn write_networks(&self, f: &mut impl Write) -> fmt::Result {
        self.networks().try_for_each(|(name, subnet)| {
            // A port can be published only from a network that the host is on.
            let closed = if name == VIEWER { "" } else { "\n    <<: *network" };
            writeln!(f, "  {name}:{closed}\n    ipam: {{config: [{{subnet: {subnet}}}]}}")
        })
    }

    /// Jaeger's own settings.
    pub fn config(&self) -> String {
        let viewer = address(self.subnets[0]);
        format!(
            r#"receivers:
  otlp: {{protocols: {{grpc: {{endpoint: "0.0.0.0:4317"}}}}}}
exporters:
  jaeger_storage_exporter: {{trace_storage: spans}}
extensions:
  jaeger_storage: {{backends: {{spans: {{memory: {{max_traces: 100000}}}}}}}}
  jaeger_query:
    storage: {{traces: spans}}
    # No agent is on the network of this address.
    http: {{endpoint: "{viewer}:16686"}}
    grpc: {{endpoint: "127.0.0.1:16685"}}
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces: {{receivers: [otlp], exporters: [jaeger_storage_exporter]}}
"#
        )
    }
}

fn network(service: &str) -> String {
    format!("jaeger_{service}")
}

/// Jaeger's address in one of its subnets.
fn address(subnet: Subnet) -> Ipv4Addr {
    subnet.host(0)
}
