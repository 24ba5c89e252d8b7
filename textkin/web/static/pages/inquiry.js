// What the pages share that put a question to a job, and show its findings.
import { fill, h, shortened } from "../dom.js";
import { follow, isOpen } from "../jobs.js";
import { view } from "../view.js";
import { card, failure, field, select } from "../widgets.js";

const PRECISIONS = [0.8, 0.9, 0.95, 0.98, 0.99];

export const moment = (date) =>
  new Date(date).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/**
 * A card of `controls` over the findings of one kind of job. `show` draws a result and its date.
 * The `last` job is shown, or followed if it is still open. The controls rest while one runs.
 */
export function inquiry({ title, controls, last, show, before }) {
  const [progress, faults, findings] = [h("div"), h("div"), h("div.stack", before)];
  const fields = h("fieldset.stack", controls);

  async function run(started) {
    const focused = document.activeElement;
    fields.disabled = findings.inert = true;
    fill(faults);
    try {
      fill(findings, show(await follow(started, progress, title), new Date()));
    } catch (error) {
      if (error.name !== "AbortError") fill(faults, failure(error));
    }
    fields.disabled = findings.inert = false;
    if (document.activeElement === document.body) focused.focus();
  }

  if (isOpen(last)) run(last);
  else if (last?.result) fill(findings, show(last.result, last.created));
  // A training that ends must not wipe what has been typed or chosen here.
  view.onJobEnd = () => {};
  return { run, element: [card(null, fields, progress, faults), findings] };
}

/** The select's value is a target precision, or empty if every text gets an answer. */
export function precisionField(properties) {
  const options = PRECISIONS.map((share) => [share, `Only as many as keep ${100 * share}% right`]);
  const control = select([["", "All of them"], ...options], properties);
  return [control, field("Texts that the model answers", control)];
}

/** Fields for a file and its columns, which `columns` gives as the options of an upload. */
export function fileFields(title, withLabels = false) {
  const input = h("input", { type: "file" });
  const [texts, labels] = [0, 1].map(() => h("input", { placeholder: "Detect the column" }));
  const named = [field("Texts are in", texts), withLabels && field("Labels are in", labels)];
  const more = h("div.contents", { hidden: true }, named);
  input.onchange = () => (more.hidden = !input.files.length);
  return {
    element: [field(title, input), more],
    file: () => input.files[0],
    columns: () => ({ text_column: texts.value.trim(), label_column: labels.value.trim() }),
  };
}

/** A group's telling phrases and its typical texts. */
export const groupDetails = ({ phrases, texts }) => [
  h("p.soft", { dir: "auto" }, phrases.join(" · ")),
  h(
    "ul.examples",
    texts.map(({ text }) => h("li", { dir: "auto" }, shortened(text, 200))),
  ),
];
