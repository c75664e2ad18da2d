"""Calls, their facts, and scores."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "calls",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Text(), nullable=False),
        sa.Column("named_by_file", sa.Boolean(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=True),
        sa.Column("agent_version", sa.Text(), nullable=True),
        sa.Column("caller_key", sa.Text(), nullable=True),
        sa.Column("caller_mood", sa.Text(), nullable=True),
        sa.Column("caller_digest", sa.Text(), nullable=True),
        sa.Column("language", sa.Text(), nullable=True),
        sa.Column("started_ms", sa.BigInteger(), nullable=True),
        sa.Column("ended_by", sa.Text(), nullable=True),
        sa.Column("direction", sa.Text(), nullable=True),
        sa.Column("scored_with", sa.Text(), nullable=True),
        sa.Column("due_ms", sa.BigInteger(), nullable=True),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("ended_reason", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_calls")),
        sa.UniqueConstraint("serial", name=op.f("uq_calls_serial")),
        sa.UniqueConstraint("source_id", "source", name=op.f("uq_calls_source_id_source")),
    )
    op.create_index(op.f("ix_calls_caller_key"), "calls", ["caller_key"], unique=False)
    op.create_index(op.f("ix_calls_started_ms"), "calls", ["started_ms"], unique=False)
    op.create_table(
        "blobs",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_blobs_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sha256", "call_id", name=op.f("pk_blobs")),
    )
    op.create_index(op.f("ix_blobs_call_id"), "blobs", ["call_id"], unique=False)
    op.create_table(
        "facts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("added_ms", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_facts_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_facts")),
    )
    op.create_index(op.f("ix_facts_call_id"), "facts", ["call_id"], unique=False)
    op.create_table(
        "scores",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("scorer", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("rater", sa.Text(), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("number", sa.Double(), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("scored_ms", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_scores_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scores")),
        sa.UniqueConstraint(
            "call_id",
            "subject",
            "scorer",
            "version",
            "rater",
            "evidence",
            name=op.f("uq_scores_call_id_subject_scorer_version_rater_evidence"),
        ),
    )
    op.create_index(op.f("ix_scores_scorer_current"), "scores", ["scorer", "current"], unique=False)
    op.create_table(
        "terms",
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_terms_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("call_id", "kind", "name", name=op.f("pk_terms")),
    )
    op.create_table(
        "observations",
        sa.Column("score_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("start_ms", sa.Integer(), nullable=False),
        sa.Column("end_ms", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["score_id"], ["scores.id"], name=op.f("fk_observations_score_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("score_id", "position", name=op.f("pk_observations")),
    )
    op.create_table(
        "score_calls",
        sa.Column("score_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_score_calls_call_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["score_id"], ["scores.id"], name=op.f("fk_score_calls_score_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("score_id", "position", name=op.f("pk_score_calls")),
    )
    op.create_index(op.f("ix_score_calls_call_id"), "score_calls", ["call_id"], unique=False)
    op.create_table(
        "score_details",
        sa.Column("score_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["score_id"], ["scores.id"], name=op.f("fk_score_details_score_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("score_id", name=op.f("pk_score_details")),
    )
    op.create_table(
        "replies",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_replies_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", "call_id", name=op.f("pk_replies")),
    )
    op.create_index(op.f("ix_replies_call_id"), "replies", ["call_id"], unique=False)
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_aliases_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("name", "call_id", name=op.f("pk_aliases")),
    )
    op.create_index(op.f("ix_aliases_call_id"), "aliases", ["call_id"], unique=False)
    op.create_table(
        "copies",
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_copies_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("call_id", "place", name=op.f("pk_copies")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "settled",
        sa.Column("key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_settled")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "pulls",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("account", name=op.f("pk_pulls")),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE search USING fts5(body, columnsize=0, "
            "tokenize='unicode61 remove_diacritics 2')"
        )
    else:
        op.execute("CREATE TABLE search (rowid bigint PRIMARY KEY, body text NOT NULL)")
        op.execute("CREATE INDEX search_words ON search USING gin (string_to_array(body, ' '))")
