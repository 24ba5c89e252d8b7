// Takes a file, shows what is understood of it, and stores it.
import { pathOf, post, upload } from "../api.js";
import { counted, h, number, shortened, sum } from "../dom.js";
import { follow } from "../jobs.js";
import { go, view } from "../view.js";
import { action, card, chips, field, load, select, table, warning } from "../widgets.js";
import { trainingSettings } from "./settings.js";

const OTHER_COLUMNS_SHOWN = 3;
const REFUSALS_SHOWN = 3;
const SEPARATORS = [["", "Detect"], ["|", "Bars only"], [",", "Commas"], [";", "Semicolons"], "#"];

/** `project` is the name of the one to add to, or null for a new one. */
export function uploader(project) {
  const preview = h("div.preview");
  const take = (file) => file && show(preview, file, { project: project ?? freeName(file) }, {});
  const input = h("input.unseen", { type: "file" });
  input.onchange = () => {
    take(input.files[0]);
    input.value = "";
  };
  const zone = h(
    "label.drop.stack.tight",
    h("b", project ? "Drop a file to add texts or labels" : "Drop a file here"),
    h(
      "span.soft",
      `CSV, TSV, Excel, ods, JSON, Parquet or plain text, up to ${view.choices.upload_mb} MB`,
    ),
    h("span.button", "Choose a file"),
    input,
  );
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    take(event.dataTransfer.files[0]);
  };
  return h("div.stack", zone, preview);
}

function freeName(file) {
  const stem = file.name.replace(/(\.labelled)*(\.\w+)?(\.gz)?$/i, "").trim() || "texts";
  let name = stem;
  for (let copy = 2; exists(name); copy++) name = `${stem} ${copy}`;
  return name;
}

const exists = (name) => view.projects.some((project) => project.name === name);

/** `kept` carries what has been typed from one preview to the next. */
async function show(element, file, kept, reading) {
  kept.settings ??= trainingSettings();
  const build = async () => {
    if (file.size > view.choices.upload_mb * 2 ** 20) {
      throw new Error(`${file.name} is too large. Use textkin ingest, or raise TEXTKIN_UPLOAD_MB.`);
    }
    const [found, used] = await understood(file, { ...reading, project: kept.project });
    const change = (changes) => show(element, file, kept, { ...used, ...changes });
    return previewCard(file, found, used, kept, change);
  };
  await load(element, build, `Reading ${file.name}`);
  element.querySelector("h2")?.focus();
}

/** Where the columns' roles are not clear, the first column will do until a person has chosen. */
async function understood(file, reading) {
  try {
    return [await upload("/api/preview", file, reading), reading];
  } catch (error) {
    const guesses = [
      { ...reading, label_separator: "|" },
      { text_column: "1", no_labels: true, project: reading.project },
    ];
    for (const fallback of guesses) {
      const found = await upload("/api/preview", file, fallback).catch(() => null);
      found?.warnings.unshift(`Choose the columns below. ${error.message}`);
      if (found) return [found, fallback];
    }
    throw error;
  }
}

function previewCard(file, { report, rows, warnings, unclear, ways }, asked, kept, change) {
  const { layout } = report;
  const { project: previewed, ...reading } = asked;
  const [progress, faults, target] = [h("div"), h("div"), h("p.soft")];
  const name = h("input", { value: kept.project, maxLength: 200 });
  name.oninput = () => {
    kept.project = name.value.trim();
    target.textContent = exists(kept.project) ? destiny(kept.project === previewed && report) : "";
  };
  name.oninput();
  // What is stored in a project decides how the file is read, and which source it is.
  name.onchange = () =>
    (exists(kept.project) || exists(previewed)) && change({ as_source: undefined });
  const role = (title, current, blank, choose) => {
    const names = [...new Set([current, ...layout.columns])].filter(Boolean);
    const control = select([["", blank], ...names], { value: current ?? "" });
    control.onchange = () => change(choose(control.value));
    return field(title, control);
  };
  const separator = select(SEPARATORS, { value: reading.label_separator ?? "" });
  separator.onchange = () => change({ label_separator: separator.value || undefined });
  const store = async (thenTrain) => {
    if (!kept.project) throw new Error("Give the project a name.");
    const { project } = kept;
    const [path, training, signal] = [pathOf(project), kept.settings.request(), view.signal];
    // Its training follows even if the page is left in the meantime.
    const started = upload(`${path}/ingest`, file, reading);
    const { ingest } = await follow(started, progress, "Storing the texts", null);
    if (thenTrain) await post(`${path}/train`, training);
    const onward = thenTrain || outcome(ingest).length ? "start" : "label";
    if (!signal.aborted) go(onward, { project });
  };
  const trainable = Object.keys(report.labels).length > 1;
  const labelled = sum(Object.values(report.labels));
  return card(
    null,
    h(
      "div",
      h("h2", { tabIndex: -1 }, `Check the columns of ${file.name}`),
      h("p.soft", `${counted(report.read, "row")}, with ${counted(labelled, "label")} given.`),
    ),
    warnings.map(warning),
    report.refused > 0 && refusals(report),
    h(
      "div.fields",
      role("Texts are in", layout.text_column, "Detect", (text_column) => ({ text_column })),
      role("Labels are in", layout.label_column, "No column", (label_column) => ({
        label_column,
        no_labels: !label_column,
      })),
      field("Several in a cell", separator),
      role("Ids are in", layout.id_column, "Detect", (id_column) => ({ id_column })),
      field("Project", name),
    ),
    target,
    firstRows(rows),
    kept.settings.element,
    unclear && warning(unclear),
    unclear
      ? h(
          "div.row",
          Object.entries(ways).map(([as_source, title]) =>
            action("button", title, faults, () => change({ as_source })),
          ),
        )
      : h(
          "div.row",
          trainable && action("button.primary", "Store and train", faults, () => store(true)),
          action(trainable ? "button" : "button.primary", "Store and label", faults, () =>
            store(false),
          ),
        ),
    progress,
    faults,
  );
}

function destiny({ source }) {
  return source && !source.is_new
    ? `The file updates the project's source ${source.number}.`
    : "The file is added to this project's texts.";
}

/** Says what an ingest did besides adding and updating, in a sentence for each thing. */
export function outcome({ source, set_apart, reworded, labels_kept }) {
  return [
    set_apart > 0 &&
      `${counted(set_apart, "new text")} had ids that were taken. The earlier texts and their ` +
        `labels stay, and the new ones are known here as ID@${source.number}.`,
    reworded > 0 && `The file reworded ${counted(reworded, "text")}.`,
    labels_kept > 0 &&
      `The file's label was not taken for ${counted(labels_kept, "text")}, ` +
        "where a person or another source had said otherwise.",
  ].filter(Boolean);
}

function refusals({ refused, refusals, layout }) {
  const first = refusals.slice(0, REFUSALS_SHOWN);
  const lines = first.map(({ line, reason }) => `At ${layout.unit} ${number(line)}: ${reason}`);
  return warning([`${counted(refused, "row")} will be left out.`, ...lines].join("\n"));
}

function firstRows(rows) {
  const others = [...new Set(rows.flatMap((row) => Object.keys(row.extra)))];
  const shown = others.slice(0, OTHER_COLUMNS_SHOWN);
  return table(
    [["Text", "prose"], ["Label"], ["Id"], ...shown.map((name) => [name])],
    rows.map(({ id, text, labels, extra }) => [
      shortened(text, 200),
      chips(labels),
      h("span.soft", shortened(id, 24)),
      ...shown.map((name) => h("span.soft", shortened(String(extra[name] ?? ""), 30))),
    ]),
  );
}
