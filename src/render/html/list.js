
// The list of denials. The address is its only state: every control and link changes the address,
// and the list is drawn from that.
//
// With scripts on, a browser keeps what is in a noscript element as text, which loads far faster
// than elements. So a denial stays the escaped markup that it was written as until it is shown.

const STEP = 100;
const MAX_PRINTED = 2000;
// A line of a record has the field's name in this many columns.
const NAME_WIDTH = 19;
const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"', nbsp: "\u00a0" };
// These fields say what happened, so they come first.
const FIRST_FIELDS = ["subject", "reason", "rule", "hook", "message", "aftermath_subject"];

function between(text, start, end) {
  const from = text.indexOf(">", text.indexOf(start)) + 1;
  return text.slice(from, text.indexOf(end, from));
}

function decode(markup) {
  const character = (_, code, name) => (code ? String.fromCharCode(code) : ENTITIES[name]);
  return markup.replace(/&(?:#(\d+)|(\w+));/g, character);
}

class Denial {
  constructor(markup, place) {
    this.markup = markup;
    this.place = place;
    this.choices = /data-is="([^"]*)"/.exec(markup)[1].split(" ").map(Number);
    this.time = between(markup, "<time", "<");
  }

  get record() {
    return decode(between(this.markup, "<pre", "</pre>"));
  }

  get id() {
    return (this.knownId ??= decode(/\nid +(.*)/.exec(this.markup)[1]));
  }

  // The values without their names, which would match every denial.
  get text() {
    return (this.knownText ??= this.record.replace(/^\w+/gm, "").toLowerCase());
  }

  get fields() {
    const lines = (field) => field.split("\n").map((line) => line.slice(NAME_WIDTH));
    const fields = this.record.slice(0, -1).split(/\n(?=\w)/);
    const named = fields.map((field) => [/\w+/.exec(field)[0], lines(field).join("\n")]);
    const rank = ([name]) => (FIRST_FIELDS.includes(name) ? 0 : 1);
    return named.sort((one, other) => rank(one) - rank(other));
  }
}

// A pattern for each word, and for each phrase in quotes.
function termsOf(query) {
  const found = query.toLowerCase().matchAll(/["“”]([^"“”]*)["“”]?|(\S+)/g);
  const terms = Array.from(found, ([, phrase, word]) => (phrase ?? word).trim()).filter(Boolean);
  return terms.map((term) => {
    const pattern = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
    // Somebody who looks for `rm` does not want every "permission".
    return /^[a-z]{1,3}$/.test(term) ? `(?<![a-z])${pattern}` : pattern;
  });
}

function highlight(root, terms) {
  if (terms.length === 0) return;
  const pattern = new RegExp(`(${terms.join("|")})`, "i");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    const parts = text.data.split(pattern);
    text.replaceWith(...parts.map((part, at) => (at % 2 ? element("mark", part) : part)));
  }
}

// The words around the first hit, for a denial whose own line does not show it.
function excerpt(denial, terms) {
  const pattern = new RegExp(terms.join("|"), "i");
  const [name, value] = denial.fields.find(([, value]) => pattern.test(value)) ?? ["", ""];
  const start = Math.max(0, value.search(pattern) - 30);
  return `${name}: ${start > 0 ? "…" : ""}${value.slice(start, start + 200)}`;
}

function describeRow(number) {
  const row = byId(`row${number}`);
  const title = row?.closest("section").querySelector("h2")?.textContent;
  const cell = row?.querySelector(".elastic:not(:empty)") ?? row?.querySelector(".fixed");
  return [title, cell?.textContent].filter(Boolean).join(": ") || "One row of a table";
}

class List {
  address = new URLSearchParams();
  controls = Array.from(byId("filters").querySelectorAll("[name]"));
  selects = this.controls.filter((control) => control.options);
  box = byId("list");
  shown = new Map();

  constructor() {
    const rows = this.box.innerHTML.match(/<details class="denial"[^]*?<\/details>/g);
    this.denials = rows.map((markup, place) => new Denial(markup, place));
  }

  value(name) {
    return this.address.get(name) ?? "";
  }

  // One test for each part of the address that is set.
  tests() {
    const tests = [];
    const add = (name, test) => this.value(name) && tests.push(test(this.value(name)));
    this.selects.forEach((select, facet) =>
      add(select.name, (value) => {
        if (select.name === "blocker" && value === "counted") return (it) => it.choices.at(-1);
        const options = Array.from(select.querySelectorAll("[data-choice]"));
        const choice = options.findIndex((option) => option.value === value);
        return (it) => it.choices[facet] === choice;
      }),
    );
    add("from", (day) => (it) => it.time >= day);
    add("to", (day) => (it) => it.time && it.time.slice(0, day.length) <= day);
    add("hour", (hour) => (it) => it.time.slice(-5, -3) === hour);
    add("row", (number) => {
      const places = new Set(byId(`row${number}`)?.dataset.denials.split(" "));
      return (it) => places.has(String(it.place));
    });
    add("id", (id) => (it) => it.id === id);
    for (const pattern of this.terms.map((term) => new RegExp(term))) {
      tests.push((it) => pattern.test(it.text));
    }
    return tests;
  }

  draw() {
    this.address = new URLSearchParams(location.hash.slice(1));
    const filter = new URLSearchParams(this.address);
    filter.delete("open");
    if (String(filter) !== this.drawnFilter) this.drawMatches();
    this.drawnFilter = String(filter);

    const id = this.value("open");
    const at = id ? this.matches.findIndex((denial) => denial.id === id) : -1;
    if (at >= this.end) this.showFrom(at < MAX_PRINTED ? 0 : at, at + STEP);
    for (const [details, denial] of this.shown) {
      if (denial === this.matches[at]) this.fill(details, denial);
      details.open = denial === this.matches[at];
    }
  }

  drawMatches() {
    this.terms = termsOf(this.value("q"));
    const tests = this.tests();
    this.matches = this.denials.filter((denial) => tests.every((test) => test(denial)));
    for (const control of this.controls) {
      // Setting a date while it is typed would empty its other parts.
      if (control.value !== this.value(control.name)) control.value = this.value(control.name);
    }
    const [some, all] = [this.matches.length, this.denials.length].map(counted);
    byId("status").querySelector("output").value = `${some} of ${all} listed`;
    byId("clear").hidden = tests.length === 0;
    this.drawChips();
    this.showFrom(0, STEP);
  }

  // A chip stands for a filter that has no control. On paper, every filter has one.
  drawChips() {
    const labels = { row: describeRow, id: (id) => id, hour: (hour) => `${hour}:00 to ${hour}:59` };
    const chosen = Array.from(this.address).filter(([name, value]) => value && name !== "open");
    const chips = chosen.map(([name, value]) => {
      if (!Object.hasOwn(labels, name)) {
        return element("span", `${name === "q" ? "text" : name}: ${value}`, { className: "paper" });
      }
      const chip = element("button", labels[name](value), { title: "Remove this filter" });
      chip.addEventListener("click", () => {
        this.change(name, "");
        this.reveal();
      });
      return chip;
    });
    byId("chips").replaceChildren(...chips);
  }

  showFrom(start, end) {
    this.box.replaceChildren();
    this.shown.clear();
    this.start = this.end = start;
    if (start > 0) {
      const text = `The list starts at the open denial, after ${counted(start)} later ones.`;
      this.box.append(element("p", text, { className: "note" }));
    }
    if (this.matches.length === 0) {
      this.box.append(element("p", "No denial matches these filters.", { className: "note" }));
    }
    this.showUpTo(end);
  }

  showUpTo(end) {
    const added = this.matches.slice(this.end, end).map((denial) => {
      this.box.insertAdjacentHTML("beforeend", denial.markup);
      const details = this.box.lastElementChild;
      const summary = details.firstElementChild;
      const unseen = this.terms.filter((term) => !new RegExp(term, "i").test(summary.textContent));
      if (unseen.length > 0) summary.querySelector("small").textContent = excerpt(denial, unseen);
      highlight(summary, this.terms);
      this.shown.set(details, denial);
      return summary;
    });
    this.end += added.length;
    byId("more").hidden = this.end >= this.matches.length;
    return added;
  }

  // Replaces the plain record with one that is laid out, and fits a narrow screen.
  fill(details, denial) {
    const fields = document.createElement("dl");
    for (const [name, value] of denial.fields) {
      const className = FIRST_FIELDS.includes(name) ? "first" : "";
      fields.append(element("dt", name, { className }), element("dd", value));
      highlight(fields.lastChild, this.terms);
    }
    details.lastElementChild.replaceWith(fields);
  }

  go(address, { replaces = false } = {}) {
    if (`#${address}` !== location.hash) {
      history[replaces ? "replaceState" : "pushState"](null, "", `#${address}`);
    }
    this.draw();
  }

  change(name, value, options) {
    const address = new URLSearchParams(this.address);
    address.delete("open");
    if (value) address.set(name, value);
    else address.delete(name);
    this.go(address, options);
  }

  // Brings the list into view, and takes the keyboard there.
  reveal() {
    const open = this.box.querySelector("[open] > summary");
    (open && this.matches.length > 1 ? open : byId("denials")).scrollIntoView();
    (open ?? byId("denials").querySelector("h2")).focus({ preventScroll: true });
  }
}

function listenToLinks(list) {
  for (const link of document.querySelectorAll("a[data-filter]")) {
    link.href = `#${link.dataset.filter}`;
  }
  document.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const { target } = event;
    // A click anywhere on a row follows its link, unless it ends a selection of text.
    const row = getSelection().isCollapsed ? target.closest("tbody tr, .figures li") : null;
    const inRow = row?.querySelector("[data-main]") ?? row?.querySelector("[data-filter]");
    const link = target.closest("a[data-filter], #skip") ?? inRow;
    if (!link) return;
    event.preventDefault();
    if (link.dataset.filter) list.go(link.dataset.filter);
    list.reveal();
  });
}

function listenToControls(list) {
  // What is typed in one go is one step back.
  let typedIn = null;
  byId("filters").addEventListener("input", ({ target }) => {
    list.change(target.name, target.value, { replaces: typedIn === target });
    typedIn = target.options ? null : target;
  });
  byId("filters").addEventListener("focusout", () => (typedIn = null));
  addEventListener("popstate", () => {
    typedIn = null;
    list.draw();
  });
  byId("clear").addEventListener("click", () => {
    list.go("");
    list.reveal();
  });
  byId("more").addEventListener("click", () => list.showUpTo(list.end + STEP)[0].focus());
  list.box.addEventListener("click", (event) => {
    const summary = event.target.closest("summary");
    if (!summary) return;
    event.preventDefault();
    // Closing another denial above this one would move it away from the pointer.
    const [details, top] = [summary.parentElement, summary.getBoundingClientRect().top];
    list.change("open", details.open ? "" : list.shown.get(details).id);
    scrollBy(0, summary.getBoundingClientRect().top - top);
  });
  addEventListener("beforeprint", () => {
    list.showUpTo(list.start + MAX_PRINTED);
    const left = list.matches.length - list.shown.size;
    byId("unprinted").hidden = left === 0;
    byId("unprinted").textContent = `${counted(left)} more are not printed. Filter to print them.`;
  });
}

if (byId("list")) {
  const list = new List();
  listenToLinks(list);
  listenToControls(list);
  byId("filters").hidden = byId("status").hidden = false;
  list.draw();
  if (location.hash.length > 1) list.reveal();
}
