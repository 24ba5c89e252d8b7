"""Links texts to Wikipedia's pages through TAGME. This sends the texts to that service."""

import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from pydantic import TypeAdapter

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer, mention_key
from textkin_models.entities.tagme_service import Annotation, TagmeService
from textkin_models.resources import AnnotationCache
from textkin_models.text.tokens import has_content
from textkin_schema.keys import body_digest, normalise
from textkin_schema.progress import report_progress
from textkin_schema.settings import Settings

#: TAGME's confidence in a link must be above this, as in the code of the HGAT paper.
MIN_RHO = 0.3
PARALLEL_REQUESTS = 4
SECONDS_BETWEEN_SAVES = 2.0

_ANNOTATIONS = TypeAdapter(list[Annotation])


class Tagme:
    """A linker that sends each text once. Answers that come before a failure stay cached."""

    def __init__(self, settings: Settings, cache: AnnotationCache) -> None:
        self._service = TagmeService(settings)
        self._cache = cache

    def link(self, bodies: Sequence[str]) -> list[list[Entity]]:
        """List each text's distinct entities, in order of mention."""
        made: dict[Entity, Entity] = {}
        linked = []
        for annotations in self._annotate(bodies):
            entities = {annotation.id: _entity(annotation) for annotation in annotations}
            # Equal entities share one object, so that a popular abstract is held once.
            linked.append([made.setdefault(entity, entity) for entity in entities.values()])
        return linked

    def joined_token_lists(self, bodies: Sequence[str]) -> list[list[str]]:
        """Tokenize each text, and replace each mention by its entity's id."""
        token_lists = []
        for body, annotations in zip(bodies, self._annotate(bodies), strict=True):
            # Mentions are found by their words, since TAGME's offsets may not be Python's.
            spots = {mention_key(each.spot): _entity(each).id for each in annotations}
            token_lists.append(Gazetteer(map(_entity, annotations), spots).joined_tokens(body))
        return token_lists

    def _annotate(self, bodies: Sequence[str]) -> list[list[Annotation]]:
        digests = [body_digest(body) for body in bodies]
        wanted = {d: body for d, body in zip(digests, bodies, strict=True) if has_content(body)}
        answers = dict(self._cache.get(list(wanted))) if wanted else {}
        if missing := {digest: body for digest, body in wanted.items() if digest not in answers}:
            answers |= self._fetch(missing)
        return [_ANNOTATIONS.validate_json(answers.get(digest, "[]")) for digest in digests]

    def _fetch(self, bodies: Mapping[int, str]) -> dict[int, str]:
        fetched: dict[int, str] = {}
        unsaved: dict[int, str] = {}
        pending: dict[Future[list[Annotation]], int] = {}
        waiting = iter(bodies.items())
        abandoned = threading.Event()
        saved_at = time.monotonic()
        client = self._service.client(abandoned)
        with client, ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            try:
                while len(fetched) < len(bodies):
                    for digest, body in islice(waiting, PARALLEL_REQUESTS - len(pending)):
                        pending[pool.submit(self._service.tag, client, normalise(body))] = digest
                    for request in wait(pending, timeout=1, return_when=FIRST_COMPLETED).done:
                        digest = pending.pop(request)
                        fetched[digest] = unsaved[digest] = _as_json(request.result())
                    if unsaved and time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                        self._cache.put(unsaved)
                        unsaved, saved_at = {}, time.monotonic()
                    report_progress("Linking with TAGME", len(fetched), len(bodies))
            finally:
                abandoned.set()
                for request, digest in pending.items():
                    if request.exception() is None:
                        unsaved[digest] = _as_json(request.result())
                if unsaved:
                    self._cache.put(unsaved)
        return fetched


def _as_json(annotations: list[Annotation]) -> str:
    # A link with no title leads to no page.
    kept = [each for each in annotations if each.rho > MIN_RHO and each.title]
    return _ANNOTATIONS.dump_json(sorted(kept, key=lambda each: each.start)).decode()


def _entity(annotation: Annotation) -> Entity:
    name, abstract = annotation.title or "", annotation.abstract or ""
    return Entity(f"tagme:{annotation.id}", name, (), abstract, "tagme")
