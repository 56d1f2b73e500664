"""Renders templates. Every value that one prints is escaped, printable and of bounded length."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from auditor import __version__
from auditor.excerpts import excerpt
from auditor.reports import wording
from auditor.text import count, one_line, printable

MAX_TEXT_LENGTH = 4000
_MAX_SOURCE_LENGTH = 20_000
_TEMPLATES = Path(__file__).with_name("templates")


class Views:
    """A template renderer. `folders` hold further templates, which may use the built-in ones."""

    def __init__(self, *folders: Path) -> None:
        self._jinja = Environment(
            loader=FileSystemLoader([*folders, _TEMPLATES]),
            autoescape=True,
            finalize=_fit_to_show,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            # Compiling the templates takes longer than the rest of a short run's report.
            bytecode_cache=FileSystemBytecodeCache(pattern=f"readiness-audit-{__version__}-%s"),
        )
        self.stylesheet = (_TEMPLATES / "report.css").read_text(encoding="utf-8")
        digest = base64.b64encode(hashlib.sha256(self.stylesheet.encode()).digest()).decode()
        self._jinja.filters.update(sentence=_sentence, source=_source, one_line=one_line, count=count)
        self._jinja.globals.update(wording=wording, stylesheet=Markup(self.stylesheet), stylesheet_digest=digest)

    def render(self, template: str, /, **values: object) -> str:
        return self._jinja.get_template(template).render(values)


def _fit_to_show(value: object) -> object:
    is_plain = isinstance(value, str) and not isinstance(value, Markup)
    return printable(excerpt(str(value), MAX_TEXT_LENGTH)) if is_plain else value


def _source(text: str) -> Markup:
    """Escapes and shortens a command or a file, which is given more room than output."""
    return escape(printable(excerpt(text, _MAX_SOURCE_LENGTH)))


def _sentence(words: str) -> Markup:
    """Escapes a sentence, turning only its backticks into code elements."""
    pieces = wording.spans(excerpt(words, MAX_TEXT_LENGTH))
    return Markup().join(Markup("<code>{}</code>").format(piece) if is_code else piece for piece, is_code in pieces)
