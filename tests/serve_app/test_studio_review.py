"""The studio's Review and Decisions pages, in Chromium at desktop and phone sizes."""

import re

import pytest

from tests.serve_app.browser import FIRST, TEE, both_sizes

# The next save reaches the server, and its response is lost.
LOSE_NEXT_RESPONSE = """
const originalFetch = fetch;
window.fetch = async (url, request) => {
  const response = await originalFetch(url, request);
  if (!url.endsWith("curate")) return response;
  window.fetch = originalFetch;
  throw new TypeError("Failed to fetch");
};
"""
# Taps whatever is at the centre of an element, at these delays in milliseconds.
TAP_REPEATEDLY = """
const [element, delays, done] = arguments, { x, y, width, height } = element.getBoundingClientRect();
const tap = () => document.elementFromPoint(x + width / 2, y + height / 2).click();
delays.forEach((delay) => setTimeout(tap, delay));
setTimeout(done, delays.at(-1) + 1);
"""


@pytest.fixture
def second_tab(page, server):
    """Opens Review in the current tab and in a new one. Calling the result switches between them."""
    page.click("[data-page=review]")
    handles = [page.driver.current_window_handle]
    page.driver.switch_to.new_window("tab")
    handles.append(page.driver.current_window_handle)
    page.fit()
    page.open(f"{server.url}/healthz")
    page.driver.execute_script("sessionStorage.serverKey = arguments[0]", server.admin_key)
    page.open(f"{server.url}/#review")
    page.waiting()
    yield lambda index: page.driver.switch_to.window(handles[index])
    page.driver.switch_to.window(handles[1])
    page.driver.close()
    page.driver.switch_to.window(handles[0])


def list_badges(page, selector):
    return [badge.text for badge in page.all(f"{selector} .badge")]


def tap_repeatedly(page, selector, delays):
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element := page.one(selector))
    page.driver.execute_async_script(TAP_REPEATEDLY, element, delays)
    page.settle()


@both_sizes
def test_reviewing_decides_edits_bans_and_undoes(page, server):
    def act(key):
        page.click(f"#keys [data-key={key}]") if page.size == "phone" else page.press(key)

    def choose(number):
        page.click(f"#waiting .choice:nth-child({number})") if page.size == "phone" else page.press(str(number))

    page.click("[data-page=review]")
    seen = [page.waiting()]
    for key in "ars":
        act(key)
        seen.append(page.waiting())
    assert server.decisions() == [("approve", set(seen[0])), ("reject", set(seen[1]))]

    choose(2)
    act("w")
    edited = page.waiting()
    assert set(seen[3]) - set(edited) == {seen[3][1]}
    act("a")
    banned = page.waiting()
    choose(1)
    choose(2)
    act("b")
    assert server.decisions()[2:] == [("edit", set(edited)), ("ban", set(banned[:2]))]

    page.click("#undo") if page.size == "phone" else page.press("u")
    assert page.waiting() == banned and len(server.decisions()) == 3
    page.click("[data-page=decisions]")
    page.click("#decision-list .undo")
    assert len(server.decisions()) == len(page.all("#decision-list article")) == 2


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_two_tabs_see_confirm_and_keep_each_others_decisions(page, server, second_tab):
    second_tab(0)
    looks = []
    for key in "ra":
        looks.append(set(page.waiting()))
        page.press(key)
    second_tab(1)
    page.until(lambda: list_badges(page, "#waiting") == ["Rejected"])
    page.click("#keys .approve", wait=False)
    page.one("#overrule[open]")
    assert set(page.ids("#overrule")) == looks[0]
    page.click("#overrule [autofocus]")
    assert server.decisions() == [("reject", looks[0]), ("approve", looks[1])]

    page.click("#keys .approve", wait=False)
    page.click("#overrule[open] .danger:enabled")
    # This look was already in the queue when the other tab approved it.
    assert set(page.waiting()) == looks[1] and list_badges(page, "#waiting") == ["Approved"]
    page.press("a")
    page.click("[data-page=decisions]")
    assert list_badges(page, "#decision-list") == ["Approved"] * 3 + ["Rejected", "Overruled"]

    second_tab(0)
    page.press("u")
    assert "is still approved" in page.notice()
    assert server.decisions() == [("approve", looks[0]), ("approve", looks[1])]
    second_tab(1)
    page.until(lambda: len(page.all("#decision-list article")) == 3)


def test_undo_stack_survives_undo_in_the_list_and_lost_responses(page, server):
    page.click("[data-page=review]")
    look = page.waiting()
    page.press("r")
    page.click("[data-page=decisions]")
    page.click("#decision-list .undo")
    page.click("[data-page=review]")
    page.press("u")
    assert server.decisions() == [("reject", set(look))]
    page.press("u")
    assert server.decisions() == [] and page.waiting() == look

    for retry_keys in ("r", ""):
        page.driver.execute_script(LOSE_NEXT_RESPONSE)
        page.press("r")
        assert "may or may not have been saved" in page.notice()
        page.press(retry_keys)
        assert server.decisions() == [("reject", set(look))]
        page.press("u")
        assert server.decisions() == [] and page.waiting() == look and not page.one("#undo").is_enabled()


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_repeated_taps_decide_once(page, server):
    page.pick(TEE.item_id)
    composed = page.looks()[0]
    tap_repeatedly(page, f"{FIRST} .approve", [0, 300])
    page.click("[data-page=review]")
    queued = page.waiting()
    tap_repeatedly(page, "#keys .approve", [0, 300, 600, 900])
    assert server.decisions() == [("approve", set(composed)), ("approve", set(queued))]

    # The approval is asked for while the swap is pending, so the edited look is unseen.
    page.press("2")
    page.driver.execute_script("for (const key of 'wa') document.querySelector(`#keys [data-key=${key}]`).click()")
    page.settle()
    assert "The look changed" in page.notice()
    page.click("[data-page=decisions]")
    tap_repeatedly(page, "#decision-list .undo", [0, 300])
    assert server.decisions() == [("approve", set(composed))]


def test_review_skips_a_queued_look_with_an_unpublished_item(page, server):
    first, second = (each["look"] for each in server.get("/v1/queue").json()["looks"][:2])
    draft = next(card for card in second["items"] if card["item_id"] not in first["item_ids"])
    page.click("[data-page=review]")
    assert page.waiting() == first["item_ids"]
    try:
        server.wait_for_version(
            server.change(items=[{"item_id": draft["item_id"], "price": 0}]).json()["model_version"]
        )
        page.press("s")
        assert draft["item_id"] not in page.waiting()
        assert server.decide(ban=[draft["item_id"]]).status_code == 200
        page.click("[data-page=decisions]")
        page.until(lambda: page.one("#decision-list .name").text == "Unpublished or removed")
    finally:
        restored = server.change(items=[{"item_id": draft["item_id"], "price": draft["price"]}])
        server.wait_for_version(restored.json()["model_version"])


def test_decisions_are_imported_and_exported(page, server, profile):
    (profile / "table.csv").write_text("decision,items\nban,sku1 sku2\nban,sku3\n")
    page.click("[data-page=decisions]")
    page.all("#import")[0].send_keys(str(profile / "table.csv"))
    page.until(lambda: sorted(page.ids("#decision-list")) == ["sku1", "sku2", "sku3"])
    page.click("#export")
    page.until((exported := profile / "downloads" / "decisions.csv").exists)
    assert re.search(r'ban,"sku(1, sku2|2, sku1)"', exported.read_text())
    page.click("#undo")
    assert server.decisions() == []
