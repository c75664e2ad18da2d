"""Labelling rounds, sign-in, and what the dashboard reads."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_MARK = """
UPDATE scores SET (failed, split) = (
  SELECT json_type(body, '$.value') IS 'false' OR json_extract(body, '$.findings') IS NOT NULL,
         coalesce(json_extract(body, '$.flags') LIKE '%the panel is split%', 0)
  FROM score_details WHERE score_id = scores.id
) WHERE status = 'ok'
"""


def upgrade() -> None:
    for name in "failed", "split":
        op.add_column(
            "scores", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(_MARK)
    rated = sa.text("rater != ''")
    op.create_index(
        op.f("ix_scores_rater"), "scores", ["rater"], sqlite_where=rated, postgresql_where=rated
    )
    op.create_table(
        "changes",
        sa.Column(
            "serial",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            nullable=False,
            autoincrement=False,
        ),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("serial", name=op.f("pk_changes")),
    )
    op.create_index(op.f("ix_changes_revision"), "changes", ["revision"])
    op.create_table(
        "rounds",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("started_ms", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rounds")),
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("round_id", sa.Text(), nullable=False),
        sa.Column("call_id", sa.Text(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.Column("held_back", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name=op.f("fk_items_round_id")),
        sa.ForeignKeyConstraint(
            ["call_id"], ["calls.id"], name=op.f("fk_items_call_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_items")),
    )
    op.create_index(op.f("ix_items_round_id"), "items", ["round_id"])
    op.create_index(op.f("ix_items_call_id"), "items", ["call_id"])
    op.create_table(
        "tokens",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("added_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_tokens")),
    )
