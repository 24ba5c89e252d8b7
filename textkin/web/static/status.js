// The strip at the foot of every page: the jobs at work, a failure, or a model that is behind.
// It keeps `view.project` and `view.jobs` as the server has them, and remembers nothing itself.
import { get, pathOf } from "./api.js";
import { fill, h } from "./dom.js";
import { isOpen, isTraining, pause, progressBar, train } from "./jobs.js";
import { redraw, view } from "./view.js";
import { action, failure } from "./widgets.js";

const SETTLING_MS = 250;
const IDLE_MS = 5000;
const DISMISSED = "textkin.dismissed";
const [bar, failed, news, faults] = [progressBar(), h("div"), h("div"), h("div")];
const retrain = action("button.primary", "Retrain", faults, async () => {
  await train();
  await look();
});
const behind = h(
  "div.offer",
  h("p", { role: "status" }, "The model is behind: labels have changed since it was trained."),
  retrain,
);
fill(document.querySelector("#status"), h("div.stack.tight", failed, news, faults));
let [name, seen, turn, timer] = [undefined, "", 0, null];

const titleOf = (job) =>
  isTraining(job) ? "Training" : job.kind === "ingest" ? "Storing the texts" : "Classifying";

/** Reads a project's state, and goes on doing so until another is watched. */
export async function watch(project) {
  [name, view.jobs] = [project, []];
  turn++;
  clearTimeout(timer);
  fill(faults);
  if (project === undefined) return take({ jobs: [], marks: "", project: null });
  const { signal } = view;
  const state = await read(project, true);
  signal.throwIfAborted();
  turn++;
  take(state);
  later(0);
}

/** The jobs are read first, so that the project is never older than they are. */
async function read(project, whole) {
  const jobs = await get("/activity.json", { project }, null);
  const marks = jobs.map(({ id, state, model }) => [id, isOpen({ state }), model]).join();
  if (!whole && marks === seen && view.project) return { jobs, marks, project: view.project };
  const absent = (error) => (error.status === 404 ? null : Promise.reject(error));
  return { jobs, marks, project: await get(pathOf(project), {}, null).catch(absent) };
}

function take({ jobs, marks, project }) {
  [seen, view.project, view.jobs] = [marks, project, jobs.filter(isOpen).reverse()];
  const [newest] = jobs;
  if (newest?.error && sessionStorage.getItem(DISMISSED) !== newest.id) showFailure(newest);
  else fill(failed);
  if (view.jobs.length) showWork();
  else show(project?.behind && behind);
}

function show(element) {
  if (news.firstChild !== element) fill(news, element);
}

function showWork(obstacle) {
  bar.show(titleOf(view.jobs[0]), view.jobs[0], obstacle, view.jobs);
  show(bar);
}

function showFailure(job) {
  if (failed.firstChild?.job === job.id) return;
  const dismiss = () => {
    sessionStorage.setItem(DISMISSED, job.id);
    look();
  };
  const fault = failure(new Error(`${titleOf(job)} failed. ${job.error}`));
  const button = h("button", { onclick: dismiss }, "Dismiss");
  fill(failed, h("div.offer", { job: job.id }, fault, button));
}

/** Of several looks the last wins. One that fails is tried again. */
async function look(whole = true, looks = 0) {
  if (name === undefined) return;
  const mine = ++turn;
  clearTimeout(timer);
  try {
    const state = await read(name, whole);
    if (mine !== turn) return;
    const [before, existed, known] = [view.jobs, Boolean(view.project), seen];
    take(state);
    const hasEnded = ({ id }) => !view.jobs.some((job) => job.id === id);
    // A short job may have begun and ended between two looks.
    const ended = before.some(hasEnded) || (known !== seen && !view.jobs.length);
    if (existed !== Boolean(view.project)) redraw();
    else if (ended) view.onJobEnd();
    dispatchEvent(new Event("looked"));
  } catch (error) {
    if (mine !== turn) return;
    if (view.jobs.length) showWork(error.message);
  }
  later(looks + 1);
}

async function later(looks) {
  const mine = turn;
  if (view.jobs.length || !view.project) await pause(looks);
  else await new Promise((resolve) => setTimeout(resolve, IDLE_MS));
  if (mine === turn && (view.jobs.length || !document.hidden)) look(false, looks);
}

/** A look that is under way may have missed what has just been written. */
function soon() {
  turn++;
  clearTimeout(timer);
  timer = setTimeout(look, SETTLING_MS);
}

addEventListener("written", soon);
addEventListener("focus", soon);
document.addEventListener("visibilitychange", () => document.hidden || soon());
