"""Sets up the Celery application, and sends messages to it.

Each waiting part has a message, and a slot that gets one takes whichever part of that queue is due.
The job's record in Neo4j is the truth, so a message that is lost is sent again by a sweep, and one
that comes twice finds nothing left to take.
"""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

from celery import Celery
from kombu import Connection
from kombu.exceptions import KombuError
from redis import RedisError

from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import STEP_TRAITS, PartName, Queue
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.workers")

TASK = "textkin.run_part"
_CONNECT_SECONDS = 5
_REPLY_SECONDS = 1.5


class _App(Celery):  # type: ignore[misc]
    """Celery lets CELERY_BROKER_URL, which a host program may set, overrule the configuration."""

    def connection_for_write(self, url: str | None = None, **options: object) -> Connection:
        return super().connection_for_write(self.conf.textkin_broker_url, **options)

    connection_for_read = connection_for_write


def celery_app(settings: Settings) -> Celery:
    if settings.broker_url is None:
        raise InputError("Workers need a broker. Set TEXTKIN_BROKER_URL to redis://HOST:PORT/0.")
    return _app(settings.broker_url.get_secret_value(), settings.lease_seconds, os.getpid())


@cache
def _app(url: str, lease_seconds: float, process: int) -> Celery:
    app = _App("textkin", set_as_current=False, include=["textkin_workers.queue.tasks"])
    app.conf.update(
        broker_url=url,
        textkin_broker_url=url,
        broker_transport="textkin_workers.queue.transport:Transport",
        broker_transport_options={
            "global_keyprefix": "textkin:",
            # A part that outlasts this is delivered again, which its lease makes harmless.
            "visibility_timeout": 10 * lease_seconds,
            "socket_connect_timeout": _CONNECT_SECONDS,
            "socket_timeout": 4 * _CONNECT_SECONDS,
        },
        broker_use_ssl={"ssl_cert_reqs": "required"} if url.startswith("rediss:") else None,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        accept_content=["json"],
        task_ignore_result=True,
        # Together these keep a busy slot from holding a part that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # A forked slot would inherit the sweeper's locks, and PyTorch can hang in one.
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=120,
        worker_redirect_stdouts=False,
    )
    return app


@contextmanager
def connection(settings: Settings) -> Iterator[Connection]:
    """Connect to the broker. Its faults within the block become errors that show no password."""
    try:
        with celery_app(settings).connection_for_write() as link:
            link.ensure_connection(max_retries=0)
            yield link
    except (KombuError, RedisError, OSError) as error:
        raise TextkinError(
            f"The broker at {address(settings)} cannot be used: {str(error).rstrip('.')}. Check "
            "that Redis is running and that TEXTKIN_BROKER_URL has the right address and password."
        ) from None


def address(settings: Settings) -> str:
    url = urlsplit(settings.broker_url.get_secret_value() if settings.broker_url else "")
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def check(settings: Settings) -> None:
    with connection(settings):
        pass


def send(settings: Settings, parts: Iterable[PartName]) -> None:
    """Tell the workers of waiting parts. If the broker is away, a later sweep will."""
    if not (parts := list(parts)):
        return
    try:
        with connection(settings) as link:
            for part in parts:
                named, queue = (part.job, part.step, part.number), STEP_TRAITS[part.step].queue
                celery_app(settings).send_task(
                    TASK, named, queue=queue, connection=link, retry=False, ignore_result=True
                )
    except TextkinError as error:
        logger.warning("%s The job goes on when the broker is back.", error)


def is_empty(settings: Settings, queue: Queue) -> bool:
    with connection(settings) as link:
        # A passive declaration would look for the queue without our key prefix, and never find it.
        return not link.default_channel.queue_declare(queue).message_count


def listening(settings: Settings, host: str | None = None) -> set[str]:
    """Return the queues that at least one worker, on this host or on any, takes parts from."""
    with connection(settings) as link:
        control = celery_app(settings).control
        replies = control.inspect(timeout=_REPLY_SECONDS, connection=link).active_queues() or {}
    asked = (queues for name, queues in replies.items() if host in (None, name.partition("@")[2]))
    return {queue["name"] for queues in asked for queue in queues}
