// The controls that say how a file is read: its columns' roles, and its dialect.
import { h } from "../dom.js";
import { view } from "../view.js";
import { field, select } from "../widgets.js";
import { CONTROLS } from "../wording.js";
import { keyOf } from "./label_choices.js";

const NO_IDS = "none";
// No column's name begins with a space.
const NO_LABELS = " none";
const JOINED = " + ";
const SEPARATORS = [["|", "Bars only"], [",", "Commas"], [";", "Semicolons"], "#"];
const DELIMITERS = [
  [",", "Commas"],
  [";", "Semicolons"],
  ["tab", "Tabs"],
  ["|", "Bars"],
];
const ENCODINGS = [
  ["utf-8", "Unicode (UTF-8)"],
  ["utf-16", "Unicode (UTF-16)"],
  ["cp1252", "Western (Windows)"],
  ["mac-roman", "Western (Mac)"],
  ["cp1250", "Central European"],
  ["cp1251", "Cyrillic"],
  ["cp1253", "Greek"],
  ["cp1254", "Turkish"],
  ["cp1255", "Hebrew"],
  ["cp1256", "Arabic"],
  ["cp1257", "Baltic"],
  ["cp1258", "Vietnamese"],
  ["cp874", "Thai"],
  ["gb18030", "Simplified Chinese"],
  ["big5", "Traditional Chinese"],
  ["cp932", "Japanese"],
  ["cp949", "Korean"],
];
const COLUMN_ROLES = ["text_column", "label_column", "id_column", "also_predict"];
/** After a change to the dialect the file may have other columns, so their roles start afresh. */
const NO_ROLES = Object.fromEntries([...COLUMN_ROLES, "no_labels"].map((role) => [role, null]));

/**
 * `chosen` has only what a person has said, and `change` takes more of that. `layout` is null if
 * the file could not be read. Unless it is `settled`, its columns' roles mean nothing.
 */
export function readingControls(layout, settled, chosen, change, opened) {
  const control = (title, option, options, unsaid = "Detect", others = NO_ROLES) => {
    const menu = select([["", unsaid], ...options], { value: chosen[option] ?? "", name: option });
    menu.onchange = () => change({ ...others, [option]: menu.value || null });
    return field(title, menu);
  };
  const mark = h("input", { value: chosen.missing_label ?? "", name: "missing_label" });
  mark.placeholder = "NA, NULL, …";
  mark.onchange = () => change({ missing_label: mark.value.trim() || null });
  const found = (value) => (value ? `Detected: ${value}` : "Detect");
  const [hasSheets, isText] = [layout?.sheets.length > 1, !layout || layout.encoding];
  const usual = [
    layout && roles(layout, settled, chosen, change),
    hasSheets && control(CONTROLS.sheet, "sheet", layout.sheets, found(layout.sheet)),
    isText && control(CONTROLS.encoding, "encoding", ENCODINGS, found(layout?.encoding)),
  ];
  const rare = [
    control(CONTROLS["label-separator"], "label_separator", SEPARATORS, "Detect", {}),
    field(CONTROLS["missing-label"], mark),
    control("First row", "header", [
      ["true", "Names the columns"],
      ["false", "Is data"],
    ]),
    isText && control(CONTROLS.delimiter, "delimiter", DELIMITERS),
    isText &&
      control("Quotes", "quoted", [
        ["true", "Enclose cells"],
        ["false", "Belong to the texts"],
      ]),
    control(
      CONTROLS.format,
      "format",
      Object.entries(view.choices.readable),
      found(layout?.format),
    ),
  ];
  const several = (title, option, found) =>
    layout && ticks(title, option, layout, settled ? found() : null, chosen, change);
  const texts = several(`${CONTROLS["text-column"]} (several are joined)`, "text_column", () =>
    holders(layout, layout.text_column),
  );
  const further = several(`${CONTROLS["also-predict"]} (each gets a model)`, "also_predict", () =>
    layout.columns.filter((name) => layout.targets.some((one) => keyOf(one) === keyOf(name))),
  );
  const rest = h("div.stack", h("div.fields", rare), layout?.has_header && further);
  const more = h("details", h("summary", "More ways to read it"), rest);
  more.open = opened.more ?? !settled;
  more.ontoggle = () => (opened.more = more.open);
  return [texts, h("div.fields", usual), more];
}

/** Pairs what the server takes for each column with its title. Without a header that is a number. */
const columnsOf = ({ columns, has_header }) =>
  columns.map((name, at) => (has_header ? [name, name] : [`${at + 1}`, `Column ${at + 1}`]));

/** Lists the columns that have a role, as `columnsOf` names them. */
function holders(layout, joined) {
  const names = layout.columns.includes(joined) ? [joined] : (joined?.split(JOINED) ?? []);
  return names.flatMap((name) => columnsOf(layout)[layout.columns.indexOf(name)]?.[0] ?? []);
}

/** A column has one role, so taking it for another lets go of what was said of it. */
function released(chosen, taken) {
  const kept = (role) => [chosen[role] ?? []].flat().filter((one) => !taken.includes(one));
  return Object.fromEntries(COLUMN_ROLES.map((role) => [role, kept(role)]));
}

/** Offers a role that several columns can have. `found` are those that have it if it is settled. */
function ticks(title, option, layout, found, chosen, change) {
  const ticked = found ?? chosen[option] ?? [];
  const columns = columnsOf(layout);
  const inputs = columns.map(([value]) =>
    h("input", { type: "checkbox", value, name: option + value, checked: ticked.includes(value) }),
  );
  const onchange = () => {
    const taken = inputs.filter((one) => one.checked).map((one) => one.value);
    change({ ...released(chosen, taken), [option]: taken });
  };
  const boxes = inputs.map((input, at) => h("label", input, columns[at][1]));
  return h("fieldset.picks", { onchange }, h("legend", title), boxes);
}

function roles(layout, settled, given, change) {
  // With ids and labels named, a file could pass for one without texts, so those on show are kept.
  const chosen = settled ? { ...given, text_column: holders(layout, layout.text_column) } : given;
  const role = (option, none, changes) => {
    const said = option === "label_column" && chosen.no_labels ? none : chosen[option];
    const found = holders(layout, layout[option]);
    // Several 0/1 columns that were found to be classes are no one choice.
    const unsaid = settled ? (found.length > 1 ? layout[option] : "Detect") : "Choose…";
    const value = settled
      ? found.length > 1
        ? ""
        : (found[0] ?? none)
      : ([said ?? ""].flat()[0] ?? "");
    const options = [["", unsaid], [none, "No column"], ...columnsOf(layout)];
    const menu = select(options, { value, name: option });
    menu.onchange = () => change({ ...released(chosen, [menu.value]), ...changes(menu.value) });
    return field(CONTROLS[option.replace("_", "-")], menu);
  };
  return [
    role("label_column", NO_LABELS, (value) =>
      value === NO_LABELS
        ? { label_column: null, no_labels: true }
        : { label_column: value, no_labels: null },
    ),
    role("id_column", NO_IDS, (id_column) => ({ id_column })),
  ];
}
