"""How long the workshop's page takes from each click to its painted result, over every lesson, in Chromium."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict

from playwright.sync_api import Page, sync_playwright
from timing import BIN

TARGET = 2.0
_CLICK = """async (button) => {
  const began = performance.now(), room = document.getElementById("room");
  await new Promise((shown) => {
    new MutationObserver(shown).observe(room, { childList: true });
    button.click();
  });
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return [button.dataset.command.split(":")[0], (performance.now() - began) / 1000];
}"""


def walk(page: Page) -> dict[str, list[float]]:
    seconds = defaultdict(list)

    def click(selector: str) -> None:
        kind, took = page.locator(selector).first.evaluate(_CLICK)
        seconds[kind].append(took)

    page.wait_for_selector("main")
    for lesson in range(page.locator("nav button").count()):
        click(f"nav button >> nth={lesson}")
        while (phase := page.get_attribute("main", "data-phase")) != "fixed":
            if phase == "trouble":
                sys.exit(page.inner_text(".telling"))
            click(".choices button:focus")
    return seconds


def main() -> None:
    began = time.monotonic()
    command = [BIN / "indoubt", "workshop", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as workshop:
        try:
            address = workshop.stdout.readline().split()[-1]
            print(f"from the command to its address: {time.monotonic() - began:.2f} s")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
                page = browser.new_page()
                page.goto(address)
                seconds = walk(page)
        finally:
            workshop.terminate()
    for kind, times in seconds.items():
        print(f"{kind:10} {len(times):3} clicks, median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    if max(map(max, seconds.values())) > TARGET:
        sys.exit(f"a click took more than {TARGET:g} s")


if __name__ == "__main__":
    main()
