(() => {
  "use strict";
  const root = document.currentScript.parentElement;
  const data = JSON.parse(root.querySelector("script[type='application/json']").textContent);
  const percent = (share) => `${(100 * share).toFixed(1)}%`;

  // Corpus text only ever enters the page as a text node.
  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  // Quantiles of Beta(n + 1/2, rest + (forms - 1)/2). With p = sin²(angle) the density is smooth and easy to sum.
  function interval(n, total) {
    const [a, b, steps] = [n + 0.5, total - n + (data.forms.length - 1) / 2, 4000];
    const [centre, reach] = [Math.asin(Math.sqrt(a / (a + b))), 5 / Math.sqrt(a + b)];
    const [from, to] = [Math.max(0, centre - reach), Math.min(Math.PI / 2, centre + reach)];
    const angle = (step) => from + ((step + 0.5) * (to - from)) / steps;
    const logDensity = (at) => (2 * a - 1) * Math.log(Math.sin(at)) + (2 * b - 1) * Math.log(Math.cos(at));
    let area = 0;
    const sums = Array.from({ length: steps }, (_, step) => (area += Math.exp(logDensity(angle(step)) - logDensity(centre))));
    const quantile = (share) => Math.sin(angle(sums.findIndex((value) => value >= share * area))) ** 2;
    return [n === 0 ? 0 : quantile(0.025), n === total ? 1 : quantile(0.975)];
  }

  const sum = (values) => values.reduce((soFar, value) => soFar + value, 0);

  // Each form's design effect, as in maths/clusters.py, for the chosen categories together.
  function designEffects(source, chosen, counts, total) {
    if (!source.unit) return counts.map(() => 1);
    const byUnit = new Map();
    for (const [unit, ...own] of chosen.flatMap((category) => category.units)) {
      byUnit.set(unit, own.map((n, form) => n + (byUnit.get(unit)?.[form] ?? 0)));
    }
    const units = [...byUnit.values()];
    const expected = 1 + (sum(units.map((own) => sum(own) ** 2)) / total - 1) * source.correlation;
    return counts.map((n, form) => {
      const p = n / total;
      if (p === 0 || p === 1) return expected;
      const evidence = (units.length * sum(units.map((own) => (own[form] - sum(own) * p) ** 2))) / (n * (1 - p));
      return Math.max(1, (evidence + data.prior_units * expected) / (units.length - 1 + data.prior_units));
    });
  }

  function formRow(form, n, total, effect) {
    const [low, high] = interval(n / effect, total / effect);
    const bar = element("div", { className: "bar" }, element("span", { style: `width: ${percent(n / total)}` }),
      element("i", { style: `left: ${percent(low)}; width: ${percent(high - low)}` }));
    const numbers = [n.toLocaleString("en"), percent(n / total), `${percent(low)} to ${percent(high)}`];
    return element("tr", {}, element("td", {}, form), element("td", {}, bar),
      ...numbers.map((text) => element("td", { className: "number" }, text)));
  }

  function table(counts, total, effects) {
    const headings = ["form", "distribution", "count", "share", "95% interval"].map((text, place) =>
      element("th", { scope: "col", className: place > 1 ? "number" : "" }, text));
    const rows = data.forms.map((form, index) => formRow(form, counts[index], total, effects[index]));
    return element("table", {}, element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));
  }

  function examples(source, categories) {
    const held = categories.flatMap((category) => category.examples);
    const shown = data.forms.map((form) => held.filter((example) => example[0] === form).slice(0, 2));
    const items = shown.flat().map(([form, left, text, right, place]) =>
      element("li", { dir: "auto" }, left, element("mark", {}, text || " ∅ "), right, element("small", {}, ` ${form}, ${place}`)));
    const capped = data.forms.filter((form, index) =>
      shown[index].length < 2 && categories.some((category) => category.capped.includes(form)));
    const note = `Examples of ${capped.join(", ")} are left out here, because the page holds at most ` +
      `${data.most_examples.toLocaleString("en")} sentences. The database's examples view has them all.`;
    const credit = element("p", { className: "credit" }, element("small", {}, `Quoted from ${source.credit ?? source.name}`));
    return [element("ul", {}, ...items), ...(items.length ? [credit] : []), ...(capped.length ? [element("p", { className: "note" }, note)] : [])];
  }

  function panel(source) {
    const chosen = source.categories.filter((category) =>
      menus.every((menu, feature) => menu.selectedIndex === 0 || menu.value === category.values[feature]));
    const counts = data.forms.map((_, form) => sum(chosen.map((category) => category.counts[form])));
    const total = sum(counts);
    const heading = element("h3", {}, source.name);
    if (!total) return element("section", {}, heading, element("p", {}, "Nothing with these values."));
    const unit = source.unit ? `The intervals take ${source.unit} as the unit.` :
      "This source has no documents, so the width of its intervals is a lower bound.";
    return element("section", {}, heading, table(counts, total, designEffects(source, chosen, counts, total)),
      element("p", {}, element("small", {}, unit)), ...examples(source, chosen));
  }

  // Values that begin with a number come first, by its size; within the others, "band 2" comes before "band 10".
  const alphabet = new Intl.Collator("en", { numeric: true });
  const size = (value) => (/^[-+]?\.?\d/.test(value) ? parseFloat(value) : Infinity);
  const inOrder = (a, b) => size(a) - size(b) || alphabet.compare(a, b);

  const words = (name) => name.replaceAll("_", " ");
  const choices = () => menus.filter((menu) => menu.selectedIndex > 0).map((menu) => [menu.name, menu.value]);

  function draw() {
    const conditions = choices().map(([name, value]) => `${words(name)} is ${value}`);
    root.querySelector(".chosen").textContent = conditions.length ? `Counted where ${conditions.join(", and ")}.` : "Counted over all categories.";
    root.querySelector(".panels").replaceChildren(...data.sources.map(panel));
  }

  // After Back, a browser would refill the menus without a change event. So it is told not to (autocomplete),
  // and the choices are kept in the history entry instead.
  const key = `explorer ${[...document.querySelectorAll(".explorer")].indexOf(root)}`;
  const remembered = new Map(history.state?.[key]);
  const remember = () => history.replaceState({ ...history.state, [key]: choices() }, "");

  const menus = data.features.map((name, feature) => {
    const values = new Set(data.sources.flatMap((source) => source.categories.map((category) => category.values[feature])));
    const options = [...values].sort(inOrder).map((value) => new Option(value, value, false, value === remembered.get(name)));
    const menu = element("select", { name, onchange: () => { draw(); remember(); } }, new Option("(any)", ""), ...options);
    menu.setAttribute("autocomplete", "off");
    root.querySelector(".choices").append(element("label", {}, words(name), menu));
    return menu;
  });
  draw();
  addEventListener("pageshow", draw);
  addEventListener("hashchange", remember);
})();
