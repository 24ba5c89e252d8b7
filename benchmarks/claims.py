"""Ends a benchmark whose results are claims that hold or fail."""

import sys
from collections.abc import Iterable

from textkin import Settings
from textkin_graphstore.server import launcher


def report_and_exit(settings: Settings, claims: Iterable[tuple[str, bool]]) -> None:
    """Print each claim as it is checked, and stop the store that the checks have started."""
    failed = False
    try:
        for claim, holds in claims:
            print(f"{'passed' if holds else 'FAILED'}  {claim}", flush=True)
            failed |= not holds
    finally:
        launcher.stop(settings)
    sys.exit(failed)
