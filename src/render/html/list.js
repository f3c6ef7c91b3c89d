
// The list of denials or calls. The address is its only state: every control and link changes the address,
// and the list is drawn from that.
//
// With scripts on, a browser keeps what is in a noscript element as text, which loads far faster
// than elements. So an entry stays the escaped markup that it was written as until it is shown.

const STEP = 100;
const MAX_PRINTED = 2000;
// A line of a record has the field's label in this many columns.
const LABEL_WIDTH = 19;
const LABELS = new RegExp(`(?:^|\\n).{${LABEL_WIDTH}}`, "g");
const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"', nbsp: "\u00a0" };
const NAMED_ORIGINS = 12;

function between(text, start, end) {
  const from = text.indexOf(">", text.indexOf(start)) + 1;
  return text.slice(from, text.indexOf(end, from));
}

function decode(markup) {
  const character = (_, code, name) => (code ? String.fromCharCode(code) : ENTITIES[name]);
  return markup.replace(/&(?:#(\d+)|(\w+));/g, character);
}

class Entry {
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
    return (this.knownId ??= decode(/\nID +(.*)/.exec(this.markup)?.[1] ?? ""));
  }

  get session() {
    return this.choices.at(-2);
  }

  get counts() {
    return this.choices.at(-1) === 1;
  }

  // The values without their labels, which would match every entry.
  get text() {
    return (this.knownText ??= this.record.replace(LABELS, "\n").toLowerCase());
  }

  // The fields of the story, and those of the details.
  get parts() {
    return this.record.slice(0, -1).split("\n\n").map(fieldsOf);
  }
}

function fieldsOf(text) {
  return text.split(/\n(?=\S)/).map((field) => ({
    label: field.slice(0, LABEL_WIDTH).trim(),
    value: field.replace(LABELS, "\n").slice(1),
  }));
}

function laterFirst(one, other) {
  return Number(one.time < other.time) - Number(one.time > other.time);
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

// The words around the first hit, for an entry whose own line does not show it.
function excerpt(entry, terms) {
  const pattern = new RegExp(terms.join("|"), "i");
  const hit = entry.parts.flat().find((field) => pattern.test(field.value));
  if (!hit) return "";
  const { label, value } = hit;
  const start = Math.max(0, value.search(pattern) - 30);
  return `${label}: ${start > 0 ? "…" : ""}${value.slice(start, start + 200)}`;
}

// Names a table's link by its table, its row and, if it is one of several in the row, its column.
function describeRow(number) {
  const link = byId(`row${number}`);
  const title = link?.closest("section").querySelector("h2")?.textContent;
  const row = link?.closest("tr");
  const cell = row?.querySelector(".elastic:not(:empty)") ?? row?.querySelector(".fixed");
  const column = link?.closest(".alone")?.dataset.heading;
  const words = [title, cell?.firstChild?.textContent, column];
  return words.filter(Boolean).join(": ") || "One row of a table";
}

const choicesOf = (select) => Array.from(select.querySelectorAll("[data-choice]"), valueOf);
const valueOf = (control) => control.value;

class List {
  address = new URLSearchParams();
  controls = Array.from(byId("filters").querySelectorAll("[name]"));
  facets = this.controls.filter((control) => "facet" in control.dataset);
  box = byId("list");
  shown = new Map();

  constructor() {
    const rows = this.box.innerHTML.match(/<details class="entry"[^]*?<\/details>/g);
    this.entries = rows.map((markup, place) => new Entry(markup, place));
  }

  value(name) {
    return this.address.get(name) ?? "";
  }

  // The entry with this id, or else all whose ids end with it.
  named(id) {
    const fitting = this.entries.filter((entry) => entry.id.endsWith(id));
    const exact = fitting.filter((entry) => entry.id === id);
    return exact.length > 0 ? exact : fitting;
  }

  // One test for each part of the address that is set.
  tests() {
    const tests = [];
    const add = (name, test) => this.value(name) && tests.push(test(this.value(name)));
    this.facets.forEach((select, facet) =>
      add(select.name, (value) => {
        if (select.name === "blocker" && value === "counted") return (entry) => entry.counts;
        const choice = choicesOf(select).indexOf(value);
        return (entry) => entry.choices[facet] === choice;
      }),
    );
    add("from", (day) => (entry) => entry.time >= day);
    add("to", (day) => (entry) => entry.time && entry.time.slice(0, day.length) <= day);
    add("hour", (hour) => (entry) => entry.time.slice(-5, -3) === hour);
    add("row", (number) => {
      const places = new Set(byId(`row${number}`)?.dataset.places.split(" "));
      return (entry) => places.has(String(entry.place));
    });
    add("id", (id) => {
      const named = new Set(this.named(id));
      return (entry) => named.has(entry);
    });
    for (const pattern of this.terms.map((term) => new RegExp(term))) {
      tests.push((entry) => pattern.test(entry.text));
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
    const at = id ? this.matches.findIndex((entry) => entry.id === id) : -1;
    if (at >= 0) this.summaryOf(this.matches[at]);
    for (const [details, entry] of this.shown) {
      if (entry === this.matches[at]) this.fill(details, entry);
      details.open = entry === this.matches[at];
    }
  }

  // Returns the line of an entry that the filter allows, and first draws it if need be.
  summaryOf(entry) {
    const at = this.matches.indexOf(entry);
    if (at < 0) return null;
    if (at < this.start || at >= this.end) this.showFrom(at < MAX_PRINTED ? 0 : at, at + STEP);
    return Array.from(this.shown.keys())[at - this.start].firstElementChild;
  }

  drawMatches() {
    this.terms = termsOf(this.value("q"));
    const tests = this.tests();
    this.matches = this.entries.filter((entry) => tests.every((test) => test(entry)));
    this.isFiltered = tests.length > 0;
    if (this.value("order") === "latest") this.matches.sort(laterFirst);
    for (const control of this.controls) {
      // Setting a date while it is typed would empty its other parts.
      if (control.value !== this.value(control.name)) control.value = this.value(control.name);
    }
    this.drawStatus();
    this.drawChips();
    this.drawOrigins();
    this.showFrom(0, STEP);
  }

  drawStatus() {
    const [some, all] = [this.matches.length, this.entries.length].map(counted);
    const sessions = new Set(this.matches.map((entry) => entry.session));
    sessions.delete(-1);
    const noun = sessions.size === 1 ? "session" : "sessions";
    const where = sessions.size > 0 ? `, in ${counted(sessions.size)} ${noun}` : "";
    byId("status").querySelector("output").value = `${some} of ${all} listed${where}`;
    byId("clear").hidden = !this.isFiltered;
  }

  // Says whose the matches are. The first facet is always the origin.
  drawOrigins() {
    const origins = choicesOf(this.facets[0]).map((name) => ({ name, entries: 0 }));
    for (const entry of this.matches) origins[entry.choices[0]].entries++;
    const found = origins.filter((origin) => origins.length > 1 && origin.entries > 0);
    found.sort((one, other) => other.entries - one.entries);
    const links = found.map(({ name, entries }, at) => {
      const address = this.with("origin", name);
      const link = element("a", `${name}: `, { href: `#${address}`, hidden: at >= NAMED_ORIGINS });
      link.dataset.filter = address;
      link.append(element("b", counted(entries)));
      return link;
    });
    byId("origins").replaceChildren(...links);
    if (links.length <= NAMED_ORIGINS) return;
    const more = element("button", `${counted(links.length - NAMED_ORIGINS)} more origins`);
    more.addEventListener("click", () => {
      links.forEach((link) => (link.hidden = false));
      links[NAMED_ORIGINS].focus();
      more.remove();
    });
    byId("origins").append(more);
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
      const text = `The list starts at the open entry, after ${counted(start)} others.`;
      this.box.append(element("p", text, { className: "note" }));
    }
    if (this.matches.length === 0) {
      this.box.append(element("p", "Nothing matches these filters.", { className: "note" }));
    }
    this.showUpTo(end);
  }

  showUpTo(end) {
    const added = this.matches.slice(this.end, end).map((entry) => {
      this.box.insertAdjacentHTML("beforeend", entry.markup);
      const details = this.box.lastElementChild;
      const summary = details.firstElementChild;
      const unseen = this.terms.filter((term) => !new RegExp(term, "i").test(summary.textContent));
      if (unseen.length > 0) summary.querySelector("small").textContent = excerpt(entry, unseen);
      highlight(summary, this.terms);
      this.shown.set(details, entry);
      return summary;
    });
    this.end += added.length;
    byId("more").hidden = this.end >= this.matches.length;
    return added;
  }

  // Replaces the plain record with one that is laid out, and fits a narrow screen.
  fill(details, entry) {
    const record = element("div", "", { className: "record" });
    for (const part of entry.parts) {
      const fields = record.appendChild(document.createElement("dl"));
      for (const { label, value } of part) {
        fields.append(element("dt", label), element("dd", value));
        highlight(fields.lastChild, this.terms);
      }
    }
    details.lastElementChild.replaceWith(record);
  }

  // Each step in the history gets a number, which a pasted link lacks.
  go(address, { replaces = false } = {}) {
    const isSame = String(address) === location.hash.slice(1);
    const step = replaces || isSame ? (history.state ?? Math.random()) : Math.random();
    history[replaces || isSame ? "replaceState" : "pushState"](step, "", `#${address}`);
    this.draw();
  }

  // The address with one part changed, and no entry open.
  with(name, value) {
    const address = new URLSearchParams(this.address);
    address.delete("open");
    if (value) address.set(name, value);
    else address.delete(name);
    return address;
  }

  change(name, value, options) {
    this.go(this.with(name, value), options);
  }

  // Follows a link. An id may be short, and stand alone; it opens its entry if it fits only one.
  follow(link, options) {
    const address = new URLSearchParams(/^[^=]+$/.test(link) ? `id=${link}` : link);
    const id = address.get("open") || address.get("id");
    const named = id ? this.named(id) : [];
    if (named.length === 1) address.set("open", named[0].id);
    this.go(address, options);
    if (id && !(named.length === 1 && this.matches.includes(named[0]))) {
      // The rest of the address must not hide what the id fits.
      const open = named.length === 1 ? { open: named[0].id } : {};
      this.go(new URLSearchParams({ id, ...open }), { replaces: true });
    }
    this.reveal();
  }

  // Brings the list into view, and takes the keyboard there.
  reveal() {
    const open = this.box.querySelector("[open] > summary");
    // On a phone, the controls would fill the window.
    const top = byId(matchMedia("(max-width: 760px)").matches ? "status" : "entries");
    (open && this.matches.length > 1 ? open : top).scrollIntoView();
    (open ?? byId("entries").querySelector("h2")).focus({ preventScroll: true });
  }
}
