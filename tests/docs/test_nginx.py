"""The nginx block of docs/operations.md, in a real nginx."""

import asyncio
import os
import shutil
import socket
import ssl
from types import SimpleNamespace

import pytest
from websockets.exceptions import InvalidStatus

from feedback_gateway.client import SyncClient
from feedback_gateway.tokens import mint_token
from tests.support import SECRET, eventually, free_port, said, soon
from tests.support.documents import code_blocks
from tests.support.processes import running
from tests.support.tls import make_certificate

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
TEMPORARY = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def behind_nginx(open_gateway, open_wire, cleanup, tmp_path):
    """Starts a gateway and its nginx. It can `connect`, by default as the dashboard, and has a `client`."""
    if not NGINX:
        pytest.skip("nginx is not installed")
    tls = ssl.create_default_context(cafile=make_certificate(tmp_path)[0])
    token = mint_token(SECRET, sub="reviewer", scopes=["review", "ingest"], sessions="*")

    async def start(**settings):
        gateway, port = await open_gateway(**{"auth_secret": SECRET} | settings), free_port()
        [block] = code_blocks("docs/operations.md", "nginx")
        block = block.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8765", f":{gateway.port}")
        block = block.replace("60s", "3s").replace("/etc/ssl/feedback", str(tmp_path))
        config = tmp_path / f"{port}.conf"
        process = f"daemon off; master_process off; pid {port}.pid; events {{}}"
        config.write_text(f"{process} http {{ access_log off; {TEMPORARY} {block} }}")
        await cleanup.enter_async_context(running(NGINX, "-p", tmp_path, "-c", config, "-e", "stderr"))
        await eventually(lambda: listens(port))
        proxy = SimpleNamespace(url=f"wss://127.0.0.1:{port}")
        proxy.client = cleanup.enter_context(SyncClient(proxy.url, token=token, tls=tls))
        proxy.connect = lambda origin=f"https://127.0.0.1:{port}": open_wire(
            proxy, token, ssl=tls, origin=origin, ping_interval=None
        )
        return proxy

    return start


async def test_the_dashboards_origin_is_accepted_and_another_is_not(behind_nginx):
    connect = (await behind_nginx()).connect
    assert await (await connect()).value("session.list")
    with pytest.raises(InvalidStatus, match="403"):
        await connect("https://example.net")


async def test_pings_keep_an_idle_socket_open_past_the_timeout(behind_nginx):
    pinged = await (await behind_nginx(ping_seconds=0.5)).connect()
    unpinged = await (await behind_nginx(ping_seconds=1000)).connect()
    await soon(unpinged.socket.wait_closed())
    assert await pinged.value("session.list")


async def test_a_large_post_gets_through(behind_nginx):
    client = (await behind_nginx()).client
    assert await asyncio.to_thread(client.append, "s", [said("u1", "x" * 2_000_000)]) == 1


async def test_a_gateway_without_tokens_refuses_it_unless_told_otherwise(behind_nginx):
    with pytest.raises(InvalidStatus, match="403"):
        await (await behind_nginx(auth_secret=None)).connect()
    allowed = await (await behind_nginx(auth_secret=None, insecure_no_auth=True)).connect()
    assert await allowed.value("session.list")
