import pytest

from feedback_core import SessionNotFound
from tests.support import turns
from tests.support.marks import both_stores

pytestmark = both_stores


async def test_history_holds_each_change_with_its_actor_oldest_first(service, clock):
    for session in ("s", "other"):
        await service.append(session, turns(2))
    first = await service.put("s", "a1", "positive", if_version=None, actor="ann")
    await service.put("s", "a1", "positive", if_version=None, actor="a no-op")
    await service.put("other", "a1", "positive", if_version=None)
    second = await service.put("s", "a2", "negative", if_version=None, note="Why")
    await service.delete("s", "a1", if_version=first["version"], actor="bob")

    def event(kind, seq, **data):
        data = {"sessionId": "s", **data}
        return {"type": f"feedback/message-{kind}", "seq": seq, "time": clock.now, "data": data}

    changes = [
        {"event": event("put", 4, item=first), "actor": "ann"},
        {"event": event("put", 5, item=second)},
        {"event": event("delete", 6, messageId="a1"), "actor": "bob"},
    ]
    assert await service.history("s") == {"changes": changes, "nextPage": None}
    assert (await service.history("s", "a1"))["changes"] == changes[::2]
    assert (await service.history("s", "unknown"))["changes"] == []


async def test_an_erased_session_has_no_history_even_when_its_id_is_used_again(service):
    await service.append("s", turns(1))
    await service.put("s", "a1", "positive", if_version=None)
    await service.erase("s")
    with pytest.raises(SessionNotFound):
        await service.history("s")
    await service.append("s", turns(1))
    assert (await service.history("s"))["changes"] == []
