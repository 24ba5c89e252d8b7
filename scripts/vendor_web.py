"""Fetches the pages' JavaScript libraries again: python scripts/vendor_web.py [NAME@VERSION]...

It needs npm. With no arguments it takes the versions in versions.json, and fails if a package is
not the one that was recorded.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

VENDOR = Path(__file__).parent.parent / "textkin" / "web" / "static" / "vendor"
RECORD = VENDOR / "versions.json"
FILES = {
    "chart.js": ["dist/chart.umd.min.js", "LICENSE.md"],
    "cytoscape": ["dist/cytoscape.esm.min.mjs", "LICENSE"],
    "swagger-ui-dist": [
        *("swagger-ui-bundle.js", "swagger-ui-bundle.js.LICENSE.txt", "swagger-ui.css"),
        *("LICENSE", "NOTICE"),
    ],
}


def fetch(name: str, version: str, expected: str | None) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["npm", "pack", "--json", f"{name}@{version}"]
        (packed,) = json.loads(subprocess.check_output(command, cwd=folder))
        if expected not in (None, packed["integrity"]):
            sys.exit(f"{name}@{version} is not the package that was recorded.")
        shutil.rmtree(VENDOR / name, ignore_errors=True)
        (VENDOR / name).mkdir(parents=True)
        with tarfile.open(Path(folder, packed["filename"])) as archive:
            for file in FILES[name]:
                content = archive.extractfile(f"package/{file}")
                (VENDOR / name / Path(file).name).write_bytes(content.read())
    return {"version": packed["version"], "integrity": packed["integrity"]}


def main(*wanted: str) -> None:
    known = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    known |= {name: {"version": version} for name, version in (one.split("@") for one in wanted)}
    record = {n: fetch(n, known[n]["version"], known[n].get("integrity")) for n in FILES}
    RECORD.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
