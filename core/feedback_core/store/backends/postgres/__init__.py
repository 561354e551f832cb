"""PostgreSQL, shared by any number of gateways. Our tables live in a schema of their own."""

from feedback_core.store.backends.postgres.database import PostgresDatabase

__all__ = ["PostgresDatabase"]
