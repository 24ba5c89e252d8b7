// The audit's findings: doubtful labels, near-duplicates, and groups that fit no label.
// Each text is shown with the labels that it has now, and can be given any others.
import { here, post } from "../api.js";
import { counted, fill, h, number, shortened } from "../dom.js";
import { follow, isOpen, newestJob } from "../jobs.js";
import { view } from "../view.js";
import { action, card, chips, empty, listFoot, warning } from "../widgets.js";
import { labelEditor, textsNow } from "./label_editor.js";

const MOST_ASKED = 5000;
const PAGE = 25;
const same = (labels, others) =>
  JSON.stringify(labels.toSorted()) === JSON.stringify(others.toSorted());

export default async function audit() {
  const [progress, faults, findings] = [h("div"), h("div"), h("div.stack")];
  const when = h("p.soft", "It looks for wrong labels, near-duplicates and missing labels.");
  const last = await newestJob("audit");
  let open = isOpen(last) && last;
  view.onJobEnd = () => {};

  async function show({ notes, found, doubtful, duplicates, groups }, date) {
    when.textContent = `Found on ${date.toLocaleString()}. Each text has its labels as they are now.`;
    const caveat = "A model that had not seen these labels chose others. Often the model is wrong.";
    const sections = [
      section("Doubtful labels", doubtful, found.doubtful, doubt, "No label looks wrong.", caveat),
      section("Near-duplicates", duplicates, found.duplicates, copies, "No two texts are alike."),
      section("Groups that fit no label", groups, found.groups, group, "No label seems missing."),
    ];
    fill(findings, notes.map(warning), await Promise.all(sections));
  }

  const run = action("button.primary", "Run the audit", faults, async () => {
    const job = open || post(here("/audit"), { count: MOST_ASKED });
    open = null;
    await show((await follow(job, progress, "Auditing")).audit, new Date());
  });
  if (last?.result?.audit) await show(last.result.audit, new Date(last.created));
  else fill(findings, card(null, empty("No audit yet", "Its findings will be listed here.")));
  if (open) run.click();
  return [card(null, h("div.row.apart", when, run), progress, faults), findings];
}

/** `item` is given a finding, and those of its texts that are still stored, as they are now. */
async function section(title, findings, total, item, none, caveat) {
  const list = h("div.stack");
  const idsOf = (finding) => (finding.texts ?? [finding]).map(({ id }) => id);
  async function more() {
    const some = findings.slice(list.children.length, list.children.length + PAGE);
    const now = await textsNow(some.flatMap(idsOf));
    list.append(
      ...some.map((one) =>
        item(
          one,
          idsOf(one).flatMap((id) => now.get(id) ?? []),
        ),
      ),
    );
    foot.count(list.children.length, total);
    return list.children.length < findings.length;
  }
  const foot = listFoot(findings.length > PAGE, more);
  await more();
  const cut = `That audit kept only the worst ${number(findings.length)}. Run it again for more.`;
  return card(
    `${title} (${number(total)})`,
    total ? caveat && h("p.soft", caveat) : h("p.soft", none),
    list,
    total > PAGE && foot,
    total > findings.length && h("p.soft", cut),
  );
}

const judged = (text, ...controls) =>
  h("div.judged", h("span", { dir: "auto", title: text.id }, shortened(text.text, 300)), controls);

function doubt(finding, [text]) {
  if (!text) return h("p.finding.soft", "This text has been removed since.");
  const { suggested } = finding;
  const [faults, mark] = [h("div"), h("span.soft", "Changed")];
  const editor = labelEditor(text, draw);
  const mend = action("button", ["Change to ", chips(suggested)], faults, async () => {
    await editor.give(suggested);
    editor.focus();
  });
  // A label that has been renamed or deleted since the audit must not be brought back.
  const exist = suggested.every((name) => Object.hasOwn(view.project.labels, name));
  function draw() {
    mark.hidden = same(text.labels, finding.labels);
    mend.hidden = !(mark.hidden && exist && suggested.length);
  }
  draw();
  return h("div.finding.stack.tight", judged(text, editor, mend, mark), faults);
}

function copies({ size }, texts) {
  const title = h("h3");
  function draw() {
    const labelled = texts.filter(({ labels }) => labels.length);
    const conflict = labelled.some(({ labels }) => !same(labels, labelled[0].labels));
    title.className = conflict ? "against" : "";
    title.textContent = `${counted(size, "text")}${conflict ? " under different labels" : ""}`;
  }
  draw();
  const rows = texts.map((text) => judged(text, labelEditor(text, draw)));
  return h("div.finding.stack.tight", title, rows);
}

function group({ size, words }, texts) {
  const title = h("h3", counted(size, "text"), words.length > 0 && ` about ${words.join(", ")}`);
  const rows = texts.map((text) => judged(text, labelEditor(text)));
  return h("div.finding.stack.tight", title, rows);
}
