//! A role as files, for a process that no launcher starts.

use std::fs;
use std::path::Path;

use sepset_scenario::Refusal;
use sepset_trace::folder::{FORMAT, read_versioned};
use sepset_wire::Credentials;
use serde::{Deserialize, Serialize};

use super::Role;

const ROLE: &str = "role.json";
/// The file with the certificate of the authority that the fleet trusts.
pub(super) const AUTHORITY: &str = "authority.pem";
const CERTIFICATE: &str = "certificate.pem";
/// The file with the process's private key.
pub(super) const KEY: &str = "key.pem";

/// The name and text of each file in a role's folder.
pub type Files = [(&'static str, String); 4];

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    role: Role,
}

/// The files from which `sepset agent` or `sepset coordinator` plays a role.
pub fn files(role: Role, Credentials { authority, certificate, key }: Credentials) -> Files {
    let role = serde_json::to_string(&Stored { format: FORMAT, role }).expect("a role is JSON");
    [(ROLE, role), (AUTHORITY, authority), (CERTIFICATE, certificate), (KEY, key)]
}

/// The role in a folder.
pub fn role(folder: &Path) -> Result<Role, Refusal> {
    let file = folder.join(ROLE);
    let Stored { role, .. } = read_versioned(&file)?;
    let wiring = role.participant.wiring();
    let dialled = wiring.channels().map(|channel| wiring.dials(channel));
    if !dialled.eq(role.addresses.iter().map(Option::is_some)) {
        return Err(Refusal::new("its addresses do not match its links").within(file.display()));
    }
    Ok(role)
}

/// The key and certificates in a folder, which must be `name`'s.
pub fn credentials(folder: &Path, name: &str) -> Result<Credentials, Refusal> {
    let credentials = Credentials {
        authority: read_pem(&folder.join(AUTHORITY))?,
        certificate: read_pem(&folder.join(CERTIFICATE))?,
        key: read_pem(&folder.join(KEY))?,
    };
    let refuse = |cause| Refusal::new(cause).within(folder.join(CERTIFICATE).display());
    credentials.check(name).map_err(refuse)?;
    Ok(credentials)
}

/// The text of a key or a certificate.
pub(super) fn read_pem(file: &Path) -> Result<String, Refusal> {
    let text = fs::read_to_string(file).map_err(|error| Refusal::new(error).within(file.display()));
    Ok(text?.trim_start_matches('\u{feff}').into())
}
