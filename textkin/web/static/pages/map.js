// Map: the texts' learned embeddings in two dimensions.
import { get, here, post } from "../api.js";
import { colourOf } from "../colours.js";
import { counted, fill, h, number, shortened } from "../dom.js";
import { follow, isOpen, newestJob } from "../jobs.js";
import { link, remember, view } from "../view.js";
import { card, chip, chips, empty, heading, load, noModel } from "../widgets.js";
import { plane } from "./map_canvas.js";

const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const labelOf = (point) => point.labels[0] ?? point.predicted;
/** A search ignores case, accents, line breaks and the shape of an apostrophe. */
const folded = (text) =>
  text
    .replace(/[‘’ʼ´]/g, "'")
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();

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

/** The place, the search, the hidden labels and the chosen text are all kept in the address. */
function atlas({ model, points }) {
  if (!points.length) return card(null, empty("The map is empty", "Its texts have been deleted."));
  const { params } = view;
  // A place on another model's map means nothing on this one.
  const [drawnFor, x, y, zoom] = (params.get("at") ?? "").split(",").map(Number);
  const place = drawnFor === model && Number.isFinite(x + y + zoom) ? { x, y, zoom } : { ...WHOLE };
  const hidden = new Set(params.getAll("hide"));
  const search = h("input.grow", {
    type: "search",
    placeholder: "Find words or an id",
    "aria-label": "Find on the map",
    value: params.get("search") ?? "",
  });
  const [details, count] = ["div.stack.tight", "p.soft"].map((kind) => h(kind, { role: "status" }));
  const tip = h("p.tip", { dir: "auto", hidden: true });
  const searched = new Map(points.map((point) => [point, folded(point.text)]));
  let chosen = points.find(({ id }) => id === params.get("id"));
  let matches;

  function keep() {
    const at = [model, place.x, place.y, place.zoom].map((value) => +value.toFixed(5)).join();
    remember({ at, search: search.value, hide: [...hidden], id: chosen?.id });
  }

  const plot = plane(place, {
    onMoved: keep,
    onPick: choose,
    onHover(point) {
      tip.hidden = !point;
      if (point) fill(tip, chip(labelOf(point)), " ", shortened(point.text, 110));
    },
  });

  function draw() {
    const wanted = folded(search.value);
    const shown = points.filter((point) => !hidden.has(labelOf(point)));
    matches = shown.filter(
      (one) => searched.get(one).includes(wanted) || folded(one.id) === wanted,
    );
    plot.show(dotsOf(shown, new Set(matches), chosen));
    fill(count, tally(matches.length, points.length, search.value.trim()));
    fill(details, describe(chosen));
  }

  function choose(point) {
    chosen = point ?? chosen;
    if (point && !plot.isInView(point)) plot.moveTo(point);
    draw();
    keep();
  }

  search.oninput = () => {
    draw();
    if (matches.length) plot.fit(matches);
    choose(matches.length === 1 ? matches[0] : null);
  };
  const zoomBy = (factor) => plot.zoomBy(factor, chosen && plot.isInView(chosen) ? chosen : place);
  const buttons = [
    ["Zoom in", "+", () => zoomBy(2)],
    ["Zoom out", "−", () => zoomBy(0.5)],
    ["Show all", "Show all", () => plot.moveTo(WHOLE)],
  ].map(([name, sign, move]) =>
    h("button", { "aria-label": name, onclick: () => (move(), keep()) }, sign),
  );
  Object.assign(plot.element, {
    tabIndex: 0,
    role: "application",
    ariaLabel: "Map. Arrow keys choose a text.",
    onkeydown(event) {
      if (event.altKey || event.metaKey || !Object.hasOwn(DIRECTIONS, event.key)) return;
      event.preventDefault();
      choose(nextTo(chosen ?? place, DIRECTIONS[event.key], matches));
    },
  });
  plot.element.append(tip);
  const legend = [...new Set(points.map(labelOf))].sort().map((label) => {
    const button = h("button", { "aria-pressed": !hidden.has(label) }, chip(label));
    button.onclick = () => {
      if (!hidden.delete(label)) hidden.add(label);
      button.ariaPressed = !hidden.has(label);
      choose(null);
    };
    return button;
  });
  draw();
  const about =
    "A ringed text has a person's label, and the others the model's. Choose a label to hide it.";
  return h(
    "div.split",
    card(null, h("div.row", search, h("div.row", buttons)), plot.element, count),
    h(
      "div.stack",
      card("Text", details),
      card("Labels", h("div.chips.legend", legend), h("p.soft", about)),
    ),
  );
}

/** Matches lie over the other texts, labelled ones over those, and the chosen one on top. */
function dotsOf(points, matches, chosen) {
  const height = (point) => 4 * (point === chosen) + 2 * matches.has(point) + !!point.labels.length;
  return points
    .toSorted((a, b) => height(a) - height(b))
    .map((point) => {
      const ringed = point === chosen || point.labels.length > 0;
      const radius = point === chosen ? 9 : (matches.size > 800 ? 3 : 4) + ringed;
      const faded = point !== chosen && !matches.has(point);
      return { point, colour: colourOf(labelOf(point)), radius, ringed, faded };
    });
}

function tally(matching, mapped, search) {
  const all = view.project.texts;
  const sample = mapped < all && ` The map is a sample of the project's ${number(all)}.`;
  if (!search) return [`Showing ${counted(matching, "text")}.`, sample];
  const everywhere = h("a", { href: link("results", { search }) }, "Search all texts");
  return [`Found ${number(matching)} of ${counted(mapped, "text")}.`, sample, " ", everywhere];
}

function describe(point) {
  if (!point)
    return h("p.soft", "Click a point, or use the arrow keys. Zoom in, and drag to move.");
  return [
    h("p.written", { dir: "auto" }, point.text),
    h("p.soft", "Id ", h("b", point.id)),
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
