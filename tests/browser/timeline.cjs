// Uses the pages that tests/tests/timeline.rs has left in the current folder, as a person would.

const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [COMPUTING, MESSAGES, ERROR] = ["195,220,243", "248,190,112", "207,34,51"];
let browser;

before(async () => {
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
});
after(() => browser.close());

function testPage(title, name, steps) {
  test(title, async () => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
    const url = pathToFileURL(name).href;
    const surprises = [];
    page.setDefaultTimeout(150_000);
    page.on("pageerror", (error) => surprises.push(error.stack));
    page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
    page.on("console", (message) => message.type() === "error" && surprises.push(message.text()));
    page.on("request", (request) => request.url() === url || surprises.push(request.url()));
    await page.goto(url);
    await settle(page);
    await steps(page);
    assert.deepEqual(surprises, []);
    await page.close();
  });
}

function settle(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

async function read(page, selector) {
  await settle(page);
  return page.locator(selector).innerText();
}

/** How many pixels of each colour the lanes have, in all or in the middle of one rank's. */
async function colours(page, rank) {
  await settle(page);
  return page.locator("#lanes").evaluate(
    (canvas, y) => {
      const width = canvas.width - 104;
      const rows = y === null ? [0, width, canvas.height] : [y, width, 1];
      const { data } = canvas.getContext("2d").getImageData(0, ...rows);
      const counts = {};
      for (let at = 0; at < data.length; at += 4) {
        const colour = `${data[at]},${data[at + 1]},${data[at + 2]}`;
        counts[colour] = (counts[colour] ?? 0) + 1;
      }
      return counts;
    },
    rank === undefined ? null : laneY(rank) + 12,
  );
}

/** With few ranks, lanes have their full height. */
function laneY(rank) {
  return 24 + (rank + 0.5) * 56;
}

/** Moves along a lane from its end, until the tip has the text. */
async function pointAt(page, rank, text, down = 0) {
  const { x, y, width } = await page.locator("#lanes").boundingBox();
  for (let offset = width - 124; offset > 48; offset -= down ? 4 : 20) {
    await page.mouse.move(x + offset, y + laneY(rank) + down);
    const tip = await page.locator("#tip").textContent();
    if (tip.includes(text)) return tip;
  }
  assert.fail(`nothing in the lane of rank ${rank} says ${text}`);
}

testPage("a wait shows, with its line and its message", "late.html", async (page) => {
  assert.match(await read(page, "#summary"), /^2 ranks .* 2 messages/);
  const [sender, receiver] = [await colours(page, 0), await colours(page, 1)];
  assert.ok(sender[COMPUTING] > 50 && receiver[MESSAGES] > 50);
  const tip = await pointAt(page, 1, "// first receive");
  assert.match(tip, /^MPI_Recv.*timeline\.c:\d+MPI_Recv\(&value.*4 B from rank 0, tag 7$/);
  assert.match(
    await pointAt(page, 0, "to rank 1", 24),
    /^\d+ B to rank 1, tag \drank 0: MPI_\w+ .*rank 1: MPI_Recv/,
  );
  assert.match(await pointAt(page, 0, "after MPI_Barrier"), /^Computing/);

  await page.locator("#matrix").hover({ position: { x: 250, y: 60 } });
  assert.equal(await read(page, "#tip"), "From rank 0 to rank 1\n2 messages, 404 B");
  const withArrows = await colours(page);
  await page.uncheck("#arrows");
  assert.notDeepEqual(await colours(page), withArrows);
  await page.locator(".site", { hasText: "MPI_Isend" }).click();
  assert.equal((await colours(page, 0))[COMPUTING], undefined);
});

testPage("the wheel, dragging and the keys move the view", "late.html", async (page) => {
  const views = [await read(page, "#status")];
  await page.mouse.move(500, 150);
  await page.mouse.wheel(0, -500);
  assert.equal(
    await read(page, "#status"),
    views[0],
    "the wheel scrolls the page until the lanes have focus",
  );
  await page.focus("#lanes");
  const isTaken = (ctrlKey) =>
    page
      .locator("#lanes")
      .evaluate(
        (canvas, ctrlKey) => !canvas.dispatchEvent(new WheelEvent("wheel", { ctrlKey, cancelable: true })),
        ctrlKey,
      );
  assert.deepEqual([await isTaken(true), await isTaken(false)], [false, true]);
  await page.mouse.wheel(0, -500);
  views.push(await read(page, "#status"));
  await page.mouse.down();
  await page.mouse.move(300, 150);
  await page.mouse.up();
  views.push(await read(page, "#status"));
  await page.keyboard.press("+");
  views.push(await read(page, "#status"));
  assert.ok(await page.locator("#tip").isHidden());
  assert.equal(new Set(views).size, 4);
  await page.click("#whole");
  assert.equal(await read(page, "#status"), views[0]);
});

testPage("a finding is marked, and a guest's text stays text", "markup.html", async (page) => {
  const finding = await read(page, ".finding");
  assert.match(finding, /^error: deadlock/);
  assert.ok(finding.includes("</script><img src=name onerror=alert(1)>"));
  assert.ok((await read(page, "#title")).endsWith("<img/src=title>"));
  assert.ok((await colours(page))[ERROR] > 100);
  await pointAt(page, 1, "error: deadlock", -21);
  const titles = await page.locator(".site").evaluateAll((sites) => sites.map((site) => site.title).join());
  assert.ok(titles.includes("<img src=file onerror=alert(1)>\\u{1b}[2J:1"));
  assert.ok(titles.includes("<img src=code onerror=alert(1)> <!-- <script>"));
  assert.equal(await page.locator("img").count(), 0);

  // As at a zoom of 150%.
  await page.setViewportSize({ width: 853, height: 480 });
  const isWhole = (box) => box.scrollHeight <= box.clientHeight && box.clientWidth > 0.9 * innerWidth;
  assert.ok(
    (await page.locator("#findings").evaluate(isWhole)) && (await page.locator("#matrix").isHidden()),
  );
});

testPage("a million events on 256 ranks can be explored", "million.html", async (page) => {
  assert.match(await read(page, "#summary"), /^256 ranks .* 334,080 calls · 333,568 messages/);
  assert.match(await read(page, "#status"), /ranks 0 to 255\. Zoom in for arrows$/);
  for (const key of "++++++++]]]]") await page.keyboard.press(key);
  assert.match(await read(page, "#status"), /ranks 120 to 135/);
  await page.mouse.move(500, 300);
  assert.match(await read(page, "#tip"), /rank 12\d/);

  const matrix = page.locator("#matrix");
  await matrix.click();
  for (const key of "+++++") await page.keyboard.press(key);
  await matrix.hover({ position: { x: 40, y: 75 } });
  assert.equal(await read(page, "#tip"), "From rank 125 to rank 124\n1,303 messages, 5.09 KiB");
});

testPage("the keyboard finds the slow rank, and reads every message", "crowd.html", async (page) => {
  assert.match(await read(page, "#summary"), /rank 41 computed most/);
  await page.selectOption("#order", "computing");
  await page.focus("#lanes");
  await page.keyboard.press("ArrowRight");
  assert.match(await read(page, "#selection"), /rank 41,/);
  await page.fill("#go", "0");
  await page.keyboard.press("Enter");
  await page.focus("#lanes");
  await page.keyboard.press("End");
  const stepBackTo = async (text) => {
    for (let steps = 0; steps < 5 && !(await read(page, "#selection")).includes(text); steps++) {
      await page.keyboard.press("ArrowLeft");
    }
    return read(page, "#selection");
  };
  assert.match(await stepBackTo("tag 99"), /12 B to rank 5, tag 99, never received/);
  assert.match(await stepBackTo("MPI_Waitall"), /4 B from rank 41, tag 41/);
  assert.ok((await page.locator("#selection div").count()) > 10);
  await page.keyboard.press("Enter");
  assert.match(await read(page, "#selection"), /^MPI_Send[\s\S]*4 B to rank 0/);
});

testPage("a job that never started says why", "empty.html", async (page) => {
  assert.equal(await read(page, "#outcome"), "launch-failure");
  assert.match(await read(page, ".finding"), /missing\.wasm cannot be read/);
});
