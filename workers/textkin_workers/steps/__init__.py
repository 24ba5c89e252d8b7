"""The steps of a job. `textkin_schema.jobs.STEP_TRAITS` says how each one is scheduled."""

from collections.abc import Callable

from textkin_graphstore.connection import Store
from textkin_schema.jobs import Job, Outcome, Step

StepFunction = Callable[[Store, Job, bytes], Outcome]


def step_function(step: Step) -> StepFunction:  # noqa: C901
    """Import a step only when it runs, so that a process that only ingests never loads torch."""
    function: StepFunction
    match step:
        case "write":
            from textkin_workers.steps.ingest import write as function
        case "remove":
            from textkin_workers.steps.ingest import remove as function
        case "plan":
            from textkin_workers.steps.plan import plan as function
        case "encode":
            from textkin_workers.steps.encode import encode as function
        case "outline":
            from textkin_workers.steps.build import outline as function
        case "link":
            from textkin_workers.steps.build import link as function
        case "fit":
            from textkin_workers.steps.train import fit as function
        case "validate":
            from textkin_workers.steps.train import validate as function
        case "suggest":
            from textkin_workers.steps.suggest import suggest as function
        case "audit":
            from textkin_workers.steps.audit import audit as function
        case "discover":
            from textkin_workers.steps.discover import discover as function
        case "graph":
            from textkin_workers.steps.survey import build_graph as function
        case "drift":
            from textkin_workers.steps.drift import drift as function
        case "map":
            from textkin_workers.steps.mapping import draw_map as function
        case "volumes":
            from textkin_workers.steps.volumes import count_volumes as function
        case "list":
            from textkin_workers.steps.classify import list_stored as function
        case "classify":
            from textkin_workers.steps.classify import classify as function
        case "finish":
            from textkin_workers.steps.finish import finish as function
    return function
