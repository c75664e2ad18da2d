"""The first release's tables. A new store is made from `schema`, so there is nothing to do."""

revision = "0100"
down_revision = None


def upgrade() -> None:
    pass
