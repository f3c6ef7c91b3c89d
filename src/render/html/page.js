"use strict";
// What every page has: long tables that fold, and texts that can be copied.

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

// `shown` is the element that holds the text and nothing else.
function copyButton(shown) {
  const button = element("button", "Copy", { className: "copy", ariaLive: "polite" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(shown.textContent);
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      shown.hidden = false;
      getSelection().selectAllChildren(shown);
      button.textContent = "Selected: now copy it";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  return button;
}

for (const settings of document.querySelectorAll(".settings pre")) {
  settings.before(copyButton(settings));
}

// The button goes beside the text if a cell has just that, and else both go at the row's end.
for (const row of document.querySelectorAll("[data-copy]")) {
  const cells = Array.from(row.cells ?? [row]);
  const cell = cells.find((cell) => cell.textContent === row.dataset.copy);
  const shown = element("code", row.dataset.copy, { hidden: Boolean(cell) });
  const box = element("span", "", { className: cell ? "" : "to-copy" });
  box.append(shown, copyButton(shown));
  (cell ?? cells.findLast((cell) => cell.matches(".elastic")) ?? cells.at(-1)).append(box);
}
