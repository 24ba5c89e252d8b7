// The labels to choose from: by key, by click, or by typing a name that may be new.
import { colourOf } from "../colours.js";
import { fill, h } from "../dom.js";

const KEYS = "1234567890";
const MOST_SHOWN = 40;
const keyOf = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();

/**
 * `counts` has the known labels, in the order of their keys. `give` takes a text's labels, and
 * `add` a name that has been typed as a new one.
 */
export function labelChoices(counts, isMultiLabel, give, add) {
  const picked = new Set();
  const buttons = h("div.choices", { role: "group", "aria-label": "Labels" });
  const several = h("input", { type: "checkbox", checked: isMultiLabel, onchange: reset });
  const typed = h("input.grow", {
    placeholder: "Find or add a label  ( / )",
    "aria-label": "Find or add a label",
    maxLength: 500,
    oninput: draw,
  });
  const confirm = h(
    "button.primary",
    { type: "button", onclick: finish },
    "Save",
    h("kbd", "Enter"),
  );
  const controls = h(
    "div.row",
    typed,
    h("label.row.soft", several, "Several labels", h("kbd", "M")),
    confirm,
  );
  typed.onkeydown = (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter" && typed.value.trim()) choose(offered()[0]);
    typed.value = "";
    typed.blur();
    draw();
  };

  /** The exact match leads, then the partial ones, and last the name as typed if it is new. */
  function offered() {
    const [names, wanted] = [[...counts.keys()], keyOf(typed.value)];
    if (!wanted) return names;
    const exact = names.find((name) => keyOf(name) === wanted);
    const partial = names.filter((name) => name !== exact && keyOf(name).includes(wanted));
    const near = partial.slice(0, MOST_SHOWN - 1);
    return exact ? [exact, ...near] : [...near, typed.value.trim()];
  }

  function draw() {
    const focused = [...buttons.children].indexOf(document.activeElement);
    const searching = Boolean(typed.value.trim());
    const shown = offered()
      .slice(0, MOST_SHOWN)
      .map((name, at) => {
        const key = searching ? at === 0 && "Enter" : KEYS[at];
        const properties = {
          "--colour": counts.has(name) ? colourOf(name) : "var(--soft)",
          "aria-pressed": several.checked ? picked.has(name) : null,
          // After a click, Enter must mean what the page says, and not press this button again.
          onclick: (event) => {
            if (event.detail) event.currentTarget.blur();
            choose(name);
          },
        };
        const title = h("span.name", counts.has(name) ? name : `Add “${name}”`);
        return h("button", properties, h("span.dot"), title, key && h("kbd", key));
      });
    fill(buttons, shown.length ? shown : h("p.soft", "Type the first label below."));
    shown[focused]?.focus();
    confirm.hidden = !several.checked;
    confirm.disabled = !picked.size;
  }

  function choose(name) {
    if (!counts.has(name)) add(name);
    typed.value = "";
    if (!several.checked) return give([name]);
    if (!picked.delete(name)) picked.add(name);
    draw();
  }

  function finish() {
    if (picked.size) give([...picked]);
  }

  function reset() {
    picked.clear();
    draw();
  }

  const keys = {
    "/": () => typed.focus(),
    m: () => several.click(),
    ...Object.fromEntries(
      [...KEYS].map((key, at) => [key, () => at < counts.size && choose([...counts.keys()][at])]),
    ),
  };
  return { element: h("div.stack", buttons, controls), keys, reset, finish, picked };
}
