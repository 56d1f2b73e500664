"""Notebooks, saved in each of the layouts that tools write."""

import json

LAYOUTS = ("jupyter", "one line", "strings", "crlf", "escapes")
PICTURE = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}}


def prose(source):
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def cell(source, *outputs, tags=()):
    count = 1 if outputs else None
    return {
        "cell_type": "code",
        "execution_count": count,
        "metadata": {"tags": list(tags)},
        "outputs": list(outputs),
        "source": source,
    }


def printed(text, stream="stdout"):
    return {"output_type": "stream", "name": stream, "text": text.splitlines(keepends=True)}


def value(text):
    return {"output_type": "execute_result", "execution_count": 1, "metadata": {}, "data": {"text/plain": [text]}}


def raised(name, message):
    return {"output_type": "error", "ename": name, "evalue": message, "traceback": []}


def notebook(*cells, layout="jupyter", language="python"):
    """A cell may be given as its code."""
    cells = [cell(each) if isinstance(each, str) else each for each in cells]
    if layout != "strings":
        cells = [each | {"source": each["source"].splitlines(keepends=True)} for each in cells]
    kernel = {"name": language, "display_name": language, "language": language}
    whole = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    if layout == "one line":
        return json.dumps(whole, separators=(",", ":"))
    text = json.dumps(whole, indent=1, ensure_ascii=layout == "escapes") + "\n"
    if layout == "escapes":
        return text.replace("<", "\\u003c").replace("/", "\\/")
    return text.replace("\n", "\r\n") if layout == "crlf" else text
