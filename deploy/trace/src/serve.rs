//! Serves a run folder over HTTP: its page, and its metrics.
//!
//! Both are read from the traces when they are asked for, so the fleet does no work for them.

use std::cell::RefCell;
use std::convert::Infallible;
use std::net::TcpListener;
use std::rc::Rc;

use hyper::body::Incoming;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, REFERRER_POLICY};
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use sepset_scenario::{Kinds, WorldView};
use sepset_wire::accept;
use subtle::ConstantTimeEq;

use crate::folder::{FolderError, RunFolder};
use crate::report::{PageRun, ReportData, page};
use crate::{Merge, Metrics};

const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

/// A run, as far as it has been read.
pub struct RunServer {
    folder: RunFolder,
    merge: Merge,
    metrics: Metrics,
    /// Without this, only the metrics are served.
    data: Option<ReportData>,
    view: WorldView,
    /// What each path must begin with.
    token: Option<String>,
}

impl RunServer {
    /// The page and the metrics, for this machine's own browsers, under `/TOKEN/`.
    ///
    /// Every user of a machine can reach its loopback, and the page shows private choices.
    pub fn whole(folder: RunFolder, kinds: &Kinds, token: String) -> Self {
        Self {
            data: Some(ReportData::new(0..=u32::MAX)),
            view: kinds.view(&folder.manifest.kind),
            token: Some(token),
            ..Self::metrics(folder)
        }
    }

    /// The metrics alone, for anybody. They hold no choice or state.
    pub fn metrics(folder: RunFolder) -> Self {
        Self {
            merge: folder.merge(),
            folder,
            metrics: Metrics::default(),
            data: None,
            view: WorldView::NONE,
            token: None,
        }
    }

    /// Answers requests until the process ends.
    pub fn serve(self, listener: TcpListener) -> std::io::Result<Infallible> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let server = Rc::new(RefCell::new(self));
        listener.set_nonblocking(true)?;
        tokio::task::LocalSet::new().block_on(&runtime, async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            loop {
                let (stream, server) = (TokioIo::new(accept(&listener).await), server.clone());
                let service = service_fn(move |request| {
                    std::future::ready(server.borrow_mut().answer(&request))
                });
                tokio::task::spawn_local(
                    http1::Builder::new()
                        .timer(TokioTimer::new())
                        .serve_connection(stream, service),
                );
            }
        })
    }

    fn answer(&mut self, request: &Request<Incoming>) -> hyper::http::Result<Response<String>> {
        let failure = |status, text: &str| (status, (TEXT, format!("{text}\n")));
        let (status, (media, body)) = match self.authorise(request) {
            Err(reason) => failure(StatusCode::FORBIDDEN, reason),
            Ok(path) => match self.find(path) {
                Ok(Some(found)) => (StatusCode::OK, found),
                Ok(None) => failure(StatusCode::NOT_FOUND, "not found"),
                Err(error) => failure(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
            },
        };
        let response = Response::builder().status(status).header(CONTENT_TYPE, media);
        response.header(CACHE_CONTROL, "no-store").header(REFERRER_POLICY, "no-referrer").body(body)
    }

    /// The path that is asked for, after any token.
    fn authorise<'a>(&self, request: &'a Request<Incoming>) -> Result<&'a str, &'static str> {
        let path = request.uri().path();
        let Some(token) = &self.token else { return Ok(path) };
        if !is_local(request) {
            return Err("this page is served as localhost only");
        }
        match path.get(1..).and_then(|path| path.split_at_checked(token.len())) {
            Some((given, rest)) if rest.starts_with('/') && is_same_secret(given, token) => {
                Ok(rest)
            }
            _ => Err("use the whole address that `sepset watch` printed"),
        }
    }

    fn find(&mut self, path: &str) -> Result<Option<(&'static str, String)>, FolderError> {
        let ended = self.folder.has_ended(&self.merge);
        let has_result = ended && self.folder.result_file().is_some();
        if matches!(path, "/metrics" | "/overview") {
            self.merge.drain(!ended, |author, event| {
                self.metrics.take(author, event);
                self.data.iter_mut().for_each(|data| data.take(author, event));
                Ok(())
            })?;
        }
        Ok(match (path, &mut self.data) {
            ("/metrics", _) => {
                let text = self.metrics.render(&self.folder.manifest.topology.agents, &self.merge);
                Some(("text/plain; version=0.0.4; charset=utf-8", text))
            }
            (_, None) => None,
            ("/", _) => {
                let run = PageRun { about: self.folder.about(self.view)?, traces: None };
                Some(("text/html; charset=utf-8", page(&run, None, self.view.script)))
            }
            ("/run", _) => Some((JSON, self.folder.about(self.view)?.to_string())),
            ("/overview", Some(data)) => {
                if ended {
                    data.finish();
                }
                let mut overview = data.overview(&self.folder.manifest);
                (overview["ended"], overview["has_result"]) = (ended.into(), has_result.into());
                Some((JSON, overview.to_string()))
            }
            (_, Some(data)) => {
                let step = path.strip_prefix("/step/").and_then(|step| step.parse().ok());
                step.map(|step| (JSON, data.step(step)))
            }
        })
    }
}

/// A page from elsewhere could reach loopback under a name of its own, and read the result.
fn is_local(request: &Request<Incoming>) -> bool {
    let host =
        request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| matches!(host.host(), "localhost" | "127.0.0.1" | "[::1]"))
}

/// Compares two secrets in a time that does not show where they differ.
pub fn is_same_secret(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}
