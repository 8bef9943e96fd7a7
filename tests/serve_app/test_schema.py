"""schemathesis makes requests from the API's own description."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error

from outfit.wardrobe.planted import garments


@pytest.mark.parametrize("mode", schemathesis.GenerationMode)
def test_no_request_gets_a_server_error(server, mode):
    description = schemathesis.openapi.from_url(f"{server.url}/openapi.json")

    @given(description.as_strategy(mode))
    @settings(
        max_examples=60,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def check(case):
        # Random ids would end nearly every request at the first look-up.
        if isinstance(case.body, dict) and isinstance(case.body.get("items"), list) and case.path != "/v1/catalog":
            case.body["items"] = list(garments())[: len(case.body["items"])]
        case.call_and_validate(headers={"Authorization": f"Bearer {server.admin_key}"}, checks=[not_a_server_error])

    check()
