"""Plain HTTP on the gateway's port: handshake checks, health, metrics and the browser's files."""
