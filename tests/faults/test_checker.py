"""Each test plants one fault in a sound history."""

import pytest

from tests.faults.checker import check
from tests.faults.history import EVERYTHING, REVIEWS, Change, Feed, History, Read, Value, Write

ANN, BOB, CAT, DAN = (Value(f"version of {name}", name) for name in ("ann", "bob", "cat", "dan"))


@pytest.fixture
def history():
    log = [
        Change("s", 1, "a1", ANN),
        Change("s", 2, "a1", BOB),
        Change("t", 1, "a1", CAT),
        Change("s", 3, "a1", None),
        Change("s", 4, "a1", DAN),
    ]
    return History(
        writes=[
            Write(10, 19, "s", "a1", None, "ann", "ok", ANN),
            Write(20, 29, "s", "a1", ANN.version, "bob", "ok", BOB),
            Write(21, 28, "s", "a1", ANN.version, "eve", "conflict", BOB),
            Write(30, 39, "t", "a1", None, "cat", "unknown"),
            Write(40, 49, "s", "a1", BOB.version, None, "ok"),
            Write(50, 59, "s", "a1", None, "dan", "ok", DAN),
        ],
        reads=[Read(0, 1, "s", {}), Read(22, 23, "s", {"a1": ANN}), Read(60, 61, "s", {"a1": DAN})],
        feeds=[Feed("all", None, list(log)), Feed("t", "t", [log[2]])],
        log=log,
    )


def kinds(history):
    return {violation.kind for violation in check(history)}


def forget(history, index):
    """As if the change had never been committed."""
    del history.log[index], history.feeds[0].changes[index]


def test_a_sound_history_passes(history):
    assert check(history) == []


def test_a_write_with_an_unknown_outcome_need_not_have_happened(history):
    history.writes.append(Write(70, 79, "s", "a1", DAN.version, "fay", "unknown"))
    assert check(history) == []


def test_a_write_that_is_sent_again_may_be_acknowledged_again(history):
    history.writes.append(Write(30, 31, "s", "a1", ANN.version, "bob", "ok", BOB))
    assert check(history) == []


def test_a_lost_put_is_found(history):
    forget(history, 4)
    assert "lost write" in kinds(history)


def test_a_lost_delete_is_found(history):
    history.writes.append(Write(70, 79, "s", "a1", DAN.version, None, "ok"))
    assert kinds(history) == {"stale answer"}


def test_a_change_that_was_pushed_and_then_lost_is_found(history):
    forget(history, 2)
    assert kinds(history) == {"unlogged event"}


def test_two_winners_on_one_version_are_found(history):
    history.writes[2] = history.writes[2]._replace(outcome="ok", value=Value("version of eve", "eve"))
    assert "two winners" in kinds(history)


def test_two_winners_on_no_item_are_found(history):
    history.writes[1] = history.writes[1]._replace(if_version=None)
    assert kinds(history) == {"unasked change"}


def test_a_delete_that_won_on_an_old_version_is_found(history):
    history.writes[4] = history.writes[4]._replace(if_version=ANN.version)
    assert kinds(history) == {"unasked change"}


def test_a_refused_write_that_took_effect_is_found(history):
    history.writes[3] = history.writes[3]._replace(outcome="conflict", value=None, if_version="old")
    assert kinds(history) == {"unasked change"}


def test_a_conflict_on_the_right_version_is_found(history):
    history.writes[2] = history.writes[2]._replace(value=ANN)
    assert kinds(history) == {"wrong answer"}


def test_a_put_that_is_answered_with_its_rivals_item_is_found(history):
    history.writes[2] = history.writes[2]._replace(outcome="ok")
    assert kinds(history) == {"wrong answer"}


@pytest.mark.parametrize("items", [{"a1": ANN}, {}, {"a1": Value("made up", "bob")}])
def test_a_list_that_misses_an_acknowledged_write_is_found(history, items):
    history.reads.append(Read(70, 71, "s", items))
    assert kinds(history) == {"stale answer"}


def test_a_list_that_goes_back_on_an_earlier_one_is_found(history):
    history.reads += [Read(24, 25, "s", {"a1": BOB}), Read(26, 27, "s", {"a1": ANN})]
    assert kinds(history) == {"stale answer"}


def test_a_hole_in_a_sessions_log_is_found(history):
    history.log[4] = history.feeds[0].changes[4] = history.log[4]._replace(seq=5)
    assert kinds(history) == {"gap"}


@pytest.mark.parametrize("index", [0, 2, -1])
def test_a_skipped_event_is_found(history, index):
    del history.feeds[0].changes[index]
    assert kinds(history) == {"skipped event"}


def test_a_doubled_event_is_found(history):
    history.feeds[0].changes.insert(2, history.log[1])
    assert kinds(history) == {"doubled event"}


def test_a_reordered_event_is_found_even_across_sessions(history):
    history.feeds[0].changes[1:3] = history.log[2], history.log[1]
    assert kinds(history) == {"reordered event"}


def test_another_sessions_event_in_a_feed_is_found(history):
    history.feeds[1].changes.append(history.log[4])
    assert kinds(history) == {"unlogged event"}


@pytest.fixture(params=["a rater", REVIEWS])
def other_track(request, history):
    """Adds a sound change on another track of a message that has a shared item, and returns it."""
    change = Change("s", None, "a1", Value("version of fay", "fay"), request.param)
    history.writes.append(Write(70, 79, "s", "a1", None, "fay", "ok", change.value, change.track))
    history.reads += [Read(80, 81, "s", {"a1": DAN}), Read(80, 81, "s", {"a1": change.value}, change.track)]
    history.log.append(change)
    history.feeds.append(Feed("everything", None, list(history.log), EVERYTHING))
    assert check(history) == []
    return change


def test_another_tracks_event_in_a_feed_is_found(history, other_track):
    history.feeds[0].changes.append(other_track)
    assert kinds(history) == {"unlogged event"}


def test_another_tracks_value_in_a_list_is_found(history, other_track):
    history.reads.append(Read(90, 91, "s", {"a1": other_track.value}))
    assert kinds(history) == {"stale answer"}


def test_a_write_that_landed_on_another_track_is_found(history, other_track):
    history.log[-1] = history.feeds[-1].changes[-1] = other_track._replace(track="someone else")
    assert {"lost write", "unasked change"} <= kinds(history)


def test_a_feed_of_everything_that_skips_another_track_is_found(history, other_track):
    history.feeds[-1].changes.pop()
    assert kinds(history) == {"skipped event"}


def test_a_seq_on_another_track_is_found(history, other_track):
    history.log[-1] = history.feeds[-1].changes[-1] = other_track._replace(seq=5)
    assert kinds(history) == {"gap"}
