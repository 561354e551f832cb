"""client-examples/judge.py, on a mock of an OpenAI-compatible API."""

import json
import sys

import pytest

from feedback_core import Filter
from feedback_gateway.tokens import mint_token
from tests.support import SECRET, free_port
from tests.support.processes import ROOT, finished
from tests.support.stand_in import StandIn

LONG_ANSWER = "It is " + "really " * 1000 + "Sydney."
# What the model says of each answer. With None, it refuses the request.
REPLIES = {
    "Lima.": "No, that is right.",
    LONG_ANSWER: "**YES** - The capital is Canberra.",
    "Ask someone else.": "<think>No doubt.</think>\nyes",
    "Perhaps.": "Nobody knows.",
    "Too long.": None,
}


def respond(_, body):
    [reply] = [reply for answer, reply in REPLIES.items() if answer.encode() in body]
    if reply is None:
        return 400, b"Over the context window"
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": reply}}]}).encode()


@pytest.fixture
async def model(cleanup):
    model = await cleanup.enter_async_context(StandIn())
    model.respond = respond
    return model


def judge(model_url, gateway, *args):
    script = ROOT / "client-examples/judge.py"
    return finished(sys.executable, script, model_url, "judge-1", "--url", gateway.url, *args)


def exchange(answer, **keys):
    return [{"role": "user", "content": "Capital?"}, {"role": "assistant", "content": answer, **keys}]


async def test_it_signals_the_recent_answers_that_the_model_faults(open_gateway, service, model, monkeypatch):
    monkeypatch.setenv("JUDGE_API_KEY", "key-1")
    gateway = await open_gateway(auth_secret=SECRET)
    token = mint_token(SECRET, sub="judge", scopes=["review", "ingest"], sessions="*")
    for number, answer in enumerate(REPLIES):
        await service.sync(str(number), exchange(answer))
    await service.sync("old", exchange(LONG_ANSWER, createdAt=1))

    status, output = await judge(model.url, gateway, "--token", token)
    assert (status, output.count("fine"), output.count("skipped")) == (0, 1, 2)
    rows = (await service.answers(Filter(signal="let-down")))["rows"]
    assert {row["sessionId"]: row["signals"] for row in rows} == {
        "1": [{"name": "let-down", "note": "The capital is Canberra."}],
        "2": [{"name": "let-down"}],
    }
    target, headers, body, _ = model.seen[0]
    assert target.endswith("/chat/completions")
    assert (headers["authorization"], json.loads(body)["model"]) == ("Bearer key-1", "judge-1")

    model.seen.clear()
    await judge(model.url, gateway, "--token", token)
    assert len(model.seen) == len(REPLIES) - len(rows)


async def test_it_stops_with_the_cause_if_the_model_is_down_or_refuses_its_key(gateway, service, model):
    await service.sync("s", exchange("Lima."))
    model.respond = lambda *_: (401, b"")
    for url, cause in ((model.url, "401"), (f"http://127.0.0.1:{free_port()}", "refused")):
        status, output = await judge(url, gateway)
        assert (status, output.startswith("cannot ask the model"), cause in output) == (1, True, True)
