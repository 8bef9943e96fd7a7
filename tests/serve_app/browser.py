"""Driving the studio in Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from outfit.wardrobe.planted import NEUTRAL, find_garments

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
SIZES = {"desktop": (1440, 1000), "phone": (390, 800)}
TEE = find_garments(style=NEUTRAL, slot="top")[0]
FIRST = "#looks article:first-of-type"
both_sizes = pytest.mark.parametrize("page", SIZES, indirect=True)
IN_VIEW = "const box = arguments[0].getBoundingClientRect(); return box.top >= 0 && box.bottom <= innerHeight"


@contextmanager
def chromium(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.add_experimental_option("prefs", {"download.default_directory": f"{folder}/downloads"})
    # Chromium refuses to start as root with its sandbox on.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS.split(), *as_root, f"--user-data-dir={folder}/profile"]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, driver, size="desktop"):
        self.driver, self.size = driver, size
        self.fit()

    def fit(self):
        (width, height), is_phone = SIZES[self.size], self.size == "phone"
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def open(self, address):
        self.driver.get("about:blank")
        self.driver.get(address)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def until(self, condition):
        return WebDriverWait(self.driver, 30, 0.03, [StaleElementReferenceException]).until(lambda _: condition())

    def one(self, selector):
        return self.until(lambda: [each for each in self.all(selector) if each.is_displayed()])[0]

    def settle(self):
        self.one("body[aria-busy=false]")

    def click(self, selector, wait=True):
        """It fails if another element covers this one."""

        def click():
            self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element := self.one(selector))
            element.click()
            return True

        self.until(click)
        if wait:
            self.settle()

    def press(self, keys):
        ActionChains(self.driver).send_keys(keys).perform()
        self.settle()

    def type(self, selector, text):
        self.one(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)
        self.settle()

    def log_in(self, key):
        self.one("#login[open] input").send_keys(key, Keys.ENTER)

    def ids(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(tile => tile.dataset.id)"
        return self.driver.execute_script(script, f"{selector} figure")

    def looks(self):
        self.one("#looks article")
        self.settle()
        return [
            self.ids(f"#looks article:nth-of-type({n + 1}) .pieces") for n in range(len(self.all("#looks article")))
        ]

    def waiting(self):
        self.one("#waiting article")
        self.settle()
        return self.ids("#waiting .pieces")

    def pick(self, item_id):
        self.type("#catalog input[type=search]", item_id)
        self.click(f'#catalog figure[data-id="{item_id}"]')

    def notice(self):
        notice = self.one("#notice p")
        assert self.driver.execute_script(IN_VIEW, notice)
        return notice.text
