//! One life of a foreign world or policy: a stream on which each request gets one answer.

use std::error::Error;
use std::fmt::Display;

use prost::Message;
use sepset_api::Failure;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::{Code, Request, Status, Streaming};
use tonic_prost::ProstCodec;

use crate::process::{Process, Program};

/// The most bytes in one answer.
const LARGEST: usize = 64 << 20;

/// Asks `Q` and is answered `A`. After a failure the process is gone, and every call fails alike.
pub struct Session<Q: Send, A: Send> {
    program: Program,
    line: Result<Line<Q, A>, Failure>,
    /// A request that rides on the next, or goes alone when the life ends.
    pub owed: Option<Q>,
}

struct Line<Q, A> {
    requests: mpsc::UnboundedSender<Q>,
    answers: Streaming<A>,
    process: Process,
}

impl<Q: Message + 'static, A: Message + Default + 'static> Session<Q, A> {
    /// Calls `method` with its first request.
    pub fn open(program: Program, method: &'static str, first: Q) -> Result<(Self, A), Failure> {
        let blame = |cause| Failure::new(format_args!("{program} {cause}"));
        let mut process = program.process().map_err(blame)?;
        let (requests, queue) = mpsc::unbounded_channel();
        // A server may hold its headers back until it has an answer.
        let _ = requests.send(first);
        let mut client = Grpc::new(process.channel.clone()).max_decoding_message_size(LARGEST);
        let (answers, answer) = wait(&program, &mut process, async {
            client.ready().await.map_err(|error| Status::from_error(error.into()))?;
            let queue = Request::new(UnboundedReceiverStream::new(queue));
            let path = PathAndQuery::from_static(method);
            let answers = client.streaming(queue, path, ProstCodec::default()).await;
            let mut answers = answers.map_err(|status| explain(status, method))?.into_inner();
            Ok(answers.message().await?.map(|answer| (answers, answer)))
        })?;
        Ok((Self { program, line: Ok(Line { requests, answers, process }), owed: None }, answer))
    }

    pub fn call(&mut self, request: Q) -> Result<A, Failure> {
        let Line { requests, answers, process } = self.line.as_mut().map_err(|f| f.clone())?;
        // If the stream has closed, the answer says why.
        let _ = requests.send(request);
        let answer = wait(&self.program, process, answers.message());
        answer.inspect_err(|failure| self.line = Err(failure.clone()))
    }

    /// Ends the life for an answer that cannot be used.
    pub fn reject(&mut self, cause: impl Display) -> Failure {
        let failure = Failure::new(format_args!("{} answered wrongly: {cause}", self.program));
        self.line = Err(failure.clone());
        failure
    }
}

fn explain(status: Status, method: &str) -> Status {
    match status.code() {
        Code::Unimplemented => Status::unimplemented(format!("it does not serve {method}")),
        _ => status,
    }
}

/// Waits for an answer, and says what became of the program if none comes.
fn wait<T>(
    program: &Program,
    process: &mut Process,
    answer: impl Future<Output = Result<Option<T>, Status>>,
) -> Result<T, Failure> {
    let cause = match process.runtime.block_on(async { timeout(program.timeout, answer).await }) {
        Ok(Ok(Some(answer))) => return Ok(answer),
        Ok(Ok(None)) => "ended its stream without an answer".into(),
        // Only a status that was made at this end has a source.
        Ok(Err(status)) if status.source().is_none() => {
            format!("reported: {:.500}", status.message().replace(char::is_control, " "))
        }
        Ok(Err(status)) => match process.group.post_mortem() {
            Some(how) => format!("ended ({how})"),
            None => format!("broke its connection: {}", status.message()),
        },
        Err(_) => format!("gave no answer within `timeout`, {:?}", program.timeout),
    };
    Err(Failure::new(format_args!("{program} {cause}")))
}

impl<Q: Send, A: Send> Drop for Session<Q, A> {
    /// Lets the program finish the life, and keeps the process if it does.
    fn drop(&mut self) {
        let ended = Err(Failure::new("its life is over"));
        let Ok(line) = std::mem::replace(&mut self.line, ended) else { return };
        let (program, owed) = (&self.program, self.owed.take());
        let finish = move || {
            let Line { requests, mut answers, mut process } = line;
            owed.map(|last| requests.send(last));
            drop(requests);
            let drained = wait(program, &mut process, async move {
                while answers.message().await?.is_some() {}
                Ok(Some(()))
            });
            drained.map(|()| program.keep(process))
        };
        // An actor is dropped on its driver's thread, where no other runtime may be entered.
        if let Ok(Err(failure)) = std::thread::scope(|scope| scope.spawn(finish).join()) {
            tracing::warn!("after its last step, {failure}");
        }
    }
}
