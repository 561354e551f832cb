"""JSON-RPC: a request and a call context in, a response out. Nothing here knows of sockets."""
