// Keeps every column within the reader's reach, on a narrow screen and on paper.
(() => {
  "use strict";
  // In CSS pixels: an A4 page within margins of 2 cm.
  const PAPER_WIDTH = 640;
  const SMALLEST_PRINT = 0.7;
  const PROSE_FROM = 40;
  const MOST_FOR_LABELS = 0.7;
  // A browser may break a line after the dash of 1.0e-05 or 11-20.
  const DASHED_NUMBER = /(\d[\d.,]*(?:e[-+]|[-–])\d+(?:[.,]\d+)*)/;
  const main = document.querySelector("main");
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function keepNumbersWhole() {
    const [walker, texts] = [document.createTreeWalker(main, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      if (text.parentElement.closest("pre, script, style, select, textarea, svg, noscript, .explorer")) continue;
      const parts = text.data.split(DASHED_NUMBER);
      if (parts.length === 1) continue;
      text.replaceWith(...parts.map((part, place) => (place % 2 ? element("span", { className: "whole", textContent: part }) : part)));
    }
  }

  // A table that a template wrote by hand has no frame yet.
  function frame(table) {
    const made = element("div", { className: "scroll" });
    table.replaceWith(made);
    made.append(table);
  }

  // The headings, if there is one for each cell of each row. Only then can a row be set out as a list.
  function headingsOf(table) {
    const headings = [...(table.rows[0]?.cells ?? [])];
    const isPlain = headings.every((cell) => cell.tagName === "TH") && [...table.rows].every((row) => row.cells.length === headings.length);
    return isPlain ? headings : [];
  }

  function prepare(table) {
    const headings = headingsOf(table);
    if (headings.length) table.rows[0].classList.add("headings");
    for (const cell of table.querySelectorAll("td")) {
      const label = headings[cell.cellIndex]?.textContent;
      if (label !== undefined) cell.dataset.label = label;
      if (cell.textContent.length > PROSE_FROM) cell.classList.add("prose");
      if (/verdict/i.test(label ?? "")) cell.classList.add("verdict");
    }
    const width = table.style.width;
    table.style.width = "min-content";
    const needed = table.offsetWidth;
    table.style.width = width;
    const zoom = Math.min(1, PAPER_WIDTH / needed);
    if (zoom < SMALLEST_PRINT && headings.length) table.classList.add("listed-in-print");
    else table.style.setProperty("--print-zoom", zoom);
    return { table, headings, needed, hasWords: headings.length > 0 && table.querySelector(".verdict, .prose") !== null };
  }

  // The cells before a row's first number name it, and stay in view while the numbers scroll. Returns their width.
  function pinLabels(table, headings) {
    const rows = [...table.rows];
    const numbers = rows.map((row) => [...row.cells].findIndex((cell) => cell.matches("td.number"))).filter((place) => place >= 0);
    const labels = headings.length && numbers.length ? Math.max(1, Math.min(...numbers)) : 1;
    let left = 0;
    for (let column = 0; column < labels; column++) {
      const cells = rows.map((row) => row.cells[column]).filter((cell) => cell?.colSpan === 1);
      cells.forEach((cell) => { cell.classList.add("label"); cell.style.left = `${left}px`; });
      left += cells[0]?.getBoundingClientRect().width ?? 0;
    }
    return left;
  }

  // Numbers are compared down a column, so their tables scroll. Verdicts and notes are read along a row, and so is a
  // table whose labels would leave the numbers no room.
  function fit({ table, headings, needed, hasWords }) {
    const room = table.parentElement.clientWidth;
    table.classList.remove("listed-in-screen", "pinned");
    if (needed <= room) return;
    const isCramped = pinLabels(table, headings) > MOST_FOR_LABELS * room;
    if (hasWords || (isCramped && headings.length)) table.classList.add("listed-in-screen");
    else if (!isCramped) table.classList.add("pinned");
  }

  function cue(box) {
    const note = element("p", { className: "cue" });
    const table = box.querySelector("table");
    const headings = table ? headingsOf(table) : [];
    box.before(note);
    function update() {
      const edge = box.getBoundingClientRect().right + 1;
      const beyond = headings.filter((heading) => heading.getBoundingClientRect().right > edge).map((heading) => heading.textContent);
      note.hidden = box.scrollWidth <= box.clientWidth + 1;
      note.textContent = `Scroll sideways for ${beyond.join(", ") || "the rest"} →`;
      box.tabIndex = note.hidden ? -1 : 0;
    }
    return update;
  }

  keepNumbersWhole();
  const found = [...main.querySelectorAll("table")].filter((table) => !table.parentElement.closest(".explorer, table"));
  found.filter((table) => !table.parentElement.matches(".scroll")).forEach(frame);
  const tables = found.map(prepare);
  const cues = [...main.querySelectorAll(".scroll")].map(cue);
  function layOut() {
    tables.forEach(fit);
    cues.forEach((update) => update());
  }
  layOut();
  addEventListener("load", layOut);
  addEventListener("resize", layOut);
})();
