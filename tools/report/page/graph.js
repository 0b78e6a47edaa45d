// The network's graph, laid out by dagre.

const LETTER_WIDTH = 8.4;
const LINE_HEIGHT = 17;
const MOST_NODES = 200;

function linesOf(node) {
  const shape = node.shape.join(" × ") || "scalar";
  return [node.name, node.kind === "clamped" ? `${shape}, clamped` : shape, node.parameters.join(", ")].filter(Boolean);
}

function layOut({ nodes, links }) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 22, ranksep: 44, marginx: 8, marginy: 8 });
  const linked = new Set(links.flatMap(([ends]) => ends));
  nodes.forEach((node, place) => {
    if (node.kind === "input" && !linked.has(place)) return;
    const lines = linesOf(node);
    const width = 28 + LETTER_WIDTH * Math.max(...lines.map((line) => line.length));
    graph.setNode(String(place), { node, lines, width, height: 18 + LINE_HEIGHT * lines.length });
  });
  for (const [[first, second], link] of links) {
    const text = link.parameters.join(", ");
    const size = text ? { width: 16 + LETTER_WIDTH * text.length, height: 22, labelpos: "c" } : {};
    graph.setEdge(String(first), String(second), { link, text, ...size });
  }
  dagre.layout(graph);
  return graph;
}

function box({ x, y, width, height }, radius) {
  return svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: radius });
}

function drawNode(placed) {
  const { node, lines, x, y } = placed;
  const top = y - (LINE_HEIGHT * (lines.length - 1)) / 2;
  const texts = lines.map((line, row) => svg("text", { x, y: top + LINE_HEIGHT * row }, line));
  return svg("g", { class: `node ${node.kind}` }, box(placed, 9), texts);
}

function arrowhead(from, tip) {
  const degrees = (Math.atan2(tip.y - from.y, tip.x - from.x) * 180) / Math.PI;
  return svg("polygon", { points: "0,0 -9,4 -9,-4", transform: `translate(${tip.x} ${tip.y}) rotate(${degrees})` });
}

function drawLink(placed) {
  const { link, text, points, x, y } = placed;
  return svg(
    "g",
    { class: "link" },
    svg("polyline", { points: points.map((point) => `${point.x},${point.y}`).join(" ") }),
    link.forward && arrowhead(points.at(-2), points.at(-1)),
    link.backward && arrowhead(points[1], points[0]),
    text && [box(placed, 11), svg("text", { x, y }, text)],
  );
}

function drawGraph(wiring) {
  if (wiring.nodes.length > MOST_NODES) return html("p", `A graph of over ${MOST_NODES} arrays is not drawn.`);
  if (wiring.nodes.every((node) => node.kind === "input")) return null;
  const graph = layOut(wiring);
  const { width, height } = graph.graph();
  const links = graph.edges().map((edge) => drawLink(graph.edge(edge)));
  const nodes = graph.nodes().map((name) => drawNode(graph.node(name)));
  return html("div.graph", svg("svg", { width, viewBox: `0 0 ${width} ${height}` }, links, nodes));
}
