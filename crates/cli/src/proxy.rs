//! `tamis proxy`

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use tamis::Policy;
use tamis_proxy::{DEFAULT_MAX_HEADERS, FieldHeader, Identity, Network, Origin, Settings, Trust};
use tamis_server::{LogSettings, RuleSource};

use crate::{
    Status,
    rules::{load::RuleArguments, policy::fail_mode},
    terminal::{Plain, note},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files, run in this order
    #[arg(value_name = "RULES")]
    files: Vec<PathBuf>,

    /// The site to protect: http://, https://, or h2c:// for HTTP/2 without TLS
    #[arg(long, value_name = "URL")]
    upstream: Origin,

    /// Where to listen; a port alone is on loopback
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,

    /// Where to serve /metrics and /health
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    admin: Option<SocketAddr>,

    /// Log verdicts without applying them
    #[arg(long)]
    detect_only: bool,

    /// Reload on SIGHUP only, not when a file changes
    #[arg(long)]
    no_watch: bool,

    /// Append the log of matches to this file [default: standard output]
    #[arg(long, value_name = "FILE", help_heading = "Log")]
    log: Option<PathBuf>,

    /// Log whole requests, credentials and all, for `tamis eval` to replay
    #[arg(long, alias = "no-redact", help_heading = "Log")]
    log_requests: bool,

    /// Also withhold the matched text of variables whose names hold this; repeatable
    #[arg(long, value_name = "NAME", conflicts_with = "log_requests", help_heading = "Log")]
    redact: Vec<String>,

    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key", help_heading = "Network")]
    tls_cert: Option<PathBuf>,

    /// The PEM private key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Network")]
    tls_key: Option<PathBuf>,

    /// Trust these PEM certificates for the upstream, in place of the system's
    #[arg(long, value_name = "FILE", help_heading = "Network")]
    upstream_ca: Option<PathBuf>,

    /// Send the upstream its own name as Host, in place of the client's
    #[arg(long, help_heading = "Network")]
    rewrite_host: bool,

    /// A proxy in front of this one, whose word on the client is taken; repeatable
    #[arg(long, value_name = "CIDR", value_delimiter = ',', help_heading = "Network")]
    trusted_proxy: Vec<Network>,

    /// The header in which trusted proxies name the client
    #[arg(
        long,
        value_name = "NAME",
        default_value = "X-Forwarded-For",
        requires = "trusted_proxy",
        help_heading = "Network"
    )]
    client_ip_header: String,

    /// Take a field's value from this header of trusted proxies; repeatable
    #[arg(long, value_name = "NAME=HEADER", requires = "trusted_proxy", help_heading = "Network")]
    field_header: Vec<FieldHeader>,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    rules: RuleArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// For a request on which the rules fail with an internal error
    #[arg(long, value_name = "POLICY", default_value = "refuse", value_parser = fail_mode())]
    internal_error: tamis::FailMode,

    /// The memory that all buffered bodies may take together; long heads get an eighth as much
    #[arg(long, value_name = "BYTES", default_value_t = Policy::DEFAULT_BUFFER_LIMIT, value_parser = crate::numbers::size::<usize>)]
    buffer_limit: usize,

    /// Connections from clients; more wait their turn
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    max_connections: u32,

    /// The longest request line and headers, together
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 10, value_parser = head_size)]
    max_head: u32,

    /// The most headers in an HTTP/1 request or response
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_HEADERS as u16, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    max_headers: u16,

    /// The longest line of --log-requests; a longer request gets a default line
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20, value_parser = crate::numbers::size::<usize>)]
    max_log_line: usize,

    /// How far the log may fall behind before lines are dropped
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 20, value_parser = crate::numbers::size::<usize>)]
    max_log_backlog: usize,

    /// How long a client may take over a head, pause in a body, or sit idle
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    client_timeout: Duration,

    /// How long the upstream may take to answer, or pause in a body
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    upstream_timeout: Duration,

    /// How long open requests get to finish after SIGTERM
    #[arg(long, value_name = "SECONDS", default_value = "25", value_parser = seconds)]
    shutdown_timeout: Duration,
}

fn address(text: &str) -> anyhow::Result<SocketAddr> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.context("expected a port, or an address and a port such as 0.0.0.0:8080")
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.parse().ok().filter(|seconds| (0.01..=1e7).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .context("expected a number of seconds, from 0.01 to 10000000")
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Status> {
        let Self { files, rules, limits, .. } = self;
        ensure!(!files.is_empty() || rules.are_given(), "no rules: give --rules FILE or -e EXPR");
        let rule_files = [rules.files(), &files].concat();
        let paths: Vec<PathBuf> = rules.paths().chain(&files).cloned().collect();
        // Read again, a pipe would give no rules at all.
        let is_pipe = |path: &PathBuf| {
            path == Path::new("-") || path.metadata().is_ok_and(|it| it.file_type().is_fifo())
        };
        ensure!(
            !paths.iter().any(is_pipe),
            "a pipe or standard input cannot be reloaded; name a file"
        );
        let omits_pictures = rules.has_image_index();
        // Its store carries rate limits over from one load to the next.
        let base = rules.base();
        let policy = (rules.policy().detect_only(self.detect_only))
            .internal_error(limits.internal_error)
            .body_timeout(limits.client_timeout)
            .buffer_limit(limits.buffer_limit);
        let load = Box::new(move || {
            Ok(rules.sources_on(base.clone(), &files)?.compile()?.with_policy(policy.clone()))
        });
        let settings = Settings {
            listen: self.listen,
            admin: self.admin,
            identity: self
                .tls_cert
                .zip(self.tls_key)
                .map(|(certificates, key)| Identity { certificates, key }),
            origin: self.upstream,
            upstream_ca: self.upstream_ca,
            rewrites_host: self.rewrite_host,
            trust: Trust::new(self.trusted_proxy, &self.client_ip_header)?,
            field_headers: self.field_header,
            log: LogSettings {
                path: self.log.filter(|path| path != Path::new("-")),
                max_backlog: limits.max_log_backlog,
                keeps_requests: self.log_requests,
                max_line_len: limits.max_log_line,
                omits_pictures,
                secret_names: self.redact,
            },
            client_timeout: limits.client_timeout,
            upstream_timeout: limits.upstream_timeout,
            shutdown_timeout: limits.shutdown_timeout,
            buffer_limit: limits.buffer_limit,
            max_connections: limits.max_connections as usize,
            max_head_len: limits.max_head as usize,
            max_headers: limits.max_headers.into(),
            threads: rayon::current_num_threads(),
            say: |line| note(Plain(line)),
        };
        tamis_proxy::run(
            settings,
            RuleSource { paths, rule_files, load, is_watched: !self.no_watch },
        )?;
        Ok(Status::Done)
    }
}

fn head_size(text: &str) -> Result<u32, &'static str> {
    let bytes =
        crate::numbers::size(text).ok().filter(|bytes| (8 << 10..=16 << 20).contains(bytes));
    bytes.ok_or("expected a size from 8k to 16m")
}
