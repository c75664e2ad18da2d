"""Calls, scores and audio in a project's `.earwitness/` folder."""

from pathlib import Path

from earwitness.store.blobs import Blobs
from earwitness.store.calls import Calls
from earwitness.store.copies import Copies
from earwitness.store.database import Database
from earwitness.store.keys import Keys
from earwitness.store.labels import Labels
from earwitness.store.ledger import Ledger
from earwitness.store.pulls import Pulls
from earwitness.store.removal import Removal
from earwitness.store.replies import Replies
from earwitness.store.runs import Runs
from earwitness.store.scores import Scores
from earwitness.store.tokens import Tokens
from earwitness.store.upkeep import Upkeep


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        self.database = Database(folder / "earwitness.db")
        self.blobs = Blobs(folder / "audio")
        self.keys = Keys(folder / "caller.key")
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
        self.upkeep = Upkeep(self.database)

    def close(self) -> None:
        self.database.engine.dispose()
