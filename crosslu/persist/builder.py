"""From records to objects. Only registered and allowed classes are built."""

from typing import Any

import numpy as np

from crosslu.core.errors import InputError
from crosslu.persist.encoder import PLAIN
from crosslu.persist.record import Record
from crosslu.persist.registry import entry_named, lineage
from crosslu.persist.state import Role, Schema, check_names, schema_of
from crosslu.persist.stock import PREFIX, stock_schema
from crosslu.utils.consent import Connecting


class Builder:
    """Builds what records describe, with ``translator``, if given, for every translator."""

    def __init__(self, translator: Any = None, allow_remote: bool = False) -> None:
        self.translator, self.allow_remote = translator, allow_remote
        self._built: dict[tuple[Record, Role], Any] = {}

    def build(self, value: Any, role: Role) -> Any:
        """Return a value with an object in the place of each record."""
        if isinstance(value, Record):
            if (value, role) not in self._built:
                self._built[value, role] = self._object(value, role)
            return self._built[value, role]
        if type(value) in (list, tuple, set, frozenset) and not set(map(type, value)) <= PLAIN:
            return type(value)(self.build(item, role) for item in value)
        if type(value) is dict:
            return dict(zip(*self.build([list(value), list(value.values())], role), strict=True))
        if isinstance(value, np.ndarray) and value.dtype == object:
            items = np.asarray(value)  # Shares the memory of a masked array.
            for place in np.ndindex(items.shape):
                items[place] = self.build(items[place], role)
        return value

    def _object(self, record: Record, role: Role) -> Any:
        schema = _upgraded(record)
        state = {
            name: self.translator
            if name == "translator" and self.translator is not None
            else self.build(item, schema.role_of(name, record.state, role))
            for name, item in record.state.items()
        }
        built = schema.build(state, role, record.versions)
        return built.may_connect(self.allow_remote) if isinstance(built, Connecting) else built


def _upgraded(record: Record) -> Schema:
    """Bring a record's state up to the present version of its class, and return the schema."""
    if record.name.startswith(PREFIX) and (stock := stock_schema(record.name.removeprefix(PREFIX))):
        return stock
    found = entry_named(record.name)
    if found is None:
        raise InputError(
            f"It holds a {record.name!r:.60}, which is not among the classes that are registered. "
            "If it is your own, import the module that registers it first; else upgrade crosslu."
        )
    entries = lineage(found.cls)
    check_names(f"The list of {record.name}'s versions", record.versions, [e.name for e in entries])
    for entry in entries:
        version = record.versions[entry.name]
        if version != entry.version:
            if entry.upgrade is None or not 0 < version < entry.version:
                remedy = "upgrade it" if version > entry.version else "register it with upgrade="
                raise InputError(
                    f"It holds version {version} of {entry.name}, and this program has version "
                    f"{entry.version}: {remedy}."
                )
            record.state = entry.upgrade(record.state, version)
            record.versions[entry.name] = entry.version
    return schema_of(found.cls)


def role_of_root(root: Any) -> Role:
    """Tell whether a file holds a model, whose parts must then be fitted."""
    while isinstance(root, Record) and root.name == f"{PREFIX}Pipeline":
        root = root.state["steps"][-1][1]
    is_model = isinstance(root, Record) and hasattr(_upgraded(root).cls, "predict")
    return Role.USED if is_model else Role.ALONE
