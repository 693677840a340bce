"""Headless Chromium, driven as an operator would drive the console."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import (ElementClickInterceptedException,
                                        StaleElementReferenceException)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness import DEADLINE_S, HOST, OPERATOR_TOKEN, wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--no-proxy-server", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"]
DESKTOP, LAPTOP, PHONE = (1360, 900), (1200, 700), (390, 800)


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH"
    return path


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        # Chromium does not start as root with its sandbox.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
        self.driver.set_script_timeout(DEADLINE_S)
        self.resize(*DESKTOP)
        self.excuses = []  # parts of the complaints that a test expects

    def close(self):
        self.driver.quit()

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def run(self, script, *arguments):
        """Waits for a promise, if the script returns one."""
        return self.driver.execute_script(script, *arguments)

    def complaints(self):
        """Errors and breaches of the content security policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("WARNING", "SEVERE")]

    def unexcused(self):
        excuses, self.excuses = self.excuses, []
        return [each for each in self.complaints() if not any(part in each for part in excuses)]

    def leave(self):
        """Another test's server may get this port, and must not get these preferences."""
        self.run("if (location.protocol === 'http:') localStorage.clear()")
        self.driver.get("about:blank")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return wait_until(lambda: self.all(selector), selector)[0]

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(each => "
                        "each.innerText.replace(/\\s+/g, ' ').trim())", selector)

    def wait_for(self, text, selector="main"):
        wait_until(lambda: any(text in each for each in self.texts(selector)),
                   f"{text!r} in {selector}")

    def click(self, selector):
        def clicked():
            try:
                self.one(selector).click()
            except (StaleElementReferenceException, ElementClickInterceptedException):
                return False
            return True
        wait_until(clicked, f"a click on {selector}")

    def type(self, selector, text):
        """All at once, as a paste: key by key is slow."""
        wait_until(lambda: self.run("""const field = document.querySelector(arguments[0]);
            field?.focus();
            field?.select();
            return field === document.activeElement""", selector), f"the focus in {selector}")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def submit(self, selector, text):
        self.type(selector, text)
        self.press(Keys.ENTER)

    def press(self, *keys):
        """Into whatever has the focus when each key comes."""
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, selector, backwards=False):
        """Fails if the Tab key does not get there."""
        self.one(selector)
        for _ in range(40):
            if self.run("return document.activeElement.matches(arguments[0])", selector):
                return
            keys = ActionChains(self.driver)
            if backwards:
                keys.key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
            else:
                keys.send_keys(Keys.TAB).perform()
        raise AssertionError(f"the keyboard does not reach {selector}")

    def sign_in(self, server, token=OPERATOR_TOKEN):
        self.driver.get(server.url)
        self.submit("#token", token)
        self.one("main .screen")

    def visit(self, place):
        """Returns once that screen has been loaded and drawn."""
        self.run("""if (location.hash === arguments[0]) return;
            return new Promise(done => {
                addEventListener('hashchange', () => done(), {once: true});
                location.hash = arguments[0];
            })""", f"#/{place}")
        self.one("main:not([aria-busy]) .screen")

    def decide(self, action, comment="looked into it"):
        self.click(f'[data-action="{action}"]')
        self.type("dialog [name=comment]", comment)
        self.confirm()

    def confirm(self):
        self.click("dialog footer > :last-child")
        wait_until(lambda: not self.all("dialog"), "the dialog to close")
