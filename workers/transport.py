"""Kombu's Redis transport, made to survive entries in a queue that are not messages."""

import logging
from queue import Empty

from kombu.transport import redis

logger = logging.getLogger(__name__)


class Channel(redis.Channel):  # type: ignore[misc]
    def _brpop_read(self, **options: object) -> object:
        # Left alone, such an entry ends the worker, and with it the parts of other jobs.
        try:
            return super()._brpop_read(**options)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            logger.error("Dropped a malformed message (%s).", type(error).__name__)
            raise Empty from None


class Transport(redis.Transport):  # type: ignore[misc]
    Channel = Channel
