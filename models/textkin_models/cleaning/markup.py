"""Turns HTML into the lines that a reader would see, and leaves alone a text that is about HTML."""

import html
import re

from selectolax.lexbor import LexborHTMLParser

_BLOCKS = (
    "address article aside blockquote body br center dd div dl dt figure footer h1 h2 h3 h4 h5 h6 "
    "header hr html li main nav ol p pre section table tbody td tfoot th thead tr ul"
)
_OTHERS = (
    "a abbr b base big button caption cite code col colgroup del em figcaption font form head i "
    "img input ins kbd label link mark meta noscript picture s script small source span strike "
    "strong style sub sup time title tt u wbr xml"
)
_NAME = rf"(?:{'|'.join([*_BLOCKS.split(), *_OTHERS.split()])}|[a-z]{{1,3}}:\w+)"
_ATTRIBUTES = r"(?:\s[^<>=]*+=[^<>]*+)?\s*+/?>"
_TAG = re.compile(rf"</?{_NAME}{_ATTRIBUTES}|<!--|<!doctype[^<>]*+>", re.I)
_NO_TAG = re.compile(rf"<(?!/?{_NAME}[\s/>]|[!?])", re.I)
# Someone who mentions a tag puts a space or a quotation mark before it. A program does not.
_GLUED_BREAK = re.compile(r"""[^\s>`'"(]<(?:br|div|p)\b[^<>]*+>|<br ?/?>\s*<br""", re.I)
_FROM_A_MAILER = re.compile(r"""<div dir=|class="?(?:gmail_|Mso|WordSection)""")
_GLUED_ENTITY = re.compile(r"\w&#?\w{2,8};|&#?\w{2,8};\w")
_ABOUT_CODE = re.compile(r"`|\b(?:x?html5?|css|javascript|jquery|divs?|markup)\b", re.I)
# A subject is joined to its body by a space, while code starts on a line of its own.
_LEADS_TO_CODE = re.compile(r":\s*$|[.?!]\s*\n\s*$")
_UNSEEN = 'head, script, style, xml, [hidden], [style*="display:none"], [style*="display: none"]'
_QUOTE_STARTS, _QUOTE_ENDS = "\ufdd1", "\ufdd2"
# The parser takes time with the square of the depth, and no mail is nested like this.
_MOST_TAGS = 10_000


def without_markup(text: str) -> str:
    """Return the visible text of HTML, and any other text as it is."""
    if "<" in text and _is_html(text):
        shown = _visible(text)
        # A text that is only a script or a style sheet is about that.
        return shown if shown.strip() or not html.unescape(_TAG.sub("", text)).strip() else text
    if "&" in text and _GLUED_ENTITY.search(text):
        plain = html.unescape(text)
        return _visible(plain) if text.lstrip().startswith("&lt;") and _is_html(plain) else plain
    return text


def _is_html(text: str) -> bool:
    tags = list(_TAG.finditer(text := text.strip()))
    if not tags or len(tags) > _MOST_TAGS or "`" in (before := text[: tags[0].start()]):
        return False
    after = text[tags[-1].end() :]
    if _FROM_A_MAILER.search(text):
        return not before.rstrip().endswith(":")
    if _ABOUT_CODE.search(before) or _LEADS_TO_CODE.search(before):
        return False
    if _GLUED_BREAK.search(text, 0, tags[:2][-1].end()):
        return True
    if not before:
        glued = not text[tags[0].end() :].startswith((" ", ","))
        if "</" not in text:
            return glued
        return not after or (glued and len(tags) > 3 and "?" not in after)
    # A subject may stand before a body in HTML, but so may a question before its code.
    words = len(_TAG.sub(" ", text[len(before) :]).split())
    is_code = "<script" in text.lower() or ("?" in before and tags[0][0].lower() == "<style>")
    return not after and not is_code and words >= len(before.split())


def _visible(text: str) -> str:
    # One of these tags that is only mentioned, and never closed, would hide the rest of the text.
    for name in ("script", "style", "title", "xml"):
        if f"</{name}" not in text.lower():
            text = re.sub(f"<(?={name}>)", "&lt;", text, flags=re.I)
    page = LexborHTMLParser(_NO_TAG.sub("&lt;", text))
    # The innermost go first, since a node is freed with its parent.
    for node in reversed(page.css(f":is({_UNSEEN})")):
        node.decompose()
    for node in page.css(", ".join(_BLOCKS.split())):
        if node.tag not in ("html", "body"):
            quotes = node.tag == "blockquote"
            node.insert_before(f"\n{_QUOTE_STARTS}\n" if quotes else "\n")
            node.insert_after(f"\n{_QUOTE_ENDS}\n" if quotes else "\n")
    lines, depth = [], 0
    for line in (page.body.text() if page.body else "").splitlines():
        if line in (_QUOTE_STARTS, _QUOTE_ENDS):
            depth += 1 if line == _QUOTE_STARTS else -1
        else:
            lines.append(f"> {line}" if depth > 0 and line.strip() else line)
    return "\n".join(lines)
