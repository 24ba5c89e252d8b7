// Label: suggested texts one at a time, with retraining at hand.
import { learningCurve } from "../charts.js";
import { counted, fill, h, percent, shortened, sum } from "../dom.js";
import { isTraining, train } from "../jobs.js";
import { link, view } from "../view.js";
import { action, card, chips, empty, failure, heading, loading } from "../widgets.js";
import { labelChoices, listenForKeys } from "./label_choices.js";
import { LabelQueue } from "./label_queue.js";

const RECENT_SHOWN = 5;

export default async function label() {
  const [stage, faults, recent] = [h("div.stack"), h("div"), h("div")];
  const queue = new LabelQueue((error) => {
    fill(faults, failure(new Error(`That was not stored. ${error.message}`)));
    next();
  });
  const choices = labelChoices(queue.places, give);
  const skip = h("button.quiet", { onclick: () => give([]) }, "Skip", h("kbd", "S"));
  const undo = h("button.quiet", { onclick: takeBack }, "Undo", h("kbd", "U"));
  const trainer = trainerCard(queue, refill);
  // The text on screen, which alone may be labelled.
  let shown = null;

  function give(labels) {
    if (!shown || shown !== queue.waiting[0]) return;
    fill(faults);
    queue.give(labels);
    next();
    queue.topUp();
  }

  function takeBack() {
    if (!queue.done.length) return;
    queue.undo();
    draw();
  }

  function accept() {
    const guess = shown?.prediction?.labels;
    if (choices.picked.size) choices.finish();
    else if (guess?.length) give(guess);
  }

  /** Shows the next text, after asking for more if there is none. */
  async function next(first = false) {
    draw();
    if (shown) return;
    const progress = h("div", loading("Choosing texts"));
    fill(stage, h("div.subject", progress));
    try {
      await refill(progress, first);
    } catch (error) {
      if (error.name === "AbortError") return;
      const fault = failure(error, () => next());
      fill(shown ? faults : stage, fault);
    }
  }

  async function refill(progress, resume) {
    await queue.refill(progress, resume);
    // Drawing the same text again would drop the labels that have been picked for it.
    if (shown !== queue.waiting[0]) draw();
    if (!shown) fill(stage, allDone());
  }

  function draw() {
    [shown] = queue.waiting;
    fill(stage, shown ? subject(shown, accept) : loading("Choosing texts"));
    choices.element.hidden = skip.disabled = !shown;
    undo.disabled = !queue.done.length;
    choices.reset();
    trainer.count();
    const last = queue.done.slice(-RECENT_SHOWN).reverse();
    fill(recent, last.length > 0 && card("Just now", last.map(recentStep)));
  }

  const keys = { ...choices.keys, enter: accept, s: skip.onclick, u: takeBack, r: trainer.start };
  const options = { signal: view.signal };
  listenForKeys(window, keys);
  addEventListener("beforeunload", (event) => queue.unsaved && event.preventDefault(), options);
  const keepUp = () => {
    if (view.project && queue.adopt(view.project)) choices.draw();
    if (view.project) trainer.count();
  };
  addEventListener("looked", keepUp, options);
  next(true);
  const desk = card(null, stage, choices.element, faults, h("div.row.apart.finding", undo, skip));
  return h(
    "div.stack",
    heading("Label", "These texts teach the model most. Press a label's number to give it."),
    h("div.split", h("div.stack", desk, recent), trainer.element),
  );
}

function subject({ id, text, stands_for, prediction }, accept) {
  const guess = prediction?.labels ?? [];
  return [
    h("p.soft", `${shortened(id, 40)} · stands for about ${counted(stands_for, "text")}`),
    h("p.subject", { dir: "auto", role: "status" }, text),
    guess.length > 0 &&
      h(
        "div.row",
        h("span.soft", "The model's guess"),
        chips(guess),
        h("span.soft", percent(prediction.scores[guess.at(-1)])),
        h("button.quiet", { onclick: accept }, "Accept", h("kbd", "Enter")),
      ),
  ];
}

const recentStep = ({ text, labels }) =>
  h(
    "div.recent",
    h("span.clipped", text.text),
    labels.length ? chips(labels) : h("span.soft", "skipped"),
  );

const allDone = () =>
  empty(
    "Nothing is left to label",
    "Every text has a label, or has been skipped.",
    h("a.button", { href: link("results") }, "See the results"),
  );

function trainerCard(queue, refill) {
  const [standing, curve, progress, faults] = [h("div"), h("div"), h("div"), h("div")];
  const title = [view.project.model ? "Retrain" : "Train", h("kbd", "R")];
  const button = action("button.primary", title, faults, () => queue.stored.then(() => train()));
  view.onJobEnd = () => {
    drawModel();
    // The texts that wait are still worth labelling if no better ones come.
    if (queue.waiting.length) refill(progress).catch(() => {});
  };

  function count() {
    const { model, trainings, serving } = view.project;
    button.disabled = view.jobs.some(isTraining);
    const given = sum([...queue.counts.values()]);
    const accuracy = model && trainings.at(-1)?.accuracy;
    const figure = model?.thresholds ? "exact match" : "accuracy";
    const trained = accuracy ? `${percent(accuracy.value, 1)} ${figure}` : "Trained";
    fill(
      standing,
      h("b", model ? trained : "No model yet"),
      h("p.soft", `${counted(given, "label")} given`),
      serving.newest !== serving.model && h("p.soft", `Model ${serving.model} stays in service.`),
    );
  }

  function drawModel() {
    count();
    fill(curve, learningCurve(view.project.trainings));
  }

  drawModel();
  const element = card(null, h("div.row.apart", standing, button), progress, faults, curve);
  return { element, count, start: () => button.click() };
}
