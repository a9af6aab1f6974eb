"""What the user gave us to make a module from: a class, a function or a ready instance."""

import copy
import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

from torch import nn

from sorites.base.errors import InputError, unknown_choice
from sorites.models.neural.encodings import Sizes

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Blueprint:
    """Makes a fresh module for each fit. Mistakes in `settings` show when it is constructed."""

    def __init__(
        self,
        source: nn.Module | Callable[..., nn.Module],
        settings: Mapping[str, Any],
        other_settings: tuple[str, ...],
    ) -> None:
        is_other_class = isinstance(source, type) and not issubclass(source, nn.Module)
        if is_other_class or not callable(source):
            raise InputError(
                f"TorchModel needs a torch.nn.Module, its class, or a function that returns one, "
                f"not {source!r}."
            )
        self.source = source
        self.name: str = getattr(source, "__name__", type(source).__name__)
        self._settings = dict(settings)
        parameters = _parameters(source)
        named = [p for p in parameters if p.kind not in _VARIADIC]
        unset = [p for p in named if p.default is p.empty and p.name not in settings]
        # The first argument may go by any name, as in `lambda s: ...`, unless it is a setting.
        candidates = [p for p in named if p.name == "sizes"] or [
            p for p in named[:1] if p in unset and p.annotation not in (int, float, "int", "float")
        ]
        self._sizes = candidates[0] if candidates else None

        known = [p.name for p in named if p is not self._sizes]
        takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in parameters)
        for name in settings:
            if name not in known and not takes_any:
                raise unknown_choice(f"{self.name} setting", name, [*known, *other_settings])
        for parameter in unset:
            if parameter is not self._sizes:
                raise InputError(
                    f"{self.name} needs a value for {parameter.name}. Give it as a setting, or "
                    f"a default, or take the sizes of the data from a parameter called sizes."
                )

    def declared(self, option: str, default: Any) -> Any:
        """An option that the module states as an attribute."""
        # A plain getattr would take a layer that happens to be called `encoding` for one.
        value = inspect.getattr_static(self.source, option, default)
        return default if callable(value) else value

    def build(self, sizes: Sizes) -> nn.Module:
        if isinstance(self.source, nn.Module):
            return copy.deepcopy(self.source)
        if self._sizes is None:
            module = self.source(**self._settings)
        elif self._sizes.kind is Parameter.POSITIONAL_ONLY:
            module = self.source(sizes, **self._settings)
        else:
            module = self.source(**{self._sizes.name: sizes}, **self._settings)
        if not isinstance(module, nn.Module):
            raise InputError(
                f"{self.name} must return a torch.nn.Module, not a {type(module).__name__}."
            )
        return module


def _parameters(source: Any) -> list[Parameter]:
    # Module's own constructor claims to take any keyword, and then refuses them all.
    if isinstance(source, nn.Module) or source.__init__ is nn.Module.__init__:
        return []
    return list(inspect.signature(source).parameters.values())
