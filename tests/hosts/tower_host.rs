//! `tower-host ADDRESS [NAME=VALUE]...`: an axum application behind the tower layer.
//!
//! It answers each request with the file `CASE.response`, where `CASE` is the request's
//! `X-Case` header, and prints each report as a line of JSON.

use std::{env, fs, time::Duration};

use anyhow::{Context, Error, Result, anyhow, bail};
use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    extract::Request,
    response::Response,
};
use http_body_util::Channel;
use serde_json::json;
use tamis::{Compiler, FailMode, ImageIndex, Policy, Report, RuleSet};
use tamis_tower::FirewallLayer;

fn load(settings: &[String]) -> Result<RuleSet> {
    let (mut compiler, mut policy, mut files) = (Compiler::new(), Policy::new(), Vec::new());
    for setting in settings {
        let (name, value) = setting.split_once('=').context("expected NAME=VALUE")?;
        let pair = value.split_once('=').context("expected NAME=KEY=VALUE");
        let mode = if value == "refuse" { FailMode::Refuse } else { FailMode::Pass };
        match name {
            "rules" => files.push(value),
            "body_limit" => _ = compiler.body_limit(value.parse()?),
            "backtracking_steps" => _ = compiler.backtracking_steps(value.parse()?),
            "limits" => {
                let (limit, value) = pair?;
                compiler.limit(limit.parse()?, value.parse()?);
            }
            "image_indexes" => {
                let (index, path) = pair?;
                compiler.image_index(index, &ImageIndex::load(path)?);
            }
            "detect_only" => policy = policy.detect_only(value.parse()?),
            "invalid_host" => policy = policy.invalid_host(mode),
            "partial_request" => policy = policy.partial_request(mode),
            "partial_response" => policy = policy.partial_response(mode),
            "buffer_limit" => policy = policy.buffer_limit(value.parse()?),
            "body_timeout" => policy = policy.body_timeout(Duration::from_secs(value.parse()?)),
            _ => bail!("unknown setting {name}"),
        }
    }
    Ok(compiler.load(files)?.with_policy(policy))
}

async fn respond(request: Request) -> Response {
    let case = request.headers()["x-case"].to_str().unwrap();
    let message = fs::read(format!("{case}.response")).unwrap();
    _ = to_bytes(request.into_body(), usize::MAX).await;

    let head_len = message.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
    let mut lines = str::from_utf8(&message[..head_len]).unwrap().lines();
    let mut response = Response::builder().status(lines.next().unwrap().split(' ').nth(1).unwrap());
    for (name, value) in lines.filter_map(|line| line.split_once(": ")) {
        response = response.header(name, value);
    }
    let body = Bytes::copy_from_slice(&message[head_len + 4..]);
    let (mut sender, stream) = Channel::<Bytes, Error>::new(1);
    sender.send_data(body).await.unwrap();
    if response.headers_ref().unwrap().contains_key("x-ending") {
        sender.abort(anyhow!("the body breaks off"));
    }
    response.body(Body::new(stream)).unwrap()
}

fn print(report: Report) {
    let case = report.record().request().header_values("x-case").next().unwrap_or_default();
    let verdict = report.verdict();
    let line = json!({
        "case": String::from_utf8_lossy(case),
        "action": verdict.action().name(),
        "status": verdict.status(),
        "rule": verdict.rule(),
        "notice_codes": Vec::from_iter(verdict.notice_codes().map(|it| it.name())),
    });
    println!("{line}");
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args());
    let [_, address, settings @ ..] = &arguments[..] else { bail!("too few arguments") };
    let firewall = FirewallLayer::new(load(settings)?).on_report(print);
    let app = Router::new().fallback(respond).layer(firewall);
    Ok(axum::serve(tokio::net::TcpListener::bind(address).await?, app).await?)
}
