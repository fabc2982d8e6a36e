"""YAML as trees of nodes, in which every scalar is still text and knows its line."""

import yaml

from crosslu.core.limits import MAX_NESTING
from crosslu.corpora.source import Source

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def documents(source: Source) -> list[yaml.Node]:
    """Return the documents that are not empty."""
    try:
        depth = 0
        for event in yaml.parse(source.text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise source.error(f"nested deeper than the limit of {MAX_NESTING}", line_of(event))
            if isinstance(event, yaml.AliasEvent):
                raise source.error("YAML aliases are not read: write the value out", line_of(event))
        return [node for node in yaml.compose_all(source.text, _Loader) if node.value]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise source.error(f"not valid YAML: {problem}", mark and mark.line + 1) from None


def line_of(node: yaml.Node | yaml.Event) -> int:
    """Return the line on which a node starts."""
    return node.start_mark.line + 1 if node.start_mark else 1


def mapping(source: Source, node: yaml.Node) -> dict[str, yaml.Node]:
    """Return a mapping's values by their keys in lower case."""
    if not isinstance(node, yaml.MappingNode):
        raise source.error("wanted keys with values, as in 'intent: name'", line_of(node))
    found = {}
    for key, value in node.value:
        name = scalar(source, key).lower()
        if name in found:
            raise source.error(f"the key {name!r:.60} occurs twice: merge the two", line_of(key))
        found[name] = value
    return found


def sequence(source: Source, node: yaml.Node | None) -> list[yaml.Node]:
    """Return a list's items, or none if it is absent."""
    if node is None:
        return []
    if node.value and not isinstance(node, yaml.SequenceNode):
        raise source.error("wanted a list, with '- ' before each item", line_of(node))
    return list(node.value)


def scalar(source: Source, node: yaml.Node) -> str:
    """Return a text."""
    if not isinstance(node, yaml.ScalarNode):
        raise source.error("wanted a text: put it in quotes", line_of(node))
    return node.value.strip()
