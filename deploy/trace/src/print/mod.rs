//! Events as lines. Messages are nearly all of a trace, so their lines avoid `format!`.

mod json;
mod record;
mod text;

use std::ops::RangeInclusive;

pub use json::json;
pub(crate) use record::clipped;
use sepset_model::{Party, Var};
pub(crate) use text::describe;
pub use text::text;

use crate::{Author, Names, StoredEvent, StoredEventKind};

/// Which events to show. An empty part lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Those by or about any of these.
    pub parties: Vec<Party>,
    /// Those on the link between these two.
    pub link: Option<[Party; 2]>,
    /// Those of these steps.
    pub steps: Option<RangeInclusive<u32>>,
    /// Those of these [kinds](StoredEventKind::NAMES).
    pub kinds: Vec<String>,
    /// Only those between agents.
    pub peers: bool,
}

impl Filter {
    /// Whether the event is shown.
    pub fn admits(&self, author: Author, StoredEvent { step, kind, .. }: &StoredEvent) -> bool {
        let involves = |party| author == Some(party) || kind.mentions(|named| named == party);
        let last = match *kind {
            StoredEventKind::Totals(span, _) => step.saturating_add(span.saturating_sub(1)),
            _ => *step,
        };
        let between_peers = || {
            author != Some(Party::Coordinator) && kind.mentions(|party| party != Party::Coordinator)
        };
        self.steps.as_ref().is_none_or(|steps| step <= steps.end() && last >= *steps.start())
            && (self.kinds.is_empty() || self.kinds.iter().any(|name| name == kind.name()))
            && (self.parties.is_empty() || self.parties.iter().copied().any(involves))
            && (!self.peers || between_peers())
            && self.link.is_none_or(|ends| {
                ends.into_iter().all(involves) && author.is_none_or(|local| ends.contains(&local))
            })
    }

    /// Whether the messages between two parties are shown.
    pub fn admits_link(&self, [a, b]: [Party; 2]) -> bool {
        (self.parties.is_empty() || self.parties.iter().any(|&party| party == a || party == b))
            && self.link.is_none_or(|ends| ends == [a, b] || ends == [b, a])
            && !(self.peers && [a, b].contains(&Party::Coordinator))
    }
}

/// Appending to a line.
trait Line {
    fn text(&mut self, text: &str) -> &mut Self;

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// A number, with `fill` before it to make up the fill's own width.
    fn padded(&mut self, number: u64, fill: &str) -> &mut Self {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format(number);
        self.text(&fill[digits.len().min(fill.len())..]).text(digits)
    }

    /// Microseconds as seconds.
    fn seconds(&mut self, time: u64, fill: &str) -> &mut Self {
        self.padded(time / 1_000_000, fill).text(".").padded(time % 1_000_000, "000000")
    }

    fn value(&mut self, names: &Names, variable: Var, value: i32) -> &mut Self {
        match names.state(variable, value) {
            Some(state) => self.text(state),
            None => self.number(value),
        }
    }

    /// A value from a message of reals, in which some variables may be discrete.
    fn real(&mut self, names: &Names, variable: Var, number: f64) -> &mut Self {
        let whole = number as i32;
        match f64::from(whole) == number {
            true => self.value(names, variable, whole),
            false => self.text(&serde_json::Value::from(number).to_string()),
        }
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        between: &str,
        mut item: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (place, each) in items.into_iter().enumerate() {
            item(if place == 0 { self } else { self.text(between) }, each);
        }
        self
    }

    fn agents(&mut self, names: &Names, agents: &[usize], between: &str) -> &mut Self {
        self.list(agents, between, |line, &agent| line.text(names.party(Party::Agent(agent))))
    }

    /// A plain enum's variant, by the name that serde gives it.
    fn word(&mut self, variant: impl serde::Serialize) -> &mut Self {
        self.text(serde_json::json!(variant).as_str().expect("the variant has no fields"))
    }
}

impl Line for String {
    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.push_str(text);
        self
    }
}

/// The links of a forest, each as a parent and its child.
fn tree_links(parents: &[Option<usize>]) -> impl Iterator<Item = [usize; 2]> {
    parents.iter().enumerate().filter_map(|(child, parent)| Some([(*parent)?, child]))
}
