"""Read a list in a model's answer item by item, so that one bad item does not spoil the rest."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

Item = TypeVar("Item", bound=BaseModel)


def valid_items(listed: object, shape: type[Item]) -> Iterator[Item]:
    for item in listed if isinstance(listed, list) else ():
        try:
            yield shape.model_validate(item)
        except ValidationError:
            continue
