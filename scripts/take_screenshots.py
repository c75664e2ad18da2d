"""Take the README's pictures of the demo's report.

python -m scripts.take_screenshots
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from earwitness.demos import timing

DOCS = Path(__file__).parent.parent / "docs"


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1160, "height": 900})
        page.goto(timing.run(Path(folder)).path.as_uri())
        page.screenshot(path=DOCS / "report.png")
        page.locator(".call[open] .moment").click()
        page.wait_for_timeout(3000)
        page.locator(".call[open]").evaluate("(call) => call.scrollIntoView()")
        page.screenshot(
            path=DOCS / "call.png", clip={"x": 0, "y": 58, "width": 1160, "height": 520}
        )


if __name__ == "__main__":
    main()
