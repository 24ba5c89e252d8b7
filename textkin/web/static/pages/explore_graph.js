// A query's nodes and relationships as a graph that grows on a click.
import { here, post } from "../api.js";
import { colourOfKind, themed } from "../colours.js";
import { fill, h, shortened } from "../dom.js";
import { drawing, fit } from "../graph.js";
import { view } from "../view.js";
import { action, chip, warning } from "../widgets.js";
import { captionOf, isNode, isRelationship, kindOf, shownValue } from "./explore_values.js";

const MOST_NODES = 250;
const MOST_EDGES_NAMED = 40;
const AREA_PER_NODE = 11000;
const BOOKKEEPING = new Set([
  "uid",
  "key",
  "digest",
  "position",
  "added_by",
  "changed_by",
  "ranking",
  "says",
  "called",
  "alias",
]);

/** The nodes and relationships in a value, however deep, by their element ids. */
export function graphIn(value, found = { nodes: new Map(), links: new Map() }) {
  if (isNode(value)) found.nodes.set(value.element_id, value);
  else if (isRelationship(value)) found.links.set(value.element_id, value);
  else if (value && typeof value === "object")
    Object.values(value).forEach((one) => graphIn(one, found));
  return found;
}

export function resultGraph(first) {
  const nodes = new Map();
  const [legend, notes, faults, facts] = [
    h("div.chips"),
    h("div"),
    h("div"),
    h("dl.facts", { tabIndex: 0 }),
  ];
  const picker = h("select.grow", { "aria-label": "Node", onchange: () => choose(picker.value) });
  const expand = action("button", "Expand", faults, async () => {
    const parameters = { node: picker.value };
    const { rows } = await post(here("/cypher"), { query: view.choices.expand, parameters });
    add(graphIn(rows), graph.getElementById(parameters.node).position());
  });
  let graph;

  function choose(id) {
    picker.value = id;
    graph.$(":selected").unselect();
    graph.getElementById(id).select();
    const shown = Object.entries(nodes.get(id).properties).filter(
      ([name]) => !BOOKKEEPING.has(name),
    );
    fill(
      facts,
      shown.map(([name, value]) => [h("dt", name), h("dd", shownValue(value))]),
    );
  }

  /** New nodes begin in a ring around `centre`, so that the layout has little to move. */
  function add(found, centre = { x: 0, y: 0 }) {
    const unseen = [...found.nodes].filter(([id]) => !nodes.has(id));
    const fresh = unseen.slice(0, MOST_NODES - nodes.size);
    fill(notes, fresh.length < unseen.length && warning(`Only ${MOST_NODES} nodes are drawn.`));
    graph.add(
      fresh.map(([id, node], at) => {
        const [kind, angle] = [kindOf(node), (2 * Math.PI * at) / fresh.length];
        nodes.set(id, node);
        picker.append(new Option(`${kind}: ${shortened(captionOf(node), 60)}`, id));
        return {
          data: { id, kind, caption: shortened(captionOf(node), 30), colour: colourOfKind(kind) },
          position: { x: centre.x + 120 * Math.cos(angle), y: centre.y + 120 * Math.sin(angle) },
        };
      }),
    );
    const links = [...found.links]
      .filter(
        ([id, { start, end }]) =>
          nodes.has(start) && nodes.has(end) && graph.getElementById(id).empty(),
      )
      .map(([id, { start, end, type }]) => ({ data: { id, source: start, target: end, type } }));
    graph.add(links);
    graph.edges().toggleClass("named", graph.edges().length <= MOST_EDGES_NAMED);
    const kinds = new Set([...nodes.values()].map(kindOf));
    fill(
      legend,
      [...kinds].map((kind) => chip(kind, colourOfKind(kind))),
    );
    if (fresh.length) arrange(graph);
  }

  const description = "The result as a graph. The list below chooses a node.";
  const canvas = drawing(description, { style, minZoom: 0.15, maxZoom: 3 }, (made) => {
    graph = made;
    graph.on("tap", "node", ({ target }) => {
      choose(target.id());
      expand.click();
    });
    add(first);
    choose(picker.value);
  });
  const hint = h("span.soft", "Click a node to add its neighbours.");
  return h(
    "div.stack",
    h("div.row.apart", legend, hint),
    notes,
    canvas,
    h("div.row", picker, expand),
    faults,
    facts,
  );
}

/**
 * The layout is stretched over the canvas, so that captions stay as large as there is room for.
 * Islands of like size each get a cell of a grid.
 */
function arrange(graph) {
  const spacing = { idealEdgeLength: 70, nodeRepulsion: 60000, nodeOverlap: 20 };
  graph
    .layout({ name: "cose", animate: false, nodeDimensionsIncludeLabels: true, ...spacing })
    .run();
  const islands = graph
    .elements()
    .components()
    .map((island) => island.nodes());
  const sizes = islands.map(({ length }) => length);
  const groups = Math.max(...sizes) <= 3 * Math.min(...sizes) ? islands : [graph.nodes()];
  const columns = Math.max(
    Math.round(Math.sqrt((groups.length * graph.width()) / graph.height())),
    1,
  );
  const shape = graph.width() / columns / (graph.height() / Math.ceil(groups.length / columns));
  const area = AREA_PER_NODE * (Math.max(...groups.map(({ length }) => length)) - 1);
  const [width, height] = [Math.sqrt(area * shape), Math.sqrt(area / shape)];
  groups.forEach((nodes, at) => {
    const box = nodes.boundingBox({ includeLabels: false });
    const [left, top] = [(at % columns) * (width + 110), Math.floor(at / columns) * (height + 60)];
    nodes.positions((node) => ({
      x: left + ((node.position("x") - box.x1) / box.w) * width,
      y: top + ((node.position("y") - box.y1) / box.h) * height,
    }));
  });
  fit(graph);
}

function style() {
  const paper = themed("card");
  const node = {
    width: 22,
    height: 22,
    "background-color": "data(colour)",
    "text-valign": "bottom",
    "text-margin-y": 3,
    "text-wrap": "wrap",
    "text-max-width": 110,
    "text-outline-color": paper,
    "text-outline-width": 2,
  };
  const named = {
    label: "data(type)",
    "font-size": 8,
    color: themed("soft"),
    "text-rotation": "autorotate",
    "text-background-color": paper,
    "text-background-opacity": 1,
  };
  return [
    { selector: "node", style: node },
    { selector: "node[kind = 'Label']", style: { width: 34, height: 34, "font-weight": "bold" } },
    { selector: "node:selected", style: { "border-width": 3, "border-color": themed("ink") } },
    {
      selector: "edge",
      style: { width: 1.2, "line-opacity": 0.55, "target-arrow-shape": "triangle" },
    },
    { selector: "edge.named", style: named },
  ];
}
