"""What the store remembers of telemetry: since when it is on, who may send, and what has arrived."""

from feedback_core.delivery.lease import Lease
from feedback_core.delivery.otlp.backlog import Batch, Mark
from feedback_core.store.database import WriteSql
from feedback_core.store.table import columns_of
from feedback_core.store.tables.telemetry import TELEMETRY, note_watched

_MARKS = columns_of(Mark)


class TelemetryLease(Lease):
    def __init__(self) -> None:
        super().__init__(TELEMETRY.name)

    async def hold(self, sql: WriteSql) -> bool:
        if held := await super().hold(sql):
            await note_watched(sql)
        return held


async def advance(sql: WriteSql, lease: Lease, batch: Batch) -> bool:
    """Records a batch as delivered and renews the lease, unless another gateway has taken over."""
    if not await lease.advance(sql, batch.position):
        return False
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
    return True
