"""The subscriptions of one connection."""

from collections.abc import Iterable

from feedback_gateway.access.grants import Grant, Scope
from feedback_gateway.rpc.errors import over_limit
from feedback_gateway.websocket.hub import Hub, Subscription

FEED_SCOPES: tuple[Scope, ...] = ("rate", "review")


class Feeds:
    __slots__ = ("_hub", "_limit", "_subscriptions")

    def __init__(self, hub: Hub, limit: int) -> None:
        self._hub = hub
        self._limit = limit
        self._subscriptions: dict[str | None, Subscription] = {}

    def add(self, subscription: Subscription) -> None:
        """Takes the place of any subscription to the same feed."""
        self.end(subscription.session_id)
        if len(self._subscriptions) >= self._limit:
            raise over_limit("max-subscriptions")
        self._subscriptions[subscription.session_id] = subscription

    def end(self, session_id: str | None) -> None:
        if subscription := self._subscriptions.pop(session_id, None):
            self._hub.end(subscription)

    def keep_allowed(self, grant: Grant | None, among: Iterable[Subscription] | None = None) -> None:
        """Ends the feeds that `grant` would not be allowed to start; with no grant, all."""
        for subscription in list(among or self._subscriptions.values()):
            named = [subscription.session_id] if subscription.session_id else []
            if not (grant and grant.allows(FEED_SCOPES, named)):
                self.end(subscription.session_id)
