"""A shop's own names for a model's styles."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from outfit.core.errors import OutfitError
from outfit.model.model import Model
from outfit.model.repository import ModelRepository
from outfit.storage.locks import folder_lock
from outfit.storage.versions import open_stored

MAX_NAME = 60


def rename_styles(directory: str, names: Mapping[int, str]) -> str:
    """Returns the model's new version."""
    directory = open_stored(directory, "model").folder
    with folder_lock(directory):
        model = Model.load(directory)
        labels = {style.index: style.label for style in model.styles}
        for number, name in names.items():
            if number not in labels:
                raise OutfitError(f"There is no style {number}. The styles are {', '.join(map(str, sorted(labels)))}.")
            if len(name) > MAX_NAME or "=" in name or not name.isprintable() or not any(map(str.isalpha, name)):
                raise OutfitError(
                    f'"{name}" cannot name a style: it needs a letter, no "=", and at most {MAX_NAME} characters.'
                )
        taken = Counter(name.casefold() for name in (labels | dict(names)).values())
        if twice := [name for name in names.values() if taken[name.casefold()] > 1]:
            raise OutfitError(f'Two styles would be called "{twice[0]}".')
        shop_state = replace(model.shop_state, style_names={**model.shop_state.style_names, **names})
        note = f"renamed style {', '.join(map(str, names))}"
        with ModelRepository(directory).begin_transaction(model.stored, note) as transaction:
            transaction.replace_shop_state(shop_state)
        return transaction.version
