"""Finds deleted texts in the records of jobs, whole or cut short."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from textkin_graphstore.upkeep.erasure import JobWords
from textkin_schema.keys import normalise

#: A text's opening of this many characters is taken for a quotation, wherever it stands.
_OPENING = 20
_ERROR = "The job failed. Its message quoted a text that has been deleted since."


class Quotations:
    """Quotations are the places where some texts, or their rows, are repeated."""

    def __init__(self, ids: Collection[str], bodies: Iterable[str]) -> None:
        self._ids = set(ids)
        self._bodies: set[str] = set()
        self._openings: set[str] = set()
        for body in bodies:
            self._bodies.add(plain := normalise(body))
            # A short text may be an everyday word, so it counts only between quotation marks.
            spellings = (repr(body), json.dumps(body), json.dumps(body, ensure_ascii=False))
            if len(plain) < _OPENING:
                self._openings |= set(map(normalise, spellings))
            else:
                unquoted = (plain, *(normalise(one[1:]) for one in spellings))
                self._openings |= {one[:_OPENING] for one in unquoted}

    def has_copy(self, document: str | bytes) -> bool:
        """Tell whether a JSON document holds one of the texts whole."""
        return any(normalise(text) in self._bodies for text in _strings(json.loads(document)))

    def taken_out_of(self, words: JobWords) -> JobWords:
        """Drop the conflicts, refusals and messages that quote a text. Their counts stay."""
        return JobWords(
            sent=words.sent and self._without_rows(words.sent),
            result=words.result and self._without_rows(words.result),
            error=_ERROR if words.error and self._are_in(words.error) else words.error,
            notices=[one for one in words.notices if not self._are_in(json.loads(one)[1])],
        )

    def _without_rows(self, document: str) -> str:
        whole = json.loads(document)
        report = whole.get("ingest") or whole
        kept = {
            name: [row for row in report[name] if not self._is_about(row)]
            for name in ("conflicts", "refusals", "overruled")
            if name in report
        }
        if all(report[name] == rows for name, rows in kept.items()):
            return document
        report.update(kept)
        return json.dumps(whole)

    def _is_about(self, row: dict[str, Any]) -> bool:
        # A row whose cells have slipped can have its text for an id.
        cells = [normalise(row.get(name) or "") for name in ("text", "id")]
        return (
            row.get("id") in self._ids
            or any(self._is_start_of_one(cell) for cell in cells)
            or self._are_in(row.get("reason", ""))
        )

    def _is_start_of_one(self, cell: str) -> bool:
        if len(cell) < _OPENING:
            return cell in self._bodies
        return any(body.startswith(cell) for body in self._bodies)

    def _are_in(self, message: str) -> bool:
        plain = normalise(message)
        return any(opening in plain for opening in self._openings)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
