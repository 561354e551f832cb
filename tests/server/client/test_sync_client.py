import asyncio
import inspect
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from feedback_core import Filter, StorageError, VersionConflict
from feedback_gateway.client import Client, ConnectionFailed, RpcError, SyncClient
from feedback_gateway.tokens import mint_token
from tests.support import SECRET, TIMEOUT, free_port, said, turns
from tests.support.proxy import Proxy
from tests.support.tls import make_certificate


@pytest.fixture
def blocking(cleanup):
    return lambda url, **options: cleanup.enter_context(SyncClient(url, **{"timeout": TIMEOUT} | options))


def test_it_has_each_method_of_the_async_client_with_the_same_arguments():
    names = {name for name in dir(Client) if not name.startswith("_")} - {"open", "subscribe"}
    assert {name: inspect.signature(getattr(SyncClient, name)) for name in names} == {
        name: inspect.signature(getattr(Client, name)) for name in names
    }


def test_threads_share_one_client_and_get_values_pages_and_refusals(spawn):
    with SyncClient(spawn().url) as client, ThreadPoolExecutor(8) as threads:
        assert client.sync("s", turns(150))["appended"] == 300
        items = list(
            threads.map(lambda n: client.put("s", f"a{n}", "positive", if_version=None), range(1, 151))
        )
        assert [item["messageId"] for item in items] == [f"a{n}" for n in range(1, 151)]
        assert len(list(client.query(Filter(session_id="s")))) == 150
        assert next(client.messages("s"))["id"] == "u1"
        assert "".join(client.export("kto")).count("\n") == 150
        with pytest.raises(VersionConflict) as conflict:
            client.put("s", "a1", "negative", if_version=None)
        assert conflict.value.current == items[0]
    with pytest.raises(ConnectionFailed, match="closed"):
        client.info()


async def test_it_works_on_a_thread_that_runs_an_event_loop(spawn, blocking):
    client = blocking(spawn().url)
    client.append("s", turns(1))
    assert [message["id"] for message in client.messages("s")] == ["u1", "a1"]


@pytest.mark.parametrize("url", ["wss://127.0.0.1:{}", "https://127.0.0.1:{}/", "https://127.0.0.1:{}/rpc"])
async def test_each_spelling_of_the_address_works_over_tls(open_gateway, blocking, tmp_path, url):
    cert, key = make_certificate(tmp_path)
    gateway = await open_gateway(tls_cert=cert, tls_key=key)
    client = blocking(url.format(gateway.port), tls=ssl.create_default_context(cafile=cert))
    assert await asyncio.to_thread(client.append, "s", turns()) == 6


@pytest.mark.parametrize("url", ["http://127.0.0.1:{port}", "nonsense", "http://[", "ftp://127.0.0.1"])
def test_a_wrong_address_fails_at_once(url):
    with pytest.raises(ConnectionFailed), SyncClient(url.format(port=free_port()), timeout=None) as client:
        client.info()


async def test_a_token_function_is_asked_for_each_request_and_a_bad_token_says_why(open_gateway, blocking):
    gateway = await open_gateway(auth_secret=SECRET)
    tokens = (mint_token(SECRET, sub="ann", scopes=[], sessions=[], ttl=ttl) for ttl in (600, -600))
    client = blocking(gateway.url, token=lambda: next(tokens))
    assert (await asyncio.to_thread(client.info))["actor"] == "ann"
    with pytest.raises(RpcError, match=": it has expired"):
        await asyncio.to_thread(client.info)


async def test_a_put_whose_reply_was_lost_is_sent_again_and_counts_once(gateway, service, cleanup, blocking):
    proxy = await cleanup.enter_async_context(Proxy(gateway.url))
    client, writer = blocking(proxy.url), service.runtime.store.writer
    await asyncio.to_thread(client.append, "s", turns())
    writer.on_commit = lambda _: (proxy.cut(), setattr(writer, "on_commit", id))
    item = await asyncio.to_thread(client.put, "s", "a1", "positive", if_version=None)
    assert [entry["event"]["data"]["item"] for entry in (await service.history("s"))["changes"]] == [item]


async def test_a_storage_failure_is_retried_unless_told_not_to(gateway, service, blocking, monkeypatch):
    failures, write = [StorageError("down")] * 3, service.runtime.store.database.write

    async def flaky(*args):
        if failures:
            raise failures.pop()
        return await write(*args)

    monkeypatch.setattr(service.runtime.store.database, "write", flaky)
    client = blocking(gateway.url)
    with pytest.raises(RpcError, match="Storage failed"):
        await asyncio.to_thread(
            client.call, "session.append", {"sessionId": "s", "messages": []}, retry=False
        )
    assert await asyncio.to_thread(client.append, "s", turns()) == 6


async def test_a_gateway_that_does_not_answer_is_a_timeout(gateway, cleanup, blocking):
    proxy = await cleanup.enter_async_context(Proxy(gateway.url))
    proxy.freeze()
    with pytest.raises(TimeoutError):
        await asyncio.to_thread(blocking(proxy.url, timeout=0.5).info)


async def test_a_call_that_is_too_large_names_the_limit(open_gateway, blocking):
    client = blocking((await open_gateway(max_frame_bytes=1000)).url)
    with pytest.raises(RpcError) as error:
        await asyncio.to_thread(client.append, "s", [said("u1", "x" * 9_000_000)])
    assert error.value.data == {"limit": "max-frame-bytes"}


async def test_a_proxy_in_the_environment_is_not_used(gateway, blocking, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    assert (await asyncio.to_thread(blocking(gateway.url).info))["maxNoteBytes"] == 8192
