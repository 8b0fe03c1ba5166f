//! The kinds of traffic file.

/// A kind of traffic file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[non_exhaustive]
pub enum Format {
    /// tamis's own: a JSON object for each request.
    #[display("JSON Lines")]
    JsonLines,
    /// An HTTP archive, as browsers save it.
    #[display("HAR")]
    Har,
    /// The combined or common log format of nginx and Apache.
    #[display("an access log")]
    AccessLog,
    /// Cloudflare Logpush records of HTTP requests or firewall events.
    Logpush,
    /// HTTP/1.1 requests as they are sent.
    #[display("raw HTTP")]
    RawHttp,
}

impl Format {
    /// Describes what rules can read but this format does not record.
    pub fn lacks(self) -> Option<&'static str> {
        match self {
            Self::JsonLines => None,
            Self::Har => Some("the client's address (ip.src)"),
            Self::AccessLog => Some(
                "bodies, cookies, the scheme (ssl), or headers other than Referer and User-Agent \
                 (most lack Host too, and so http.host)",
            ),
            Self::Logpush => Some(
                "bodies, or cookies and headers other than Host, Referer, User-Agent \
                 and the job's custom fields",
            ),
            Self::RawHttp => Some("the client's address (ip.src), the scheme (ssl) or the time"),
        }
    }
}
