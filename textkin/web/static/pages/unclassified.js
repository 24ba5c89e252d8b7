// Says that predictions are missing, and offers to record them.
import { here, post } from "../api.js";
import { h } from "../dom.js";
import { view } from "../view.js";
import { action, live } from "../widgets.js";

export function unclassified() {
  const faults = h("div");
  const classify = () => post(here("/batch?labelled_too=true"));
  const notice = () => {
    const button = action("button", "Classify them", faults, classify);
    return [h("p.notice", "The model has not answered for all stored texts.", button), faults];
  };
  const isLacking = ({ model, classified }) => Boolean(model) && !classified && !view.jobs.length;
  return live(isLacking, (lacking) => lacking && notice());
}
