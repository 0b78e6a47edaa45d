// Builds the page from the data that report.cpp gathered.

const data = JSON.parse(document.getElementById("data").textContent);

// Tabs for the phases that `draw` makes something of.
function byPhase(draw) {
  return tabs(data.phases.map((phase) => [phase.name, draw(phase)]).filter(([, contents]) => contents));
}

function typeset(latex) {
  const node = html("span");
  katex.render(`\\displaystyle ${latex}`, node, { throwOnError: false, strict: false });
  return node;
}

function drawEquations({ title, notes, equations }) {
  const rows = equations.map(({ left, relation, right }) => [typeset(left), typeset(`{}${relation} ${right}`)]);
  return html("article", html("h3", title), notes.map((note) => html("p", note)), html("div.equations", rows));
}

function drawSettling({ name, settling }) {
  if (!settling) return null;
  if (settling.error) return html("pre.failure", settling.error);
  const residuals = residualPlot(settling);
  const trajectories = settling.traces.map((trace) =>
    figure(trace.name, `${trace.values.length} of ${trace.size}`, trajectoryPlot(settling.steps, trace)));
  return [
    html("p", `In phase ${name}, the first sample ${settling.outcome}.`),
    residuals && [html("h3", "Residual of each array"), html("div.tall", residuals)],
    trajectories.length && [html("h3", "Units against steps"), html("div.grid.small", trajectories)],
    html("h3", "Final activities, a row for each sample"),
    html("div.grid.small", settling.activities.map(galleryFigure)),
  ];
}

function drawReconstructions({ settling }) {
  return settling?.reconstructions?.length && settling.reconstructions.map(galleryFigure);
}

function drawLearning() {
  const isNews = ({ kind, points }) => kind !== "health" || points.some(([, value]) => value !== points[0][1]);
  const charts = [...new Set(data.learning.filter(isNews).map((curve) => curve.chart))];
  const curvesOf = (chart) => data.learning.filter((curve) => curve.chart === chart);
  const figures = charts.map((chart) => figure(chart, "", learningPlot(curvesOf(chart))));
  return figures.length && html("div.grid", figures);
}

function drawChecks() {
  const rows = data.verdicts.rows.map(({ outcome, name, detail }) =>
    html("tr", html("td", outcome && fill(html("span.badge", outcome), { "data-outcome": outcome }, [])), html("th", name), html("td", detail)));
  const figures = data.verdicts.scatters.map((scatter) =>
    figure(scatter.name, scatter.undecided.length && "crosses are undecided", gradientPlot(scatter)));
  return (rows.length || figures.length) && [html("div.grid", figures), html("table", rows)];
}

function drawWeights() {
  const figures = (areImages) => data.weights.filter((gallery) => gallery.is_image === areImages).map(galleryFigure);
  return data.weights.length && [figures(true), html("div.grid.small", figures(false))];
}

function drawCode() {
  return tabs([
    ["Program", drawListing(data.code.program, "ign")],
    ["Optimised graph", drawListing(data.code.graph, "ign")],
    ["Generated C", drawListing(data.code.c, "c")],
  ]);
}

const SCALE = "Blue is positive and orange is negative. Each tile has its own scale.";
const SECTIONS = [
  ["Network", "An arrow leads from an array to one whose F reads it.", () => byPhase((phase) => drawGraph(phase.wiring))],
  ["Checks", "", drawChecks],
  ["Learning", "A faint line follows one training sample, and the bold one is their mean.", drawLearning],
  ["Weights", SCALE, drawWeights],
  ["Reconstructions", "The samples, and where each array of their size settled.", () => byPhase(drawReconstructions)],
  ["Settling", "", () => byPhase(drawSettling)],
  ["Equations", "", () => byPhase((phase) => html("div.columns", phase.sections.map(drawEquations)))],
  ["Code", "", drawCode],
];

function drawHeader() {
  const constants = Object.entries(data.constants).map(([name, value]) => ` -D ${name}=${value}`);
  const facts = data.facts.map(({ label, value }) => html("div", html("dt", label), html("dd", value)));
  return [html("div", html("p", `settle ${data.command}`, constants), html("h1", data.file)), html("dl", facts)];
}

document.title = `${data.file}: settle ${data.command}`;
document.querySelector("header").append(...drawHeader());
if (data.failure) document.querySelector("main").append(html("pre.failure", data.failure));
for (const [title, remark, draw] of SECTIONS) {
  const contents = draw();
  if (!contents) continue;
  const id = title.toLowerCase();
  document.querySelector("nav").append(fill(html("a", title), { href: `#${id}` }, []));
  const heading = html("h2", title, remark && html("span", remark));
  document.querySelector("main").append(fill(html("section", heading, contents), { id }, []));
}
drawCharts();
