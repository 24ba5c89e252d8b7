// Labels: the project's labels, to add, rename, describe, merge or delete, and their history.
import { get, here, post, send } from "../api.js";
import { counted, fill, h, number } from "../dom.js";
import { link, query, view } from "../view.js";
import * as ui from "../widgets.js";
import { keyOf, KEYS } from "./label_choices.js";

const MOST_LISTED = 100;
const CHANGES_SHOWN = 8;
const DEEDS = {
  relabel: "Labelled as",
  ingest: "Read",
  run: "Ran",
  sync: "Synced with",
  rename: "Renamed",
  merge: "Merged",
  delete: "Deleted",
  remove: "Removed",
};

export default async function labels() {
  const [list, changes, faults] = [h("div.stack.tight"), h("div.stack.tight"), h("div")];
  const sought = h("input.grow", { type: "search", placeholder: "Find a label", oninput: draw });
  sought.ariaLabel = sought.placeholder;
  const path = here();
  let project;

  async function refresh() {
    const asked = { limit: CHANGES_SHOWN };
    const [now, history] = await Promise.all([get(path), get(`${path}/labels/history`, asked)]);
    view.project = project = now;
    draw();
    fill(changes, history.length ? history.map(change) : h("p.soft", "Nothing has changed yet."));
  }

  /** A refusal may mean that the labels were changed elsewhere, so they are read either way. */
  const writing = (write) => () => write().finally(refresh);

  function draw() {
    const { places } = project;
    const all = Object.keys(places).sort((a, b) => places[a] - places[b]);
    const found = all.filter((name) => keyOf(name).includes(keyOf(sought.value)));
    sought.hidden = all.length <= KEYS.length && !sought.value;
    fill(
      list,
      found.slice(0, MOST_LISTED).map(entry),
      found.length > MOST_LISTED &&
        h("p.soft", `Showing ${MOST_LISTED} of ${number(found.length)}. Find the others by name.`),
      !found.length && h("p.soft", all.length ? "No label has that name." : "There is none yet."),
    );
  }

  function entry(name) {
    const [texts, key] = [project.labels[name], KEYS[project.places[name]]];
    const named = (verb, button) => Object.assign(button, { ariaLabel: `${verb} ${name}` });
    const opener = (verb, open) => named(verb, h("button.quiet", { onclick: open }, verb));
    const remove = writing(() => send("DELETE", `${path}/labels?${query({ name })}`));
    const count = h("a.soft", { href: link("results", { label: name }) }, counted(texts, "text"));
    return h(
      "div.entry",
      key ? h("kbd", { title: "Its key on the Label page" }, key) : h("span"),
      h("div", h("div.row", ui.chip(name), count), h("p.soft", descriptionOf(name))),
      h(
        "div",
        opener("Edit", () => edit(name)),
        Object.keys(project.labels).length > 1 && opener("Merge", () => merge(name)),
        named("Delete", ui.action("button.quiet.danger", "Delete", faults, remove)),
      ),
    );
  }

  const descriptionOf = (name) =>
    Object.hasOwn(project.descriptions, name) ? project.descriptions[name] : "";

  /** With no `old` name, this adds a label. */
  function edit(old) {
    const before = old ? descriptionOf(old) : "";
    const [name, said] = [h("input", { value: old ?? "" }), h("input", { value: before })];
    const save = async () => {
      const [to, description] = [name.value.trim(), said.value.trim()];
      if (!to) throw new Error("Give the label a name.");
      const taken = Object.keys(project.labels).find((one) => keyOf(one) === keyOf(to));
      if (!old && taken) throw new Error(`There is a label “${taken}” already.`);
      if (old && to !== old) await send("PATCH", `${path}/labels`, { name: old, to });
      old &&= to;
      if (!old || description !== before) await post(`${path}/labels`, { name: to, description });
    };
    const about = "While a label has few texts or none, the model learns from these words too.";
    const content = [ui.field("Name", name), ui.field("Description", said), h("p.soft", about)];
    ui.ask(old ? `Edit “${old}”` : "Add a label", content, "Save", writing(save));
  }

  function merge(name) {
    const into = ui.select(Object.keys(project.labels).filter((other) => other !== name));
    const about = `Its ${counted(project.labels[name], "text")} get that label, and this one goes.`;
    const write = () => post(`${path}/labels/merge`, { names: [name], into: into.value });
    ui.ask(
      `Merge “${name}”`,
      [ui.field("Into", into), h("p.soft", about)],
      "Merge",
      writing(write),
    );
  }

  function change({ id, kind, subject, at, texts }, place) {
    const undo = async () => {
      const { pruned, displaced } = await post(`${path}/labels/undo`, { change: id });
      dispatchEvent(new Event("written"));
      const lost = `${counted(pruned + displaced, "text")} could not come back. Add their file again.`;
      fill(faults, pruned + displaced > 0 && ui.warning(lost));
    };
    const when = new Date(at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
    return h(
      "div.offer.finding",
      h(
        "div",
        h("p", `${DEEDS[kind]} ${subject}`),
        h("p.soft", `${counted(texts, "text")} · ${when}`),
      ),
      place === 0 && ui.action("button", "Undo", faults, writing(undo)),
    );
  }

  await refresh();
  view.onJobEnd = () => refresh().catch(() => {});
  const add = h("button.primary", { onclick: () => edit() }, "Add a label");
  return h(
    "div.stack",
    ui.heading("Labels", "A label keeps its key and its colour under any name.", add),
    faults,
    h("div.split", ui.card("All labels", sought, list), ui.card("Latest changes", changes)),
  );
}
