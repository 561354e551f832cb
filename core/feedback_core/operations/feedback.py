"""Changing feedback inside a store transaction."""

import uuid

from feedback_core.model.errors import SessionLocked, SessionNotFound
from feedback_core.model.items import Item
from feedback_core.model.rules import Delete, Put, decide
from feedback_core.store.changes import Origin
from feedback_core.store.ledger import Ledger


def change_feedback(request: Put | Delete, actor: str | None, origin: Origin, ledger: Ledger) -> Item | None:
    """Applies a request to one of the store's own sessions; returns the message's item afterwards."""
    session = ledger.session(request.session_id)
    if session is None:
        raise SessionNotFound(sessionId=request.session_id)
    if session.home is not None:
        raise SessionLocked("this session is a log of a dsh home that this gateway does not serve")
    slot = ledger.slot(session.id, request.message_id)
    item, changed = decide(request, slot.rateable, slot.item, ledger.now, str(uuid.uuid4()))
    if changed:
        ledger.add_feedback(session, request.message_id, item, origin, actor, session.next_seq, ledger.now)
        session.next_seq += 1
    return item
