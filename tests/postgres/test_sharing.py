"""Several gateways on one database act as one."""

import asyncio

import pytest

from feedback_core import VersionConflict
from feedback_core.store.backends.postgres import watch
from tests.support import eventually, soon, turns
from tests.support.wire import vote


@pytest.fixture
async def services(open_service):
    services = [await open_service() for _ in range(3)]
    await services[0].append("s", turns(20))
    return services


@pytest.fixture
async def wires(services, open_gateway, open_wire):
    return [await open_wire(await open_gateway(service)) for service in services]


def items_of(notifications):
    return [each["event"]["data"]["item"] for each in notifications]


@pytest.mark.parametrize("isolation", ["read committed", "serializable"])
async def test_of_writes_on_one_version_through_several_gateways_one_wins(open_service, admin, isolation):
    database = await admin.fetchval("SELECT current_database()")
    await admin.execute(f"ALTER DATABASE {database} SET default_transaction_isolation = '{isolation}'")
    services = [await open_service() for _ in range(3)]
    await services[0].append("s", turns())
    version = None
    for round in range(20):
        puts = [
            service.put("s", "a1", "positive", note=f"{round} {number}", if_version=version)
            for number, service in enumerate(services * 2)
        ]
        outcomes = await asyncio.gather(*puts, return_exceptions=True)
        [winner] = [each for each in outcomes if not isinstance(each, VersionConflict)]
        assert [each.current for each in outcomes if each is not winner] == [winner] * 5
        version = winner["version"]


async def test_writes_that_arrive_together_share_a_transaction(services, admin):
    await asyncio.gather(*(services[0].put("s", f"a{n}", "positive", if_version=None) for n in range(1, 21)))
    assert await admin.fetchval("SELECT count(DISTINCT xmin::text) FROM feedback") == 1


async def test_a_slow_commit_is_neither_overtaken_nor_skipped(services, wires, admin):
    # The first write has its position and is held in its commit, where the second could pass it.
    await admin.execute(
        """CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
           CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON changes INITIALLY DEFERRED
               FOR EACH ROW WHEN (NEW.session_id = 's') EXECUTE FUNCTION hold();
           SELECT pg_advisory_lock(1)"""
    )
    await services[1].append("t", turns())
    await wires[2].value("session.subscribe")

    async def waiting(count):
        query = """SELECT count(*) FROM pg_stat_activity
                   WHERE wait_event_type = 'Lock' AND datname = current_database()"""
        return await admin.fetchval(query) == count

    slow = asyncio.create_task(services[0].put("s", "a1", "positive", if_version=None))
    await eventually(lambda: waiting(1))
    quick = asyncio.create_task(services[1].put("t", "a1", "negative", if_version=None))
    await eventually(lambda: quick.done() or waiting(2))
    await admin.execute("SELECT pg_advisory_unlock(1)")

    assert items_of(await wires[2].notifications(2)) == [await soon(slow), await soon(quick)]


async def test_every_gateway_pushes_the_same_events_in_the_same_order(services, wires):
    for wire in wires:
        await wire.value("session.subscribe")

    async def rate(service, message):
        item = {"version": None}
        for number in range(30):
            item = await service.put("s", message, "positive", note=str(number), if_version=item["version"])

    await asyncio.gather(*(rate(service, f"a{n}") for n, service in enumerate(services * 2, start=1)))
    first, *others = [await wire.notifications(180) for wire in wires]
    assert others == [first, first]
    assert [each["event"]["seq"] for each in first] == list(range(40, 220))


async def test_a_cursor_from_one_gateway_resumes_on_any_other(services, wires):
    await wires[0].value("session.subscribe", sessionId="s")
    items = [await each.put("s", f"a{n}", "positive", if_version=None) for n, each in enumerate(services, 1)]
    [seen] = await wires[0].notifications(1)
    for wire in wires[1:]:
        assert (await wire.value("session.subscribe", sessionId="s", cursor=seen["cursor"]))["recovered"]
        assert items_of(await wire.notifications(2)) == items[1:]


@pytest.mark.parametrize(
    "note",
    ["before\0after", "\0" * 8192, "👍" * 2048, "\\u0000 \\x00 '; --"],
    ids=["NUL", "NULs", "emoji", "SQL"],
)
async def test_a_note_arrives_whole_on_another_gateway(wires, note):
    await wires[1].value("session.subscribe", sessionId="s")
    item = await wires[0].value("messageFeedback.put", **vote(note=note))
    assert item["note"] == note
    assert items_of(await wires[1].notifications(1)) == [item]
    assert await wires[2].value("messageFeedback.list", sessionId="s") == {"items": [item]}
    assert [
        row["item"] for row in (await wires[2].value("messageFeedback.query", text=note[:7]))["rows"]
    ] == [item]


async def test_a_commit_wakes_other_gateways_without_their_polling(
    monkeypatch, open_service, open_gateway, open_wire
):
    monkeypatch.setattr(watch, "HEARTBEAT_SECONDS", 3600)
    writer = await open_service()
    await writer.append("s", turns())
    wire = await open_wire(await open_gateway(await open_service()))
    await wire.value("session.subscribe")
    for message in ("a1", "a2", "a3"):
        item = await writer.put("s", message, "positive", if_version=None)
        assert items_of(await wire.notifications(1)) == [item]
