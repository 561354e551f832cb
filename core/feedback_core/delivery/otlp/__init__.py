"""Sending rated conversations to an OpenTelemetry collector.

`backlog` holds the policy, `progress` what the store remembers, and `sender` the steps between them and
the collector. Only `records`, `collector` and `sender` need the extra `otel`.
"""
