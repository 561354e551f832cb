"""A made-up conversation that streams, is edited and is regenerated."""

import itertools

from tests.faults.history import Message


class Conversation:
    def __init__(self, random):
        self._random = random
        self._numbers = itertools.count(1)
        self._messages = []
        self._pinned = set()
        self._overtaken = None  # The snapshot before the latest, while an answer streams.

    def pin(self):
        """Call it when a sync's outcome is unknown. Its messages are then never edited or rewritten.

        That sync may still arrive at any time and would rightly undo the edit, which would look like a loss.
        """
        self._pinned |= {message.id for message in self._messages}

    def advance(self):
        """Returns what kind of step it took, and the messages to sync."""
        overtaken, self._overtaken = self._overtaken, None
        if overtaken and self._random.random() < 0.2:
            return "late snapshot", overtaken
        steps = [self._new_turn]
        if self._messages:
            steps += [self._stream, self._stream, self._stream, self._regeneration]
        if self._editable():
            steps += [self._edit, self._rewrite]
        step = self._random.choice(steps)
        step()
        return step.__name__.replace("_", " ").strip(), tuple(self._messages)

    def _new_turn(self):
        self._messages += [self._new("u"), self._new("a")]

    def _stream(self):
        self._overtaken = tuple(self._messages)
        id, text = self._messages[-1]
        self._messages[-1] = Message(id, f"{text} {self._words()}")

    def _regeneration(self):
        self._messages[-1] = self._new("a")

    def _rewrite(self):
        """A regeneration under the old id."""
        self._reword(-1)

    def _edit(self):
        """The answers behind the question stay, or the last is rewritten in the same sync."""
        self._reword(self._random.choice(self._editable()))
        if self._random.random() < 0.3:
            self._rewrite()

    def _editable(self):
        """The places of such questions. If there is one, the last answer is not pinned either."""
        return [at for at in range(0, len(self._messages), 2) if self._messages[at].id not in self._pinned]

    def _reword(self, at):
        self._messages[at] = self._messages[at]._replace(text=self._words())

    def _new(self, initial):
        return Message(f"{initial}{next(self._numbers)}", self._words())

    def _words(self):
        """The full stop keeps one text from being the beginning of another by chance."""
        return f"Words {next(self._numbers)}."
