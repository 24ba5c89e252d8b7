// Says that predictions are missing, and offers to record them.
import { here, post } from "../api.js";
import { h } from "../dom.js";
import { action } from "../widgets.js";

export function unclassified() {
  const faults = h("div");
  const run = action("button", "Classify them", faults, () =>
    post(here("/batch?labelled_too=true")),
  );
  const notice = h("p.notice", "The newest model has not answered for all stored texts.", run);
  return [notice, faults];
}
