"""What the store remembers of telemetry: since when it is on, who may send, and what has arrived."""

from feedback_core.delivery.otlp.backlog import Batch, Mark
from feedback_core.model.values import now_ms
from feedback_core.store.database import Sql, WriteSql
from feedback_core.store.table import columns_of
from feedback_core.store.tables.telemetry import note_watched

LEASE_SECONDS = 6.0

_MARKS = columns_of(Mark)


async def is_behind(sql: Sql) -> bool:
    return bool(await sql.fetch("SELECT 1 FROM telemetry t CROSS JOIN head h WHERE t.position < h.position"))


async def is_lease_open(sql: Sql, holder: str) -> bool:
    [(current, until)] = await sql.fetch("SELECT holder, held_until FROM telemetry")
    # A lease that ends too far ahead was taken by a clock that was wrong, and could outlast us all.
    return current == holder or not 0 < until - now_ms() < 10 * LEASE_SECONDS * 1000


async def hold_lease(sql: WriteSql, holder: str) -> bool:
    """Takes or renews the right to send."""
    if not await is_lease_open(sql, holder):
        return False
    until = now_ms() + round(LEASE_SECONDS * 1000)
    await sql.fetch("UPDATE telemetry SET holder = ?, held_until = ?", holder, until)
    await note_watched(sql)
    return True


async def give_up_lease(sql: WriteSql, holder: str) -> None:
    await sql.fetch("UPDATE telemetry SET holder = NULL, held_until = 0 WHERE holder = ?", holder)


async def advance(sql: WriteSql, holder: str, batch: Batch) -> bool:
    """Records a batch as delivered and renews the lease, unless another gateway has taken over."""
    if not await sql.fetch("SELECT 1 FROM telemetry WHERE holder = ?", holder):
        return False
    await sql.fetch("UPDATE telemetry SET position = ? WHERE position < ?", batch.position, batch.position)
    await sql.fetch("DELETE FROM telemetry_gaps WHERE last_position <= ?", batch.position)
    # A session that was erased during the request must not get its row back.
    await sql.fetch_bulk(
        _MARKS,
        batch.marks,
        """INSERT INTO telemetry_sessions (session_id, seq, position)
           SELECT g.session_id, g.seq, g.position FROM input_rows g CROSS JOIN sessions s
           WHERE s.id = g.session_id AND s.serial = g.serial
           ON CONFLICT (session_id) DO UPDATE SET seq = excluded.seq, position = excluded.position""",
    )
    return await hold_lease(sql, holder)
