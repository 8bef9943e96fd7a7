import pytest

from outfit.core.errors import OutfitError
from outfit.core.project import Project
from outfit.data.project_file import load_project


@pytest.mark.parametrize(
    ("section", "named"),
    [
        ("tune: {trails: 3}", "tune.trails"),
        ("evaluate: {recall_at: [0]}", "evaluate.recall_at"),
        ("explain: {vocabulary: {heel: {values: [flat]}}}", "explain.vocabulary.heel"),
        ("photos: {timeout: soon}", "photos.timeout"),
        ("recipes: {mine: {stlyes: 3}}", 'recipe "mine": stlyes'),
        ("recipes: {paicm: {styles: 3}}", 'recipe "paicm": styles'),
    ],
)
def test_every_section_is_checked_when_the_file_is_read(tmp_path, section, named):
    (tmp_path / "project.yaml").write_text(f"items: items.csv\n{section}")
    with pytest.raises(OutfitError, match=named):
        load_project(tmp_path / "project.yaml")


def test_a_mistake_that_was_stored_unchecked_costs_only_its_section():
    stored = {"items": "a.csv", "tune": {"trails": 3}, "recipes": {"good": {"styles": 3}, "bad": {"styles": 0}}}
    with pytest.warns(UserWarning, match="not used"):
        project = Project.from_stored(stored)
    assert (project.tune.trials, project.recipes) == (20, {"good": {"styles": 3}})
