"""Writes `NOTICES.txt`: the licences of all that the command and the wheel contain. It needs Debian."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
LIBRARIES = {"LLVM": "libllvm22", "libffi": "libffi8", "Zstandard": "libzstd1"}


def cargo(arguments: str) -> str:
    command = ["cargo", *arguments.split(), "--locked"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def linked_crates() -> list[dict[str, Any]]:
    tree = cargo("tree --package psyforge-python --edges normal,no-proc-macro --prefix none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata --format-version 1"))["packages"]
    return [
        crate for crate in crates if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def notices() -> Iterator[tuple[str, str]]:
    for name, package in LIBRARIES.items():
        yield name, Path("/usr/share/doc", package, "copyright").read_text(encoding="utf-8")
    apache = set()
    for crate in linked_crates():
        folder = Path(crate["manifest_path"]).parent
        files = [*folder.glob("NOTICE*"), *folder.glob("assets/*/LICENSE")]
        if "Apache-2.0" in crate["license"] and "AND" not in crate["license"]:
            apache.add(crate["name"])
        else:
            own = [file for file in folder.glob("LICEN[CS]E*") if "APACHE" not in file.name]
            files += own
            if not own:
                yield crate["name"], f"Under {crate['license']}. Its source is at {crate['repository']}"
        for file in sorted(files):
            yield crate["name"], file.read_text(encoding="utf-8")
    yield "Crates under Apache-2.0, whose text is in LICENSE", "\n".join(sorted(apache))


if __name__ == "__main__":
    sections = (
        f"{'=' * 80}\n{name}\n{'=' * 80}\n\n{text.strip()}\n" for name, text in dict.fromkeys(notices())
    )
    (ROOT / "NOTICES.txt").write_text("\n".join(sections), encoding="utf-8")
