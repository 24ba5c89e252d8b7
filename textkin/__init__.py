"""Label short texts from a few examples. These names are the whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textkin.doctor import diagnose
    from textkin.estimator import TextkinClassifier
    from textkin.exported_model import ExportedModel, FastModel
    from textkin.jobs import Jobs
    from textkin.project import Project
    from textkin.projects import Projects
    from textkin_schema.errors import InputError, TextkinError
    from textkin_schema.settings import Settings

__all__ = [
    "ExportedModel",
    "FastModel",
    "InputError",
    "Jobs",
    "Project",
    "Projects",
    "Settings",
    "TextkinClassifier",
    "TextkinError",
    "diagnose",
]

# This file runs before every sub-package, so it imports nothing until a name is asked for.
_HOMES = {
    "ExportedModel": "textkin.exported_model",
    "FastModel": "textkin.exported_model",
    "InputError": "textkin_schema.errors",
    "Jobs": "textkin.jobs",
    "Project": "textkin.project",
    "Projects": "textkin.projects",
    "Settings": "textkin_schema.settings",
    "TextkinClassifier": "textkin.estimator",
    "TextkinError": "textkin_schema.errors",
    "diagnose": "textkin.doctor",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'textkin' has no attribute {name!r}")
    from textkin.installation import naming_what_is_missing

    with naming_what_is_missing():
        return getattr(import_module(_HOMES[name]), name)
