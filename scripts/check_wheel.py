"""Fails unless a wheel holds exactly the package's tracked files.

A sub-package that pyproject.toml does not list is left out of the wheel without a warning.
"""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

MAPPED = ["graphstore", "models", "schema", "workers"]


def main(wheel: str) -> None:
    listing = subprocess.check_output(["git", "ls-files", "textkin", *MAPPED], text=True)
    tracked = {
        name if name.startswith("textkin/") else f"textkin/{name}"
        for name in listing.splitlines()
        if not Path(name).is_symlink()
    }
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    if tracked != packed:
        sys.exit(f"Missing: {sorted(tracked - packed)}. Not tracked: {sorted(packed - tracked)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
