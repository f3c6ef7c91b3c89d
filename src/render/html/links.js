
// What changes the list's address: clicks, the controls, the history and pasted links.

// A click anywhere in a cell that counts its own entries follows that cell's link, or none. Anywhere
// else in a row, a bar or a card, it follows the main link of that.
function linkAt(target) {
  const own = target.closest("[data-filter], #skip");
  const isSelecting = !getSelection().isCollapsed;
  if (own || isSelecting || target.closest("button")) return own;
  const area = target.closest(".alone, tbody tr, .figures li, .trend li");
  const other = area?.matches(".alone") ? "[data-filter]" : ":not(.alone) > a[data-filter]";
  return area?.querySelector("[data-main]") ?? area?.querySelector(other);
}

function listenToLinks(list) {
  for (const link of document.querySelectorAll("a[data-filter]")) {
    link.href = `#${link.dataset.filter}`;
  }
  document.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const link = linkAt(event.target);
    if (!link) return;
    event.preventDefault();
    // Back returns the focus to this. A segment takes none, but its number does.
    const twins = link.parentElement.closest("li")?.querySelectorAll("a") ?? [];
    const twin = Array.from(twins).find((other) => other.dataset.filter === link.dataset.filter);
    (twin ?? link).focus({ preventScroll: true });
    if (link.dataset.filter) list.follow(link.dataset.filter);
    else list.reveal();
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
  addEventListener("popstate", () => (typedIn = null));
  byId("clear").addEventListener("click", () => list.follow(""));
  byId("more").addEventListener("click", () => list.showUpTo(list.end + STEP)[0].focus());
  list.box.addEventListener("click", (event) => {
    const summary = event.target.closest("summary");
    if (!summary) return;
    event.preventDefault();
    // Closing another entry above this one would move it away from the pointer.
    const [details, top] = [summary.parentElement, summary.getBoundingClientRect().top];
    list.change("open", details.open ? "" : list.shown.get(details).id);
    scrollBy(0, summary.getBoundingClientRect().top - top);
  });
}

// Takes up an address that the page did not make.
function arrive(list) {
  const link = location.hash.slice(1);
  if (link && link !== "entries") return list.follow(link, { replaces: true });
  history.replaceState(Math.random(), "");
  list.draw();
}

function listenToHistory(list) {
  // For each step, what last had the focus. A line is drawn anew, so its entry stands for it.
  const focused = new Map();
  document.addEventListener("focusin", ({ target }) => {
    focused.set(history.state, list.shown.get(target.parentElement) ?? target);
  });
  addEventListener("popstate", () => {
    // A browser moves the focus and the window itself after this event, for a pasted link.
    if (history.state === null) return setTimeout(arrive, 0, list);
    list.draw();
    const last = focused.get(history.state);
    const target = last instanceof Entry ? list.summaryOf(last) : last;
    // A chip or an origin's link is gone with the filter that it was drawn for.
    const standIn = last ? byId("entries").querySelector("h2") : null;
    setTimeout(() => (target?.isConnected ? target : standIn)?.focus({ preventScroll: true }));
  });
}

// Somebody who prints with a filter set wants its entries, so they come before the findings.
function listenToPrinting(list) {
  addEventListener("beforeprint", () => {
    list.showUpTo(list.start + MAX_PRINTED);
    const left = list.matches.length - list.shown.size;
    byId("unprinted").hidden = left === 0;
    byId("unprinted").textContent = `${counted(left)} more are not printed. Filter to print them.`;
    if (list.isFiltered) byId("entries").after(byId("findings"));
  });
  addEventListener("afterprint", () => byId("entries").before(byId("findings")));
}

if (byId("list")) {
  const list = new List();
  listenToLinks(list);
  listenToControls(list);
  listenToHistory(list);
  listenToPrinting(list);
  byId("filters").hidden = byId("status").hidden = false;
  arrive(list);
}
