import pytest

from jobs.command import parse_overrides
from jobs.options import _parse_rules
from jobs.train import _read_settings
from outfit.core.errors import OutfitError
from outfit.data.project_file import load_project, load_rules


def chain_aliases(template, count):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {template.replace('*', f'*a{n}')}\n" for n in range(count)
    )


INVALID = {
    "deep": ("[" * 5_000 + "]" * 5_000, "32 levels"),
    "deep through aliases": (chain_aliases("[[[*]]]", 20), "32 levels"),
    "aliases": (chain_aliases("[*, *, *, *, *, *]", 12), "50,000 values"),
    "merge keys": (chain_aliases("{<<: [*, *, *, *]}", 14), "50,000 values"),
    "aliased text": (f"[&a {'x' * 50_000}{', *a' * 100}]", "2,000,000 characters"),
    "cycle": ("&a [*a]", "an alias refers to a value that contains it"),
    "large": ("#" * 2_000_001, "2 MB"),
    "date": ("2027-13-01", '"2027-13-01" is not a valid timestamp'),
    "integer": ("9" * 5_000, "not a valid int"),
}


@pytest.mark.parametrize("case", INVALID)
def test_invalid_yaml_is_rejected_wherever_it_is_given(tmp_path, case):
    text, message = INVALID[case]
    (tmp_path / "input.yaml").write_text(text)
    for load in (load_project, load_rules, _read_settings):
        with pytest.raises(OutfitError, match=rf"input\.yaml.*{message}"):
            load(str(tmp_path / "input.yaml"))
    with pytest.raises(OutfitError, match=f"--set styles.*{message}"):
        parse_overrides([f"styles={text}"])
    with pytest.raises(OutfitError, match=f"--rules.*{message}"):
        _parse_rules(text)


def test_aliases_within_the_limits_are_expanded():
    overrides = parse_overrides(["a=[&base {x: 1}, {<<: *base, y: 2}]", "b="])
    assert overrides == {"a": [{"x": 1}, {"x": 1, "y": 2}], "b": None}
