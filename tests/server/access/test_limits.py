import json
import struct

import pytest
from websockets.exceptions import InvalidStatus

from feedback_gateway.access.rate import Pace, RateLimiter
from feedback_gateway.tokens import mint_token
from tests.support import SECRET, eventually, said, turns
from tests.support.web import fetch, post
from tests.support.wire import request


def token(sub="rater", sessions=("s",)):
    return mint_token(SECRET, sub=sub, scopes=["rate", "ingest"], sessions=sessions)


def limit_of(reply):
    assert reply["error"]["code"] == -32029
    return reply["error"]["data"]


async def test_a_frame_may_be_as_large_as_its_limit_and_no_larger(open_gateway, open_wire):
    wire = await open_wire(await open_gateway(max_frame_bytes=1000))
    frame = json.dumps(request("gateway.info", id=1))
    await wire.send(frame.ljust(1000))
    assert (await wire.reply())["result"]["ok"]
    await wire.send(frame.ljust(1001))
    assert await wire.close_code() == 1009


async def test_before_a_login_a_large_frame_is_refused_while_it_still_arrives(open_gateway, open_wire):
    wire = await open_wire(await open_gateway(auth_secret=SECRET))
    wire.socket.transport.write(struct.pack("!BBQI", 0x81, 0xFF, 8_000_000, 0) + b" " * 100_000)
    assert await wire.close_code() == 1009


async def test_before_a_login_fragments_count_together(open_gateway, open_wire):
    wire = await open_wire(await open_gateway(auth_secret=SECRET, max_login_frame_bytes=1000))
    first, later = (struct.pack("!BBI", opcode, 0x80 | 100, 0) + b" " * 100 for opcode in (1, 0))
    wire.socket.transport.write(first + later * 20)
    assert await wire.close_code() == 1009


async def test_a_large_frame_right_behind_a_login_is_let_in(open_gateway, open_wire):
    wire = await open_wire(await open_gateway(auth_secret=SECRET))
    await wire.send(request("auth.login", {"token": token()}))
    assert await wire.value("session.append", sessionId="s", messages=[said("u1", "x" * 2_000_000)])


async def test_an_append_past_its_limit_adds_nothing(open_gateway, open_wire):
    wire = await open_wire(await open_gateway(max_append=2))
    assert limit_of(await wire.call("session.append", sessionId="s", messages=turns(2))) == {
        "limit": "max-append"
    }
    assert await wire.value("session.append", sessionId="s", messages=turns(1)) == {"appended": 2}


async def test_at_the_limit_a_feed_can_be_replaced_but_not_added(open_gateway, open_wire, service):
    await service.append("s", [])
    wire = await open_wire(await open_gateway(max_subscriptions=1))
    await wire.value("session.subscribe")
    await wire.value("session.subscribe")
    assert limit_of(await wire.call("session.subscribe", sessionId="s")) == {"limit": "max-subscriptions"}
    await wire.value("session.unsubscribe")
    assert await wire.value("session.subscribe", sessionId="s")


async def test_a_connection_past_the_cap_is_refused_until_another_leaves(open_gateway, open_wire):
    gateway = await open_gateway(max_connections=1)
    first = await open_wire(gateway)
    with pytest.raises(InvalidStatus, match="503"):
        await open_wire(gateway)
    await first.abort()
    await eventually(lambda: not gateway._connections)
    assert await (await open_wire(gateway)).value("gateway.info")


async def test_the_rate_is_one_subjects_across_connections_and_spares_backends(open_gateway, open_wire):
    gateway = await open_gateway(auth_secret=SECRET, rate_limit=0.001)
    first, second = await open_wire(gateway, token()), await open_wire(gateway, token())
    await first.value("gateway.info")
    refusal = limit_of(await second.call("gateway.info"))
    assert refusal["limit"] == "rate-limit"
    assert 900_000 < refusal["retryAfterMs"] <= 1_000_000
    for other in (token("another"), token(sessions="*"), token(sessions="*")):
        await second.value("auth.login", token=other)
        await second.value("gateway.info")


def test_a_bucket_allows_four_seconds_at_once_and_then_its_rate():
    limiter = RateLimiter(2)
    assert [limiter.take("x", now=100) for _ in range(10)] == [0] * 8 + [500, 500]
    assert [limiter.take("x", now=100.5) for _ in range(2)] == [0, 500]
    assert [limiter.take("x", now=1000) for _ in range(9)] == [0] * 8 + [500]


@pytest.fixture
def paced(monkeypatch):
    """What connections have been slowed for, in calls."""
    counted = []
    monkeypatch.setattr(Pace, "count", lambda _, calls=1: counted.append(calls))
    return counted


@pytest.mark.parametrize("over_http", [False, True])
@pytest.mark.parametrize(
    ("sessions", "member", "count"),
    [
        (["s"], request("gateway.info", id=1), 9),  # The rate limit lets one in.
        (["s"], request("no.such.method", id=1), 10),
        (["s"], "malformed", 10),
        ("*", request("gateway.info", id=1), 0),
        ("*", "malformed", 0),
    ],
)
async def test_calls_that_the_rate_limit_does_not_let_in_slow_their_connection_but_not_a_backend(
    open_gateway, open_wire, paced, over_http, sessions, member, count
):
    gateway = await open_gateway(auth_secret=SECRET, rate_limit=0.001)
    if over_http:
        await post(gateway.port, [member] * 10, Authorization=f"Bearer {token(sessions=sessions)}")
    else:
        wire = await open_wire(gateway, token(sessions=sessions))
        await wire.send([member] * 10)
        await wire.reply()
    assert sum(paced) == count


async def test_so_does_all_that_a_stranger_sends(open_gateway, open_wire, paced):
    gateway = await open_gateway(auth_secret=SECRET)
    wire = await open_wire(gateway)
    await wire.call("auth.login", token="bad")
    await wire.call("rpc.discover")
    await post(gateway.port, request("gateway.info", id=1))
    await fetch(gateway.port, "/healthz")
    assert sum(paced) == 4


async def test_a_slowed_connection_is_not_read_until_its_time_has_come(open_gateway, open_wire):
    gateway = await open_gateway(auth_secret=SECRET)
    flooder, other = await open_wire(gateway), await open_wire(gateway)
    next(iter(gateway._connections)).pace.count(1e6)
    await flooder.value("gateway.info")  # The gateway was already waiting for this frame.
    await flooder.send(request("auth.login", {"token": token()}))
    for _ in range(3):
        await other.value("gateway.info")
    assert [connection._grant for connection in gateway._connections] == [None, None]


def test_the_pace_allows_a_burst_and_then_a_hundred_a_second():
    pace = Pace()
    pace.count(100)
    assert pace.seconds_to_wait == 0
    pace.count(100_000)
    assert 900 < pace.seconds_to_wait <= 1000
