// The frame: reads the address, loads the project, and shows the page.
import { get, pathOf } from "./api.js";
import { fill, h } from "./dom.js";
import { go, link, view } from "./view.js";
import { card, empty, load } from "./widgets.js";

const PAGES = {
  start: "Start",
  label: "Label",
  results: "Results",
  why: "Why",
  map: "Map",
  explore: "Explore",
};
const LAST_PROJECT = "textkin.project";
const main = document.querySelector("main");
const picker = document.querySelector("#project");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const [, page, params] = location.hash.match(/^#\/(\w*)\??(.*)$/) ?? [];
  view.page = Object.hasOwn(PAGES, page) ? page : "start";
  view.params = new URLSearchParams(params);
  view.signal = leaving.signal;
  drawFrame();
  await load(main, () => build(leaving.signal));
  if (!main.contains(document.activeElement) && document.activeElement !== picker) {
    main.focus({ preventScroll: true });
  }
}

async function build(signal) {
  const [{ default: page }, projects, choices] = await Promise.all([
    import(`./pages/${view.page}.js`),
    get("/api/projects"),
    view.choices ?? get("/choices.json"),
  ]);
  signal.throwIfAborted();
  Object.assign(view, { projects, choices });
  const names = projects.map(({ name }) => name);
  const wished = [
    view.project?.name,
    choices.project,
    localStorage.getItem(LAST_PROJECT),
    names[0],
  ];
  const usual = view.params.has("new") ? undefined : wished.find((one) => names.includes(one));
  const name = view.params.get("project") ?? usual;
  view.project = names.includes(name) ? await get(pathOf(name)) : null;
  drawFrame();
  if (view.project) localStorage.setItem(LAST_PROJECT, name);
  if (view.project || (view.page === "start" && name === undefined)) return page();
  const title = name === undefined ? "No texts yet" : `There is no project “${name}”`;
  const start = h("a.button.primary", { href: "#/start?new=1" }, "Choose a file");
  return card(null, empty(title, "A project begins with a file of texts.", start));
}

function drawFrame() {
  const title = PAGES[view.page];
  document.title = [title, view.project?.name, "textkin"].filter(Boolean).join(" · ");
  const links = Object.entries(PAGES).map(([page, name]) =>
    h("a", { href: link(page), "aria-current": name === title ? "page" : null }, name),
  );
  fill(document.querySelector("nav"), links);
  const names = view.projects.map(({ name }) => new Option(name, name));
  fill(picker, names, new Option("New project…", ""));
  picker.value = view.project?.name ?? "";
  picker.hidden = !names.length;
}

picker.onchange = () =>
  picker.value ? go(view.page, { project: picker.value }) : go("start", { project: null, new: 1 });
addEventListener("hashchange", show);
// A file that misses the drop zone must not take the place of the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
show();
