//! The token that a process with no launcher shows.
//!
//! A plain hash of a model would reveal it: a price list has few plausible values, and whoever saw
//! the hash could try them all. So the hash is keyed with a secret that stays in the agent's output
//! folder. Another folder has another secret, so two runs do not show whether a model has changed.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use ring::hmac;
use sepset_link::attempt::Token;
use sepset_trace::folder::at;

use super::store::replace_durably;
use super::{Participant, Role};

/// The file with the secret.
const SECRET: &str = "token-key";

/// The token of the process that plays `role` and writes to `output`.
pub fn token(role: &Role, output: &Path) -> io::Result<Token> {
    let Participant::Agent(seat) = &role.participant else { return random().map(Token) };
    // Another release may break a tie between two designs otherwise.
    let release = env!("CARGO_PKG_VERSION");
    let model = serde_json::to_vec(&(release, &role.settings.run, seat, &role.part))?;
    of_model(&model, output)
}

fn of_model(model: &[u8], output: &Path) -> io::Result<Token> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &secret(&output.join(SECRET))?);
    Ok(Token(*hmac::sign(&key, model).as_ref().first_chunk().expect("a tag has 32 bytes")))
}

/// The secret in a file, or a new one. A damaged secret might be guessed, so it has a checksum.
fn secret(path: &Path) -> io::Result<[u8; 32]> {
    let stored = |secret: &[u8; 32]| [&secret[..], &crc32fast::hash(secret).to_le_bytes()].concat();
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => vec![],
        read => read.map_err(at(path))?,
    };
    if let Some(secret) = bytes.first_chunk()
        && stored(secret) == bytes
    {
        return Ok(*secret);
    }
    let secret = random()?;
    replace_durably(path, &stored(&secret))?;
    Ok(secret)
}

fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_follows_its_model_and_cannot_be_made_without_the_folder() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let token = |model: &str, folder: usize| of_model(model.as_bytes(), folders[folder].path());
        assert_eq!(token("cheap", 0).unwrap(), token("cheap", 0).unwrap());
        assert_ne!(token("cheap", 0).unwrap(), token("dear", 0).unwrap());
        assert_ne!(token("cheap", 0).unwrap(), token("cheap", 1).unwrap());

        // A power cut must not leave a secret that anybody could guess.
        folders.iter().for_each(|folder| fs::write(folder.path().join(SECRET), [0; 36]).unwrap());
        assert_ne!(token("cheap", 0).unwrap(), token("cheap", 1).unwrap());
    }
}
