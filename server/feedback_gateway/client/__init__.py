"""A typed async client that reconnects, resends unanswered calls and resumes its feeds."""

from feedback_gateway.client.api import Client
from feedback_gateway.client.channel import ConnectionFailed
from feedback_gateway.client.feed import Feed
from feedback_gateway.protocol import Info, Notification, RpcError

__all__ = ["Client", "ConnectionFailed", "Feed", "Info", "Notification", "RpcError"]
