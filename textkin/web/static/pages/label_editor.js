// A button that shows a stored text's labels, and opens a dialog in which they are changed.
import { get, here, relabel } from "../api.js";
import { fill, h } from "../dom.js";
import { view } from "../view.js";
import { chips, dialog, failure } from "../widgets.js";
import { labelChoices, listenForKeys } from "./label_choices.js";

const IDS_PER_REQUEST = 40;

/** Resolves to a map of these ids to their texts as they are now. A removed one is left out. */
export async function textsNow(ids) {
  const found = new Map();
  for (let start = 0; start < ids.length; start += IDS_PER_REQUEST) {
    const { texts } = await get(here("/texts"), { id: ids.slice(start, start + IDS_PER_REQUEST) });
    for (const text of texts) found.set(text.id, text);
  }
  return found;
}

/** The button keeps `text` up to date, and then calls `changed`. Its `give` stores labels. */
export function labelEditor(text, changed = () => {}) {
  const button = h("button.editor", { "aria-haspopup": "dialog", onclick: open });

  function draw() {
    button.ariaLabel = `Labels of ${text.id}: ${text.labels.join(", ") || "Add label"}`;
    fill(button, text.labels.length ? chips(text.labels) : h("span.soft", "Add label"));
  }

  button.give = async (labels, typed = []) => {
    try {
      await relabel(text.id, labels, { labels: text.labels, text: text.text, new: typed });
      text.labels = labels.toSorted();
    } catch (error) {
      if (error.status === 409) Object.assign(text, (await textsNow([text.id])).get(text.id));
      throw error;
    } finally {
      draw();
      changed();
    }
  };

  function open(event, fault) {
    const places = new Map(Object.entries(view.project.places));
    const faults = h("div", fault && failure(fault));
    let saving = false;
    const give = async (labels) => {
      if (saving) return;
      saving = true;
      const typed = labels.filter((name) => !places.has(name));
      const refusal = await button.give(labels, typed).catch((error) => error);
      element.close();
      // The dialog is made anew, since the text or the labels may have changed.
      if (refusal && refusal.name !== "AbortError") open(null, refusal);
    };
    const choices = labelChoices(places, give, text.labels);
    const element = dialog(
      "Labels of this text",
      h("p.quoted", { dir: "auto", tabIndex: 0 }, text.text),
      choices.element,
      faults,
      h(
        "div.row.apart.finding",
        h("button", { disabled: !text.labels.length, onclick: () => give([]) }, "No label"),
        h("button.quiet", { onclick: () => element.close() }, "Cancel", h("kbd", "Esc")),
      ),
    );
    listenForKeys(element, { ...choices.keys, enter: choices.finish });
    element.querySelector("h2").focus();
  }

  draw();
  return button;
}
