//! What an agent has asked of the coordinator's dealer in one exchange, and what it has been dealt.

use bytes::Bytes;

/// One agent's requests and deals, for whoever runs its policy.
#[derive(Clone, Debug, Default)]
pub struct Deals {
    /// The ticket and the number of the last request.
    asked: Option<(u64, u32)>,
    is_unsent: bool,
    is_awaited: bool,
    held: Option<Bytes>,
}

impl Deals {
    pub(crate) fn ask(&mut self, ticket: u64) {
        self.asked = Some((ticket, self.asked.map_or(0, |(_, number)| number + 1)));
        (self.is_unsent, self.is_awaited) = (true, true);
    }

    pub(crate) fn take(&mut self) -> Option<Bytes> {
        self.held.take()
    }

    /// Whether the policy has asked for any deal.
    pub(crate) fn has_asked(&self) -> bool {
        self.asked.is_some()
    }

    /// Whether the last request has yet to be answered.
    pub(crate) fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    /// The ticket and the number of a request that has yet to be passed on.
    pub fn take_request(&mut self) -> Option<(u64, u32)> {
        self.asked.filter(|_| std::mem::take(&mut self.is_unsent))
    }

    /// Takes a deal, unless it is a repeat or was meant for an earlier life of the agent.
    pub fn receive(&mut self, request: (u64, u32), deal: Bytes) {
        if self.is_awaited && self.asked == Some(request) {
            (self.held, self.is_awaited) = (Some(deal), false);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_answer_to_the_open_request_is_taken_and_only_once() {
        let mut deals = Deals::default();
        deals.ask(7);
        assert_eq!((deals.take_request(), deals.take_request()), (Some((7, 0)), None));
        deals.receive((6, 0), "for the life before".into());
        assert_eq!(deals.take(), None);
        deals.receive((7, 0), "first".into());
        assert_eq!(deals.take(), Some("first".into()));
        deals.receive((7, 0), "first".into());
        deals.ask(7);
        deals.receive((7, 0), "first".into());
        assert_eq!((deals.take(), deals.is_awaited()), (None, true));
    }
}
