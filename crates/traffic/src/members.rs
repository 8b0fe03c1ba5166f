//! The names in a line of JSON Lines traffic.

pub const REQUEST: &[&str] = &[
    "method",
    "uri",
    "version",
    "scheme",
    "ip",
    "headers",
    "body",
    "body_base64",
    "body_encoded",
    "time",
    "fields",
    "response",
    "omitted",
    "outcome",
    "request_id",
];
pub const RESPONSE: &[&str] = &["status", "headers", "body", "body_base64", "body_encoded"];
/// What `eval --json` and the proxy's log keep beside each request.
pub const VERDICT: &[&str] = &[
    "file",
    "line",
    "action",
    "rule",
    "matched",
    "details",
    "anomaly_score",
    "response_anomaly_score",
    "status",
    "notices",
    "notice_codes",
    "image_hits",
    "reply",
    "skipped_products",
    "argument_names",
    "abridged",
];
