//! Random scripts for one exchange. All agents make the same draws, so their scripts fit together.

use sepset::{AgentId, PortId, Seat, Stream, Wave};

#[derive(Clone)]
pub enum Op {
    Send(Wave, PortId),
    Wait(Wave, Vec<PortId>),
    Gossip(Wave),
    Share(Wave),
    Abstain,
}

/// One agent's script, which keeps to the rules unless it is to have a `mistake`.
pub fn script(common: &Stream, seat: &Seat, mistake: bool) -> Vec<Op> {
    let (mut draws, mut own) = (common.named("waves"), common.named(&seat.name));
    let (mut ops, mut wave) = (vec![], draws.below(2) as Wave);
    for _ in 0..draws.below(6) {
        // Whether a message goes from one agent to another, as both ends work it out.
        let edges = common.named("edges").at(wave.into());
        let passes = |from: AgentId, to: AgentId| edges.at(from as u64).at(to as u64).chance(0.6);
        let sends = |to: &dyn Fn(AgentId) -> bool| {
            let ports = ports(seat, to).into_iter().filter(|&port| seat.ports[port].says.is_some());
            ports.map(|port| Op::Send(wave, port)).collect::<Vec<_>>()
        };
        match draws.below(6) {
            0 => ops.push(Op::Share(wave)),
            // Some share, and some spell it out.
            1 if own.chance(0.5) => ops.push(Op::Share(wave)),
            1 => {
                ops.extend(sends(&|_| true));
                ops.push(Op::Wait(wave, ports(seat, &|_| true).into_iter().rev().collect()));
            }
            // A message ripples from the lower agents to the higher within one wave.
            2 => {
                ops.push(Op::Wait(wave, ports(seat, &|from| from < seat.id)));
                ops.extend(sends(&|to| to > seat.id));
            }
            // Some have stopped talking, and are not missed.
            3 if own.chance(0.3) => {}
            3 => ops.extend(sends(&|_| true).into_iter().chain([Op::Gossip(wave)])),
            // Some messages are never read, and an agent that reads none sends ahead of its waits.
            _ => {
                ops.extend(sends(&|to| passes(seat.id, to)));
                let senders = ports(seat, &|from| passes(from, seat.id));
                let waits = senders.chunks(1 + own.below(3)).filter(|_| own.chance(0.7));
                ops.extend(waits.map(|ports| Op::Wait(wave, ports.to_vec())));
            }
        }
        wave += [1, 1, 255, 1 << 29][draws.below(4)];
    }
    if own.chance(0.03) {
        ops.insert(own.below(ops.len() + 1), Op::Abstain);
    }
    if mistake && !ops.is_empty() {
        spoil(&mut ops, &mut own, seat);
    }
    ops
}

fn ports(seat: &Seat, to: &dyn Fn(AgentId) -> bool) -> Vec<PortId> {
    (0..seat.ports.len()).filter(|&port| to(seat.ports[port].peer)).collect()
}

fn spoil(ops: &mut Vec<Op>, draws: &mut Stream, seat: &Seat) {
    let (place, other) = (draws.below(ops.len()), draws.below(ops.len()));
    match (draws.below(5), ops[place].clone()) {
        (0, _) => ops.truncate(place),
        (1, again) => ops.insert(place, again),
        (2, _) => ops.swap(place, other),
        (3, Op::Send(wave, _) | Op::Wait(wave, _) | Op::Share(wave)) => {
            ops[place] = Op::Wait(wave, ports(seat, &|_| true));
        }
        _ => drop(ops.remove(place)),
    }
}
