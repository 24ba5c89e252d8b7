// Drift: how newer texts differ from those that the model was trained on.
import { here, post, upload } from "../api.js";
import { colourOf } from "../colours.js";
import { counted, h, number, percent } from "../dom.js";
import { newestJob } from "../jobs.js";
import { link, query, view } from "../view.js";
import * as ui from "../widgets.js";
import { fileFields, groupDetails, inquiry, moment, precisionField } from "./inquiry.js";

export default async function drift() {
  const top = ui.heading("Drift", "Check whether new texts are still like those at training.");
  if (!view.project.model) return h("div.stack", top, ui.noModel("to check new texts against it"));
  const source = fileFields("A file of new texts");
  const [precision, answering] = precisionField();

  function check() {
    const asked = { target_precision: precision.value };
    return source.file()
      ? upload(here("/drift"), source.file(), { ...asked, ...source.columns() })
      : post(here(`/drift?${query(asked)}`));
  }

  const button = h("button.primary", { onclick: () => run(check()) }, "Check");
  const first =
    "A check compares the labels' shares and the scores, and looks for new kinds of text.";
  const { run, element } = inquiry({
    title: "Checking the texts",
    controls: [
      h("div.row.controls", source.element, answering, button),
      h(
        "p.soft",
        "Its texts are not added. With no file, those stored since training are checked.",
      ),
    ],
    last: await newestJob("drift"),
    show: (result, date) => findings(result.drift, date),
    before: ui.card(null, ui.empty("No check yet", first)),
  });
  return h("div.stack", top, element);
}

function findings(found, date) {
  const { alarms, texts, compared, groups } = found;
  const sample = compared < texts ? `, by a sample of ${number(compared)},` : "";
  const verdict = alarms.length
    ? h("h2.reason.against", "The texts have changed")
    : h("h2.reason.for", "No change was found");
  return [
    ui.card(
      null,
      verdict,
      h("p", { role: "status" }, found.summary),
      h(
        "p.soft",
        `Model ${found.model} checked ${counted(texts, "text")}${sample} on ${moment(date)}.`,
      ),
      found.notes.map(ui.note),
    ),
    h(
      "div.tiles",
      shift("Expected to be right", found.precision),
      shift("Answered", found.answered),
      shift("Mean score", found.score),
      shift("Unlike any labelled text", found.far),
    ),
    groups.length > 0 && newGroups(groups),
    ui.card("Share of each label", shares(found.shares)),
  ];
}

const changed = (figure) => figure.changed && h("strong.against", " Changed");

function shift(title, figure) {
  if (!figure) return null;
  const before = figure.before !== null && `${percent(figure.before)} at training.`;
  return ui.tile(title, percent(figure.now), [before, changed(figure)]);
}

function newGroups(groups) {
  const cards = groups.map((group) => {
    const given = Object.entries(group.taken_for).map(([label, texts]) =>
      ui.chip(`${label}: ${number(texts)}`, colourOf(label)),
    );
    return ui.card(
      null,
      h("h3", { dir: "auto" }, `${group.name} (${counted(group.size, "text")})`),
      given.length > 0 && h("div.row", h("span.soft", "Taken for"), h("span.chips", given)),
      groupDetails(group),
    );
  });
  const to = (page, name) => h("a", { href: link(page) }, name);
  return [
    h(
      "div",
      h("h2", "New kinds of text"),
      h(
        "p.soft",
        ["No label covers them. Once they are stored from ", to("start", "Start"), ", "],
        [to("label", "Label"), " offers them first."],
      ),
    ),
    h("div.groups", cards),
  ];
}

function shares(byLabel) {
  const move = ([, { now, before }]) => Math.abs(now - (before ?? now));
  const rows = Object.entries(byLabel)
    .sort((a, b) => move(b) - move(a))
    .map(([label, figure]) => [
      [ui.chip(label), changed(figure)],
      figure.before !== null && ui.gauge(figure.before, "var(--soft)"),
      ui.gauge(figure.now, colourOf(label)),
    ]);
  return ui.table([["Label"], ["At training", "number"], ["Now", "number"]], rows);
}
