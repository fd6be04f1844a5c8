// Figures, as service/reports/parts.py describes them, drawn with Plotly in the page's colours.
"use strict";

const Charts = (() => {
  const PANEL_HEIGHT = 130;
  const drawn = new Map();

  const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const colourOf = (colour = 0) => style(Number.isInteger(colour) ? `--series-${colour % 8}` : `--${colour}`);
  const faded = (colour, opacity) => colour + Math.round(opacity * 255).toString(16).padStart(2, "0");
  // Plotly reads tags and entities in any text, and templates in hover text.
  const plain = (text) => String(text).replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);

  const LAYERS = {
    points: (layer, colour) => [
      { mode: "markers", marker: { color: faded(colour, 0.75), size: layer.x.length > 1500 ? 3 : 5 } },
    ],
    rings: (layer, colour) => [
      { mode: "markers", marker: { color: colour, size: 9, symbol: "circle-open" }, showlegend: Boolean(layer.legend) },
    ],
    line: (layer, colour) => [{ mode: "lines", line: { color: colour, width: layer.width ?? 1.5 } }],
    bars: (layer, colour) => [{ type: "bar", marker: { color: faded(colour, 0.7) } }],
    spikes: (layer, colour) => [
      {
        mode: "lines",
        line: { color: colour, width: 1.2, shape: "hvh" },
        fill: "tozeroy",
        fillcolor: faded(colour, 0.35),
        showlegend: false,
      },
    ],
    band: (layer, colour) => {
      const edge = { mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false };
      return [
        { ...edge, y: layer.lower },
        { ...edge, y: layer.upper, fill: "tonexty", fillcolor: faded(colour, 0.22) },
        { mode: "lines", line: { color: colour, width: layer.x.length > 700 ? 1 : 1.8 } },
      ];
    },
    heat: (layer, colour) => [
      {
        type: "heatmap",
        // Four decades of probability, from the card's own colour up.
        z: layer.z.map((row) => row.map((chance) => Math.log10(Math.max(chance, 1e-4)))),
        customdata: layer.z,
        zmin: -4,
        zmax: 0,
        colorscale: [[0, style("--card")], [1, colour]],
        showscale: false,
        showlegend: false,
        hovertemplate: "%{x}<br>run length from %{y}: %{customdata:.3f}<extra></extra>",
      },
    ],
    ranges: (layer, colour) => [
      {
        mode: "markers",
        marker: { color: colour, size: 6 },
        error_y: {
          array: layer.upper.map((upper, row) => upper - layer.y[row]),
          arrayminus: layer.lower.map((lower, row) => layer.y[row] - lower),
          color: colour,
          thickness: 1.5,
          width: 0,
        },
      },
    ],
  };

  function changeShapes(layer, axis) {
    const colour = colourOf(layer.colour ?? 1);
    const upright = { xref: "x", yref: `${axis} domain`, y0: 0, y1: 1, layer: "below" };
    return layer.x.flatMap((at, row) => [
      { ...upright, type: "rect", x0: layer.lower[row], x1: layer.upper[row], fillcolor: faded(colour, 0.13), line: { width: 0 } },
      { ...upright, type: "line", x0: at, x1: at, line: { color: colour, width: layer.width ?? 1.3, dash: layer.dash } },
    ]);
  }

  function build(figure) {
    const lines = { gridcolor: style("--grid"), zerolinecolor: style("--border"), automargin: true };
    const total = figure.panels.reduce((sum, panel) => sum + (panel.height ?? 1), 0);
    const small = Boolean(figure.group);
    const height = small ? 130 : Math.max(total * PANEL_HEIGHT, 200) + 70;
    const suffix = (number) => (number ? number + 1 : "");
    const layout = {
      height,
      margin: small ? { l: 8, r: 8, t: 4, b: 24 } : { l: 56, r: 12, t: 30, b: 30 },
      font: { family: style("--font"), color: style("--soft"), size: 12 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      showlegend: !small,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
      modebar: { bgcolor: "transparent", color: style("--muted"), activecolor: style("--text") },
      bargap: 0.08,
      scattermode: figure.x_type === "category" ? "group" : "overlay",
      scattergap: 0.6,
      shapes: [],
      uirevision: figure.revision ?? "kept", // a live chart keeps its zoom
      xaxis: {
        ...lines,
        anchor: `y${suffix(figure.panels.length - 1)}`,
        title: { text: plain(figure.x_title) },
        type: figure.x_type ?? "-",
        tickformat: figure.x_format,
        showgrid: !small,
        zeroline: false,
        fixedrange: small,
        range: figure.range?.slice(),
      },
    };
    const traces = [];
    let top = 1;
    figure.panels.forEach((panel, number) => {
      const axis = `y${suffix(number)}`;
      const bottom = Math.max(top - (panel.height ?? 1) / total, 0);
      layout[`yaxis${suffix(number)}`] = {
        ...lines,
        domain: [bottom, top - (number ? 16 / height : 0)],
        title: { text: plain(panel.y_title), standoff: 8 },
        visible: !panel.bare,
        fixedrange: true,
        range: panel.range,
        tickformat: panel.percent ? "+.2~%" : undefined,
        tickvals: panel.ticks?.map((_, place) => place),
        ticktext: panel.ticks?.map(plain),
      };
      top = bottom;
      for (const layer of panel.layers) {
        if (layer.kind === "changes") {
          layout.shapes.push(...changeShapes(layer, axis));
          continue;
        }
        const x = figure.x_type === "category" ? layer.x.map(plain) : layer.x;
        const shared = { x, y: layer.y, yaxis: axis, name: plain(layer.name), showlegend: layer.legend ?? true };
        if (figure.x_type === "category") shared.offsetgroup = Number.isInteger(layer.colour) ? `${layer.colour}` : "0";
        for (const trace of LAYERS[layer.kind](layer, colourOf(layer.colour))) {
          traces.push({ type: "scatter", ...shared, ...trace });
        }
      }
    });
    return [traces, layout];
  }

  function draw(element, figure) {
    for (const old of drawn.keys()) {
      if (old.isConnected) continue;
      Plotly.purge(old);
      drawn.delete(old);
    }
    drawn.set(element, figure);
    const buttons = [["zoom2d", "pan2d", "autoScale2d", "toImage"]];
    const config = { responsive: true, displaylogo: false, modeBarButtons: buttons, doubleClick: "autosize", showTips: false };
    return Plotly.react(element, ...build(figure), figure.group ? { ...config, displayModeBar: false } : config);
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const [element, figure] of drawn) if (element.isConnected) draw(element, figure);
  });
  return { draw };
})();
