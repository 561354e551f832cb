"""Finding where a list of messages lies in a session, by their texts.

Texts repeat ("yes", "Done."), so a text alone says little. A *run* is a stretch of the list that also follows
a stored branch, message by message. The longest run is the surest, and is taken first. Among equals the
latest wins, since that is where a chat goes on. A list may have several runs, with a summary or a gap between
them. A run may pass over a question, since some backends add documents to one only while it is the last.

Only what people said and saw takes part. System messages and tools' steps come and go too freely.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from feedback_core.model.syncing import Known, Sent, StoredMessage
from feedback_core.model.words import plain_text, without_cut_mark

# How many ways to place one message are followed at once. It keeps a list of like messages from costing
# the square of its length.
_BEAM = 32


class _Run(NamedTuple):
    """A run, as its last message and the run that leads up to that."""

    length: int
    at: int  # The index of its last message in the list.
    stored: StoredMessage
    before: "_Run | None"
    opens_session: bool
    gaps: int  # How often it goes on with a message that first came behind another one.

    def pairs(self) -> Iterator[tuple[int, StoredMessage]]:
        """Each message's index in the list and its stored twin, last first."""
        run: _Run | None = self
        while run:
            yield run.at, run.stored
            run = run.before

    def rank(self) -> tuple[int, int, bool, int, int]:
        return self.length, -self.at, self.opens_session, -self.gaps, self.stored.first_seq


def align(sent: list[Sent], known: Known) -> dict[int, StoredMessage]:
    """The stored twins of the list's questions, and of its answers before the last turn, by index."""
    places = {each.at: twin for each in sent if (twin := known.messages.get(each.own_id))}
    spoken = [each for each in sent if each.is_spoken]
    if not known.messages or all(each.at in places for each in spoken):
        return places
    alignment = _Alignment(sent, known, places)
    for run in sorted(_runs(spoken, known, alignment.taken), key=_Run.rank, reverse=True):
        alignment.consider(run)
    return alignment.places


def _runs(spoken: list[Sent], known: Known, named: set[str]) -> Iterator[_Run]:
    """For each message, the longest run that ends with each of its likely twins."""
    twins = _Twins(each for each in known.messages.values() if each.id not in named)
    runs: list[_Run] = []
    ends: dict[str, _Run] = {}
    for message in spoken:
        own = known.messages.get(message.own_id)
        earlier_ends, ends = ends, {run.stored.id: run for run in runs}
        runs = []
        for twin in [own] if own else twins.of(message, following=ends):
            options = [ends.get(id) for id in twin.follows]
            if twin.role == "assistant" and (question := known.messages.get(twin.question_id or "")):
                options.append(earlier_ends.get(question.predecessor_id or ""))
            before = max(filter(None, options), key=_Run.rank, default=None)
            # A backend that has always sent whole histories starts each list where the session starts.
            is_start = twin.predecessor_id is None and not known.is_trimmed
            length, opens_session = (before.length, before.opens_session) if before else (0, is_start)
            gaps = before.gaps + (twin.predecessor_id != before.stored.id) if before else 0
            runs.append(_Run(length + 1, message.at, twin, before, opens_session, gaps))
        runs = nlargest(_BEAM, runs, key=_Run.rank)
        yield from runs


class _Alignment:
    """Takes runs from the best to the worst, each for the messages that are not yet placed."""

    def __init__(self, sent: list[Sent], known: Known, places: dict[int, StoredMessage]) -> None:
        self._sent, self._known, self.places = sent, known, places
        self.taken = {twin.id for twin in self.places.values()}
        self._start = min((at for at in self.places if sent[at].is_spoken), default=None)
        self._previous = {each.at: before.at for before, each in pairwise(m for m in sent if m.is_spoken)}
        self._considered: set[tuple[int, str]] = set()

    def consider(self, run: _Run) -> None:
        pairs = list(self._new_pairs(run))[::-1]
        unplaced = [(at, twin) for at, twin in pairs if self.places.get(at, twin) is twin]
        if not unplaced or not self._is_convincing(unplaced):
            return
        # A message has many followers but one predecessor, so a run may correct those that lead up to it.
        for at, twin in pairs:
            if not self._sent[at].is_last_reply:
                if at in self.places:
                    self.taken.remove(self.places[at].id)
                self.places[at] = twin
                self.taken.add(twin.id)
                self._start = at if self._start is None else min(self._start, at)

    def _new_pairs(self, run: _Run) -> Iterator[tuple[int, StoredMessage]]:
        """A run's messages, last first, from the last one with no place back to where another run differs."""
        has_begun = False
        for at, twin in run.pairs():
            if (at, twin.id) in self._considered:
                return
            self._considered.add((at, twin.id))
            placed = self.places.get(at)
            if placed is twin or (twin.id not in self.taken and (has_begun or placed is None)):
                has_begun = True
                yield at, twin
            elif has_begun:
                return

    def _is_convincing(self, pairs: list[tuple[int, StoredMessage]]) -> bool:
        """Whether a run is those stored messages, and not a person saying the same again."""
        if any(self.places.get(at) is twin for at, twin in pairs):
            return True  # It leads to or from a message with a known id.
        at, first = pairs[0]
        in_last_turn = self._sent[at].in_last_turn
        before = self.places.get(self._previous.get(at, -1))
        if at not in self._previous and (first.predecessor_id is None or len(pairs) > 1):
            return True  # It opens the list.
        if before and (in_last_turn or before.id in first.follows):
            return before.id in first.follows
        if first.role == "assistant" and self._is_in_first_turn(at, first):
            return True
        if any(twin.id in self._known.latest_ids for _, twin in pairs):
            return True  # It is where the chat stands.
        if in_last_turn or self._start is None:
            return not in_last_turn and len(pairs) > 1
        if before and len(pairs) == 1 and first.role == "user":
            return False  # A question alone, away from its place, is only the same question again.
        # A list may skip forward in its session, but not back to before its own start.
        return at < self._start or self.places[self._start].first_seq < first.first_seq

    def _is_in_first_turn(self, at: int, answer: StoredMessage) -> bool:
        """Whether it answers the first question of both the list and the session, however worded."""
        question = self._known.messages.get(answer.question_id or "")
        is_second = at in self._previous and self._previous[at] not in self._previous
        return is_second and question is not None and question.predecessor_id is None


class _Twins:
    """The stored messages that have a message's role and text, or whose text it cuts short."""

    def __init__(self, stored: Iterable[StoredMessage]) -> None:
        self._by_text: dict[bytes, list[StoredMessage]] = defaultdict(list)
        self._followers: dict[tuple[str, bytes], list[StoredMessage]] = defaultdict(list)
        self._by_opening: list[tuple[str, str, int, StoredMessage]] = []
        for each in sorted(stored, key=lambda each: each.first_seq):
            self._by_text[each.text_digest].append(each)
            for id in each.follows:
                self._followers[id, each.text_digest].append(each)
            if each.content is not None:
                self._by_opening.append((each.role, plain_text(each.content), each.first_seq, each))
        self._by_opening.sort()

    def of(self, message: Sent, following: Iterable[str]) -> list[StoredMessage]:
        if message.must_be_new:
            return []
        twins = self._by_text.get(message.text_digest, [])
        if len(twins) > _BEAM:
            followers = (each for id in following for each in self._followers[id, message.text_digest])
            ends = twins[: _BEAM // 2] + twins[-_BEAM // 2 :]
            twins = list({each.id: each for each in (*ends, *followers)}.values())
        if not twins and not message.in_last_turn:
            return self._cut_short_by(message)
        # Of siblings with one text and other pictures, only the one with its picture is it.
        exact = {each.predecessor_id for each in twins if each.digest == message.draft.digest}
        return [
            each
            for each in twins
            if each.digest == message.draft.digest
            or not (each.predecessor_id in exact or message.needs_same_content)
        ]

    def _cut_short_by(self, message: Sent) -> list[StoredMessage]:
        role, opening = message.draft.role, without_cut_mark(plain_text(message.draft.content))
        start = bisect_left(self._by_opening, (role, opening))
        nearest = self._by_opening[start : start + _BEAM] if opening else []
        return [each for _, text, _, each in nearest if each.role == role and text.startswith(opening)]
