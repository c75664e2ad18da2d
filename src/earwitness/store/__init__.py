"""Calls, scores and audio: in a project's `.earwitness/` folder, or in PostgreSQL and a bucket."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from earwitness.core.errors import InputError
from earwitness.store.alerts import Alerts
from earwitness.store.blobs import Blobs
from earwitness.store.calls import Calls
from earwitness.store.copies import Copies
from earwitness.store.database import Database
from earwitness.store.engines import postgres_engine, postgres_url, sqlite_engine
from earwitness.store.keys import Keys
from earwitness.store.labels import Labels
from earwitness.store.ledger import Ledger
from earwitness.store.marks import Marks
from earwitness.store.pulls import Pulls
from earwitness.store.removal import Removal
from earwitness.store.replies import Replies
from earwitness.store.runs import Runs
from earwitness.store.scores import Scores
from earwitness.store.tokens import Tokens
from earwitness.store.upkeep import Upkeep

if TYPE_CHECKING:
    from earwitness.store.tasks import Tasks

DATABASE, INBOX = "earwitness.db", "inbox.db"


class Elsewhere(NamedTuple):
    """The addresses of what is not kept in the folder."""

    database: str | None = None
    audio: str | None = None


class Store:
    """What a `durable` one has written outlasts a power cut. Others may lose their last moments."""

    def __init__(
        self, folder: Path, elsewhere: Elsewhere | None = None, *, durable: bool = False
    ) -> None:
        self.folder, self.elsewhere = folder, elsewhere or Elsewhere()
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        self.database = Database(
            postgres_engine(postgres_url(self.elsewhere.database))
            if self.elsewhere.database
            else sqlite_engine(
                folder / DATABASE, f"synchronous = {'FULL' if durable else 'NORMAL'}"
            )
        )
        self.blobs = Blobs(folder / "audio")
        if self.elsewhere.audio:
            from earwitness.store.bucket import Bucket

            self.blobs = Bucket(folder / "fetched", self.elsewhere.audio)
        self.marks = Marks(self.database)
        self.keys = Keys(folder / "caller.key", self._held_to_one if self.is_shared else None)
        self.calls = Calls(self.database)
        self.scores = Scores(self.database)
        self.replies = Replies(self.database)
        self.copies = Copies(self.database)
        self.pulls = Pulls(self.database, self.keys)
        self.removal = Removal(self.database, self.blobs, self.pulls)
        self.runs = Runs(self.database)
        self.labels = Labels(self.database, self.scores)
        self.tokens = Tokens(self.database)
        self.ledger = Ledger(self.database)
        self.signing = Keys(folder / "signing.key")
        self.alerts = Alerts(self.database)
        self.upkeep = Upkeep(self.database)

    @property
    def is_shared(self) -> bool:
        return not self.database.is_sqlite

    def _held_to_one(self, fingerprint: str) -> None:
        """With another key, a machine would know no caller and could read no task."""
        if self.marks.first("key", fingerprint) != fingerprint:
            raise InputError(
                f"{self.keys.path} is not the key of {self.database.name}; copy that file from "
                "the machine that first used it"
            )

    @property
    def has_tasks(self) -> bool:
        return self.is_shared or (self.folder / INBOX).exists()

    @cached_property
    def tasks(self) -> Tasks:
        from earwitness.store.tasks import Tasks

        if self.is_shared:
            return Tasks(Database(self.database.engine, lock=1), self.keys)
        engine = sqlite_engine(self.folder / INBOX, "synchronous = FULL", "secure_delete = ON")
        return Tasks(Database(engine), self.keys)

    def close(self) -> None:
        self.blobs.close()
        self.database.engine.dispose()
        if "tasks" in vars(self):
            self.tasks.database.engine.dispose()
