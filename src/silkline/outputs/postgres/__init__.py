"""A PostgreSQL table, with a view of its last healthy run."""

from silkline.outputs.postgres.sink import Postgres

__all__ = ["Postgres"]
