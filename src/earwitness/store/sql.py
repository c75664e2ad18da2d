"""The few statements that SQLite and PostgreSQL spell differently."""

import json
from collections.abc import Iterable
from itertools import chain
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_ROWS_A_STATEMENT = 100


def is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"


def insert_many(
    connection: sa.Connection, table: sa.TableClause, rows: list[Any], *, then: str = ""
) -> None:
    """Tuples in the order of the table's columns. SQLAlchemy's work on each row is passed over."""
    if not rows:
        return
    names = ", ".join(f'"{each.name}"' for each in table.c)
    head = f'INSERT INTO "{table.name}" ({names}) VALUES '
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"{head}({', '.join(['%s'] * len(table.c))}) {then}", rows)
        return
    # Row by row, a thread would queue for the interpreter after each, with the write lock held.
    marks = f"({', '.join('?' * len(table.c))})"
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        values = tuple(chain.from_iterable(some))
        connection.exec_driver_sql(f"{head}{', '.join([marks] * len(some))} {then}", values)


def insert_missing(connection: sa.Connection, table: sa.Table, rows: list[Any]) -> None:
    """Like `insert_many`, and passing over rows that are there already."""
    insert_many(connection, table, rows, then="ON CONFLICT DO NOTHING")


def unnumbered(table: sa.Table) -> sa.TableClause:
    """Without its `id`, which the database then gives."""
    return sa.table(table.name, *(sa.column(each.name) for each in table.c if each.name != "id"))


class _Among(FunctionElement[bool]):
    inherit_cache = True


def among(column: sa.ColumnElement[Any], values: Iterable[object]) -> sa.ColumnElement[bool]:
    """`IN`, for any number of values."""
    return _Among(column, sa.literal(json.dumps(list(values)))).as_comparison(1, 2)


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"({column} IN (SELECT value FROM json_each({values})))"
    kind = next(iter(element.clauses)).type.compile(compiler.dialect)
    listed = rf"json_array_elements_text(replace({values}, '\u0000', '\ufffd')::json)"
    return f"({column} = ANY(ARRAY(SELECT {listed})::{kind}[]))"
