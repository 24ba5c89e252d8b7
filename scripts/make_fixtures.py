"""Records in tests/fixtures what the installed textkin does, for tests/release to compare with.

`surface` and `golden` replace their files, so run them only for a change that is meant, and read
the diff. `backup`, `export` and `store` write files that later releases must open. Add one whenever
a stored format or a method is added, and keep the earlier ones. The work is done in a temporary
store, so yours is not touched.
"""

import argparse
import json
import logging
import os
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import neo4j

# The checkout comes last, so that an installed release can be recorded from a later checkout.
sys.path.append(str(Path(__file__).resolve().parent.parent))

from tests.release import outlines, python_surface, runs
from tests.release.runs import FIXTURES, QUESTIONS
from textkin import FastModel, Jobs, Project, Settings, TextkinError

DOWNLOAD_VARIABLES = {"TEXTKIN_CACHE", "TEXTKIN_MAVEN_MIRROR", "TEXTKIN_NEO4J_JARS"}


def write_surface(scratch: Path) -> None:
    write(FIXTURES / "python.json", spelt(python_surface.describe(), width=0) + "\n")
    write(FIXTURES / "commands.txt", outlines.commands())
    write(FIXTURES / "http-api.txt", outlines.http_api())


def write_golden(scratch: Path) -> None:
    write_json(
        "golden-methods", {method: runs.method_run(method, scratch) for method in runs.SMALL}
    )
    write_json("golden-tickets", runs.tickets_runs(scratch))


def write_backup(scratch: Path, name: str) -> None:
    project = with_every_method(f"fixture-{name}", scratch)
    project.backup(FIXTURES / f"{name}.textkin", force=True)
    texts = project.texts.list(limit=1000)
    questions = [*QUESTIONS, texts[0].text, texts[-1].text]
    models = [
        {
            "number": model.number,
            "method": model.method,
            "answers": runs.answers(project.classify(questions, model=model.number)),
        }
        for model in project.models.list()
    ]
    by_id = {text.id: [text.text, text.labels] for text in texts}
    write_json(name, {"questions": questions, "models": models, "texts": by_id})


def write_export(scratch: Path, name: str) -> None:
    project = Project("exported")
    project.ingest(runs.records())
    runs.train(project, "fast", scratch)
    project.models.export(FIXTURES / name, force=True)
    model = FastModel(FIXTURES / name)
    # The last question has no content, and JSON cannot hold the NaN that it scores.
    scores = model.scores(QUESTIONS[:-1]).tolist()
    write_json(
        name, {"labels": model.labels, "answers": model.predict(QUESTIONS), "scores": scores}
    )


def write_store(scratch: Path, name: str) -> None:
    home, archive = Settings().home, FIXTURES / f"{name}.tar.xz"
    (home / "neo4j").mkdir(parents=True)
    (home / "neo4j" / "password").write_text("not-a-secret", "utf-8")
    # A job records the machine that runs it, and Neo4j's log keeps that.
    with mock.patch("socket.gethostname", return_value="fixture"):
        with_every_method("models", scratch)
        leave_unfinished_jobs(scratch)
    keep_jobs_from_expiring()
    runs.command("db", "stop")
    with tarfile.open(archive, "w:xz") as packed:
        for part in ("neo4j/data", "neo4j/password"):
            packed.add(home / part, part, filter=without_owner)

    with runs.unpacked_store(archive, scratch / "unpacked") as settings:
        expected = {
            "contents": runs.contents(settings),
            "answers": runs.model_answers(settings),
            "classification": runs.retried_classification(settings, scratch),
            "training": runs.retried_training(settings),
        }
    write_json(name, expected, width=4000)


def with_every_method(name: str, scratch: Path) -> Project:
    project = Project(name)
    project.ingest(runs.records())
    for method in runs.SMALL:
        project.models.pin(runs.train(project, method, scratch).number)
        project.classify()
    project.labels.add({"rocks": "stones and cliffs"})
    # A retired text and a renamed label belong to the format too.
    project.ingest([{"id": "040", "text": "an oar for the anchor"}], as_source=1)
    project.labels.rename("boats", "ships")
    return project


def leave_unfinished_jobs(scratch: Path) -> None:
    project, jobs = Project("jobs"), Jobs()
    project.ingest(runs.records())
    runs.train(project, "hgat", scratch)

    def cancel_after_one_part() -> None:
        job = jobs.list(limit=1)[0]
        if job.state == "running" and job.parts_done == 1:
            jobs.cancel(job.id)

    def interrupt_the_fit() -> None:
        if jobs.list(limit=1)[0].step == "fit":
            raise KeyboardInterrupt

    with on_progress(cancel_after_one_part), suppress(TextkinError):
        project.classify_to(scratch / "cancelled.csv", runs.records(1010, labelled=0))
    with on_progress(interrupt_the_fit), suppress(KeyboardInterrupt):
        runs.train(project, "hgat", scratch, seed=1)
    left = [(job.state, job.step) for job in jobs.list(limit=2)]
    assert left == [("failed", "fit"), ("cancelled", "classify")], left


@contextmanager
def on_progress(action: Callable[[], None]) -> Iterator[None]:
    logger, handler = logging.getLogger("textkin.progress"), logging.Handler()
    handler.emit = lambda record: action()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def keep_jobs_from_expiring() -> None:
    """Date the jobs' ends far ahead, since textkin forgets a job seven days after its end."""
    server = json.loads(runs.command("db", "status", "--credentials", "--json"))
    login = server["user"], server["password"]
    with neo4j.GraphDatabase.driver(server["uri"], auth=login) as driver:
        driver.execute_query("MATCH (j:Job) SET j.ended = datetime('2999-01-01T00:00Z')")


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def write_json(name: str, value: object, width: int = 100) -> None:
    rounded = json.loads(
        json.dumps(value), parse_float=lambda digits: float(f"{float(digits):.6g}")
    )
    write(FIXTURES / f"{name}.json", spelt(rounded, width) + "\n")


def spelt(value: object, width: int, indent: str = "") -> str:
    """Return JSON in which a list or an object stays on one line if it is no wider than `width`."""
    line, deeper = json.dumps(value, ensure_ascii=False), indent + " "
    if len(line) <= width or not value or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        items, ends = [spelt(item, width, deeper) for item in value], "[]"
    else:
        items = [f"{spelt(key, 0)}: {spelt(item, width, deeper)}" for key, item in value.items()]
        ends = "{}"
    return f"{ends[0]}\n{deeper}" + f",\n{deeper}".join(items) + f"\n{indent}{ends[1]}"


def write(path: Path, text: str) -> None:
    path.write_text(text, "utf-8", newline="\n")
    print(f"Wrote {path}.")


@contextmanager
def temporary_home() -> Iterator[Path]:
    """Set textkin's variables for a new store on the CPU, and yield a scratch folder."""
    for name in [name for name in os.environ if name.upper().startswith("TEXTKIN_")]:
        if name not in DOWNLOAD_VARIABLES:
            del os.environ[name]
    scratch = Path(tempfile.mkdtemp())
    os.environ.update(TEXTKIN_HOME=str(scratch / "home"), TEXTKIN_DEVICE="cpu")
    # The tests have this one candidate too.
    os.environ["TEXTKIN_ENCODERS"] = "all-MiniLM-L6-v2"
    try:
        yield scratch
    finally:
        runs.command("db", "stop")
        shutil.rmtree(scratch)


def main() -> None:
    snapshots = {"surface": write_surface, "golden": write_golden}
    formats = {"backup": write_backup, "export": write_export, "store": write_store}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=[*snapshots, *formats])
    parser.add_argument("--name", help="of a backup, export or store, such as store-2")
    parser.add_argument("--force", action="store_true", help="replace one that no release has had")
    arguments = parser.parse_args()
    kind, name = arguments.kind, arguments.name
    if kind in formats:
        if not (name and name.startswith(f"{kind}-")):
            parser.error(f"Give a --name that begins with {kind}-, by which the tests find it.")
        if (FIXTURES / f"{name}.json").exists() and not arguments.force:
            parser.error(f"{name} exists. Choose another --name.")
    with temporary_home() as scratch:
        if kind in formats:
            formats[kind](scratch, name)
        else:
            snapshots[kind](scratch)


if __name__ == "__main__":
    main()
