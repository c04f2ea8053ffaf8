"""Applies dotted settings, such as `reward.hide=0`, to a pydantic model."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from .errors import Mistake
from .options import explain, unknown

Model = TypeVar("Model", bound=BaseModel)


def override(model: Model, settings: Mapping[str, Any]) -> Model:
    values, known = model.model_dump(), flatten(model)
    for name, value in settings.items():
        if name not in known:
            raise Mistake(unknown("setting", name, known))
        *groups, last = name.split(".")
        place = values
        for group in groups:
            place = place[group]
        place[last] = _listed(value) if isinstance(place[last], tuple) and isinstance(value, str) else value
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise Mistake(explain(error)) from None


def _listed(text: str) -> list[str]:
    """Read `a b` and `["a", "b"]` alike as a list. A comma before `option=` belongs to a name's options."""
    return [name.strip("\"'") for name in re.split(r"[\s,]*\s[\s,]*|,(?!\w+=)", text.strip("[] ")) if name]


def flatten(model: BaseModel) -> dict[str, tuple[Any, str]]:
    """Return each setting's value and description, by its dotted name."""
    flat: dict[str, tuple[Any, str]] = {}
    for name, field in type(model).model_fields.items():
        value = getattr(model, name)
        if isinstance(value, BaseModel):
            flat |= {f"{name}.{inner}": entry for inner, entry in flatten(value).items()}
        else:
            flat[name] = value, field.description or ""
    return flat


def take(settings: dict[str, Any], group: str) -> dict[str, str]:
    """Remove one group's settings, such as `agent.width`, and return them as that group's options."""
    names = [name for name in settings if name.startswith(f"{group}.")]
    return {name.partition(".")[2]: str(settings.pop(name)) for name in names}
