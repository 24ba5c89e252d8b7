"""Rewrite the list of jars that make up the managed Neo4j server. Needs Maven.

python scripts/lock_neo4j.py 5.26.30
"""

import argparse
import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

LOCK = Path(__file__).parents[1] / "graphstore" / "textkin_graphstore" / "server" / "neo4j.lock"

POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>textkin</groupId>
  <artifactId>lock</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>{version}</version>
    </dependency>
  </dependencies>
</project>
"""

# group:name:jar[:classifier]:version:scope:file, perhaps followed by " -- module ...".
DEPENDENCY = re.compile(
    r"(?P<group>[\w.-]+):(?P<name>[\w.-]+):jar(?P<classifier>:[\w.-]+)?:(?P<version>[\w.-]+)"
    r":(?:compile|runtime):(?P<file>.+?\.jar)"
)


def list_dependencies(maven: str, version: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pom.xml").write_text(POM.format(version=version), encoding="utf-8")
        command = [
            maven,
            "--batch-mode",
            "--quiet",
            "--strict-checksums",
            "dependency:list",
            "-DincludeScope=runtime",
            "-DoutputAbsoluteArtifactFilename=true",
            "-DoutputFile=jars.txt",
        ]
        subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "jars.txt").read_text(encoding="utf-8")


def lock_line(dependency: re.Match[str]) -> str:
    content = Path(dependency["file"]).read_bytes()
    coordinates = ":".join(dependency.group("group", "name", "version"))
    classifier = dependency["classifier"] or ""
    return f"{coordinates}{classifier} {len(content)} {hashlib.sha256(content).hexdigest()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="the version of org.neo4j:neo4j")
    version = parser.parse_args().version
    maven = shutil.which("mvn")
    if maven is None:
        parser.error("mvn is not on the PATH. Install Maven.")

    lines = sorted(map(lock_line, DEPENDENCY.finditer(list_dependencies(maven, version))))
    header = [
        f"# Made by: python scripts/lock_neo4j.py {version}",
        "# group:name:version[:classifier] bytes SHA-256",
    ]
    LOCK.write_text("\n".join([*header, *lines, ""]), encoding="utf-8")
    print(f"Wrote {len(lines)} jars to {LOCK}")


if __name__ == "__main__":
    main()
