"use strict";
// What every page has: long tables that fold, and settings that can be copied.

// The style sheet hides the rows past this many.
const ROWS_UNFOLDED = 10;
const byId = (id) => document.getElementById(id);
const counted = (number) => number.toLocaleString("en");

function element(name, text, properties) {
  return Object.assign(document.createElement(name), { textContent: text }, properties);
}

for (const table of document.querySelectorAll(".folds")) {
  const rows = table.tBodies[0].rows.length;
  if (rows <= ROWS_UNFOLDED) continue;
  const label = `Show all ${counted(rows)} rows`;
  const button = element("button", label, { className: "unfold", ariaExpanded: "false" });
  button.addEventListener("click", () => {
    const isFolded = table.classList.toggle("folds");
    button.ariaExpanded = String(!isFolded);
    button.textContent = isFolded ? label : "Show fewer";
  });
  table.after(button);
}

for (const settings of document.querySelectorAll(".settings pre")) {
  const button = element("button", "Copy", { ariaLive: "polite" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(settings.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection().selectAllChildren(settings);
      button.textContent = "Selected: now copy it";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  settings.before(button);
}
