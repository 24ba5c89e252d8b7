// A label has one colour on every page.
import { view } from "./view.js";

export const GREY = "#8a93a6";
const DARK = matchMedia("(prefers-color-scheme: dark)");
/** These labels have been shown though their project lacks them, as a file or a model may do. */
const strangers = new Map();

export function colourOf(label) {
  const { name, places } = view.project ?? { places: {} };
  const { colours } = view.choices;
  if (Object.hasOwn(places, label)) return colours[places[label] % colours.length];
  if (!strangers.has(name)) strangers.set(name, []);
  const met = strangers.get(name);
  if (!met.includes(label)) met.push(label);
  const free = Math.max(-1, ...Object.values(places)) + 1;
  return colours[(free + met.indexOf(label)) % colours.length];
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
export const colourOfKind = (kind) => KINDS[kind.toLowerCase()] ?? GREY;

/** Reads one of the style sheet's colours, for a canvas. */
export const themed = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** A canvas keeps the colours that it was painted in, so it must be painted again. */
export function onThemeChange(repaint) {
  DARK.addEventListener("change", repaint, { signal: view.signal });
}
