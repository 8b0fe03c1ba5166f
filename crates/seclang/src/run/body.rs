//! The arguments, and the other variables of the request body.

use std::io::Write;

use tamis_http::{Body, Limit, Limits, Notice, NoticeCode, Request, json::without_mark, multipart};

use super::Inputs;
use crate::{
    body::{
        Cause, Error, Form, Json, JsonLimits, Multipart, MultipartLimits, MultipartReport, Xml,
    },
    model::{Processor, Settings, Variable as V, xpath},
};

/// The parsers, with their buffers.
#[derive(Debug, Default)]
pub(crate) struct Bodies {
    form: Form,
    json: Json,
    xml: Xml,
    multipart: Multipart,
    totals: ArgumentTotals,
}

/// Running totals over the arguments of one request.
#[derive(Debug, Default)]
struct ArgumentTotals {
    count: usize,
    size: usize,
    bad_escape: bool,
    /// Some arguments were dropped for exceeding `SecArgumentsLimit`.
    dropped: bool,
    /// Why the body could not be parsed.
    fault: Option<Cause>,
}

impl ArgumentTotals {
    /// Adds to `ARGS`, and to the narrower collection `also`.
    #[inline]
    fn add(&mut self, also: Option<[V; 2]>, name: &[u8], value: &[u8], inputs: &mut Inputs) {
        self.count += 1;
        self.size += name.len() + value.len();
        let (name, value) = (inputs.keep(name), inputs.keep(value));
        inputs.push_named([V::Args, V::ArgsNames], name, value);
        also.into_iter().for_each(|pair| inputs.push_named(pair, name, value));
    }

    fn publish(&self, inputs: &mut Inputs) {
        inputs.set_number(V::ArgsCombinedSize, self.size);
        inputs.set_flag(V::UrlencodedError, self.bad_escape);
    }
}

impl Bodies {
    /// Starts a request.
    pub(super) fn read_query(&mut self, query: &[u8], settings: &Settings, inputs: &mut Inputs) {
        self.totals = ArgumentTotals::default();
        self.read_form([V::ArgsGet, V::ArgsGetNames], query, settings, inputs);
        self.totals.publish(inputs);
    }

    /// Adds a notice for each fault or limit that has left arguments out since the last call.
    #[inline]
    pub fn report(&mut self, limits: &Limits, notices: &mut Vec<Notice>) {
        if std::mem::take(&mut self.totals.dropped) {
            notices.push(notice(Cause::TooManyValues, limits));
        }
        notices.extend(self.totals.fault.take().map(|cause| notice(cause, limits)));
    }

    /// `body` is `None` if it is not to be inspected. Returns whether it is over the limit.
    pub fn read(
        &mut self,
        request: &Request,
        body: Option<Body<'_>>,
        (processor, limit): (Option<Processor>, usize),
        settings: &Settings,
        inputs: &mut Inputs,
    ) -> bool {
        let processor = body.and(processor);
        let Body { bytes, size } = body.unwrap_or_default();
        let too_long = size > limit as u64;
        let bytes = &bytes[..bytes.len().min(limit)];
        inputs.set(V::RequestBody, bytes);
        inputs.set_number(V::RequestBodyLength, bytes.len());
        read_full_request(request, bytes, inputs);

        let error = processor
            .and_then(|it| self.parse(it, request, (bytes, too_long), settings, inputs).err());
        self.totals.publish(inputs);
        self.totals.fault = error.map(|it| it.cause).filter(|_| !is_blank(request, bytes));
        inputs
            .set_flag(V::InboundDataError, too_long || self.totals.fault == Some(Cause::TooLarge));
        for (flag, message) in [
            (V::ReqbodyError, V::ReqbodyErrorMsg),
            (V::ReqbodyProcessorError, V::ReqbodyProcessorErrorMsg),
        ] {
            inputs.set_flag(flag, error.is_some());
            if let Some((processor, error)) = processor.zip(error) {
                inputs.set_with(message, |out| {
                    _ = write!(out, "{} parsing error: {error}", processor.name())
                });
            }
        }
        too_long
    }

    fn parse(
        &mut self,
        processor: Processor,
        request: &Request,
        (body, is_cut): (&[u8], bool),
        settings: &Settings,
        inputs: &mut Inputs,
    ) -> Result<(), Error> {
        let expansion = settings.limits.get(Limit::BodyExpansion);
        match processor {
            // A cut at the limit is no fault of the client's, and the parts before it are still read.
            Processor::Multipart if is_cut => {
                self.read_multipart(request, &closed(request, body), settings, inputs)
            }
            Processor::Multipart => self.read_multipart(request, body, settings, inputs),
            _ if body.len() > settings.no_files_limit => {
                Err(Error { cause: Cause::TooLarge, offset: None })
            }
            Processor::UrlEncoded => {
                self.read_form(
                    [V::ArgsPost, V::ArgsPostNames],
                    without_mark(body),
                    settings,
                    inputs,
                );
                Ok(())
            }
            Processor::Json => {
                let values = settings.arguments_limit.saturating_sub(self.totals.count);
                let limits = JsonLimits { depth: settings.json_depth_limit, values, expansion };
                let add = |name: &[u8], value: &[u8]| self.totals.add(None, name, value, inputs);
                self.json.parse(without_mark(body), limits, add)
            }
            Processor::Xml => {
                let result = self.xml.parse(body, expansion);
                let [text, attributes] =
                    [xpath::TEXT, xpath::ATTRIBUTES].map(|key| inputs.keep(key));
                let attributes = self.xml.attributes().map(|value| (attributes, value));
                for (key, value) in
                    self.xml.text().map(|value| (text, value)).into_iter().chain(attributes)
                {
                    let value = inputs.keep(value);
                    inputs.push(V::Xml, key, value);
                }
                result
            }
        }
    }

    fn read_form(&mut self, pair: [V; 2], text: &[u8], settings: &Settings, inputs: &mut Inputs) {
        let room = settings.arguments_limit.saturating_sub(self.totals.count);
        let add = |name: &[u8], value: &[u8]| self.totals.add(Some(pair), name, value, inputs);
        let report = self.form.parse(text, settings.argument_separator, room, add);
        self.totals.bad_escape |= report.bad_escape;
        self.totals.dropped |= report.truncated;
    }

    fn read_multipart(
        &mut self,
        request: &Request,
        body: &[u8],
        settings: &Settings,
        inputs: &mut Inputs,
    ) -> Result<(), Error> {
        let content_type =
            request.headers().filter(|(name, _)| name.eq_ignore_ascii_case(b"content-type")).last();
        let limits = MultipartLimits {
            files: settings.upload_file_limit,
            bytes_outside_files: settings.no_files_limit,
            headers: settings.limits.get(Limit::PartHeaders),
        };
        let report = self.multipart.parse(content_type.unwrap_or_default().1, body, limits);
        read_multipart_flags(&report, inputs);
        let mut files_size = 0;
        for part in self.multipart.parts(body) {
            let name = inputs.keep(part.name());
            let filename = part.filename().filter(|_| part.is_file()).map(|it| inputs.keep(it));
            inputs.push(V::MultipartName, name, name);
            filename
                .into_iter()
                .for_each(|filename| inputs.push(V::MultipartFilename, name, filename));
            if !report.complete {
                continue;
            }
            for line in part.headers() {
                let line = inputs.keep(line);
                inputs.push(V::MultipartPartHeaders, name, line);
            }
            if let Some(filename) = filename {
                inputs.push_named([V::Files, V::FilesNames], name, filename);
                let size = inputs.keep(itoa::Buffer::new().format(part.content().len()).as_bytes());
                inputs.push(V::FilesSizes, name, size);
                files_size += part.content().len();
            } else {
                self.totals.add(
                    Some([V::ArgsPost, V::ArgsPostNames]),
                    part.name(),
                    part.content(),
                    inputs,
                );
            }
        }
        inputs.set_number(V::FilesCombinedSize, files_size);
        report.error.map_or(Ok(()), Err)
    }
}

fn boundary(request: &Request) -> &[u8] {
    let mut parameters = request.header_values("content-type").flat_map(multipart::parameters);
    parameters.find(|it| it.is_named("boundary")).map_or(&[], |it| it.value)
}

/// The start of a multipart body, with a closing delimiter.
fn closed(request: &Request, start: &[u8]) -> Vec<u8> {
    [start, b"\r\n--", boundary(request), b"--\r\n"].concat()
}

/// Whether a body has nothing to inspect. Go and Node send a form with no parts as one delimiter.
fn is_blank(request: &Request, body: &[u8]) -> bool {
    let inner = body.trim_ascii().strip_prefix(b"--").and_then(|it| it.strip_suffix(b"--"));
    body.is_empty() || inner == Some(boundary(request))
}

/// What to tell the host of a fault in a body.
fn notice(cause: Cause, limits: &Limits) -> Notice {
    use NoticeCode::*;
    let over =
        |limit| limits.exceeded(limit, format_args!("{}, so not all was inspected", cause.text()));
    match cause {
        Cause::Malformed(what) => {
            Notice::new(BodyMalformed, format!("the body could not be parsed: {what}"))
        }
        Cause::TooLarge => Notice::new(
            ArgumentsTooLarge,
            "the body is longer than SecRequestBodyNoFilesLimit, so its arguments were not inspected",
        ),
        Cause::TooDeep => Notice::new(
            JsonTooDeep,
            "the JSON is deeper than SecRequestBodyJsonDepthLimit, so not all was inspected",
        ),
        Cause::TooManyValues => {
            Notice::new(TooManyArguments, "the arguments past SecArgumentsLimit were not inspected")
        }
        Cause::NamesTooLong | Cause::EntitiesTooLong => {
            Notice::new(BodyExpansion, over(Limit::BodyExpansion))
        }
        Cause::TooManyHeaders => Notice::new(TooManyPartHeaders, over(Limit::PartHeaders)),
    }
}

fn read_multipart_flags(report: &MultipartReport, inputs: &mut Inputs) {
    inputs.set_number(V::MultipartUnmatchedBoundary, report.unmatched_boundary);
    let flags = [
        (V::MultipartStrictError, report.strict_error()),
        (V::MultipartBoundaryQuoted, report.boundary_quoted),
        (V::MultipartBoundaryWhitespace, report.boundary_whitespace),
        (V::MultipartMissingSemicolon, report.missing_semicolon),
        (V::MultipartDataBefore, report.data_before),
        (V::MultipartDataAfter, report.data_after),
        (V::MultipartHeaderFolding, report.header_folding),
        (V::MultipartInvalidHeaderFolding, report.invalid_header_folding),
        (V::MultipartLfLine, report.lf_line),
        (V::MultipartCrlfLfLines, report.crlf_lf_lines()),
        (V::MultipartInvalidQuoting, report.invalid_quoting),
        (V::MultipartInvalidPart, report.invalid_part),
        (V::MultipartFileLimitExceeded, report.file_limit_exceeded),
    ];
    flags.into_iter().for_each(|(variable, flag)| inputs.set_flag(variable, flag));
}

fn read_full_request(request: &Request, body: &[u8], inputs: &mut Inputs) {
    if !inputs.wants(&[V::FullRequest, V::FullRequestLength]) {
        return;
    }
    let line = [request.method(), b" ", request.uri(), b" ", request.version(), b"\n"];
    let headers = request.headers().flat_map(|(name, value)| [name, b": ", value, b"\n"]);
    let parts = line.into_iter().chain(headers).chain([b"\n", body]);
    let whole = inputs.write(|out| parts.for_each(|part| out.extend_from_slice(part)));
    inputs.set_span(V::FullRequest, whole);
    inputs.set_number(V::FullRequestLength, inputs.text(whole).len());
}
