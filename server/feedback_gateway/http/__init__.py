"""HTTP on the gateway's port: calls, handshake checks, health, metrics and the browser's files."""
