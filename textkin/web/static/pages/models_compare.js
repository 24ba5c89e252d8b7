// Sets two models side by side, on the stored texts or on a file.
import { here, post, upload } from "../api.js";
import { counted, fill, h, number, percent, shortened } from "../dom.js";
import { query, view } from "../view.js";
import { card, chip, chips, field, load, select, table, tile } from "../widgets.js";
import { fileFields } from "./inquiry.js";

const CHANCE = 0.05;

/** `kept` has the newest model first. It is set against the one that answers, or the one before. */
export function comparer(kept) {
  const options = kept.map(({ number }) => [number, `Model ${number}`]);
  const answering = view.project.model.number;
  const first = select(options, {
    value: answering === kept[0].number ? kept[1].number : answering,
  });
  const second = select(options);
  const source = fileFields("A file to compare them on", true);
  const result = h("div.stack");
  for (const one of [first, second]) one.onchange = () => fill(result);

  async function compare() {
    const [path, asked] = [here("/models/compare"), { first: first.value, second: second.value }];
    if (asked.first === asked.second) throw new Error("Choose two different models.");
    const found = source.file()
      ? upload(path, source.file(), { ...asked, ...source.columns() })
      : post(`${path}?${query(asked)}`);
    return comparison(await found);
  }

  const button = h(
    "button.primary",
    { onclick: () => load(result, compare, "Comparing") },
    "Compare",
  );
  const about =
    "A file with labels that neither has learnt from shows which is the better. Without a file, " +
    "they answer for a sample of the unlabelled texts.";
  return card(
    "Compare two models",
    h("div.row.controls", field("First", first), field("Second", second), source.element, button),
    h("p.soft", about),
    result,
  );
}

function comparison({ models, texts, agreed, scores, splits, disagreements, settings }) {
  const names = models.map((model) => `Model ${model.number}`);
  const accuracy = ({ value, low, high }, at) =>
    tile(
      `${names[at]} is right on`,
      percent(value, 1),
      `likely ${percent(low)} to ${percent(high)}`,
    );
  const split = ({ model, label, into }) =>
    h(
      "p",
      `Model ${model}'s `,
      chip(label),
      " has become ",
      chips(into),
      ". They count as one here.",
    );
  const answer = (labels) => (labels.length ? chips(labels) : h("span.soft", "no label"));
  const differences = disagreements.map(({ answers, texts, example }) =>
    h(
      "li",
      h(
        "div.row",
        answers.map((labels, at) => h("span", `${names[at]}: `, answer(labels))),
        h("span.soft", `${counted(texts, "text")}, such as`),
      ),
      h("p", { dir: "auto" }, shortened(example, 200)),
    ),
  );
  const changed = Object.entries(settings).map(([name, pair]) => [
    name,
    ...pair.map((value) => (typeof value === "string" ? value : JSON.stringify(value))),
  ]);
  const columns = names.map((name) => [name]);
  return [
    scores && h("p", { role: "status" }, verdict(scores, names)),
    h(
      "div.tiles",
      tile(
        "They agree on",
        percent(agreed / (texts || 1), 1),
        `${number(agreed)} of ${counted(texts, "text")}`,
      ),
      scores?.accuracy.map(accuracy),
    ),
    splits.map(split),
    differences.length > 0 && [h("h3", "Where they differ"), h("ul.examples", differences)],
    changed.length > 0 && [
      h("h3", "Settings that differ"),
      table([["Setting"], ...columns], changed),
    ],
  ];
}

function verdict({ only_right: [first, second], p_value, texts }, names) {
  const lead =
    p_value < CHANCE ? `${names[+(second > first)]} is the better.` : "Neither is clearly better.";
  const [one, other] = names.map((name) => name.toLowerCase());
  return [
    h("b", lead),
    ` Of ${counted(texts, "labelled row")}, only ${one} is right on ${number(first)}, `,
    `and only ${other} on ${number(second)}.`,
  ];
}
