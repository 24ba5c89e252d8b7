// The texts, searched and filtered, each with a label that can be corrected on the spot.
import { get, here, relabel } from "../api.js";
import { colourOf } from "../colours.js";
import { fill, h, shortened } from "../dom.js";
import { link, remember, view } from "../view.js";
import * as ui from "../widgets.js";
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
const COLUMNS = [["Text", "prose"], ["Label"], ["Predicted"], ["Score"], [""]];

export default function texts() {
  const { labels, model, classified } = view.project;
  const names = [["", "Any"], ...Object.keys(labels)];
  const named = (options) => Object.entries(options).map(([value, [title]]) => [value, title]);
  const controls = {
    search: ["Search", h("input", { type: "search", placeholder: "Words", maxLength: 200 })],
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
    ui.load(list, () => listing(filter));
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
  return ui.card(
    null,
    model && !classified && unclassified(),
    h("div.fields.filters", fields),
    list,
  );
}

async function listing(filter) {
  let page = await get(here("/texts"), filter);
  if (!page.texts.length) return ui.empty("No text matches", "Try fewer words or filters.");
  const faults = h("div");
  const rows = () => page.texts.map((text) => row(text, faults));
  const table = ui.table(COLUMNS, rows());
  const more = ui.action("button", "Show more", faults, async () => {
    page = await get(here("/texts"), { ...filter, after: page.next });
    table.add(rows());
    more.hidden = !page.next;
  });
  more.hidden = !page.next;
  table.classList.add("texts");
  return [table, faults, h("div", more)];
}

function row({ id, text, labels, predicted }, faults) {
  const answers = Object.entries(predicted).sort((a, b) => b[1] - a[1]);
  const [weakest, score] = answers.at(-1) ?? [];
  return [
    h("span", { dir: "auto", title: id }, shortened(text, 400)),
    labelEditor(id, text, labels, faults),
    ui.chips(answers.map(([name]) => name)),
    answers.length > 0 && ui.gauge(score, colourOf(weakest)),
    view.project.model && h("a", { href: link("why", { id }) }, "Why"),
  ];
}

/** Its options come when it is first used, since a project can have thousands of labels. */
function labelEditor(id, text, labels, faults) {
  const option = (names) => new Option(names.join(", ") || "–", JSON.stringify(names));
  let stored = JSON.stringify(labels);
  const editor = h("select", { "aria-label": `Label of ${id}` }, option(labels));
  editor.onfocus = editor.onpointerdown = () => {
    const others = [[], ...Object.keys(view.project.labels).map((name) => [name])].map(option);
    editor.append(...others.filter(({ value }) => value !== stored));
    editor.onfocus = editor.onpointerdown = null;
  };
  let writing = Promise.resolve();
  editor.onchange = () => {
    const [chosen, path] = [editor.value, here("/texts")];
    // Arrow keys change it several times in a row, and the last must win.
    writing = writing
      .then(() => relabel(id, JSON.parse(chosen), { labels: JSON.parse(stored), text }, path))
      .then(() => (stored = chosen))
      .catch((error) => {
        editor.value = stored;
        fill(faults, ui.failure(error)).scrollIntoView({ block: "nearest" });
      });
  };
  return editor;
}
