// The frame: reads the address, loads the project, and shows the page.
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { watch } from "./status.js";
import { go, link, view } from "./view.js";
import { card, empty, load, loading } from "./widgets.js";

/** Each page has a title and a group in the menu, and is the default export of pages/NAME.js. */
const PAGES = {
  start: ["Start", "Work"],
  discover: ["Discover", "Work"],
  label: ["Label", "Work"],
  labels: ["Labels", "Work"],
  results: ["Results", "Work"],
  why: ["Why", "Look into"],
  map: ["Map", "Look into"],
  explore: ["Explore", "Look into"],
  models: ["Models", "In service"],
  drift: ["Drift", "In service"],
  volumes: ["Volumes", "In service"],
};
const LAST_PROJECT = "textkin.project";
const main = document.querySelector("main");
const picker = document.querySelector("#project");
const menu = document.querySelector("#menu");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const [, page, params] = location.hash.match(/^#\/(\w*)\??(.*)$/) ?? [];
  view.page = Object.hasOwn(PAGES, page) ? page : "start";
  view.params = new URLSearchParams(params);
  view.signal = leaving.signal;
  view.onJobEnd = show;
  menu.ariaExpanded = "false";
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
  await watch(name);
  drawFrame();
  if (view.project) localStorage.setItem(LAST_PROJECT, name);
  if (view.project || (view.page === "start" && name === undefined)) return page();
  if (view.jobs.length) return loading("Reading the file");
  const title = name === undefined ? "No texts yet" : `There is no project “${name}”`;
  const start = h("a.button.primary", { href: "#/start?new=1" }, "Choose a file");
  return card(null, empty(title, "A project begins with a file of texts.", start));
}

function drawFrame() {
  const [title] = PAGES[view.page];
  document.title = [title, view.project?.name, "textkin"].filter(Boolean).join(" · ");
  const groups = Object.groupBy(Object.keys(PAGES), (page) => PAGES[page][1]);
  const entry = (page) =>
    h(
      "a",
      { href: link(page), "aria-current": page === view.page ? "page" : null },
      PAGES[page][0],
    );
  fill(
    document.querySelector("nav"),
    Object.entries(groups).map(([group, pages]) => h("div", h("span", group), pages.map(entry))),
    h("div", h("span", "Programs"), h("a", { href: "/docs" }, "API")),
  );
  const names = view.projects.map(({ name }) => new Option(name, name));
  fill(picker, names, new Option("New project…", ""));
  picker.value = view.project?.name ?? "";
  picker.hidden = !names.length;
}

menu.onclick = () => (menu.ariaExpanded = String(menu.ariaExpanded === "false"));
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
