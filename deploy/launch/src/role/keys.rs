//! Keys and certificates for separate parties. A key never leaves the folder that it is made in.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sepset_scenario::Refusal;
use sepset_scenario::command::taken;
use sepset_trace::folder::at;
use sepset_wire::{Authority, SigningRequest};

use super::stored::{AUTHORITY, KEY, read_pem};
use crate::error::{Context, Result};
use sepset_trace::private;

const AUTHORITY_KEY: &str = "authority-key.pem";
const REQUEST: &str = "request.pem";

/// The files of a new key.
pub struct KeyFiles {
    /// The key, to be kept.
    pub secret: PathBuf,
    /// The certificate or request that goes with it, to be handed out.
    pub public: PathBuf,
}

/// Makes the authority that all parties trust.
pub fn create_authority(folder: &Path) -> Result<KeyFiles> {
    let authority = Authority::lasting().context("cannot make an authority")?;
    write_pair(folder, (AUTHORITY_KEY, &authority.key()), (AUTHORITY, authority.certificate()))
}

/// Makes a party's key, and its request for a certificate.
pub fn create_request(folder: &Path, name: &str) -> Result<KeyFiles> {
    let (key, request) = SigningRequest::generate(name).context("cannot make a key")?;
    write_pair(folder, (KEY, &key), (REQUEST, &request))
}

/// As the authority in `folder`, answers the request of `name` with a certificate in PEM.
pub fn sign(folder: &Path, name: &str, request: &Path, valid: Duration) -> Result<String> {
    let key = folder.join(AUTHORITY_KEY);
    let authority = Authority::from_pem(read_pem(&folder.join(AUTHORITY))?, &read_pem(&key)?)
        .map_err(|error| Refusal::new(error).within(key.display()))?;
    let request = SigningRequest::from_pem(&read_pem(request)?, name)
        .map_err(|error| Refusal::new(error).within(request.display()))?;
    Ok(authority.sign(&request, valid).context("cannot sign the request")?)
}

/// Writes a key and its public half, each given as a name and a text, unless either file exists.
fn write_pair(folder: &Path, secret: (&str, &str), public: (&str, &str)) -> Result<KeyFiles> {
    let files = KeyFiles { secret: folder.join(secret.0), public: folder.join(public.0) };
    if let Some(path) = [&files.secret, &files.public].into_iter().find(|path| path.exists()) {
        return Err(taken(path).hint("name another folder with --keys").into());
    }
    private::create_dir(folder)?;
    private::create(&files.secret, secret.1)?;
    fs::write(&files.public, public.1).map_err(at(&files.public))?;
    Ok(files)
}
