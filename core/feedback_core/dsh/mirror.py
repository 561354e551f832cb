"""The store's side of a dsh session: each function is one transaction.

A message's feedback is its latest change among three sources: events in the log, changes kept beside
it, and the old feedback file. All three are logged in the store once, in the order in which they
were first seen. They outlive the mirror, so a log that is converted, replaced or brought back is
simply mirrored again.
"""

from collections.abc import Set
from typing import NamedTuple

import orjson

from feedback_core.dsh.checkpoint import Place
from feedback_core.dsh.events import Identity, Rated, Said, identity_of
from feedback_core.dsh.header import Header
from feedback_core.dsh.reading import Step, Survey
from feedback_core.model.items import Item
from feedback_core.store.changes import Origin
from feedback_core.store.database import Columns, Row, Sql
from feedback_core.store.ledger import Ledger, SessionRow
from feedback_core.store.removal import remove_session

IN_THE_LOG = (Origin.CALL, Origin.LOG)

_LOGGED = "position, message_id, item, time, origin, actor, withdrawn"
_MESSAGES = Columns("its_session TEXT, wanted TEXT, its_life TEXT")


class Raced(Exception):
    """Another process has changed the session since we looked. Look again."""


class Mirrored(NamedTuple):
    """A session as the store had it when we looked."""

    id: str
    home: str | None
    life: str
    place: Place | None


class Authored(NamedTuple):
    """A change that a caller of ours made in the log, and what only the store can keep of it."""

    message_id: str
    item: Item | None
    actor: str | None

    def made(self, event: Rated) -> bool:
        versions = [item and item["version"] for item in (self.item, event.item)]
        return event.message_id == self.message_id and versions[0] == versions[1]


class Logged(NamedTuple):
    position: int
    message_id: str
    item: Item | None
    time: int
    origin: str
    actor: str | None
    withdrawn: bool

    @property
    def identity(self) -> Identity:
        return identity_of(self.message_id, self.item, self.time)


async def find_mirrored(session_id: str, sql: Sql) -> Mirrored | None:
    for home, life, place in await sql.fetch(
        "SELECT home, life, place FROM sessions WHERE id = ?", session_id
    ):
        return Mirrored(session_id, home, life, Place.decode(place) if place else None)
    return None


async def logged_changes(session_id: str, life: str, sql: Sql) -> list[Logged]:
    query = f"SELECT {_LOGGED} FROM changes WHERE session_id = ? AND life = ?"
    return _in_order(await sql.fetch(query, session_id, life))


async def _changes_of(session: SessionRow, message_ids: Set[str], condition: str, sql: Sql) -> list[Logged]:
    return _in_order(
        await sql.given(
            _MESSAGES,
            [(session.id, message_id, session.life) for message_id in message_ids],
            f"""SELECT {_LOGGED} FROM given CROSS JOIN changes
                WHERE session_id = its_session AND message_id = wanted AND life = its_life AND {condition}""",
        )
    )


def _in_order(rows: list[Row]) -> list[Logged]:
    return sorted(
        Logged(position, message_id, item and orjson.loads(item), time, origin, actor, bool(withdrawn))
        for position, message_id, item, time, origin, actor, withdrawn in rows
    )


async def expect(ledger: Ledger, seen: Mirrored) -> SessionRow:
    await ledger.load({seen.id: ()})
    session = ledger.session(seen.id)
    if not (session and session.place and session.home == seen.home and session.life == seen.life):
        raise Raced
    if Place.decode(session.place) != seen.place:
        raise Raced
    return session


async def drop_mirror(seen: Mirrored, ledger: Ledger) -> None:
    await expect(ledger, seen)
    await remove_session(ledger, seen.id)


async def start_mirror(
    seen: Mirrored | None,
    fresh: Mirrored,
    header: Header,
    survey: Survey | None,
    replaced: bool,
    ledger: Ledger,
) -> None:
    """Makes the session anew, with no messages yet, and with the items that the store knows for this log."""
    if seen:
        await expect(ledger, seen)
        await remove_session(ledger, seen.id, reset=False)
    await ledger.load({fresh.id: ()})
    if ledger.session(fresh.id):
        raise Raced
    session = ledger.add_session(fresh.id, header.created_at, header.parent_id, fresh.home, header.life)
    session.place = fresh.place and fresh.place.encode()

    logged = await logged_changes(session.id, session.life, ledger.sql)
    await ledger.load({session.id: [change.message_id for change in logged]})
    for change in logged:
        # The file is the authority: an event that an older copy of it lacks no longer counts.
        withdrawn = change.origin in IN_THE_LOG and not (survey and change.identity in survey.feedback)
        if withdrawn != change.withdrawn:
            replaced = True
            await _set_withdrawn(ledger, change, withdrawn)
        if not withdrawn:
            ledger.index_item(session, change.message_id, change.item, change.position, None)
    # Items that come back are no new changes, but subscribers were told to drop them.
    if replaced if seen else any(ledger.slot(session.id, change.message_id).item for change in logged):
        ledger.add_reset(session.id)


async def mirror_step(
    seen: Mirrored, step: Step, known: Set[Identity], authored: Authored | None, ledger: Ledger
) -> None:
    session = await expect(ledger, seen)
    said = [entry.draft.id for entry in step.entries if isinstance(entry, Said)]
    rated = [entry for entry in step.entries if isinstance(entry, Rated)]
    await ledger.load({seen.id: said + [entry.message_id for entry in rated]})
    found = [entry for entry in rated if not (authored and authored.made(entry))]
    returned = await _reinstate(ledger, session, found)
    for entry in step.entries:
        if isinstance(entry, Said):
            _add_message(ledger, session, entry)
        elif not isinstance(entry, Rated):
            ledger.set_title(session, entry.title)
        elif entry.identity not in returned and not (
            entry.seq < step.place.reread_until and entry.identity in known
        ):
            item, origin, actor = entry.item, Origin.LOG, None
            if authored and authored.made(entry):
                item, origin, actor, authored = authored.item, Origin.CALL, authored.actor, None
            ledger.add_feedback(session, entry.message_id, item, origin, actor, entry.seq, entry.time)
    session.place, session.next_seq = step.place.encode(), step.place.next_seq
    ledger.touch(session)


async def _reinstate(ledger: Ledger, session: SessionRow, found: list[Rated]) -> set[Identity]:
    """Gives withdrawn events their old place again, as when a log was seen while it was being copied back.

    Taken for new changes, they would undo later ones that are kept beside the log.
    """
    identities = {event.identity for event in found}
    withdrawn = await _changes_of(session, {event.message_id for event in found}, "withdrawn = 1", ledger.sql)
    returned = [change for change in withdrawn if change.identity in identities]
    if not returned:
        return set()
    for change in returned:
        await _set_withdrawn(ledger, change, False)
        ledger.index_item(session, change.message_id, None, change.position, None)
    message_ids = {change.message_id for change in returned}
    for change in await _changes_of(session, message_ids, "withdrawn = 0", ledger.sql):
        model = ledger.slot(session.id, change.message_id).model
        ledger.index_item(session, change.message_id, change.item, change.position, model)
    ledger.add_reset(session.id)
    return {change.identity for change in returned}


async def _set_withdrawn(ledger: Ledger, change: Logged, withdrawn: bool) -> None:
    update = "UPDATE changes SET withdrawn = ? WHERE position = ?"
    await ledger.sql.fetch(update, int(withdrawn), change.position)


def _add_message(ledger: Ledger, session: SessionRow, said: Said) -> None:
    slot = ledger.slot(session.id, said.draft.id)
    if slot.digest is not None:
        return  # A rewrite under the same id. We keep the conversation as people saw it.
    ledger.add_message(session, said.draft, session.latest_id, said.seq)
    if slot.item_row and slot.model:  # Its item came first, when the model was not yet known.
        ledger.index_item(session, said.draft.id, slot.item, slot.item_row.position, slot.model)
