"""Backends that sync conversations, and the people who rate their answers meanwhile."""

import asyncio
import itertools

from tests.faults.clients import Caller, notes_of, write
from tests.faults.conversation import Conversation
from tests.faults.history import SHARED, Sync, Transcript, now
from tests.faults.wires import result_of
from tests.support import TIMEOUT, said

SYNCS_PER_CHAT = 30


async def read_transcript(wire, session):
    start = now()
    if not (result := await result_of(wire, "session.read", sessionId=session, limit=1000)):
        return None
    messages = result["value"]["messages"] if result["ok"] else []
    return Transcript(start, now(), session, {each["id"]: each["content"][0]["text"] for each in messages})


class Backend(Caller):
    """Syncs one chat after another. It resends each sync until that is acknowledged."""

    CALLS_PER_CONNECTION = 5, 30
    PAUSE_SECONDS = 0.02

    def __init__(self, urls, random, name, history, tally):
        super().__init__(urls, random, history, tally)
        self.latest_answer = None  # Its session and id, once it is acknowledged.
        self.has_answer = asyncio.Event()
        self._syncs = self._script(name)
        self._unanswered = None
        self._should_read = False

    async def settle(self, wire):
        async with asyncio.timeout(TIMEOUT):
            while self._unanswered:
                await self._sync(wire)

    def _script(self, name):
        for number in itertools.count():
            self._conversation = Conversation(self._random)
            for _ in range(SYNCS_PER_CHAT):
                yield f"{name}-{number}", *self._conversation.advance()

    async def _step(self, wire):
        # A sync holds the whole conversation, so the next one would mend a loss before anyone saw it.
        if self._should_read and self.latest_answer:
            if transcript := await read_transcript(wire, self.latest_answer[0]):
                self._history.transcripts.append(transcript)
                self._should_read = False
            return bool(transcript)
        return await self._sync(wire)

    async def _sync(self, wire):
        self._unanswered = session, step, messages = self._unanswered or next(self._syncs)
        start, counts = now(), None
        try:
            sent = [said(*message) for message in messages]
            if result := await result_of(wire, "session.sync", sessionId=session, messages=sent):
                assert result["ok"], result
                counts = result["value"]["appended"], result["value"]["revised"]
        finally:
            self._history.syncs.append(Sync(start, now(), session, messages, counts))
            self._should_read = not counts or self._random.random() < 0.1
            if not counts:
                self._conversation.pin()
        if counts:
            self._tally["sync", step] += 1
            self._unanswered, self.latest_answer = None, (session, messages[-1].id)
            self.has_answer.set()
        return bool(counts)


class ChatRater(Caller):
    """Rates the answers that are being streamed and rewritten.

    No rating replaces another, so each must be in the final export, and each thumbs-down is owed an alert.
    """

    PAUSE_SECONDS = 0.04

    def __init__(self, urls, random, name, backends, history, tally):
        super().__init__(urls, random, history, tally)
        self._backends, self._notes = backends, notes_of(name, random)

    async def _step(self, wire):
        backend = self._random.choice(self._backends)
        await backend.has_answer.wait()
        note = next(self._notes)
        track = self._random.choice([SHARED, f"rater of {note}"])
        tried = await write(wire, self._history, track, *backend.latest_answer, None, note)
        return tried.outcome != "unknown"
