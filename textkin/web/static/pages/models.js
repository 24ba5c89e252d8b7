// Models: which one answers, and the ways to promote, roll back, export and compare them.
import { download, get, here, post } from "../api.js";
import { counted, fill, h, percent } from "../dom.js";
import { redraw, view } from "../view.js";
import { action, card, chip, heading, loading, noModel } from "../widgets.js";
import { moment } from "./inquiry.js";
import { comparer } from "./models_compare.js";

export default async function models() {
  const top = heading("Models", "Choose the model that answers, compare two, or export one.");
  if (!view.project.model) return h("div.stack", top, noModel("and it will be listed here"));
  const kept = (await get(here("/models"))).reverse();
  const about =
    "An export answers without this server, and holds none of your texts. A report has the " +
    "model's figures and map in one file.";
  return h(
    "div.stack",
    top,
    service(view.project.serving),
    card("Kept models", h("ul.models", kept.map(entry)), h("p.soft", about)),
    kept.length > 1 && comparer(kept),
  );
}

const change = (kind, title, faults, route, body) =>
  action(kind, title, faults, async () => {
    await post(here(`/models/${route}`), body);
    redraw();
  });

function service({ model, promoted, previous }) {
  const faults = h("div");
  const [title, meaning] = promoted
    ? [`Model ${model} is in service`, "It goes on answering, whatever is trained after it."]
    : [
        `Model ${model} answers, as the newest`,
        "Until one is promoted, each new model takes over.",
      ];
  const actions = [
    previous && change("button", `Roll back to model ${previous}`, faults, "rollback", { model }),
    promoted && change("button", "Let the newest answer", faults, "demote"),
  ];
  return card(
    null,
    h(
      "div.row.apart",
      h("div", h("h2.reason", title), h("p.soft", meaning)),
      h("div.row", actions),
    ),
    faults,
  );
}

function entry({ number, method, created, labelled, labels, evaluation, in_service, served }) {
  const [faults, waiting] = [h("div"), h("div")];
  const save = (title, message, route, params) =>
    action("button", title, faults, () => {
      fill(waiting, loading(message));
      return download(here(route), params).finally(() => fill(waiting));
    });
  const actions = [
    !in_service && change("button", "Promote", faults, "promote", { model: number }),
    save("Export", "Making the export. It can take a minute.", `/models/${number}/export`),
    save("Report", "Writing the report", "/report", { model: number }),
  ].filter(Boolean);
  for (const button of actions) button.ariaLabel = `${button.textContent} model ${number}`;
  const state = in_service
    ? chip("in service", "var(--good)")
    : served && chip("was in service", "var(--soft)");
  const { value, low, high } = evaluation?.accuracy ?? {};
  const learnt = `${counted(Object.keys(labels).length, "label")}, ${counted(labelled, "labelled text")}`;
  return h(
    "li.stack.tight",
    h(
      "div.model",
      h(
        "div",
        h("div.row", h("h3", `Model ${number}`), state),
        h("p.soft", `${method} · ${learnt} · ${moment(created)}`),
      ),
      evaluation
        ? h(
            "p",
            h("b", `${percent(value, 1)} right`),
            h("span.soft", `likely ${percent(low)} to ${percent(high)}`),
          )
        : h("p.soft", "No figures"),
      h("div.row", actions),
    ),
    waiting,
    faults,
  );
}
