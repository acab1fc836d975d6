"""Headless Chromium, driven by Selenium."""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException, WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync disable-dev-shm-usage window-size=1500,900"
)


class Browser(webdriver.Chrome):
    def element(self, xpath):
        """The first that is shown, once there is one."""

        def shown(_):
            return next((e for e in self.find_elements(By.XPATH, xpath) if e.is_displayed()), 0)

        return WebDriverWait(self, 60, 0.5, [StaleElementReferenceException]).until(shown)

    def enter_frame_with(self, text):
        """The page may replace its frame at any moment before that."""

        def entered(_):
            self.switch_to.default_content()
            self.switch_to.frame(self.element("//iframe"))
            found = self.find_elements(By.XPATH, f"//*[contains(text(), '{text}')]")
            return any(one.is_displayed() for one in found)

        WebDriverWait(self, 60, 0.5, [WebDriverException]).until(entered)

    def as_phone(self):
        screen = {"width": 375, "height": 800, "deviceScaleFactor": 1, "mobile": True}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)


@contextmanager
def chromium(profile):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in [*_FLAGS.split(), f"user-data-dir={profile}", *["no-sandbox"] * (not os.geteuid())]:
        options.add_argument(f"--{flag}")
    with (
        mock.patch.dict(os.environ, SE_OFFLINE="true", SE_AVOID_STATS="true"),
        Browser(options, webdriver.ChromeService(driver)) as browser,
    ):
        yield browser
