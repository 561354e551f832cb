"""Sharing a log: with dsh, among calls and among gateways."""

import asyncio
import errno
import fcntl
import os
import stat

import pytest

from feedback_core import SessionLocked, StorageError, VersionConflict
from feedback_core.dsh import locks, writes
from tests.support import TIMEOUT
from tests.support.marks import both_stores
from tests.support.wire import vote


@both_stores
async def test_a_held_lock_stops_every_put_and_delete_but_no_read(home, attach, open_gateway, open_wire):
    log = home.log()
    item, wire = log.put("a1"), await open_wire(await open_gateway(await attach()))
    with log.locked():
        before = home.snapshot()
        for method, params in [
            ("put", vote(message="a2")),
            ("put", vote(ifVersion=item["version"])),
            ("delete", {"sessionId": "s", "messageId": "a1", "ifVersion": item["version"]}),
        ]:
            error = (await wire.call(f"messageFeedback.{method}", **params))["error"]
            assert error["code"] == -32011
            assert "--dsh-url" in error["message"]
        assert await wire.value("messageFeedback.list", sessionId="s") == {"items": [item]}
        assert home.snapshot() == before
    assert await wire.value("messageFeedback.put", **vote(message="a2"))


async def test_the_lock_is_let_go_after_a_change_or_a_refusal_and_its_file_stays(home, attach):
    log, service = home.log(), await attach()
    await service.put("s", "a1", "positive", if_version=None)
    made = (log.directory / "session.lock").stat()
    assert (stat.S_IMODE(made.st_mode), made.st_size) == (0o600, 0)
    with log.locked():
        pass
    with pytest.raises(VersionConflict):
        await service.put("s", "a1", "negative", if_version=None)
    with log.locked():
        assert os.path.samestat(made, (log.directory / "session.lock").stat())


@pytest.fixture
def just_before_the_lock(monkeypatch):
    def arrange(action):
        take = writes.dsh_lock
        monkeypatch.setattr(writes, "dsh_lock", lambda *args: (action(), take(*args))[1])

    return arrange


async def test_the_compare_sees_what_dsh_wrote_just_before_we_took_the_lock(
    home, attach, just_before_the_lock
):
    log, service = home.log(), await attach()
    just_before_the_lock(lambda: log.put("a1", "negative"))
    with pytest.raises(VersionConflict):
        await service.put("s", "a1", "positive", if_version=None)
    assert len(log.feedback()) == 1


async def test_the_file_is_chosen_under_the_lock(home, attach, just_before_the_lock):
    old, converted = home.log(format=3), []
    service = await attach()
    just_before_the_lock(lambda: converted.append(old.convert()))
    item = await service.put("s", "a1", "positive", if_version=None)
    assert (old.feedback(), converted[0].rows()[-1]["data"]["item"]) == ([], item)


async def test_a_lock_on_a_file_that_has_been_replaced_does_not_count(home, monkeypatch):
    log, flock = home.log(), fcntl.flock

    def replace_then_lock(descriptor, operation):
        (log.directory / "session.lock").unlink()
        (log.directory / "session.lock").touch()
        flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", replace_then_lock)
    async with locks.dsh_lock(log.directory, 0) as held:
        assert not held


async def test_a_caller_cancelled_at_any_point_is_not_left_with_the_lock(home):
    log = home.log()

    async def hold():
        async with locks.dsh_lock(log.directory, TIMEOUT):
            await asyncio.Event().wait()

    for ticks in range(5):
        holding = asyncio.create_task(hold())
        for _ in range(ticks):
            await asyncio.sleep(0)
        holding.cancel()
        await asyncio.wait([holding])
        async with locks.dsh_lock(log.directory, 0) as held:
            assert held


async def test_a_lock_file_that_dsh_could_not_open_is_never_made(home, attach, monkeypatch):
    log, service = home.log(), await attach()
    before = home.snapshot()
    monkeypatch.setattr(os, "geteuid", lambda: log.directory.stat().st_uid + 1)
    with pytest.raises(StorageError, match="owner"):
        await service.put("s", "a1", "positive", if_version=None)
    assert home.snapshot() == before


async def test_root_gives_a_new_lock_file_to_the_homes_owner(home, attach, monkeypatch):
    log, service, given = home.log(), await attach(), []
    if os.geteuid() == 0:
        os.chown(log.directory, 1234, 1234)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os, "lchown", lambda path, user, group: given.append((path.name, user)))
    await service.put("s", "a1", "positive", if_version=None)
    assert given == [("session.lock", log.directory.stat().st_uid)]


async def test_a_file_system_that_cannot_lock_is_read_but_never_written(home, attach, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    log = home.log()
    item, service = log.put("a1"), await attach()
    with pytest.raises(StorageError):
        await service.put("s", "a2", "positive", if_version=None)
    assert (await service.list("s"), len(log.feedback())) == ([item], 1)


async def test_where_dshs_lock_is_of_another_kind_feedback_is_kept_beside_the_log(home, attach, monkeypatch):
    for module in (locks, writes):
        monkeypatch.setattr(module, "CAN_LOCK", False)
    home.log()
    before, service = home.snapshot(), await attach()
    item = await service.put("s", "a1", "positive", if_version=None)
    assert (await service.list("s"), home.snapshot()) == ([item], before)


async def test_changes_on_one_session_take_effect_in_the_order_in_which_they_start(home, attach):
    log, service = home.log(turns=20), await attach()
    ids = [f"a{turn}" for turn in range(20, 0, -1)]
    await asyncio.gather(*(service.put("s", id, "positive", if_version=None) for id in ids))
    assert [row["data"]["item"]["messageId"] for row in log.feedback()] == ids


@both_stores
@pytest.mark.parametrize("format", [0, 4])
async def test_of_two_gateways_on_one_home_and_store_one_wins_each_race(
    home, attach, follow, monkeypatch, format
):
    monkeypatch.setattr(locks, "_GATEWAY_WAIT_SECONDS", TIMEOUT)
    log = home.log(turns=10, format=format)
    seq, gateways = log.next_seq, {"positive": await attach(), "negative": await attach()}
    pushes = await follow(gateways["positive"])
    for turn in range(1, 11):
        outcomes = await asyncio.gather(
            *(
                each.put("s", f"a{turn}", rating, if_version=None, actor=rating)
                for rating, each in gateways.items()
            ),
            return_exceptions=True,
        )
        won, lost = sorted(outcomes, key=lambda each: isinstance(each, VersionConflict))
        assert lost.current == won
        assert await pushes.take() == [("put", f"a{turn}")]
        assert pushes.changes[0].actor == won["rating"]
    assert [row["seq"] for row in log.feedback()] == (list(range(seq, seq + 10)) if format else [])


@both_stores
async def test_two_gateways_on_one_store_push_dshs_event_once(home, attach, follow):
    log = home.log()
    gateways = [await attach(), await attach()]
    pushes, item = await follow(gateways[0]), log.put("a1")
    assert await asyncio.gather(*(each.list("s") for each in gateways)) == [[item], [item]]
    assert await pushes.take() == [("put", "a1")]


async def test_gateways_with_stores_of_their_own_meet_in_the_log(home, attach, new_store, follow):
    home.log()
    first, second = await attach(), await attach(location=new_store())
    pushes = await follow(second)
    item = await first.put("s", "a1", "positive", if_version=None)
    assert await pushes.take(1) == [("put", "a1")]
    await second.delete("s", "a1", if_version=item["version"])
    assert await first.list("s") == []


async def test_a_stuck_gateway_delays_reading_but_does_not_stop_it(home, attach, monkeypatch):
    monkeypatch.setattr(locks, "_GATEWAY_WAIT_SECONDS", 0.05)
    log, service = home.log(), await attach()
    async with locks.gateways_lock(log.directory), locks.dsh_lock(log.directory, 0):
        item = log.put("a1")
        assert await service.list("s") == [item]
        with pytest.raises(SessionLocked):
            await service.put("s", "a2", "positive", if_version=None)
