// Results: the texts with their answers, the model's figures, and the audit.
import { download, here } from "../api.js";
import { counted, h } from "../dom.js";
import { link, view } from "../view.js";
import { action, heading, live } from "../widgets.js";

const TABS = { texts: "Texts", figures: "Figures", audit: "Audit" };

export default async function results() {
  const current = Object.hasOwn(TABS, view.params.get("tab")) ? view.params.get("tab") : "texts";
  const { default: content } = await import(`./results_${current}.js`);
  const tabs = Object.entries(TABS).map(([tab, title]) =>
    h("a", { href: link("results", { tab }), "aria-current": tab === current || null }, title),
  );
  const faults = h("div");
  const saver = (title, route) => action("button", title, faults, () => download(here(route)));
  const about = ({ model, texts }) =>
    model
      ? `Model ${model.number} (${model.method}) learnt from ${counted(model.labelled, "labelled text")}.`
      : `${counted(texts, "text")}, and no model yet.`;
  const top = (said) =>
    heading(
      "Results",
      said,
      view.project.model && saver("Download report", "/report"),
      saver("Download all texts", "/export"),
    );
  return h("div.stack", live(about, top), faults, h("div.tabs", tabs), await content());
}
