// Why: the reason for a text's answer, then the texts that back it, then the graph.
import { get, here, post } from "../api.js";
import { colourOf } from "../colours.js";
import { h, shortened } from "../dom.js";
import { link, redraw, remember, view } from "../view.js";
import * as ui from "../widgets.js";
import { graphCards, points, strongest, terms } from "./why_evidence.js";

const SCORES_SHOWN = 6;
const WORDS_LISTED = 6;
/** A word that the reason does not name is marked if it moves the score by this much. */
const MARKED_FROM = 0.05;

export default function why() {
  const top = ui.heading("Why", "The words that decide an answer, and the texts that back it.");
  if (!view.project.model)
    return h("div.stack", top, ui.noModel("to see why a text gets its label"));
  const answer = h("div.stack");
  const input = h("textarea.asked", {
    rows: 1,
    placeholder: "Type or paste any text",
    "aria-label": "Text to explain",
    dir: "auto",
    required: true,
    value: view.params.get("text") ?? "",
  });
  // A text box changes line endings, so a stored text goes by its id until it is edited.
  let id = view.params.get("id");
  input.oninput = () => {
    id = null;
    // A job that ends must not wipe a text that is being typed.
    view.onJobEnd = () => {};
  };

  const inBox = () => (id === null ? { text: input.value } : { id });

  /** "Try again" calls `ask` anew, and so takes what is in the box by then. */
  function explain(ask) {
    const build = async () => {
      const asked = ask();
      remember(asked);
      view.onJobEnd = redraw;
      const [found, listed] = await Promise.all([
        post(here("/explain"), asked),
        asked.id && get(here("/texts"), { id: asked.id }),
      ]);
      if (asked.id === id) input.value = found.prediction.text;
      return explanation(found, listed?.texts[0], (label) => explain(() => ({ ...asked, label })));
    };
    ui.load(answer, build, "Weighing the evidence");
  }

  const form = h("form.row.asking", input, h("button.primary", "Explain"));
  form.onsubmit = (event) => {
    event.preventDefault();
    explain(inBox);
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  const label = view.params.get("label");
  if (id ?? input.value) explain(() => ({ ...inBox(), label }));
  else ui.load(answer, picks);
  return h("div.stack", top, form, answer);
}

async function picks() {
  const { classified } = view.project;
  const { texts } = await get(here("/texts"), { limit: 6, min_score: classified ? 0 : null });
  const links = texts.map(({ id, text }) =>
    h("a.button.pick", { dir: "auto", href: link("why", { id }) }, shortened(text, 160)),
  );
  const results = h("a", { href: link("results") }, "Results");
  return ui.card(
    classified ? "Or pick one that the model is least sure of" : "Or pick one",
    h("div.stack.tight", links),
    h("p.soft", "Any other text can be picked in ", results, "."),
  );
}

function explanation(found, stored, chooseLabel) {
  const { label, alike } = found;
  if (label === null) return reason(found, stored);
  const others = found.nearest_labelled.filter(({ labels }) => !labels.includes(label));
  const [graph, links, attention] = graphCards(found);
  return h(
    "div.split.explanation",
    h(
      "div.stack",
      reason(found, stored),
      labelled(["The most alike texts labelled ", ui.chip(label)], alike, label),
      h("div.stack.later", graph, links),
    ),
    h(
      "div.stack",
      scores(found, chooseLabel),
      labelled("Near texts with other labels", others),
      words(found),
      h("div.stack.later", attention, terms(found)),
    ),
  );
}

function reason(found, stored) {
  const { summary, prediction, read, model } = found;
  const parts = marked(found);
  const own = stored?.labels.length ? ["Labelled ", ui.chips(stored.labels)] : "Not labelled";
  return ui.card(
    null,
    h("h2.reason", summary),
    prediction.flags.length > 0 && ui.warning(`Take care: ${prediction.flags.join("; ")}.`),
    h("blockquote.written", { dir: "auto", tabIndex: 0 }, parts),
    h(
      "p.row.soft.about",
      stored && [h("span", "Id ", h("b", stored.id)), h("span", own)],
      h("span", `Answered by model ${model}`),
      parts.length > 1 &&
        h("span", h("mark.backs", "For"), " or ", h("mark.opposes", "against"), " this label"),
    ),
    read !== null &&
      h(
        "details",
        h("summary", "The model set some of this text aside. See what it read."),
        h("p", { dir: "auto" }, read),
      ),
  );
}

/** The text in pieces, of which the words that decide are marks. */
function marked({ prediction, words, deciding_words }) {
  const characters = [...prediction.text];
  const spans = words
    .filter(({ word, effect }) => deciding_words.includes(word) || Math.abs(effect) >= MARKED_FROM)
    .flatMap(({ spans, effect }) => spans.map(([start, end]) => ({ start, end, effect })))
    .sort((a, b) => a.start - b.start);
  let done = 0;
  const upTo = (end) => characters.slice(done, (done = Math.max(done, end))).join("");
  const parts = spans.flatMap(({ start, end, effect }) => [
    upTo(start),
    // In a script without spaces, one word can lie inside another.
    end > done && h(effect < 0 ? "mark.opposes" : "mark.backs", upTo(end)),
  ]);
  return [...parts, upTo(characters.length)];
}

/** The label that the `title` names is not repeated beside each text. */
function labelled(title, texts, named) {
  const rows = texts.map(({ id, text, labels }) =>
    h(
      "li",
      h("a", { href: link("why", { id }), dir: "auto" }, shortened(text, 240)),
      ui.chips(labels.filter((one) => one !== named)),
    ),
  );
  return rows.length > 0 && ui.card(title, h("ul.kin", rows));
}

function scores({ prediction, label }, choose) {
  const rows = Object.entries(prediction.scores)
    .sort((a, b) => b[1] - a[1])
    .map(([name, score]) => {
      const properties = { "aria-pressed": name === label, onclick: () => choose(name) };
      return h("button.score", properties, h("span", name), ui.gauge(score, colourOf(name)));
    });
  const rest = rows.splice(SCORES_SHOWN);
  return ui.card(
    "Scores",
    h("div.stack.scores", rows),
    rest.length > 0 && h("details", h("summary", "The other labels"), h("div.stack.scores", rest)),
    h("p.soft", "A score is the chance that the label is right. Choose one to see its evidence."),
  );
}

function words({ words, deciding_words }) {
  const isNamed = ({ word }) => deciding_words.includes(word);
  const rows = strongest(words, WORDS_LISTED, isNamed).map(({ word, effect, labels_without }) => [
    h(isNamed({ word }) ? "b" : "span", { dir: "auto" }, word),
    labels_without.length ? ui.chips(labels_without) : h("span.soft", "no label"),
    points(effect),
  ]);
  return ui.card(
    "The words that decide",
    ui.table([["Word"], ["Without it"], ["Effect", "number"]], rows),
    h("p.soft", "An effect is how many points the score falls when the word is taken out."),
  );
}
