// A label has one colour on every page.
import { view } from "./view.js";

// These are Tableau 10, as the report has it.
const FIRST = "4e79a7 f28e2b e15759 59a14f b07aa1 76b7b2 edc948 ff9da7 9c755f 79706e".split(" ");
const GOLDEN_ANGLE = 137.5;
const known = new Map();

export function colourOf(label) {
  const { name, labels } = view.project ?? { labels: {} };
  if (!known.has(name)) known.set(name, new Map(Object.keys(labels).map((one, at) => [one, at])));
  const places = known.get(name);
  if (!places.has(label)) places.set(label, places.size);
  const place = places.get(label);
  if (place < FIRST.length) return `#${FIRST[place]}`;
  return `hsl(${Math.round(place * GOLDEN_ANGLE) % 360}, 55%, ${42 + (place % 3) * 10}%)`;
}

const KINDS = {
  text: "#5b7bd5",
  label: "#e0803a",
  word: "#3fa58a",
  token: "#3fa58a",
  topic: "#a66fc4",
  entity: "#d2a32b",
  neighbor: "#a66fc4",
  attribute: "#d9688f",
};

/** A kind of node that has no colour of its own is grey. */
export const colourOfKind = (kind) => KINDS[kind.toLowerCase()] ?? "#8a93a6";

/** Reads one of the style sheet's colours, for a canvas. */
export const themed = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
