"""Telling a config file's helper variables from its misspelt keys."""

import ast
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from mpp.errors import UserError, nearest

_LIKENESS = 0.8  # enough for two letters swapped in `model`


def check_variables(sources: Mapping[Path, str], keys: Collection[str]) -> set[str]:
    """Refuse a name that nothing reads, if it is much like a key that its file does not set.

    Returns the helpers: the names that are no keys, and that a file reads.
    """
    assigned, read = dict[Path, set[str]](), set[str]()
    for path, source in sources.items():
        tree = ast.parse(source)
        assignments = (node for node in tree.body if isinstance(node, ast.Assign))
        targets = (target for node in assignments for target in node.targets)
        assigned[path] = {target.id for target in targets if isinstance(target, ast.Name)}
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        read |= {name.id for name in names if isinstance(name.ctx, ast.Load)}
        read |= set(re.findall(r"""_base_(?:\.|\[["'])(\w+)""", source))
    for path, own in assigned.items():
        for name in sorted(own - read - set(keys)):
            meant = None if name.startswith("_") else nearest(name, keys, _LIKENESS)
            if meant and meant not in own:
                raise UserError(
                    f"{path} sets {name!r}, which nothing reads. Did you mean {meant!r}? "
                    "If not, start its name with an underscore."
                )
    return set[str]().union(*assigned.values()).intersection(read).difference(keys)
