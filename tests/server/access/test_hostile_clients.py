"""The costliest input that the limits let in, against a gateway whose memory is capped."""

import json
import resource

import pytest
from websockets.frames import Frame, Opcode

from feedback_gateway.tokens import mint_token
from tests.support import SECRET, eventually
from tests.support.web import fetch
from tests.support.wire import request, vote

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="capping memory needs Linux")

TOKEN = mint_token(SECRET, sub="x", scopes=["rate", "review", "ingest"], sessions="*", ttl=86_400)
MIB = 2**20
ROOM = 8 * MIB - 300  # The largest frame, less an envelope.


def filled(method, params, filler):
    return json.dumps(request(method, params, id=1)).replace('"FILLER"', filler)


def many(value):
    return f"[{f'{value},' * (ROOM // (len(value) + 1))}{value}]"


def with_content(content):
    message = {"id": "u1", "role": "user", "content": "FILLER"}
    return filled("session.append", {"sessionId": "s", "messages": [message]}, content)


def frames():
    yield "[" * (ROOM // 2) + "]" * (ROOM // 2), "-32700"
    yield filled("session.list", {"limit": "FILLER"}, "9" * ROOM), "-32700"
    yield many("[]"), "max-batch"
    yield many('"\\ud83d"'), "max-batch"
    yield filled("messageFeedback.put", vote(note="FILLER"), many("{}")), "-32602"
    yield filled("messageFeedback.put", vote(note="x" * ROOM), ""), "note-too-large"
    yield with_content(many("0")), "-32602"
    yield with_content(many('{"type":"x"}')), "appended"


@pytest.fixture
def capped(spawn):
    def start(mebibytes, *flags):
        gateway = spawn("--auth-secret", SECRET, *flags, forked=False)
        resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)
        return gateway

    return start


async def test_the_costliest_frames_are_answered(capped, open_wire):
    wire = await open_wire(capped(768), TOKEN, ping_interval=None)
    for frame, outcome in frames():
        await wire.send(frame)
        assert outcome in json.dumps(await wire.reply())


async def test_strangers_who_send_much_and_read_nothing_are_all_closed(capped, open_wire):
    gateway = capped(256, "--login-seconds", "3")
    batch = json.dumps([request("rpc.discover", id=1)] * 100)

    for number in range(60):
        wire = await open_wire(gateway, max_queue=1, ping_interval=None)
        if number % 12 == 0:
            wire.socket.transport.write(Frame(Opcode.TEXT, batch.encode()).serialize(mask=True) * 50)

    async def all_are_gone():
        metrics = await fetch(gateway.port, "/metrics", Authorization=f"Bearer {TOKEN}")
        return "feedback_gateway_connections 0.0" in metrics.text

    await eventually(all_are_gone)
    assert gateway.stop() == 0
    assert "ERROR" not in gateway.log
