"""One site with Django's admin, git repositories, a WebSocket, an event stream and a page that echoes requests."""

import hashlib
import os
import queue
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from flask import Flask, Response, request
from flask_sock import Sock

import django_admin

app = Flask(__name__)
replies: defaultdict[str, queue.Queue[str]] = defaultdict(queue.Queue)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def echo(rest: str = "") -> dict[str, Any]:
    """Describes the request, less a multipart boundary, which differs each time."""
    return {
        "path": request.path,
        "arguments": list(request.args.items(multi=True)),
        "cookies": list(request.cookies.items(multi=True)),
        "form": list(request.form.items(multi=True)),
        "files": [(name, file.filename, digest(file.read())) for name, file in request.files.items(multi=True)],
        "body": digest(request.get_data()),
    }


def git(rest: str) -> Response:
    """Serves the repositories in the current folder through git's own CGI program."""
    body = request.get_data()
    variables = {name: value for name, value in request.environ.items() if isinstance(value, str)}
    variables |= {"PATH": os.environ["PATH"], "PATH_INFO": f"/{rest}", "CONTENT_LENGTH": str(len(body))}
    variables |= {"GIT_PROJECT_ROOT": os.getcwd(), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "ada"}
    output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True, check=True).stdout
    head, _, content = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(content, headers.pop("Status", "200 OK"), headers)


def events(name: str) -> Response:
    """Sends each event only after the client has replied to the one before, so a server that holds them hangs."""
    inbox = replies[name]

    def stream() -> Iterator[str]:
        yield "data: start\n\n"
        for _ in range(3):
            yield f"data: {inbox.get(timeout=60)}\n\n"

    return Response(stream(), mimetype="text/event-stream", headers={"X-Accel-Buffering": "no"})


def reply(name: str) -> str:
    replies[name].put(request.get_data(as_text=True))
    return ""


def shout(socket: Any) -> None:
    while True:
        socket.send(socket.receive().upper())


METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
app.add_url_rule("/", view_func=echo, methods=METHODS)
app.add_url_rule("/<path:rest>", view_func=echo, methods=METHODS)
app.add_url_rule("/git/<path:rest>", view_func=git, methods=["GET", "POST"])
app.add_url_rule("/events/<name>", view_func=events)
app.add_url_rule("/events/<name>", view_func=reply, methods=["POST"])
Sock(app).route("/shout")(shout)


def application(environ: dict[str, Any], start_response: Any) -> Any:
    chosen = django_admin.application if environ["PATH_INFO"].startswith("/django/") else app
    return chosen(environ, start_response)
