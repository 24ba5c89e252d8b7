"""The Python interface to the store's projects. docs/projects.md shows it in use."""

from pathlib import Path

from textkin.client.arguments import StrPath
from textkin.contents.labels import new_cause
from textkin.upkeep import archive, deletion
from textkin.upkeep.backup import ConfirmReplace, check, restore
from textkin_graphstore import projects
from textkin_graphstore.corpus import texts
from textkin_graphstore.layout import open_store
from textkin_graphstore.model import trained
from textkin_schema.errors import InputError
from textkin_schema.records.upkeep import BackupInfo, ProjectSummary
from textkin_schema.scope import address_of, target_of
from textkin_schema.settings import Settings, load_settings


class Projects:
    """All projects in the store."""

    def __init__(self, *, settings: Settings | None = None) -> None:
        self._settings = settings or load_settings()

    def list(self) -> list[ProjectSummary]:
        """List the projects by name, with those whose deletion or restore has not ended."""
        return [self.get(name) for name in projects.project_states(open_store(self._settings))]

    def get(self, name: str) -> ProjectSummary:
        store = open_store(self._settings)
        name, states = projects.resolve(store, name), projects.project_states(store)
        if name not in states:
            raise InputError(f"There is no project {name!r}. `textkin projects` lists them.")
        count, labelled = texts.count_texts(store, name)
        return ProjectSummary(
            name=address_of(name),
            texts=count,
            labelled=labelled,
            models=len(
                trained.list_models(store, name)
                if target_of(name)
                else trained.all_numbers(store, name)
            ),
            unfinished=states[name],
            target=target_of(name) or None,
        )

    def delete(self, name: str) -> None:
        """Delete a project with all that it has. After an interruption, a repeat goes on.

        PROJECT:TARGET deletes only that label column, with its models.
        """
        store = open_store(self._settings)
        if not target_of(name := projects.resolve(store, name)):
            return deletion.delete_project(store, self.get(name).name)
        deletion.delete_column(store, name, new_cause("delete", "all labels"))

    def restore(
        self, backup: StrPath, *, replace: bool | ConfirmReplace = False, dry_run: bool = False
    ) -> BackupInfo:
        """Bring a project back under its own name. After an interruption, a repeat goes on.

        `replace` may be a function. If the project exists, it is told what the backup holds and
        returns whether to go on. `dry_run` only checks the file, and needs no store.
        """
        with archive.reading(Path(backup)) as opened:
            contents = check(opened)
            if not dry_run:
                restore(open_store(self._settings), opened, contents, replace)
            return opened.info
