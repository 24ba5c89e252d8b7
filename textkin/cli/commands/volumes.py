"""The command volumes."""

import textkin
from textkin.cli import flags
from textkin.cli.summaries.volumes import of_volumes
from textkin.cli.terminal import present
from textkin.client.arguments import VolumeArgs


@flags.grouped
def volumes(
    *,
    model: flags.Model = None,
    counting: VolumeArgs,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Count the texts of each label, the share that the model routes, and their course in time."""
    found = textkin.Project(project).volumes(model=model, **counting)
    present(found, of_volumes(found), json)
