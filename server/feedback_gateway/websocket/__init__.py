"""The WebSocket transport: sockets, connections, the order of their calls, and subscriptions."""
