"""For generated requests, whose made-up names would only fail the test as not modelled."""

from indoubt.service import Takes


def declared(fake, method, path, value):
    """`value` without the names that the operation does not take."""
    operation, _ = fake()._routes.find(method, path)
    return _pruned(value, Takes.of(operation.takes))


def _pruned(value, takes):
    if takes and isinstance(value, list):
        return [_pruned(each, takes) for each in value]
    if not (takes and isinstance(value, dict)):
        return value
    return {name: _pruned(each, takes[name].members) for name, each in value.items() if takes[name].mark != "?"}
