// Lays out a report's figures. Small ones of one group share a card.
"use strict";

(() => {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const grids = new Map();
  const places = JSON.parse(document.getElementById("figures").textContent).map((figure, number) => {
    const area = document.getElementById(number || figure.group ? "rest" : "first");
    if (!figure.group) {
      const card = add(area, "section", { className: "card" });
      add(card, "h2", { textContent: figure.title });
      add(card, "p", { className: "caption", textContent: figure.caption });
      return [add(card, "div", { className: "chart" }), figure];
    }
    if (!grids.has(figure.group)) {
      const card = add(area, "section", { className: "card" });
      add(card, "h2", { textContent: figure.group });
      grids.set(figure.group, add(card, "div", { className: "grid" }));
    }
    const cell = add(grids.get(figure.group), "div", {});
    add(cell, "h3", { textContent: figure.title });
    return [add(cell, "div", { className: "chart" }), figure];
  });
  for (const [element, figure] of places) Charts.draw(element, figure);
})();
