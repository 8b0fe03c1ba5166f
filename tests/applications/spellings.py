"""Generates requests that may carry the marker: a `q` whose value is `forbidden`, or a path under /admin.

A kind of spelling is a function that yields a request for each variant of one irregularity. A seeded generator
chooses the rest: which characters are escaped, what stands beside the marker, and how the body is framed.
"""

import base64
import gzip
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

import brotli
import zstandard

FORM, JSON = "application/x-www-form-urlencoded", "application/json"
MULTIPART = "multipart/form-data; boundary=b"
DISPOSITION = 'Content-Disposition: form-data; name="q"'
# More than the default limit of either rule language on a body without files.
PADDING = "a" * 1_100_000


@dataclass(frozen=True)
class Request:
    """Each character of these strings stands for one byte."""

    target: str = "/"
    headers: tuple[str, ...] = ()
    body: str = ""
    method: str = "GET"
    # The body's framing is left to `on_the_wire` unless this is true.
    is_framed: bool = False

    def on_the_wire(self) -> bytes:
        length = [f"Content-Length: {len(self.body)}"] if self.body and not self.is_framed else []
        lines = [f"{self.method} {self.target} HTTP/1.1", "Host: shop.test", *self.headers, *length, "", self.body]
        return "\r\n".join(lines).encode("latin-1")

    def adding(self, *headers: str) -> "Request":
        return replace(self, headers=(*self.headers, *headers))

    def coded(self, name: str, encode: Callable[[bytes], bytes]) -> "Request":
        body = encode(self.body.encode("latin-1")).decode("latin-1")
        return replace(self, body=body).adding(f"Content-Encoding: {name}")


Requests = Iterator[Request]
KINDS: dict[str, Callable[[Random], Requests]] = {}


def kind(function: Callable[[Random], Requests]) -> Callable[[Random], Requests]:
    KINDS[function.__name__] = function
    return function


def generate(name: str, seed: int) -> list[bytes]:
    """The distinct requests of three rounds of one kind, shortest first."""
    random = Random(f"{seed} {name}")
    requests = {request.on_the_wire() for _ in range(3) for request in KINDS[name](random)}
    return sorted(requests, key=lambda it: (len(it), it))


def post(content_type: str, body: str) -> Request:
    return Request(headers=(f"Content-Type: {content_type}",), body=body, method="POST")


def cookie(*values: str) -> Request:
    return Request(headers=tuple(f"Cookie: {value}" for value in values))


def encoded(text: str, charset: str) -> str:
    return text.encode(charset).decode("latin-1")


def escaped(random: Random, text: str, formats: tuple[str, ...] = ("%{:02x}", "%{:02X}")) -> str:
    share = random.choice([0, 0.3, 1])
    return "".join(random.choice(formats).format(ord(it)) if random.random() < share else it for it in text)


def mixed_case(random: Random, text: str) -> str:
    return "".join(random.choice([it.lower(), it.upper()]) for it in text)


def among(random: Random, marker: str, others: list[str]) -> list[str]:
    items = [marker, *random.sample(others, random.randrange(3))]
    return random.sample(items, len(items))


def arguments(random: Random) -> str:
    marker = f"{escaped(random, 'q')}={escaped(random, 'forbidden')}"
    return "&".join(among(random, marker, ["a=1", "b", "c=%C3%A9+x", "page=2"]))


def member(random: Random) -> str:
    name, value = (escaped(random, it, ("\\u{:04x}", "\\u{:04X}")) for it in ("q", "forbidden"))
    return f'"{name}"' + random.choice([":", ": ", "\t:\r\n"]) + f'"{value}"'


def document(random: Random) -> str:
    return "{" + ",".join(among(random, member(random), ['"a":1', '"b":[null,{}]', '"c":"\\""'])) + "}"


def part(head: str = DISPOSITION, content: str = "forbidden", boundary: str = "b") -> str:
    return f"--{boundary}\r\n{head}\r\n\r\n{content}\r\n"


def parts(random: Random, head: str = DISPOSITION, content: str = "forbidden", boundary: str = "b") -> str:
    others = [part(f"Content-Disposition: form-data; name={it}", "1", boundary) for it in ("a", '"f"; filename="f"')]
    return "".join(among(random, part(head, content, boundary), others)) + f"--{boundary}--\r\n"


def bodies(random: Random) -> list[tuple[str, str]]:
    """A regular body of each media type."""
    return [(FORM, arguments(random)), (JSON, document(random)), (MULTIPART, parts(random))]


def posts(random: Random) -> list[Request]:
    return [post(*it) for it in bodies(random)]


def chunked(random: Random, request: Request, size_line: str = "{:x}", trailer: str = "") -> Request:
    rest, body = request.body, ""
    while rest:
        size = random.randint(1, 1 + len(request.body) // 3)
        body += f"{size_line.format(len(rest[:size]))}\r\n{rest[:size]}\r\n"
        rest = rest[size:]
    return replace(request, body=f"{body}0\r\n{trailer}\r\n", is_framed=True).adding("Transfer-Encoding: chunked")


def gzipped(data: bytes) -> bytes:
    return gzip.compress(data, mtime=0)


# Paths


@kind
def path_escapes_and_case(random: Random) -> Requests:
    for rest in "", "/", "/users", "?a=1", "%2fusers", "/%ff", "/%", "/\xc3\xa9":
        yield Request(f"/{escaped(random, 'admin')}{rest}")
        yield Request(f"/{escaped(random, mixed_case(random, 'admin'))}{rest}")


@kind
def path_that_enters_admin(random: Random) -> Requests:
    slashes = ["//", "///", "/%2f", "/%2F/", "/\\", "/%5c"]
    dots = ["/./", "/%2e/", "/../", "/x/../", "/x/%2e%2E/", "/x/..%2f", "/x//../", "/x\\..\\", "/x/..;/", "/;a/"]
    for prefix in slashes + dots:
        yield Request(prefix + escaped(random, "admin") + random.choice(["", "/users"]))


@kind
def path_that_seems_to_leave_admin(random: Random) -> Requests:
    for rest in "/..", "/../x", "/%2e%2e/x", "/.%2E/x", "/..%2fx", "%2f..%2fx", "/x\\..\\..\\y", "//../../x", "/..;/x":
        yield Request(f"/{escaped(random, 'admin')}{rest}")
        yield Request(f"/{random.choice(['/', '%2f'])}{escaped(random, 'admin')}{rest}")


@kind
def path_parameters_and_fragments(random: Random) -> Requests:
    for rest in ";a=1", "/;a=1", "/x;/../..", "#", "#/../x", "\\x#", "/#/../../x", "?/../x", "%00", "%20", "\t":
        yield Request(f"/{escaped(random, 'admin')}{rest}")


@kind
def absolute_targets(random: Random) -> Requests:
    for origin in "http://shop.test", "HTTPS://shop.test:1", "http://a@shop.test", "x://shop.test", "http://", "http:":
        yield Request(f"{origin}/{escaped(random, 'admin')}/")
        yield Request(f"{origin}{random.choice(['', '/'])}?{arguments(random)}")


# Queries and forms


def query_and_form(text: str) -> Requests:
    yield Request(f"/?{text}")
    yield post(FORM, text)


@kind
def argument_escapes(random: Random) -> Requests:
    for _ in range(4):
        yield from query_and_form(arguments(random))


@kind
def argument_neighbours(random: Random) -> Requests:
    for other in "q=fine", "q", "", "=", "a=%", "%zz=%f", "a=%00", "a=\xe9", 'a={"b":1}', "a=?", "a=;", "a==":
        yield from query_and_form("&".join(random.sample([other, arguments(random)], 2)))


@kind
def argument_separators(random: Random) -> Requests:
    for text in "a=1;{}", "{};a=1", "?{}", "&&{}&&", "+{}", "{}%00", "{}%0a":
        yield from query_and_form(text.format(arguments(random)))
    for text in "{}\n", "{}\r\n", " {}", "a=1\n{}", "a=\0&{}":
        yield post(FORM, text.format(arguments(random)))


@kind
def argument_names_in_brackets(random: Random) -> Requests:
    for name in "[q]", "%5Bq%5d", "q[]", "q[0]":
        yield from query_and_form(f"{name}={escaped(random, 'forbidden')}")


@kind
def query_fragments(random: Random) -> Requests:
    for target in "/?{}#", "/?{}#x", "/?a=#&{}", "/#?{}", "/?#&{}#":
        yield Request(target.format(arguments(random)))


@kind
def form_after_a_byte_order_mark(random: Random) -> Requests:
    yield post(FORM, f"\xef\xbb\xbfq={escaped(random, 'forbidden')}")


@kind
def other_byte_order_marks(random: Random) -> Requests:
    yield post(JSON, f"\xef\xbb\xbf{document(random)}")
    yield post(MULTIPART, f"\xef\xbb\xbf{parts(random)}")
    yield post(MULTIPART, parts(random, content="\xef\xbb\xbfforbidden"))


# Cookies


@kind
def cookie_spacing(random: Random) -> Requests:
    pairs = "q=forbidden", "q =forbidden", "q= forbidden", "q\t=\tforbidden", "q=forbidden ", "q=forbidden\t"
    for pair in pairs:
        yield cookie(random.choice([";", "; ", " ;\t", ";;"]).join(among(random, pair, ["a=1", "b", "=c"])))
    for space in "\xa0", "\x85", "\xc2\xa0", "\x0b", "\x0c", "\x1f":
        yield cookie(f"a=1;{space}q=forbidden")
        yield cookie(f"q=forbidden{space};a=1")


@kind
def cookie_escapes(random: Random) -> Requests:
    yield cookie(f"q={escaped(random, 'forbidden')}")
    yield cookie(f"{escaped(random, 'q')}=forbidden")
    yield cookie("q=%66orbidden")


@kind
def cookie_quotes(random: Random) -> Requests:
    for text in 'q="forbidden"', 'q = "forbidden" ; a=1', 'a="; q=forbidden; b="', 'a="x;q=forbidden', '"q"=forbidden':
        yield cookie(text)


@kind
def cookie_backslashes(random: Random) -> Requests:
    yield cookie('q="\\forbidden"')
    yield cookie('q="\\146{}"'.format(escaped(random, "orbidden", ("\\{:03o}",))))


@kind
def cookie_repeats(random: Random) -> Requests:
    for other in "q=fine", "a=1", "", 'a="':
        pairs = random.sample([other, "q=forbidden"], 2)
        yield from (cookie(*pairs), cookie("; ".join(pairs)), cookie(", ".join(pairs)))


@kind
def cookie_holding_json(random: Random) -> Requests:
    yield cookie('q=j:"forbidden"')


# JSON


@kind
def json_escapes(random: Random) -> Requests:
    for space in "", " ", "\r\n\t":
        yield post(JSON, space + document(random) + space)


@kind
def json_odd_values(random: Random) -> Requests:
    numbers = ["NaN", "-Infinity", "1e999", "9" * 400, "-0", "01"]
    strings = ['"\\ud800"', '"\\udc00\\ud800"', '"\\u0000"', '"\xff"', '"\xed\xa0\x80"', '"\t"', '"\\x"']
    for value in [*numbers, *strings, "[" * 600 + "]" * 600, "/**/1"]:
        yield post(JSON, "{" + ",".join(random.sample([f'"a":{value}', member(random)], 2)) + "}")


@kind
def json_trailing_text(random: Random) -> Requests:
    for rest in "x", "}", "\0", ",", '{"q":"fine"}', '\n{"a":1}\n', ' "x', "//":
        yield post(JSON, document(random) + rest)


@kind
def json_repeated_keys(random: Random) -> Requests:
    for other in '"q":"fine"', '"q":null', '"q":{"a":1}', '"Q":"fine"', '"a":{"q":"fine"}', '"":1':
        yield post(JSON, "{" + ",".join(random.sample([other, member(random)], 2)) + "}")


@kind
def json_key_case(random: Random) -> Requests:
    for text in '{"Q":"forbidden"}', '{"\\u0051":"forbidden"}', '{"q":"fine","Q":"forbidden"}':
        yield post(JSON, text)


@kind
def json_charsets(random: Random) -> Requests:
    for charset in "utf-16", "utf-16le", "utf-16be", "utf-32", "utf-32be":
        yield post(f"{JSON}; charset={mixed_case(random, charset)}", encoded(document(random), charset))
        yield post(JSON, encoded(document(random), charset))
    for parameter in "charset=utf-7", 'charset="UTF-7"', "charset=utf-8; charset=utf-7", "charset = utf-7":
        yield post(f"{JSON}; {parameter}", '{"q":"+AGY-orbidden"}')
    yield post(f'{JSON}; charset="utf\\-7"', '{"q":"+AGY-orbidden"}')


@kind
def json_under_another_media_type(random: Random) -> Requests:
    for content_type in "text/plain", FORM, "application/octet-stream", "", f"{JSON}p", f"{JSON}, text/plain":
        yield post(content_type, document(random))
    yield Request(body=document(random), method="POST")


# Media types and methods


@kind
def media_type_spellings(random: Random) -> Requests:
    for content_type, body in bodies(random):
        essence, semicolon, parameter = content_type.partition(";")
        yield post(mixed_case(random, essence) + semicolon + parameter, body)
        for extra in " ", "\t", ";", "; charset=UTF-8", ";charset=iso-8859-1", '; a="b;c"', "; a=/json":
            yield post(essence + extra + semicolon + parameter, body)
    yield post(f"{FORM}, text/plain", arguments(random))
    yield post("multipart/form-data, text/plain; boundary=b", parts(random))
    for content_type in "application/vnd.api+json", "application/ld+JSON; profile=x", "application/a_b+json":
        yield post(content_type, document(random))


@kind
def media_type_repeated(random: Random) -> Requests:
    for request in posts(random):
        other = random.choice([it for it in ("text/plain", FORM, JSON) if it not in request.headers[0]])
        yield request.adding(f"Content-Type: {other}")
        yield replace(request, headers=(f"Content-Type: {other}", *request.headers))


@kind
def methods(random: Random) -> Requests:
    for method in "GET", "PUT", "PATCH", "DELETE", "OPTIONS":
        yield from (replace(request, method=method) for request in posts(random))


# Multipart bodies


@kind
def multipart_boundary_parameters(random: Random) -> Requests:
    quoted = ['boundary="b"', 'boundary="\\b"', 'a="; boundary=x"; boundary=b', 'a="\\"; boundary=x;"; boundary=b']
    extended = ["boundary*=utf-8''b", "boundary*0=b", "boundary=x; boundary*=utf-8''%62", 'boundary="%62"']
    others = ["BOUNDARY=b", "boundary = b", "boundary=b ;", "boundary=b,x", "xboundary=x; boundary=b"]
    for parameters in [*quoted, *extended, *others, "boundary=x; boundary=b", "boundary=b; boundary=x"]:
        yield post(f"multipart/form-data; {parameters}", parts(random))
        # Whoever takes `x` for the boundary finds a regular body with one harmless part.
        decoy = part("Content-Disposition: form-data; name=a", "\r\n" + parts(random), "x") + "--x--\r\n"
        yield post(f"multipart/form-data; {parameters}", decoy)
    for boundary in "a b", "a:b=c?", "b" * 100, "--":
        yield post(f'multipart/form-data; boundary="{boundary}"', parts(random, boundary=boundary))


@kind
def multipart_delimiters(random: Random) -> Requests:
    body = parts(random)
    for old, new in (
        ("\r\n", "\n"),
        ("\r\n", "\r"),
        ("--b\r\n", "--b \t\r\n"),
        ("\r\n--b", "\n--b"),
        ("\r\n--b", "\r--b"),
    ):
        yield post(MULTIPART, body.replace(old, new))
    for ending in "", "--b", "--b\r\n", "--b--", "--b--x", "--b-- \r\nepilogue":
        yield post(MULTIPART, body.removesuffix("--b--\r\n") + ending)
    for preamble in "preamble\r\n", "\r\n", "x", "--b--\r\n", "--bx\r\n", "--b\r\n\r\n\r\n":
        yield post(MULTIPART, preamble + body)


@kind
def multipart_delimiters_inside_a_part(random: Random) -> Requests:
    for before, after in (
        ("\n", "\n"),
        ("\r", "\r"),
        ("\r", "\r\n"),
        ("\r\n", " \r\n"),
        ("\r\n", "\x0c\r\n"),
        ("", "\r\n"),
    ):
        content = f"1{before}--b{after}{DISPOSITION}\r\n\r\nforbidden"
        yield post(MULTIPART, parts(random, 'Content-Disposition: form-data; name="f"; filename="f"', content))


def with_dispositions(random: Random, *values: str) -> Requests:
    return (post(MULTIPART, parts(random, f"Content-Disposition: {value}")) for value in values)


@kind
def multipart_names(random: Random) -> Requests:
    names = ["name=q", "NAME=q", "name = q", "name='q'", 'name="\\q"', 'name="%71"', 'name="q";', 'name="q"x']
    repeated = ["name=a; name=q", "name=q; name=a", 'a="; name=a"; name=q', 'a="\\"; name=a;"; name=q']
    yield from with_dispositions(random, *(f"form-data; {it}" for it in names + repeated))
    yield from with_dispositions(random, "FORM-DATA;name=q", "attachment; name=q", "; name=q")


@kind
def multipart_extended_names(random: Random) -> Requests:
    names = "name*=utf-8''q", "name*=UTF-8'en'%71", "name*0=q", "name=a; name*=utf-8''q", "name*0*=utf-8''%71; name=a"
    yield from with_dispositions(random, *(f"form-data; {it}" for it in names))


@kind
def multipart_fields_that_seem_files(random: Random) -> Requests:
    extras = 'filename=""', "filename=", "filename", "filename*=x''f", "filename*=utf-8''", "xfilename=f"
    yield from with_dispositions(random, *(f"form-data; name=q; {it}" for it in (*extras, 'a="; filename=f"')))


@kind
def multipart_part_headers(random: Random) -> Requests:
    other = "Content-Disposition: form-data; name=a"
    spelt = [mixed_case(random, DISPOSITION[:19]) + DISPOSITION[19:], DISPOSITION.replace(": ", ":")]
    spaced = [DISPOSITION.replace(":", " :"), DISPOSITION.replace("; ", ";\r\n\t"), f" {DISPOSITION}"]
    repeated = [f"{DISPOSITION}\r\n{other}", f"{other}\r\n{DISPOSITION}"]
    extra = [f"{DISPOSITION}\r\n{it}" for it in ("Content-Type: image/png", "Content-Length: 0", "no colon")]
    for head in [*spelt, *spaced, *repeated, *extra, "A: 1\r\n" * 100 + DISPOSITION]:
        yield post(MULTIPART, parts(random, head))


@kind
def multipart_header_after_a_lone_cr(random: Random) -> Requests:
    yield post(MULTIPART, parts(random, f"A: 1\r{DISPOSITION}"))


@kind
def multipart_charsets(random: Random) -> Requests:
    for name, codec in ("utf-16le", "utf-16le"), ("ucs2", "utf-16le"), ("UTF-16", "utf-16"), ("latin1", "latin-1"):
        content = encoded("forbidden", codec)
        yield post(MULTIPART, parts(random, f"{DISPOSITION}\r\nContent-Type: text/plain; charset={name}", content))
        yield post(f"{MULTIPART}; charset={name}", parts(random, content=content))
    # Node takes the name of any of its buffer encodings for a charset.
    content = base64.b64decode("forbiddenA==").decode("latin-1")
    yield post(MULTIPART, parts(random, f"{DISPOSITION}\r\nContent-Type: text/plain; charset=base64", content))


@kind
def multipart_transfer_encodings(random: Random) -> Requests:
    printable = escaped(random, "forbid", ("={:02X}",)) + "=\r\nden"
    for name, content in ("quoted-printable", printable), ("base64", "Zm9yYmlkZGVu"), ("8bit", "forbidden"):
        head = f"{DISPOSITION}\r\nContent-Transfer-Encoding: {mixed_case(random, name)}"
        yield post(MULTIPART, parts(random, head, content))


# Codings and framing


@kind
def content_codings(random: Random) -> Requests:
    codings: dict[str, Callable[[bytes], bytes]] = {
        "gzip": gzipped,
        "x-gzip": gzipped,
        "deflate": zlib.compress,
        "br": brotli.compress,
        "zstd": zstandard.compress,
        "identity": bytes,
        "gzip, gzip": lambda data: gzipped(gzipped(data)),
    }
    for name, encode in codings.items():
        yield from (request.coded(mixed_case(random, name), encode) for request in posts(random))


@kind
def content_in_several_members(random: Random) -> Requests:
    def in_two(encode: Callable[[bytes], bytes]) -> Callable[[bytes], bytes]:
        cut = random.randrange(8)
        return lambda data: encode(data[:cut]) + encode(data[cut:])

    for name, encode in ("gzip", gzipped), ("zstd", zstandard.compress):
        yield from (request.coded(name, in_two(encode)) for request in posts(random))


@kind
def content_that_is_not_coded_as_it_says(random: Random) -> Requests:
    for name in "gzip", "deflate", "br", "zstd", "compress", "", "identity, identity":
        yield from (request.coded(name, bytes) for request in posts(random))


@kind
def form_beside_the_coded_content(random: Random) -> Requests:
    """An application that ignores the coding reads what inflating passes over."""
    harmless, form = gzipped(b"a=1"), f"&{arguments(random)}&".encode()
    size = len(form).to_bytes(4, "little")
    with_name = harmless[:3] + b"\x08" + harmless[4:10] + form + b"\0" + harmless[10:]
    with_extra_field = harmless[:3] + b"\x04" + harmless[4:10] + size[:2] + form + harmless[10:]
    skippable_frame = b"\x50\x2a\x4d\x18" + size + form
    for name, body in [
        ("gzip", with_name),
        ("gzip", with_extra_field),
        ("gzip", harmless + form),
        ("deflate", zlib.compress(b"a=1") + form),
        ("br", brotli.compress(b"a=1") + form),
        ("zstd", zstandard.compress(b"a=1") + skippable_frame),
    ]:
        yield post(FORM, body.decode("latin-1")).adding(f"Content-Encoding: {name}")


@kind
def chunks(random: Random) -> Requests:
    for request in posts(random):
        for size_line in "{:x}", "{:08X}", "{:x};a=b", "{:x} ":
            yield chunked(random, request, size_line)
        yield chunked(random, request, trailer="Content-Type: text/plain\r\n")
        yield chunked(random, request.coded("gzip", gzipped))
        yield chunked(random, request).adding("Content-Length: 3")
    yield chunked(random, post(FORM, "a=1"), trailer="Cookie: q=forbidden\r\n")


@kind
def hop_by_hop_headers(random: Random) -> Requests:
    for request in posts(random):
        for header in "Connection: Content-Type", "Connection: Content-Length", "Expect: 100-continue":
            yield request.adding(header)
        yield request.adding("Connection: Upgrade", "Upgrade: websocket")
        yield request.coded("gzip", gzipped).adding("Connection: Content-Encoding")


# Limits


@kind
def padding_by_size(random: Random) -> Requests:
    for request in [
        post(FORM, f"a={PADDING}&q=forbidden"),
        post(JSON, f'{{"a":"{PADDING}","q":"forbidden"}}'),
        post(MULTIPART, part("Content-Disposition: form-data; name=a", PADDING) + part() + "--b--\r\n"),
        post(MULTIPART, part("Content-Disposition: form-data; name=f; filename=f", PADDING) + part() + "--b--\r\n"),
    ]:
        yield from (request, chunked(Random(0), request), request.coded("gzip", gzipped))


@kind
def padding_by_count(random: Random) -> Requests:
    for count in 998, 1100:
        yield from query_and_form("a&" * count + "q=forbidden")
        yield cookie("a=;" * count + "q=forbidden")
        yield post(JSON, "{" + "".join(f'"{n}":1,' for n in range(count)) + '"q":"forbidden"}')
        yield post(MULTIPART, part("Content-Disposition: form-data; name=a", "1") * count + part() + "--b--\r\n")
    yield Request(headers=(*(f"A{n}: 1" for n in range(120)), "Cookie: q=forbidden"))
