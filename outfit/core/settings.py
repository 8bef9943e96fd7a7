"""The base of every group of settings."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator

from outfit.core.errors import OutfitError, describe_invalid


class Settings(BaseModel):
    """Typed values that refuse unknown names, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Any, source: str = "") -> Self:
        """Validate what a user gave. `source` says where, for the error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise OutfitError(f"{source}: {describe_invalid(error)}" if source else describe_invalid(error)) from None


def fingerprint(*values: Any) -> str:
    """A short stable name for settings and versions, to tell whether stored work still applies."""
    text = json.dumps(values, sort_keys=True, default=lambda settings: settings.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def about(description: str) -> Any:
    """For `Annotated`: what the API's description says of a field."""
    return Field(description=description)


def expecting(forms: str) -> WrapValidator:
    """For a field that takes several forms: one sentence, in place of a complaint from each form."""

    def validate(value: Any, validator: Callable[[Any], Any]) -> Any:
        try:
            return validator(value)
        except ValidationError:
            raise ValueError(f"give {forms}") from None

    return WrapValidator(validate)
