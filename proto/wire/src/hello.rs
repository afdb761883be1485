//! The handshake: both ends must agree on the protocol, the run and the link's interface.

use std::collections::BTreeMap;

use sepset_link::Peer;
use sepset_link::attempt::Token;
use sepset_model::{Domain, Interface};
use tonic::Status;

use crate::codec::{decode_token, encode_token};
use crate::v1;

const PROTOCOL: u32 = 1;

/// How `name` introduces itself to `peer`.
pub fn introduce(run: &str, name: &str, peer: &Peer, token: Option<Token>) -> v1::Hello {
    let (says, hears) = (peer.says.as_ref().map(declare), peer.hears.as_ref().map(declare));
    let token = encode_token(token);
    v1::Hello { protocol: PROTOCOL, run: run.into(), name: name.into(), says, hears, token }
}

/// Checks the far end's introduction against this end's own, and returns its token.
pub fn agree(ours: &v1::Hello, theirs: &v1::Hello) -> Result<Option<Token>, Status> {
    let (us, them) = (&ours.name, &theirs.name);
    let disagreement = if ours.protocol != theirs.protocol {
        Some(format!("{us} speaks protocol {}, and {them} {}", ours.protocol, theirs.protocol))
    } else if ours.token.is_empty() != theirs.token.is_empty() {
        let old = if ours.token.is_empty() { us } else { them };
        Some(format!("{old} shows no token, as release 0.1.0 did not: upgrade it"))
    } else {
        let directions = [(&ours.says, &theirs.hears), (&ours.hears, &theirs.says)];
        let difference = directions.into_iter().find_map(|(a, b)| difference((us, a), (them, b)));
        // Parties whose manifests differ are in different runs too, but a variable's name says more.
        let runs =
            || format!("{us} and {them} belong to different runs, or have different manifests");
        difference
            .map(|cause| format!("{us} and {them} disagree about their interface: {cause}"))
            .or_else(|| (ours.run != theirs.run).then(runs))
    };
    let token = disagreement.map_or(Ok(&theirs.token), Err).map_err(Status::failed_precondition)?;
    decode_token(token).map_err(|violation| Status::invalid_argument(violation.to_string()))
}

type Side<'a> = (&'a String, &'a Option<v1::Interface>);

fn difference(ours: Side, theirs: Side) -> Option<String> {
    if ours.1 == theirs.1 {
        return None;
    }
    let (Some(a), Some(b)) = (ours.1, theirs.1) else {
        return Some("only one of them has the link running both ways".into());
    };
    let lacks = |(has, here): (_, &v1::Interface), (other, there): (_, &v1::Interface)| {
        let twins: BTreeMap<_, _> = there.variables.iter().map(|twin| (&twin.name, twin)).collect();
        here.variables.iter().find_map(|variable| {
            let name = &variable.name;
            match twins.get(name) {
                None => Some(format!("{has} has `{name}`, and {other} does not")),
                Some(twin) if values(twin) != values(variable) => Some(format!(
                    "`{name}` is {} at {has}, and {} at {other}",
                    values(variable),
                    values(twin)
                )),
                Some(_) => None,
            }
        })
    };
    let (a, b) = ((ours.0, a), (theirs.0, b));
    lacks(a, b)
        .or_else(|| lacks(b, a))
        .or_else(|| Some("they number its variables differently".into()))
}

fn values(variable: &v1::Variable) -> String {
    match variable.states.is_empty() {
        true if variable.real => "real".into(),
        true => format!("{} to {}", variable.least, variable.most),
        false => format!("[{}]", variable.states.join(", ")),
    }
}

fn declare(interface: &Interface) -> v1::Interface {
    let variables = interface.variables().iter().map(|variable| {
        let (least, most) = variable.domain.range().into_inner();
        let states = match &variable.domain {
            Domain::States(states) => states.to_vec(),
            Domain::Integers(..) | Domain::Real => vec![],
        };
        let (name, real) = (variable.name.to_string(), variable.is_real());
        v1::Variable { id: variable.id.0, name, states, least, most, real }
    });
    v1::Interface { variables: variables.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_party_that_knows_no_attempts_is_refused() {
        let old = v1::Hello { name: "a".into(), ..Default::default() };
        let new = v1::Hello { token: encode_token(Some(Token([1; 16]))), ..Default::default() };
        assert!(agree(&new, &old).unwrap_err().message().starts_with("a shows no token"));
        assert_eq!(agree(&new, &new).unwrap(), Some(Token([1; 16])));
    }

    #[test]
    fn the_one_difference_in_a_wide_interface_is_named() {
        let hello = |name: &str, width| {
            let variable = |id| v1::Variable { id, name: format!("x{id}"), ..Default::default() };
            let says = Some(v1::Interface { variables: (0..width).map(variable).collect() });
            v1::Hello { name: name.into(), hears: says.clone(), says, ..Default::default() }
        };
        let status = agree(&hello("a", 100_000), &hello("b", 100_001)).unwrap_err();
        assert!(status.message().ends_with("b has `x100000`, and a does not"), "{status}");
    }
}
