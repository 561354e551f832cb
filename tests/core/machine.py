import asyncio

from hypothesis.stateful import RuleBasedStateMachine, rule

from feedback_core import FeedbackService, Refusal


class ServiceMachine(RuleBasedStateMachine):
    """A state machine around a service, which it restarts now and then."""

    def __init__(self, store):
        super().__init__()
        self.store, self.runner = store, asyncio.Runner()
        self.start()

    def start(self):
        self.service = self.outcome(FeedbackService(self.store, max_note_bytes=100).open())

    def teardown(self):
        self.outcome(self.service.close())
        self.runner.close()

    def outcome(self, call):
        """Its result, or the code of its refusal."""
        try:
            return self.runner.run(call)
        except Refusal as refusal:
            return refusal.code

    @rule()
    def restart(self):
        self.outcome(self.service.close())
        self.start()
