"use strict";
// With scripts on, a browser keeps what is in <noscript> as text, which loads far faster than elements.
// Each denial stays the escaped markup that it was written as, until it matches and its turn comes.
const STEP = 250;
const [filters, list, more] = ["filters", "denials", "more"].map((id) => document.getElementById(id));
const rows = list.innerHTML.match(/<details class="denial"[^]*?<\/details>/g);
const texts = [];
let matches = rows;

const NAMED = { lt: "<", gt: ">", amp: "&", nbsp: "\u00a0" };
const decode = (_, code, name) => (code ? String.fromCharCode(code) : NAMED[name]);
const recordOf = (row) => row.slice(row.indexOf("<pre>") + "<pre>".length, row.lastIndexOf("</pre>"));
const textOf = (index) => (texts[index] ??= recordOf(rows[index]).replace(/&(?:#(\d+)|(\w+));/g, decode).toLowerCase());

function showMore() {
  const shown = list.childElementCount;
  list.insertAdjacentHTML("beforeend", matches.slice(shown, shown + STEP).join(""));
  more.hidden = list.childElementCount === matches.length;
}

function filter() {
  const words = filters.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Array.from(filters.querySelectorAll("select")).filter((select) => select.value);
  const attributes = chosen.map((select) => `data-${select.name}="${select.value}"`);
  matches = rows.filter(
    (row, index) =>
      attributes.every((attribute) => row.slice(0, row.indexOf(">")).includes(attribute)) &&
      words.every((word) => textOf(index).includes(word)),
  );
  filters.querySelector("output").value = `${matches.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  list.replaceChildren();
  showMore();
}

filters.addEventListener("input", filter);
more.addEventListener("click", showMore);
filters.hidden = false;
filter();
