//! One entry of an HTTP archive (HAR 1.2).

use memchr::memmem;
use serde::Deserialize;
use tamis_http::Response;

use super::{
    Error, Record,
    any_case::keys_in_any_case,
    text::{self, LenientText},
    time::Time,
    url::{Url, add_default_header, set_protocol},
};

#[derive(Deserialize)]
#[serde(remote = "Self")]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "an object")]
struct Entry<'a> {
    started_date_time: Option<Time>,
    request: HarRequest<'a>,
    response: Option<HarResponse<'a>>,
}

#[derive(Deserialize)]
#[serde(remote = "Self")]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "an object")]
struct HarRequest<'a> {
    method: Option<LenientText<'a>>,
    url: Option<LenientText<'a>>,
    #[serde(default)]
    http_version: LenientText<'a>,
    headers: Option<Vec<Named<'a>>>,
    cookies: Option<Vec<Named<'a>>>,
    post_data: Option<Content<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self")]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "an object")]
struct HarResponse<'a> {
    status: Option<i64>,
    headers: Option<Vec<Named<'a>>>,
    content: Option<Content<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self")]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "an object")]
struct Content<'a> {
    mime_type: LenientText<'a>,
    text: LenientText<'a>,
    encoding: LenientText<'a>,
    params: Option<Vec<Named<'a>>>,
}

/// A header, a cookie or a field of a form.
#[derive(Default, Deserialize)]
#[serde(remote = "Self")]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "an object")]
struct Named<'a> {
    name: LenientText<'a>,
    value: LenientText<'a>,
    file_name: Option<LenientText<'a>>,
    content_type: LenientText<'a>,
}

keys_in_any_case!(Entry, HarRequest, HarResponse, Content, Named);

/// Parses an entry. Returns `None` if it never reached a server, as with a `data:` URL.
pub fn parse(json: &[u8]) -> Result<Option<Record>, Error> {
    let Entry { started_date_time, request: sent, response } = text::parse_json(json)?;
    let url = sent.url.ok_or_else(|| Error::new("the request has no `url`"))?;
    let Some(url) = Url::parse(&url) else { return Ok(None) };
    let mut request = url.request(sent.method.as_deref().unwrap_or(b"GET"));
    set_protocol(&mut request, &sent.http_version);
    if let Some(Time(time)) = started_date_time {
        request.set_time(time);
    }

    // Like a server, show HTTP/2's `:authority` as `Host`, and drop the other pseudo-headers.
    let headers = sent.headers.unwrap_or_default();
    let named = |name: &[u8]| headers.iter().find(|it| it.name.eq_ignore_ascii_case(name));
    if named(b"host").is_none() {
        add_default_header(
            &mut request,
            "Host",
            named(b":authority").map_or(url.host, |it| &it.value),
        );
    }
    for header in headers.iter().filter(|header| !header.name.starts_with(b":")) {
        request.add_header(&*header.name, &*header.value);
    }
    let cookies = sent.cookies.iter().flatten();
    let cookies: Vec<Vec<u8>> = cookies.map(|it| [&*it.name, b"=", &*it.value].concat()).collect();
    add_default_header(&mut request, "Cookie", &cookies.join(&b"; "[..]));
    if let Some(content) = sent.post_data {
        add_default_header(&mut request, "Content-Type", &content.mime_type);
        request.set_body(content.into_body()?);
    }
    Ok(Some(Record::new(request, response.unwrap_or_default().into_response()?)))
}

impl HarResponse<'_> {
    /// Browsers give a request that was never answered the status 0 or -1.
    fn into_response(self) -> Result<Option<Response>, Error> {
        let Some(status @ 100..1000) = self.status else { return Ok(None) };
        let mut response = Response::new(status as u16);
        for header in self.headers.iter().flatten().filter(|it| !it.name.starts_with(b":")) {
            response.add_header(&*header.name, &*header.value);
        }
        response.set_body(self.content.unwrap_or_default().into_body()?);
        Ok(Some(response))
    }
}

impl Content<'_> {
    fn into_body(self) -> Result<Vec<u8>, Error> {
        match self.params {
            Some(params) if self.text.is_empty() && !params.is_empty() => {
                Ok(match boundary(&self.mime_type) {
                    Some(boundary) => multipart(&params, boundary),
                    None => form(&params),
                })
            }
            _ if &*self.encoding == b"base64" => {
                text::base64(&self.text).map_err(|cause| Error::new(format!("`text`: {cause}")))
            }
            _ => Ok(self.text.0.into_owned()),
        }
    }
}

fn boundary(content_type: &[u8]) -> Option<&[u8]> {
    let start = memmem::find(content_type, b"boundary=")? + b"boundary=".len();
    content_type[start..].split(|byte| b"\";".contains(byte)).find(|part| !part.is_empty())
}

fn form(params: &[Named]) -> Vec<u8> {
    let encode = |text: &[u8]| -> String {
        let encoded = text.iter().map(|&byte| match byte {
            b' ' => "+".into(),
            _ if byte.is_ascii_alphanumeric() || b"*-._".contains(&byte) => char::from(byte).into(),
            _ => format!("%{byte:02X}"),
        });
        encoded.collect()
    };
    let pairs = params.iter().map(|it| format!("{}={}", encode(&it.name), encode(&it.value)));
    pairs.collect::<Vec<String>>().join("&").into_bytes()
}

fn multipart(params: &[Named], boundary: &[u8]) -> Vec<u8> {
    let mut pieces: Vec<&[u8]> = Vec::new();
    for param in params {
        pieces.extend([b"--", boundary, b"\r\nContent-Disposition: form-data"]);
        pieces.extend([b"; name=\"", &*param.name, b"\""]);
        if let Some(file_name) = &param.file_name {
            pieces.extend([b"; filename=\"", &**file_name, b"\""]);
        }
        if !param.content_type.is_empty() {
            pieces.extend([b"\r\nContent-Type: ", &*param.content_type]);
        }
        pieces.extend([b"\r\n\r\n", &*param.value, b"\r\n"]);
    }
    pieces.extend([b"--", boundary, b"--\r\n"]);
    pieces.concat()
}
