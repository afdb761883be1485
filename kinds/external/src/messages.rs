//! A foreign policy's own messages, which name their variables, to and from those of the links.

use sepset_api::{
    Exchange, Heard, Interface, Message, Port, PortId, Seat, Table, Values, Var, Variable, Wave,
    composed, suggest, v1,
};
use serde_json::{Map, Value};

use crate::proposal::{AgentVariables, public_name};
use crate::values;

/// How many waves of messages a policy may send in one exchange. The engine's come after these.
pub const MESSAGE_WAVES: Wave = 4096;

/// Checks one wave, and returns the message for each port.
///
/// A neighbour that is told nothing gets an empty message, since it would otherwise wait.
pub fn outgoing(
    wave: v1::PeerMessages,
    variables: &AgentVariables,
    seat: &Seat,
) -> Result<Vec<Message>, String> {
    let mut by_port = vec![None; seat.ports.len()];
    for written in &wave.messages {
        let message = read(written, variables).map_err(|cause| format!("a message: {cause}"))?;
        for port in addressees(&written.neighbour, seat)? {
            check_interface(&message, variables, &seat.ports[port])?;
            if by_port[port].replace(message.clone()).is_some() {
                return Err(format!("one wave has two messages for {}", seat.ports[port].name));
            }
        }
    }
    let empty = Message::Values(Values::from_iter([]));
    Ok(by_port.into_iter().map(|message| message.unwrap_or_else(|| empty.clone())).collect())
}

/// The messages that arrived, apart from the empty ones.
pub fn incoming(heard: Heard, exchange: &Exchange) -> v1::PeerMessages {
    let write = |(port, message): (PortId, &Message)| {
        let Port { name, hears, .. } = &exchange.seat().ports[port];
        let (interface, neighbour) = (hears.as_ref()?, name.to_string());
        let (values, tables) = match message.tables() {
            Some(tables) => (String::new(), tables.iter().map(|t| table(t, interface)).collect()),
            None => (values::write(message, interface)?, vec![]),
        };
        Some(v1::PeerMessage { neighbour, values, tables })
    };
    v1::PeerMessages { messages: heard.iter().filter_map(write).collect() }
}

/// A long list of variables is given once, and not again for each neighbour that shares it too.
pub fn neighbours(seat: &Seat) -> Vec<v1::Neighbour> {
    let neighbour = |(index, port): (usize, &Port)| {
        let before = index.checked_sub(1).and_then(|before| seat.ports[before].says.as_ref());
        let as_before =
            before.zip(port.says.as_ref()).is_some_and(|(before, says)| before.is(says));
        let variables = port.says.iter().filter(|_| !as_before).flat_map(|says| says.variables());
        let variables = variables.map(|variable| variable.name.to_string()).collect();
        v1::Neighbour { name: port.name.to_string(), variables, as_before }
    };
    seat.ports.iter().enumerate().map(neighbour).collect()
}

fn addressees(neighbour: &str, seat: &Seat) -> Result<std::ops::Range<PortId>, String> {
    if neighbour.is_empty() {
        return Ok(0..seat.ports.len());
    }
    let (name, names) = (composed(neighbour), seat.ports.iter().map(|port| &*port.name));
    match names.clone().position(|other| other == name) {
        Some(port) => Ok(port..port + 1),
        None => Err(format!("{name:.60?} is not a neighbour; {}", suggest(&name, names))),
    }
}

fn read(message: &v1::PeerMessage, variables: &AgentVariables) -> Result<Message, String> {
    match (message.values.as_str(), message.tables.as_slice()) {
        ("", []) => Ok(Message::Values(Values::from_iter([]))),
        ("", tables) => variables.tables(tables).map(Message::Tables),
        (values, []) => {
            let values: Map<String, Value> =
                serde_json::from_str(values).map_err(|_| "its values are not a JSON object")?;
            let named = variables.find_all(values.keys())?;
            values::read(&named, values.values())
        }
        _ => Err("it has both values and tables".into()),
    }
}

/// The link would refuse the message too, but could not name the variable.
fn check_interface(message: &Message, known: &AgentVariables, port: &Port) -> Result<(), String> {
    let is_carried = |id: &Var| port.says.as_ref().is_some_and(|says| says.get(*id).is_some());
    match message.variables().into_iter().find(|id| !is_carried(id)) {
        Some(id) => Err(format!(
            "a message to {} names `{}`, which that link does not carry",
            port.name,
            known.get(id).map_or("", public_name)
        )),
        None => Ok(()),
    }
}

fn table(table: &Table, interface: &Interface) -> v1::Utilities {
    let variables = table.scope().iter().filter_map(|&id| interface.get(id));
    v1::Utilities {
        variables: variables.map(|Variable { name, .. }| name.to_string()).collect(),
        shape: table.axes().map(|(_, size)| size as u32).collect(),
        cells: table.cells().iter().flat_map(|cell| cell.to_le_bytes()).collect(),
    }
}
