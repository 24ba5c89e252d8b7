// Says that predictions are missing, and offers to record them.
import { here, post } from "../api.js";
import { h } from "../dom.js";
import { follow } from "../jobs.js";
import { redraw } from "../view.js";
import { action } from "../widgets.js";

export function unclassified() {
  const [progress, faults] = [h("div"), h("div")];
  const run = action("button", "Classify them", faults, async () => {
    await follow(post(here("/batch?labelled_too=true")), progress, "Classifying");
    redraw();
  });
  const notice = h("p.notice", "The newest model has not answered for all stored texts.", run);
  return [notice, progress, faults];
}
