"""Makes docs/images/console.png: the example web tier on the sandbox, while an alarm grows it.

Run `python tools/console_screenshot.py`. It needs the system's `chromium`.
"""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.console import chromium, console, page_of, web_tier  # noqa: E402


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as state,
        console(Path(state)) as host,
        chromium() as browser,
    ):
        api = host.client()
        stack = web_tier(api, min_size=3, cooldown=0)
        host.sandbox.build_seconds = 600  # so that the new member is still on its way
        api.call("POST", f"{stack}/resources/grow/signal", {})
        page = browser.new_page(viewport={"width": 1080, "height": 850}, reduced_motion="reduce")
        page.set_default_timeout(120_000)
        page.goto(page_of(stack))
        page.locator(".node.busy button").click()
        page.mouse.move(0, 0)
        page.screenshot(path=ROOT / "docs" / "images" / "console.png")


if __name__ == "__main__":
    main()
