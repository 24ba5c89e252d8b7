// Takes a file, shows what is understood of it, and stores it.
import { get, pathOf, upload } from "../api.js";
import { counted, fill, h, number, shortened, sum } from "../dom.js";
import { go, remember, view } from "../view.js";
import * as ui from "../widgets.js";
import { CONTROLS } from "../wording.js";
import { trainingSettings } from "./settings.js";
import { readingControls } from "./upload_reading.js";

const OTHER_COLUMNS_SHOWN = 3;
const REFUSALS_SHOWN = 3;

/** `project` is the name of the one to add to, or null for a new one. */
export function uploader(project) {
  const preview = h("div.preview");
  const take = (file) => {
    const kept = () => ({ project: project ?? freeName(file), settings: trainingSettings() });
    if (file) show(preview, file, kept(), {});
  };
  const input = h("input.unseen", { type: "file" });
  input.onchange = () => {
    take(input.files[0]);
    input.value = "";
  };
  const zone = h(
    "label.drop.stack.tight",
    h("b", project ? "Drop another file here" : "Drop a file here"),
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
  const stem =
    file.name
      .replace(/(\.labelled)*(\.\w+)?(\.gz)?$/i, "")
      .replace(/^\.+$/, "")
      .trim() || "texts";
  let name = stem;
  for (let copy = 2; exists(name); copy++) name = `${stem} ${copy}`;
  return name;
}

const exists = (name) => view.projects.some((project) => project.name === name);

/** `kept` carries what has been typed from one preview to the next, and `chosen` how to read. */
async function show(element, file, kept, chosen) {
  const focused = element.contains(document.activeElement) && document.activeElement.name;
  const build = async () => {
    const { upload_mb } = view.choices;
    if (file.size > upload_mb * 2 ** 20) {
      throw new Error(
        `${file.name} is over ${upload_mb} MB. Split it, or raise TEXTKIN_UPLOAD_MB.`,
      );
    }
    const { project } = kept;
    const [found, overview] = await Promise.all([
      understood(file, { ...chosen, project }),
      exists(project) ? get(pathOf(project)) : null,
    ]);
    const change = (changes) =>
      show(element, file, kept, { ...chosen, as_source: null, ...changes });
    return previewCard(file, found, overview, chosen, kept, change);
  };
  await ui.load(element, build, `Reading ${file.name}`);
  const again = [...element.querySelectorAll("[name]")].find(({ name }) => name === focused);
  (again ?? element.querySelector("h2"))?.focus();
}

/**
 * Where the file cannot be read as asked, this has the `fault`, and the columns if any reading
 * finds them. Such a reading is never stored, since it gives the roles to the wrong columns.
 */
async function understood(file, asked) {
  try {
    return await upload("/api/preview", file, asked);
  } catch (fault) {
    if (fault.status !== 400) throw fault;
    const anyhow = { text_column: "1", label_column: null, no_labels: true, id_column: "none" };
    const plain = { ...asked, ...anyhow, also_predict: null, project: null };
    const found = await upload("/api/preview", file, plain).catch(() => null);
    return { fault, report: { layout: found?.report.layout ?? null } };
  }
}

function previewCard(file, found, overview, chosen, kept, change) {
  const { report, rows, warnings = [], fault } = found;
  const name = h("input", { value: kept.project, maxLength: 200, name: "project" });
  name.oninput = () => (kept.project = name.value.trim());
  // What is stored in a project decides how the file is read, and which source it is.
  name.onchange = () => kept.project && (exists(kept.project) || overview) && change({});
  const controls = readingControls(report.layout, !fault, chosen, change, kept);
  controls[1].append(ui.field(CONTROLS.project, name));
  const size = () =>
    `${counted(report.read, "row")}, with ${counted(sum(Object.values(report.labels)), "label")} given.`;
  return ui.card(
    null,
    h(
      "div",
      h("h2", { tabIndex: -1 }, `Check the columns of ${file.name}`),
      !fault && h("p.soft", size()),
    ),
    fault && ui.failure(fault),
    warnings.map(ui.warning),
    controls,
    !fault && [
      rows.length > 0 && firstRows(rows),
      decision(file, found, overview, chosen, kept, change),
    ],
  );
}

/** Says what storing the file would do, and offers that. */
function decision(file, { report, unclear, ways }, overview, chosen, kept, change) {
  const faults = h("div");
  if (unclear) {
    const way = ([as_source, title]) =>
      h("button", { onclick: () => change({ as_source }) }, title);
    return [ui.warning(unclear), h("div.row", Object.entries(ways).map(way))];
  }
  const refused = report.refused > 0 && refusals(report);
  if (report.read === report.refused) {
    const why = report.read ? "no row that can be stored" : "no rows under its header";
    return [refused, ui.failure(new Error(`${file.name} has ${why}. Choose another file.`))];
  }
  const labels = new Set(Object.keys({ ...overview?.labels, ...report.labels }));
  const offers = [
    overview?.model &&
      report.layout.text_column && ["Classify this file", () => ({ classify: true })],
    labels.size > 1 && ["Store and train", () => ({ train: kept.settings.request() })],
    ["Store and label", () => null],
  ].filter(Boolean);
  const buttons = h(
    "div.row",
    offers.map(([title, then], at) =>
      ui.action(at ? "button" : "button.primary", title, faults, async () => {
        buttons.inert = true;
        await store(file, kept.project, chosen, then, faults).finally(
          () => (buttons.inert = false),
        );
      }),
    ),
  );
  return [
    forecast(report, overview),
    refused,
    labels.size > 1 && kept.settings.element,
    buttons,
    faults,
  ];
}

/** One request starts all the work, so that it goes on whatever becomes of this page. */
async function store(file, project, chosen, following, progress) {
  if (!project) throw new Error("Give the project a name.");
  const [path, then, before, { signal }] = [pathOf(project), following(), location.hash, view];
  const onward = { project, then: then ? null : "label" };
  remember(onward);
  fill(progress, ui.loading(`Sending ${file.name}`));
  try {
    await upload(`${path}/ingest`, file, chosen, then ? { then } : {});
  } catch (error) {
    if (!signal.aborted) history.replaceState(null, "", before);
    throw error;
  }
  if (!signal.aborted) go("start", onward);
}

function forecast(report, overview) {
  const { source, updated, unchanged, refused } = report;
  const counts = { new: report.new, changed: updated, unchanged, "left out": refused };
  const shown = Object.entries(counts).filter(([what]) => overview || !what.endsWith("changed"));
  const notes = [
    overview && source && !source.is_new && `It takes the place of the project's ${source.name}.`,
    ...outcome(report, true),
  ];
  return [
    h(
      "p.forecast",
      shown.map(([what, count]) => h("span", h("b", number(count)), ` ${what} `)),
    ),
    notes.filter(Boolean).map(ui.note),
  ];
}

/** Says what an ingest did besides adding and updating, or will do, in a sentence for each thing. */
export function outcome({ source, set_apart, reworded, labels_kept }, ahead = false) {
  const [had, rewords, was] = ahead ? ["have", "rewords", "is"] : ["had", "reworded", "was"];
  return [
    set_apart > 0 &&
      `${counted(set_apart, "new text")} ${had} ids that were taken. The earlier texts and their ` +
        `labels stay, and the new ones are known here as ID@${source.number ?? "NUMBER"}.`,
    reworded > 0 && `The file ${rewords} ${counted(reworded, "text")}.`,
    labels_kept > 0 &&
      `The file's label ${was} not taken for ${counted(labels_kept, "text")}, ` +
        "where a person or another file had said otherwise.",
  ].filter(Boolean);
}

function refusals({ refused, refusals, layout }) {
  const first = refusals.slice(0, REFUSALS_SHOWN);
  const lines = first.map(({ line, reason }) => `At ${layout.unit} ${number(line)}: ${reason}`);
  return ui.warning([`${counted(refused, "row")} will be left out.`, ...lines].join("\n"));
}

function firstRows(rows) {
  const others = [...new Set(rows.flatMap((row) => Object.keys(row.extra)))];
  const shown = others.slice(0, OTHER_COLUMNS_SHOWN);
  return ui.table(
    [["Text", "prose"], ["Label"], ["Id"], ...shown.map((name) => [name])],
    rows.map(({ id, text, labels, extra }) => [
      shortened(text, 200),
      ui.chips(labels),
      h("span.soft", shortened(id, 24)),
      ...shown.map((name) => h("span.soft", shortened(String(extra[name] ?? ""), 30))),
    ]),
  );
}
