"""Typed clients that retry: `Client`, which is async and has feeds, and `SyncClient`, which blocks."""

from feedback_gateway.client.api import Client
from feedback_gateway.client.feed import Feed
from feedback_gateway.client.sync import SyncClient
from feedback_gateway.client.wire import ConnectionFailed
from feedback_gateway.protocol import Info, Notification, RpcError

__all__ = ["Client", "ConnectionFailed", "Feed", "Info", "Notification", "RpcError", "SyncClient"]
