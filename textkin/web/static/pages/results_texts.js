// The texts, searched and filtered, each with a label that can be corrected on the spot.
import { get, here } from "../api.js";
import { colourOf } from "../colours.js";
import { counted, fill, h, shortened } from "../dom.js";
import { link, query, redraw, remember, view } from "../view.js";
import * as ui from "../widgets.js";
import { labelEditor, textsNow } from "./label_editor.js";
import { unclassified } from "./unclassified.js";

const TYPING_MS = 250;
const SHOW = {
  "": ["All texts", {}],
  unlabelled: ["Unlabelled", { labelled: false }],
  labelled: ["Labelled", { labelled: true }],
  disagrees: ["Disagreements", { disagrees: true }],
};
const SCORES = {
  "": ["Any", {}],
  rising: ["Least sure first", { min_score: 0 }],
  low: ["Up to 50%", { max_score: 0.5 }],
  middle: ["50% to 80%", { min_score: 0.5, max_score: 0.8 }],
  high: ["80% and over", { min_score: 0.8 }],
};
const columns = () => [
  ["Text", "prose"],
  ["Label"],
  ["Predicted"],
  ["Score"],
  [h("span.unseen", "Reasons")],
];

export default function texts() {
  const { labels } = view.project;
  const names = [["", "Any"], ...Object.keys(labels)];
  const named = (options) => Object.entries(options).map(([value, [title]]) => [value, title]);
  const controls = {
    search: [
      "Search",
      h("input", { type: "search", placeholder: "Words, or an id", maxLength: 200 }),
    ],
    show: ["Show", ui.select(named(SHOW))],
    label: ["Label", ui.select(names)],
    predicted: ["Predicted", ui.select(names)],
    score: ["Score", ui.select(named(SCORES))],
  };
  const list = h("div.stack");
  let typing;

  function update() {
    const chosen = Object.entries(controls).map(([name, [, control]]) => [name, control.value]);
    const { show, score, ...plain } = Object.fromEntries(chosen);
    const filter = { ...plain, ...SHOW[show][1], ...SCORES[score][1] };
    ui.load(list, () => listing(filter, list));
    return Object.fromEntries(chosen);
  }

  const fields = Object.entries(controls).map(([name, [title, control]]) => {
    control.value = view.params.get(name) ?? "";
    control.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => remember(update()), name === "search" ? TYPING_MS : 0);
    };
    return ui.field(title, control);
  });
  view.signal.addEventListener("abort", () => clearTimeout(typing));
  update();
  const element = ui.card(null, unclassified(), h("div.fields.filters", fields), list);
  // Someone who is at work here keeps their place when a job ends, and gets the new answers.
  element.addEventListener("focusin", () => (view.onJobEnd = () => list.renew?.().catch(redraw)));
  return element;
}

async function listing(filter, list) {
  const path = here("/texts");
  let page = await get(path, filter);
  if (!page.texts.length) return ui.empty("No text matches", "Try fewer words or filters.");
  const [table, answers] = [ui.table(columns(), []), new Map()];
  const foot = ui.listFoot(page.next, async () => add((page = await get(path, after()))));
  const caption = h("caption.soft", "Counting…");
  table.firstChild.prepend(caption);
  const after = () => ({ ...filter, after: page.next });

  /** The rows on show count as they are, even if they have been relabelled out of the filter. */
  function add({ texts, next }) {
    table.add(texts.filter(({ id }) => !answers.has(id)).map((text) => row(text, answers)));
    const shown = answers.size;
    const total = next ? !query(filter) && view.project.texts : shown;
    const count = (all) => {
      foot.count(shown, all);
      if (all) fill(caption, counted(all, "text"));
    };
    count(total || undefined);
    const told = (left) => shown === answers.size && count(shown + left);
    // Counting may read every text, so the rows do not wait for it, and can do without it.
    if (!total) get(`${path}/count`, after()).then(told, () => fill(caption));
    return next;
  }

  list.renew = async () => {
    for (const [id, text] of await textsNow([...answers.keys()])) answers.get(id)(text);
  };
  add(page);
  table.classList.add("texts");
  return [table, foot];
}

/** Puts a function into `answers` that shows the text's prediction anew. */
function row(text, answers) {
  const { id } = text;
  const cells = [h("span"), h("span"), h("span")];
  answers.set(id, ({ predicted }) => {
    const scores = Object.entries(predicted).sort((a, b) => b[1] - a[1]);
    const [weakest, score] = scores.at(-1) ?? [];
    fill(cells[0], ui.chips(scores.map(([name]) => name)));
    fill(cells[1], scores.length > 0 && ui.gauge(score, colourOf(weakest)));
    fill(cells[2], view.project.model && h("a", { href: link("why", { id }) }, "Why"));
  });
  answers.get(id)(text);
  const body = h("span", { dir: "auto", title: id }, shortened(text.text, 400));
  return [body, labelEditor(text), ...cells];
}
