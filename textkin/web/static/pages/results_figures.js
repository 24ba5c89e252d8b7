// The newest model's cross-validation.
import { accuracyChart, learningCurve, PERCENT_TICKS } from "../charts.js";
import { counted, h, number, percent } from "../dom.js";
import { view } from "../view.js";
import { card, chip, empty, noModel, note, table, tile } from "../widgets.js";

const LARGEST_MATRIX = 30;
const NOTHING = "(nothing)";

export default function figures() {
  const { model, trainings } = view.project;
  if (!model) return noModel("and its figures will be here");
  const found = model.evaluation;
  if (!found) {
    const why = "It was not cross-validated. That takes two labels with two texts each, or more.";
    return card(null, empty("This model has no figures", why));
  }
  const estimate = (title, share) =>
    share &&
    tile(title, percent(share.value, 1), `likely ${percent(share.low)} to ${percent(share.high)}`);
  return [
    h(
      "div.tiles",
      estimate(found.multi_label ? "Exact match" : "Accuracy", found.accuracy),
      estimate("Macro-F1", found.macro_f1),
      estimate("Micro-F1", found.multi_label?.micro_f1),
      estimate("Encoder + regression", found.baseline_accuracy),
      tile("Tested on", counted(found.texts, "text"), `in ${found.folds} folds`),
    ),
    h("div", [...found.notes, ...model.notes].map(note)),
    h("div.pair", card("Each label", classes(found)), confusions(found)),
    h(
      "div.pair",
      card(
        "Accuracy against coverage",
        h("p.soft", "What is left if the least sure answers are set aside."),
        coverage(found),
      ),
      card(
        "Accuracy against the number of labels",
        h("p.soft", "One point for each training, with its 95% interval."),
        learningCurve(trainings),
      ),
    ),
  ];
}

const classes = (found) =>
  table(
    [
      ["Label", "named"],
      ["Texts", "number"],
      ["Precision", "number"],
      ["Recall", "number"],
      ["F1", "number"],
    ],
    found.classes.map(({ label, texts, precision, recall, f1 }) => [
      chip(label),
      number(texts),
      percent(precision.value),
      percent(recall.value),
      percent(f1),
    ]),
  );

function confusions({ classes, confusions }) {
  if (classes.length > LARGEST_MATRIX) {
    const rows = confusions.map((one) => [chip(one.label), one.predicted ?? NOTHING, one.texts]);
    return card("Mistakes", table([["Label"], ["Taken for"], ["Texts", "number"]], rows));
  }
  const given = classes.map(({ label }) => label);
  const columns = [...new Set([...given, ...confusions.map(({ predicted }) => predicted)])];
  const rows = classes.map(({ label, texts, recall }) => {
    const mistakes = confusions.filter((one) => one.label === label);
    const cells = columns.map((name) => {
      const count =
        name === label
          ? Math.round(recall.value * texts)
          : (mistakes.find((one) => one.predicted === name)?.texts ?? 0);
      const colour = name === label ? "var(--accent)" : "var(--bad)";
      return h(
        "td",
        { "--colour": colour, "--share": percent((0.5 * count) / (texts || 1)) },
        count || "·",
      );
    });
    return h("tr", h("th.clipped", { scope: "row", title: label }, label), cells);
  });
  const head = columns.map((name) =>
    h("th", { scope: "col", title: name }, h("span.clipped", name ?? NOTHING)),
  );
  return card(
    "Confusion matrix",
    h(
      "div.scroll",
      { tabIndex: 0 },
      h("table.matrix", h("thead", h("tr", h("th"), head)), h("tbody", rows)),
    ),
    h("p.soft", "A row is the label that a person gave, and a column the model's answer."),
  );
}

function coverage(found) {
  const points = found.coverage.map(({ coverage, accuracy, min_score }) => ({
    x: coverage,
    accuracy,
    note: `for the ${percent(coverage)} that score ${percent(min_score)} or more`,
  }));
  const axis = { min: 0, max: 1, ticks: PERCENT_TICKS };
  return accuracyChart(points.reverse(), "Share of the answers kept", axis);
}
