"""Says which of a project's label columns a call is about.

A project has one main label column, and may have further ones, its targets. People address a target
as PROJECT:TARGET. It has labels and models of its own, and shares everything else. So a scope is
equal to the project's name, and only the code that reads labels or models asks for its target.
"""

#: This is the target of a plain name.
MAIN = ""


class Scope(str):
    """A scope is a project's name that also names one of its targets."""

    target: str

    def __repr__(self) -> str:
        return repr(address_of(self))


def scope(project: str, target: str) -> str:
    """Return the project's name, for the labels and models of this target."""
    if target == MAIN:
        return str(project)
    scoped = Scope(project)
    scoped.target = target
    return scoped


def target_of(project: str) -> str:
    return project.target if isinstance(project, Scope) else MAIN


def address_of(project: str) -> str:
    return f"{project}:{project.target}" if isinstance(project, Scope) else project
