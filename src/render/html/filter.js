"use strict";
// Takes the denials out of the document and puts back a few hundred matches at a time.
const STEP = 250;
const [filters, list, more] = ["filters", "denials", "more"].map((id) => document.getElementById(id));
const rows = Array.from(list.querySelectorAll(".denial"));
const texts = [];
let matches = rows;

const textOf = (index) => (texts[index] ??= rows[index].lastChild.textContent.toLowerCase());

function showMore() {
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + STEP));
  more.hidden = list.childElementCount === matches.length;
}

function filter() {
  const words = filters.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Array.from(filters.querySelectorAll("select")).filter((select) => select.value);
  matches = rows.filter(
    (row, index) =>
      chosen.every((select) => row.dataset[select.name] === select.value) &&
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
