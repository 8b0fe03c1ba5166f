"""Answers with a JSON array of every value of `q` that Flask finds. Under /admin, the array holds the marker."""

import io
from typing import Any

import zstandard
from flask import Flask, request

app = Flask(__name__)
app.config["MAX_FORM_MEMORY_SIZE"] = app.config["MAX_FORM_PARTS"] = None
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def admin(rest: str = "") -> list[str]:
    return ["forbidden"]


def values_of_q(rest: str = "") -> list[Any]:
    # Neither of the other applications undoes this coding.
    if request.headers.get("Content-Encoding", "").lower() == "zstd":
        body = zstandard.ZstdDecompressor().stream_reader(request.environ["wsgi.input"], read_across_frames=True)
        request.environ["wsgi.input"] = io.BytesIO(body.read())
    values = [*request.args.getlist("q"), *request.form.getlist("q"), *request.cookies.getlist("q")]
    document = request.get_json(silent=True)
    return [*values, document.get("q")] if isinstance(document, dict) else values


for prefix, view in ("/admin", admin), ("", values_of_q):
    app.add_url_rule(f"{prefix}/", view_func=view, methods=METHODS, strict_slashes=False)
    app.add_url_rule(f"{prefix}/<path:rest>", view_func=view, methods=METHODS)
