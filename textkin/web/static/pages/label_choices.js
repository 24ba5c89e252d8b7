// The labels to choose from: by key, by click, or by typing a name that may be new.
import { colourOf } from "../colours.js";
import { fill, h } from "../dom.js";
import { view } from "../view.js";

export const KEYS = "1234567890";
const MOST_SHOWN = 40;
const STEPS = { ArrowDown: 1, ArrowUp: -1 };
export const keyOf = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();

/**
 * `places` maps the known labels to the places of their keys. `give` takes a text's labels, and
 * `current` has those that the text has now.
 */
export function labelChoices(places, give, current = []) {
  const picked = new Set();
  const buttons = h("div.choices", { role: "group", "aria-label": "Labels" });
  const checked = Boolean(view.project.model?.thresholds) || current.length > 1;
  const several = h("input", { type: "checkbox", checked, onchange: reset });
  const typed = h("input.grow", {
    placeholder: "Find or add a label  ( / )",
    "aria-label": "Find or add a label",
    maxLength: 500,
    oninput: () => draw((moved = 0)),
  });
  const confirm = h("button.primary", { onclick: finish }, "Save", h("kbd", "Enter"));
  const toggle = h("label.row.soft", several, "Several labels", h("kbd", "M"));
  const hint = h("p.soft", "Arrows choose another. Shift+Enter takes the name as you typed it.");
  // The arrows have moved the choice by this many steps.
  let moved = 0;

  typed.onkeydown = (event) => {
    const { key, shiftKey } = event;
    if (event.isComposing || !(key in STEPS || key === "Enter" || key === "Escape")) return;
    event.preventDefault();
    if (key in STEPS) return draw((moved += STEPS[key]));
    const names = offered();
    const name = shiftKey ? asTyped() : names.at(moved % names.length);
    const chosen = key === "Enter" && typed.value.trim();
    [typed.value, moved] = ["", 0];
    rest(typed);
    if (chosen) choose(name);
    draw();
  };

  const known = () => {
    const placed = [...places.keys()].sort((a, b) => places.get(a) - places.get(b));
    return [...new Set([...placed, ...picked])];
  };
  const asTyped = () =>
    known().find((name) => keyOf(name) === keyOf(typed.value)) ?? typed.value.trim();

  /** A label that only contains what was typed, as "not urgent" does "urgent", never leads. */
  function offered() {
    const wanted = keyOf(typed.value);
    if (!wanted) return known().filter((name, at) => at < MOST_SHOWN || picked.has(name));
    const like = known().filter((name) => keyOf(name).includes(wanted));
    const exact = like.filter((name) => keyOf(name) === wanted);
    const begun = like.filter((name) => keyOf(name).startsWith(wanted)).slice(0, MOST_SHOWN - 1);
    return [...new Set([...exact, ...begun, asTyped(), ...like])].slice(0, MOST_SHOWN);
  }

  function draw() {
    const focused = [...buttons.children].indexOf(document.activeElement);
    const [searching, names] = [Boolean(typed.value.trim()), offered()];
    const shown = names.map((name) => {
      const isChosen = searching && name === names.at(moved % names.length);
      const key = searching ? isChosen && "Enter" : KEYS[places.get(name)];
      const properties = {
        "--colour": places.has(name) ? colourOf(name) : "var(--soft)",
        "aria-pressed": several.checked ? picked.has(name) : current.includes(name) || null,
        onclick: () => choose(name),
      };
      const title = h("span.name", places.has(name) || picked.has(name) ? name : `Add “${name}”`);
      const kind = isChosen ? "button.chosen" : "button";
      return h(kind, properties, h("span.dot"), title, key && h("kbd", key));
    });
    fill(buttons, shown.length ? shown : h("p.soft", "Type the first label below."));
    shown[focused]?.focus();
    hint.hidden = !searching || names.length < 2;
    confirm.hidden = !several.checked;
    confirm.disabled = !picked.size;
  }

  function choose(name) {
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
    if (several.checked) current.forEach((name) => picked.add(name));
    draw();
  }

  const chooseAt = (place) => {
    const name = [...places.keys()].find((one) => places.get(one) === place);
    if (name !== undefined) choose(name);
  };
  const keys = {
    "/": () => typed.focus(),
    m: () => several.click(),
    ...Object.fromEntries([...KEYS].map((key, place) => [key, () => chooseAt(place)])),
  };
  const element = h("div.stack", buttons, h("div.row", typed, toggle, confirm), hint);
  reset();
  return { element, keys, draw, reset, finish, picked };
}

/** Takes the focus off a control, and leaves it where the keys are still heard. */
function rest(control) {
  const around = control.closest("dialog")?.querySelector("h2") ?? document.querySelector("main");
  around.focus({ preventScroll: true });
}

/** Gives each of the `keys` its function while nothing is being typed within `area`. */
export function listenForKeys(area, keys) {
  const onKey = (event) => {
    const { key, target } = event;
    const typing = target.matches("input:not([type=checkbox]), textarea, select");
    const pressing = key === "Enter" && target.matches("button, a, summary");
    const chord = event.ctrlKey || event.metaKey || event.altKey;
    const act = Object.hasOwn(keys, key.toLowerCase()) && keys[key.toLowerCase()];
    if (!act || typing || pressing || chord || event.repeat) return;
    event.preventDefault();
    act();
  };
  // After a click on any button, Enter must mean what the page says, and not press it again.
  const onClick = ({ detail, target }) => detail && target.closest("button") && rest(target);
  area.addEventListener("keydown", onKey, { signal: view.signal });
  area.addEventListener("click", onClick, { signal: view.signal, capture: true });
}
