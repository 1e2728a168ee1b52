"""The page of `try --web` in Chromium: from a keystroke's answer to its pixels."""

import asyncio

from tests.support.browser import chromium, form_site

from .building import built
from .clients import TYPEAHEAD
from .race import median_and_p99, print_table
from .smart import mixed_typing

FRAME_MS = 1000 / 60
# A message that is posted from a frame's callback arrives when that frame has been painted.
# The wait for that frame to begin is left out, since it is the screen's and not the page's.
_TYPE = """async (texts) => {
  const input = [...document.querySelectorAll(".field")]
    .find((field) => field.querySelector("label").textContent === "city").querySelector("input");
  const show = DropDown.prototype.show, times = [];
  let done;
  DropDown.prototype.show = function (...answer) {
    const answered = performance.now();
    show.apply(this, answer);
    const script = performance.now() - answered;
    requestAnimationFrame(() => {
      const began = performance.now(), { port1, port2 } = new MessageChannel();
      port1.onmessage = () => done([answered, script + performance.now() - began, performance.now()]);
      port2.postMessage(0);
    });
  };
  for (const text of texts) {
    const painted = new Promise((resolve) => (done = resolve)), pressed = performance.now();
    input.value = text;
    input.dispatchEvent(new Event("input"));
    const [answered, work, end] = await painted;
    times.push([work, end - answered, end - pressed]);
    await new Promise((resolve) => setTimeout(resolve, 40));
  }
  return times;
}"""


def form(options):
    file, _ = built(options, options.main_size, "smart")
    texts = [keystroke.text for name in mixed_typing(options.names // 5 + 3) for keystroke in name]
    with form_site(file, "trip", command=TYPEAHEAD) as site:
        times = asyncio.run(_typed_into(site.url("/"), texts))
    labels = ["Script, layout and paint", "From the answer to the end of its frame", "From the key"]
    rows = []
    for label, each in zip(labels, zip(*times, strict=True), strict=True):
        median, p99 = median_and_p99(each)
        rows.append([label, *map(float, [median, p99]), median / FRAME_MS, p99 / FRAME_MS])
    heads = [f"{len(times)} keystrokes", "Median ms", "p99 ms", "Median ÷ a frame", "p99 ÷ a frame"]
    print_table(f"The form, {options.main_size}", heads, *rows)


async def _typed_into(url, texts):
    async with chromium() as browser:
        page = await browser.new_page()
        await page.goto(url)
        await page.get_by_text("Explain").click()
        return (await page.evaluate(_TYPE, texts[:20] + texts))[20:]
