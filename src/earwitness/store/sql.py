"""The few statements that SQLite and PostgreSQL spell differently."""

import json
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


def is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"


def insert_many(
    connection: sa.Connection, table: sa.TableClause, rows: list[Any], *, then: str = ""
) -> None:
    """Tuples in the order of the table's columns. SQLAlchemy's work on each row is passed over."""
    if rows:
        names = ", ".join(f'"{each.name}"' for each in table.c)
        marks = ", ".join(["?" if is_sqlite(connection) else "%s"] * len(table.c))
        statement = f'INSERT INTO "{table.name}" ({names}) VALUES ({marks}) {then}'
        connection.exec_driver_sql(statement, rows)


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
