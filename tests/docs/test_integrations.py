"""The examples of docs/http.md and docs/webhooks.md, against a real `serve`."""

import json
import sys

from tests.support import said
from tests.support.documents import code_blocks
from tests.support.processes import finished
from tests.support.stand_in import StandIn

WEBHOOK_SECRET = "whsec_" + "a" * 44


async def test_the_blocking_client_prints_what_its_comment_says(gateway):
    [code] = code_blocks("docs/http.md", "python")
    code = code.replace(":8765", f":{gateway.port}")
    assert await finished(sys.executable, "-c", code) == (0, "It is Canberra.\n")


async def test_an_alert_verifies_and_looks_like_the_sample(spawn, open_client, cleanup, monkeypatch):
    monkeypatch.setenv("FEEDBACK_GATEWAY_WEBHOOK_SECRET", WEBHOOK_SECRET)
    [code], names = code_blocks("docs/webhooks.md", "python"), {}
    exec(code, names)
    [sample] = map(json.loads, code_blocks("docs/webhooks.md", "json"))
    receiver = await cleanup.enter_async_context(StandIn())
    env = {"FEEDBACK_GATEWAY_WEBHOOK": receiver.url, "FEEDBACK_GATEWAY_WEBHOOK_SECRET": WEBHOOK_SECRET}
    client = await open_client(
        spawn("--webhook-delay", 0.1, "--public-url", "https://feedback.example.com", env=env)
    )
    await client.append("s1", [said("u1"), said("a1")])
    await client.put("s1", "a1", "negative", note="It is Canberra.", if_version=None)
    await receiver.asked()
    alert = names["read_alert"](receiver.seen[0].body, receiver.seen[0].headers)
    assert (alert.keys(), alert["data"].keys(), alert["url"]) == (
        sample.keys(),
        sample["data"].keys(),
        sample["url"],
    )
    assert alert["text"].startswith(sample["text"].removesuffix("…"))
