"""The WebSocket transport: sockets, connections and subscriptions."""
