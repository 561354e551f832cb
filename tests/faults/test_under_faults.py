import resource
from collections import Counter

import pytest

from tests.faults.checker import check
from tests.faults.clients import TRACKS
from tests.faults.run import run_with_faults
from tests.support.marks import both_stores


@both_stores
async def test_nothing_is_lost_doubled_or_reordered_while_faults_strike(backend, request):
    if backend == "postgres":
        request.getfixturevalue("postgres")  # Skips where it is not installed.
    elif not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit the file size of a running process")

    history, faults, _ = await run_with_faults(backend, seed=1, faults=7, operations=2000)

    assert check(history) == []
    # A run in which nothing went wrong, or nobody raced, would prove nothing.
    assert len(faults) == {"sqlite": 5, "postgres": 7}[backend]
    outcomes = Counter(write.outcome for write in history.writes)
    assert min(outcomes["ok"], outcomes["conflict"], outcomes["unknown"], len(history.reads)) > 10
    assert {change.track for change in history.log} == set(TRACKS)

    # Nor would a record in which the checker could not see a fault.
    won = next(write for write in history.writes if write.outcome == "ok" and write.note)
    history.log[:] = [change for change in history.log if change.value != won.value]
    del history.feeds[0].changes[-1]
    assert {"lost write", "skipped event"} <= {violation.kind for violation in check(history)}
