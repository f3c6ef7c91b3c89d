// The page in Chromium and in Firefox, opened as a local file. `.ci/browser` installs what this
// needs and runs it.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, before, describe, test } = require("node:test");
const { pathToFileURL } = require("node:url");

const axe = require("axe-core");

const { back, followAll, launch, paste, pointOf } = require("./browser.js");
const { LONG_RULE, writeFleet } = require("./fleet.js");

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 390, height: 800 };
const CHANGE = ["--deny", "Bash(git push *)", "--allow", "Bash(npm test)"];
// Fewer days make fewer bars, and so fewer links to follow.
const LAST_DAYS = ["--since", "2026-11-18", "fleet"];
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "whodenied-page-"));
process.on("exit", () => fs.rmSync(scratch, { recursive: true }));

// The zone is far from UTC, so that a day cut in the wrong one shows.
function whodenied(...args) {
  const options = { cwd: scratch, env: { HOME: scratch, TZ: "JST-9" }, encoding: "utf8" };
  return execFileSync(process.env.WHODENIED, args, options);
}

function make(name, ...args) {
  whodenied(...args, "-o", `${name}.html`);
  return pathToFileURL(path.join(scratch, `${name}.html`)).href;
}

writeFleet(path.join(scratch, "fleet"));
const sample = path.join(__dirname, "../../testdata/laptop");
const records = JSON.parse(whodenied("list", "--format", "json", "fleet"));
const pages = {
  fleet: make("fleet", "fleet"),
  sample: make("sample", "--root", sample, path.join(sample, "home/dev")),
  hours: make("hours", "--session", "m0d1", "fleet"),
  weeks: make("weeks", "--by", "week", ...LAST_DAYS),
  origins: make("origins", "--by", "origin", ...LAST_DAYS),
  audit: make("audit", "audit", "--ledger", "audit.db", ...LAST_DAYS),
  rules: make("rules", "rules", ...LAST_DAYS),
  suggest: make("suggest", "suggest", ...LAST_DAYS),
  simulate: make("simulate", "simulate", ...CHANGE, "fleet"),
  replayed: make("replayed", "simulate", "--all", ...CHANGE, ...LAST_DAYS),
};
const summaries = {
  summary: make("summary", "--summary", "fleet"),
  simulated: make("simulated", "simulate", "--summary", ...CHANGE, "fleet"),
};

const count = (wanted) => records.filter(wanted).length;
const text = (page, selector) => page.$eval(selector, (element) => element.textContent);
const texts = (page, selector) => page.$$eval(selector, (all) => all.map((one) => one.textContent));
const matching = async (page) => parseInt((await text(page, "output")).replaceAll(",", ""));
const field = (page, label) => text(page, `xpath///details[@open]//dt[.="${label}"]/following::dd`);
const cellOf = (page, title, words) =>
  page.$(`xpath///section[h2="${title}"]//td[contains(., "${words}")]`);
const hasFocus = (element) => element.evaluate((element) => element === document.activeElement);

function isInView(page, selector) {
  return page.$eval(selector, (element) => {
    const { top } = element.getBoundingClientRect();
    return top >= 0 && top < innerHeight;
  });
}

async function click(page, target, ...shares) {
  const element = typeof target === "string" ? await page.$(target) : target;
  await page.mouse.click(...(await pointOf(element, ...shares)));
}

async function tap(page, element, ...shares) {
  await page.touchscreen.tap(...(await pointOf(element, ...shares)));
  // The click follows a tap after a moment.
  await page.evaluate(() => new Promise((done) => setTimeout(done, 100)));
}

function fill(page, name, value) {
  return page.$eval(
    `[name=${name}]`,
    (control, value) => {
      control.value = value;
      control.dispatchEvent(new Event("input", { bubbles: true }));
    },
    value,
  );
}

async function printed(page) {
  const input = await page.pdf({ format: "A4" });
  return execFileSync("pdftotext", ["-raw", "-", "-"], { input }).toString();
}

// Each check gets a function that opens a page. No page may log, fail or load anything.
function inBrowser(name, checks) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch(name, scratch)));
    after(() => browser?.close());
    for (const [title, check] of Object.entries(checks)) {
      test(title, async () => {
        const [page, faults] = [await browser.newPage(), []];
        page.on("pageerror", (error) => faults.push(error.message));
        page.on("console", (message) => faults.push(message.text()));
        page.on("dialog", (dialog) => faults.push(dialog.message()));
        // A browser takes the icons of its own controls from `data:` addresses.
        page.on("request", (sent) => {
          if (!sent.isNavigationRequest() && !sent.url().startsWith("data:")) faults.push(sent.url());
        });
        await check(page, async (address, viewport = DESKTOP) => {
          await page.goto("about:blank");
          await page.setViewport(viewport);
          await page.goto(address);
        });
        await page.close();
        assert.deepEqual(faults, []);
      });
    }
  });
}

const everywhere = {
  async "every count leads to as many entries, and every id to its own"(page, open) {
    for (const [name, address] of Object.entries(pages)) {
      await open(address);
      const followed = await followAll(page);
      assert.ok(followed.length > 5, name);
      for (const { says, found, record, isId, to } of followed) {
        if (isId) assert.ok(found === 1 && record.includes(says), `${name} ${to}`);
        else if (/^\d+$/.test(says)) assert.equal(found, Number(says), `${name} ${to}`);
        else assert.ok(found > 0, `${name} ${to}`);
      }
    }
  },

  async "a click anywhere on a row shows exactly its denials"(page, open) {
    await open(pages.fleet);
    await click(page, await cellOf(page, "deny-rule", "Bash(rm:*)"));
    const wanted = Array(count((denial) => denial.rule === "Bash(rm:*)")).fill("rm -rf cache");
    assert.deepEqual(await texts(page, ".entry code"), wanted);
    await click(page, "#chips button");
    assert.equal(await matching(page), records.length);
  },

  async "a click or tap anywhere in a cell of the matrix shows that cell's denials"(page, open) {
    for (const [viewport, press, across, down] of [
      [DESKTOP, click, 0.06, 0.1],
      [DESKTOP, click, 0.5, 0.92],
      [{ ...PHONE, hasTouch: true }, tap, 0.3, 0.5],
    ]) {
      await open(pages.fleet, viewport);
      for (const cell of await page.$$(".matrix td.cell[style]")) {
        const [origin, blocker] = await cell.evaluate((cell) => [
          cell.parentElement.cells[0].textContent,
          cell.dataset.heading,
        ]);
        await press(page, cell, across, down);
        const wanted = count((denial) => denial.origin === origin && denial.blocker === blocker);
        assert.equal(await matching(page), wanted, `${origin} ${blocker}`);
      }
    }
    await open(pages.fleet);
    await click(page, ".matrix td.cell:empty");
    assert.equal(page.url(), pages.fleet);
  },

  async "a segment of a bar and its number show that segment's denials"(page, open) {
    for (const viewport of [DESKTOP, PHONE]) {
      await open(pages.fleet, viewport);
      const bar = await page.$("xpath///ol/li[count(.//i) > 2]");
      const numbers = await bar.$$(".segments .alone:not(:empty)");
      for (const [at, segment] of (await bar.$$("i")).entries()) {
        const says = await numbers[at].$eval("a", (link) => Number(link.innerText));
        const blocker = await segment.evaluate((segment) => segment.className);
        for (const target of [segment, numbers[at]]) {
          await click(page, await bar.$("b"));
          assert.ok((await matching(page)) > says);
          await click(page, target);
          assert.deepEqual(await texts(page, ".entry .kind"), Array(says).fill(blocker));
        }
      }
    }
  },

  async "a simulation states its change, and leads to calls with their machines"(page, open) {
    await open(pages.simulate);
    assert.match(await text(page, "section"), /The change.*Bash\(git push \*\).*Bash\(npm test\)/s);
    assert.doesNotMatch(await page.content(), /deploy production/);
    const rows = JSON.parse(whodenied("simulate", ...CHANGE, "--format", "json", "fleet")).calls;
    const stopped = rows.filter((row) => row.after === "deny");
    await click(page, await cellOf(page, "Stopped", "Bash(git push *)"));
    const origins = stopped.map((row) => row.origin).sort();
    assert.deepEqual((await texts(page, ".entry .origin")).sort(), origins);
    const sessions = new Set(stopped.map((row) => row.session_id)).size;
    assert.match(await text(page, "output"), new RegExp(`in ${sessions} sessions`));
    await click(page, "#origins a[href*=docs]");
    assert.equal(await matching(page), origins.filter((origin) => origin === "docs").length);
    const saved = await page.$('td[data-heading="Prompts saved"]');
    const says = Number(await saved.evaluate((cell) => cell.textContent));
    await click(page, saved, 0.1);
    assert.deepEqual(await texts(page, ".entry code"), Array(says).fill("npm test"));
    await click(page, ".entry summary");
    assert.equal(await field(page, "After the change"), "allow");
  },

  async "each filter narrows the list, which starts with the worst"(page, open) {
    await open(pages.fleet);
    const severities = await texts(page, ".entry em");
    assert.deepEqual([...new Set(severities)].slice(0, 3), ["high", "medium", "low"]);
    assert.equal(severities.lastIndexOf("high") + 1, count((one) => one.severity === "high"));
    await page.select("[name=order]", "latest");
    const times = await texts(page, ".entry time");
    assert.deepEqual(times, [...times].sort().reverse());
    const chosen = {
      origin: "r&d desk",
      repository: "/srv/shop",
      blocker: "deny-rule",
      severity: "high",
      aftermath: "workaround",
    };
    let left = records;
    for (const [name, value] of Object.entries(chosen)) {
      await page.select(`[name=${name}]`, value);
      left = left.filter((denial) => denial[name] === value);
      assert.ok(left.length > 0, name);
      assert.equal(await matching(page), left.length, name);
    }
    await click(page, "#clear");
    await fill(page, "from", "2026-11-04");
    await fill(page, "to", "2026-11-10");
    const inWeek = ({ time }) => time >= "2026-11-03T15" && time < "2026-11-10T15";
    assert.equal(await matching(page), count(inWeek));
  },

  async "the text filter takes phrases, and marks its hits as text"(page, open) {
    await open(pages.fleet);
    const marks = async () => [...new Set(await texts(page, "mark"))].sort();
    await fill(page, "q", "FORCE push");
    assert.equal(await matching(page), count((one) => JSON.stringify(one).includes("push --force")));
    assert.deepEqual(await marks(), ["force", "push"]);
    await fill(page, "q", "rm");
    assert.equal(await matching(page), count((one) => /\brm\b/.test(JSON.stringify(one))));
    await fill(page, "q", '"force push"');
    assert.equal(await matching(page), 0);
    await fill(page, "q", '"requires approval"');
    assert.equal(await matching(page), count((one) => one.blocker === "unanswered-prompt"));
    assert.deepEqual(await marks(), ["requires approval"]);
    await fill(page, "q", '"<img src=x onerror=alert(1)>"');
    await click(page, ".entry summary");
    assert.deepEqual(await marks(), ["<img src=x onerror=alert(1)>"]);
    assert.equal(await page.$("img"), null);
  },

  async "a workaround's record tells its story"(page, open) {
    await open(pages.fleet);
    await click(page, ".entry summary");
    assert.equal(await field(page, "Person's prompt"), "Tidy up");
    const sentence = "That was refused, so I will use another shell.";
    assert.equal(await field(page, "Agent said next"), sentence);
    assert.equal(await field(page, "Tool that ran"), "Bash");
    assert.equal(await field(page, "Route"), "other-shell: inside another shell");
  },

  async "the address holds the filter and the open denial through reload and Back"(page, open) {
    await open(pages.fleet);
    const hooks = records.filter((denial) => denial.blocker === "hook").reverse();
    await click(page, ".blockers tr.hook");
    await page.type("[name=q]", "frozen");
    await click(page, ".entry:nth-child(3) summary");
    assert.equal(await field(page, "ID"), hooks[2].id);
    await page.reload();
    assert.deepEqual([await matching(page), await field(page, "ID")], [hooks.length, hooks[2].id]);
    const query = () => page.$eval("[name=q]", (control) => control.value);
    await back(page);
    assert.deepEqual([await page.$(".entry[open]"), await query()], [null, "frozen"]);
    await back(page);
    assert.deepEqual([await query(), await matching(page)], ["", hooks.length]);
    await back(page);
    assert.equal(await matching(page), records.length);
  },

  async "a link pasted into an open tab scrolls to its denial, by any end of its id"(page, open) {
    await open(pages.fleet);
    const [{ id }] = records;
    const tail = id.slice("toolu_".length);
    for (const link of [`open=${id}`, `id=${tail}`, `open=${tail}`, tail, `q=none&open=${tail}`]) {
      await page.evaluate(() => scrollTo(0, 0));
      await paste(page, link);
      assert.equal(await field(page, "ID"), id, link);
      assert.ok(await isInView(page, ".entry[open]"), link);
      assert.ok(await hasFocus(await page.$(".entry[open] summary")), link);
    }
    await paste(page, `open=${id.at(-1)}`);
    assert.equal(await matching(page), count((denial) => denial.id.endsWith(id.at(-1))));
    await paste(page, "open=absent");
    assert.equal(await text(page, "#list"), "Nothing matches these filters.");
    await open(`${pages.fleet}#open=${tail}`);
    assert.ok(await isInView(page, ".entry[open]"));
  },

  async "Back returns the focus and the window to what was clicked"(page, open) {
    await open(pages.fleet);
    const cell = await page.$(".matrix td.cell[style]");
    await click(page, cell, 0.1);
    await click(page, ".entry:nth-child(2) summary");
    await click(page, "#clear");
    await back(page);
    assert.ok(await hasFocus(await page.$("#clear")));
    await back(page);
    assert.ok(await hasFocus(await page.$(".entry:nth-child(2) summary")));
    await back(page);
    assert.ok(await hasFocus(await cell.$("a")));
    assert.ok(await isInView(page, ":focus"));
  },

  async "the keyboard follows a bar and opens a denial"(page, open) {
    await open(pages.fleet);
    const tabTo = async (selector) => {
      for (let presses = 0; !(await page.$(`${selector}:focus`)); presses++) {
        assert.ok(presses < 40, selector);
        await page.keyboard.press("Tab");
      }
    };
    await tabTo(".trend a");
    const says = Number(await text(page, ":focus"));
    await page.keyboard.press("Enter");
    assert.equal(await matching(page), says);
    await tabTo(".entry summary");
    await page.keyboard.press(" ");
    assert.match(await field(page, "ID"), /^toolu_/);
  },

  async "nothing is wider than a phone"(page, open) {
    for (const [name, address] of Object.entries({ ...pages, ...summaries })) {
      await open(address, PHONE);
      if (name in pages) await click(page, ".entry summary");
      const widened = await page.$$eval("html, section, .scrolls", (boxes) =>
        boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent),
      );
      assert.deepEqual(widened, [], name);
    }
  },

  async "paper holds every denial and the whole of a long rule, and a filter first"(page, open) {
    await open(pages.fleet);
    const listed = (paper) => paper.match(/^\f?2026-11-\d\d \d\d:\d\d/gm).length;
    const whole = await printed(page);
    assert.ok(records.length > 100);
    assert.equal(listed(whole.split(" listed, in ")[1]), records.length);
    assert.ok(whole.indexOf(" listed, in ") > whole.indexOf("Denials by day"));
    await click(page, ".blockers tr.hook");
    const [first, rest] = (await printed(page)).split("Denials by day");
    assert.match(first.split("\f")[0], /blocker: hook/);
    assert.equal(listed(first), await matching(page));
    assert.match(rest, /Origins against blockers/);
    assert.ok(await page.$("#findings + #entries"));
    await open(pages.rules);
    assert.ok((await printed(page)).replace(/\s/g, "").includes(LONG_RULE));
  },

  async "settings, a rewrite and an offered rule can be copied"(page, open) {
    const copied = async (address, button) => {
      await open(address);
      await click(page, button);
      await page.waitForSelector('xpath///button[.="Copied"]');
      await click(page, "[name=q]");
      await page.keyboard.down("Control");
      await page.keyboard.press("v");
      await page.keyboard.up("Control");
      return page.$eval("[name=q]", (control) => control.value);
    };
    const { settings } = JSON.parse(whodenied("suggest", "--format", "json", ...LAST_DAYS));
    assert.deepEqual(JSON.parse(await copied(pages.suggest, ".settings button")), settings);
    assert.equal(await copied(pages.rules, '[data-copy^="Edit"] button'), "Edit(.env)");
    assert.match(await copied(pages.simulate, "[data-copy] button"), /^Bash\(git .*push\*?\)$/);
  },

  async "a list of many batches can be filtered to its end"(page, open) {
    const total = Number(process.env.DENIALS ?? 5000);
    const line = (_, number) => {
      const time = new Date(Date.UTC(2026, 0, 1) + number * 60_000).toISOString();
      const own = { id: `toolu_many_${number}`, subject: `make part-${number}.o`, time };
      return `${JSON.stringify({ ...records[number % records.length], ...own })}\n`;
    };
    fs.writeFileSync(path.join(scratch, "many.jsonl"), Array.from({ length: total }, line).join(""));
    await open(`${make("many", "many.jsonl")}#open=toolu_many_3`);
    assert.deepEqual([await matching(page), await field(page, "ID")], [total, "toolu_many_3"]);
    await fill(page, "q", "part-0.o");
    assert.deepEqual(await texts(page, ".entry code"), ["make part-0.o"]);
  },
};

// Only Chromium can be told to change its colours and its medium, or to run no script.
const emulated = {
  async "light and dark meet WCAG AA"(page, open) {
    for (const address of [pages.sample, pages.simulate]) {
      for (const [value, viewport] of Object.entries({ light: DESKTOP, dark: PHONE })) {
        await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
        await open(`${address}#q=p`, viewport);
        await click(page, ".entry summary");
        await page.evaluate(axe.source);
        const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
        const { violations } = await page.evaluate((runOnly) => axe.run({ runOnly }), runOnly);
        assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), []);
      }
    }
  },

  async "nothing is wider than A4 within its margins"(page, open) {
    await page.emulateMediaType("print");
    for (const [name, address] of Object.entries(pages)) {
      await open(address, { width: 703, height: 1000 });
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 703, name);
    }
  },

  async "without scripts every denial is there, and an id opens its record"(page, open) {
    await page.setJavaScriptEnabled(false);
    await open(pages.fleet);
    assert.equal((await page.$$(".entry")).length, records.length);
    assert.equal(await (await page.$("#filters")).boundingBox(), null);
    const id = await text(page, "td.id a");
    await click(page, "td.id a");
    assert.ok((await text(page, ".entry[open] pre")).includes(id));
  },
};

inBrowser("chromium", { ...everywhere, ...emulated });
inBrowser("firefox", everywhere);
