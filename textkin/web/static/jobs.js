// Follows a job, with its progress and a way to cancel it.
import { get, post } from "./api.js";
import { fill, h, number } from "./dom.js";
import { view } from "./view.js";

const FIRST_PAUSE_MS = 150;
const LONGEST_PAUSE_MS = 1000;
const TRAININGS = ["run", "run-stored", "train"];

export const isOpen = (job) => job?.state === "queued" || job?.state === "running";

export async function newestJob(kind) {
  return (await get("/api/jobs", { project: view.project.name, kind, limit: 1 }))[0];
}

export async function newestTraining() {
  const jobs = (await Promise.all(TRAININGS.map(newestJob))).filter(Boolean);
  return jobs.sort((a, b) => new Date(b.created) - new Date(a.created))[0];
}

/** The server would say so too, but with remedies for the command line. */
export function requireLabels(names) {
  if (names.length < 2) throw new Error("Give texts at least two different labels first.");
}

/** Resolves to the job's result. `started` is a job, or the request that starts one. */
export async function follow(started, element, title, signal = view.signal) {
  const stage = h("span", { role: "status" }, "Starting");
  const count = h("span.soft");
  const cancel = h("button.quiet", { disabled: true }, "Cancel");
  const bar = h("progress", { "aria-label": title });
  const obstacle = h("p.notice", { role: "status", hidden: true });
  const about = h("div", h("h3", title), h("div.soft", stage, " ", count));
  fill(element, h("div.stack.tight", h("div.row.apart", about, cancel), bar, obstacle));
  try {
    let job = await started;
    cancel.disabled = false;
    // It can only fail because the job has just ended.
    cancel.onclick = () => post(`/api/jobs/${job.id}/cancel`).catch(() => {});
    for (let pause = FIRST_PAUSE_MS; isOpen(job); pause = Math.min(1.4 * pause, LONGEST_PAUSE_MS)) {
      const doing = job.state === "queued" ? "Waiting for its turn" : (job.stage ?? "Working");
      if (stage.textContent !== doing) stage.textContent = doing;
      obstacle.hidden = !job.obstacle;
      if (job.obstacle && obstacle.textContent !== job.obstacle) fill(obstacle, job.obstacle);
      fill(count, job.total > 1 && `(${number(job.done)} of ${number(job.total)})`);
      if (job.total > 1) bar.value = job.done / job.total;
      else bar.removeAttribute("value");
      await new Promise((resolve) => setTimeout(resolve, pause));
      job = await get(`/api/jobs/${job.id}`, {}, signal);
    }
    signal?.throwIfAborted();
    if (job.state !== "done") throw new Error(job.error ?? "It was cancelled.");
    return job.result;
  } finally {
    fill(element);
  }
}
