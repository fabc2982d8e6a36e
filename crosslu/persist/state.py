"""What a registered class keeps in a model file.

A dataclass or named tuple keeps its fields. Any other class keeps its parameters and, once it is
fitted, the attributes that it annotates with a name that ends in ``_``. A user's class keeps its
other attributes too, as nothing tells that prediction can do without them.
"""

import dataclasses
import inspect
from annotationlib import Format
from collections.abc import Collection, Mapping
from enum import Enum
from functools import cache, cached_property
from typing import Any, ClassVar, Self, get_type_hints

from crosslu.core.errors import InputError
from crosslu.persist.hints import conforms, suits
from crosslu.persist.registry import State, lineage


class Role(Enum):
    """What a value is to the model that holds it."""

    ALONE = "saved for its own sake"
    USED = "part of a fitted model, which predicts with it"
    RECIPE = "a parameter of a fitted model, needed only to fit again"


class Saved:
    """Mixin for a class that has a say in how it is saved."""

    used_parameters: ClassVar[tuple[str, ...]] = ()
    """The parameters that hold parts with which the fitted object predicts."""

    def for_saving(self, role: Role) -> Self:
        """Return what to write in this object's place."""
        return self

    def check_state(self) -> None:
        """Raise an ``InputError`` if the fitted attributes, as a file gave them, do not agree."""


def ensure(condition: object, owner: object, what: str) -> None:
    """Refuse a state in which a condition does not hold."""
    if not condition:
        raise InputError(f"In its {type(owner).__name__}, {what} do not fit together.")


class Schema:
    """The names and types of a class's state.

    Attributes
    ----------
    parameters, fitted : dict of str to type
    is_value : bool
        Whether it is a dataclass or named tuple, whose fields stand in ``parameters``.
    is_foreign : bool
        Whether it is a user's class, and so keeps all its attributes.
    is_open : bool
        Whether it is a user's class that annotates none, and so may have any fitted attribute.
    """

    def __init__(self, cls: type) -> None:
        self.cls, self.name = cls, cls.__name__
        is_record = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
        self.is_value = is_record and not hasattr(cls, "get_params")
        hints = _hints(cls)
        of_init = hints if self.is_value else _hints(cls.__init__)  # type: ignore[misc]
        self.parameters = {name: of_init.get(name, Any) for name in parameter_names(cls)}
        self.fitted = {name: hint for name, hint in hints.items() if is_fitted_name(name)}
        foreign = [base for base in cls.__mro__ if not base.__module__.startswith("crosslu.")]
        declared = [name for base in foreign for name in inspect.get_annotations(base)]
        self.is_foreign = cls in foreign
        self.is_open = self.is_foreign and not any(map(is_fitted_name, declared))
        self._settings = {n for base in cls.__mro__ if base not in foreign for n in vars(base)}
        self.used = cls.used_parameters if issubclass(cls, Saved) else ()

    @property
    def versions(self) -> dict[str, Any]:
        """The version of the class, and of each of its registered bases."""
        return {entry.name: entry.version for entry in lineage(self.cls)}

    def read(self, value: Any) -> State:
        """Return the state of an object."""
        if lost := [name for name in self.parameters if not hasattr(value, name)]:
            raise InputError(f"{self.name} must keep its parameter {lost[0]} under that name.")
        state = {name: getattr(value, name) for name in self.parameters}
        if not self.is_value:
            state |= {name: item for name, item in vars(value).items() if self._keeps(name)}
        self._check(state)
        return state

    def role_of(self, name: str, state: Mapping[str, Any], role: Role) -> Role:
        """Return the role of one entry of a state, given that of the whole."""
        if role is Role.RECIPE or not self._is_fitted(state):
            return role
        return Role.USED if name in self.used or name not in self.parameters else Role.RECIPE

    def build(self, state: State, role: Role, versions: Mapping[str, Any]) -> Any:
        """Return the object that has a state."""
        self._check(state)
        if role is Role.USED and self.fitted and not self._is_fitted(state):
            raise InputError(f"Its {self.name} is not fitted.")
        built = self.cls(**{name: state[name] for name in self.parameters})
        if not self.is_value:
            vars(built).update({k: v for k, v in state.items() if k not in self.parameters})
        if isinstance(built, Saved) and (self.is_value or self._is_fitted(state)):
            built.check_state()
        return built

    def _is_fitted(self, state: Mapping[str, Any]) -> bool:
        return not self.is_value and any(map(is_fitted_name, state))

    def _keeps(self, name: str) -> bool:
        if self.is_foreign:  # A name that the class has too may be a cache, a setting or a method.
            kind = inspect.getattr_static(self.cls, name, None)
            is_own = not (name[0] == "_" and name in self._settings) and name[:2] != "__"
            return is_own and not (callable(kind) or isinstance(kind, (property, cached_property)))
        return is_fitted_name(name)

    def _check(self, state: Mapping[str, Any]) -> None:
        wanted = self.parameters | (self.fitted if self._is_fitted(state) else {})
        others = {
            name
            for name in state.keys() - wanted.keys()
            if self._keeps(name) and (self.is_open or not is_fitted_name(name))
        }
        check_names(self.name, state.keys() - others, wanted)
        for name, hint in wanted.items():
            test = conforms if self.is_value or name in self.fitted else suits
            if not test(state[name], hint):
                raise InputError(
                    f"{self.name}.{name} must be {inspect.formatannotation(hint)}, "
                    f"and is {state[name]!r:.60}."
                )


schema_of = cache(Schema)


def check_names(owner: str, found: Collection[str], wanted: Collection[str]) -> None:
    """Refuse a state that lacks an entry, or has one too many."""
    faults = [f"lacks {name}" for name in wanted if name not in found]
    faults += [
        f"has {name!r:.60}, which it does not declare" for name in found if name not in wanted
    ]
    if faults:
        raise InputError(f"{owner} {' and '.join(faults[:3])}.")


def is_fitted_name(name: str) -> bool:
    """Tell whether an attribute is public, and set by ``fit``."""
    return name[-1:] == "_" and name[0] != "_"


def parameter_names(cls: type) -> list[str]:
    """Return the named parameters of a class."""
    found = inspect.signature(cls, annotation_format=Format.FORWARDREF).parameters.values()
    return [p.name for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return get_type_hints(owner)
    except NameError as error:
        raise InputError(f"Cannot read the annotations of {owner.__qualname__}: {error}.") from None
