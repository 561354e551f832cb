"""What queries on answers must give, worked out as plainly as can be: each reply keeps a copy of its turn."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from feedback_core.model.items import Person


@dataclass
class Reply:
    """One of the assistant's messages."""

    id: str
    birth: int  # Stays with its words, whatever their id.
    content: list
    created_at: int
    model: str
    metadata: dict
    question: tuple  # The id and the text.
    before: list  # The (birth or None, content) of each message between the question and this one.
    is_inherited: bool = False
    items: dict = field(default_factory=dict)  # By rater.
    review: dict | None = None
    signals: dict = field(default_factory=dict)  # The note, by name.

    @property
    def has_feedback(self):
        return bool(self.items or self.review or self.signals)

    def blocks(self, kind, whole_turn=False):
        earlier = [block for _, content in self.before for block in content] if whole_turn else []
        return [block for block in earlier + self.content if block["type"] == kind]

    def follows(self, other):
        return other.birth in [birth for birth, _ in self.before]


@dataclass
class Chat:
    id: str
    title: str | None = None
    user: str | None = None
    metadata: dict = field(default_factory=dict)
    shown: list = field(default_factory=list)  # What the backend would send now.
    replies: dict = field(default_factory=dict)

    def is_answer(self, reply):
        next_ones = [
            each for each in self.replies.values() if each.before[-1:] and each.before[-1][0] == reply.birth
        ]
        is_step = reply.content[-1]["type"] == "tool-call" or any(
            not each.blocks("text") for each in next_ones
        )
        return reply.has_feedback or (bool(reply.blocks("text")) and not is_step)

    def answers(self):
        found = list(filter(self.is_answer, self.replies.values()))
        return [Answer(self, each, found) for each in found if each.has_feedback or not each.is_inherited]


class Answer:
    def __init__(self, chat, reply, others):
        self.chat, self.reply, self.key = chat, reply, (chat.id, reply.id)
        self.text = "\n\n".join(block["text"] for block in reply.blocks("text"))
        self.tools = list(
            dict.fromkeys(block["name"] for block in reply.blocks("tool-call", whole_turn=True))
        )
        self.review = reply.review or {"status": "open"}
        self.thumbs = Counter(item["rating"] for item in reply.items.values())
        self.signals = {}
        if any(
            each.created_at > reply.created_at
            and each.question == reply.question
            and not (each.follows(reply) or reply.follows(each))
            for each in others
        ):
            self.signals["regenerated"] = None
        if any(block["isError"] for block in reply.blocks("tool-result", whole_turn=True)):
            self.signals["tool-error"] = None
        self.signals |= reply.signals

    def row(self):
        row = {
            "sessionId": self.chat.id,
            "messageId": self.reply.id,
            "createdAt": self.reply.created_at,
            "title": self.chat.title,
            "model": self.reply.model or None,
            "userId": self.chat.user,
            "metadata": self.reply.metadata or None,
            "question": self.reply.question[1],
            "answer": self.text,
            "positive": self.thumbs["positive"],
            "negative": self.thumbs["negative"],
            "toolsUsed": self.tools,
            "signals": [
                {"name": name} | ({"note": note} if note else {}) for name, note in self.signals.items()
            ],
            "review": self.reply.review and self.reply.review | {"messageId": self.reply.id},
        }
        return {name: value for name, value in row.items() if value is not None}

    def values(self, name):
        """Its values of something that it can be filtered or grouped by."""
        date = datetime.fromtimestamp(self.reply.created_at / 1000, UTC).date()
        if name.startswith("metadata."):
            return set(listed(self.reply.metadata.get(name.removeprefix("metadata."), [])))
        return {
            "sessionId": [self.chat.id],
            "messageId": [self.reply.id],
            "model": [self.reply.model],
            "user": [self.chat.user],
            "userId": [self.chat.user],
            "tool": self.tools,
            "signal": self.signals,
            "status": [self.review["status"]],
            "assignee": [self.review.get("assignee")],
            "tag": self.review.get("tags", []),
            "session": [self.chat.id],
            "category": {item.get("category") for item in self.reply.items.values()} - {None},
            "rater": {item.get("rater") for item in self.reply.items.values()} - {None},
            "reviewed": [bool(self.reply.review)],
            "rated": [bool(self.reply.items)],
            "metadata": [key for key, value in self.reply.metadata.items() if value],
            "day": [date.isoformat()],
            "week": [(date - timedelta(days=date.weekday())).isoformat()],
        }[name]

    def meets(self, filter):
        if any(map(self.meets, exclusions_of(filter))):
            return False
        filter = {name: value for name, value in filter.items() if name != "not"}
        items = [*self.reply.items.values(), *([] if filter.keys() & ITEM_FIELDS else [{}])]
        return any(self._passes(filter, item, self.reply.created_at) for item in items)

    def item_meets(self, filter, item):
        if any(self.item_meets(each, item) for each in exclusions_of(filter)):
            return False
        return self._passes(
            {name: value for name, value in filter.items() if name != "not"}, item, item["updatedAt"]
        )

    def _passes(self, filter, item, time):
        question, note = self.reply.question[1], item.get("note")
        tests = {
            "since": lambda since: time >= since,
            "until": lambda until: time < until,
            "answeredSince": lambda since: self.reply.created_at >= since,
            "answeredUntil": lambda until: self.reply.created_at < until,
            "ratedSince": lambda since: item["updatedAt"] >= since,
            "ratedUntil": lambda until: item["updatedAt"] < until,
            "metadata": lambda wanted: all(
                value in self.values(f"metadata.{key}") for key, value in wanted.items()
            ),
            "question": lambda phrases: holds([question], phrases),
            "answer": lambda phrases: holds([self.text], phrases),
            "text": lambda phrase: holds([note], phrase),
            "search": lambda phrase: holds([note, question, self.text, self.chat.title], phrase),
            "hasNote": lambda wanted: bool(note) == wanted,
        }
        for name, value in filter.items():
            if name in tests:
                passes = tests[name](value)
            else:
                passes = item.get(name) == value if name in ITEM_FIELDS else value in self.values(name)
            if not passes:
                return False
        return True


ITEM_FIELDS = {"rating", "category", "hasNote", "rater", "actor", "text", "ratedSince", "ratedUntil"}


def listed(value):
    return [value] if isinstance(value, str) else value


def holds(texts, phrases):
    return any(phrase.lower() in text.lower() for text in texts if text for phrase in listed(phrases))


def exclusions_of(filter):
    excluded = filter.get("not", [])
    return excluded if isinstance(excluded, list) else [excluded]


def keys_of(answer, group_by):
    return [key or None for key in answer.values(group_by)] or [None]


def counts_of(answers):
    kept = [each for each in answers if each.review["status"] != "dismissed"]
    return {
        "answers": len(answers),
        "positive": sum(each.thumbs["positive"] > 0 for each in kept),
        "negative": sum(each.thumbs["negative"] > 0 for each in kept),
        "signals": dict(Counter(name for each in kept for name in each.signals)),
    }


def side_of(answers, items):
    """The counts of one side of a comparison, given its answers, and its items each with its answer."""
    kept = [(answer, item) for answer, item in items if answer.review["status"] != "dismissed"]
    people = {
        item.get("rater")
        or answer.chat.user
        or (item["actor"] if isinstance(item["actor"], Person) else answer.chat.id)
        for answer, item in kept
    }
    return {
        "answers": len(answers),
        "positive": sum(item["rating"] == "positive" for _, item in kept),
        "negative": sum(item["rating"] == "negative" for _, item in kept),
        "raters": len({item.get("rater") or item["actor"] for _, item in kept} - {None}),
        "people": len(people),
    }


def groups_of(answers, group_by):
    groups = {}
    for answer in answers:
        for key in keys_of(answer, group_by):
            groups.setdefault(key, []).append(answer)
    return {key: counts_of(members) for key, members in groups.items()}
