"""Alembic's entry point. `Database` passes in a connection that holds the write lock."""

from alembic import context

from earwitness.store.schema import metadata

context.configure(
    context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True
)
context.run_migrations()
