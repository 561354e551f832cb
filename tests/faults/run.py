"""One run: clients race while faults strike, and then the store is asked what it holds."""

import asyncio
import logging
from collections import Counter
from contextlib import asynccontextmanager, suppress
from random import Random
from typing import NamedTuple

from tests.faults.clients import (
    MESSAGES,
    SESSIONS,
    TRACKS,
    Rater,
    Subscriber,
    change_of,
    connected,
    read_list,
)
from tests.faults.cluster import open_cluster
from tests.faults.history import EVERYTHING, SHARED, Change, Feed, History
from tests.support import eventually, said

logger = logging.getLogger(__name__)

RATERS_PER_TRACK = 12
ANSWERS_BETWEEN_FAULTS = 100  # At the least, so that each fault meets a system that is at work.


class Run(NamedTuple):
    history: History
    faults: Counter
    tally: Counter


async def run_with_faults(backend, *, seed, faults, operations):
    """The seed fixes the faults and the clients' dice. Timing is the machine's, so no two runs are alike."""
    run = Run(History(), Counter(), Counter())
    async with open_cluster(backend, Random(seed), run.tally) as cluster:
        async with connected(cluster.urls[0]) as wire:
            origin = await _prepare(wire)
        subscribers = _subscribers(cluster.urls, seed, origin, run)
        raters = [
            Rater(cluster.urls, Random(f"{seed} rater {number}"), f"r{number}", track, run.history, run.tally)
            for number, track in enumerate(TRACKS * RATERS_PER_TRACK)
        ]
        async with _running(subscribers):
            async with _running(raters):
                await _strike(cluster, Random(seed), faults, operations, run)
            async with connected(cluster.urls[0]) as wire:
                seals = [
                    Change(session, None, MESSAGES[-1], await rater.seal(wire, session), track)
                    for rater, track in zip(raters, TRACKS, strict=False)
                    for session in SESSIONS
                ]
            with suppress(TimeoutError):  # The checker names what is missing.
                await eventually(lambda: all(_has_last_seal(feed, seals) for feed in run.history.feeds))
        await cluster.kill_all_gateways()  # So that nothing below comes from a gateway's memory.
        async with connected(cluster.urls[0]) as wire:
            await _read_back(wire, origin, run.history)
        for gateway in cluster.gateways:
            assert 'File "' not in gateway.log, f"a gateway logged a stack:\n{gateway.log}"
    return run


async def _prepare(wire):
    """Returns the cursor from before the first change."""
    for session in SESSIONS:
        await wire.value("session.append", sessionId=session, messages=[said(id) for id in MESSAGES])
    return (await wire.value("session.subscribe"))["cursor"]


def _subscribers(urls, seed, origin, run):
    first, second = SESSIONS
    feeds = [(None, SHARED), (None, EVERYTHING), (None, EVERYTHING), (first, SHARED), (second, EVERYTHING)]
    for number, (session, track) in enumerate([*feeds, (first, TRACKS[1]), (second, TRACKS[2])]):
        run.history.feeds.append(Feed(f"subscriber {number}", session, [], track))
    return [
        Subscriber(urls, Random(f"{seed} {feed.name}"), feed, origin, run.tally) for feed in run.history.feeds
    ]


@asynccontextmanager
async def _running(clients):
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(client.run()) for client in clients]
        yield
        for task in tasks:
            while task.cancel():  # Python 3.11's wait_for can swallow a cancellation.
                await asyncio.wait([task], timeout=0.1)


async def _strike(cluster, random, faults, operations, run):
    """Spreads the faults over the operations. Each kind has its turn before any has another."""
    due = []
    await _answers(run.tally, ANSWERS_BETWEEN_FAULTS)
    for number in range(1, faults + 1):
        due = due or random.sample(cluster.faults, len(cluster.faults))
        fault = due.pop()
        await fault()
        run.faults[fault.__name__] += 1
        logger.info("fault %d, %d calls answered: %s", number, run.tally["answered"], fault.__name__)
        goal = max(operations * number // faults, run.tally["answered"] + ANSWERS_BETWEEN_FAULTS)
        await _answers(run.tally, goal)


async def _answers(tally, goal):
    """Fails if the gateways stop making progress."""
    while tally["answered"] < goal:
        await eventually(lambda so_far=tally["answered"]: tally["answered"] > so_far)


async def _read_back(wire, origin, history):
    """Takes the log from a replay. Each session's list and history must then agree with it."""
    for session in SESSIONS:
        history.reads += [await read_list(wire, session, track) for track in TRACKS]
        for track in (SHARED, EVERYTHING):
            changes = await _read_history(wire, sessionId=session, everything=track == EVERYTHING)
            history.feeds.append(Feed(f"history of {session}, {track}", session, changes, track))
    head = (await wire.value("session.subscribe"))["cursor"]
    cursor = (await wire.value("session.subscribe", cursor=origin, everything=True))["cursor"]
    while cursor != head:
        [pushed] = await wire.notifications(1)
        history.log.append(change_of(pushed["event"]))
        cursor = pushed["cursor"]


async def _read_history(wire, **params):
    changes, page = [], None
    while True:
        found = await wire.value("messageFeedback.history", **params, limit=1000, page=page)
        changes += [change_of(each["event"]) for each in found["changes"]]
        if not (page := found["nextPage"]):
            return changes


def _has_last_seal(feed, seals):
    *_, last = filter(feed.is_due, seals)
    return feed.changes and feed.changes[-1].value == last.value
