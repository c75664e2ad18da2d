"""Judges' replies, so that no request is paid for twice."""

from collections.abc import Sequence

import sqlalchemy as sa

from earwitness.store.database import Database
from earwitness.store.schema import replies


class Replies:
    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, key: str, call_ids: Sequence[str]) -> str | None:
        """One that was given for another call with the same words becomes these calls' too."""
        query = sa.select(replies.c.call_id, replies.c.body).where(replies.c.key == key)
        with self.database.reading() as connection:
            own = connection.execute(query.where(replies.c.call_id == call_ids[0])).first()
            found = own or connection.execute(query.limit(1)).first()
        if found and not own:
            self.put(key, call_ids, found.body)
        return found.body if found else None

    def put(self, key: str, call_ids: Sequence[str], body: str) -> None:
        rows = [{"key": key, "call_id": each, "body": body} for each in set(call_ids)]
        with self.database.writing() as connection:
            same = replies.c.key == key, replies.c.call_id.in_(call_ids)
            connection.execute(replies.delete().where(*same))
            connection.execute(replies.insert(), rows)
