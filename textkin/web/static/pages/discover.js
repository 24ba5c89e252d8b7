// Discover: proposes classes for texts that have none, to be renamed and accepted as labels.
import { get, here, post } from "../api.js";
import { counted, fill, h, number, percent } from "../dom.js";
import { isOpen, newestJob, train } from "../jobs.js";
import { go, link, view } from "../view.js";
import { action, card, chips, empty, field, heading, note } from "../widgets.js";
import { groupDetails, inquiry } from "./inquiry.js";

const classes = (count) => `${number(count)} ${count === 1 ? "class" : "classes"}`;

export default async function discover() {
  const none = (error) => (error.status === 404 ? null : Promise.reject(error));
  const [job, earlier] = await Promise.all([
    newestJob("discover"),
    get(here("/discover")).catch(none),
  ]);
  const count = h("input", { type: "number", min: 2, placeholder: "Detect" });
  const all = h("input", { type: "checkbox", checked: false });
  const hasLabels = Object.keys(view.project.labels).length > 0;
  const ask = (wanted) => run(post(here("/discover"), { count: wanted, all: all.checked }));
  const form = h(
    "form.row.controls",
    field("Number of classes", count),
    h("button.primary", "Propose classes"),
    hasLabels && h("label.row.tick", all, "Include the texts that fit a label"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    ask(count.value ? count.valueAsNumber : null);
  };
  const first = "Alike texts are grouped, and each group is named after its telling phrases.";
  const { run, element } = inquiry({
    title: "Looking for classes",
    controls: form,
    last: isOpen(job) ? job : null,
    show: ({ discovery }) => proposals(discovery, ask),
    before: earlier ? proposals(earlier, ask) : card(null, empty("No proposals yet", first)),
  });
  const about = hasLabels
    ? "Find classes among the texts that fit none of your labels."
    : "Find out which classes your texts fall into. It needs no labels.";
  return h("div.stack", heading("Discover", about), element);
}

function proposals(found, ask) {
  const notes = found.notes.map(note);
  const covered = found.covered > 0 && ` Of them, ${number(found.covered)} fit a label already.`;
  const scope = [`There are ${counted(found.texts, "distinct text")} without a label.`, covered];
  if (!found.classes.length) return card(null, empty("No new class was found", scope), notes);
  const [element, faults] = [h("div.stack"), h("div")];
  const drafts = found.classes.map((one) => draft(one, found.texts));
  const accept = action("button.primary", "", faults, async () => {
    const names = taken().map(({ number, name }) => [number, name.value.trim() || null]);
    const body = { job: found.job, classes: Object.fromEntries(names) };
    fill(element, accepted(Object.keys(await post(here("/discover/accept"), body))));
  });
  const taken = () => drafts.filter(({ tick }) => tick.checked);
  const every = h("input", { type: "checkbox" });
  every.oninput = () => drafts.forEach(({ tick }) => (tick.checked = every.checked));

  function count() {
    const { length } = taken();
    Object.assign(accept, { textContent: `Accept ${classes(length)}`, disabled: !length });
    every.checked = length === drafts.length;
  }

  element.onchange = count;
  count();
  const steps = ["Fewer", "More"].map((name) =>
    h("button", { onclick: () => ask(name.toLowerCase()) }, name),
  );
  return fill(
    element,
    h(
      "div.row.apart",
      h("div", h("h2", `${classes(drafts.length)} proposed`), h("p.soft", scope)),
      h("div.row", h("label.row.tick", every, "All"), steps, accept),
    ),
    faults,
    notes,
    h("p.soft", "Rename any of them. Two that get the same name become one label."),
    h(
      "div.groups",
      drafts.map((one) => one.element),
    ),
  );
}

function draft(proposal, texts) {
  const { number, size } = proposal;
  const tick = h("input", { type: "checkbox", checked: true, ariaLabel: `Accept class ${number}` });
  const name = h("input.grow", {
    value: proposal.name,
    placeholder: proposal.name,
    dir: "auto",
    ariaLabel: `Name of class ${number}`,
  });
  const element = card(
    null,
    h("div.row.naming", tick, name),
    h("p", h("b", counted(size, "text")), ` (${percent(size / texts)})`),
    groupDetails(proposal),
  );
  return { number, tick, name, element };
}

function accepted(names) {
  const faults = h("div");
  const start = action("button.primary", "Train now", faults, async () => {
    await train();
    go("start");
  });
  const next = "A model can start from their names. A few labelled texts for each make it better.";
  return card(
    `${counted(names.length, "label")} accepted`,
    chips(names),
    h("p", { role: "status" }, next),
    h("div.row", start, h("a.button", { href: link("label") }, "Label texts")),
    faults,
  );
}
