// Starts and follows jobs, with their progress and a way to cancel them.
import { get, here, post } from "./api.js";
import { fill, h, number } from "./dom.js";
import { view } from "./view.js";
import { warning } from "./widgets.js";

const FIRST_PAUSE_MS = 150;
const LONGEST_PAUSE_MS = 1000;
const TRAININGS = ["run", "run-stored", "train"];

export const isOpen = (job) => job?.state === "queued" || job?.state === "running";
export const isTraining = (job) => TRAININGS.includes(job.kind);

export async function newestJob(kind) {
  return (await get("/api/jobs", { project: view.project.name, kind, limit: 1 }))[0];
}

/** Starts a training, unless one is under way already. The strip at the page's foot follows it. */
export async function train(settings = { classify: true }) {
  const [path, project] = [here("/train"), view.project.name];
  const jobs = await get("/activity.json", { project }, null);
  return jobs.filter(isOpen).find(isTraining) ?? post(path, settings);
}

/** Waits before a job is looked at again, for longer the more often that has been done. */
export function pause(looks) {
  const time = Math.min(FIRST_PAUSE_MS * 1.4 ** looks, LONGEST_PAUSE_MS);
  return new Promise((resolve) => setTimeout(resolve, time));
}

/** Makes a progress bar. Its `show` takes a job, the jobs that Cancel ends, and any hindrance. */
export function progressBar() {
  const [title, stage, count] = [h("b"), h("span", { role: "status" }), h("span")];
  const cancel = h("button.quiet", { disabled: true }, "Cancel");
  const [bar, hindrance] = [h("progress"), h("div", { role: "status" })];
  const about = h("div", title, " ", h("span.soft", stage, " ", count));
  const element = h("div.stack.tight", h("div.offer", about, cancel), bar, hindrance);
  let said;
  element.show = (name, job, obstacle = job.obstacle, all = [job]) => {
    bar.ariaLabel = title.textContent = name;
    const step = job.stage === name ? "" : (job.stage ?? "Working");
    const doing = job.state === "queued" ? "Waiting for its turn" : step;
    if (stage.textContent !== doing) stage.textContent = doing;
    if (obstacle !== said) fill(hindrance, (said = obstacle) && warning(obstacle));
    fill(count, job.total > 1 && `(${number(job.done)} of ${number(job.total)})`);
    if (job.total > 1) bar.value = job.done / job.total;
    else bar.removeAttribute("value");
    cancel.disabled = !job.id;
    cancel.onclick = async () => {
      // A job that has just ended refuses, and the next look shows that.
      for (const { id } of all.toReversed()) await post(`/api/jobs/${id}/cancel`).catch(() => {});
    };
  };
  return element;
}

/**
 * Resolves to the job's result. `started` is a job, or the request that starts one. The job goes
 * on while the server is out of reach, and so does this.
 */
export async function follow(started, element, title, signal = view.signal) {
  const bar = progressBar();
  bar.show(title, { stage: "Starting" });
  fill(element, bar);
  try {
    let [job, fault] = [await started];
    for (let looks = 0; isOpen(job); looks++) {
      bar.show(title, job, fault?.message);
      await pause(looks);
      try {
        [job, fault] = [await get(`/api/jobs/${job.id}`, {}, signal)];
      } catch (error) {
        if (!(error.status >= 500)) throw error;
        fault = error;
      }
    }
    signal?.throwIfAborted();
    if (job.state !== "done") throw new Error(job.error ?? "It was cancelled.");
    return job.result;
  } finally {
    fill(element);
  }
}
