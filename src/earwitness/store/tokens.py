"""Tokens for signing in. Only their hashes are kept."""

import hashlib
import secrets
from typing import NamedTuple

import sqlalchemy as sa

from earwitness.core.labelling import Role
from earwitness.store.database import Database, now_ms
from earwitness.store.schema import tokens
from earwitness.store.sql import insert_many


class Holder(NamedTuple):
    name: str
    role: Role
    added_ms: int = 0


def _hashed(token: str) -> str:
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


_HOLDERS = sa.select(tokens.c.name, tokens.c.role, tokens.c.added_ms).order_by(tokens.c.name)


class Tokens:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, name: str, role: Role) -> str:
        """It takes the place of any that they had."""
        token = f"ew_{secrets.token_urlsafe(32)}"
        with self.database.writing() as connection:
            connection.execute(tokens.delete().where(tokens.c.name == name))
            insert_many(connection, tokens, [(_hashed(token), name, role, now_ms())])
        return token

    def revoke(self, name: str) -> bool:
        with self.database.writing() as connection:
            return bool(connection.execute(tokens.delete().where(tokens.c.name == name)).rowcount)

    def holders(self) -> list[Holder]:
        with self.database.reading() as connection:
            return [Holder(*row) for row in connection.execute(_HOLDERS)]

    def holder(self, token: str) -> Holder | None:
        with self.database.reading() as connection:
            row = connection.execute(_HOLDERS.where(tokens.c.sha256 == _hashed(token))).first()
        return Holder(*row) if row else None
