"""G^e as GraphML, which Gephi opens. It is written as a stream, so size costs no memory."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from gnnsna.support.cache import replacing

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
TYPES = {"i": "int", "f": "double"}


def write_graphml(
    path: Path,
    ids: Sequence[Any],
    edges: np.ndarray,
    weights: np.ndarray,
    attributes: Mapping[str, np.ndarray],
) -> None:
    """Nodes have the given ids, and `attributes` [N]. Edges [2, E] are undirected."""
    names = [quoteattr(_text(node)) for node in ids]
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for key, values in attributes.items():
            kind = TYPES.get(values.dtype.kind, "string")
            file.write(f'<key id="{key}" for="node" attr.name="{key}" attr.type="{kind}"/>\n')
        file.write('<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n')
        file.write('<graph edgedefault="undirected">\n')
        for node, name in enumerate(names):
            data = (
                f'<data key="{k}">{escape(_text(v[node]))}</data>' for k, v in attributes.items()
            )
            file.write(f"<node id={name}>{''.join(data)}</node>\n")
        file.writelines(
            f'<edge source={names[u]} target={names[v]}><data key="weight">{w:.7g}</data></edge>\n'
            for u, v, w in zip(*edges, np.nan_to_num(weights), strict=True)
        )
        file.write("</graph>\n</graphml>\n")


def _text(value: Any) -> str:
    return NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], str(value))
