"""Opening a page in headless Chromium. A test that uses it is marked `needs_chromium`."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")

FLAGS = (
    "headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "hide-scrollbars",
    "disable-background-networking", "disable-component-update",
    "host-resolver-rules=MAP * ~NOTFOUND",
)  # fmt: skip

# Our pages allow no script, so each is measured from outside, in a frame of the wanted width.
MEASURE = """
onload = () => {
  const seen = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, width = Number(frame.width);
    const all = [...page.querySelectorAll("html, body, body *")].filter(e => e.checkVisibility());
    const scrolls = e => e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1;
    const outside = e => e.getBoundingClientRect().right > width + 1;
    const texts = all.filter(e => [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()));
    seen[width] = {
      cut_off: all.filter(e => scrolls(e) || outside(e)).map(e => e.outerHTML.slice(0, 120)),
      smallest_font: Math.min(...texts.map(e => parseFloat(getComputedStyle(e).fontSize))),
      narrowest_image: Math.min(width, ...[...page.images].map(e => e.width)),
      broken_images: [...page.images].filter(e => !e.naturalWidth).length,
      scripts: page.scripts.length,
      text: page.body.innerText,
    };
  }
  document.body.textContent = JSON.stringify(seen);
};
"""


def chromium(page, profile, *flags):
    """What Chromium prints when it opens the file `page`, with its profile in that folder."""
    flags = [*FLAGS, *flags, f"user-data-dir={profile}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    command = [CHROMIUM, *(f"--{flag}" for flag in flags), page.as_uri()]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()


def seen_at(page, folder, widths=(1280, 390)):
    """For each width in pixels, what `MEASURE` finds in the file `page`. `folder` is scratch."""
    source = html.escape(page.read_text("utf-8"))
    frames = [f'<iframe width="{w}" height="800" srcdoc="{source}"></iframe>' for w in widths]
    outer = folder / "frames.html"
    outer.write_text(f"<meta charset=utf-8><script>{MEASURE}</script>{''.join(frames)}", "utf-8")
    body = re.search(r"<body>(.*)</body>", chromium(outer, folder / "profile", "dump-dom"), re.S)
    return {int(width): seen for width, seen in json.loads(html.unescape(body[1])).items()}


def assert_fits(page, folder):
    """Nothing is cut off or too small to read, on a laptop or a phone. Returns the page's text."""
    found = seen_at(page, folder)
    for width, seen in found.items():
        assert not seen["cut_off"], (width, seen["cut_off"][:5])
        assert seen["smallest_font"] >= 11 and seen["narrowest_image"] >= 250, width
        assert not seen["broken_images"] and not seen["scripts"]
    return found[1280]["text"]
