"""Respells what GitHub's Markdown, in which the manual is written, spells otherwise than the site's."""

import re
from typing import Any

FENCED_BLOCK = re.compile(r"(^```.*?^```)", re.DOTALL | re.MULTILINE)


def on_page_markdown(markdown: str, **_: Any) -> str:
    parts = FENCED_BLOCK.split(markdown)
    return "".join(part if part.startswith("```") else respelt(part) for part in parts)


def respelt(prose: str) -> str:
    # Within code, a table's cell needs no escape before a bar, and would show one.
    prose = re.sub(r"`[^`\n]*`", lambda code: code[0].replace(r"\|", "|"), prose)
    # What belongs to a numbered item is indented by four spaces, and a blank line must end it.
    prose = re.sub(r"^   (?=\S)", "    ", prose, flags=re.MULTILINE)
    return re.sub(r"^(?=\d+\. )", "\n", prose, flags=re.MULTILINE)
