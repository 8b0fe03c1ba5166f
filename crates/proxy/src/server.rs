//! Starts the proxy, and stops it.

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    sync::{Arc, mpsc},
    time::Duration,
};

use anyhow::Context;
use arc_swap::ArcSwapOption;
use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tamis::SharedRules;
use tamis_server::{Gauges, Log, Metrics, Reloader, RuleSource};
use tamis_tower::FirewallLayer;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    signal::unix::{SignalKind, signal},
    sync::{Semaphore, watch},
    time::{sleep, timeout},
};
use tower_layer::Layer;

use crate::{
    client, fields,
    handler::{Forward, Handler, describer},
    heads::HeadBudget,
    settings::Settings,
    upstream::Upstream,
};

struct Server {
    handler: Arc<Handler>,
    layer: FirewallLayer,
    rules: SharedRules,
    /// One permit for each connection that may be open.
    connection_slots: Arc<Semaphore>,
}

/// Serves until SIGTERM or SIGINT, with the policy of the rules that are loaded first.
pub fn run(mut settings: Settings, mut source: RuleSource) -> anyhow::Result<()> {
    fit_descriptors(&mut settings);
    let runtime = match settings.threads {
        1 => tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        many => {
            tokio::runtime::Builder::new_multi_thread().worker_threads(many).enable_all().build()?
        }
    };
    let (settings, metrics) = (Arc::new(settings), Arc::new(Metrics::default()));
    source
        .paths
        .extend(settings.identity.iter().flat_map(|it| [it.certificates.clone(), it.key.clone()]));
    let (mut load, for_load) = (source.load, settings.clone());
    source.load = Box::new(move || fields::checked(load()?, &for_load));
    let reloader = Reloader::new(source, metrics.clone(), settings.say)?;
    let rules = reloader.rules().clone();
    let acceptor = settings.identity.as_ref().map(|identity| identity.acceptor()).transpose()?;
    let upstream = Upstream::new(settings.clone(), metrics.clone())?;
    let log = Arc::new(Log::open(&settings.log, settings.say, metrics.clone())?);

    let layer = FirewallLayer::new(rules.clone())
        .describe(describer(rules.current().scheme(), settings.clone()))
        .on_report({
            let (metrics, log) = (metrics.clone(), log.clone());
            move |report| {
                metrics.judged(&report);
                log.write(&report);
            }
        });
    let connection_slots = Arc::new(Semaphore::new(settings.max_connections));
    let handler = Arc::new(Handler {
        firewall: layer.layer(Forward(Arc::new(upstream))),
        acceptor: ArcSwapOption::new(acceptor),
        stopping: watch::Sender::new(false),
        heads: Arc::new(HeadBudget::new(settings.buffer_limit, settings.max_head_len)),
        log: log.clone(),
        settings,
        metrics,
    });

    let ask_reload = reloader.spawn({
        let handler = handler.clone();
        move || reopen_files(&handler)
    })?;

    let result = runtime
        .block_on(Arc::new(Server { handler, layer, rules, connection_slots }).serve(ask_reload));
    runtime.shutdown_timeout(Duration::from_secs(1));
    log.flush();
    result
}

/// Raises the limit on open files as far as it goes, and allows no more connections than fit it.
fn fit_descriptors(settings: &mut Settings) {
    /// For the listeners, the log, reloads and the admin port's clients.
    const RESERVED: u64 = 64;
    let Ok(limit) = rlimit::increase_nofile_limit(u64::MAX) else { return };
    // Each client may need a connection to the upstream.
    let fitting = (limit.saturating_sub(RESERVED) / 2).max(1);
    if fitting < settings.max_connections as u64 {
        settings.max_connections = fitting as usize;
        (settings.say)(&format!(
            "warning: the limit of {limit} open files allows only {fitting} connections; raise `ulimit -Hn`"
        ));
    }
}

/// Opens the log again, and reads the certificate again. On a failure the old one stays.
fn reopen_files(Handler { settings, acceptor, log, .. }: &Handler) {
    let complain = |what: &str, error: anyhow::Error| {
        format!("error: {what}: {error:#}").lines().for_each(settings.say);
    };
    if let Err(error) = log.reopen() {
        complain("the old log stays open", error);
    }
    match settings.identity.as_ref().map(|identity| identity.acceptor()).transpose() {
        Ok(new) => acceptor.store(new),
        Err(error) => complain("the old certificate stays in use", error),
    }
}

impl Server {
    async fn serve(self: Arc<Self>, ask_reload: mpsc::SyncSender<()>) -> anyhow::Result<()> {
        let settings = &*self.handler.settings;
        let mut hangup = signal(SignalKind::hangup())?;
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut told_to_stop =
            async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        tokio::spawn(async move {
            while hangup.recv().await.is_some() {
                // If it is full, a reload is still to come.
                let _ = ask_reload.try_send(());
            }
        });

        let listener = listen(settings.listen)?;
        if let Some(admin) = settings.admin.map(listen).transpose()? {
            (settings.say)(&format!("metrics and health on http://{}", admin.local_addr()?));
            tokio::spawn(self.clone().serve_admin(admin));
        }
        let scheme = if settings.identity.is_some() { "https" } else { "http" };
        (settings.say)(&format!(
            "listening on {scheme}://{} for {}",
            listener.local_addr()?,
            settings.origin
        ));
        tokio::select! {
            () = self.serve_clients(listener) => {}
            () = told_to_stop() => {}
        }

        self.handler.stopping.send_replace(true);
        (settings.say)("stopping once the open requests are answered");
        let all_closed = self.connection_slots.acquire_many(settings.max_connections.try_into()?);
        tokio::select! {
            _ = timeout(settings.shutdown_timeout, all_closed) => {}
            () = told_to_stop() => {}
        }
        Ok(())
    }

    async fn serve_clients(&self, listener: TcpListener) {
        loop {
            let stream = self.accept(&listener).await;
            let Ok(slot) = self.connection_slots.clone().acquire_owned().await else { return };
            tokio::spawn(client::serve(self.handler.clone(), stream, slot));
        }
    }

    async fn accept(&self, listener: &TcpListener) -> TcpStream {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => return stream,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Most likely the process is out of descriptors, until some connection closes.
                Err(error) => {
                    (self.handler.settings.say)(&format!(
                        "warning: cannot accept a connection: {error}"
                    ));
                    sleep(Duration::from_millis(500)).await;
                }
            }
        }
    }

    async fn serve_admin(self: Arc<Self>, listener: TcpListener) {
        loop {
            let (stream, server) = (self.accept(&listener).await, self.clone());
            tokio::spawn(async move {
                let service = service_fn(|request| {
                    std::future::ready(Ok::<_, Infallible>(server.admin_page(request.uri().path())))
                });
                let serving = http1::Builder::new()
                    .keep_alive(false)
                    .serve_connection(TokioIo::new(stream), service);
                let _ = timeout(server.handler.settings.client_timeout, serving).await;
            });
        }
    }

    fn admin_page(&self, path: &str) -> Response<String> {
        let Handler { settings, metrics, stopping, .. } = &*self.handler;
        let gauges = || Gauges {
            connections: settings.max_connections - self.connection_slots.available_permits(),
            buffered_bytes: self.layer.buffered_bytes(),
            rules: self.rules.current().rule_ids().count(),
        };
        let (status, text) = match path {
            "/metrics" => (StatusCode::OK, metrics.text(gauges())),
            "/health" | "/healthz" if *stopping.borrow() => {
                (StatusCode::SERVICE_UNAVAILABLE, "stopping\n".into())
            }
            "/health" | "/healthz" => (StatusCode::OK, "ok\n".into()),
            _ => (StatusCode::NOT_FOUND, "try /metrics or /health\n".into()),
        };
        let mut response = Response::new(text);
        *response.status_mut() = status;
        let content_type = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
        response.headers_mut().insert(CONTENT_TYPE, content_type);
        response
    }
}

fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    const BACKLOG: u32 = 4096;
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        // Connections inherit it. Nothing else would end the WebSocket of a client that vanished.
        socket.set_keepalive(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().with_context(|| format!("cannot listen on {address}"))
}
