"""Finds the PsyNeuLink object that a path stands for. No two nodes of a case share a name."""

from typing import Any

import psyneulink as pnl


def keyword(port: str) -> str:
    """PsyNeuLink's name for a port. The keywords of a few standard ones have values in lower case."""
    return str(getattr(pnl, port, port)) if port.isupper() else port


def output_port(node: Any, name: str) -> Any:
    return node.output_ports[keyword(name)]


class Names:
    """The nodes that have been built so far, at any depth."""

    def __init__(self) -> None:
        self.nodes: dict[str, Any] = {}

    def split(self, path: str) -> tuple[Any, list[str]]:
        """The innermost node on a path, and the names that follow it."""
        first, *rest = path.split(".")
        node = self.nodes[first]
        while rest and rest[0] in self.nodes and hasattr(node, "nodes"):
            node = self.nodes[rest.pop(0)]
        return node, rest

    def sender(self, path: str) -> Any:
        """An output port, or a whole node."""
        node, rest = self.split(path)
        return output_port(node, rest[0]) if rest else node

    def monitored(self, path: str) -> Any:
        """An output port. A node stands for its first."""
        node, rest = self.split(path)
        return output_port(node, rest[0]) if rest else node.output_port

    def receiver(self, path: str) -> Any:
        """An input port, or a whole node."""
        node, rest = self.split(path)
        return node.input_ports[rest[0]] if rest else node

    def gated(self, path: str) -> Any:
        """A port of either kind. A node stands for its first input port."""
        node, rest = self.split(path)
        if rest and rest[0] in node.output_ports.names:
            return node.output_ports[rest[0]]
        return node.input_ports[rest[0] if rest else 0]

    def parameter(self, path: str) -> Any:
        """The port of `node.parameter` or `node.function.parameter`."""
        node, (*owners, name) = self.split(path)
        if owners:
            return node.parameter_ports[getattr(getattr(node, owners[0]).parameters, name)]
        return node.parameter_ports[name]
