//! How `sepset fault` reaches the launcher of a running fleet.
//!
//! The launcher listens on loopback, and admits those who can read a token in the run folder.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sepset_link::fault::Fault;
use sepset_scenario::Refusal;
use sepset_supervisor::Command;
use sepset_trace::folder::read_json;
use sepset_trace::private;
use sepset_trace::serve::is_same_secret;
use sepset_wire::accept;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};

use crate::error::{Context, Result};
use crate::{Error, json_line};

const FILE: &str = "control.json";
const LONGEST_TOKEN: u64 = 1024;
/// A request may hold a connectivity log.
const LONGEST_REQUEST: u64 = 256 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);

/// What a launcher can be asked to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Release a fleet that is held.
    Go,
    /// Bring about a fault, or end one.
    Command(Command),
    /// Add a fault as a scenario would state it.
    Add(Fault),
    /// End every fault that was added.
    Clear,
}

/// The request has been carried out, or why not.
type Answer = Result<(), String>;

#[derive(Serialize, Deserialize)]
struct Contact {
    address: SocketAddr,
    token: String,
}

/// The launcher's end. Dropping it marks the fleet as no longer running.
pub(crate) struct FaultServer {
    file: PathBuf,
    pub requests: mpsc::Receiver<(Request, oneshot::Sender<Answer>)>,
}

impl FaultServer {
    pub async fn open(folder: &Path) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let contact = Contact { address: listener.local_addr()?, token: super::random_id()? };
        let file = folder.join(FILE);
        private::replace(&file, &serde_json::to_vec(&contact)?)?;
        let (sender, requests) = mpsc::channel(1);
        tokio::spawn(async move {
            loop {
                let stream = accept(&listener).await;
                tokio::spawn(tokio::time::timeout(
                    TIMEOUT,
                    serve(stream, contact.token.clone(), sender.clone()),
                ));
            }
        });
        Ok(Self { file, requests })
    }
}

impl Drop for FaultServer {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.file);
    }
}

/// Answers one request. A caller without the token gets no answer.
async fn serve(
    mut stream: TcpStream,
    token: String,
    launcher: mpsc::Sender<(Request, oneshot::Sender<Answer>)>,
) -> Option<()> {
    let mut text = String::new();
    let mut lines = tokio::io::BufReader::new(&mut stream).take(LONGEST_TOKEN);
    lines.read_line(&mut text).await.ok()?;
    let given: String = serde_json::from_str(&std::mem::take(&mut text)).ok()?;
    if !is_same_secret(&given, &token) {
        return None;
    }
    lines.set_limit(LONGEST_REQUEST);
    lines.read_line(&mut text).await.ok()?;
    let request = serde_json::from_str(&text).ok()?;
    let (reply, answer) = oneshot::channel();
    launcher.send((request, reply)).await.ok()?;
    stream.write_all(&json_line(&answer.await.ok()?)).await.ok()
}

/// Whether the launcher that last ran in `folder` still takes requests.
pub(crate) fn is_listening(folder: &Path) -> bool {
    let contact = read_json::<Contact>(&folder.join(FILE));
    contact.is_ok_and(|contact| std::net::TcpStream::connect(contact.address).is_ok())
}

/// Has the launcher of the run in `folder` carry out a request.
pub fn ask(folder: &Path, request: Request) -> Result<(), Error> {
    let stopped = || Refusal::new("this fleet is not running").within(folder.display());
    let Contact { address, token } = read_json(&folder.join(FILE)).map_err(|_| stopped())?;
    let mut stream = std::net::TcpStream::connect(address).map_err(|_| stopped())?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(&[json_line(&token), json_line(&request)].concat()).map_err(|_| stopped())?;
    let mut text = String::new();
    BufReader::new(stream).read_line(&mut text).context("the launcher did not answer")?;
    let answer: Answer = serde_json::from_str(&text).map_err(|_| stopped())?;
    Ok(answer.map_err(Refusal::new)?)
}
