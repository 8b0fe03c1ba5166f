//! The layer around an axum application, in memory.

use std::{
    future::poll_fn,
    io::Read,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use axum::{Extension, Router, body::Body, routing::any};
use bytes::Bytes;
use http::{HeaderMap, Request, Response, Version};
use http_body_util::{BodyExt, channel::Channel};
use tamis::{Compiler, Coverage, Function, RuleFile, RuleSet, Type, Value, Verdict};
use tamis_tower::{FirewallLayer, Outcome, Policy, Report, SharedRules};
use tower_service::Service;

fn rules(action: &str, expression: &str) -> RuleSet {
    rules_of(Compiler::new().body_limit(10), action, expression)
}

fn rules_of(compiler: &Compiler, action: &str, expression: &str) -> RuleSet {
    let text = format!("[{{action: {action}, expression: '{expression}'}}]");
    compiler.compile(&[RuleFile::new("rules", text)]).unwrap()
}

fn no_evil() -> FirewallLayer {
    FirewallLayer::new(rules("block", r#"http.request.body.raw contains "evil""#))
}

fn reporting(layer: FirewallLayer) -> (FirewallLayer, mpsc::Receiver<Report>) {
    let (sender, reports) = mpsc::channel();
    (layer.on_report(move |report| sender.send(report).unwrap()), reports)
}

fn post(path: &str, body: impl Into<Body>) -> Request<Body> {
    Request::post(path).body(body.into()).unwrap()
}

/// Answers with the request's body and headers, or at `/seen` with what the layer told it.
async fn call(layer: &FirewallLayer, request: Request<Body>) -> Response<Body> {
    let seen = async |Extension(verdict): Extension<Verdict>,
                      Extension(coverage): Extension<Coverage>| {
        format!("{} {coverage:?}", verdict.action())
    };
    let echo = async |headers: HeaderMap, body: Body| (headers, body);
    let mut app: Router =
        Router::new().route("/seen", any(seen)).fallback(echo).layer(layer.clone());
    poll_fn(|cx| Service::<Request<Body>>::poll_ready(&mut app, cx)).await.unwrap();
    app.call(request).await.unwrap()
}

async fn answer(layer: &FirewallLayer, request: Request<Body>) -> String {
    let (head, body) = call(layer, request).await.into_parts();
    let body = body.collect().await.unwrap().to_bytes();
    let text = String::from_utf8_lossy(&body);
    let id = head
        .headers
        .get("x-request-id")
        .map(|id| format!("\nRequest ID: {}\n", id.to_str().unwrap()));
    format!("{} {}", head.status.as_u16(), text.strip_suffix(&id.unwrap_or_default()).unwrap())
}

#[tokio::test]
async fn passes_a_body_and_its_trailers_on_however_it_is_cut() {
    let layer = no_evil().partial_request(Policy::Pass);
    let trailers = HeaderMap::from_iter([(http::header::ETAG, 1.into())]);
    for (len, size) in (0..14).flat_map(|len| (1..13).map(move |size| (len, size))) {
        let text = &b"abcdefghijklmn"[..len];
        let (mut sender, body) = Channel::<Bytes>::new(20);
        for chunk in text.chunks(size) {
            sender.send_data(chunk.into()).await.unwrap();
        }
        sender.send_trailers(trailers.clone()).await.unwrap();
        drop(sender);
        let echo = call(&layer, post("/", Body::new(body))).await.collect().await.unwrap();
        assert_eq!(echo.trailers(), Some(&trailers));
        assert_eq!(echo.to_bytes(), text);
    }
    assert_eq!(layer.buffered_bytes(), 0);
}

#[tokio::test(start_paused = true)]
async fn waits_for_a_body_only_if_a_rule_reads_it() {
    for (layer, status) in [(FirewallLayer::new(rules("block", "ssl")), 200), (no_evil(), 408)] {
        let (_sender, body) = Channel::<Bytes>::new(1);
        assert_eq!(call(&layer, post("/", Body::new(body))).await.status(), status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_trickle_runs_out_of_time() {
    let (mut sender, body) = Channel::<Bytes>::new(1);
    tokio::spawn(async move {
        while sender.send_data("a".into()).await.is_ok() {
            tokio::time::sleep(Duration::from_secs(20)).await;
        }
    });
    assert_eq!(call(&no_evil(), post("/", Body::new(body))).await.status(), 408);
}

#[tokio::test]
async fn tells_the_application_the_verdict_and_the_coverage() {
    let (strict, lenient) = (no_evil(), no_evil().detect_only(true));
    for (body, refused, passed) in [
        ("good", "200 allow Whole", "200 allow Whole"),
        ("evil", "403 Forbidden", "200 block Whole"),
        ("0123456789evil", "413 Payload Too Large", "200 block Truncated"),
    ] {
        assert_eq!(answer(&strict, post("/seen", body)).await, refused);
        assert_eq!(answer(&lenient, post("/seen", body)).await, passed);
    }
}

#[tokio::test]
async fn hands_challenges_to_the_host() {
    let bare = FirewallLayer::new(rules("js_challenge", "not ssl"));
    assert_eq!(answer(&bare, post("/", "in")).await, "403 Forbidden");
    let layer = bare.on_challenge(|head, verdict| {
        (head.uri != "/solved").then(|| Response::new(verdict.action().name().into()))
    });
    assert_eq!(answer(&layer, post("/", "in")).await, "200 js_challenge");
    assert_eq!(answer(&layer, post("/solved", "in")).await, "200 in");
}

#[tokio::test]
async fn a_panic_blocks_or_passes_as_set() {
    let broken = Function::new("broken", [Type::Bytes], Type::Bool, |_| panic!("on purpose"));
    for function in [broken.clone(), broken.blocking()] {
        let rules = rules_of(Compiler::new().function(function), "block", "broken(http.host)");
        let (layer, reports) = reporting(FirewallLayer::new(rules));
        assert_eq!(answer(&layer, post("/", "in")).await, "500 Internal Server Error");
        assert_eq!(answer(&layer.internal_error(Policy::Pass), post("/", "in")).await, "200 in");
        let notes: Vec<String> = reports.iter().map(|report| report.notices().collect()).collect();
        assert_eq!(notes, ["the rules failed with an internal error"; 2]);
    }
}

#[tokio::test]
async fn a_blocking_function_runs_once_and_off_the_worker() {
    let threads = Arc::new(Mutex::new(Vec::new()));
    let seen = threads.clone();
    let slow = Function::new("slow", [Type::Bytes], Type::Bool, move |_| {
        seen.lock().unwrap().push(thread::current().id());
        Some(Value::Bool(false))
    });
    let rules =
        rules_of(Compiler::new().function(slow.blocking()), "block", "slow(http.request.body.raw)");
    assert_eq!(answer(&FirewallLayer::new(rules), post("/", "in")).await, "200 in");
    assert!(matches!(threads.lock().unwrap()[..], [one] if one != thread::current().id()));
}

#[tokio::test(start_paused = true)]
async fn reports_a_request_whose_client_leaves() {
    let (layer, reports) = reporting(no_evil());
    let (_sender, body) = Channel::<Bytes>::new(1);
    let leaving =
        tokio::time::timeout(Duration::from_secs(1), call(&layer, post("/", Body::new(body))));
    assert!(leaving.await.is_err());
    assert_eq!(Vec::from_iter(reports.try_iter().map(|it| it.outcome())), [Outcome::Abandoned]);
}

#[tokio::test]
async fn inspects_responses_even_compressed_ones() {
    let rules = "SecRuleEngine On\nSecResponseBodyAccess On\nSecResponseBodyLimit 100\n\
                 SecResponseBodyLimitAction ProcessPartial\nSecResponseBodyMimeType text/html\n\
                 SecRule RESPONSE_BODY \"@contains leak\" id:1,phase:4,deny";
    let layer = FirewallLayer::new(RuleSet::parse(rules).unwrap()).partial_response(Policy::Refuse);
    for (media_type, text, status) in [
        ("text/html", "leak", 403),
        ("image/png", "leak", 200),
        ("text/html", "fine", 200),
        ("text/html", "a long one", 502),
    ] {
        let (text, mut packed) = (text.repeat(20), Vec::new());
        flate2::read::GzEncoder::new(text.as_bytes(), Default::default())
            .read_to_end(&mut packed)
            .unwrap();
        let request = Request::post("/")
            .header("content-type", media_type)
            .header("content-encoding", "gzip")
            .header("accept-encoding", "zstd, gzip;q=0.5, *");
        let response = call(&layer, request.body(packed.into()).unwrap()).await;
        assert_eq!(response.status(), status, "{media_type} {text}");
        assert!(status != 200 || response.headers()["accept-encoding"] == "gzip;q=0.5");
    }
}

#[tokio::test]
async fn replaced_rules_see_http2_as_http1() {
    let shared = SharedRules::from(rules("block", "ssl and not ssl"));
    let layer = FirewallLayer::new(shared.clone());
    let request = || {
        let request = Request::get("https://shop.example.com/").version(Version::HTTP_2);
        request.header("cookie", "a=1").header("cookie", "b=2").body(Body::empty()).unwrap()
    };
    assert_eq!(call(&layer, request()).await.status(), 200);
    let test =
        r#"http.host eq "shop.example.com" and http.request.headers["cookie"][0] eq "a=1; b=2""#;
    shared.replace(rules("block", test));
    assert_eq!(call(&layer, request()).await.status(), 403);
}

#[tokio::test]
async fn a_body_counts_against_the_buffer_limit() {
    for (limit, expected) in [(4, "200 good"), (3, "503 Service Unavailable")] {
        let layer = no_evil().buffer_limit(limit);
        assert_eq!(answer(&layer, post("/", "good")).await, expected);
        assert_eq!(layer.buffered_bytes(), 0);
    }
}

#[tokio::test]
async fn a_response_is_whole_up_to_its_limit() {
    let rules = "SecRuleEngine On\nSecResponseBodyAccess On\nSecResponseBodyLimit 100\n\
                 SecRule RESPONSE_BODY \"@contains leak\" id:1,phase:4,deny";
    let layer = FirewallLayer::new(RuleSet::parse(rules).unwrap()).partial_response(Policy::Refuse);
    for (len, status) in [(100, 200), (101, 502)] {
        let request = Request::post("/").header("content-type", "text/html");
        let request = request.body("a".repeat(len).into()).unwrap();
        assert_eq!(call(&layer, request).await.status(), status);
    }
}

#[tokio::test]
async fn under_detection_a_response_streams_and_its_copy_is_judged() {
    let rules = "SecRuleEngine On\nSecResponseBodyAccess On\n\
                 SecRule RESPONSE_BODY \"@contains leak\" id:1,phase:4,deny";
    let (layer, reports) =
        reporting(FirewallLayer::new(RuleSet::parse(rules).unwrap()).detect_only(true));
    let (mut sender, body) = Channel::<Bytes>::new(1);
    let mut echo = call(&layer, post("/", Body::new(body))).await.into_body();
    for chunk in ["a le", "ak"] {
        sender.send_data(chunk.into()).await.unwrap();
        assert_eq!(echo.frame().await.unwrap().unwrap().into_data().unwrap(), chunk);
    }
    drop(sender);
    assert!(echo.frame().await.is_none());
    let report = reports.try_recv().unwrap();
    assert_eq!((report.outcome(), report.verdict().rule()), (Outcome::Passed, Some("1")));
}
