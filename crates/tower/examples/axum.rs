//! An axum application behind firewall rules: `cargo run -p tamis-tower --example axum [ADDRESS]`.

use std::net::SocketAddr;

use axum::{Extension, Router, extract::ConnectInfo, routing::get};
use tamis::{RuleSet, Verdict};
use tamis_tower::FirewallLayer;

const RULES: &str = r#"
rules:
  - {id: script, action: log, expression: 'http.user_agent contains "curl"'}
  - {id: no-admin, action: block, expression: 'lower(http.request.uri.path) contains "/admin"'}
"#;

async fn hello(Extension(verdict): Extension<Verdict>) -> String {
    format!("Hello. Rules that matched: {}\n", verdict.matches().len())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let firewall = FirewallLayer::new(RuleSet::parse(RULES)?)
        .describe(|head, request| {
            if let Some(ConnectInfo(peer)) = head.extensions.get::<ConnectInfo<SocketAddr>>() {
                request.set_ip(peer.ip().to_canonical());
            }
        })
        .on_report(|report| println!("{}: {:?}", report.outcome().name(), report.verdict()));
    let app = Router::new().route("/", get(hello)).layer(firewall);

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let listener = tokio::net::TcpListener::bind(&address).await?;
    println!("Try http://{address}/ and http://{address}/admin");
    axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).await?;
    Ok(())
}
