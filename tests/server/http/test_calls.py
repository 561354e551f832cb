import json

import pytest

from feedback_gateway.tokens import mint_token
from tests.support import SECRET, turns
from tests.support.web import fetch, post
from tests.support.wire import request, vote

APP, INFO = "https://chat.example.com", request("gateway.info", id=1)


def bearer(scopes=("rate", "review", "ingest"), sessions="*", **options):
    return f"Bearer {mint_token(SECRET, sub='ann', scopes=scopes, sessions=sessions, **options)}"


@pytest.fixture
async def guarded(open_gateway):
    return await open_gateway(auth_secret=SECRET, allow_origin=[APP], max_frame_bytes=1000)


async def test_a_batch_takes_effect_in_order_and_is_pushed(gateway, wire):
    await wire.value("session.subscribe")
    batch = [
        request("session.append", {"sessionId": "s", "messages": turns()}, id=1),
        request("messageFeedback.put", vote()),
        "junk",
        request("messageFeedback.list", {"sessionId": "s"}, id=2),
    ]
    _, junk, listed = json.loads((await post(gateway.port, batch)).text)
    [pushed] = await wire.notifications(1)
    assert (junk["error"]["code"], listed["result"]["value"]["items"]) == (
        -32600,
        [pushed["event"]["data"]["item"]],
    )


@pytest.mark.parametrize(
    "body", [request("gateway.info"), [request("gateway.info")] * 2], ids=["one", "batch"]
)
async def test_only_notifications_get_no_body(gateway, body):
    response = await post(gateway.port, body)
    assert (response.status, response.text) == (204, "")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        ([], -32600),
        ([INFO] * 101, -32029),
        (request("session.subscribe", id=1), -32601),
        (request("session.unsubscribe", {"junk": 1}, id=1), -32601),
        (request("auth.login", {"token": "junk"}, id=1), -32601),
    ],
)
async def test_an_error_of_json_rpc_is_a_200(gateway, body, code):
    response = await post(gateway.port, body)
    assert (response.status, json.loads(response.text)["error"]["code"]) == (200, code)


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (INFO, {"Authorization": "Basic eDp5"}, 401),
        (INFO, {"Origin": "https://example.net"}, 403),
        (INFO, {"Content_Type": "text/plain"}, 415),
        (b" " * 1001, {}, 413),
        ((b" " * 600, b" " * 600), {}, 413),
        ((b" " * 600, json.dumps(INFO).encode()), {}, 200),
        (INFO, {"Content_Type": "Application/JSON; charset=utf-8", "Cookie": "x" * 16_000}, 200),
    ],
    ids=["no token", "origin", "type", "large", "large in chunks", "chunks", "cookie"],
)
async def test_each_fault_of_a_request_has_its_status(guarded, body, headers, status):
    assert (await post(guarded.port, body, **{"Authorization": bearer()} | headers)).status == status


async def test_with_no_tokens_the_host_is_checked(gateway):
    assert (await post(gateway.port, INFO, Host="rebound.example")).status == 403


async def test_an_allowed_page_passes_preflight_and_can_read_why_its_token_was_refused(guarded):
    asked = {"Access_Control_Request_Headers": "authorization,traceparent"}
    preflight = await fetch(guarded.port, "/rpc", "OPTIONS", Origin=APP, **asked)
    refused = await post(guarded.port, INFO, Origin=APP, Authorization=bearer(ttl=-60))
    assert [each.getheader("Access-Control-Allow-Origin") for each in (preflight, refused)] == [APP, APP]
    assert preflight.getheader("Access-Control-Allow-Headers") == "authorization,traceparent"
    assert (refused.status, json.loads(refused.text)["error"]["data"]) == (401, {"reason": "it has expired"})
    assert (await fetch(guarded.port, "/rpc", "OPTIONS", Origin="https://example.net")).status == 403


async def test_a_subject_has_one_rate_for_sockets_and_posts(open_gateway, open_wire):
    gateway, header = await open_gateway(auth_secret=SECRET, rate_limit=0.001), bearer(["rate"], ["s"])
    await (await open_wire(gateway, header.split()[1])).value("gateway.info")
    response = await post(gateway.port, INFO, Authorization=header)
    assert json.loads(response.text)["error"]["data"]["limit"] == "rate-limit"


async def test_posts_are_counted(gateway):
    await post(gateway.port, INFO)
    await post(gateway.port, INFO, Content_Type="text/plain")
    text = (await fetch(gateway.port, "/metrics")).text
    assert 'feedback_gateway_calls_total{method="gateway.info",outcome="ok"} 1.0' in text
    assert 'feedback_gateway_http_responses_total{status="415"} 1.0' in text
