// Results: the texts with their answers, the model's figures, and the audit.
import { here } from "../api.js";
import { counted, h } from "../dom.js";
import { link, view } from "../view.js";
import { heading } from "../widgets.js";

const TABS = { texts: "Texts", figures: "Figures", audit: "Audit" };

export default async function results() {
  const { model, texts } = view.project;
  const current = Object.hasOwn(TABS, view.params.get("tab")) ? view.params.get("tab") : "texts";
  const { default: content } = await import(`./results_${current}.js`);
  const tabs = Object.entries(TABS).map(([tab, title]) =>
    h("a", { href: link("results", { tab }), "aria-current": tab === current || null }, title),
  );
  const about = model
    ? `Model ${model.number} (${model.method}) learnt from ${counted(model.labelled, "labelled text")}.`
    : `${counted(texts, "text")}, and no model yet.`;
  return h(
    "div.stack",
    heading(
      "Results",
      about,
      model && h("a.button", { href: here("/report") }, "Download report"),
      h("a.button", { href: here("/export") }, "Download CSV"),
    ),
    h("div.tabs", tabs),
    await content(),
  );
}
