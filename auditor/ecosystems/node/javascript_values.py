"""Reads an array or an object as JavaScript writes and prints them."""

import json

from tree_sitter import Node

from auditor.ecosystems.node.javascript_source import parse_tree


def literal_value(text: str) -> object:
    """Raises ValueError unless the text is an array or an object of plain data."""
    if not text.lstrip().startswith(("[", "{")) or (root := parse_tree(f"({text}\n)")).has_error:
        raise ValueError(text)
    [statement] = _parts_of(root)
    [brackets] = _parts_of(statement)
    [value] = _parts_of(brackets)
    return _value_of(value)


def _value_of(node: Node) -> object:
    text, parts = (node.text or b"").decode(), _parts_of(node)
    if node.type == "array":
        return list(map(_value_of, parts))
    if node.type == "object" and all(part.type == "pair" for part in parts):
        return {str(_value_of(key)): _value_of(value) for key, value in map(_parts_of, parts)}
    if node.type == "property_identifier":
        return text
    if node.type == "string":
        pieces = ((part.text or b"").decode() for part in parts)
        # JSON has the same escapes, but for its quotes.
        inner = "".join(
            "'" if piece == "\\'" else piece if piece[0] == "\\" else json.dumps(piece)[1:-1] for piece in pieces
        )
        return json.loads(f'"{inner}"')
    return json.loads(text)


def _parts_of(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]
