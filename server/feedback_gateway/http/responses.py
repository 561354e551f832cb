"""Responses, with the headers that all of them carry."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.responses import Response

_STANDARD = {
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def respond(
    status: HTTPStatus, content_type: str | None = None, body: bytes = b"", headers: Mapping[str, str] = {}
) -> Response:
    return Response(body, status.value, {**_STANDARD, **headers}, content_type)


def plain(status: HTTPStatus, text: str, headers: Mapping[str, str] = {}) -> Response:
    return respond(status, "text/plain; charset=utf-8", f"{text}\n".encode(), headers)
