import pytest

AGE_GROUPS = {
    ("Wrap dress", "girls night out, sequins"): None,
    ("Wrap dress", "baby shower"): None,
    ("Wrap dress", "baby, maternity"): "adult",
    ("Pendant necklace", "girls, birthday"): None,
    ("Pendant necklace", "gifts for teens; fun for the kids"): None,
    ("Girls' trip tee", "summer"): None,
    ("Wrap dress", "summer, kids"): "kids",
    ("Wrap dress", "girls party dresses"): "kids",
    ("Chinos", "Gender_Boys"): "kids",
    ("Romper", "girls, Baby 0-3 months"): "baby",
    ("Girls' wrap dress", "summer"): "kids",
}


@pytest.mark.parametrize("column", ["tags", "Keywords"])
def test_tag_gives_a_child_age_only_if_it_names_the_audience(ingest, column):
    rows = "".join(f'{number},a.jpg,{title},"{tags}"\n' for number, (title, tags) in enumerate(AGE_GROUPS))
    items = ingest(f"id,image,title,{column}\n{rows}").dataset.items
    assert dict(zip(AGE_GROUPS, items["age_group"].to_pylist(), strict=True)) == AGE_GROUPS
