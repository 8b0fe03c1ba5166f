//! The arguments that say where requests come from.

use std::{
    ffi::OsString,
    io::Cursor,
    iter,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, bail, ensure};
use tamis::{
    Request, Scheme,
    traffic::{Reader, Record},
};

use super::{batches::Traffic, load::read, replay::Replay};
use crate::input::{Input, or_standard_input};

#[derive(clap::Args)]
#[command(next_help_heading = "Traffic")]
pub struct TrafficArguments {
    /// Go on after a record that cannot be read
    #[arg(long)]
    skip_invalid: bool,

    /// The size of the longest record that is read [default: 128 MiB]
    #[arg(long, value_name = "BYTES", value_parser = crate::numbers::size::<usize>)]
    max_record_bytes: Option<usize>,

    /// Judge one request for this URL, in place of traffic files
    #[arg(long)]
    url: Option<OsString>,

    /// The method for --url [default: GET, or POST with a body]
    #[arg(short = 'X', long = "request", value_name = "METHOD", requires = "url")]
    method: Option<OsString>,

    /// 'Name: value' for --url, or for each recorded request that has no such header
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<OsString>,

    /// The body for --url, or @FILE; several are joined with &
    #[arg(short, long, value_name = "BODY", requires = "url", allow_hyphen_values = true)]
    #[arg(aliases = ["data-binary"])]
    data: Vec<OsString>,

    /// The client's address for --url, or for each recorded request that has none
    #[arg(long, value_name = "ADDRESS")]
    ip: Option<IpAddr>,
}

impl TrafficArguments {
    /// The requests in `files`, or the one that `--url` describes.
    pub fn open(self, files: Vec<PathBuf>, scheme: &Scheme) -> anyhow::Result<Replay> {
        let headers: Vec<Header> =
            self.headers.iter().map(Header::parse).collect::<Result<_, _>>()?;
        let inputs: Box<dyn ExactSizeIterator<Item = _> + Send> = match &self.url {
            None => Box::new(or_standard_input(files).into_iter().map(|path| Input::open(&path))),
            Some(url) => {
                ensure!(files.is_empty(), "give --url or traffic files, not both");
                let mut line = Vec::new();
                self.request(url, &headers)?.write_json(&mut line)?;
                let reader = Box::new(Cursor::new(line));
                Box::new(iter::once(Ok(Input { name: "--url".into(), reader, size: None })))
            }
        };
        let traffic = Traffic {
            inputs,
            scheme: scheme.clone(),
            max_record_bytes: self.max_record_bytes.unwrap_or(Reader::DEFAULT_MAX_RECORD_BYTES),
            fill_in: Arc::new(move |request| fill_in(request, &headers, self.ip)),
        };
        Ok(Replay::new(traffic, self.skip_invalid))
    }

    /// The request that curl would send, without its `User-Agent` and `Accept` headers.
    fn request(&self, url: &OsString, headers: &[Header]) -> anyhow::Result<Record> {
        let usual = if self.data.is_empty() { "GET" } else { "POST" };
        let method = self.method.as_ref().map_or(usual.as_bytes(), |it| it.as_encoded_bytes());
        let (bare, _) =
            Record::from_url(method, url.as_encoded_bytes()).context("--url")?.into_parts();
        let pieces: Vec<Vec<u8>> = self.data.iter().map(data).collect::<Result<_, _>>()?;
        let body = pieces.join(&b'&');
        let length = body.len().to_string();
        let for_body: [(&[u8], &[u8]); 2] = [
            (b"Content-Length", length.as_bytes()),
            (b"Content-Type", b"application/x-www-form-urlencoded"),
        ];

        let is_implied = |(name, _): &(&[u8], &[u8])| !headers.iter().any(|it| it.is_named(name));
        let given = headers.iter().filter_map(|it| Some((&it.name[..], it.value.as_deref()?)));
        let is_chunked = headers.iter().any(|it| it.is_named(b"Transfer-Encoding"));
        let for_body = for_body.into_iter().skip(is_chunked.into());
        let for_body = for_body.filter(|_| !self.data.is_empty()).filter(is_implied);
        let mut request = Request::new(method, bare.uri());
        for (name, value) in bare.headers().filter(is_implied).chain(given).chain(for_body) {
            request.add_header(name, value);
        }
        // As with curl, the data goes on the wire as it is.
        let has_coding = request.header_values("content-encoding").next().is_some();
        request.set_https(bare.is_https()).set_body(body).set_body_encoded(has_coding);
        Ok(Record::new(request, None))
    }
}

fn data(argument: &OsString) -> anyhow::Result<Vec<u8>> {
    let Some(path) = argument.to_str().and_then(|text| text.strip_prefix('@')) else {
        return Ok(argument.as_encoded_bytes().to_vec());
    };
    Ok(read(Path::new(path))?.1)
}

struct Header {
    name: Vec<u8>,
    /// As in curl, `Name:` leaves a header out, and `Name;` sends it empty.
    value: Option<Vec<u8>>,
}

impl Header {
    fn parse(argument: &OsString) -> anyhow::Result<Self> {
        let text = argument.as_encoded_bytes();
        match (text.iter().position(|&byte| byte == b':'), text.strip_suffix(b";")) {
            (Some(colon @ 1..), _) => {
                let value = Some(text[colon + 1..].trim_ascii().to_vec());
                Ok(Self { name: text[..colon].to_vec(), value: value.filter(|it| !it.is_empty()) })
            }
            (None, Some(name)) => Ok(Self { name: name.to_vec(), value: Some(Vec::new()) }),
            _ => bail!("-H: expected 'Name: value', found `{}`", argument.display()),
        }
    }

    fn is_named(&self, name: &[u8]) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

/// Gives a request those of the headers that it lacks, and the address if it has none.
fn fill_in(request: &mut Request, headers: &[Header], ip: Option<IpAddr>) {
    let own = request.headers().len();
    for header in headers {
        if let Some(value) = &header.value
            && !request.headers().take(own).any(|(name, _)| header.is_named(name))
        {
            request.add_header(&header.name, value);
        }
    }
    if let (None, Some(ip)) = (request.ip(), ip) {
        request.set_ip(ip);
    }
}
