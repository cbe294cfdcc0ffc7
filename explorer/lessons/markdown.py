"""A lesson's Markdown as HTML in which nothing runs and nothing is fetched."""

import html
import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token


class _WebLinksOnly(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(re.match(r"https?://", url, re.IGNORECASE))


def _link(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    tokens[index].attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return renderer.renderToken(tokens, index, *rest)


def _image(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return html.escape(f"[image: {tokens[index].content}]")


_MARKDOWN = _WebLinksOnly("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.add_render_rule("link_open", _link)
_MARKDOWN.add_render_rule("image", _image)


def blocks(text: str) -> list[Token]:
    return _MARKDOWN.parse(text)


def _inlines(text: str) -> list[Token]:
    return [child for block in blocks(text) for child in block.children or ()]


def code_spans(text: str) -> tuple[str, ...]:
    return tuple(token.content for token in _inlines(text) if token.type == "code_inline")


def plain(line: str) -> str:
    """Without its marks."""
    tokens = _MARKDOWN.parseInline(" ".join(line.split()))[0].children or ()
    return "".join(token.content for token in tokens)


def block_html(text: str) -> str:
    return _MARKDOWN.render(text)


def inline_html(text: str) -> str:
    return _MARKDOWN.renderInline(text)
