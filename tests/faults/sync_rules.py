"""The checker's rules for syncs, and for ratings of the answers that they change.

A chat has one backend, which resends a sync until it is acknowledged. So the order of a chat's syncs is
known, and replaying them by the contract's rules says what the store must hold, and from when until when.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

from tests.faults.history import Violation, is_kept_id


@dataclass
class _Span:
    """From the first try of the sync that brought it, to the acknowledgement of the one that replaced it."""

    start: float
    end: float

    def overlaps(self, start, end):
        return self.start <= end and start <= self.end


@dataclass
class _Answer(_Span):
    prompt: tuple[str, ...]
    text: str


@dataclass
class _State(_Span):
    texts: dict[str, str]


class _Chat:
    def __init__(self):
        self.states = [_State(-math.inf, math.inf, {})]
        self.answers = defaultdict(list)  # For an id, each answer that it has stood for.

    def apply(self, messages, start, end):
        """Returns how many messages are appended, and how many revised."""
        before = self.states[-1].texts
        texts = dict(before)
        for at, (id, text) in enumerate(messages):
            if not id.startswith("a"):
                texts[id] = text
            elif not before.get(id, "").startswith(text):  # Otherwise it is a late resend.
                texts[id] = text
                self._answer(id, tuple(each.text for each in messages[:at]), text, start, end)
        self.states[-1].end = end
        self.states.append(_State(start, math.inf, texts))
        return len(texts) - len(before), sum(texts[id] != text for id, text in before.items())

    def _answer(self, id, prompt, text, start, end):
        answers = self.answers[id]
        if answers and text.startswith(answers[-1].text) and prompt[-1] == answers[-1].prompt[-1]:
            answers[-1].text = text  # It has grown.
            return
        if answers:
            answers[-1].end = end
        answers.append(_Answer(start, math.inf, prompt, text))


def check_syncs(history):
    chats = defaultdict(_Chat)
    yield from _replay(history.syncs, chats)
    yield from _lost_syncs(history.transcripts, chats)
    yield from _wrong_exports(history, chats)


def _replay(syncs, chats):
    first_tries = {}
    for sync in syncs:
        first = first_tries.setdefault(sync.session, sync)
        if sync.counts:
            del first_tries[sync.session]
            due = chats[sync.session].apply(sync.messages, first.start, sync.end)
            # An earlier try may have done all of it, but not a part.
            if sync.counts != due and (first is sync or sync.counts != (0, 0)):
                yield Violation("wrong sync count", f"{sync} should have appended and revised {due}")


def _lost_syncs(transcripts, chats):
    for read in transcripts:
        texts = {id: text for id, text in read.texts.items() if not is_kept_id(id)}
        states = chats[read.session].states
        if not any(state.texts == texts and state.overlaps(read.start, read.end) for state in states):
            yield Violation("lost sync", f"{read} is not what the syncs until then had left")


def _wrong_exports(history, chats):
    rows = defaultdict(list)
    for row in history.exported:
        rows[row.session, row.track, row.value.note].append(row)
    for put in history.writes:
        if put.session not in chats:
            continue
        found = rows.pop((put.session, put.track, put.note), [])
        if put.outcome == "ok" and put.value not in [row.value for row in found]:
            yield Violation("lost rating", f"{put} is not in the export")
        allowed = 0 if put.outcome == "conflict" else 1
        for row in found[allowed:]:
            yield Violation("unasked row", f"{row} is one too many for {put}")
        for row in found[:allowed]:
            if not _has_rated_words(row, put, chats[put.session].answers[put.message]):
                yield Violation("wrong words", f"{row} is not what {put} was given on")
    for (session, *_), found in rows.items():
        if session in chats:
            yield Violation("unasked row", f"nobody asked for {found[0]}")


def _has_rated_words(row, put, answers):
    """A put that met a rewrite may have rated either answer, but the row must be wholly one of them."""
    end = math.inf if put.outcome == "unknown" else put.end
    return any(
        answer.overlaps(put.start, end)
        and (row.prompt, row.text) == (answer.prompt, answer.text)
        and (
            row.message == put.message if answer is answers[-1] else row.message.startswith(f"{put.message}~")
        )
        for answer in answers
    )
