//! What a Python policy adds to a step. `python_step.py` does the timing, and this is what it runs:
//! a `sepset` command with a world that does nothing, and a bare tonic client.

use std::marker::PhantomData;
use std::process::{Command, ExitCode};

use sepset::*;
use sepset_wire::v1::policy_client::PolicyClient;
use sepset_wire::v1::policy_request::Request;
use sepset_wire::v1::{
    PolicyRequest, {self},
};
use tokio_stream::wrappers::UnboundedReceiverStream;

const OBSERVATION: &str = "[0.25,-1.5,3.0]";

struct Idle(u32);

impl World for Idle {
    type Rules = u32;
    type Observation = View;
    type Action = String;

    fn new(steps: u32, _seed: u64) -> Result<Self, Failure> {
        Ok(Self(steps))
    }

    fn steps(&self) -> u32 {
        self.0
    }

    fn observe(&self, _: AgentId) -> View {
        View { observation: OBSERVATION.into(), ..View::default() }
    }

    fn act(&mut self, _: &[Option<String>], _: &mut [f64]) -> Result<f64, Failure> {
        Ok(0.0)
    }

    fn verdict(&self, _: &[f64], _: bool) -> Verdict {
        Verdict::new(Status::Finished, Some(0.0))
    }

    fn is_slow(&self) -> bool {
        false
    }
}

/// The cheapest policy there is: it has not even a thread of its own.
struct Constant;

impl Policy for Constant {
    type Part = <ForeignPolicy as Policy>::Part;
    type Observation = View;
    type Action = String;

    fn new(_: Self::Part, _: &Seat) -> Result<Self, Failure> {
        Ok(Self)
    }

    fn observe(&mut self, _: View, _: &mut Exchange) -> Progress<String> {
        Ok(Next::Done("2".into()))
    }

    fn is_slow(&self) -> bool {
        false
    }
}

/// An external scenario, played in the idle world by policy `P`.
struct Played<P, const FOREIGN: bool>(External, u32, PhantomData<fn() -> P>);

impl<P, const FOREIGN: bool> Kind for Played<P, FOREIGN>
where
    P: Policy<Part = <ForeignPolicy as Policy>::Part, Observation = View, Action = String>,
{
    const NAME: &str = if FOREIGN { "python" } else { "rust" };
    type World = Idle;
    type Policy = P;

    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal> {
        let steps = document.root().require("steps")?.read()?;
        Ok(Self(External::read(document, limits)?, steps, PhantomData))
    }

    fn plan(&self, seed: u64) -> Plan<Self> {
        let Plan { topology, parts, .. } = self.0.plan(seed);
        Plan { topology, parts, rules: self.1 }
    }
}

async fn bare_client(address: String, trips: u32) -> anyhow::Result<()> {
    let view = Some(v1::View { observation: OBSERVATION.into(), ..Default::default() });
    let observe = Request::Observe(v1::Observation { view, ..Default::default() });
    let request = PolicyRequest { request: Some(observe), ..Default::default() };
    let (requests, queue) = tokio::sync::mpsc::unbounded_channel();
    requests.send(request.clone())?;
    let mut client = PolicyClient::connect(address).await?;
    let mut answers = client.play(UnboundedReceiverStream::new(queue)).await?.into_inner();
    for _ in 0..trips {
        answers.message().await?;
        requests.send(request.clone())?;
    }
    Ok(())
}

fn main() -> anyhow::Result<ExitCode> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    match words.first().map(String::as_str) {
        Some("--bench") => {
            let mut timer = Command::new("python3");
            let timed =
                timer.arg("benches/python_step.py").arg(std::env::current_exe()?).status()?;
            anyhow::ensure!(timed.success(), "the benchmark failed");
        }
        Some("bare") => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(bare_client(words[1].clone(), words[2].parse()?))?;
        }
        Some(_) => {
            let registry = Registry::built_in().with::<Played<Constant, false>>();
            return Ok(sepset::main(registry.with::<Played<ForeignPolicy, true>>()));
        }
        None => {}
    }
    Ok(ExitCode::SUCCESS)
}
