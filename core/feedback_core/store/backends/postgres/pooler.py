"""Telling a pooler that gives each client a session of its own from one that shares them.

Our settings, prepared statements and LISTEN belong to a session. In a shared one we would lose them, and
the pool's other clients would get them. So we look before we set anything.
"""

from contextlib import closing

from feedback_core.model.errors import StoreUnusable
from feedback_core.store.backends.postgres.connection import WAKE_SECONDS, Connection, deadline
from feedback_core.store.backends.postgres.url import Address

_ROUNDS = 8  # A busy pool could by chance give each client the same session again.


async def refuse_shared_sessions(address: Address) -> None:
    async with deadline(address.connect_seconds or WAKE_SECONDS):
        with closing(await Connection.open_bare(address)) as first:
            pid = await _session_of(first)
            if pid == first.announced_pid:
                return  # There is no pooler.
            with closing(await Connection.open_bare(address)) as second:
                rounds = {(await _session_of(second), await _session_of(first)) for _ in range(_ROUNDS)}
    if len(rounds) > 1 or any(firsts != pid or seconds == pid for seconds, firsts in rounds):
        raise StoreUnusable(
            "it is behind a pooler in transaction mode, such as PgBouncer;"
            " connect directly, or through a pool in session mode"
        )


async def _session_of(connection: Connection) -> int:
    """Through COPY, since fetching a row would leave a prepared statement behind."""
    with connection.running_statement() as driver:
        received = bytearray()

        async def take(data: bytes) -> None:
            received.extend(data)

        await driver.copy_from_query("SELECT pg_backend_pid()", output=take)
        return int(received)
