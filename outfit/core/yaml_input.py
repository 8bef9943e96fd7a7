"""Parsing of user-supplied YAML within size limits. docs/limits.md lists them."""

from typing import Any

import yaml

from outfit.core.errors import OutfitError

MAX_YAML_BYTES = 2_000_000
MAX_DEPTH = 32
MAX_NODES = 50_000
MAX_SCALAR_LENGTH = 100_000


def parse_yaml(content: str | bytes, source: str) -> Any:
    """Parse one YAML document. `source` is the file or option that an error names."""
    if len(content) > MAX_YAML_BYTES:
        raise OutfitError(f"{source}: the YAML exceeds the limit of {MAX_YAML_BYTES // 10**6} MB.")
    try:
        return yaml.load(content, _BoundedLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = error.problem if isinstance(error, _LimitError) else f"this is not valid YAML: {error.problem}"
        raise OutfitError(f"{source}, line {line}: {problem}.") from None
    except yaml.YAMLError:
        raise OutfitError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None


class _LimitError(yaml.MarkedYAMLError):
    def __init__(self, limit: str, mark: Any) -> None:
        super().__init__(problem=f"the YAML exceeds the limit of {limit}", problem_mark=mark)


class _BoundedLoader(yaml.SafeLoader):
    """Rejects duplicate keys, and measures the document as if its aliases were expanded."""

    def __init__(self, content: str | bytes) -> None:
        super().__init__(content)
        self._depth = self._max_depth = self._node_count = self._character_count = 0
        self._sizes: dict[yaml.Node, tuple[int, int, int]] = {}  # The height, node count and character count.

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        if self.check_event(yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if node not in self._sizes:
                raise yaml.MarkedYAMLError(problem="an alias refers to a value that contains it", problem_mark=mark)
            self._add_size(*self._sizes[node], mark)
            return node
        outer_max_depth, self._max_depth = self._max_depth, 0
        start_nodes, start_characters = self._node_count, self._character_count
        length = len(getattr(self.peek_event(), "value", ""))
        if length > MAX_SCALAR_LENGTH:
            raise _LimitError(f"{MAX_SCALAR_LENGTH:,} characters in one value", mark)
        self._add_size(1, 1, length, mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        assert node
        height = self._max_depth - self._depth
        self._sizes[node] = height, self._node_count - start_nodes, self._character_count - start_characters
        self._max_depth = max(self._max_depth, outer_max_depth)
        return node

    def _add_size(self, height: int, node_count: int, character_count: int, mark: Any) -> None:
        self._max_depth = max(self._max_depth, self._depth + height)
        self._node_count += node_count
        self._character_count += character_count
        if self._max_depth > MAX_DEPTH:
            raise _LimitError(f"{MAX_DEPTH} levels of nesting", mark)
        if self._node_count > MAX_NODES:
            raise _LimitError(f"{MAX_NODES:,} values, with aliases expanded", mark)
        if self._character_count > MAX_YAML_BYTES:
            raise _LimitError(f"{MAX_YAML_BYTES:,} characters, with aliases expanded", mark)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML keeps the last of two equal keys, so a pasted second `slots:` would erase the first."""
        node = super().compose_mapping_node(anchor)
        keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in keys:
                    raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
                keys.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """PyYAML lets built-in exceptions escape for a scalar such as the date 2027-13-01."""
        try:
            return super().construct_object(node, deep)
        except ValueError, LookupError, AttributeError, OverflowError:
            problem = f'"{str(node.value)[:40]}" is not a valid {node.tag.rpartition(":")[2]}'
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None
