"""Take the manual's pictures of the demo's report and of a comparison.

python -m scripts.take_screenshots
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import earwitness
from earwitness.demos import timing

DOCS = Path(__file__).parent.parent / "docs"


def comparison():
    """Of two made-up agents."""
    random, rows = np.random.default_rng(3), []
    for case in range(240):
        intent, ease = random.choice(["book", "cancel", "change"]), random.normal()
        for arm, skill in {"old": 0.7, "new": 1.05}.items():
            success = ease + random.normal(skill, 0.6) > 0
            rows.append({"case": case, "arm": arm, "intent": intent, "success": success})
    return earwitness.compare(rows, metric="success", baseline="old", by="intent")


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
        page.goto(earwitness.report_comparison(comparison(), folder).as_uri())
        page.screenshot(path=DOCS / "comparison.png", full_page=True)


if __name__ == "__main__":
    main()
