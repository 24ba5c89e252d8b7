// Spells out what a query returns, with nothing rounded or left out.
import { h, shortened } from "../dom.js";

const LONG = 300;

const isElement = (value) => typeof value?.element_id === "string" && Boolean(value.properties);
export const isNode = (value) => isElement(value) && Array.isArray(value.labels);
export const isRelationship = (value) => isElement(value) && "start" in value;
export const kindOf = ({ labels }) => String(labels.find((label) => label !== "Textkin") ?? "Node");

export function captionOf(node) {
  const { body, name, word, value, number, id } = node.properties;
  return String(body ?? name ?? word ?? value ?? number ?? id ?? kindOf(node));
}

/** A long value is folded, and opens whole. */
export function shownValue(value) {
  const whole = typeof value === "string" ? value : spelt(value);
  const [element, short] = [h("span.written", { dir: "auto" }, whole), shortened(whole, LONG)];
  return short === whole ? element : h("details", h("summary", short), element);
}

function spelt(value) {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(spelt).join(", ")}]`;
  if (isNode(value)) return `(${kindOf(value)}: ${captionOf(value)})`;
  if (isRelationship(value)) return `[:${value.type}]`;
  const pairs = Object.entries(value).map(([key, one]) => `${key}: ${spelt(one)}`);
  return `{${pairs.join(", ")}}`;
}
