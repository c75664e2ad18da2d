"""Who may sign in to the dashboard."""

from earwitness.core.errors import InputError
from earwitness.core.labelling import Role, person
from earwitness.store.tokens import Holder as Holder
from earwitness.workflows.project import Project


def add_token(name: str, role: Role, project: Project) -> str:
    return project.store.tokens.add(person(name), role)


def revoke_token(name: str, project: Project) -> None:
    if not (project.has_store and project.store.tokens.revoke(person(name))):
        raise InputError(f"{name} has no token; `earwitness admin tokens` lists those who do")


def holders(project: Project) -> list[Holder]:
    return project.store.tokens.holders() if project.has_store else []
