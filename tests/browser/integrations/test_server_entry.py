"""feedback-gateway/server, in Node and against a real gateway."""

import asyncio
import json

import pytest

from tests.browser.chromium import in_browser_loop
from tests.browser.integrations.programs import output_of
from tests.browser.views import SESSION
from tests.support import SECRET, free_port
from tests.support.processes import ROOT

pytestmark = in_browser_loop


@pytest.fixture
def flags():
    return ["--auth-secret", SECRET, "--max-frame-bytes", "4000", "--rate-limit", "4"]


@pytest.fixture
def node(gateway):
    """Runs the body of an async function, and gives what it returns."""

    async def run(body):
        script = f"""
            import {{ createClient, mintToken }} from "feedback-gateway/server";
            const url = "{gateway.url}", secret = "{SECRET}";
            const as = (sub, scopes, sessions, more) => createClient({{
                url, timeoutMs: 60_000, token: () => mintToken(secret, {{ sub, scopes, sessions }}), ...more,
            }});
            const failureOf = (call) => call.then(() => null, (error) => [error.name, error.code ?? null]);
            console.log(JSON.stringify(await (async () => {{ {body} }})()));"""
        args = ["node", "--input-type=module", "--eval", script]
        return json.loads(await asyncio.to_thread(output_of, *args, cwd=ROOT / "server/browser"))

    return run


async def test_a_backend_syncs_and_only_the_owner_rates(node):
    rows, stranger = await node("""
        const backend = as("backend", ["ingest", "review"], "*");
        const cut = "Hi 👍".slice(0, -1);
        const messages = [{ role: "user", content: "Hei" }, { role: "assistant", content: cut }];
        const { ids } = await backend.call("session.sync", { sessionId: "s", userId: "Åse?>", messages });
        const vote = { sessionId: "s", messageId: ids[1], rating: "positive", ifVersion: null };
        await as("Åse?>", ["rate"], "own").call("messageFeedback.put", vote);
        const { rows } = await backend.call("messageFeedback.query", { sessionId: "s" });
        return [rows, await failureOf(as("other", ["rate"], "own").call("messageFeedback.put", vote))];
    """)
    assert [(row["actor"], row["answer"]) for row in rows] == [("Åse?>", "Hi \ufffd")]
    assert stranger == ["Refusal", "session-not-found"]


async def test_a_personal_token_rates_as_its_user(node):
    item = await node(f"""
        const options = {{ sub: "me", scopes: ["rate"], sessions: "*", personal: true }};
        const token = await mintToken(secret, options);
        const vote = {{ sessionId: "{SESSION}", messageId: "a1", rating: "negative", ifVersion: null }};
        return createClient({{ url, token }}).call("messageFeedback.put", vote);
    """)
    assert item["rater"] == "me"


async def test_failures_have_the_codes_that_a_socket_gives(node):
    failures = await node(f"""
        const reviewer = as("me", ["review"], "*");
        return Promise.all([
            createClient({{ url, token: "junk" }}).call("session.list"),
            reviewer.call("session.erase", {{ sessionId: "s" }}),
            reviewer.call("session.list", {{ limt: 1 }}),
            reviewer.call("messageFeedback.query", {{ text: "x".repeat(5000) }}),
            createClient({{ url: "http://127.0.0.1:{free_port()}", timeoutMs: 300 }}).call("session.list"),
            createClient({{ url: url + "/elsewhere" }}).call("session.list"),
            reviewer.call("session.list", {{}}, {{ signal: AbortSignal.abort() }}),
        ].map(failureOf));
    """)
    codes = [-32001, -32003, -32602, -32029, -32010]
    assert failures == [*(["RpcError", code] for code in codes), ["Error", None], ["AbortError", 20]]


async def test_a_call_is_sent_again_through_an_outage(node):
    assert await node("""
        const outages = [
            () => Promise.reject(new TypeError("fetch failed")),
            () => new Response("Bad Gateway", { status: 502 }),
            () => Response.json({ jsonrpc: "2.0", id: 1, error: { code: -32010, message: "Failed" } }),
        ];
        const flaky = as("me", ["review"], "*", { fetch: (...args) => (outages.shift() ?? fetch)(...args) });
        return [(await flaky.call("messageFeedback.stats")).positive > 0, outages.length];
    """) == [True, 0]


async def test_calls_over_the_rate_limit_wait_and_then_succeed(node):
    answers, requests = await node(f"""
        let requests = 0;
        const counting = (...args) => (requests++, fetch(...args));
        const rater = as("me", ["rate"], ["{SESSION}"], {{ fetch: counting }});
        const list = () => rater.call("messageFeedback.list", {{ sessionId: "{SESSION}" }});
        return [(await Promise.all(Array.from({{ length: 26 }}, list))).length, requests];
    """)
    assert answers == 26 < requests


async def test_a_token_that_the_gateway_would_refuse_is_not_minted(node):
    failures = await node("""
        const good = { sub: "me", scopes: ["rate"], sessions: "own" };
        const changes = [
            { sub: "" }, { scopes: ["admin"] }, { sessions: "s" }, { scopes: ["review"] }, { ttl: "1h" },
        ];
        const tokens = changes.map((change) => mintToken(secret, { ...good, ...change }));
        return Promise.all([...tokens, mintToken("short", good), mintToken(undefined, good)].map(failureOf));
    """)
    assert failures == [["TypeError", None]] * 7
