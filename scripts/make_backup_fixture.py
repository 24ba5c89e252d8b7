"""Writes a small backup into tests/fixtures, with the answers that its models must always give.

Run it whenever a stored format or a method is added, and keep the earlier fixtures. The texts are
made up, and the models need no download.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from textkin import Project, Projects
from textkin.upkeep.archive import FORMAT_VERSION
from textkin_graphstore.layout import format_version
from textkin_schema.options.training import PRESETS

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
SUBJECTS = {
    "bread": ["loaf", "crust", "yeast", "rye", "dough", "oven"],
    "boats": ["keel", "mast", "oar", "hull", "sail", "anchor"],
    "météo": ["rain", "fog", "hail", "frost", "wind", "cloud"],
}
FILLERS = ["the", "a", "some", "more", "no"]
QUESTIONS = ["rye dough", "the keel and the mast", "fog on the hull", "Frost!", "zzqx", "?!"]
#: Each applies to the methods that have it, to keep their weights few and their downloads none.
SMALL = {"hidden": 8, "width": 8, "epochs": 15, "topics": 3}
ENTITIES = "name,description\nrye,a grain for a loaf\nkeel,a part of a hull\nmast,it bears a sail\n"


def records() -> list[dict[str, str]]:
    chance, made = random.Random(0), []
    for number in range(48):
        label = list(SUBJECTS)[number % len(SUBJECTS)]
        words = chance.sample(SUBJECTS[label], 3) + chance.sample(FILLERS, 2)
        chance.shuffle(words)
        given = label if number < 30 else ""
        made.append({"id": f"{number:03d}", "text": " ".join(words), "label": given, "shop": "x"})
    return made


def train_each_method(project: Project, entities: Path) -> None:
    entities.write_text(ENTITIES, "utf-8")
    small = SMALL | {"entities": entities, "link": "shop"}
    for method, recipe in PRESETS.items():
        groups = [group for group in recipe.model_dump().values() if isinstance(group, dict)]
        options = {name: v for name, v in small.items() if any(name in group for group in groups)}
        model = project.train(method=method, encoder="none", options=options)
        project.models.pin(model.number)
        project.classify()


def expectations(project: Project) -> dict[str, object]:
    texts = project.texts.list(limit=1000)
    questions = [*QUESTIONS, texts[0].text, texts[-1].text]
    models = [
        {
            "number": model.number,
            "method": model.method,
            "answers": [
                [answer.labels, {name: round(p, 6) for name, p in answer.scores.items()}]
                for answer in project.classify(questions, model=model.number)
            ],
        }
        for model in project.models.list()
    ]
    by_id = {text.id: [text.text, text.labels] for text in texts}
    return {"questions": questions, "models": models, "texts": by_id}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = f"backup-{FORMAT_VERSION}-store-{format_version()}"
    parser.add_argument("--name", default=default, help=f"of the files (default: {default})")
    parser.add_argument("--force", action="store_true", help="replace one that no release has had")
    arguments = parser.parse_args()
    backup, name = FIXTURES / f"{arguments.name}.textkin", f"fixture-{arguments.name}"
    if backup.exists() and not arguments.force:
        parser.error(f"{backup} exists. Choose another --name.")
    if name in [found.name for found in Projects().list()]:
        parser.error(f"The store has a project {name}. Delete it first.")

    project = Project(name)
    project.ingest(records())
    try:
        with tempfile.TemporaryDirectory() as folder:
            train_each_method(project, Path(folder, "entities.csv"))
        project.labels.add({"rocks": "stones and cliffs"})
        # A retired text and a renamed label belong to the format too.
        project.ingest([{"id": "040", "text": "an oar for the anchor"}])
        project.labels.rename("boats", "ships")
        project.backup(backup, force=True)
        expected = json.dumps(expectations(project), ensure_ascii=False)
        backup.with_suffix(".json").write_text(expected + "\n", "utf-8")
    finally:
        Projects().delete(name)
    print(f"Wrote {backup} ({backup.stat().st_size / 1000:.0f} kB).")


if __name__ == "__main__":
    main()
