// Start: a file comes in, a model is trained, and the result goes out.
import { here, send } from "../api.js";
import { colourOf } from "../colours.js";
import { counted, fill, h, number, percent, sum } from "../dom.js";
import { newestJob, train } from "../jobs.js";
import { go, link, view } from "../view.js";
import { action, card, chip, heading, select, tile, warning } from "../widgets.js";
import { trainingSettings } from "./settings.js";
import { unclassified } from "./unclassified.js";
import { outcome, uploader } from "./upload.js";

const LABELS_SHOWN = 30;

export default async function start() {
  if (!view.project) {
    const about =
      "Bring a file of tickets, headlines or reviews. Label a few of them, in the file or here, " +
      "and textkin labels the rest.";
    const hero = h("div.hero", h("h1", "Label short texts from a few examples"), h("p", about));
    return h("div.stack", hero, uploader(null));
  }
  const { project } = view;
  const faults = h("div");
  const ingest = await newestJob("ingest");
  const remove = action("button.quiet.danger", "Delete project", faults, async () => {
    if (!confirm(`Delete “${project.name}” with its texts, labels and models for good?`)) return;
    await send("DELETE", here());
    go("start", { project: null, new: 1 });
  });
  return h(
    "div.stack",
    heading(project.name, "Train on its labels, then download the result."),
    tiles(project),
    refusals(ingest?.result?.ingest),
    ingest?.result && outcome(ingest.result.ingest).map(warning),
    h("div.pair", trainer(project), downloads(project)),
    uploader(project.name),
    h("div", remove),
    faults,
  );
}

function tiles({ texts, labels, model }) {
  const accuracy = model?.evaluation?.accuracy;
  const names = counted(Object.keys(labels).length, "label");
  return h(
    "div.tiles",
    tile("Texts", number(texts)),
    tile("Labels given", number(sum(Object.values(labels))), `under ${names}`),
    tile("Model", model ? number(model.number) : "–", model?.method ?? "not trained yet"),
    tile(
      model?.thresholds ? "Exact match" : "Accuracy",
      accuracy ? percent(accuracy.value, 1) : "–",
      accuracy && `likely ${percent(accuracy.low)} to ${percent(accuracy.high)}`,
    ),
  );
}

function refusals(report) {
  if (!report?.refused) return null;
  const [{ line, reason }] = report.refusals;
  return warning(
    `${counted(report.refused, "row")} of the last file could not be stored. ` +
      `The first is at ${report.layout.unit} ${line}: ${reason}.`,
  );
}

function trainer({ labels, model }) {
  const [faults, settings] = [h("div"), trainingSettings()];
  const button = action("button.primary", model ? "Train again" : "Train", faults, () =>
    train(settings.request()),
  );
  const counts = Object.entries(labels).sort((a, b) => b[1] - a[1]);
  const shown = counts.slice(0, LABELS_SHOWN);
  return card(
    "Train",
    counts.length
      ? h(
          "div.chips",
          shown.map(([name, texts]) => chip(`${name} · ${number(texts)}`, colourOf(name))),
        )
      : h("p.soft", "No text has a label yet. Begin with about ten for each label."),
    model?.warnings.map(warning),
    settings.element,
    h("div.row", button, h("a.button", { href: link("label") }, "Label more texts")),
    faults,
  );
}

function downloads({ model, classified }) {
  const target = () => here(`/export?format=${format.value}`);
  const format = select(Object.entries(view.choices.formats), {
    "aria-label": "Format",
    onchange: () => (download.href = target()),
  });
  const download = h(`a.button${classified ? ".primary" : ""}`, { href: target() }, "Download");
  const about = classified
    ? "Every text with your labels and its other columns, and the model's label and score."
    : "Every text with your labels, and the model's label where it has given one.";
  return card(
    "Result",
    h("p.soft", about),
    model && !classified && unclassified(),
    h("div.row", download, format),
    classified && h("p", h("a", { href: link("results") }, "Look through the results")),
  );
}
