import asyncio

import pytest

from feedback_core import Filter, StorageError, VersionConflict
from feedback_gateway.client import Client, ConnectionFailed, RpcError
from feedback_gateway.tokens import mint_token
from tests.support import SECRET, eventually, free_port, said, soon, turns
from tests.support.proxy import Proxy
from tests.support.traffic import store_traffic, traffic, wrong_claim


async def test_each_method_gives_plain_values_and_follows_pages(client):
    assert await client.append("s", turns(150), title="Long") == 300
    await client.fork("s", "fork", through_message_id="a1")
    items = await asyncio.gather(
        *(client.put("s", f"a{n}", "positive", if_version=None) for n in range(1, 151))
    )
    await client.delete("s", "a150", if_version=items.pop()["version"])
    assert await client.list("s") == items
    assert [row["item"] async for row in client.query(Filter(session_id="s"))] == items[::-1]
    assert len([entry async for entry in client.history("s")]) == 151
    assert len([message async for message in client.messages("s")]) == 300
    assert [session["sessionId"] async for session in client.sessions()] == ["fork", "s"]
    assert "".join([piece async for piece in client.export("kto")]).count("\n") == 149
    assert (await client.stats(group_by="model"))["groups"] == [{"key": None, "positive": 149, "negative": 0}]
    assert await client.erase("s") == ["fork"]
    assert (await client.info())["authRequired"] is False


async def test_answers_are_listed_counted_and_given_signals(client):
    await client.append("s", turns(150), metadata={"docs": ["d1", 2]})
    await client.put_signal("s", "a1", "escalated", note="Asked for a person")
    await client.put_signal("s", "a2", "escalated")
    await client.delete_signal("s", "a2", "escalated")
    assert len([row async for row in client.answers(Filter(not_=Filter(signal="escalated")))]) == 149
    counts = {"answers": 150, "positive": 0, "negative": 0, "signals": {"escalated": 1}}
    groups = [{"key": key, **counts} for key in ("2", "d1")]
    assert await client.answer_stats(group_by="metadata.docs", limit=2) == counts | {"groups": groups}


async def test_a_problems_filter_selects_its_answers(client, service):
    await store_traffic(service, traffic(wrong_claim, count=400))
    [problem] = await client.problems(Filter(since=0))
    rows = [row async for row in client.answers(Filter.model_validate(problem["filter"]))]
    assert (len(rows), sum(row["negative"] for row in rows)) == (problem["answers"], problem["affected"])


async def test_refusals_and_errors_are_exceptions_with_their_details(client):
    await client.append("s", turns())
    item = await client.put("s", "a1", "positive", if_version=None)
    with pytest.raises(VersionConflict) as conflict:
        await client.put("s", "a1", "negative", if_version=None)
    with pytest.raises(RpcError) as error:
        await client.put("s", "a1", "sideways", if_version=None)
    assert (conflict.value.current, error.value.code, error.value.data[0]["path"]) == (item, -32602, "rating")


async def test_a_put_whose_reply_was_lost_is_sent_again_and_counts_once(
    gateway, service, cleanup, open_client
):
    await service.append("s", turns())
    proxy = await cleanup.enter_async_context(Proxy(gateway.url))
    client = await open_client(proxy)
    service.runtime.store.writer.on_commit = lambda _: (
        proxy.cut(),
        setattr(service.runtime.store.writer, "on_commit", id),
    )
    item = await client.put("s", "a1", "positive", if_version=None)
    assert [entry["event"]["data"]["item"] for entry in (await service.history("s"))["changes"]] == [item]


async def test_a_call_waits_out_a_storage_failure_or_ends_with_it(gateway, service, open_client, monkeypatch):
    async def down(*_):
        raise StorageError("down")

    patient, hasty = await open_client(gateway), await open_client(gateway, timeout=1.5)
    with monkeypatch.context() as outage:
        outage.setattr(service.runtime.store.database, "write", down)
        waiting = asyncio.create_task(patient.append("s", turns()))
        with pytest.raises(RpcError, match="Storage failed"):
            await hasty.append("t", [])
    assert await waiting == 6


@pytest.mark.parametrize("size", [2000, 9_000_000], ids=["sent at once", "still being sent"])
async def test_a_call_that_is_too_large_fails_alone(spawn, open_client, size):
    client = await open_client(spawn("--max-frame-bytes", "1000"))
    large, small = await asyncio.gather(
        client.append("s", [said("u1", "x" * size)]), client.append("s", turns(1)), return_exceptions=True
    )
    assert (large.data, small) == ({"limit": "max-frame-bytes"}, 2)


async def test_a_token_function_renews_the_login_on_the_same_socket(open_gateway, open_client):
    gateway, minted = await open_gateway(auth_secret=SECRET), []

    async def token():
        minted.append(f"rater-{len(minted)}")
        return mint_token(SECRET, sub=minted[-1], scopes=[], sessions=[], ttl=600 if minted[1:] else 4)

    await open_client(gateway, token=token)
    [connection] = gateway._connections
    await eventually(lambda: connection.grant.actor == "rater-1")


@pytest.mark.parametrize("url", ["ws://127.0.0.1:{port}", "http://127.0.0.1:{port}", "nonsense"])
async def test_a_wrong_address_fails_at_once(url):
    with pytest.raises(ConnectionFailed):
        await Client(url.format(port=free_port())).open()


async def test_a_bad_token_fails_at_once(open_gateway, open_client):
    with pytest.raises(RpcError, match="bad or has expired"):
        await open_client(await open_gateway(auth_secret=SECRET), token="junk")


async def test_closing_fails_the_calls_that_wait(gateway, cleanup, open_client):
    proxy = await cleanup.enter_async_context(Proxy(gateway.url))
    client = await open_client(proxy)
    proxy.freeze()
    waiting, _ = await soon(asyncio.gather(client.info(), client.close(), return_exceptions=True))
    assert isinstance(waiting, ConnectionFailed)


async def test_a_proxy_in_the_environment_is_not_used(gateway, open_client, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    assert (await (await open_client(gateway)).info())["maxNoteBytes"] == 8192
