"""Lets the site follow the manual's links out of `docs`, which are written to work in the repository.

A link to one of `PAGES` leads to that page of the site, and one to a model, a data file or a notebook to a
copy of it. The rest of the source is not on the site, so a link there keeps only its text.
"""

import logging
import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
# By its path in the repository, each page's path on the site.
PAGES = {
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "examples/README.md": "examples.md",
}
DOWNLOADS = ("examples/simulated/*.csv", "examples/notebooks/*.ipynb", "examples/*/*.toml", "models/*/*.toml")
# Code comes first, so that what looks like a link within it is passed over.
CODE_OR_LINK = re.compile(r"```.*?```|`[^`\n]*`|\[([^\]]*)\]\((?!https?:)([^)#]+)(#[^)]*|)\)", re.DOTALL)

log = logging.getLogger("mkdocs.hooks.outside_files")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    copies = [path.relative_to(ROOT).as_posix() for pattern in DOWNLOADS for path in ROOT.glob(pattern)]
    for path in [*PAGES, *copies]:
        files.append(File.generated(config, PAGES.get(path, path), abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    here = page.file.src_uri
    source = next((path for path, on_site in PAGES.items() if on_site == here), f"docs/{here}")

    def relink(match: re.Match[str]) -> str:
        text, path, anchor = match.groups()
        if path is None:
            return match[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), path))
        if not (ROOT / target).exists():
            log.warning("%s links to %s, which does not exist", source, path)
        on_site = PAGES.get(target, target.removeprefix("docs/"))
        if files.get_file_from_path(on_site) is None:
            return text
        return f"[{text}]({posixpath.relpath(on_site, posixpath.dirname(here) or '.')}{anchor})"

    return CODE_OR_LINK.sub(relink, markdown)
