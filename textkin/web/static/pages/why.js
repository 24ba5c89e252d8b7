// Why: a text's answer, and the evidence for it.
import { get, here, post } from "../api.js";
import { colourOf, colourOfKind } from "../colours.js";
import { h, percent, shortened } from "../dom.js";
import { link, remember, view } from "../view.js";
import * as ui from "../widgets.js";
import { evidenceGraph, pathGraph } from "./why_graphs.js";

const SCORES_SHOWN = 8;
const WORDS_LISTED = 8;
const EVIDENCE_LISTED = 12;
/** A kind that is not named here goes by its own name. */
const KIND_NAMES = { text: "similar text", neighbor: "detour" };

export default function why() {
  const top = ui.heading("Why", "The words that decide an answer, and the texts that back it.");
  if (!view.project.model)
    return h("div.stack", top, ui.noModel("to see why a text gets its label"));
  const answer = h("div.stack");
  const input = h("input.grow", {
    placeholder: "Type any text",
    "aria-label": "Text to explain",
    dir: "auto",
    required: true,
  });

  function explain(asked) {
    remember(asked);
    const build = async () => {
      const found = await post(here("/explain"), asked);
      if (asked.id) input.value = found.prediction.text;
      return explanation(found, (label) => explain({ ...asked, label }));
    };
    ui.load(answer, build, "Weighing the evidence");
  }

  const form = h("form.row", input, h("button.primary", "Explain"));
  form.onsubmit = (event) => {
    event.preventDefault();
    explain({ text: input.value });
  };
  const [id, text, label] = ["id", "text", "label"].map((name) => view.params.get(name));
  input.value = text ?? "";
  if (id ?? text) explain({ id, text, label });
  else ui.load(answer, () => picks(explain));
  return h("div.stack", top, ui.card(null, form), answer);
}

async function picks(explain) {
  const { classified } = view.project;
  const { texts } = await get(here("/texts"), { limit: 6, min_score: classified ? 0 : null });
  const buttons = texts.map(({ id, text }) =>
    h("button.pick", { dir: "auto", onclick: () => explain({ id }) }, shortened(text, 160)),
  );
  return ui.card(
    classified ? "Or pick one that the model is least sure of" : "Or pick one",
    h("div.stack.tight", buttons),
    h(
      "p.soft",
      "Any other text can be picked in ",
      h("a", { href: link("results") }, "Results"),
      ".",
    ),
  );
}

function explanation(found, chooseLabel) {
  const { prediction, label, tokens, evidence } = found;
  if (label === null) {
    return ui.card(
      null,
      ui.empty("The model gives no answer", `The text has ${prediction.abstained}.`),
    );
  }
  // A path's own words take their colour from their effect.
  const kinds = tokens.length ? ["neighbor"] : [...new Set(evidence.map(({ kind }) => kind))];
  const weighed = evidence.some((piece) => piece.attention !== null) ? "attention" : "effect";
  const graph = ui.card(
    null,
    h(
      "div.row.apart",
      h("h2", "Evidence on ", ui.chip(label)),
      h("span.chips", kinds.map(kindChip)),
    ),
    tokens.length ? pathGraph(found) : evidenceGraph(found),
    h(
      "p.soft",
      `A wider edge has more ${weighed}. `,
      h("span.for", "Green"),
      " speaks for the label, and ",
      h("span.against", "red"),
      " against it. ",
      h("a", { href: link("explore", { query: found.cypher }) }, "Open in Explore"),
    ),
  );
  const linked = evidence.filter(({ kind }) => kind !== "word");
  const others = found.nearest_labelled.filter(({ labels }) => !labels.includes(label));
  return [
    ui.card(null, h("p.reason", found.summary)),
    prediction.flags.length > 0 && ui.warning(`Take care: ${prediction.flags.join("; ")}.`),
    found.read !== null && ui.card("What the model read", h("p", { dir: "auto" }, found.read)),
    h(
      "div.split",
      h(
        "div.stack",
        words(found),
        labelled(["The most alike texts labelled ", ui.chip(label)], found.alike),
        graph,
        linked.length > 0 && ui.card("Links in the graph", listed(linked)),
      ),
      h(
        "div.stack",
        scores(found, chooseLabel),
        labelled("Near texts with other labels", others),
        attention(found),
      ),
    ),
  ];
}

const kindChip = (kind) => ui.chip(KIND_NAMES[kind] ?? kind, colourOfKind(kind));

function scores({ prediction, label }, choose) {
  const best = Object.entries(prediction.scores).sort((a, b) => b[1] - a[1]);
  const rows = best.slice(0, SCORES_SHOWN).map(([name, score]) => {
    const properties = { "aria-pressed": name === label, onclick: () => choose(name) };
    return h("button.score", properties, h("span.clipped", name), ui.gauge(score, colourOf(name)));
  });
  return ui.card(
    null,
    h("div.row", h("h2", "Answer"), ui.chips(prediction.labels)),
    h("div.stack.tight", rows),
    h("p.soft", "Choose a label to see the evidence on it."),
  );
}

function attention({ type_attention }) {
  const shares = Object.entries(type_attention).sort((a, b) => b[1] - a[1]);
  const names = { Text: "similar texts", itself: "the text itself", Entity: "entities" };
  const rows = shares.map(([kind, share]) => {
    const name = names[kind] ?? (/^(Word|Topic)$/.test(kind) ? `${kind.toLowerCase()}s` : kind);
    return h("div.score", h("span.clipped", name), ui.gauge(share, colourOfKind(kind)));
  });
  return rows.length > 0 && ui.card("Where the attention went", h("div.stack.tight", rows));
}

function labelled(title, texts) {
  const rows = texts.map(({ id, text, labels }) =>
    h(
      "div",
      h("a", { href: link("why", { id }), dir: "auto" }, shortened(text, 120)),
      " ",
      ui.chips(labels),
    ),
  );
  return rows.length > 0 && ui.card(title, h("div.stack.tight", rows));
}

/** The pieces that move the score most, with those that speak for the label first. */
const strongest = (pieces, most) =>
  pieces
    .toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect))
    .slice(0, most)
    .sort((a, b) => b.effect - a.effect);

const points = (effect) =>
  h(
    effect < 0 ? "span.against" : "span.for",
    `${effect < 0 ? "−" : "+"}${Math.abs(100 * effect).toFixed(2)}`,
  );

function words({ words, deciding_words }) {
  const rows = strongest(words, WORDS_LISTED).map(({ word, effect, labels_without }) => [
    h(deciding_words.includes(word) ? "b" : "span", { dir: "auto" }, word),
    labels_without.length ? ui.chips(labels_without) : h("span.soft", "no label"),
    points(effect),
  ]);
  return ui.card(
    "The words that decide",
    ui.table([["Word", "prose"], ["Answer without it"], ["Effect", "number"]], rows),
    h("p.soft", "An effect is how many points the score falls when the word is taken out."),
  );
}

function listed(evidence) {
  return [
    ui.table(
      [
        ["Evidence", "prose"],
        ["Kind", "kind"],
        ["Attention", "number"],
        ["Effect", "number"],
      ],
      strongest(evidence, EVIDENCE_LISTED).map(({ kind, name, labels, attention, effect }) => [
        [h("span", { dir: "auto" }, shortened(name, 160)), " ", ui.chips(labels)],
        h("span.soft", KIND_NAMES[kind] ?? kind),
        attention === null ? "" : percent(attention, 1),
        points(effect),
      ]),
    ),
    h("p.soft", "An effect is how many points the score would fall without that link."),
  ];
}
