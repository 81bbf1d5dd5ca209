"""Fills the gaps in a drafted contract from the vendor's spec: what samples cannot show."""

import re
from pathlib import Path

from indoubt.core.errors import BadInput
from indoubt.formats.shapes import Shape, mapping
from indoubt.tools.contract import accepting, checking, specs
from indoubt.tools.contract.model import Contract

_GAPS = ("enum-value", "field-added", "parameter-required")  # the other kinds are disagreements, for `check` to show


def completed(draft: Contract, path: Path) -> Contract:
    spec = specs.read(path)
    if spec is None:
        raise BadInput(path, "not an OpenAPI 3 spec or a GraphQL schema")
    gaps = [each for each in checking.check_spec(draft, spec, path).findings if each.kind in _GAPS]
    contract = Contract(draft.path, accepting.accept(draft, gaps, str(path), drafting=True))
    contract.settings["spec"] = path.name
    theirs = Contract(path, mapping(spec))
    for operation in contract.operations:
        if routed := theirs.route(operation.method, re.sub(r"{.*?}", "0", operation.path)):
            _adopt(operation.request.properties["body"], routed[0].request.properties["body"])
    return contract


def _adopt(ours: Shape, theirs: Shape) -> None:
    """Copies the vendor's demands on the parameters that we send, so that worlds can hold requests to them."""
    if not ours.parts:
        return
    if required := sorted(theirs.required & ours.properties.keys()):
        ours.parts[0]["required"] = required
    if theirs.enum and ours.types == {"string"}:
        ours.parts[0]["enum"] = [each for each in theirs.enum if isinstance(each, str)]
    _adopt(ours.items, theirs.items)
    for name in ours.properties.keys() & theirs.properties.keys():
        _adopt(ours.properties[name], theirs.properties[name])
