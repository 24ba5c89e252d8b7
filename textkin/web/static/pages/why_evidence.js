// The graph's part of an explanation, and what its terms mean.
import { colourOfKind } from "../colours.js";
import { h, percent, shortened } from "../dom.js";
import { link } from "../view.js";
import * as ui from "../widgets.js";
import { evidenceGraph, pathGraph } from "./why_graphs.js";

const EVIDENCE_LISTED = 12;
/** Each kind of node has the name that the page gives it, and its meaning. */
const KINDS = {
  text: ["similar text", "A stored text that is close to this one in meaning, labelled or not."],
  word: ["word", "A word of this text. It links the text to the others that use it."],
  topic: ["topic", "A theme of many texts, shown by its commonest words."],
  entity: ["entity", "A name or a thing that the text mentions, such as a place or a product."],
  attribute: ["column value", "What the text's row holds in another column of its file."],
  neighbor: ["detour", "A word that other texts have at that place, between the same words."],
  itself: ["the text itself", "The text's own wording, apart from anything it is linked to."],
};
const MEASURES = [
  ["effect", "How many points the score would fall without a link. Below 0, it speaks against."],
  ["attention", "The share of its weight that the model gives to a link, for any label."],
];

/** Each linked column is a type of its own, such as Attribute:author. */
const kindOf = (type) => type.split(":")[0].toLowerCase();
const nameOf = (type) => type.replace(/^[^:]*/, (kind) => KINDS[kindOf(kind)]?.[0] ?? kind);
/** A type that the text has no link to, or that the network ignores, has no share. */
const attended = (shares) => Object.entries(shares).filter(([, share]) => share > 0);
const hasAttention = (evidence) => evidence.some(({ attention }) => attention !== null);

/** The named pieces and those that move the score most. Those for the label come first. */
export const strongest = (pieces, most, isNamed = () => false) =>
  pieces
    .toSorted((a, b) => isNamed(b) - isNamed(a) || Math.abs(b.effect) - Math.abs(a.effect))
    .slice(0, most)
    .sort((a, b) => b.effect - a.effect);

export const points = (effect) =>
  h(
    effect < 0 ? "span.against" : "span.for",
    `${effect < 0 ? "−" : "+"}${Math.abs(100 * effect).toFixed(2)}`,
  );

/** The drawing, the list of its links and the shares of attention. The last two may be false. */
export const graphCards = (found) => [graph(found), links(found), attention(found)];

function graph(found) {
  const { label, tokens, evidence, cypher } = found;
  // A path's own words take their colour from their effect.
  const kinds = tokens.length ? ["neighbor"] : [...new Set(evidence.map(({ kind }) => kind))];
  const legend = kinds.map((kind) => ui.chip(nameOf(kind), colourOfKind(kind)));
  return ui.card(
    null,
    h("div.row.apart", h("h2", "Evidence on ", ui.chip(label)), h("span.chips", legend)),
    tokens.length ? pathGraph(found) : evidenceGraph(found),
    h(
      "p.soft",
      `A wider line has more ${hasAttention(evidence) ? "attention" : "effect"}. `,
      [h("span.for", "Green"), " speaks for the label, and "],
      [h("span.against", "red"), " against it. "],
      cypher && h("a", { href: link("explore", { query: cypher }) }, "Open in Explore"),
    ),
  );
}

function links({ evidence }) {
  const linked = evidence.filter(({ kind }) => kind !== "word");
  const rows = strongest(linked, EVIDENCE_LISTED).map(({ kind, name, labels, ...piece }) => [
    [h("span", { dir: "auto" }, shortened(name, 160)), " ", labels.length > 0 && ui.chips(labels)],
    h("span.soft", nameOf(kind)),
    piece.attention === null ? "" : percent(piece.attention, 1),
    points(piece.effect),
  ]);
  const columns = [
    ["Evidence", "prose"],
    ["Kind", "kind"],
    [hasAttention(linked) ? "Attention" : "", "number"],
    ["Effect", "number"],
  ];
  return rows.length > 0 && ui.card("Links in the graph", ui.table(columns, rows));
}

function attention({ type_attention }) {
  const rows = attended(type_attention)
    .sort((a, b) => b[1] - a[1])
    .map(([type, share]) => {
      const name = h("span", nameOf(type).replace(":", ": "));
      return h("div.score", name, ui.gauge(share, colourOfKind(kindOf(type))));
    });
  return rows.length > 0 && ui.card("Where the attention went", h("div.stack.scores", rows));
}

export function terms({ evidence, type_attention, tokens }) {
  const types = attended(type_attention).map(([type]) => type);
  const used = new Set([...evidence.map(({ kind }) => kind), ...types].map(kindOf));
  const meanings = [
    ...MEASURES.slice(0, hasAttention(evidence) ? 2 : 1),
    ...Object.entries(KINDS).flatMap(([kind, meaning]) => (used.has(kind) ? [meaning] : [])),
  ];
  if (tokens.includes("<unknown>"))
    meanings.push(["<unknown>", "A word that is too rare for the model to have learnt."]);
  const entries = meanings.map(([term, meaning]) => [h("dt", term), h("dd", meaning)]);
  return ui.card("What the terms mean", h("dl.terms", entries));
}
