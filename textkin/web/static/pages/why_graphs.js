// Draws an explanation: HGAT's as a text among its kin, and PathWalk's as a path with detours.
import { colourOfKind, themed } from "../colours.js";
import { shortened, sum } from "../dom.js";
import { drawing, fit } from "../graph.js";

const NARROW = 560;
const [TWO_LINES, THREE_LINES, GAP] = [36, 50, 10];
const MOST_IN_COLUMN = 9;
const WIDEST_EDGE = 9;
/** An effect below this speaks neither for the label nor against it. */
const SLIGHT = 0.0005;
const CHARACTER_WIDTH = 7.4;
const AREA_PER_CHARACTER = 165;

// The page must scroll under the pointer, and the whole drawing is in view anyway.
const OPTIONS = { style, reflows: true, userZoomingEnabled: false, userPanningEnabled: false };

function style() {
  // An element's colour is a fixed one, or the name of one of the theme's.
  const colour = (one) => themed(one.data("colour")) || one.data("colour");
  const box = {
    shape: "round-rectangle",
    width: "data(width)",
    height: "data(height)",
    "text-valign": "center",
    "text-wrap": "wrap",
    "text-max-width": (node) => node.data("width") - 12,
    "background-color": colour,
    "background-opacity": 0.14,
    "border-color": colour,
    "border-width": 1.5,
  };
  const edge = {
    width: "data(width)",
    "line-color": colour,
    "target-arrow-color": colour,
    "line-opacity": 0.6,
  };
  const curve = (offset) => ({
    "curve-style": "unbundled-bezier",
    "control-point-distances": (one) => [offset * one.data("bend"), -offset * one.data("bend")],
    "control-point-weights": [0.3, 0.7],
    "edge-distances": "endpoints",
    "source-endpoint": (one) => `${50 * one.data("side")}% 0%`,
    "target-endpoint": (one) => `${-50 * one.data("side")}% 0%`,
  });
  return [
    { selector: "node", style: box },
    // Edges pass behind a detour's word, and must not show through it.
    {
      selector: "node[id ^= 'detour']",
      style: { "background-color": themed("card"), "background-opacity": 1 },
    },
    { selector: "edge", style: edge },
    { selector: "edge[side]", style: curve(14) },
    { selector: "edge[?arrow]", style: { "target-arrow-shape": "triangle", "arrow-scale": 0.8 } },
  ];
}

const node = (id, caption, colour, x, y, width, height) => ({
  data: { id, caption, colour, width, height },
  position: { x, y },
});

const sideOf = ({ effect }) => (Math.abs(effect) < SLIGHT ? "soft" : effect < 0 ? "bad" : "good");
const oneLine = (text, most) => shortened(text.replace(/\s+/g, " "), most);
const boxWidth = (word) => Math.max(44, 22 + CHARACTER_WIDTH * [...word].length);

/** A fast model has no attention. */
const weightOf = ({ attention, effect }) => attention ?? Math.abs(effect);

/** Weight as an edge's width, beside the most that any of `all` has. */
function widthAmong(all) {
  const most = Math.max(...all.map(weightOf), 1e-9);
  return (one) => 1 + ((WIDEST_EDGE - 1) * weightOf(one)) / most;
}

function finish(graph, element, elements) {
  graph.add(elements);
  element.style.height = `${Math.max(160, graph.elements().boundingBox().h + 36)}px`;
  fit(graph);
}

export function evidenceGraph({ prediction, evidence }) {
  const heaviest = evidence.toSorted((a, b) => weightOf(b) - weightOf(a));
  const texts = heaviest.filter(({ kind }) => kind === "text");
  // The heaviest of each kind come first, so that words do not crowd out topics and entities.
  const others = Object.values(
    Object.groupBy(
      heaviest.filter(({ kind }) => kind !== "text"),
      ({ kind }) => kind,
    ),
  )
    .flatMap((group) => group.map((one, rank) => ({ ...one, rank })))
    .sort((a, b) => a.rank - b.rank);
  const column = (pieces, most) =>
    pieces.slice(0, most).sort((a, b) => a.kind.localeCompare(b.kind));
  const description = "The text and its evidence as a graph. The tables list the same.";

  return drawing(description, OPTIONS, (graph, element) => {
    const narrow = element.clientWidth < NARROW;
    const room = element.clientWidth - 36;
    const sides = narrow
      ? [[[...column(texts, 5), ...column(others, 6)], 1, 0.72 * room]]
      : [
          [column(others, MOST_IN_COLUMN), -1, 0.2 * room],
          [column(texts, MOST_IN_COLUMN), 1, 0.36 * room],
        ];
    const [own, gap] = narrow ? [0.16 * room, 0.12 * room] : [0.2 * room, 0.12 * room];
    const caption = narrow ? "This text" : oneLine(prediction.text, 70);
    const elements = [node("own", caption, "accent", 0, 0, own, narrow ? 44 : 84)];
    const widthOf = widthAmong(evidence);
    for (const [pieces, side, width] of sides) {
      const heights = pieces.map(({ kind }) =>
        narrow && kind === "text" ? THREE_LINES : TWO_LINES,
      );
      const whole = sum(heights) + GAP * (pieces.length - 1);
      pieces.forEach((piece, row) => {
        const [id, height] = [`${side} ${row}`, heights[row]];
        const y = sum(heights.slice(0, row)) + GAP * row + (height - whole) / 2;
        const x = side * (own / 2 + gap + width / 2);
        const name = oneLine(piece.name, Math.floor((height * width) / AREA_PER_CHARACTER));
        const link = { source: "own", target: id, width: widthOf(piece), colour: sideOf(piece) };
        elements.push(node(id, name, colourOfKind(piece.kind), x, y, width, height), {
          data: { ...link, side, bend: (-side * y) / (4 * TWO_LINES) },
        });
      });
    }
    finish(graph, element, elements);
  });
}

export function pathGraph({ tokens, evidence }) {
  const words = new Map(
    evidence.filter(({ kind }) => kind === "word").map((one) => [one.position, one]),
  );
  const detours = evidence.filter(({ kind }) => kind === "neighbor");
  const widthOf = widthAmong(detours);
  const strongest = Math.max(...[...words.values()].map(({ effect }) => Math.abs(effect)), 1e-9);
  const description = "The text as a path of words, with its detours. The tables list the same.";

  return drawing(description, OPTIONS, (graph, element) => {
    const captions = tokens.map((token) => shortened(token, 14));
    const step = Math.max(...captions.map(boxWidth)) + 34;
    // A path that is too long to lie across the page runs down it.
    const across = step * tokens.length < 1.15 * element.clientWidth;
    const lane = across ? 72 : Math.min(150, element.clientWidth / 3);
    const place = (along, aside) =>
      across ? [along * step, aside * lane] : [aside * lane, along * 56];
    const elements = captions.flatMap((caption, at) => {
      const word = words.get(at);
      const colour = Math.abs(word.effect) > strongest / 5 ? sideOf(word) : "soft";
      const link = {
        source: `${at - 1}`,
        target: `${at}`,
        width: 2,
        colour: "soft",
        arrow: true,
      };
      const box = node(`${at}`, caption, colour, ...place(at, 0), boxWidth(caption), 30);
      return at ? [box, { data: link }] : [box];
    });
    const taken = [];
    detours.forEach((detour, number) => {
      const [id, from] = [`detour ${number}`, detour.position - detour.simplex + 1];
      const middle = (from + detour.position) / 2;
      const [along, aside] = freePlace(middle, across ? [-1, 1, -2, 2] : [1, -1], taken);
      const caption = shortened(detour.name, 14);
      const link = { width: widthOf(detour), colour: sideOf(detour), arrow: true };
      elements.push(
        node(id, caption, colourOfKind("neighbor"), ...place(along, aside), boxWidth(caption), 26),
      );
      elements.push({ data: { ...link, source: id, target: `${detour.position}` } });
      if (detour.simplex > 1) elements.push({ data: { ...link, source: `${from}`, target: id } });
    });
    finish(graph, element, elements);
  });
}

/** The nearest place to `middle`, in any of the lanes, that no other detour has. */
function freePlace(middle, lanes, taken) {
  for (let shift = 0; ; shift = shift > 0 ? -shift : 0.5 - shift) {
    const along = middle + shift;
    const isFree = (lane) =>
      taken.every(([at, aside]) => aside !== lane || Math.abs(at - along) >= 1);
    const lane = lanes.find(isFree);
    if (lane !== undefined) {
      taken.push([along, lane]);
      return [along, lane];
    }
  }
}
