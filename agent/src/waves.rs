//! The order in which a policy may use waves. Every back end holds policies to it with this code.

use sepset_model::{Failure, PortId, Seat, Wave};

use crate::Wait;

/// A policy that waits for nobody this often in one wave is taken to be in an endless loop.
const MOST_EMPTY_WAITS: u32 = 1000;

/// The waves that one agent has used in an exchange. The rules are in [`Policy`](crate::Policy).
///
/// Bounds are `u64`, so that they can lie above the last wave.
#[derive(Clone, Debug, Default)]
pub struct WaveOrder {
    /// The lowest wave in which it may still send or wait.
    current: u64,
    /// The lowest wave above all that it has used.
    unused: u64,
    empty_waits: u32,
    /// Empty until a port is used by itself, so that an agent that only shares pays nothing.
    ports: Vec<PortOrder>,
}

/// The lowest waves that are left on one link.
#[derive(Clone, Copy, Debug, Default)]
struct PortOrder {
    send: u64,
    wait: u64,
}

impl WaveOrder {
    /// Begins a new exchange.
    #[inline]
    pub fn reset(&mut self) {
        (self.current, self.unused, self.empty_waits) = (0, 0, 0);
        self.ports.clear();
    }

    /// Checks and notes a message to one neighbour.
    #[inline(always)]
    pub fn send(&mut self, seat: &Seat, port: PortId, wave: Wave) -> Result<(), Failure> {
        let wave = self.enter(seat, wave)?;
        let lowest = std::mem::replace(&mut self.ports[port].send, wave + 1);
        if wave < lowest {
            return Err(sent_again(seat, port, wave, lowest - 1));
        }
        Ok(())
    }

    /// Checks and notes a wait.
    #[inline(always)]
    pub fn wait(&mut self, seat: &Seat, wait: &Wait) -> Result<(), Failure> {
        let wave = self.enter(seat, wait.wave)?;
        if std::mem::replace(&mut self.current, wave) != wave {
            self.empty_waits = 0;
        }
        let mut is_empty = true;
        for &port in &wait.from {
            let Some(order) = self.ports.get_mut(port) else { continue };
            if wave < std::mem::replace(&mut order.wait, wave + 1) {
                let name = &seat.ports[port].name;
                return Err(refuse(format_args!("it waited twice for {name} in wave {wave}")));
            }
            is_empty = false;
        }
        self.empty_waits += u32::from(is_empty);
        if self.empty_waits > MOST_EMPTY_WAITS {
            return Err(refuse(format_args!("it keeps waiting for nobody in wave {wave}")));
        }
        Ok(())
    }

    /// Checks and notes a [`Share`](crate::Next::Share), which uses up its wave on every link.
    #[inline(always)]
    pub fn share(&mut self, wave: Wave) -> Result<(), Failure> {
        let wave = u64::from(wave);
        if wave < self.unused {
            let used = self.unused - 1;
            return Err(refuse(format_args!("it shared in wave {wave} after using wave {used}")));
        }
        (self.current, self.unused) = (wave + 1, wave + 1);
        Ok(())
    }

    #[inline(always)]
    fn enter(&mut self, seat: &Seat, wave: Wave) -> Result<u64, Failure> {
        let wave = u64::from(wave);
        if wave < self.current {
            return Err(refuse(format_args!("it used wave {wave} after that wave was over")));
        }
        self.unused = self.unused.max(wave + 1);
        if self.ports.is_empty() {
            self.ports.resize(seat.ports.len(), PortOrder::default());
        }
        Ok(wave)
    }
}

#[cold]
fn sent_again(seat: &Seat, port: PortId, wave: u64, last: u64) -> Failure {
    let name = &seat.ports[port].name;
    match wave == last {
        true => refuse(format_args!("it sent {name} two messages in wave {wave}")),
        false => refuse(format_args!("it sent {name} wave {wave} after wave {last}")),
    }
}

#[cold]
fn refuse(cause: std::fmt::Arguments) -> Failure {
    Failure::new(cause)
}

#[cfg(test)]
mod tests {
    use sepset_model::{Interface, Link, Topology};

    use super::*;

    /// Plays `send PORT WAVE`, `wait PORT WAVE` and `share WAVE` at an agent with two neighbours.
    fn play(script: &str) -> Result<(), String> {
        let links = [1, 2].map(|peer| Link::between(0, peer, Interface::new([]))).into();
        let seat = &Topology { agents: Topology::numbered(3), links }.seats(0)[0];
        let mut order = WaveOrder::default();
        let played = script.split(", ").try_for_each(|line| {
            let words: Vec<_> = line.split(' ').collect();
            let wave = words[words.len() - 1].parse().unwrap();
            match words[0] {
                "send" => order.send(seat, words[1].parse().unwrap(), wave),
                "wait" => order.wait(seat, &Wait::new(wave, words[1].parse().ok())),
                _ => order.share(wave),
            }
        });
        played.map_err(|failure| failure.to_string())
    }

    #[test]
    fn a_policy_may_send_ahead_and_wait_for_each_neighbour_in_turn() {
        let script = "send 0 9, send 1 2, wait 0 2, wait - 2, wait 1 2, send 1 3, share 4294967295";
        assert_eq!(play(script), Ok(()));
    }

    #[test]
    fn each_mistake_is_named() {
        for (script, mistake) in [
            ("send 0 1, send 0 1", "it sent a1 two messages in wave 1"),
            ("send 1 2, send 1 1", "it sent a2 wave 1 after wave 2"),
            ("wait 0 2, send 1 1", "it used wave 1 after that wave was over"),
            ("wait 0 2, wait 1 1", "it used wave 1 after that wave was over"),
            ("share 2, send 0 2", "it used wave 2 after that wave was over"),
            ("wait 0 2, wait 0 2", "it waited twice for a1 in wave 2"),
            ("send 0 2, share 2", "it shared in wave 2 after using wave 2"),
            ("share 0, share 0", "it shared in wave 0 after using wave 0"),
            (&["wait - 3"; 1001].join(", "), "it keeps waiting for nobody in wave 3"),
        ] {
            assert_eq!(play(script), Err(mistake.into()));
        }
    }
}
