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
    let sum = 0;
    const sums = Array.from({ length: steps }, (_, step) => (sum += Math.exp(logDensity(angle(step)) - logDensity(centre))));
    const quantile = (share) => Math.sin(angle(sums.findIndex((value) => value >= share * sum))) ** 2;
    return [n === 0 ? 0 : quantile(0.025), n === total ? 1 : quantile(0.975)];
  }

  function formRow(form, n, total) {
    const [low, high] = interval(n, total);
    const bar = element("div", { className: "bar" }, element("span", { style: `width: ${percent(n / total)}` }),
      element("i", { style: `left: ${percent(low)}; width: ${percent(high - low)}` }));
    const numbers = [n.toLocaleString("en"), percent(n / total), `${percent(low)} to ${percent(high)}`];
    return element("tr", {}, element("td", {}, form), element("td", {}, bar),
      ...numbers.map((text) => element("td", { className: "number" }, text)));
  }

  function panel(source) {
    const chosen = source.categories.filter((category) =>
      menus.every((menu, feature) => menu.selectedIndex === 0 || menu.value === category.values[feature]));
    const counts = data.forms.map((_, form) => chosen.reduce((sum, category) => sum + category.counts[form], 0));
    const total = counts.reduce((sum, n) => sum + n);
    const heading = element("h3", {}, source.name);
    if (!total) return element("section", {}, heading, element("p", {}, "Nothing with these values."));
    const examples = chosen.flatMap((category) => category.examples);
    const shown = data.forms.flatMap((form) => examples.filter((example) => example[0] === form).slice(0, 2));
    const items = shown.map(([form, left, text, right, place]) =>
      element("li", { dir: "auto" }, left, element("mark", {}, text || " ∅ "), right, element("small", {}, ` ${form}, ${place}`)));
    const rows = data.forms.map((form, index) => formRow(form, counts[index], total));
    return element("section", {}, heading, element("table", {}, element("tbody", {}, ...rows)), element("ul", {}, ...items));
  }

  const draw = () => root.querySelector(".panels").replaceChildren(...data.sources.map(panel));
  const menus = data.features.map((name, feature) => {
    const values = new Set(data.sources.flatMap((source) => source.categories.map((category) => category.values[feature])));
    const options = [...values].sort().map((value) => new Option(value, value));
    const menu = element("select", { name, onchange: draw }, new Option("(any)", ""), ...options);
    root.querySelector(".choices").append(element("label", {}, name.replaceAll("_", " "), menu));
    return menu;
  });
  draw();
})();
