"""Debian's Chromium, which can reach no host but this one."""

import json
import shutil

from selenium import webdriver

from docker_support import need

PHONE_WIDTH, PHONE_HEIGHT = 375, 667


def chromium(phone=True):
    need("chromedriver", "--version")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in "--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1":
        options.add_argument(flag)
    if phone:
        metrics = {"width": PHONE_WIDTH, "height": PHONE_HEIGHT, "touch": True}
        options.add_experimental_option("mobileEmulation", {"deviceMetrics": metrics})
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def requested(browser):
    """Every address that its pages have asked for since the last call."""
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    return {each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"}
