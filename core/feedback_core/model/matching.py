"""Matching a list of messages to its session, as one pure function.

An answer that a person saw once is stored once, under one id, whatever the backend later does to its history.
Backends drop or summarise old turns, change the system prompt, strip reasoning, steps and pictures, and give
no ids or new ones at each call. So each message of a list is asked two things.

*Which message is this?* One with a known id is that message. Any other is the stored one with its role and
text at its place: `alignment.py` places what people said, and the rest is looked for behind the message
before it. But an answer with an unknown id is new, unless its question has one too, which shows that ids mean
nothing here.

*Has it changed?* Before the last turn, a message with the same text has only been tidied, and the stored form
stays. Otherwise `revisions.py` judges an answer, and any other message takes the form that was sent. With no
id to say otherwise, an answer that would be rewritten is another answer.

An assistant's message that first comes in front of stored ones, and answers no question of that place, is a
summary of the turns that were dropped. Nobody saw it, so it is stored as no answer.

A list that is older than one already applied is *stale*. It rewrites no answer, and matters only if it
brings, grows or names one.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from feedback_core.model.alignment import align
from feedback_core.model.errors import MessageConflict
from feedback_core.model.messages import Block
from feedback_core.model.placement import is_derived_id, next_derived_id
from feedback_core.model.revisions import RevisionType, judge
from feedback_core.model.syncing import Known, Sent, StoredMessage
from feedback_core.model.words import Words, plain_text

_MAX_CANDIDATES = 64  # Of a turn's answers. It keeps a turn of many steps from costing their square.


class Action(Enum):
    ADD = auto()
    KEEP = auto()  # Its content stays. It may still move behind another message.
    MERGE = auto()  # It joins several stored answers, which stay apart. It has the last one's id.
    GROW = auto()
    REWRITE = auto()
    NAME = auto()  # A stored answer takes the id that its backend has given it.


class Step(NamedTuple):
    message: Sent
    action: Action
    id: str
    stored: StoredMessage | None = None


class Plan(NamedTuple):
    steps: list[Step]  # One for each message of the list.
    is_stale: bool
    is_trimmed: bool  # Whether the list leaves out the beginning of its conversation.
    summaries: set[int]  # The indexes of the assistant's messages that nobody saw.

    @property
    def is_obsolete(self) -> bool:
        return self.is_stale and not any(
            step.action not in (Action.KEEP, Action.MERGE) and step.message.draft.rateable
            for step in self.steps
        )


def plan_sync(session_id: str, sent: list[Sent], known: Known, sent_at: int | None) -> Plan:
    """What to do with each message. Raises MessageConflict if the list's own ids cannot be right."""
    _check_ids(session_id, sent, known)
    for message in sent:
        message.must_be_new = _must_be_new(message, known, sent_at)
    matcher = _Matcher(sent, known, sent_at)
    for message in sent:
        matcher.take(message)
    first = next((step.stored for step in matcher.steps if step.stored and step.message.is_spoken), None)
    summaries = set() if matcher.is_stale else set(_summaries(matcher.steps, known))
    return Plan(matcher.steps, matcher.is_stale, bool(first and first.predecessor_id), summaries)


def _summaries(steps: list[Step], known: Known) -> Iterator[int]:
    for step, following in pairwise(each for each in steps if each.message.is_spoken):
        message, asker = step.message, step.message.user_message
        is_unseen = not (step.stored and step.stored.rateable) and not message.must_be_new
        if not (message.draft.is_answer and is_unseen and following.stored):
            continue
        displaced = known.messages.get(following.stored.predecessor_id or "")
        if displaced and displaced.rateable and not (asker and steps[asker.at].id == displaced.question_id):
            yield message.at


def _check_ids(session_id: str, sent: list[Sent], known: Known) -> None:
    seen = set()
    for message in sent:
        stored = known.messages.get(message.own_id)
        if message.own_id in seen or (stored and stored.role != message.draft.role):
            raise MessageConflict(sessionId=session_id, messageId=message.own_id)
        if message.own_id:
            seen.add(message.own_id)


def _must_be_new(message: Sent, known: Known, sent_at: int | None) -> bool:
    draft, asker = message.draft, message.user_message
    if not (draft.is_answer and draft.id) or draft.id in known.messages:
        return False
    is_step = not message.is_spoken and any(block["type"] == "tool-call" for block in draft.content)
    if message.in_last_turn and not is_step:
        return True
    if asker is None or not asker.own_id:
        return asker is not None
    # If this call is a retry, an id that its first attempt stored does not show that ids are stable.
    question = known.messages.get(asker.own_id)
    return question is not None and (sent_at is None or question.sent_at != sent_at)


class _Matcher:
    """Takes the list's messages in order, since each is looked for behind the one before it."""

    def __init__(self, sent: list[Sent], known: Known, sent_at: int | None) -> None:
        places = align(sent, known)
        self.steps: list[Step] = []
        self.is_stale = sent_at is not None and sent_at < (known.sent_at or 0)
        self._known, self._places, self._sent_at = known, places, sent_at
        self._taken = {stored.id for stored in places.values()}
        # For each turn, the question that its answer was stored with. The list may word it otherwise.
        self._stored_questions = {
            asker.at: stored.question_id for at, stored in places.items() if (asker := sent[at].user_message)
        }
        self._previous: Step | None = None
        self._question: Step | None = None  # The nearest user's message that has text.
        self._followers: dict[str | None, list[StoredMessage]] = defaultdict(list)
        self._by_question: dict[str | None, list[StoredMessage]] = defaultdict(list)
        self._by_digest: dict[bytes, list[StoredMessage]] = defaultdict(list)
        for stored in sorted(known.messages.values(), key=lambda each: each.first_seq):
            self._by_digest[stored.digest].append(stored)
            self._followers[stored.parent_id].append(stored)
            self._by_question[stored.question_id].append(stored)

    def take(self, message: Sent) -> None:
        if stored := self._places.get(message.at):
            action = self._compare(message, stored)
            step = Step(
                message, Action.KEEP if self._is_held_back(stored, action) else action, stored.id, stored
            )
        else:
            step = self._find(message) or Step(message, Action.ADD, message.own_id or self._free_id(message))
        self.steps.append(step)
        self._taken.add(step.id)
        if message.draft.origin == "append":
            self._previous = step
            if message.draft.is_question:
                self._question = step

    def _is_held_back(self, stored: StoredMessage, action: Action) -> bool:
        return self.is_stale and action is Action.REWRITE and stored.prompt_seq is not None

    def _free_id(self, message: Sent) -> str:
        id = message.derived_id
        while id in self._known.messages or id in self._taken:
            id = next_derived_id(id, self._known.next_seq)
        return id

    # Which message is this?

    def _find(self, message: Sent) -> Step | None:
        """Finds a message that has no known id, and that the alignment has not placed."""
        draft = message.draft
        if message.must_be_new or (draft.role == "user" and message.is_spoken):
            return None
        if not draft.is_answer:
            stored = self._find_context(message)
            return Step(message, Action.KEEP, stored.id, stored) if stored else None
        options = [
            Step(message, action, stored.id, stored)
            for stored in self._candidates(message)
            if (action := self._as_same_answer(message, stored))
        ]
        best = max(options, key=self._closeness, default=None)
        return self._named(best) if best and message.own_id and not draft.id else best

    def _find_context(self, message: Sent) -> StoredMessage | None:
        """A tool's result belongs behind its call. A system message or a summary is the same anywhere."""
        draft = message.draft
        if draft.role != "tool" or self._previous is None or self._previous.message.draft.role == "system":
            return next(filter(self._is_free, reversed(self._by_digest[draft.digest])), None)
        results = [each for each in self._followers[self._previous.id] if each.role == "tool"]
        results = list(filter(self._is_free, reversed(results)))
        exact = next((each for each in results if each.digest == draft.digest), None)
        return exact or (results[0] if results and not message.in_last_turn else None)

    def _candidates(self, message: Sent) -> list[StoredMessage]:
        """The free answers that stand at this one's place."""
        nearby = self._free_answers(self._followers[self._previous.id if self._previous else None])
        if same := [each for each in nearby if each.digest == message.draft.digest]:
            return same
        if (asker := message.user_message) is None:  # The list begins in the middle of a turn.
            same = self._free_answers(self._by_digest[message.draft.digest])
            return nearby + same + self._free_answers(self._by_question[None])
        for id in {self.steps[asker.at].id, self._stored_questions.get(asker.at)} - {None}:
            nearby += self._free_answers(self._followers[id]) + self._free_answers(self._by_question[id])
        return nearby

    def _free_answers(self, stored: list[StoredMessage]) -> list[StoredMessage]:
        return [
            each for each in stored[-_MAX_CANDIDATES:] if each.prompt_seq is not None and self._is_free(each)
        ]

    def _is_free(self, stored: StoredMessage) -> bool:
        return stored.id not in self._taken

    def _as_same_answer(self, message: Sent, stored: StoredMessage) -> Action | None:
        """What becomes of `stored` if the message is it; None if the message is another answer."""
        fits_question = not message.in_last_turn or self._has_same_question(message, stored)
        if stored.digest == message.draft.digest:
            return Action.KEEP if fits_question else None
        if fits_question and self._is_merged_from(message, stored):
            return Action.MERGE
        if stored.content is None:
            return (
                Action.KEEP
                if not message.in_last_turn and stored.text_digest == message.text_digest
                else None
            )
        if message.in_last_turn and _are_other_calls(stored.content, message.draft.content):
            return None
        old, new = Words.of(stored.content), Words.of(message.draft.content)
        # A step, or reasoning alone, is no beginning of an answer that came after it in a message of its own.
        is_next = self._previous is not None and stored.parent_id == self._previous.id
        if not (old.text and new.text) and not (is_next and self._could_stream(message, old, new)):
            return None
        action = self._compare(message, stored)
        is_longer = action is Action.GROW and not old.begins_with(new)
        return None if action is Action.REWRITE or (is_longer and stored.has_feedback) else action

    def _is_merged_from(self, message: Sent, last: StoredMessage) -> bool:
        """Whether its text is that of the answers up to `last`, such as chunks that were stored apart."""
        rest, count = "".join(plain_text(message.draft.content).split()), 0
        part: StoredMessage | None = last
        while part and part.role == "assistant" and part.content is not None:
            text = "".join(plain_text(part.content).split())
            if not (text and rest.endswith(text) and self._is_free(part)):
                return False
            rest, count = rest.removesuffix(text), count + 1
            part = self._known.messages.get(part.predecessor_id or "")
        has_unloaded_parts = part is None or part.role == "assistant"  # Of a long turn we load only the end.
        return count > 1 and (not rest or has_unloaded_parts)

    @staticmethod
    def _could_stream(message: Sent, old: Words, new: Words) -> bool:
        return (
            new.begins_with(old)
            or (old.begins_with(new) and message.is_last_reply)
            or not (old.text or new.text)
        )

    def _closeness(self, step: Step) -> tuple[bool, bool, bool, bool, bool, int]:
        message, stored = step.message, step.stored
        assert stored is not None
        is_next = self._previous is not None and stored.parent_id == self._previous.id
        return (
            stored.digest == message.draft.digest,
            stored.text_digest == message.text_digest,
            step.action is Action.MERGE,
            is_next,
            step.action is Action.KEEP,
            stored.first_seq if is_next or message.is_spoken else -stored.first_seq,
        )

    def _named(self, step: Step) -> Step | None:
        """Applies `answerId`, which is unknown, to an answer whose words are stored under another id."""
        message, _, _, stored = step
        assert stored is not None
        is_latest = stored.id == self._known.latest_ids[0]
        is_newer = self._sent_at is not None and self._sent_at > (self._known.sent_at or self._sent_at)
        if is_latest or is_newer or not is_derived_id(stored.id) or stored.text_digest != message.text_digest:
            return None  # No later list has overtaken this one, so the same words were given again.
        return step if stored.has_feedback else Step(message, Action.NAME, message.own_id, stored)

    # Has it changed?

    def _compare(self, message: Sent, stored: StoredMessage) -> Action:
        if stored.digest == message.draft.digest or is_tidied(message, stored):
            return Action.KEEP
        if stored.prompt_seq is None or not message.draft.is_answer:
            is_cut_short = stored.id != message.own_id and not message.in_last_turn
            return Action.KEEP if is_cut_short else Action.REWRITE
        assert stored.content is not None
        revision = judge(
            stored.content,
            message.draft.content,
            in_last_turn=message.in_last_turn,
            same_question=self._has_same_question(message, stored),
            is_later=self._sent_at is not None and self._sent_at > (stored.sent_at or self._sent_at),
        )
        if revision is RevisionType.GROWN:
            has_same_words = Words.of(stored.content).equals(Words.of(message.draft.content))
            return Action.KEEP if self.is_stale and has_same_words else Action.GROW
        return Action.KEEP if revision is RevisionType.UNCHANGED else Action.REWRITE

    def _has_same_question(self, message: Sent, answer: StoredMessage) -> bool:
        """Whether the list's question says what the one did that the answer was given to."""
        asker, question = message.user_message, self._question
        if asker is None or answer.question_digests is None:
            return True
        if (
            question is None or question.message is not asker
        ):  # A picture with no text is part of the question.
            _, action, _, picture = self.steps[asker.at]
            if action is not Action.KEEP or picture is None or picture.seq > (answer.prompt_seq or 0):
                return False
            if question is None:
                return True
        digest, text_digest = answer.question_digests
        asked = question.message
        return asked.draft.digest == digest or (asked.text_digest == text_digest and not asked.has_attachment)


def _are_other_calls(stored: list[Block], sent: list[Block]) -> bool:
    """A regeneration may make the same call again. Its result then names the new call's id."""
    ids = ([block["id"] for block in each if block["type"] == "tool-call"] for each in (stored, sent))
    return any(old and new and old != new for old, new in zip(*ids, strict=False))


def is_tidied(message: Sent, stored: StoredMessage) -> bool:
    """Whether it is an earlier turn's message with the stored text, whatever else is missing or cleared."""
    has_text = message.is_spoken or stored.role == "tool"
    return not message.in_last_turn and has_text and stored.text_digest == message.text_digest
