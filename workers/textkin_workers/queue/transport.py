"""Makes Kombu's Redis transport drop a queue's entries that are not Celery's messages.

Kombu and Celery have no setting for this, so two public methods of the transport are wrapped.
"""

import logging
from collections.abc import Callable
from typing import Any

from kombu import Message
from kombu.transport import redis

logger = logging.getLogger("textkin.workers")

_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


class _Channel(redis.Channel):  # type: ignore[misc]
    def basic_consume(
        self, queue: str, no_ack: bool, callback: Callable[[Message], None], *rest: Any, **more: Any
    ) -> object:
        def receive(message: Message) -> None:
            try:
                callback(message)
            except _MALFORMED:
                # An unacknowledged message would fill a slot, and later return to its queue.
                message.ack()
                raise

        return super().basic_consume(queue, no_ack, receive, *rest, **more)


class Transport(redis.Transport):  # type: ignore[misc]
    """This transport logs a malformed entry, where Kombu's own would end the worker."""

    Channel = _Channel

    def on_readable(self, fileno: int) -> None:
        try:
            super().on_readable(fileno)
        except _MALFORMED as error:
            logger.error("Dropped a malformed message (%s).", type(error).__name__)
