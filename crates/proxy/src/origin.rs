//! The upstream's URL.

use std::{fmt, str::FromStr};

use http::{Uri, uri::Authority};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    Http,
    Https,
    /// HTTP/2 without TLS.
    H2c,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub(crate) transport: Transport,
    pub(crate) authority: Authority,
    pub(crate) port: u16,
}

impl Origin {
    pub(crate) fn host(&self) -> &str {
        self.authority.host().trim_matches(['[', ']'])
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a URL such as http://127.0.0.1:3000";
        let url: Uri = text.parse().map_err(|_| EXPECTED)?;
        let (transport, usual_port) = match url.scheme_str().ok_or(EXPECTED)? {
            "http" => (Transport::Http, 80),
            "https" => (Transport::Https, 443),
            "h2c" => (Transport::H2c, 80),
            _ => return Err("the scheme must be http, https or h2c"),
        };
        let authority = url.authority().filter(|it| !it.host().is_empty()).ok_or(EXPECTED)?.clone();
        if url.path() != "/" || url.query().is_some() || authority.as_str().contains('@') {
            return Err("give only a scheme, a host and a port; paths are forwarded as they come");
        }
        let port = match authority.as_str() == authority.host() {
            true => usual_port,
            false => authority.port_u16().ok_or("the port must be a number up to 65535")?,
        };
        Ok(Self { transport, authority, port })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", format!("{:?}", self.transport).to_lowercase(), self.authority)
    }
}
