"""One webhook's URL, and signed requests to it.

The URL is a secret. So requests go straight to httpx's transport: its client would log each URL. The
transport also follows no redirect, keeps no cookie and uses no proxy.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import orjson
from standardwebhooks import Webhook

from feedback_core.delivery.failures import Undelivered, cause_of
from feedback_core.model.errors import FeedbackError
from feedback_core.model.messages import digest_of
from feedback_core.model.values import Json

REQUEST_SECONDS = 15.0
_MAX_ANSWER_BYTES = 64 * 1024


class Receiver:
    def __init__(self, url: str, key: bytes) -> None:
        self.url_digest = digest_of(url).hex()
        self._url = _parsed(url)
        self._signer = Webhook(key)
        self._transport = httpx.AsyncHTTPTransport()

    async def post(self, id: str, payload: Json) -> None:
        """Returns once the receiver has accepted it. Raises Undelivered."""
        response = None
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                response = await self._transport.handle_async_request(self._request(id, payload))
                await _drain(response)
        except (httpx.HTTPError, OSError) as error:
            if response is None:  # Otherwise its status stands.
                raise Undelivered(
                    "no answer in time" if isinstance(error, TimeoutError) else cause_of(error)
                ) from None
        if not response.is_success:
            raise Undelivered.of_answer(response.status_code, response.headers)

    async def close(self) -> None:
        await self._transport.aclose()

    def _request(self, id: str, payload: Json) -> httpx.Request:
        body, now = orjson.dumps(payload), datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "feedback-gateway",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(id, now, body.decode()),
        }
        request = httpx.Request("POST", self._url, headers=headers, content=body)
        if self._url.userinfo:
            return next(httpx.BasicAuth(self._url.username, self._url.password).auth_flow(request))
        return request


async def _drain(response: httpx.Response) -> None:
    """Reads a short answer to its end, so that the connection can be used again."""
    try:
        async for _ in response.aiter_raw():
            if response.num_bytes_downloaded > _MAX_ANSWER_BYTES:
                break
    finally:
        await response.aclose()


def _parsed(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        parts = httpx.URL(url)
        if parts.scheme in ("http", "https") and parts.host and 0 < (parts.port or 80) < 65536:
            return parts
    raise FeedbackError("each --webhook must be an http:// or https:// URL")
