// The curves, against steps. Pointing at one shows the values there in place of the newest.

import { byId, count, element, percent } from "./text.js";

const CHARTS = [
  { title: "Score", fields: ["mean_score", "eval_mean_score"], write: count },
  { title: "Win rate", fields: ["win_rate", "eval_win_rate"], write: percent },
  { title: "Loss", fields: ["loss"], write: count },
  { title: "Mean Q", fields: ["mean_q"], write: count },
  { title: "Epsilon", fields: ["epsilon"], write: count },
  { title: "Steps/s", fields: ["steps_per_second"], write: count },
];
const COLOURS = ["#56e36e", "#58a6ff"];
const MARGIN = { left: 54, right: 4, top: 8, bottom: 20 };

let rows = [];

for (const chart of CHARTS) {
  chart.canvas = element("canvas", "");
  chart.readout = element("output", "");
  chart.canvas.onpointermove = (event) => draw(chart, event.offsetX);
  chart.canvas.onpointerleave = () => draw(chart);
  byId("charts").append(element("section", "card", element("h2", "", chart.title, chart.readout), chart.canvas));
  new ResizeObserver(() => draw(chart)).observe(chart.canvas);
}

export function drawCharts(newRows) {
  rows = newRows;
  CHARTS.filter((chart) => !chart.canvas.matches(":hover")).forEach((chart) => draw(chart));
}

// Round numbers that span zero and the values.
function ticks(values) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (most - least || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 2.5, 5, 10].find((multiple) => multiple * unit >= rough);
  const first = Math.floor(least / step);
  const last = most === least ? 4 : Math.ceil(most / step);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

function draw({ canvas, readout, fields, write }, pointer) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const stroke = (points, colour, thickness) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: thickness, lineJoin: "round" });
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...point));
    pen.stroke();
  };

  const series = fields.map((field) => rows.filter((row) => field in row).map((row) => [row.steps, row[field]]));
  const levels = ticks(series.flat().map(([, value]) => value));
  const lastStep = rows.at(-1)?.steps ?? 1;
  const x = (steps) => MARGIN.left + (steps / lastStep) * (width - MARGIN.left - MARGIN.right);
  const y = (value) =>
    MARGIN.top + ((levels.at(-1) - value) / (levels.at(-1) - levels[0])) * (height - MARGIN.top - MARGIN.bottom);

  Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: "#8f9bab", textAlign: "right", textBaseline: "middle" });
  for (const level of levels) {
    stroke([[x(0), y(level)], [x(lastStep), y(level)]], "#252e3b", 1);
    pen.fillText(write(level), MARGIN.left - 6, y(level));
  }
  const [line, evaluations = []] = series.map((points) => points.map(([steps, value]) => [x(steps), y(value)]));
  stroke(line, COLOURS[0], 1.75);
  for (const point of evaluations) {
    pen.beginPath();
    pen.arc(...point, 1, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: COLOURS[1], lineWidth: 2 }).stroke();
  }

  const shown = rows.find((row) => x(row.steps) >= pointer) ?? rows.at(-1);
  if (!shown) return;
  if (pointer != null) stroke([[x(shown.steps), MARGIN.top], [x(shown.steps), y(levels[0])]], "#8f9bab", 1);
  pen.fillText(`${count(shown.steps)} steps`, Math.max(x(shown.steps), 110), height - 6);
  const [first, second] = fields.map((field) => write(rows.findLast((row) => row.steps <= shown.steps && field in row)?.[field]));
  readout.replaceChildren(
    element("span", "first", second ? `training ${first}` : first),
    element("span", "second", second ? `greedy ${second}` : ""),
  );
}
