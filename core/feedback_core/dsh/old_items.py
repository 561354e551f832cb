"""Which changes the old feedback file makes. It holds only a state, so we compare that with the history."""

from collections import defaultdict
from itertools import takewhile

from feedback_core.dsh.checkpoint import Place
from feedback_core.dsh.mirror import Logged, Mirrored, expect, logged_changes
from feedback_core.dsh.old_file import OldItems
from feedback_core.store.changes import Origin
from feedback_core.store.ledger import Ledger


async def mirror_old_items(seen: Mirrored, old: OldItems, place: Place, ledger: Ledger) -> None:
    session = await expect(ledger, seen)
    logged = await logged_changes(session.id, session.life, ledger.sql)
    known = {change.identity for change in logged}
    histories: defaultdict[str, list[Logged]] = defaultdict(list)  # The newest change first.
    for change in reversed(logged):
        if not change.withdrawn:
            histories[change.message_id].append(change)
    items = {item["messageId"]: item for item in old.items}
    await ledger.load({session.id: [*items, *histories]})
    for message_id, item in items.items():
        history = histories[message_id]
        last = next((change for change in history if not _is_removal(change)), None)
        if (message_id, item["version"]) not in known and (not last or last.time < item["updatedAt"]):
            ledger.add_feedback(session, message_id, item, Origin.OLD_FILE, None, None, item["updatedAt"])
        elif last and last.item and _is_removal(history[0]):  # The file takes its removal back.
            ledger.add_feedback(session, message_id, last.item, Origin.OLD_FILE, last.actor, None, last.time)
    for message_id, history in histories.items():
        if old.whole and message_id not in items and _stems_from_the_file(history):
            ledger.add_feedback(session, message_id, None, Origin.OLD_FILE, None, None, ledger.now)
    session.place = place.encode()
    ledger.touch(session)


def _is_removal(change: Logged) -> bool:
    return change.origin == Origin.OLD_FILE and change.item is None


def _stems_from_the_file(history: list[Logged]) -> bool:
    """Whether the message has the file's item or an edit of it. One made after a delete is another."""
    return any(change.origin == Origin.OLD_FILE for change in takewhile(lambda each: each.item, history))
