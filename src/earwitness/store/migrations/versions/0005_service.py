"""The service's tasks, workers and alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TEXTS = """
SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = current_schema() AND data_type = 'text' AND table_name = ANY(:ours)
"""
_OURS = (
    "calls facts terms blobs scores score_calls replies aliases copies settled pulls runs cases "
    "run_log rounds items tokens ledger marks alerts tasks workers"
)


def upgrade() -> None:
    op.add_column("calls", sa.Column("added_ms", sa.BigInteger()))
    op.execute(
        "UPDATE calls SET added_ms = (SELECT min(added_ms) FROM facts WHERE call_id = calls.id)"
    )
    for name in "added_ms", "due_ms":
        op.create_index(op.f(f"ix_calls_{name}"), "calls", [name])
    op.drop_index(op.f("ix_calls_caller_key"), "calls")
    op.create_index(op.f("ix_calls_caller_key_started_ms"), "calls", ["caller_key", "started_ms"])
    op.add_column(
        "scores", sa.Column("passed_over", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "marks",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_marks")),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("raised_ms", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
    )
    op.create_index(op.f("ix_alerts_raised_ms"), "alerts", ["raised_ms"])
    op.create_table(
        "tasks",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("added_ms", sa.BigInteger(), nullable=False),
        sa.Column("due_ms", sa.BigInteger()),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("alone", sa.Boolean(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tasks")),
        sqlite_autoincrement=True,
    )
    for columns in ["key"], ["job"], ["kind", "due_ms"]:
        op.create_index(op.f(f"ix_tasks_{'_'.join(columns)}"), "tasks", columns)
    op.create_table(
        "task_bodies",
        sa.Column("task_id", _ROW_ID, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task_id"], ["tasks.id"], name=op.f("fk_task_bodies_task_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("task_id", name=op.f("pk_task_bodies")),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("seen_ms", sa.BigInteger(), nullable=False),
        sa.Column("takes", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
    if (connection := op.get_bind()).dialect.name == "postgresql":
        # Text is ordered byte by byte, as in SQLite, whatever the database's locale is.
        for table, column in connection.execute(sa.text(_TEXTS), {"ours": _OURS.split()}).all():
            op.execute(f'ALTER TABLE "{table}" ALTER "{column}" TYPE text COLLATE "C"')
