//! A session with a foreign world or policy: a stream on which each request gets one answer.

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

use crate::printed::Printed;
use crate::process::{Process, Program};
use crate::reaper::GRACE;

/// The most bytes in one answer.
pub const MAX_ANSWER_BYTES: usize = 64 << 20;

/// Asks `Q` and is answered `A`. After a failure the process is gone, and every call fails alike.
pub struct Session<Q: Send, A: Send> {
    program: Program,
    connection: Result<Connection<Q, A>, Failure>,
    /// A request that rides on the next, or goes alone when the session ends.
    pub deferred: Option<Q>,
}

struct Connection<Q, A> {
    requests: mpsc::UnboundedSender<Q>,
    answers: Streaming<A>,
    process: Process,
}

impl<Q: Message + 'static, A: Message + Default + 'static> Session<Q, A> {
    /// Calls `method` with its first request.
    pub fn open(
        program: Program,
        printed: &Printed,
        method: &'static str,
        first: Q,
    ) -> Result<(Self, A), Failure> {
        let blame = |cause| Failure::new(format_args!("{program} {cause}"));
        let mut process = program.process(printed).map_err(blame)?;
        let (requests, queue) = mpsc::unbounded_channel();
        // A server may hold its headers back until it has an answer.
        let _ = requests.send(first);
        let mut client =
            Grpc::new(process.channel.clone()).max_decoding_message_size(MAX_ANSWER_BYTES);
        let (answers, answer) = wait(&program, &mut process, async {
            client.ready().await.map_err(|error| Status::from_error(error.into()))?;
            let queue = Request::new(UnboundedReceiverStream::new(queue));
            let path = PathAndQuery::from_static(method);
            let answers = client.streaming(queue, path, ProstCodec::default()).await;
            let mut answers = answers.map_err(|status| explain(status, method))?.into_inner();
            Ok(answers.message().await?.map(|answer| (answers, answer)))
        })?;
        let connection = Ok(Connection { requests, answers, process });
        Ok((Self { program, connection, deferred: None }, answer))
    }

    pub fn call(&mut self, request: Q) -> Result<A, Failure> {
        let Connection { requests, answers, process } =
            self.connection.as_mut().map_err(|f| f.clone())?;
        // If the stream has closed, the answer says why.
        let _ = requests.send(request);
        let answer = wait(&self.program, process, answers.message());
        if let Err(failure) = &answer {
            self.connection = Err(failure.clone());
        }
        answer
    }

    /// Ends the session for an answer that cannot be used.
    pub fn reject(&mut self, cause: impl Display) -> Failure {
        let failure = Failure::new(format_args!("{} answered wrongly: {cause}", self.program));
        self.connection = Err(failure.clone());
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
    let answer = process.runtime.block_on(async { timeout(program.timeout, answer).await });
    process.output.catch_up();
    let cause = match answer {
        Ok(Ok(Some(answer))) => return Ok(answer),
        Ok(Ok(None)) => "ended its stream without an answer".into(),
        // Only a status that was made at this end has a source.
        Ok(Err(status)) if status.source().is_none() => {
            format!("reported: {:.500}", status.message().replace(char::is_control, " "))
        }
        Ok(Err(status)) => match process.tree.exit_status(GRACE) {
            Some(how) => format!("ended ({how})"),
            None => format!("broke its connection: {}", status.message()),
        },
        Err(_) => format!("gave no answer within `timeout`, {:?}", program.timeout),
    };
    Err(Failure::new(format_args!("{program} {cause}")))
}

impl<Q: Send, A: Send> Session<Q, A> {
    /// Lets the program finish the session, and keeps the process for another if it does.
    pub fn close(&mut self) -> Result<(), Failure> {
        let closed = Err(Failure::new("its session is over"));
        let Connection { requests, mut answers, mut process } =
            std::mem::replace(&mut self.connection, closed)?;
        if let Some(last) = self.deferred.take() {
            let _ = requests.send(last);
        }
        drop(requests);
        wait(&self.program, &mut process, async move {
            while answers.message().await?.is_some() {}
            Ok(Some(()))
        })?;
        self.program.keep(process);
        Ok(())
    }
}

impl<Q: Send, A: Send> Drop for Session<Q, A> {
    /// Closes a session that an interrupted run has left open.
    fn drop(&mut self) {
        if self.connection.is_err() {
            return;
        }
        // An actor is dropped on its driver's thread, where no other runtime may be entered.
        std::thread::scope(|scope| {
            let closing = std::thread::Builder::new().spawn_scoped(scope, || self.close());
            if let Ok(Ok(Err(failure))) = closing.map(|thread| thread.join()) {
                tracing::warn!("after its last step, {failure}");
            }
        });
    }
}
