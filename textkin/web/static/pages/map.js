// Map: the texts' learned embeddings in two dimensions.
import { get, here, post } from "../api.js";
import { chart } from "../charts.js";
import { colourOf, themed } from "../colours.js";
import { counted, fill, h, shortened } from "../dom.js";
import { follow, isOpen, newestJob } from "../jobs.js";
import { link, view } from "../view.js";
import { card, chip, chips, empty, heading, load, noModel } from "../widgets.js";

const MARGIN = 0.03;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const labelOf = (point) => point.labels[0] ?? point.predicted;

export default function map() {
  const top = heading("Map", "Texts that the model has learnt to see as alike lie close together.");
  if (!view.project.model) return h("div.stack", top, noModel("to see how it groups them"));
  const body = h("div");
  load(body, async () => atlas(await fetchMap(body)));
  return h("div.stack", top, body);
}

/** A model's map is drawn at the first visit. */
async function fetchMap(body) {
  const [path, asked] = [here("/map"), { model: view.project.model.number }];
  try {
    return await get(path, asked);
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  const [last, progress] = [await newestJob("map"), h("div")];
  fill(body, card(null, progress));
  const job = isOpen(last) && last.model === asked.model ? last : post(path, asked);
  await follow(job, progress, "Drawing the map");
  return get(path, asked);
}

function atlas({ points }) {
  if (!points.length) return card(null, empty("The map is empty", "Its texts have been deleted."));
  const hidden = new Set();
  const details = h("div.stack.tight", { role: "status" });
  const search = h("input", {
    type: "search",
    placeholder: "Find on the map",
    "aria-label": "Find on the map",
  });
  let [shown, chosen, zoom] = [points, null, 1];
  const element = scatter(
    points.length,
    (at) => choose(shown[at]),
    () => chosen,
  );
  const { chart: plot } = element;

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const passes = (point) =>
      !hidden.has(labelOf(point)) && point.text.toLowerCase().includes(wanted);
    // Labelled texts are drawn last, and so on top.
    shown = points.filter(passes).sort((a, b) => a.labels.length - b.labels.length);
    plot.data.datasets[0].data = shown;
    const half = (0.5 + MARGIN) / zoom;
    for (const axis of ["x", "y"]) {
      const middle = Math.min(Math.max(chosen?.[axis] ?? 0.5, half - MARGIN), 1 + MARGIN - half);
      Object.assign(plot.options.scales[axis], { min: middle - half, max: middle + half });
    }
    plot.update();
  }

  function choose(point) {
    chosen = point ?? chosen;
    fill(details, describe(chosen));
    draw();
  }

  function zoomBy(factor) {
    zoom = Math.min(Math.max(zoom * factor, 1), 32);
    draw();
  }

  Object.assign(element, {
    tabIndex: 0,
    role: "application",
    ariaLabel: "Map. Arrow keys choose a text.",
  });
  element.onkeydown = (event) => {
    if (!Object.hasOwn(DIRECTIONS, event.key)) return;
    event.preventDefault();
    choose(nextTo(chosen ?? { x: 0.5, y: 0.5 }, DIRECTIONS[event.key], shown));
  };
  search.oninput = draw;
  const legend = [...new Set(points.map(labelOf))].sort().map((label) => {
    const button = h("button", { "aria-pressed": true }, chip(label));
    button.onclick = () => {
      if (!hidden.delete(label)) hidden.add(label);
      button.ariaPressed = !hidden.has(label);
      draw();
    };
    return button;
  });
  choose(null);
  const zooming = [
    ["Zoom in", "+", 2],
    ["Zoom out", "−", 0.5],
  ].map(([name, sign, factor]) =>
    h("button", { "aria-label": name, onclick: () => zoomBy(factor) }, sign),
  );
  const about = `${counted(points.length, "text")}. A ringed one has a person's label, and the others the model's.`;
  return h(
    "div.split",
    card(null, h("div.row.apart", search, h("div.row", zooming)), element),
    h(
      "div.stack",
      card("Text", details),
      card("Labels", h("div.chips.legend", legend), h("p.soft", about)),
    ),
  );
}

function scatter(size, onPick, chosen) {
  const isRinged = ({ raw }) => raw && (raw.labels.length > 0 || raw === chosen());
  const radius = (item) => (item.raw === chosen() ? 9 : (size > 800 ? 3 : 4) + isRinged(item));
  const dots = {
    data: [],
    pointRadius: radius,
    pointHoverRadius: (item) => radius(item) + 2,
    backgroundColor: ({ raw }) => raw && colourOf(labelOf(raw)),
    borderColor: ((ink, paper) => (item) => (isRinged(item) ? ink : paper))(
      themed("ink"),
      themed("card"),
    ),
    borderWidth: (item) => (isRinged(item) ? 1.5 : 0.5),
  };
  const callbacks = {
    title: ([{ raw }]) => labelOf(raw),
    label: ({ raw }) => shortened(raw.text, 70),
  };
  return chart("div.drawing.tall", "Scatter plot of the texts", {
    type: "scatter",
    data: { datasets: [dots] },
    options: {
      scales: { x: { display: false }, y: { display: false } },
      onClick: (event, [item]) => item && onPick(item.index),
      interaction: { mode: "nearest", intersect: true },
      plugins: { tooltip: { displayColors: false, callbacks } },
    },
  });
}

function describe(point) {
  if (!point) return h("p.soft", "Click a point, or focus the map and use the arrow keys.");
  return [
    h("p", { dir: "auto" }, point.text),
    point.labels.length > 0 && h("div.row", h("span.soft", "Label"), chips(point.labels)),
    h("div.row", h("span.soft", "Predicted"), chip(point.predicted)),
    h("p", h("a", { href: link("why", { id: point.id }) }, "See why")),
  ];
}

/** The nearest point that lies more in this direction than to its side. */
function nextTo(from, [right, up], points) {
  const ahead = ({ x, y }) => (x - from.x) * right + (y - from.y) * up;
  const distance = ({ x, y }) => Math.hypot(x - from.x, y - from.y);
  const candidates = points.filter((point) => ahead(point) > distance(point) / 2);
  return candidates.sort((a, b) => distance(a) - distance(b))[0];
}
