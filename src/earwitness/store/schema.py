"""The tables. A change here needs a migration, and a test holds the two together."""

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

# Alembic alters a SQLite table by copying it, and can only copy constraints that have names.
metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

_ROW_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


class _Text(sa.Text):
    """It is ordered byte by byte, as in SQLite, whatever the database's locale is."""


@compiles(_Text, "postgresql")
def _collated(*_: object, type_expression: object = None, **__: object) -> str:
    # On the column alone. A parameter that names a collation is not valid everywhere.
    return 'TEXT COLLATE "C"' if isinstance(type_expression, sa.Column) else "TEXT"


_TEXT = _Text()
_RATED = sa.text("rater != ''")


def _call_id(
    *, primary_key: bool = False, index: bool = False, nullable: bool = False
) -> sa.Column[str]:
    """Every row knows its call, so that erasing a call can find it."""
    call = sa.ForeignKey("calls.id", ondelete="CASCADE")
    return sa.Column(
        "call_id", _TEXT, call, nullable=nullable, primary_key=primary_key, index=index
    )


def _score_id() -> sa.Column[int]:
    return sa.Column(
        "score_id", _ROW_ID, sa.ForeignKey("scores.id", ondelete="CASCADE"), primary_key=True
    )


# What selections filter on. It is rebuilt from a call's facts whenever one is added.
calls = sa.Table(
    "calls",
    metadata,
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("source", _TEXT, nullable=False),
    sa.Column("source_id", _TEXT, nullable=False),
    sa.Column("named_by_file", sa.Boolean, nullable=False),
    sa.Column("origin", _TEXT, nullable=False),
    sa.Column("agent", _TEXT),
    sa.Column("agent_version", _TEXT),
    sa.Column("caller_key", _TEXT),
    sa.Column("caller_mood", _TEXT),
    sa.Column("caller_digest", _TEXT),
    sa.Column("language", _TEXT),
    sa.Column("started_ms", sa.BigInteger, index=True),
    sa.Column("ended_by", _TEXT),
    sa.Column("direction", _TEXT),
    # A digest of the scorers that it was last scored by in full, and when that lapses.
    sa.Column("scored_with", _TEXT),
    sa.Column("due_ms", sa.BigInteger, index=True),
    # The key of its row in `search`, which takes only integers.
    sa.Column("serial", sa.BigInteger, nullable=False, unique=True),
    sa.Column("ended_reason", _TEXT),
    # When its first record was stored.
    sa.Column("added_ms", sa.BigInteger, index=True),
    sa.UniqueConstraint("source_id", "source"),
    sa.Index(None, "caller_key", "started_ms"),
)

# Each record of a call, its original, and each piece of evidence that we drew from it.
# Only redaction and erasure take one away.
facts = sa.Table(
    "facts",
    metadata,
    sa.Column("id", _ROW_ID, primary_key=True),
    _call_id(index=True),
    sa.Column("kind", _TEXT, nullable=False),
    sa.Column("source", _TEXT, nullable=False),
    sa.Column("basis", _TEXT, nullable=False),
    sa.Column("added_ms", sa.BigInteger, nullable=False),
    sa.Column("body", _TEXT, nullable=False),
)

# Tags, and the user's own fields.
terms = sa.Table(
    "terms",
    metadata,
    _call_id(primary_key=True),
    sa.Column("kind", _TEXT, primary_key=True),
    sa.Column("name", _TEXT, primary_key=True),
    sa.Column("value", _TEXT, nullable=False),
)

blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("sha256", _TEXT, primary_key=True),
    _call_id(primary_key=True, index=True),
)

# Narrow, for aggregates. `call_id` is the subject's first call, and `score_calls` has the rest.
scores = sa.Table(
    "scores",
    metadata,
    sa.Column("id", _ROW_ID, primary_key=True),
    _call_id(),
    sa.Column("subject", _TEXT, nullable=False),
    sa.Column("scorer", _TEXT, nullable=False),
    sa.Column("version", _TEXT, nullable=False),
    sa.Column("rater", _TEXT, nullable=False),
    sa.Column("evidence", _TEXT, nullable=False),
    sa.Column("current", sa.Boolean, nullable=False),
    sa.Column("status", _TEXT, nullable=False),
    sa.Column("number", sa.Double),
    sa.Column("label", _TEXT),
    sa.Column("scored_ms", sa.BigInteger, nullable=False),
    # It is a fail, or has findings.
    sa.Column("failed", sa.Boolean, nullable=False),
    # Its judges were split.
    sa.Column("split", sa.Boolean, nullable=False),
    sa.Column("passed_over", sa.Boolean, nullable=False),
    # Its 1 or 0 is a number, and no pass or fail.
    sa.Column("is_numeric", sa.Boolean, nullable=False),
    sa.UniqueConstraint("call_id", "subject", "scorer", "version", "rater", "evidence"),
    sa.Index(None, "scorer", "current"),
    sa.Index(None, "rater", sqlite_where=_RATED, postgresql_where=_RATED),
)

score_details = sa.Table(
    "score_details", metadata, _score_id(), sa.Column("body", _TEXT, nullable=False)
)

score_calls = sa.Table(
    "score_calls",
    metadata,
    _score_id(),
    sa.Column("position", sa.Integer, primary_key=True),
    _call_id(index=True),
)

observations = sa.Table(
    "observations",
    metadata,
    _score_id(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("value", sa.Double, nullable=False),
    sa.Column("start_ms", sa.Integer, nullable=False),
    sa.Column("end_ms", sa.Integer, nullable=False),
)

# Judges' replies, by a digest of the request. One about two calls has a row for each.
replies = sa.Table(
    "replies",
    metadata,
    sa.Column("key", _TEXT, primary_key=True),
    _call_id(primary_key=True, index=True),
    sa.Column("body", _TEXT, nullable=False),
)

# Other ids by which a call's records and recordings may come.
aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", _TEXT, primary_key=True),
    _call_id(primary_key=True, index=True),
)

# Where a call came from or went, outside the store.
copies = sa.Table(
    "copies",
    metadata,
    _call_id(primary_key=True),
    sa.Column("place", _TEXT, primary_key=True),
    sqlite_with_rowid=False,
)

# Keyed hashes of the calls that no pull is to fetch again: those it has whole, and those erased.
settled = sa.Table(
    "settled", metadata, sa.Column("key", _TEXT, primary_key=True), sqlite_with_rowid=False
)

# How far each account has been pulled.
pulls = sa.Table(
    "pulls",
    metadata,
    sa.Column("account", _TEXT, primary_key=True),
    sa.Column("body", _TEXT, nullable=False),
)

# The words of transcripts. It has no foreign key, so rows are taken out by name.
search = sa.table("search", sa.column("rowid", sa.BigInteger), sa.column("body"))
_SEARCH = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search USING fts5(body, columnsize=0, "
        "tokenize='unicode61 remove_diacritics 2')"
    ],
    "postgresql": [
        "CREATE TABLE search (rowid bigint PRIMARY KEY, body text NOT NULL)",
        "CREATE INDEX search_words ON search USING gin (string_to_array(body, ' '))",
    ],
}

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("started_ms", sa.BigInteger, nullable=False),
    sa.Column("plan_hash", _TEXT, nullable=False),
    sa.Column("summary", _TEXT, nullable=False),
    sa.Column("is_aa", sa.Boolean, nullable=False),
    # The latest in its log, for lists.
    sa.Column("verdict", _TEXT),
    sa.Column("last_hash", _TEXT, nullable=False),
)

# Each case as it was run. It goes with the call that it was frozen from, if that is stored here.
cases = sa.Table(
    "cases",
    metadata,
    sa.Column("digest", _TEXT, primary_key=True),
    _call_id(index=True, nullable=True),
    sa.Column("name", _TEXT, nullable=False),
    # A case that was frozen in another store knows its call by this alone.
    sa.Column("source_id", _TEXT),
    sa.Column("redacted", sa.Boolean, nullable=False),
    sa.Column("body", _TEXT, nullable=False),
)

# Append-only. Each entry's hash covers the one before it.
run_log = sa.Table(
    "run_log",
    metadata,
    sa.Column("run_id", _TEXT, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("kind", _TEXT, nullable=False),
    # The trial that it ends, so that none can end twice.
    sa.Column("ends", sa.Integer),
    sa.Column("case_digest", _TEXT, sa.ForeignKey("cases.digest", ondelete="CASCADE"), index=True),
    sa.Column("hash", _TEXT, nullable=False),
    sa.Column("body", _TEXT, nullable=False),
    sa.UniqueConstraint("run_id", "ends"),
)

# When each call last changed, so that a server reads only those again. An erased call's row stays.
changes = sa.Table(
    "changes",
    metadata,
    sa.Column("serial", _ROW_ID, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False, index=True),
)

rounds = sa.Table(
    "rounds",
    metadata,
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("started_ms", sa.BigInteger, nullable=False),
    sa.Column("body", _TEXT, nullable=False),
)

# A call to be labelled. A rater knows it by this id alone.
items = sa.Table(
    "items",
    metadata,
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("round_id", _TEXT, sa.ForeignKey("rounds.id"), nullable=False, index=True),
    _call_id(index=True),
    sa.Column("probability", sa.Double),
    sa.Column("held_back", sa.Boolean, nullable=False),
)

# Who may sign in. A token itself is not kept.
tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("sha256", _TEXT, primary_key=True),
    sa.Column("name", _TEXT, nullable=False),
    sa.Column("role", _TEXT, nullable=False),
    sa.Column("added_ms", sa.BigInteger, nullable=False),
)

# Append-only, and chained like a run's log. A subject is a held-out set or a registered plan.
ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("subject", _TEXT, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("kind", _TEXT, nullable=False, index=True),
    sa.Column("body", _TEXT, nullable=False),
    sa.Column("hash", _TEXT, nullable=False),
)

# Small things that the service remembers, each as JSON.
marks = sa.Table(
    "marks",
    metadata,
    sa.Column("name", _TEXT, primary_key=True),
    sa.Column("body", _TEXT, nullable=False),
)

# They name calls by our ids, and quote none.
alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("raised_ms", sa.BigInteger, nullable=False, index=True),
    sa.Column("body", _TEXT, nullable=False),
)

# Work that the service owes. A row goes when it is done. SQLite keeps this table and the next two
# in a file apart, so that no import or erasure makes a webhook wait.
tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("id", _ROW_ID, primary_key=True),
    sa.Column("kind", _TEXT, nullable=False),
    # A keyed hash of its call's id at its source, or else its subject.
    sa.Column("key", _TEXT, nullable=False, index=True),
    sa.Column("subject", _TEXT, nullable=False),
    sa.Column("added_ms", sa.BigInteger, nullable=False),
    # Null once it is given up. Those that are due are taken in this order.
    sa.Column("due_ms", sa.BigInteger),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("problem", _TEXT),
    # It failed with others for no known cause, and so is tried by itself.
    sa.Column("alone", sa.Boolean, nullable=False),
    sa.Column("job", _TEXT, index=True),
    sa.Index(None, "kind", "due_ms"),
    sqlite_autoincrement=True,
)

task_bodies = sa.Table(
    "task_bodies",
    metadata,
    sa.Column("task_id", _ROW_ID, sa.ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", _TEXT, primary_key=True),
    sa.Column("seen_ms", sa.BigInteger, nullable=False),
    sa.Column("takes", _TEXT, nullable=False),
    # A digest of its scorers.
    sa.Column("stamp", _TEXT, nullable=False),
)


def create(connection: sa.Connection, revision: str) -> None:
    """Alembic is left unloaded, since that takes longer than a small import does."""
    metadata.create_all(connection, checkfirst=False)
    for each in _SEARCH[connection.dialect.name]:
        connection.exec_driver_sql(each)
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num varchar(32) PRIMARY KEY)")
    connection.execute(sa.text("INSERT INTO alembic_version VALUES (:it)"), {"it": revision})
