import inspect
from typing import get_args

import pytest

from outfit import Stylist, requests


@pytest.mark.parametrize("verb", ["generate", "complete", "replace", "score", "explain", "recommend"])
def test_a_verb_declares_each_field_of_its_request(verb):
    parameters = dict(inspect.signature(getattr(Stylist, verb)).parameters)
    options = get_args(parameters.pop("options").annotation)[0].__annotations__ if "options" in parameters else {}
    assert {*parameters, *options} - {"self"} == set(getattr(requests, f"{verb.capitalize()}Request").model_fields)
