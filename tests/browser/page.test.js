// The page in Chromium, opened as a local file. `.ci/browser` installs what this needs and runs it.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, afterEach, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");

const axe = require("axe-core");
const { chromium } = require("playwright-core");

const { LONG_RULE, writeFleet } = require("./fleet.js");

const OFFLINE = ["quic", "background-networking", "component-update", "sync", "gpu"];
const PHONE = { viewport: { width: 390, height: 800 } };
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "whodenied-page-"));
const pages = {};
const faults = [];
let browser, records;

// The zone is far from UTC, so that a day cut in the wrong one shows.
function whodenied(...args) {
  const options = { cwd: scratch, env: { HOME: scratch, TZ: "JST-9" }, encoding: "utf8" };
  return execFileSync(process.env.WHODENIED, args, options);
}

function make(name, ...args) {
  whodenied(...args, "-o", `${name}.html`);
  return pathToFileURL(path.join(scratch, `${name}.html`)).href;
}

async function open(address, options) {
  const page = await browser.newPage(options);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (it) => it.isNavigationRequest() || faults.push(`loaded ${it.url()}`));
  await page.goto(address);
  return page;
}

const matching = async (page) => parseInt((await page.textContent("output")).replace(/,/g, ""));
const count = (wanted) => records.filter(wanted).length;
const openId = (page) => page.textContent('.denial[open] dt:text-is("id") + dd');

before(async () => {
  writeFleet(path.join(scratch, "fleet"));
  const sample = path.join(__dirname, "../../testdata/laptop");
  records = JSON.parse(whodenied("list", "--format", "json", "fleet"));
  pages.fleet = make("fleet", "fleet");
  pages.sample = make("sample", "--root", sample, path.join(sample, "home/dev"));
  pages.hours = make("hours", "--session", "m0d1", "fleet");
  pages.weeks = make("weeks", "--by", "week", "fleet");
  pages.origins = make("origins", "--by", "origin", "fleet");
  pages.summary = make("summary", "--summary", "fleet");
  for (const command of ["rules", "suggest"]) pages[command] = make(command, command, "fleet");
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  browser = await chromium.launch({ executablePath, args: OFFLINE.map((it) => `--disable-${it}`) });
});

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  assert.deepEqual(faults.splice(0), []);
});

after(async () => {
  await browser?.close();
  fs.rmSync(scratch, { recursive: true });
});

test("every count leads to as many denials, and every id to its own", async () => {
  for (const name of ["fleet", "sample", "hours", "weeks", "origins", "rules", "suggest"]) {
    const page = await open(pages[name]);
    const followed = await page.$$eval("a[data-filter]", (links) =>
      links.map((link) => {
        link.click();
        const says = (link.querySelector("b") ?? link).textContent;
        const record = document.querySelector(".denial[open]")?.textContent ?? "";
        const found = parseInt(document.querySelector("output").value);
        return { says, found, record, isId: link.parentElement.matches(".id"), to: link.hash };
      }),
    );
    assert.ok(followed.length > 5, name);
    for (const { says, found, record, isId, to } of followed) {
      if (isId) assert.ok(found === 1 && record.includes(says), `${name} ${to}`);
      else if (/^\d+$/.test(says)) assert.equal(found, Number(says), `${name} ${to}`);
      else assert.ok(found > 0, `${name} ${to}`);
    }
  }
});

test("a click anywhere on a row shows exactly its denials", async () => {
  const page = await open(pages.fleet);
  await page.click('section.deny-rule td:has-text("Bash(rm:*)")');
  const calls = await page.locator(".denial code").allTextContents();
  assert.deepEqual(calls, Array(count((it) => it.rule === "Bash(rm:*)")).fill("rm -rf cache"));
  await page.click("#chips button");
  assert.equal(await matching(page), records.length);
});

test("each filter narrows the list", async () => {
  const page = await open(pages.fleet);
  const chosen = {
    origin: "r&d desk",
    repository: "/srv/shop",
    blocker: "deny-rule",
    aftermath: "workaround",
  };
  let left = records;
  for (const [name, value] of Object.entries(chosen)) {
    await page.selectOption(`[name=${name}]`, value);
    left = left.filter((it) => it[name] === value);
    assert.ok(left.length > 0, name);
    assert.equal(await matching(page), left.length, name);
  }
  await page.click("#clear");
  await page.fill("[name=from]", "2026-11-04");
  await page.fill("[name=to]", "2026-11-10");
  const inWeek = (it) => it.time >= "2026-11-03T15" && it.time < "2026-11-10T15";
  assert.equal(await matching(page), count(inWeek));
});

test("the text filter takes phrases, and marks its hits as text", async () => {
  const page = await open(pages.fleet);
  const marks = async () => [...new Set(await page.locator("mark").allTextContents())].sort();
  await page.fill("[name=q]", "FORCE push");
  assert.equal(await matching(page), count((it) => JSON.stringify(it).includes("push --force")));
  assert.deepEqual(await marks(), ["force", "push"]);
  await page.fill("[name=q]", "rm");
  assert.equal(await matching(page), count((it) => /\brm\b/.test(JSON.stringify(it))));
  await page.fill("[name=q]", '"force push"');
  assert.equal(await matching(page), 0);
  await page.fill("[name=q]", '"requires approval"');
  assert.equal(await matching(page), count((it) => it.blocker === "unanswered-prompt"));
  assert.deepEqual(await marks(), ["requires approval"]);
  await page.fill("[name=q]", '"<img src=x onerror=alert(1)>"');
  await page.click(".denial summary");
  assert.deepEqual(await marks(), ["<img src=x onerror=alert(1)>"]);
  assert.equal(await page.locator("img").count(), 0);
});

test("the address holds the filter and the open denial through reload and Back", async () => {
  const page = await open(pages.fleet);
  const hooks = records.filter((it) => it.blocker === "hook").reverse();
  await page.click(".blockers tr.hook");
  await page.locator("[name=q]").pressSequentially("frozen");
  await page.click(".denial:nth-child(3) summary");
  assert.equal(await openId(page), hooks[2].id);
  await page.reload();
  assert.deepEqual([await matching(page), await openId(page)], [hooks.length, hooks[2].id]);
  await page.goBack();
  assert.equal(await page.locator(".denial[open]").count(), 0);
  assert.equal(await page.inputValue("[name=q]"), "frozen");
  await page.goBack();
  assert.deepEqual([await page.inputValue("[name=q]"), await matching(page)], ["", hooks.length]);
  await page.goBack();
  assert.equal(await matching(page), records.length);
  const last = await open(`${pages.fleet}#open=${records[0].id}`);
  assert.equal(await openId(last), records[0].id);
});

test("the keyboard follows a bar and opens a denial", async () => {
  const page = await open(pages.fleet);
  const tabTo = async (selector) => {
    for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
      assert.ok(presses < 25, selector);
      await page.keyboard.press("Tab");
    }
  };
  await tabTo(".trend a");
  const says = Number(await page.textContent(":focus b"));
  await page.keyboard.press("Enter");
  assert.equal(await matching(page), says);
  await tabTo(".denial summary");
  await page.keyboard.press("Space");
  assert.match(await openId(page), /^toolu_/);
});

test("nothing is wider than a phone", async () => {
  for (const [name, address] of Object.entries(pages)) {
    const page = await open(`${address}#open=${records.at(-1).id}`, PHONE);
    const widened = await page.$$eval("html, section, .scrolls", (boxes) =>
      boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent),
    );
    assert.deepEqual(widened, [], name);
  }
});

test("light and dark meet WCAG AA", async () => {
  for (const options of [{ colorScheme: "light" }, { colorScheme: "dark", ...PHONE }]) {
    const page = await open(`${pages.sample}#q=e`, options);
    await page.click(".denial summary");
    await page.evaluate(axe.source);
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
    const { violations } = await page.evaluate((runOnly) => axe.run({ runOnly }), runOnly);
    assert.deepEqual(violations.map((it) => `${it.id}: ${it.nodes[0].html}`), []);
  }
});

test("A4 holds every denial and the whole of a long rule", async () => {
  const printed = async (address) => {
    // This is the width of the paper within its margins.
    const page = await open(address, { viewport: { width: 703, height: 1000 } });
    const pdf = await page.pdf({ preferCSSPageSize: true });
    await page.emulateMedia({ media: "print" });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 703);
    assert.match(execFileSync("pdfinfo", ["-"], { input: pdf }).toString(), /\(A4\)/);
    return execFileSync("pdftotext", ["-raw", "-", "-"], { input: pdf }).toString();
  };
  const list = (await printed(pages.fleet)).split("Denials, latest first")[1];
  assert.ok(records.length > 100);
  assert.equal(list.match(/2026-11-\d\d \d\d:\d\d/g).length, records.length);
  assert.ok((await printed(pages.rules)).replace(/\s/g, "").includes(LONG_RULE));
  assert.match(await printed(pages.sample), /dialog-declined/);
});

test("suggest opens with its settings, and they can be copied", async () => {
  const page = await open(pages.suggest, { permissions: ["clipboard-read", "clipboard-write"] });
  const top = async (selector) => (await page.locator(selector).first().boundingBox()).y;
  assert.ok((await top(".settings")) < (await top(".figures")));
  await page.click(".settings button");
  await page.waitForSelector('button:text-is("Copied")');
  const copied = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
  assert.deepEqual(copied, JSON.parse(whodenied("suggest", "--format", "json", "fleet")).settings);
});

test("without scripts every denial is there, and an id opens its record", async () => {
  const page = await open(pages.fleet, { javaScriptEnabled: false });
  assert.equal(await page.locator(".denial").count(), records.length);
  assert.equal(await page.locator("#filters, button").filter({ visible: true }).count(), 0);
  const id = await page.textContent("td.id a");
  await page.click("td.id a");
  assert.ok((await page.textContent(".denial[open] pre")).includes(id));
});

test("a list of many batches can be filtered to its end", async () => {
  const total = Number(process.env.DENIALS ?? 5000);
  const line = (_, number) => {
    const time = new Date(Date.UTC(2026, 0, 1) + number * 60_000).toISOString();
    const own = { id: `toolu_many_${number}`, subject: `make part-${number}.o`, time };
    return `${JSON.stringify({ ...records[number % records.length], ...own })}\n`;
  };
  fs.writeFileSync(path.join(scratch, "many.jsonl"), Array.from({ length: total }, line).join(""));
  const page = await open(`${make("many", "many.jsonl")}#open=toolu_many_3`);
  assert.deepEqual([await matching(page), await openId(page)], [total, "toolu_many_3"]);
  await page.fill("[name=q]", "part-0.o");
  assert.deepEqual(await page.locator(".denial code").allTextContents(), ["make part-0.o"]);
});
