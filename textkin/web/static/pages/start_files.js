// The project's files. Each comes back as the same table with answers added, or can be removed.
import { download, get, here, post, send } from "../api.js";
import { counted, h, number } from "../dom.js";
import { follow, isOpen } from "../jobs.js";
import { link, view } from "../view.js";
import { action, ask, card, select } from "../widgets.js";
import { unclassified } from "./unclassified.js";

const NEAREST_FORMAT = { xls: "xlsx", ods: "xlsx" };

/** `faults` outlasts the card, as a download does. `changed` runs once a file has been removed. */
export async function files(faults, changed) {
  const { model, classified } = view.project;
  const sources = (await get(here("/sources"))).sort((a, b) => new Date(b.read) - new Date(a.read));
  const about = model
    ? "A download is your own table, with the model's label and score added to each row."
    : "Once there is a model, each can be downloaded with its answers added.";
  return card(
    null,
    h(
      "div.row.apart",
      h("div", h("h2", "Files"), h("p.soft", about)),
      classified && h("a", { href: link("results") }, "Look through the results"),
    ),
    sources.map((source, at) => file(source, at === 0, faults, changed)),
    everything(faults),
    unclassified(),
    faults,
  );
}

function file(source, isNewest, faults, changed) {
  const { name, rows, labelled, read, kept, kind, layout } = source;
  const path = here(`/sources/${source.number}`);
  const format = formats(name, NEAREST_FORMAT[layout?.format] ?? layout?.format);
  const save = action(`button${isNewest ? ".primary" : ""}`, "Download", faults, async () => {
    const { signal } = view;
    // Each label column has a job of its own. The strip at the foot shows the progress.
    for (let job; isOpen((job = await post(`${path}/classify`)));) {
      await follow(job, h("div"), "Classifying", signal);
    }
    await download(`${path}/table`, { format: format.value });
  });
  const remove = action("button.quiet.danger", "Remove", faults, async () => {
    const removal = await get(`${path}/removal`);
    ask(`Remove ${name}?`, consequences(removal), "Remove", () =>
      send("DELETE", path).then(changed),
    );
  });
  [save.ariaLabel, remove.ariaLabel] = [`Download ${name}`, `Remove ${name}`];
  const facts = [
    counted(rows, "text"),
    `${number(labelled)} labelled by it`,
    new Date(read).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }),
  ];
  const isLost = !kept && kind === "table" && layout?.text_column && layout.format !== "python";
  return h(
    "div.file",
    h(
      "div",
      h("h3", name),
      h("p.soft", facts.join(" · ")),
      isLost && h("p.soft", "The project has no copy of it. Add it again to download it."),
    ),
    h("div.row", kept && view.project.model && [format, save], remove),
  );
}

function consequences({ texts, labelled_here, shared }) {
  return [
    h(
      "p",
      `This removes the ${counted(texts, "text")} that no other file has`,
      labelled_here > 0 && `, including ${number(labelled_here)} that you labelled here`,
      ".",
      shared > 0 && ` Another ${number(shared)} stay, without the labels that only this file gave.`,
    ),
    h("p.soft", "The Labels page can undo it."),
  ];
}

function everything(faults) {
  const format = formats("all texts");
  const save = action("button", "Download", faults, () =>
    download(here("/export"), { format: format.value }),
  );
  save.ariaLabel = "Download all texts";
  const about = "One list with the labels that you gave here too, and the model's answers.";
  return h(
    "div.file",
    h("div", h("h3", "All texts"), h("p.soft", about)),
    h("div.row", format, save),
  );
}

function formats(name, own) {
  const { formats } = view.choices;
  const value = own in formats ? own : "csv";
  return select(Object.entries(formats), { value, "aria-label": `Format of ${name}` });
}
