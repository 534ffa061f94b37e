"""The methods' names. This module imports no heavy library, so that `--help` can list them quickly."""

from typing import NamedTuple


class MethodEntry(NamedTuple):
    """The module and class of a named method, and the parameter values that its name implies."""

    module: str
    class_name: str
    presets: tuple[tuple[str, str], ...] = ()


METHODS = {
    "blend": MethodEntry("blend.estimator", "Blend"),
    "abrw": MethodEntry("abrw", "ABRW"),
    "urge-ejs": MethodEntry("urge", "URGE", (("proximity", "ejs"),)),
    "urge-prwr": MethodEntry("urge", "URGE", (("proximity", "prwr"),)),
    "deepwalk": MethodEntry("deepwalk", "DeepWalk"),
    "node2vec": MethodEntry("node2vec", "Node2Vec"),
    "line": MethodEntry("line", "LINE"),
    "attrpure": MethodEntry("attrpure", "AttrPure"),
    "tadw": MethodEntry("tadw", "TADW"),
    "aane": MethodEntry("aane", "AANE"),
    "sage-mean": MethodEntry("sage", "SAGE", (("aggregator", "mean"),)),
    "sage-gcn": MethodEntry("sage", "SAGE", (("aggregator", "gcn"),)),
}
DEFAULT_METHOD = "blend"
