//! Which headers cross the proxy, and whose word is taken for a client's address.

use std::{
    net::{IpAddr, SocketAddr},
    str::FromStr,
};

use http::{HeaderMap, HeaderName, HeaderValue, Version, header::*};
use ipnet::IpNet;

const X_FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const X_FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
const X_FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
const X_REAL_IP: HeaderName = HeaderName::from_static("x-real-ip");

/// An address, or a block of them.
#[derive(Clone, Copy, Debug)]
pub struct Network(IpNet);

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let one = |_| text.parse().map(|ip: IpAddr| ip.to_canonical().into());
        text.parse()
            .or_else(one)
            .map(Self)
            .map_err(|_| "expected an address or a block such as 10.0.0.0/8")
    }
}

/// The proxies in front of this one, and the header in which they name the client.
pub struct Trust {
    proxies: Vec<Network>,
    header: HeaderName,
}

/// Where a request came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub ip: IpAddr,
    pub is_https: bool,
}

impl Trust {
    pub fn new(proxies: Vec<Network>, header: &str) -> anyhow::Result<Self> {
        let header = header
            .parse()
            .map_err(|_| anyhow::anyhow!("`{header}` is not the name of a header"))?;
        Ok(Self { proxies, header })
    }

    pub(crate) fn trusts(&self, ip: IpAddr) -> bool {
        self.proxies.iter().any(|network| network.0.contains(&ip))
    }

    /// The nearest hop that is not a trusted proxy. All before it is that hop's own claim.
    pub(crate) fn client(&self, peer: Source, headers: &HeaderMap) -> Source {
        if !self.trusts(peer.ip) {
            return peer;
        }
        let scheme = match self.header == FORWARDED {
            true => items(headers, &FORWARDED).next_back().and_then(|it| parameter(it, "proto")),
            false => items(headers, &X_FORWARDED_PROTO).next_back(),
        };
        let is_secure =
            |it: &[u8]| it.eq_ignore_ascii_case(b"https") || it.eq_ignore_ascii_case(b"wss");
        let is_https = scheme.map_or(peer.is_https, is_secure);
        let mut ip = peer.ip;
        for hop in items(headers, &self.header).rev() {
            let node = if self.header == FORWARDED { parameter(hop, "for") } else { Some(hop) };
            match node.and_then(address) {
                Some(earlier) if self.trusts(ip) => ip = earlier,
                _ => break,
            }
        }
        Source { ip, is_https }
    }

    /// Tells the upstream of the client, and drops what an untrusted one claimed.
    pub(crate) fn add_forwarding(
        &self,
        headers: &mut HeaderMap,
        peer: Source,
        client: Source,
        version: Version,
    ) {
        let is_trusted = self.trusts(peer.ip);
        let is_claim = |name: &&HeaderName| {
            // CGI and its heirs take an underscore for a hyphen.
            let spells = |start: &str| {
                let name = name.as_str().bytes().map(|byte| if byte == b'_' { b'-' } else { byte });
                name.take(start.len()).eq(start.bytes())
            };
            (!is_trusted || name.as_str().contains('_'))
                && ["x-forwarded-", "x-real-ip", "forwarded", self.header.as_str()]
                    .into_iter()
                    .any(spells)
        };
        for name in Vec::from_iter(headers.keys().filter(is_claim).cloned()) {
            headers.remove(name);
        }
        append(headers, X_FORWARDED_FOR, &peer.ip.to_string());
        headers.extend(HeaderValue::try_from(client.ip.to_string()).ok().map(|ip| (X_REAL_IP, ip)));
        let scheme = if client.is_https { "https" } else { "http" };
        headers.insert(X_FORWARDED_PROTO, HeaderValue::from_static(scheme));
        if let Some(host) = headers.get(HOST).cloned() {
            headers.entry(X_FORWARDED_HOST).or_insert(host);
        }
        let via = match version {
            Version::HTTP_10 => "1.0 tamis",
            Version::HTTP_2 => "2 tamis",
            _ => "1.1 tamis",
        };
        append(headers, VIA, via);
    }
}

/// The items of a header that is a list. Empty ones do not count (RFC 9110, section 5.6.1).
fn items<'h>(
    headers: &'h HeaderMap,
    name: &HeaderName,
) -> impl DoubleEndedIterator<Item = &'h [u8]> + use<'h> {
    let values = headers.get_all(name).into_iter();
    let items = values.flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    items.map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}

pub(crate) fn lists(headers: &HeaderMap, name: &HeaderName, item: &str) -> bool {
    items(headers, name).any(|it| it.eq_ignore_ascii_case(item.as_bytes()))
}

/// Many applications read only one line of a header, so the list is kept to one.
fn append(headers: &mut HeaderMap, name: HeaderName, item: &str) {
    let mut all: Vec<&[u8]> = items(headers, &name).collect();
    all.push(item.as_bytes());
    if let Ok(value) = HeaderValue::try_from(all.join(&b", "[..])) {
        headers.insert(name, value);
    }
}

/// A parameter of one element of a `Forwarded` header.
fn parameter<'h>(element: &'h [u8], name: &str) -> Option<&'h [u8]> {
    let pairs = str::from_utf8(element).ok()?.split(';').filter_map(|pair| pair.split_once('='));
    let mut values = pairs.filter(|pair| pair.0.trim().eq_ignore_ascii_case(name));
    values.next().map(|pair| pair.1.trim().trim_matches('"').as_bytes())
}

fn address(node: &[u8]) -> Option<IpAddr> {
    let node = str::from_utf8(node).ok()?;
    let with_port = |_| node.parse().map(|it: SocketAddr| it.ip());
    node.trim_matches(['[', ']']).parse().or_else(with_port).ok().map(|ip| ip.to_canonical())
}

static HOP_BY_HOP: [HeaderName; 8] = [
    CONNECTION,
    PROXY_AUTHENTICATE,
    PROXY_AUTHORIZATION,
    TE,
    TRANSFER_ENCODING,
    UPGRADE,
    HeaderName::from_static("keep-alive"),
    HeaderName::from_static("proxy-connection"),
];

/// Removes the headers that are about one connection, not about the message.
pub(crate) fn remove_hop_by_hop(headers: &mut HeaderMap) {
    remove_connection_options(headers);
    for name in &HOP_BY_HOP {
        headers.remove(name);
    }
}

/// Removes the headers that are hop-by-hop only because `Connection` names them.
pub(crate) fn remove_connection_options(headers: &mut HeaderMap) {
    let named = items(headers, &CONNECTION).filter_map(|name| HeaderName::from_bytes(name).ok());
    // Without these the upstream would read the request differently from the rules.
    let named = named.filter(|name| name != HOST && !name.as_str().starts_with("content-"));
    for name in Vec::from_iter(named.filter(|name| !HOP_BY_HOP.contains(name))) {
        headers.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(peer: &str, header: &'static str, lines: &[&str]) -> String {
        let trust = Trust::new(vec!["10.0.0.0/8".parse().unwrap()], header).unwrap();
        let headers =
            lines.iter().map(|line| (header.parse().unwrap(), line.parse().unwrap())).collect();
        trust.client(Source { ip: peer.parse().unwrap(), is_https: false }, &headers).ip.to_string()
    }

    #[test]
    fn believes_trusted_proxies_and_nobody_before_them() {
        for (peer, lines, expected) in [
            ("192.0.2.9", &["192.0.2.1"][..], "192.0.2.9"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["192.0.2.7, 192.0.2.1", "10.0.0.2"], "192.0.2.1"),
            ("10.0.0.1", &["10.0.0.3, 10.0.0.2"], "10.0.0.3"),
            ("10.0.0.1", &["192.0.2.7, unknown"], "10.0.0.1"),
            ("10.0.0.1", &["192.0.2.1,", ""], "192.0.2.1"),
            ("10.0.0.1", &["192.0.2.1, , 10.0.0.2"], "192.0.2.1"),
            ("10.0.0.1", &["192.0.2.1:443"], "192.0.2.1"),
            ("10.0.0.1", &["[2001:db8::1]:443"], "2001:db8::1"),
            ("10.0.0.1", &["::ffff:192.0.2.1"], "192.0.2.1"),
        ] {
            assert_eq!(client(peer, "x-forwarded-for", lines), expected, "{lines:?}");
        }
        let line = r#"for=192.0.2.7, proto=https;For="[2001:db8::1]", for=10.0.0.2"#;
        assert_eq!(client("10.0.0.1", "forwarded", &[line]), "2001:db8::1");
    }
}
