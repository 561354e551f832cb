"""Whatever chats go through, every filter selects and counts the answers that a plain model does."""

import asyncio
import itertools
import json
import random
from collections import Counter
from copy import deepcopy

import pytest

from feedback_core import Filter, copy_store
from feedback_core.filters import FIELDS
from feedback_core.model.items import Person, Slot
from feedback_core.model.values import DAY_MS, now_ms
from feedback_core.operations import filters, searching, stats
from feedback_core.store.answers.filling import derive_all
from feedback_core.store.tables.answers import ANSWER_TEXTS, ANSWERS, FACETS
from tests.core.answers_model import Chat, Reply, counts_of, groups_of, keys_of, side_of
from tests.support.marks import both_stores, slow
from tests.support.messages import call, result, text

WORDS = ["Parcel", "refund", "ÉTÉ", "100%"]
PEOPLE, RATERS, TOOLS = ["ann", "bob"], ["x", "y"], ["track", "look"]
OWN_SIGNALS, TAGS, DOCS = ["escalated", "unsafe"], ["bug", "tone"], ["d1", "d2", "d3"]
RATINGS, STATUSES, MODELS = ["positive", "negative"], ["open", "resolved", "dismissed"], ["m1", "m2", ""]
GROUPINGS = ["day", "week", "model", "user", "tool", "signal", "metadata", "metadata.docs", "metadata.prompt"]
GROUPINGS += ["session", "category", "rater", "status", "tag", "assignee"]
ANSWER_FIELDS = {
    "sessionId",
    "model",
    "userId",
    "metadata",
    "since",
    "until",
    "answeredSince",
    "answeredUntil",
}
ANSWER_FIELDS |= {"question", "answer", "tool", "signal"}
START = 20_000 * DAY_MS


class World:
    """Does each thing to the service and to the model."""

    def __init__(self, service, seed):
        self.service, self.chance, self.numbers = service, random.Random(seed), itertools.count(1)
        self.chats, self.clock = {}, START

    def maybe(self, *values):
        return self.chance.choice([None, *values])

    def words(self):
        return f"{self.chance.choice(WORDS)} number {next(self.numbers)}."

    def answers(self):
        return [answer for chat in self.chats.values() for answer in chat.answers()]

    async def step(self):
        """Some chats each do one thing at once, so that their writes share a transaction."""
        if len(self.chats) < 3:
            chat = Chat(f"s{next(self.numbers)}")
            await self.ask(self.chats.setdefault(chat.id, chat))
        talking = [self.ask, self.ask, self.go_on, self.regenerate, self.edit, self.rewrite, self.grow]
        judging = [self.rate, self.rate, self.rate, self.retract, self.review, self.signal]
        chats = self.chance.sample(list(self.chats.values()), k=min(2, len(self.chats)))
        await asyncio.gather(*(self.chance.choice(talking + judging)(chat) for chat in chats))
        if self.chance.random() < 0.15:
            whole = [self.fork, self.fork, self.sign_in, self.erase, self.erase_user]
            await self.chance.choice(whole)(chats[0])

    # Conversations

    async def ask(self, chat):
        chat.shown.append({"id": f"u{next(self.numbers)}", "role": "user", "content": [text(self.words())]})
        await self.go_on(chat)

    async def regenerate(self, chat):
        del chat.shown[self.question_index(chat) + 1 :]
        await self.go_on(chat)

    async def edit(self, chat):
        chat.shown[self.question_index(chat)]["content"] = [text(self.words())]
        await self.regenerate(chat)

    async def go_on(self, chat):
        """Adds replies in one of the shapes that SDKs give them, in one sync or in one for each message."""
        words, tool = text(self.words()), call("c", self.chance.choice(TOOLS), "{}")
        outcome, last = result("c", self.words(), self.chance.random() < 0.4), text(self.words())
        shapes = [[[last]]] * 3 + [
            [[tool], [outcome], [last]],
            [[words, tool], [outcome], [last]],
            [[words], [tool], [outcome], [last]],
            [[words, tool, outcome, last]],
        ]
        context, is_stepwise = self.context(chat), self.chance.random() < 0.4
        for content in self.chance.choice(shapes):
            id = f"m{next(self.numbers)}"
            if content == [outcome]:
                chat.shown.append({"id": id, "role": "tool", "content": content, "rateable": False})
            else:
                self.add_reply(chat, id, content)
            if is_stepwise or content[-1] is last:
                await self.service.sync(chat.id, chat.shown, **context)

    async def rewrite(self, chat):
        old = chat.replies[(id := chat.shown.pop()["id"])]
        if old.has_feedback:
            old.id = next(f"{id}~{n}" for n in itertools.count(1) if f"{id}~{n}" not in chat.replies)
            chat.replies[old.id] = old
        self.add_reply(chat, id, [text(self.words())])
        await self.service.sync(chat.id, chat.shown)

    async def grow(self, chat):
        message = chat.shown[-1]
        message["content"] = [
            *message["content"][:-1],
            text(f"{message['content'][-1]['text']} {self.words()}"),
        ]
        chat.replies[message["id"]].content = message["content"]
        await self.service.sync(chat.id, chat.shown)

    def question_index(self, chat):
        return max(index for index, message in enumerate(chat.shown) if message["role"] == "user")

    def add_reply(self, chat, id, content):
        self.clock += self.chance.choice([0, 1, 1, DAY_MS])
        question, *steps = chat.shown[self.question_index(chat) :]
        before = [
            (each["id"] in chat.replies and chat.replies[each["id"]].birth, each["content"]) for each in steps
        ]
        asked, model = (question["id"], question["content"][0]["text"]), self.chance.choice(MODELS)
        chat.replies[id] = Reply(
            id, next(self.numbers), content, self.clock, model, chat.metadata, asked, before
        )
        message = {"id": id, "role": "assistant", "content": content, "createdAt": self.clock}
        chat.shown.append(message | ({"model": model} if model else {}))

    def context(self, chat):
        patch = {
            "prompt": self.maybe("v1", "v2"),
            "docs": self.maybe([], self.chance.choices(DOCS, k=2), "d1"),
        }
        chat.metadata = {key: value for key, value in patch.items() if value is not None}
        if int(chat.id[1:]) % 2:  # The others stay visitors until they sign in.
            chat.user = chat.user or self.maybe(None, *PEOPLE)
        chat.title = self.maybe(self.words()) or chat.title
        return {"metadata": patch, "user_id": chat.user, "title": chat.title}

    # Feedback

    def any_reply(self, chat):
        return self.chance.choice(list(chat.replies.values())[-8:])

    async def rate(self, chat):
        reply, rater, actor = self.any_reply(chat), self.maybe(*RATERS), self.maybe("backend", Person("ann"))
        rating, old = self.chance.choice(RATINGS), reply.items.get(rater)
        value = rating, self.maybe(self.words()), self.maybe("other")
        request = self.service.policy.put_item(Slot(chat.id, reply.id, rater), "*", *value)
        item = await self.service.runtime.change(
            request, actor
        )  # As the server does, which knows a `Person`.
        if old is None or old["version"] != item["version"]:
            reply.items[rater] = item | {"actor": actor}
            if rating == "negative" and reply.review and reply.review["status"] == "resolved":
                reply.review["status"] = "open"

    async def retract(self, chat):
        reply = self.chance.choice(
            [each for each in chat.replies.values() if each.items] or [self.any_reply(chat)]
        )
        rater = self.chance.choice([*reply.items] or [None])
        reply.items.pop(rater, None)
        await self.service.delete(chat.id, reply.id, if_version="*", rater=rater)

    async def review(self, chat):
        reply, status = self.any_reply(chat), self.chance.choice(STATUSES)
        if reply.review and self.chance.random() < 0.5:
            reply.review = None
            await self.service.delete_review(chat.id, reply.id, if_version="*")
        else:
            fields = {"tags": self.maybe(TAGS, TAGS[:1]), "assignee": self.maybe("lee")}
            reply.review = {"status": status} | {name: value for name, value in fields.items() if value}
            await self.service.put_review(chat.id, reply.id, status, if_version="*", **fields)

    async def signal(self, chat):
        reply, name = self.any_reply(chat), self.chance.choice(OWN_SIGNALS)
        if reply.signals and self.chance.random() < 0.6:
            reply.signals.pop(name, None)
            await self.service.delete_signal(chat.id, reply.id, name)
        else:
            reply.signals[name] = self.maybe(self.words())
            await self.service.put_signal(chat.id, reply.id, name, note=reply.signals[name])

    # Whole sessions

    async def fork(self, chat):
        fork = deepcopy(chat)
        fork.id = f"s{next(self.numbers)}"
        for reply in fork.replies.values():
            reply.is_inherited, reply.items, reply.review, reply.signals = True, {}, None, {}
        self.chats[fork.id] = fork
        await self.service.fork(chat.id, fork.id)

    async def sign_in(self, chat):
        previous, chat.user = chat.user, self.chance.choice(PEOPLE)
        await self.service.sync(chat.id, chat.shown, user_id=chat.user, previous_user_id=previous)

    async def erase(self, chat):
        del self.chats[chat.id]
        await self.service.erase(chat.id)

    async def erase_user(self, _chat):
        person = self.chance.choice(PEOPLE + RATERS)
        self.chats = {id: chat for id, chat in self.chats.items() if chat.user != person}
        for chat in self.chats.values():
            for reply in chat.replies.values():
                reply.items = {
                    rater: item | {"actor": None} if item["actor"] == person else item
                    for rater, item in reply.items.items()
                    if (rater or item["actor"]) != person
                }
        await self.service.erase_user(person)

    # Queries

    def choices(self):
        """Values to try for each field of a filter."""
        times = [self.chance.randint(START, self.clock), self.clock, now_ms() - self.chance.randrange(300)]
        phrases = [word.swapcase() for word in WORDS] + ["absent"]
        return {
            "sessionId": [*self.chats, "absent"],
            "messageId": [id for chat in self.chats.values() for id in chat.replies] or ["absent"],
            "metadata": [{"prompt": "v1"}, {"docs": "d1"}, {"docs": "d2", "prompt": "v2"}],
            "signal": ["regenerated", "tool-error", *OWN_SIGNALS],
            "status": STATUSES,
            "assignee": ["lee"],
            "tag": TAGS,
            "model": MODELS,
            "userId": PEOPLE,
            "rating": RATINGS,
            "category": ["other"],
            "rater": RATERS,
            "actor": ["backend", "ann"],
            "tool": TOOLS,
            **dict.fromkeys(["hasNote", "rated", "reviewed"], (True, False)),
            **dict.fromkeys(
                ["since", "until", "answeredSince", "answeredUntil", "ratedSince", "ratedUntil"], times
            ),
            **dict.fromkeys(["text", "search"], phrases),
            **dict.fromkeys(["question", "answer"], (*phrases, phrases[:2])),
        }

    def any_filter(self, depth=3):
        choices = self.choices()
        names = self.chance.sample(sorted(choices), self.chance.choice([0, 1, 1, 1, 2, 2, 3]))
        filter = {name: self.chance.choice(choices[name]) for name in names}
        if depth and self.chance.random() < 0.25:
            one, other = self.any_filter(depth - 1), self.any_filter(depth - 1)
            filter["not"] = self.chance.choice([one, [one, other]])
        return filter

    async def check(self, fields):
        filter, answers = Filter.model_validate(fields), self.answers()
        expected = [each for each in answers if each.meets(fields)]
        rows = await all_rows(self.service.answers, filter)
        assert [row["createdAt"] for row in rows] == sorted((row["createdAt"] for row in rows), reverse=True)
        for row in rows:
            for name in ("version", "createdAt", "updatedAt"):
                row.get("review", {}).pop(name, None)
        assert sorted(rows, key=key_of) == sorted((each.row() for each in expected), key=key_of), fields

        group_by = self.chance.choice(GROUPINGS)
        totals = await self.service.answer_stats(filter, group_by=group_by, limit=1000)
        groups = {group.pop("key"): group for group in totals.pop("groups")}
        assert (totals, groups) == (counts_of(expected), groups_of(expected, group_by)), (fields, group_by)

        items = items_of(answers, fields)
        rows = await all_rows(self.service.query, filter)
        assert sorted(row["item"]["version"] for row in rows) == sorted(
            item["version"] for _, item in items
        ), fields
        group_by = self.chance.choice(["tag", "metadata.docs", "metadata.prompt"])
        groups = (await self.service.stats(filter, group_by=group_by))["groups"]
        counted = Counter({(group["key"], rating): group[rating] for group in groups for rating in RATINGS})
        assert counted == Counter(
            (key, item["rating"]) for each, item in items for key in keys_of(each, group_by)
        )

    async def check_comparison(self, fields):
        by, *values = self.chance.choice([("model", "m1", ""), ("metadata.docs", "d1", "d2")])
        comparison = await self.service.compare(by, *values, Filter.model_validate(fields))
        on_answers = {name: value for name, value in fields.items() if name in ANSWER_FIELDS}
        for side, value in zip("ab", values, strict=True):
            answers = [each for each in self.answers() if value in each.values(by)]
            expected = side_of(
                [each for each in answers if each.meets(on_answers)], items_of(answers, fields)
            )
            assert {name: comparison[side][name] for name in expected} == expected, (fields, by, value)


def items_of(answers, fields):
    items = [(answer, item) for answer in answers for item in answer.reply.items.values()]
    return [(answer, item) for answer, item in items if answer.item_meets(fields, item)]


def key_of(row):
    return row["sessionId"], row["messageId"]


async def all_rows(query, filter):
    page = await query(filter, limit=15)
    rows = page["rows"]
    while page["nextPage"]:
        page = await query(filter, limit=15, page=page["nextPage"])
        rows += page["rows"]
    return rows


async def derived_tables(sql):
    """Leaves out `follows_all`, which is kept up to date only on a thread's last answer."""
    queries = []
    for table in (ANSWERS, FACETS, ANSWER_TEXTS):
        columns = ", ".join(name for name in table.columns.names if name != "follows_all")
        queries.append(f"SELECT {columns} FROM {table.name} WHERE {table.key[0]} IS NOT NULL")
    return [sorted(map(tuple, await sql.fetch(query))) for query in queries]


async def derived_afresh(sql):
    for table in (ANSWERS, FACETS, ANSWER_TEXTS):
        await table.remove(sql, "true")
    await derive_all(sql, lambda detail: None)
    return await derived_tables(sql)


@both_stores
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=slow) for seed in range(1, 6))])
async def test_queries_agree_with_the_model(service, store, new_store, open_service, seed, monkeypatch):
    # Low bounds, so that a small store takes each way of finding rows.
    monkeypatch.setattr(filters, "_FEW_ANSWERS", 8)
    monkeypatch.setattr(searching, "_MIN_CANDIDATES", 2)
    monkeypatch.setattr(searching, "_MANY_HITS", 30)
    monkeypatch.setattr(stats, "_ANSWERS_PER_ITEM", 8)
    world = World(service, seed)
    for step in range(120):
        await world.step()
        await world.check(world.any_filter() if step % 4 else {})
        if step % 4 == 0:
            await world.check_comparison(world.chance.choice([{}, {"metadata": {"docs": "d2"}}]))
    for name, values in world.choices().items():
        await world.check(fields := {name: world.chance.choice(values)})
        await world.check_comparison(fields)

    exported = (await service.export("answers", limit=1000))["text"].splitlines()
    assert list(map(json.loads, exported)) == await all_rows(service.answers, Filter())
    await copy_store(store, copy := new_store())
    world.service = await open_service(copy)
    await world.check({})
    database = service.runtime.store.database
    assert await database.read(derived_tables) == await database.write(derived_afresh)


def test_the_model_knows_every_field_of_a_filter():
    assert {*World(None, 0).choices(), "not"} == {Filter.model_fields[name].alias for name in FIELDS}


@slow
@both_stores
async def test_long_turns_that_come_in_pieces_give_the_rows_of_one_derivation(service):
    chance, numbers = random.Random(0), itertools.count()
    steps = [[text("A")]] * 4 + [[call("c", "x", "{}")], [text("A"), call("c", "y", "{}")]]
    steps += [[result("c", "No", is_error=True)], [result("c", "Yes")]]
    for session_id in map(str, range(25)):
        await service.append(session_id, [{"id": "u", "role": "user", "content": "Q"}])
        ids = ["u"]
        for _ in range(8):
            messages = []
            for content in chance.choices(steps, k=chance.randint(1, 3)):
                role = "tool" if content[0]["type"] == "tool-result" else "assistant"
                parent_id = chance.choice(ids) if chance.random() < 0.05 else None
                ids.append(f"m{(time := next(numbers))}")
                fields = {"id": ids[-1], "parentId": parent_id, "createdAt": time}
                messages.append(fields | {"role": role, "content": content})
            await service.append(session_id, messages)
    database = service.runtime.store.database
    assert await database.read(derived_tables) == await database.write(derived_afresh)
