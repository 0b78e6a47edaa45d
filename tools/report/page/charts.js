// Plots, by Chart.js.

const PALETTE = ["#3b5bdb", "#e8590c", "#0ca678", "#ae3ec9", "#f2a007", "#1098ad",
                 "#d6336c", "#66a80f", "#7048e8", "#8d5b3c", "#4dabf7", "#495057"];

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = "#667085";
Chart.defaults.borderColor = "#edeff4";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;

const colour = (place) => PALETTE[place % PALETTE.length];

function shortNumber(value) {
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(5));
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}

function axis(title, options = {}) {
  return {
    type: "linear",
    title: { display: Boolean(title), text: title },
    ticks: { maxTicksLimit: 6, callback: shortNumber },
    ...options,
  };
}

function logarithmicAxis(title) {
  const isPowerOfTen = ({ value }) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;
  const keepPowersOfTen = (scale) => {
    if (scale.ticks.filter(isPowerOfTen).length > 1) scale.ticks = scale.ticks.filter(isPowerOfTen);
  };
  return axis(title, { type: "logarithmic", afterBuildTicks: keepPowersOfTen });
}

// A value that was not finite is null, and leaves a gap.
function line(label, points, borderColor, options = {}) {
  const data = points.map(([x, y]) => ({ x, y }));
  const pointRadius = data.length <= 20 ? 2.5 : 0;
  return { label, data, borderColor, backgroundColor: borderColor, borderWidth: 1.8, pointRadius, showLine: true, ...options };
}

// Chart.js needs a canvas that is in the page, so each waits for drawCharts.
const waitingCharts = [];

function plot(datasets, x, y, { legend = true } = {}) {
  const canvas = html("canvas");
  const labels = { boxWidth: 10, boxHeight: 10 };
  const describe = ({ dataset, parsed }) => `${dataset.label}: (${shortNumber(parsed.x)}, ${shortNumber(parsed.y)})`;
  const options = {
    scales: { x, y },
    interaction: { mode: "nearest", intersect: false },
    plugins: { legend: { display: legend, position: "bottom", labels }, tooltip: { callbacks: { label: describe } } },
  };
  waitingCharts.push([canvas, { type: "scatter", data: { datasets }, options }]);
  return html("div.plot", canvas);
}

function drawCharts() {
  for (const [canvas, settings] of waitingCharts) new Chart(canvas, settings);
}

const zip = (xs, ys) => xs.map((x, place) => [x, ys[place]]);

function stepAxis(title) {
  return axis(title, { min: 0, bounds: "data", ticks: { maxTicksLimit: 6, precision: 0 } });
}

function residualPlot({ steps, traces }) {
  const positive = (values) => values.map((value) => (value > 0 ? value : null));
  const measured = traces.filter((trace) => trace.residuals.some((value) => value > 0));
  const lines = measured.map((trace, place) => line(trace.name, zip(steps, positive(trace.residuals)), colour(place)));
  return lines.length > 0 && plot(lines, stepAxis("step"), logarithmicAxis("relative residual"));
}

function trajectoryPlot(steps, trace) {
  const lines = trace.values.map(([element, values], place) =>
    line(`element ${element}`, zip(steps, values), colour(place), { borderWidth: 1.3, pointRadius: steps.length > 1 ? 0 : 2 }));
  return plot(lines, stepAxis(), axis(), { legend: false });
}

const isSample = (curve) => curve.kind === "sample";

function learningPlot(curves) {
  const faint = { borderWidth: 1, pointRadius: 0, order: 1 };
  const lines = [
    ...curves.filter((curve) => !isSample(curve)).map((curve, place) => line(curve.name, curve.points, colour(place))),
    ...curves.filter(isSample).map((curve) => line(curve.name, curve.points, "#3b5bdb38", faint)),
  ];
  return plot(lines, axis("epoch", { min: 0 }), axis(), { legend: !curves.some(isSample) });
}

function gradientPlot({ decided, undecided }) {
  const all = [...decided, ...undecided].flat().filter((value) => value !== null);
  const ends = all.length ? [Math.min(...all), Math.max(...all)] : [];
  const dots = { showLine: false, pointRadius: 3 };
  const datasets = [
    line("probe", decided, "#3b5bdbb0", dots),
    line("undecided", undecided, "#868e96", { ...dots, pointStyle: "crossRot" }),
    line("equal", zip(ends, ends), "#adb5bd", { borderWidth: 1, borderDash: [4, 4], pointRadius: 0 }),
  ];
  return plot(datasets, axis("finite difference"), axis("derived gradient"), { legend: false });
}
