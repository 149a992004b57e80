"""A running `indoubt workshop`, and a learner at its page."""

import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil


class Workshop:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().split()[-1]
        self.host, self.token = urlsplit(self.address).netloc, urlsplit(self.address).fragment

    @property
    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    @property
    def services(self):
        alive = (child for child in self.children if child.status() != psutil.STATUS_ZOMBIE)
        return [child for child in alive if "service.py" in child.cmdline()]


@contextmanager
def hosted(*options, env=None):
    command = ["indoubt", "workshop", "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield Workshop(process)
        finally:
            process.terminate()


class Learner:
    def __init__(self, page):
        self.page = page

    def press(self, *commands):
        for command in commands:
            self.page.press(f'[data-command="{command}"] >> nth=0', "Enter")
            self.wait()

    def click(self, at, count=1):
        """On the first choice. The mouse's events carry the time `at`, so a gap between clicks takes none."""
        box = self.page.locator(".choices button").first.bounding_box()
        mouse = self.page.context.new_cdp_session(self.page)
        click = {"x": box["x"] + 20, "y": box["y"] + 20, "button": "left", "clickCount": count, "timestamp": at}
        for half in ("mousePressed", "mouseReleased"):
            mouse.send("Input.dispatchMouseEvent", {"type": half, **click})
        self.wait()

    def wait(self):
        self.page.wait_for_selector("#room:not([aria-busy]) main")

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def phase(self):
        return self.page.get_attribute("main", "data-phase")

    @property
    def headline(self):
        return self.page.inner_text("#now")

    @property
    def move(self):
        return self.page.inner_text(".moves [aria-current]")

    @property
    def sides(self):
        """What the service believes, and what the ledger holds."""
        return self.texts(".belief"), self.texts(".entry")
