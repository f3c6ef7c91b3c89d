// Starts Debian's browsers without a network, and acts in a page as a person does.

const { execFileSync } = require("node:child_process");

const puppeteer = require("puppeteer-core");

const CHROMIUM_OFF = ["quic", "background-networking", "component-update", "sync", "gpu"];
const FIREFOX_PREFERENCES = {
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "app.update.enabled": false,
  "app.normandy.enabled": false,
  "extensions.update.enabled": false,
  "toolkit.telemetry.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.healthreport.uploadEnabled": false,
};
const LINKS_AT_ONCE = 80;

const onPath = (name) => execFileSync("sh", ["-c", `command -v ${name}`]).toString().trim();

// The browser keeps its files under `home`.
function launch(name, home) {
  const env = { PATH: process.env.PATH, HOME: home };
  if (name === "firefox") {
    const [executablePath, extraPrefsFirefox] = [onPath("firefox-esr"), FIREFOX_PREFERENCES];
    return puppeteer.launch({ browser: name, executablePath, env, extraPrefsFirefox });
  }
  const args = CHROMIUM_OFF.map((feature) => `--disable-${feature}`);
  // Chromium does not start as root with its sandbox.
  if (process.getuid?.() === 0) args.push("--no-sandbox");
  return puppeteer.launch({ executablePath: onPath("chromium"), env, args });
}

// Returns a point of an element in the window. `across` and `down` are shares of its size.
function pointOf(element, across = 0.5, down = 0.5) {
  return element.evaluate(
    (element, across, down) => {
      element.scrollIntoView({ block: "center", inline: "center" });
      const box = element.getBoundingClientRect();
      return [box.left + box.width * across, box.top + box.height * down].map(Math.floor);
    },
    across,
    down,
  );
}

// Does something that changes the address from outside, and waits until the page has settled.
async function afterPopstate(page, action, ...args) {
  await page.evaluate(() => {
    window.settled = new Promise((done) => {
      addEventListener("popstate", () => setTimeout(done, 150), { once: true });
    });
  });
  await page.evaluate(action, ...args);
  await page.evaluate(() => window.settled);
}

const back = (page) => afterPopstate(page, () => history.back());
const paste = (page, link) => afterPopstate(page, (link) => void (location.hash = link), link);

// Clicks every link above the list. Returns what each says, and the entries that it leads to.
async function followAll(page) {
  const [followed, address] = [[], page.url()];
  const links = await page.$$eval("#findings [data-filter]", (links) => links.length);
  // A browser lets a page change its address only so often.
  for (let first = 0; first < links; first += LINKS_AT_ONCE) {
    if (first > 0) await page.goto(`${address}?${first}`);
    followed.push(...(await page.evaluate(followSome, first, first + LINKS_AT_ONCE)));
  }
  return followed;
}

function followSome(first, end) {
  const links = Array.from(document.querySelectorAll("#findings [data-filter]")).slice(first, end);
  return links.map((link) => {
    link.click();
    return {
      to: link.dataset.filter,
      says: (link.textContent || link.title.split(": ")[1]).replaceAll(",", ""),
      isId: link.parentElement.matches(".id"),
      found: parseInt(document.querySelector("output").value.replaceAll(",", "")),
      record: document.querySelector(".entry[open]")?.textContent ?? "",
    };
  });
}

module.exports = { back, followAll, launch, paste, pointOf };
