// Start: a file comes in, a model is trained, and the result goes out.
import { here, send } from "../api.js";
import { colourOf } from "../colours.js";
import { counted, fill, h, number, percent, sum } from "../dom.js";
import { isTraining, newestJob, train } from "../jobs.js";
import { go, link, redraw, view } from "../view.js";
import { action, ask, card, chip, heading, live, tile, warning } from "../widgets.js";
import { trainingSettings } from "./settings.js";
import { files } from "./start_files.js";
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
  const { name, target } = view.project;
  const [news, listing, faults] = [h("div.stack.tight"), h("div"), h("div")];

  /** A file that is being checked, and settings that have been typed, outlast this. */
  async function draw() {
    const [ingest, list] = await Promise.all([newestJob("ingest"), files(faults, redraw)]);
    const notices = noticesOf(ingest);
    fill(news, notices.map(warning));
    fill(listing, list);
    if (view.params.get("then") === "label" && ingest?.state === "done" && !notices.length) {
      location.replace(link("label"));
    }
  }

  await draw();
  view.onJobEnd = () => draw().catch((error) => error.name === "AbortError" || redraw());
  const erase = async () => {
    await send("DELETE", here());
    go("start", { project: null, new: 1 });
  };
  const loss = h(
    "p",
    target
      ? "This column's labels and models go for good. The texts and the other columns stay."
      : "Its texts, labels and models go for good.",
  );
  const onclick = () => ask(`Delete “${name}”?`, loss, "Delete", erase);
  const remove = h("button.quiet.danger", { onclick }, `Delete ${target ? "column" : "project"}`);
  const filing = [listing, uploader(name)];
  return h(
    "div.stack",
    heading(name, "Train on its labels, and take your files back with the answers."),
    live((project) => project, tiles),
    news,
    view.project.model || view.jobs.length ? [filing, trainer()] : [trainer(), filing],
    h("div", remove),
  );
}

function tiles({ texts, labels, model, serving }) {
  const accuracy = model?.evaluation?.accuracy;
  const isOlder = serving.newest !== serving.model;
  const names = counted(Object.keys(labels).length, "label");
  return h(
    "div.tiles",
    tile("Texts", number(texts)),
    tile("Labels given", number(sum(Object.values(labels))), `under ${names}`),
    tile(serving.promoted ? "Model in service" : "Model", model ? number(model.number) : "–", [
      model?.method ?? "not trained yet",
      isOlder && `; the newest is ${serving.newest}`,
    ]),
    tile(
      model?.thresholds ? "Exact match" : "Accuracy",
      accuracy ? percent(accuracy.value, 1) : "–",
      accuracy && `likely ${percent(accuracy.low)} to ${percent(accuracy.high)}`,
    ),
  );
}

function noticesOf(ingest) {
  if (["cancelled", "failed"].includes(ingest?.state)) {
    return [`The last file was not stored to its end. Add it again. ${ingest.error ?? ""}`];
  }
  const report = ingest?.result?.ingest;
  if (!report) return [];
  const refusals = report.refusals
    .slice(0, 1)
    .map(
      ({ line, reason }) =>
        `${counted(report.refused, "row")} of ${report.layout.name} could not be stored. ` +
        `The first is at ${report.layout.unit} ${line}: ${reason}.`,
    );
  return [...refusals, ...outcome(report)];
}

function trainer() {
  const [faults, settings] = [h("div"), trainingSettings()];
  const standing = ({ labels, model }) => {
    const counts = Object.entries(labels).sort((a, b) => b[1] - a[1]);
    return [counts.slice(0, LABELS_SHOWN), model?.warnings ?? []];
  };
  const tally = ([name, texts]) => chip(`${name} · ${number(texts)}`, colourOf(name));
  const summary = ([counts, warnings]) =>
    h(
      "div.stack",
      counts.length
        ? h("div.chips", counts.map(tally))
        : h("p.soft", "No text has a label yet. Begin with about ten for each label."),
      warnings.map(warning),
    );
  const button = ([isTrained, disabled]) => {
    const [kind, title] = isTrained ? ["button", "Train again"] : ["button.primary", "Train"];
    return Object.assign(
      action(kind, title, faults, () => train(settings.request())),
      { disabled },
    );
  };
  return card(
    "Train",
    live(standing, summary),
    settings.element,
    h(
      "div.row",
      live(({ model }) => [Boolean(model), view.jobs.some(isTraining)], button),
      h("a.button", { href: link("label") }, "Label more texts"),
    ),
    faults,
  );
}
