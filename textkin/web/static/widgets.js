// The parts that pages are made of, and their empty, loading and error states.
import { colourOf } from "./colours.js";
import { fill, h, number, percent } from "./dom.js";
import { link, view } from "./view.js";
import { forPages } from "./wording.js";

export const card = (title, ...children) =>
  h("section.card.stack", title && h("h2", title), children);

export const heading = (title, about, ...actions) =>
  h("div.row.apart", h("div", h("h1", title), h("p.soft", about)), h("div.row", actions));

export const tile = (title, value, note) => h("div.card.tile", title, h("b", value), note);
export const field = (title, control) => h("label.field", h("span", title), control);
/** These two, and `failure`, are the ways to show a message of the server's. */
export const warning = (message) => h("p.notice", forPages(message));
export const note = (message) => h("p.soft", forPages(message));
export const chip = (name, colour = colourOf(name)) => h("span.chip", { "--colour": colour }, name);
export const chips = (labels) =>
  h(
    "span.chips",
    labels.map((label) => chip(label)),
  );

/** Each option is a name, or a value and its name. */
export function select(options, properties = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    properties,
    pairs.map(([value, name]) => new Option(name, value)),
  );
}

export const gauge = (share, colour) =>
  h(
    "span.gauge",
    h("span.meter", { "--share": percent(share), "--colour": colour }),
    percent(share),
  );

/** Each column is a title and, if it has one, the class of its cells. */
export function table(columns, rows) {
  const kinds = columns.map(([, kind]) => (kind ? `.${kind}` : ""));
  const head = columns.map(([title], at) => h(`th${kinds[at]}`, { scope: "col" }, title));
  const body = h("tbody");
  const element = h("div.scroll", { tabIndex: 0 }, h("table", h("thead", h("tr", head)), body));
  element.add = (more) =>
    body.append(
      ...more.map((row) =>
        h(
          "tr",
          row.map((cell, at) => h(`td${kinds[at]}`, [cell])),
        ),
      ),
    );
  element.add(rows);
  return element;
}

export const loading = (message = "Loading") => h("div.loading", { role: "status" }, message);

export const empty = (title, message, ...actions) =>
  h("div.stack.tight.empty", h("h2", title), h("p", message), h("div.row", actions));

export const noModel = (purpose) =>
  card(
    null,
    empty(
      "No model yet",
      `Label a few texts and train, ${purpose}.`,
      h("a.button.primary", { href: link("label") }, "Label texts"),
    ),
  );

export const failure = (error, retry) =>
  h(
    "p.notice.error",
    { role: "alert" },
    forPages(error.message),
    retry && h("button", { onclick: retry }, "Try again"),
  );

/** Fills an element with what `build` makes, or with its fault. Of several calls the last wins. */
export async function load(element, build, message) {
  const turn = (element.turn = Symbol());
  fill(element, loading(message));
  let content;
  try {
    content = await build();
  } catch (error) {
    if (error.name === "AbortError") return;
    content = failure(error, () => load(element, build, message));
  }
  if (element.turn === turn) fill(element, content);
}

/** A button that rests while its work runs, and puts a fault into `faults`. */
export function action(kind, title, faults, work) {
  const button = h(kind, { type: "button" }, title);
  button.onclick = async () => {
    button.disabled = true;
    fill(faults);
    try {
      await work();
    } catch (error) {
      if (error.name !== "AbortError") fill(faults, failure(error));
    }
    button.disabled = false;
  };
  return button;
}

/** Shows a modal dialog until it is closed or the page is left. */
export function dialog(title, ...children) {
  const heading = h("h2", { tabIndex: -1 }, title);
  const element = h("dialog.card", { "aria-label": title }, h("div.stack", heading, children));
  element.onclose = () => element.remove();
  view.signal.addEventListener("abort", () => element.close());
  document.body.append(element);
  element.showModal();
  return element;
}

/** Asks before `work` is done, in a dialog that stays open to show a fault. */
export function ask(title, content, verb, work) {
  const faults = h("div");
  const confirm = action("button.primary", verb, faults, async () => {
    await work();
    element.close();
  });
  const cancel = h("button", { onclick: () => element.close() }, "Cancel");
  const element = dialog(title, content, faults, h("div.row", confirm, cancel));
  element.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    confirm.click();
  };
  element.querySelector("input, select")?.focus();
}

/** Holds what `build` makes of the part of the project's state that `pick` returns. */
export function live(pick, build) {
  const element = h("div");
  let shown;
  const draw = () => {
    const state = JSON.stringify(pick(view.project) ?? null);
    if (state !== shown) fill(element, build(JSON.parse((shown = state))));
  };
  addEventListener("looked", () => view.project && draw(), { signal: view.signal });
  draw();
  return element;
}

/**
 * The foot of a long list. `more` adds to the list, and resolves to whether any is left. The
 * foot's `count` takes how many are shown and how many there are, once that is known.
 */
export function listFoot(isCut, more) {
  const [faults, status] = [h("div"), h("p.soft", { role: "status" })];
  const button = action("button", "Show more", faults, async () => {
    button.hidden = !(await more());
  });
  button.hidden = !isCut;
  const element = h("div.stack.tight", faults, h("div.row", button, status));
  element.count = (shown, total) =>
    fill(status, `Showing ${number(shown)}`, total !== undefined && ` of ${number(total)}`);
  return element;
}
