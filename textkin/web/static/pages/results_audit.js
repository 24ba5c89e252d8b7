// The audit's findings: doubtful labels, near-duplicates, and groups that fit no label.
import { get, here, post, relabel } from "../api.js";
import { counted, fill, h, number, shortened } from "../dom.js";
import { follow, isOpen, newestJob } from "../jobs.js";
import { view } from "../view.js";
import { action, card, chips, empty, warning } from "../widgets.js";

export default async function audit() {
  const [progress, faults, findings] = [h("div"), h("div"), h("div.stack")];
  const when = h("p.soft", "It looks for wrong labels, near-duplicates and missing labels.");
  const last = await newestJob("audit");
  let open = isOpen(last) && last;

  async function show(found, date) {
    when.textContent = `As the project stood on ${date.toLocaleString()}.`;
    fill(
      findings,
      found.notes.map(warning),
      await doubtful(found),
      duplicates(found),
      groups(found),
    );
  }

  const run = action("button.primary", "Run the audit", faults, async () => {
    const job = open || post(here("/audit"));
    open = null;
    await show((await follow(job, progress, "Auditing")).audit, new Date());
  });
  if (last?.result?.audit) await show(last.result.audit, new Date(last.created));
  else fill(findings, card(null, empty("No audit yet", "Its findings will be listed here.")));
  if (open) run.click();
  return [card(null, h("div.row.apart", when, run), progress, faults), findings];
}

const section = (title, total, items, none) =>
  card(`${title} (${number(total)})`, items.length ? items : h("p.soft", none));

const quoted = ({ text, labels }) =>
  h("div.row", h("span", { dir: "auto" }, shortened(text, 300)), chips(labels));

async function doubtful({ doubtful, found }) {
  const id = doubtful.slice(0, 50).map((one) => one.id);
  const now = id.length ? (await get(here("/texts"), { id })).texts : [];
  const items = doubtful.map((one) => {
    const faults = h("div");
    const mended = h("span.soft", "Changed since");
    const mend = action("button", ["Change to ", chips(one.suggested)], faults, async () => {
      await relabel(one.id, one.suggested, { labels: one.labels, text: one.text });
      mend.replaceWith(mended);
    });
    const labels = now.find((text) => text.id === one.id)?.labels ?? one.labels;
    // A label that has been renamed or deleted since the audit must not be brought back.
    const exist = one.suggested.every((name) => Object.hasOwn(view.project.labels, name));
    const holds = exist && String(labels) === String(one.labels);
    const offer = holds ? one.suggested.length > 0 && mend : mended;
    return h("div.finding.stack.tight", h("div.row.apart", quoted(one), offer), faults);
  });
  const caveat = "A model that had not seen these labels chose others. Often the model is wrong.";
  if (items.length) items.unshift(h("p.soft", caveat));
  return section("Doubtful labels", found.doubtful, items, "No label looks wrong.");
}

function duplicates({ duplicates, found }) {
  const items = duplicates.map(({ size, conflict, texts }) => {
    const title = `${counted(size, "text")}${conflict ? " under different labels" : ""}`;
    return h(
      "div.finding.stack.tight",
      h(conflict ? "h3.against" : "h3", title),
      texts.map(quoted),
    );
  });
  return section("Near-duplicates", found.duplicates, items, "No two texts are nearly the same.");
}

function groups({ groups, found }) {
  const items = groups.map(({ size, words, texts }) => {
    const title = h("h3", `${counted(size, "text")} about ${words.join(", ")}`);
    return h("div.finding.stack.tight", title, texts.map(quoted));
  });
  return section("Groups that fit no label", found.groups, items, "No label seems to be missing.");
}
