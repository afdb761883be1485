//! Sends spans to a collector from a thread of its own, and counts those that do not get there.
//!
//! The SDK's batch processor keeps that count to itself, and has no runtime for a gRPC exporter.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, ensure};
use opentelemetry::Context;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{Span, SpanData, SpanExporter, SpanProcessor};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout_at};

use super::{endpoint, variable};

/// How long a process that is ending waits for its collector. It is killed after ten seconds.
const FLUSH: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
struct Counts {
    ended: AtomicU64,
    exported: AtomicU64,
    /// The first reason that a span was lost.
    cause: OnceLock<String>,
}

/// Where finished spans wait. A full queue drops them, so that a slow collector slows no agent.
#[derive(Clone, Debug)]
pub struct Queue {
    spans: mpsc::Sender<SpanData>,
    counts: Arc<Counts>,
}

impl SpanProcessor for Queue {
    fn on_start(&self, _span: &mut Span, _context: &Context) {}

    fn on_end(&self, span: SpanData) {
        if span.span_context.is_sampled() {
            self.counts.ended.fetch_add(1, Ordering::Relaxed);
            if self.spans.try_send(span).is_err() {
                let cause = "the queue was full; raise OTEL_BSP_MAX_QUEUE_SIZE, or sample";
                self.counts.cause.get_or_init(|| cause.into());
            }
        }
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _timeout: Duration) -> OTelSdkResult {
        Ok(())
    }
}

pub struct Export {
    queue: Queue,
    /// Dropping this tells the thread to flush and end.
    running: watch::Sender<()>,
    thread: JoinHandle<()>,
}

fn setting(name: &str, default: u32) -> u32 {
    let Some(text) = variable(name) else { return default };
    text.parse().ok().filter(|&number| number > 0).unwrap_or_else(|| {
        tracing::warn!("{name} is ignored: it is not a positive number");
        default
    })
}

impl Export {
    pub fn start(resource: Resource) -> Result<Self> {
        let secure = endpoint().is_some_and(|(_, url)| url.starts_with("https:"));
        ensure!(!secure, "only http:// is supported; send them through a local collector");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut exporter =
            runtime.block_on(async { opentelemetry_otlp::SpanExporter::builder().build() })?;
        exporter.set_resource(&resource);
        let (spans, receiver) = mpsc::channel(setting("OTEL_BSP_MAX_QUEUE_SIZE", 8192) as usize);
        let (running, stopping) = watch::channel(());
        let queue = Queue { spans, counts: Arc::default() };
        let sender = Sender {
            exporter,
            receiver,
            stopping,
            counts: queue.counts.clone(),
            batch: setting("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512) as usize,
            delay: Duration::from_millis(setting("OTEL_BSP_SCHEDULE_DELAY", 1000).into()),
        };
        let work = move || {
            runtime.block_on(sender.run());
            // A name that is still being looked up must not hold the process.
            runtime.shutdown_background();
        };
        Ok(Self {
            queue,
            running,
            thread: std::thread::Builder::new().name("otlp".into()).spawn(work)?,
        })
    }

    pub fn queue(&self) -> Queue {
        self.queue.clone()
    }

    pub fn stop(self) {
        drop(self.running);
        let _ = self.thread.join();
        let Counts { ended, exported, cause } = &*self.queue.counts;
        let ended = ended.load(Ordering::Relaxed);
        let dropped = ended - exported.load(Ordering::Relaxed);
        if dropped > 0 {
            let cause = cause.get().map_or("the collector did not answer in time", String::as_str);
            tracing::warn!("{dropped} of {ended} spans were dropped: {cause}");
        }
    }
}

struct Sender {
    exporter: opentelemetry_otlp::SpanExporter,
    receiver: mpsc::Receiver<SpanData>,
    stopping: watch::Receiver<()>,
    counts: Arc<Counts>,
    batch: usize,
    delay: Duration,
}

impl Sender {
    async fn run(mut self) {
        let mut stopping = self.stopping.clone();
        let overdue = async {
            let _ = stopping.changed().await;
            sleep(FLUSH).await;
        };
        tokio::select! {
            () = self.send_all() => {}
            () = overdue => {}
        }
    }

    async fn send_all(&mut self) {
        while !(self.receiver.is_closed() && self.receiver.is_empty()) {
            let spans = self.gather().await;
            let count = spans.len() as u64;
            if count > 0 {
                match self.exporter.export(spans).await {
                    Ok(()) => _ = self.counts.exported.fetch_add(count, Ordering::Relaxed),
                    Err(error) => _ = self.counts.cause.set(error.to_string()),
                }
            }
        }
    }

    /// Waits for a whole batch, for the delay, or for the end.
    async fn gather(&mut self) -> Vec<SpanData> {
        let (mut spans, due) = (vec![], Instant::now() + self.delay);
        while spans.len() < self.batch {
            tokio::select! {
                span = timeout_at(due, self.receiver.recv()) => match span {
                    Ok(Some(span)) => spans.push(span),
                    Ok(None) | Err(_) => break,
                },
                _ = self.stopping.changed(), if !self.receiver.is_closed() => self.receiver.close(),
            }
        }
        spans
    }
}
