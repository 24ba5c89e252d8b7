"""Finds the words that an encoder was trained to see before each text."""

import json
import re
from pathlib import Path
from typing import Any

# These families give their prefixes only in their model cards. The first match counts.
_FAMILIES = {
    r"\be5\b.*\binstruct\b": "Instruct: Classify the text\nQuery: ",
    r"\be5\b.*\b(small|base|large)\b": "query: ",
    r"\bnomic-embed-text\b": "classification: ",
    r"\bmodernbert-embed\b": "search_query: ",
}


def prefix_for(name: str, folder: Path) -> str:
    """Return the prefix that the encoder needs and would not add by itself, or an empty one."""
    saved = _read(folder / "config_sentence_transformers.json")
    prompts = saved.get("prompts")
    prompts = prompts if isinstance(prompts, dict) else {}
    if prompts.get(str(saved.get("default_prompt_name"))):
        return ""
    by_task = {task.lower(): text for task, text in prompts.items() if isinstance(text, str)}
    if own := by_task.get("classification") or _query_prefix(by_task):
        return own
    # A folder may have any name, but its config often records what it was made from.
    origin = str(_read(folder / "config.json").get("_name_or_path", ""))
    snapshot_of = folder.parents[1].name if folder.parent.name == "snapshots" else ""
    for known_as in (Path(name).name, Path(origin).name, snapshot_of):
        for family, prefix in _FAMILIES.items():
            if re.search(family, known_as.lower().replace("_", "-")):
                return prefix
    return ""


def _query_prefix(by_task: dict[str, str]) -> str:
    """An instruction to search does not suit an encoder that has read its documents bare."""
    query = by_task.get("query", "")
    marks_all = by_task.get("document") or by_task.get("passage") or len(query.split()) == 1
    return query if marks_all else ""


def _read(path: Path) -> dict[str, Any]:
    """Read a config if it is there. Loading the encoder reports one that is damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
