//! A run's counters, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;

use sepset_link::event::LinkChange;

use crate::{Author, Flow, Flows, Merge, State, StoredEvent, StoredEventKind};

/// Counts events as they are read.
#[derive(Default)]
pub struct Metrics {
    flows: Flows,
    steps: u64,
    degraded: u64,
    utility: Option<f64>,
    silences: u64,
    faults: BTreeMap<&'static str, u64>,
}

impl Metrics {
    /// Counts an event.
    pub fn take(&mut self, author: Author, event: &StoredEvent) {
        self.flows.take(author, event);
        match &event.kind {
            StoredEventKind::Played { utility, .. } => {
                (self.steps, self.utility) = (u64::from(event.step) + 1, Some(*utility));
            }
            StoredEventKind::Degraded => self.degraded += 1,
            StoredEventKind::Link(_, LinkChange::Silent) => self.silences += 1,
            StoredEventKind::Fault(command) => {
                *self.faults.entry(command.parts().0).or_default() += 1
            }
            _ => {}
        }
    }

    /// The text that Prometheus scrapes. Links are summed by sender, as there may be very many.
    pub fn render(&self, agents: &[String], merge: &Merge) -> String {
        let mut text = String::new();
        let mut family = |name: &str, help: &str, samples: Vec<(String, f64)>| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let _ = writeln!(text, "# HELP sepset_{name} {help}\n# TYPE sepset_{name} {kind}");
            for (labels, value) in samples {
                let _ = writeln!(text, "sepset_{name}{labels} {value}");
            }
        };
        let one = |value: u64| vec![(String::new(), value as f64)];
        family("steps_total", "Steps played.", one(self.steps));
        family("degraded_steps_total", "Steps that a fault degraded.", one(self.degraded));
        let utility = self.utility.map(|utility| (String::new(), utility));
        family("world_utility", "World utility of the last step.", utility.into_iter().collect());
        family("silences_total", "Times that a silent peer was given up.", one(self.silences));
        let faults = self.faults.iter().map(|(name, &n)| (label("command", name), n as f64));
        family("commands_total", "Kills, pauses and cuts, and their ends.", faults.collect());
        let open =
            merge.sources().iter().filter(|s| s.author.is_some() && *s.state() == State::Open);
        family("open_traces", "Processes that have begun and not ended.", one(open.count() as u64));

        let mut senders = BTreeMap::<_, Flow>::new();
        for ([from, _], flow) in self.flows.sorted() {
            *senders.entry(from).or_default() += flow;
        }
        let by_sender = |part: fn(&Flow) -> u64| {
            senders
                .iter()
                .map(|(from, f)| (label("from", from.name(agents)), part(f) as f64))
                .collect()
        };
        family("messages_sent_total", "Messages sent.", by_sender(|flow| flow.sent));
        family("messages_delivered_total", "Messages delivered.", by_sender(|flow| flow.received));
        family("resends_total", "Transmissions repeated.", by_sender(|flow| flow.resent));
        family("drops_total", "Transmissions dropped.", by_sender(|flow| flow.dropped));
        family("late_total", "Messages that came too late.", by_sender(|flow| flow.late));
        family(
            "duplicates_total",
            "Copies that were thrown away.",
            by_sender(|flow| flow.duplicate),
        );
        family("sent_bytes_total", "Size of the messages sent.", by_sender(|flow| flow.bytes));
        text
    }
}

fn label(name: &str, value: &str) -> String {
    let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("{{{name}=\"{value}\"}}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Run;

    #[test]
    fn counts_by_sender_and_keeps_names_as_text() {
        let (mut run, mut metrics) = (Run::good(), Metrics::default());
        run.topology.agents[1] = "mo\"} 1\ntor".into();
        let mut merge = run.merge();
        let take = |author, event: &StoredEvent| {
            metrics.take(author, event);
            Ok(())
        };
        merge.drain(false, take).unwrap();
        let text = metrics.render(&run.topology.agents, &merge);
        for line in
            ["sepset_world_utility 2.5", r#"sepset_sent_bytes_total{from="mo\"} 1\ntor"} 17"#]
        {
            assert!(text.lines().any(|found| found == line), "{text}");
        }
    }
}
