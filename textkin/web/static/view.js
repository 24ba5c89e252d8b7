// What is on show: the page, its parameters and the project. app.js keeps it up to date.

export const view = {
  page: "start",
  params: new URLSearchParams(),
  /** The project's overview, or null. */
  project: null,
  projects: [],
  /** What the server offers: methods, encoders and example queries. */
  choices: null,
  /** Aborted when the page is left. */
  signal: null,
  /** The open jobs that change the project, the oldest first. */
  jobs: [],
  /** Runs when one of those has ended. A page that has work to keep puts its own function here. */
  onJobEnd: redraw,
};

export function query(params) {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter((one) => (one ?? "") !== "")
      .map((one) => [name, one]),
  );
  return new URLSearchParams(pairs).toString();
}

export const link = (page, params = {}) =>
  `#/${page}?${query({ project: view.project?.name, ...params })}`;

export function go(page, params) {
  history.pushState(null, "", link(page, params));
  redraw();
}

/** Puts the page's own state into the address, so that a reload or Back finds it again. */
export function remember(params) {
  history.replaceState(null, "", link(view.page, params));
}

export function redraw() {
  dispatchEvent(new Event("hashchange"));
}
