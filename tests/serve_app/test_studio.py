"""The studio's Compose page, /docs and the example product page, in Chromium at desktop and phone sizes."""

import json
import os
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from selenium.webdriver import Keys

from outfit.model.model import Model
from outfit.wardrobe.planted import NEUTRAL, find_garments, garments
from tests.serve_app.browser import FIRST, SIZES, TEE, Page, both_sizes

HOSTILE = "<img src=x onerror=alert(1)><b>'$(exit)"
# A request for a look or for items that is made again first gets its earlier answer, once.
LATE_REPLICA = """
const [ask, earlier] = [fetch, new Map()];
window.fetch = async (url, request) => {
  const key = url + request.body, stale = earlier.get(key);
  if (stale) return earlier.set(key, null) && stale;
  const response = await ask(url, request);
  if (/v1.(look|items)/.test(url) && !earlier.has(key)) earlier.set(key, response.clone());
  return response;
};
"""


def open_controls(page):
    if page.size == "phone":
        page.click("#controls summary")


def repeated_by_curl(page, server):
    page.click("#show-curl")
    command = page.one("#copy[open] textarea").get_property("value")
    page.click("#copy button")
    assert server.admin_key not in command
    environment = {"PATH": os.environ["PATH"], "OUTFIT_API_KEY": server.api_key}
    printed = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, check=True, text=True).stdout
    answers = json.loads(f"[{printed.replace('}{', '},{')}]")
    return [look["item_ids"] for answer in answers for look in answer.get("outfits", [answer])]


@both_sizes
def test_edits_survive_quick_clicks_a_lock_back_a_reload_and_a_link(page, server):
    page.pick(TEE.item_id)
    before = page.looks()
    # Both land before the first is answered.
    page.driver.execute_script(
        f"[...document.querySelectorAll('{FIRST} .swap')].slice(-2).forEach(each => each.click())"
    )
    swapped = page.looks()
    gone, (new, _) = set(before[0]) - set(swapped[0]), set(swapped[0]) - set(before[0])
    assert len(gone) == 2 and swapped[1:] == before[1:]
    assert repeated_by_curl(page, server) == swapped

    page.click(f'{FIRST} figure[data-id="{new}"] .lock')
    locked = page.looks()
    assert locked[0] == swapped[0] and all(new in look and gone.isdisjoint(look) for look in locked)
    page.driver.back()
    page.until(lambda: page.looks() == swapped)
    page.driver.forward()
    page.driver.refresh()
    assert page.looks() == locked

    page.click(f"{FIRST} .more")
    page.click("#picker .suggestions .choice")
    assert len(set(page.looks()[0]) - set(locked[0])) == 1
    page.click("#undo")
    page.click("#share")
    link, own = page.one("#copy textarea").get_property("value"), page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    page.fit()
    page.open(link)
    page.log_in(server.api_key)
    assert page.looks() == locked

    page.click(f"{FIRST} .approve-edit", wait=False)
    page.log_in("wrong")
    assert "wrong" in page.one("#login[open] [role=alert]").text
    page.log_in(server.admin_key)
    assert page.one(f"{FIRST} .badge").text == "Approved" and server.decisions() == [("edit", set(locked[0]))]
    page.driver.close()
    page.driver.switch_to.window(own)


def test_work_goes_on_after_a_restart_at_either_size(page, server):
    page.pick(TEE.item_id)
    looks = page.looks()
    page.click(f"{FIRST} .approve")
    server.stop()
    try:
        page.click("#looks article:last-child .reject")
        assert page.notice().startswith("The server ")
    finally:
        server.start()
    page.click("#looks article:last-child .reject")
    for size in SIZES:
        Page(page.driver, size).driver.refresh()
        assert page.looks() == looks
        assert [badge.text for badge in page.all("#looks .badge")] == ["Approved", "Rejected"]


@both_sizes
def test_words_alone_and_sliders_steer_and_errors_are_plain_and_in_view(page):
    open_controls(page)
    page.type("#words", "red")
    assert page.looks()
    page.click("#reset")
    page.pick(TEE.item_id)
    leading = []
    for number in range(2):
        page.click("#reset")
        page.all("#styles input")[number].send_keys(Keys.END)
        leading.append({garments()[each].style for each in page.looks()[0]} - {NEUTRAL})
    assert leading[0].isdisjoint(leading[1])
    assert [each.text for each in page.all("#styles output")][:3] == ["0%", "100%", "0%"]
    assert [row.text.split()[0] for row in page.all(f"{FIRST} .mixture")] == ["Requested", "Achieved"]

    page.type("#budget", "-5")
    assert page.notice() == "The budget must be an amount such as 150 or 99.90, not “-5”."
    page.type("#budget", "5")
    assert "the cheapest look costs" in page.notice() and page.all("#looks article") == []


def test_browsing_reaches_every_item(page):
    def reaches_the_end():
        page.driver.execute_script("document.querySelector('#catalog .shelf').scrollBy(0, 9999)")
        return sorted(page.ids("#catalog")) == sorted(garments())

    page.until(reaches_the_end)
    assert page.one("#catalog figure .id").text == page.ids("#catalog")[0]


def test_sliders_follow_style_numbers_that_have_gaps(page, server):
    model = Model.load(server.folder)
    server.serve(replace(model, styles=[replace(style, index=19 - 2 * style.index) for style in model.styles]))
    try:
        page.driver.refresh()
        page.one("#styles input").send_keys(Keys.END)
        page.looks()
        requested = page.one(f"{FIRST} .mixture").find_elements("css selector", "i")
        assert requested[0].get_attribute("title") == f"{page.one('#styles span').text}: 100%"
        assert len(requested) == len(model.styles)
    finally:
        server.serve(model)


def test_a_wrong_file_blocks_nothing_and_a_photo_is_judged_in_the_slot_shown(page, server, wardrobe):
    (upload,) = page.all("#photo")
    upload.send_keys(str(wardrobe / "items.csv"))
    assert "“items.csv” is not a photo" in page.notice() and page.ids("#locked") == []

    page.type("#words", f"black {HOSTILE}")
    upload.send_keys(str(wardrobe / "images" / f"{find_garments(slot='top', pattern='stripes')[0].item_id}.jpg"))
    assert page.one("#locked select").get_property("value") == "top"
    assert "photo-1" in page.looks()[0] and repeated_by_curl(page, server) == page.looks()

    page.pick(find_garments(slot="bottom", pattern="floral")[0].item_id)
    page.click("#verdict .why")
    assert "in the photo" in page.one("#verdict .clash").text
    offered = page.ids("#verdict")[0]
    page.click("#verdict .choice")
    assert offered in page.looks()[0] and len(page.ids("#locked")) == 2

    page.click("#undo")
    page.one("#locked select").send_keys("outerwear")
    page.until(lambda: "top" in [garments()[each].slot for each in page.looks()[0] if each != "photo-1"])


def test_an_update_shows_by_itself_and_a_title_with_html_as_text(page, server):
    page.driver.execute_script(LATE_REPLICA)
    page.pick(TEE.item_id)
    total, price = page.one(f"{FIRST} .total").text, server.get("/v1/items", id=TEE.item_id).json()["items"][0]["price"]
    server.change(items=[{"item_id": TEE.item_id, "title": HOSTILE, "price": 77.25}])
    try:
        captions = f'figure[data-id="{TEE.item_id}"] figcaption'
        page.until(
            lambda: (
                {each.get_property("textContent") for each in page.all(captions)} == {f"{HOSTILE}{TEE.item_id}77.25"}
            )
        )
        assert page.one(f"{FIRST} .total").text != total and page.all("img[src=x]") == []
    finally:
        server.wait_for_version(
            server.change(items=[{"item_id": TEE.item_id, "title": TEE.title, "price": price}]).json()["model_version"]
        )


@both_sizes
def test_the_example_page_shows_looks_with_no_key(page, server, tmp_path):
    example = Path(__file__).parents[2] / "examples" / "product-page.html"
    (tmp_path / "index.html").write_text(example.read_text().replace("http://127.0.0.1:8000", server.url))
    with ThreadingHTTPServer(
        ("127.0.0.1", server.shop_port), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.open(f"http://127.0.0.1:{server.shop_port}/")
        page.until(lambda: page.one(".look img").get_property("naturalWidth"))
        site.shutdown()
    looks = server.get("/v1/items/sku1/looks").json()["outfits"]
    assert [each.text for each in page.all(".look a")] == [
        f"{card['title']}\n{card['price']:.2f}" for look in looks for card in look["items"]
    ]


def test_the_api_description_loads_nothing_from_elsewhere(page, server):
    page.open(f"{server.url}/docs")
    assert page.one('[data-path="/v1/generate"]').is_displayed()
