//! Reading and writing a scenario's `faults`.

use std::time::Duration;

use sepset_link::fault::{Fault, Length, Links, Period};
use sepset_model::{COORDINATOR, Party, Topology};
use serde_json::{Value, json};

use crate::{Input, Node, Refusal, composed, suggest};

/// Each fault's key, with the others that may stand beside it.
const KEYS: [(&str, &[&str]); 7] = [
    ("outage", &["link"]),
    ("loss", &["link"]),
    ("duplicate", &["link"]),
    ("delay", &["jitter", "link"]),
    ("cut", &["at", "after", "for"]),
    ("kill", &["at", "after", "for"]),
    ("pause", &["at", "after", "for"]),
];

/// The longest span of time that a scenario or a flag may name.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// A scenario's faults, whose names have yet to be matched with a topology.
#[derive(Clone)]
pub(crate) struct Faults {
    written: Vec<Node>,
    flagged: Vec<Fault>,
    one_step: bool,
}

impl Faults {
    pub fn read(list: Option<&Node>, input: &Input, one_step: bool) -> Result<Self, Refusal> {
        let written =
            list.filter(|list| !list.is_null()).map_or(Ok(&[][..]), Node::items)?.to_vec();
        let mut flagged = vec![];
        for (flag, chance, fault) in [
            ("--loss", input.loss, Fault::Loss as fn(f64, Links) -> Fault),
            ("--outage", input.outage, Fault::Outage),
        ] {
            if let Some(chance) = chance.filter(|&chance| chance != 0.0) {
                let fault = fault(chance, None);
                check(&fault, one_step).map_err(|refusal| refusal.within(flag))?;
                flagged.push(fault);
            }
        }
        Ok(Self { written, flagged, one_step })
    }

    /// Adds a fault that was given in code. It is checked once the topology is known.
    pub fn push(&mut self, fault: Fault) {
        self.flagged.push(fault);
    }

    pub fn resolve(&self, topology: &Topology) -> Result<Vec<Fault>, Refusal> {
        let resolve = |node: &Node| {
            let fault = read_fault(node, topology)?;
            check(&fault, self.one_step).map_err(|refusal| node.locate(refusal))?;
            Ok(fault)
        };
        let given = |fault: &Fault| {
            check_parties(fault, topology)?;
            check(fault, self.one_step).map(|()| *fault)
        };
        self.written.iter().map(resolve).chain(self.flagged.iter().map(given)).collect()
    }

    /// Points at the first fault that begins after a run of `steps` has ended.
    pub fn too_late(&self, steps: u32) -> Option<Refusal> {
        let starts = self.written.iter().filter_map(|fault| fault.get("at"));
        let mut late = starts
            .filter_map(|node| Some((node, node.read().ok().filter(|&at: &u32| at >= steps)?)));
        let (node, at) = late.next()?;
        let more = match late.count() {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        let last = steps.saturating_sub(1);
        Some(node.refuse(format_args!(
            "a fault at step {at}{more} never fires, because the last step is {last}"
        )))
    }
}

fn read_fault(node: &Node, topology: &Topology) -> Result<Fault, Refusal> {
    let Some(&(name, beside)) = KEYS.iter().find(|(name, _)| node.get(name).is_some()) else {
        let names = KEYS.map(|(name, _)| name);
        node.check_keys(&[&names[..], &["link", "jitter", "at", "after", "for"]].concat())?;
        return Err(node
            .refuse("this names no fault")
            .hint(format_args!("faults: {}", names.join(", "))));
    };
    node.check_keys(&[&[name], beside].concat())?;
    let subject = node.at(name);
    let party = |node: &Node| party(node.text()?, topology).map_err(|refusal| node.locate(refusal));
    let ends = |node: &Node| match node.items()? {
        [a, b] => link([party(a)?, party(b)?], topology).map_err(|refusal| node.locate(refusal)),
        _ => Err(node.refuse("a link is a list of its two ends")),
    };
    let links = node.get("link").map(ends).transpose()?;
    let span = |key| node.get(key).map_or(Ok(Duration::ZERO), read_duration);
    let period = || {
        let at = node.get("at").map_or(Ok(0), Node::read)?;
        let length = node.get("for").map_or(Ok(Length::ForGood), read_length)?;
        Ok::<_, Refusal>(Period { at, after: span("after")?, length })
    };
    Ok(match name {
        "outage" => Fault::Outage(subject.read()?, links),
        "loss" => Fault::Loss(subject.read()?, links),
        "duplicate" => Fault::Duplicate(subject.read()?, links),
        "delay" => Fault::Delay(span("delay")?, span("jitter")?, links),
        "cut" => Fault::Cut(ends(subject)?, period()?),
        "kill" => Fault::Kill(party(subject)?, period()?),
        _ => Fault::Pause(party(subject)?, period()?),
    })
}

/// Refuses a fault on an agent or a link that the fleet does not have.
fn check_parties(fault: &Fault, topology: &Topology) -> Result<(), Refusal> {
    let parties = match fault {
        Fault::Outage(_, links)
        | Fault::Loss(_, links)
        | Fault::Duplicate(_, links)
        | Fault::Delay(_, _, links) => links.as_ref().map_or(&[][..], |ends| ends),
        Fault::Cut(ends, _) => ends,
        Fault::Kill(party, _) | Fault::Pause(party, _) => std::slice::from_ref(party),
    };
    for party in parties {
        if let Party::Agent(id) = *party
            && id >= topology.agents.len()
        {
            return Err(Refusal::new(format_args!("there is no agent {id}")).about(fault.name()));
        }
    }
    match *parties {
        [a, b] => link([a, b], topology).map(drop),
        _ => Ok(()),
    }
}

/// Refuses a fault that cannot mean anything in this scenario.
fn check(fault: &Fault, one_step: bool) -> Result<(), Refusal> {
    let refuse = |cause: &str, hint: &str| Err(Refusal::new(cause).hint(hint));
    let instead = "use `loss`, or a cut with a length such as `for: 2s`";
    match *fault {
        Fault::Outage(p, _) | Fault::Loss(p, _) | Fault::Duplicate(p, _)
            if !(0.0..=1.0).contains(&p) =>
        {
            Err(Refusal::new(format_args!("`{}` is a chance from 0 to 1, not {p}", fault.name())))
        }
        Fault::Outage(..) if one_step => {
            refuse("an outage lasts a whole step, and this problem has only one", instead)
        }
        Fault::Cut(_, period) | Fault::Kill(_, period) | Fault::Pause(_, period) => {
            let in_steps = period.until().is_some();
            let stops_steps = matches!(
                fault,
                Fault::Kill(Party::Coordinator, _) | Fault::Pause(Party::Coordinator, _)
            );
            if one_step && in_steps {
                refuse("a length in steps outlasts a problem of one step", instead)
            } else if one_step && period.at > 0 {
                refuse(
                    "this problem has only step 0",
                    "use `at: 0`, with `after` to strike later in it",
                )
            } else if in_steps && stops_steps {
                refuse("no steps pass without the coordinator", "give a time, such as `for: 2s`")
            } else if in_steps && !period.after.is_zero() {
                refuse(
                    "`after` does not go with a length in steps",
                    "give a time, such as `for: 2s`",
                )
            } else {
                Ok(())
            }
        }
        _ => Ok(()),
    }
}

/// The agent, or the coordinator, with this name.
pub fn party(name: &str, topology: &Topology) -> Result<Party, Refusal> {
    let agent = || topology.find(&composed(name)).map(Party::Agent);
    (name == COORDINATOR).then_some(Party::Coordinator).or_else(agent).ok_or_else(|| {
        let names = topology.agents.iter().map(String::as_str).chain([COORDINATOR]);
        Refusal::new(format_args!("there is no agent `{name}`")).hint(suggest(name, names))
    })
}

/// The same two parties, if a link joins them.
pub fn link(ends: [Party; 2], topology: &Topology) -> Result<[Party; 2], Refusal> {
    let linked = match ends {
        [Party::Agent(a), Party::Agent(b)] => topology.link(a, b).is_some(),
        [a, b] => a != b,
    };
    let [a, b] = ends.map(|end| end.name(&topology.agents));
    linked.then_some(ends).ok_or_else(|| {
        Refusal::new(format_args!("no link joins `{a}` and `{b}`"))
            .hint("`sepset check` lists the links")
    })
}

/// Reads a span of time, such as `20ms` or `1.5s`.
pub fn duration(text: &str) -> Result<Duration, Refusal> {
    match humantime::parse_duration(text) {
        Ok(span) if span <= LONGEST => Ok(span),
        Ok(_) => Err(Refusal::new(format_args!("`{text}` is longer than the limit of a year"))),
        Err(_) => Err(Refusal::new(format_args!("`{text}` is not a span of time"))
            .hint("write it with a unit, as in 20ms or 2s")),
    }
}

fn read_duration(node: &Node) -> Result<Duration, Refusal> {
    duration(node.text()?).map_err(|refusal| node.locate(refusal))
}

fn read_length(node: &Node) -> Result<Length, Refusal> {
    let text = node.text()?;
    let length = match text.strip_suffix("steps").or_else(|| text.strip_suffix("step")) {
        Some(count) => count.trim().parse().ok().filter(|&steps| steps > 0).map(Length::Steps),
        None => duration(text).ok().map(Length::Time),
    };
    length.ok_or_else(|| {
        node.refuse(format_args!("`{text}` is not a length"))
            .hint("write `5 steps`, or a time such as `2s`")
    })
}

/// A fault as a scenario would state it.
pub fn write(fault: &Fault, agents: &[String]) -> Value {
    let span = |span: Duration| json!(humantime::format_duration(span).to_string());
    let ends = |ends: [Party; 2]| json!(ends.map(|end| end.name(agents)));
    let (subject, links, period) = match *fault {
        Fault::Outage(p, links) | Fault::Loss(p, links) | Fault::Duplicate(p, links) => {
            (json!(p), links, None)
        }
        Fault::Delay(delay, _, links) => (span(delay), links, None),
        Fault::Cut(link, period) => (ends(link), None, Some(period)),
        Fault::Kill(who, period) | Fault::Pause(who, period) => {
            (json!(who.name(agents)), None, Some(period))
        }
    };
    let mut written = json!({ fault.name(): subject });
    if let Fault::Delay(_, jitter, _) = *fault {
        written["jitter"] = span(jitter);
    }
    if let Some(link) = links {
        written["link"] = ends(link);
    }
    if let Some(Period { at, after, length }) = period {
        written["at"] = json!(at);
        if !after.is_zero() {
            written["after"] = span(after);
        }
        match length {
            Length::Steps(steps) => written["for"] = json!(format!("{steps} steps")),
            Length::Time(time) => written["for"] = span(time),
            Length::ForGood => {}
        }
    }
    written
}
