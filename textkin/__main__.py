"""Starts the command line, or says what it lacks if only textkin-runtime is installed."""

import sys

from textkin.installation import naming_what_is_missing
from textkin_schema.errors import TextkinError


def main() -> None:
    try:
        with naming_what_is_missing():
            from textkin.cli import main as run
    except TextkinError as error:
        sys.exit(str(error))
    run()


if __name__ == "__main__":
    main()
