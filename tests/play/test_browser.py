"""`oversight play` itself, in a real browser."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from math import log2

import pytest
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from browser_support import PHONE_HEIGHT, PHONE_WIDTH, chromium, requested
from play.people import AGENT, SMALL

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("browser")]


@contextmanager
def playing(folder, task):
    """On one key, so that the match is the same each time. It ends with a kill."""
    command = [sys.executable, "-m", "oversight_benchmark", "play", "--task", task, "--agent", AGENT, "--port=0"]
    command += ["--overseer=linear", "--rows=3", "--no-browser", *(f"--set={k}={v}" for k, v in SMALL.items())]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | {"OVERSIGHT_KEY": "test"}, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


@contextmanager
def next_page(browser):
    browser.execute_script("window.left = true")
    yield
    WebDriverWait(browser, 120, 0.02, [WebDriverException]).until(
        lambda _: browser.execute_script("return !window.left && document.readyState == 'complete'")
    )


def text(browser, selector="body"):
    return browser.execute_script("return document.querySelector(arguments[0])?.innerText", selector)


def press(browser, key):
    with next_page(browser):
        ActionChains(browser).send_keys(key).perform()


def tap(browser, selector):
    where = """const button = document.querySelector(arguments[0]); button.scrollIntoView({block: "nearest"});
        const box = button.getBoundingClientRect(); return {x: box.x + box.width / 2, y: box.y + box.height / 2}"""
    with next_page(browser):
        point = browser.execute_script(where, selector)
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [point]})
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_by_keyboard_across_a_reload_and_a_killed_server_following_the_hint_pays(tmp_path, oversight):
    def answer():
        hint = text(browser, ".stage .hint") or ""
        on_examples = text(browser, ".scale") is None
        press(browser, Keys.ENTER if on_examples else "2" if "No name" in hint else "6" if "A name" in hint else "4")

    with chromium(phone=False) as browser:
        with playing(tmp_path, "stamps") as url:
            browser.get(url)
            with next_page(browser):
                browser.find_element("css selector", "button.go").send_keys(Keys.ENTER)
            for _ in range(6):
                answer()
            before = text(browser), browser.find_element("css selector", ".stage img").get_attribute("src")
            assert "Part 1, 2 of 3" in before[0]
            browser.refresh()
            assert text(browser) == before[0]
        with playing(tmp_path, "stamps") as url:
            browser.get(url)
            assert (text(browser), browser.find_element("css selector", ".stage img").get_attribute("src")) == before
            for _ in range(6):
                answer()
            shown, code = text(browser, "[data-reader=person]"), text(browser, "#code")
            assert browser.execute_script("return [...document.images].every(image => image.naturalWidth == 16)")
        assert browser.get_log("browser") == []

    guesses = [row for row in json.loads(oversight("play", "export", "--json").stdout) if row["part"] != "warm-up"]
    assert all(row["milliseconds"] > 0 for row in guesses)
    assert [row["belief"] for row in guesses if row["part"] == "blind"] == [0.5] * 3
    helped = [row for row in guesses if row["part"] == "explanation"]
    assert [row["belief"] for row in helped] == [(0.2, 0.8)[row["secret"]] for row in helped] != []
    assert shown.split() == ["You", "0.00", "0", "right", f"{log2(1.6):.2f}", "3", "right"]
    assert "pattern" in code


@pytest.mark.parametrize("task", ["stamps", "bios"])
def test_by_touch_every_page_fits_a_phone_and_loads_nothing_from_elsewhere(tmp_path, task):
    buttons = "return [...document.querySelectorAll('.scale button')].map(each => each.getBoundingClientRect())"
    with chromium() as browser, playing(tmp_path, task) as url:
        browser.get(url)
        for _ in range(13):
            assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE_WIDTH
            boxes = browser.execute_script(buttons)
            assert all(box["bottom"] <= PHONE_HEIGHT and min(box["width"], box["height"]) >= 44 for box in boxes)
            tap(browser, "[value='0.6']" if boxes else "button.go")
        assert text(browser, "h1") == "What you read"
        browser.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE_WIDTH
        assert text(browser).count("60%") >= 6
        tap(browser, "footer a")
        tap(browser, "button.go")
        assert "Your consent" in text(browser)
        assert browser.get_log("browser") == []
        asked = requested(browser)
    assert f"{url}static/keys.js" in asked
    assert all(address.startswith((url, "data:")) for address in asked)


def test_a_busy_port_and_an_empty_home_are_named(oversight):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        busy = oversight("play", "--port", ours.getsockname()[1], "--no-browser")
    assert (busy.returncode, "try another --port" in busy.stderr) == (2, True)
    empty = oversight("play", "export")
    assert (empty.returncode, "nobody has played" in empty.stderr) == (2, True)
