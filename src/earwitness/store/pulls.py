"""What has been pulled from each platform."""

import json
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from earwitness.store.database import Database
from earwitness.store.keys import Keys
from earwitness.store.schema import pulls, settled
from earwitness.store.sql import among, insert_missing


class Pulls:
    def __init__(self, database: Database, keys: Keys) -> None:
        self.database, self._keys = database, keys

    def state(self, account: str) -> dict[str, Any]:
        with self.database.reading() as connection:
            body = connection.scalar(sa.select(pulls.c.body).where(pulls.c.account == account))
        return dict(json.loads(body or "{}"))

    def keep(self, account: str, state: dict[str, Any]) -> None:
        with self.database.writing() as connection:
            connection.execute(pulls.delete().where(pulls.c.account == account))
            connection.execute(pulls.insert(), {"account": account, "body": json.dumps(state)})

    def settled(self, named: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
        keyed = {self._keys.hashed(*each): each for each in named}
        with self.database.reading() as connection:
            done = connection.scalars(sa.select(settled).where(among(settled.c.key, keyed)))
            return {keyed[key] for key in done}

    def unsettled(self, source: str, ids: Collection[str]) -> list[str]:
        done = self.settled((source, id_) for id_ in ids)
        return [id_ for id_ in ids if (source, id_) not in done]

    def settle(self, connection: sa.Connection, named: Iterable[tuple[str, str]]) -> None:
        """Calls, by their source and its id, that no pull is to fetch again."""
        insert_missing(connection, settled, [(self._keys.hashed(*each),) for each in named])

    def forget(self, connection: sa.Connection, ids: Iterable[str]) -> None:
        """Take these ids out of those that pulls are waiting for."""
        gone = set(ids)
        for account, body in connection.execute(pulls.select()).all():
            state = json.loads(body)
            state["waiting"] = [id_ for id_ in state["waiting"] if id_ not in gone]
            connection.execute(
                pulls.update().where(pulls.c.account == account), {"body": json.dumps(state)}
            )
