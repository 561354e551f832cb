"""What the store remembers of telemetry: since when it is on, who may send, and what has arrived."""

from feedback_core.delivery.otlp.backlog import Batch
from feedback_core.model.values import now_ms
from feedback_core.store.database import Columns, Sql, WriteSql

LEASE_SECONDS = 6.0

_MARKS = Columns("session_id TEXT, serial INTEGER, seq INTEGER, position INTEGER")


async def skip_unwatched(sql: WriteSql) -> None:
    """Keeps the feedback that was given while telemetry was off from releasing anything."""
    [(position, watched, head)] = await sql.fetch(
        "SELECT t.position, t.watched, h.position FROM telemetry t CROSS JOIN head h"
    )
    if position >= watched:
        await sql.fetch("UPDATE telemetry SET position = ?", head)
    elif watched < head:  # An earlier run left a backlog, which is still owed.
        await sql.fetch("INSERT INTO telemetry_gaps VALUES (?, ?)", watched + 1, head)
    await note_watched(sql)


async def note_watched(sql: WriteSql) -> None:
    """Runs in a put's own transaction, or after a crash it would pass for one made with telemetry off."""
    await sql.fetch("UPDATE telemetry SET watched = (SELECT position FROM head)")


async def is_behind(sql: Sql) -> bool:
    return bool(await sql.fetch("SELECT 1 FROM telemetry t CROSS JOIN head h WHERE t.position < h.position"))


async def is_lease_open(holder: str, sql: Sql) -> bool:
    [(current, until)] = await sql.fetch("SELECT holder, held_until FROM telemetry")
    # A lease that ends too far ahead was taken by a clock that was wrong, and could outlast us all.
    return current == holder or not 0 < until - now_ms() < 10 * LEASE_SECONDS * 1000


async def hold_lease(holder: str, sql: WriteSql) -> bool:
    """Takes or renews the right to send."""
    if not await is_lease_open(holder, sql):
        return False
    until = now_ms() + round(LEASE_SECONDS * 1000)
    await sql.fetch("UPDATE telemetry SET holder = ?, held_until = ?", holder, until)
    await note_watched(sql)
    return True


async def give_up_lease(holder: str, sql: WriteSql) -> None:
    await sql.fetch("UPDATE telemetry SET holder = NULL, held_until = 0 WHERE holder = ?", holder)


async def advance(holder: str, batch: Batch, sql: WriteSql) -> bool:
    """Records a batch as delivered and renews the lease, unless another gateway has taken over."""
    if not await sql.fetch("SELECT 1 FROM telemetry WHERE holder = ?", holder):
        return False
    await sql.fetch("UPDATE telemetry SET position = ? WHERE position < ?", batch.position, batch.position)
    await sql.fetch("DELETE FROM telemetry_gaps WHERE last_position <= ?", batch.position)
    # A session that was erased during the request must not get its row back.
    await sql.given(
        _MARKS,
        batch.marks,
        """INSERT INTO telemetry_sessions (session_id, seq, position)
           SELECT g.session_id, g.seq, g.position FROM given g CROSS JOIN sessions s
           WHERE s.id = g.session_id AND s.serial = g.serial
           ON CONFLICT (session_id) DO UPDATE SET seq = excluded.seq, position = excluded.position""",
    )
    return await hold_lease(holder, sql)
