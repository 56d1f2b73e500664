"""Puts bound secrets into a request in place of their placeholders, and takes them out of the answer."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote

from auditor.credentials import BoundSecret
from auditor.redaction import MAX_ENCODED_GROWTH, patterns_for

_IN_ANY_ENCODING = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%\\&#;+/=_-"


class KeySwap:
    """For one connection. It sends only the secrets that are bound to `endpoint`, and hides all of them."""

    def __init__(self, secrets: Sequence[BoundSecret], endpoint: tuple[str, int]) -> None:
        self._sent = [(each.placeholder.encode(), each.value) for each in secrets if endpoint in each.endpoints]
        self._hidden = [
            (re.compile(pattern.encode()), each.placeholder.encode())
            for each in sorted(secrets, key=lambda each: -len(each.value))
            for pattern in patterns_for(each.value)
        ]
        self._login = b"", b""
        """The last Basic login, as the host got it and as the client gave it."""
        self._alphabet = _IN_ANY_ENCODING + "".join(each.value for each in secrets).encode()
        self._reach = MAX_ENCODED_GROWTH * max(len(each.value) for each in secrets)

    def fill_target(self, target: bytes) -> bytes:
        for placeholder, value in self._sent:
            target = target.replace(placeholder, quote(value, safe=":").encode())
        return target

    def fill_header(self, header: bytes) -> bytes:
        scheme, _, given = header.partition(b" ")
        if scheme.lower() == b"basic":
            with suppress(ValueError):
                login = base64.b64decode(given, validate=True)
                if (filled := self._fill(login)) != login:
                    self._login = base64.b64encode(filled), given
                    return b"%s %s" % (scheme, self._login[0])
        return self._fill(header)

    def fill_body(self, body: bytes) -> bytes:
        """Fills whole JSON strings and form fields. Within a longer text, such as a prompt, a key is not meant."""
        for placeholder, value in self._sent:
            body = body.replace(b'"%s"' % placeholder, json.dumps(value).encode())
            field = re.compile(rb"((?:^|&)[\w.%%\[\]-]+=)%s(?=&|$)" % placeholder)
            body = field.sub(rb"\g<1>" + quote(value, safe="").encode(), body)
        return body

    def hide(self, text: bytes) -> bytes:
        text = text.replace(*self._login)
        for pattern, placeholder in self._hidden:
            text = pattern.sub(placeholder, text)
        return text

    def hide_in_stream(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Holds back only a chunk's last word, which may begin a key, so that each event of a stream arrives whole."""
        held = b""
        for chunk in chunks:
            text = self.hide(held + chunk)
            cut = max(len(text.rstrip(self._alphabet)), len(text) - self._reach)
            yield text[:cut]
            held = text[cut:]
        yield held

    def _fill(self, text: bytes) -> bytes:
        for placeholder, value in self._sent:
            text = text.replace(placeholder, value.encode())
        return text
