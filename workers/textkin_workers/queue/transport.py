"""Kombu's Redis transport, made to survive entries in a queue that are not messages."""

import logging
from collections.abc import Callable
from queue import Empty
from typing import Any

from kombu import Message
from kombu.transport import redis

logger = logging.getLogger("textkin.workers")

_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


class Channel(redis.Channel):  # type: ignore[misc]
    def basic_consume(
        self,
        queue: str,
        no_ack: bool,
        callback: Callable[[Message], object],
        *rest: Any,
        **named: Any,
    ) -> object:
        def guarded(message: Message) -> object:
            try:
                return callback(message)
            except _MALFORMED:
                # Unacknowledged, it would hold a slot's only place for a message.
                message.ack()
                raise

        return super().basic_consume(queue, no_ack, guarded, *rest, **named)

    def _brpop_read(self, **options: object) -> object:
        # Left alone, such an entry ends the worker, and with it the parts of other jobs.
        try:
            return super()._brpop_read(**options)
        except _MALFORMED as error:
            logger.error("Dropped a malformed message (%s).", type(error).__name__)
            raise Empty from None


class Transport(redis.Transport):  # type: ignore[misc]
    Channel = Channel
